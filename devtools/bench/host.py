# SPDX-License-Identifier: BSD-3-Clause
"""Starts the programs that are measured, and ends them."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from threading import Timer
from typing import IO, NamedTuple

from .results import BenchError

PATIENCE = 60  # Seconds that one program may take.
TCP_LISTEN = "0A"
NETWORK = """
ip link set lo up
# net_af_packet's fanout ID is pid ^ ifindex: distant indexes keep the two ends' apart.
ip link add bench0 index 16384 mtu 4200 type veth peer name bench1 index 49152 mtu 4200
ip link set bench0 up
ip link set bench1 up
echo ready
exec cat
"""


class Unavailable(Exception):
    """This machine lacks what a cell needs."""


class Outcome(NamedTuple):
    output: str
    cpu_ms: float
    peak_mib: float


class Process:
    """A program whose output goes to a file, so that nothing has to wake up and read it."""

    def __init__(self, command: list[str], log: IO[bytes]) -> None:
        self.log = log
        self.child = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=subprocess.STDOUT
        )

    def output(self) -> str:
        """The last 256 KiB."""
        start = max(os.fstat(self.log.fileno()).st_size - (1 << 18), 0)
        return os.pread(self.log.fileno(), 1 << 18, start).decode(errors="replace")

    def failure(self, what: str) -> BenchError:
        return BenchError(": ".join([what, *self.output().strip().splitlines()[-1:]]))

    def listens(self, port: int) -> bool:
        try:
            tables = [path.read_text() for path in Path(f"/proc/{self.child.pid}/net").glob("tcp*")]
        except OSError:  # It has just ended.
            return False
        rows = (line.split() for table in tables for line in table.splitlines())
        return any(row[1].endswith(f":{port:04X}") and row[3] == TCP_LISTEN for row in rows)

    def wait_until(self, ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + PATIENCE
        while not ready():
            if self.child.poll() is not None or time.monotonic() > deadline:
                raise self.failure("the server did not start")
            time.sleep(0.005)

    def finish(self) -> Outcome:
        limit = Timer(PATIENCE, self.child.kill)
        limit.start()
        try:
            _, status, usage = os.wait4(self.child.pid, 0)
        finally:
            limit.cancel()
        self.child.returncode = os.waitstatus_to_exitcode(status)
        if self.child.returncode == -signal.SIGKILL:
            raise self.failure(f"killed, or not done in {PATIENCE} s")
        if self.child.returncode != 0:
            raise self.failure(f"status {self.child.returncode}")
        cpu_ms = (usage.ru_utime + usage.ru_stime) * 1e3
        return Outcome(self.output(), cpu_ms, usage.ru_maxrss / 1024)


class Host(ExitStack):
    """The build under test, and the CPUs and network that its programs get."""

    def __init__(self, build: Path) -> None:
        super().__init__()
        self.build = build
        self.cpus = sorted(os.sched_getaffinity(0))[:2]

    def program(self, name: str) -> str:
        found = shutil.which(f"{self.build}/app/{name}" if name.startswith("roce-") else name)
        if found is None:
            raise Unavailable(f"{name} is missing")
        return found

    @cached_property
    def in_namespace(self) -> list[str]:
        """Stock tools listen on every address, so they get a network of their own."""
        holder = subprocess.Popen(
            [self.program("unshare"), "--map-root-user", "--net", "sh", "-ec", NETWORK],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env={**os.environ, "PATH": os.environ["PATH"] + ":/usr/sbin"},
        )
        self.enter_context(holder)
        assert holder.stdout is not None
        answer = holder.stdout.readline().strip()
        if answer != "ready":
            raise Unavailable(f"a network namespace needs root here ({answer})")
        return f"nsenter --target {holder.pid} --user --net --preserve-credentials".split()

    def on_side(self, side: int) -> list[str]:
        """What goes before a server (side 0) or its client (side 1)."""
        if len(self.cpus) < 2:
            raise Unavailable("it needs two CPUs")
        return [*self.in_namespace, "taskset", "-c", str(self.cpus[side])]

    @contextmanager
    def start(self, command: list[str]) -> Iterator[Process]:
        with tempfile.TemporaryFile() as log:
            process = Process(command, log)
            try:
                yield process
            finally:
                process.child.kill()
                process.child.wait()

    def run(self, command: list[str]) -> Outcome:
        with self.start(command) as process:
            return process.finish()
