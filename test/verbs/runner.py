# SPDX-License-Identifier: BSD-3-Clause
"""Starts programs under roce-run, on a local link that no other test shares."""

import os
import re
import socket
import subprocess
import time
import uuid
from pathlib import Path

import pytest

PATIENCE = 60  # seconds that one program may take
TCP_LISTEN = "0A"
FIRST_PORT_LOCK = 256  # the offset in a link's file from which locks are claims on ports


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def listens(process, port):
    """Whether a kernel TCP socket listens on the port, in the process's network namespace."""
    for table in Path(f"/proc/{process.pid}/net").glob("tcp*"):
        for fields in map(str.split, table.read_text().splitlines()):
            if fields[1].endswith(f":{port:04X}") and fields[3] == TCP_LISTEN:
                return True
    return False


def await_listener(process, port):
    deadline = time.monotonic() + PATIENCE
    while process.poll() is None and not listens(process, port):
        assert time.monotonic() < deadline, f"nothing listens on port {port}"
        time.sleep(0.01)


def sleeps_with_cm_port(process):
    """Whether it has bound an RDMA CM port and gone to sleep, as a server does once it listens."""
    folder = Path(f"/proc/{process.pid}")
    try:
        locks = "".join(path.read_text() for path in (folder / "fdinfo").iterdir())
    except OSError:  # a descriptor was closed meanwhile
        return False
    starts = map(int, re.findall(r"OFDLCK.* (\d+) \d+\n", locks))
    state = (folder / "stat").read_text().rpartition(")")[2].split()[0]
    return state == "S" and any(start >= FIRST_PORT_LOCK for start in starts)


def finish(process, status=0):
    """Waits for a program to end with that status, and returns all that it printed."""
    output = process.communicate(timeout=PATIENCE)[0]
    assert process.returncode == status, output
    return output


class Runner:
    def __init__(self, build):
        self.program = build / "app/roce-run"
        self.link = f"test-{uuid.uuid4().hex}"
        self.processes = []

    def start(self, *command, options=(), **popen):
        if not {"--link", "--iface", "--eal"} & set(options):
            options = ["--link", self.link, *options]
        process = subprocess.Popen(
            [self.program, *options, *map(str, command)],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
            **popen,
        )
        self.processes.append(process)
        return process

    def run(self, *command, status=0, **how):
        return finish(self.start(*command, **how), status)

    def serve_cm(self, *command, **how):
        """Starts an RDMA CM server, and waits until it listens."""
        server = self.start(*command, **how)
        deadline = time.monotonic() + PATIENCE
        while not sleeps_with_cm_port(server):
            assert server.poll() is None, server.communicate()[0]
            assert time.monotonic() < deadline, f"{command} binds no port"
            time.sleep(0.02)
        return server

    def pair(self, *command, server_options=(), client_options=()):
        """Runs a tool that takes `-p PORT [HOST]` at both ends, and returns what each printed."""
        port = free_port()
        server = self.start(*command, "-p", port, options=server_options)
        await_listener(server, port)
        assert server.poll() is None, server.communicate()[0]
        client = self.run(*command, "-p", port, "127.0.0.1", options=client_options)
        return finish(server), client

    def close(self):
        for process in self.processes:
            if process.poll() is None:
                os.killpg(process.pid, 9)
                print(process.communicate()[0])


@pytest.fixture(name="roce_run")
def roce_run_fixture(build):
    if "-fsanitize=address" in (build / "compile_commands.json").read_text():
        pytest.skip("programs without ASan cannot preload a library that has it")
    runner = Runner(build)
    yield runner
    runner.close()
