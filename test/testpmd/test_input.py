# SPDX-License-Identifier: BSD-3-Clause
"""Options, scripts and pipes."""

import signal
import subprocess

import pytest
from scapy.layers.inet import ICMP, IP
from scapy.layers.l2 import Ether
from scapy.utils import rdpcap, wrpcap

PLAIN = "# two words\necho one\n\necho two\n"


def test_sources_run_in_order(testpmd, tmp_path):
    (tmp_path / "a script").write_text("echo two\n")
    result = testpmd("-c", "echo one", "-f", "a script", "-f", "-", "-c", "echo 4", stdin="echo 3")
    assert result.stdout == "one\ntwo\n3\n4\n"


def test_interactive_option_goes_on_to_stdin(testpmd):
    assert testpmd("-c", "echo one", stdin="echo two").stdout == "one\n"
    assert testpmd("-c", "echo one", "-i", stdin="echo two").stdout == "one\ntwo\n"


def test_first_failure_ends_the_run_and_is_named(testpmd, tmp_path):
    lines = ["echo one", "# fine", "show nothing", "echo two"]
    (tmp_path / "s").write_text("\r\n".join(lines))
    for place, result in {
        "-c": testpmd(commands=lines, status=1),
        "s": testpmd("-f", "s", status=1),
        "stdin": testpmd(stdin="\n".join(lines), status=1),
    }.items():
        assert result.stdout == "one\n"
        assert f"{place}:3: show nothing\nerror: nothing is named 'nothing'" in result.stderr


@pytest.mark.parametrize(
    "text",
    [
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        "\ufeff" + PLAIN,
        PLAIN.rstrip(),
        PLAIN.replace(" ", "\t").replace("\n", " \t\n  "),
        PLAIN.replace("one", "one # it's a comment"),
        "#!/usr/bin/roce-testpmd -f\n#" + "x" * 100_000 + "\n" + PLAIN,
    ],
    ids=["crlf", "cr", "bom", "no-final-newline", "tabs", "comment", "long-line"],
)
def test_script_as_people_save_it(testpmd, tmp_path, text):
    (tmp_path / "s").write_bytes(text.encode())
    assert testpmd("-f", "s").stdout == "one\ntwo\n"


def test_script_that_cannot_be_read(testpmd, tmp_path):
    (tmp_path / "wide").write_text(PLAIN, encoding="utf-16")
    assert "not UTF-16" in testpmd("-f", "wide", status=1).stderr
    assert "cannot open absent" in testpmd("-f", "absent", status=1).stderr
    assert "Is a directory" in testpmd("-f", ".", status=1).stderr


def test_options(testpmd):
    assert "Usage: roce-testpmd" in testpmd("--help").stdout
    assert testpmd("--version").stdout.startswith("roce-testpmd ")
    assert "EAL arguments go before '--'" in testpmd("--no-pci", status=2).stderr
    assert "unexpected 'show'" in testpmd("show", status=2).stderr
    assert "workers must be from 1 to 16" in testpmd("--workers", "17", status=1).stderr
    assert "mtu=1500 workers=3" in testpmd("--workers=3", "--mtu=1500", "-c", "show").stdout


def test_each_port_becomes_a_device(testpmd, eal):
    commands = ["show", "destroy dev1", "dev open again 1 mac=02:00:00:00:00:42"]
    shown = testpmd(*eal("net_ring0", "net_ring1"), commands=commands).stdout
    assert "dev dev0:" in shown and "dev dev1:" in shown and "gid=" not in shown
    assert "dev again: mac=02:00:00:00:00:42" in shown


def test_devices_work_while_a_pipe_is_silent(session):
    shell = session()
    shell.ask("qp pair a b\npost recv b\npost send a")
    # This command does not poll, so only the wait for input can move the message.
    while "state=reachable" not in shell.ask("neighbour list dev0"):
        continue
    assert shell.close() == 0


def test_signal_ends_a_wait_and_closes_the_capture(session, tmp_path):
    shell = session("-c", f"capture start dev0 '{tmp_path}/c'", "-c", "echo", "-c", "sleep 1000")
    shell.process.stdout.readline()
    shell.process.send_signal(signal.SIGTERM)
    assert "frames on dev0" in shell.process.stdout.read()
    assert shell.close() == 128 + signal.SIGTERM


def test_ping_is_answered_while_it_waits_for_input(session, eal, tmp_path):
    mac = "02:00:00:00:00:42"
    ping = Ether(src="02:00:00:00:00:09", dst=mac) / IP(src="192.0.2.9", dst="192.0.2.1") / ICMP()
    wrpcap(str(tmp_path / "in"), ping / b"payload")
    port = f"net_pcap0,rx_pcap={tmp_path}/in,tx_pcap={tmp_path}/out"
    setup = ["destroy dev0", f"dev open d 0 mac={mac}", "gid add d 192.0.2.1/24"]
    shell = session(*eal(port), *[f"--command={line}" for line in setup], "-i")
    while "echo_replies" not in shell.ask("counters show"):
        continue
    assert shell.close() == 0
    (reply,) = [frame for frame in rdpcap(str(tmp_path / "out")) if ICMP in frame]
    assert (reply[IP].dst, reply[ICMP].type, reply.load) == ("192.0.2.9", 0, b"payload")


def test_lost_output_fails_the_run(program):
    with open("/dev/full", "w") as full:
        result = subprocess.run(program + ["-c", "show"], stdout=full, stderr=subprocess.PIPE)
    assert result.returncode == 1 and b"could not be written" in result.stderr
