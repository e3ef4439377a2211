# SPDX-License-Identifier: BSD-3-Clause
"""The interactive shell, on a pseudo-terminal."""

import fcntl
import os
import pty
import select
import subprocess
import termios
from pathlib import Path

import pytest

PROMPT = "roce> "
CTRL_A, CTRL_C, CTRL_D, UP = "\x01", "\x03", "\x04", "\x1b[A"


class Terminal:
    def __init__(self, command):
        self.master, self.slave = pty.openpty()
        self.original_mode = termios.tcgetattr(self.slave)
        self.unread = ""
        self.process = subprocess.Popen(
            command,
            stdin=self.slave,
            stdout=self.slave,
            stderr=self.slave,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )

    def type(self, keys, until):
        """Returns what is shown up to and including `until`."""
        os.write(self.master, keys.encode())
        while until not in self.unread:
            assert select.select([self.master], [], [], 60)[0], f"no {until!r} in {self.unread!r}"
            self.unread += os.read(self.master, 4096).decode()
        shown, _, self.unread = self.unread.partition(until)
        return shown + until

    def run(self, keys):
        return self.type(keys + "\r", "\n" + PROMPT)


@pytest.fixture
def terminal(build):
    opened = Terminal([build / "app" / "roce-testpmd"])
    opened.welcome = opened.type("", PROMPT)
    yield opened
    opened.process.kill()
    opened.process.wait()
    os.close(opened.master)
    os.close(opened.slave)


def test_the_welcome_s_suggestion_works(terminal):
    start, stop = [line.strip() for line in terminal.welcome.splitlines() if line[:2] == "  "]
    terminal.run(start)
    assert "bad=0 lost=0" in terminal.run(stop)


@pytest.mark.parametrize("keys", ["quit\r", CTRL_D])
def test_leaving_restores_the_terminal(terminal, keys):
    assert "error: there is no command" in terminal.run("nonsense")
    terminal.type(keys, "\n")
    assert terminal.process.wait(60) == 0
    assert termios.tcgetattr(terminal.slave) == terminal.original_mode


def test_tab_completes_commands_names_options_and_values(terminal):
    assert "type=uc" in terminal.run("qp cr\talpha d\t0 ty\tuc sig\t")
    assert "state=reset" in terminal.run("sh\tal\t")
    assert "access=local_write,atomic" in terminal.run("mr cr\tregion dev0 1K ac\tl\t,at\t")
    assert "1024 bytes are right" in terminal.run("expect o\tright mem v\tr\t by\t0")


def test_tab_and_question_mark_list_the_choices(terminal):
    terminal.type("port \t", "shut a port down")
    terminal.type(CTRL_C + "cq create ?", "what to call it")
    terminal.type("c dev0 ?", "completions it holds")
    terminal.type(CTRL_C + "qp create q dev0 type=\t", "gsi")


def test_editing_and_history(terminal):
    assert "\nfirst\r" in terminal.run("cho first" + CTRL_A + "e")
    terminal.run("echo second")
    assert "\nfirst\r" in terminal.run(UP + UP)


def test_ctrl_c_interrupts_only_the_command(terminal):
    terminal.run("qp pair a b")
    terminal.run("post recv b")
    terminal.run("post send a")
    terminal.type("poll a count=2 timeout=1000\r", "completion:")
    terminal.type(CTRL_C, "interrupted (EINTR)\r\n" + PROMPT)
    assert "status=SUCCESS" in terminal.run("poll b")


@pytest.mark.parametrize("line", ["echo caf\u00e9", "echo " + "x" * 600], ids=["utf-8", "long"])
def test_line_that_the_editor_would_garble_is_refused(terminal, line):
    assert "error: the prompt takes" in terminal.run(line)
    assert "\nfine\r" in terminal.run("echo fine")


def test_devices_work_at_the_prompt_and_an_idle_one_sleeps(terminal):
    def sleeps():
        status = Path(f"/proc/{terminal.process.pid}/status").read_text()
        return int(status.split("\nvoluntary_ctxt_switches:")[1].split()[0])

    terminal.run("traffic start t dev0 dev1 count=1000")
    while "messages=1000" not in terminal.run("show t"):
        continue
    before = sleeps()
    terminal.run("sleep 0.2")
    assert sleeps() > before
