# SPDX-License-Identifier: BSD-3-Clause
"""The examples run on the shared library, in DPDK's default 64 MB."""

import os
import random
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

EAL = ["--no-pci", "--no-huge", "--no-shconf", "--no-telemetry"]


def test_write_moves_its_text(build):
    run = subprocess.run(
        [build / "examples" / "write", *EAL], capture_output=True, text=True, timeout=60
    )
    assert run.returncode == 0, run.stderr
    assert 'status 0; the second device now has "hello, RDMA"' in run.stdout


# The examples' local link has one name, so each test run takes addresses of its own.
SERVER, CLIENT, NOBODY = (f"2001:db8::{os.getpid() & 0xFFFF:x}:{n}" for n in (1, 2, 3))


def run(build, name, *arguments, stdin=""):
    command = [build / "examples" / name, *EAL, "--", *arguments]
    return subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=60)


@contextmanager
def listening(build, name, *arguments):
    command = [build / "examples" / name, *EAL, "--", SERVER, *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as server:
        try:
            assert any("listening" in line for line in server.stderr)
            yield server
        finally:
            server.kill()


def test_pingpong_plays_every_round(build):
    with listening(build, "pingpong", "listen", ":7174") as server:
        client = run(build, "pingpong", CLIENT, "connect", f"[{SERVER}]:7174", "50")
        assert client.returncode == 0, client.stderr
        assert client.stdout.startswith("50 round trips")
        assert server.wait(60) == 0
        assert server.stdout.read() == "returned 50 balls\n"


def test_pingpong_names_why_it_cannot_connect(build):
    with listening(build, "pingpong", "listen", ":7174"):
        wrong_port = run(build, "pingpong", CLIENT, "connect", f"[{SERVER}]:1", "1")
    assert wrong_port.returncode == 1
    assert "rejected: nothing listens on that port" in wrong_port.stderr
    no_host = run(build, "pingpong", CLIENT, "connect", f"[{NOBODY}]:1", "1")
    assert no_host.returncode == 1
    assert "unreachable: No route to host" in no_host.stderr


@pytest.mark.parametrize("size", [0, 1, 3 * 2**20 + 5])
def test_filecopy_copies_every_byte(build, tmp_path, size):
    original, copy = tmp_path / "a file", tmp_path / "its copy"
    original.write_bytes(random.Random(size).randbytes(size))
    with listening(build, "filecopy", "receive", ":7175", copy) as receiver:
        sender = run(build, "filecopy", CLIENT, "send", f"[{SERVER}]:7175", original)
        assert sender.returncode == 0, sender.stderr
        assert receiver.wait(60) == 0
        assert receiver.stdout.read() == f"received and verified {size} bytes\n"
        assert size == 0 or f"100%  {size} of {size} bytes" in receiver.stderr.read()
    assert copy.read_bytes() == original.read_bytes()


def test_filecopy_overwrites_nothing(build, tmp_path):
    (tmp_path / "old").write_text("precious")
    receiver = run(build, "filecopy", SERVER, "receive", ":7175", tmp_path / "old")
    assert receiver.returncode == 1
    assert "File exists" in receiver.stderr
    assert (tmp_path / "old").read_text() == "precious"


def test_signature_finds_the_damaged_block(build):
    result = run(build, "signature", SERVER)
    assert result.returncode == 0, result.stderr
    assert result.stdout == 'every block is good; the last says "hello, disk"\nblock 3 is bad\n'


@pytest.fixture
def store(build):
    """Runs a client of a fresh kvstore on some lines."""

    def client(lines, number=0):
        where, script = f"[{SERVER}]:7176", "".join(line + "\n" for line in lines)
        return run(build, "kvstore", f"{CLIENT}:{number}", "use", where, stdin=script)

    with listening(build, "kvstore", "serve", ":7176") as server:
        yield client
        assert server.poll() is None, server.stderr.read()


def answers(result):
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


def test_kvstore_keeps_values_between_clients(store):
    script = ["get a", "put a two words\r", "", "add n 5", "add n -7", "put b x", "put b y"]
    assert answers(store(script)) == ["", "two words", "5", "-2", "x", "y"]
    assert answers(store(["get a", "get n", "get b"])) == ["two words", "-2", "y"]


def test_kvstore_fills_every_slot(store):
    values = [f"value {n}" for n in range(256)]
    result = store([f"put key{n} {value}" for n, value in enumerate(values)] + ["put one more"])
    assert result.returncode == 1 and "the table is full" in result.stderr
    assert answers(store([f"get key{n}" for n in range(256)] + ["get one"])) == values + [""]


def test_kvstore_loses_no_update_among_concurrent_clients(store):
    letters, rounds = "abcd", 150

    def work(number):
        shared = ["add hits 1", "put wide " + letters[number] * 8191, "get wide"]
        lines = [line for n in range(rounds) for line in (*shared, f"add new{n} 1")]
        return answers(store(lines, number))

    with ThreadPoolExecutor(len(letters)) as pool:
        seen = [line for lines in pool.map(work, range(len(letters))) for line in lines]
    assert sorted(map(int, seen[0::4])) == list(range(1, len(letters) * rounds + 1))
    assert set(seen[2::4]) <= {letter * 8191 for letter in letters}
    assert answers(store(f"get new{n}" for n in range(rounds))) == [str(len(letters))] * rounds


def test_kvstore_refuses_bad_lines_and_leaves_no_lock(store):
    for line, complaint in {
        "get": "expected: get KEY",
        "put " + "k" * 32 + " v": "a key has at most 31 bytes",
        "put k " + "v" * 8192: "a value has at most 8191 bytes",
        "add k 1": "'text' is not a 32-bit number",
    }.items():
        result = store(["put k text", line])
        assert result.returncode != 0 and complaint in result.stderr
        assert result.stdout == "text\n"
