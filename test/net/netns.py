# SPDX-License-Identifier: BSD-3-Clause
"""roce-testpmd on veth pairs whose other ends belong to the Linux kernel."""

import ctypes
import os
import socket
import struct
import subprocess
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from scapy.layers.l2 import Ether

PATIENCE = 20  # seconds that anything expected may take
MTU = 4200

CLONE_NEWNET = 0x40000000
ETH_P_ALL = 3
SOL_PACKET = 263
PACKET_AUXDATA = 8
TP_STATUS_VLAN_VALID = 0x10
AUXDATA = struct.Struct("IIIHHHH")

libc = ctypes.CDLL(None, use_errno=True)


def checked(result):
    if result != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


@contextmanager
def returning_home():
    with open("/proc/thread-self/ns/net") as home:
        try:
            yield
        finally:
            if os.stat("/proc/thread-self/ns/net").st_ino != os.stat(home.fileno()).st_ino:
                checked(libc.setns(home.fileno(), CLONE_NEWNET))


def eventually(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, f"never happened: {what}"
        time.sleep(0.05)


class Namespace:
    """A network namespace with no name, so that it goes with the process that made it."""

    def __init__(self):
        with returning_home():
            checked(libc.unshare(CLONE_NEWNET))
            self.file = open("/proc/thread-self/ns/net")
        self.path = f"/proc/{os.getpid()}/fd/{self.file.fileno()}"

    @classmethod
    def or_skip(cls):
        try:
            return cls()
        except PermissionError:
            pytest.skip(f"needs root, to make a network namespace; the user ID is {os.geteuid()}")

    def close(self):
        self.file.close()

    @contextmanager
    def entered(self):
        with returning_home():
            checked(libc.setns(self.file.fileno(), CLONE_NEWNET))
            yield

    def run(self, command):
        with self.entered():
            done = subprocess.run(command.split(), capture_output=True, text=True, timeout=60)
        assert done.returncode == 0, f"{command}: {done.stdout}{done.stderr}"
        return done.stdout

    def sysctl(self, name, value):
        with self.entered():
            Path("/proc/sys/net", name).write_text(str(value))


class Tap:
    """Sends frames on an interface, and reads those that arrive there with their tags."""

    def __init__(self, namespace, interface):
        with namespace.entered():
            self.socket = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
            self.socket.setsockopt(SOL_PACKET, PACKET_AUXDATA, 1)
            self.socket.bind((interface, ETH_P_ALL))
        self.socket.settimeout(PATIENCE)
        self.received = []

    def close(self):
        self.socket.close()

    def send(self, frame):
        self.socket.send(bytes(frame))

    def expect(self, wanted):
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            data, extra, _, source = self.socket.recvmsg(65536, socket.CMSG_SPACE(AUXDATA.size))
            if source[2] == socket.PACKET_OUTGOING:
                continue
            status, *_, tci, _ = AUXDATA.unpack(extra[0][2])
            if status & TP_STATUS_VLAN_VALID:
                data = data[:12] + struct.pack("!HH", 0x8100, tci) + data[12:]
            self.received.append(Ether(data))
            if wanted(self.received[-1]):
                return self.received[-1]
        raise AssertionError(f"no such frame among {self.received}")


class Shell:
    """roce-testpmd with dev0 on port0 and dev1 on port1. It polls between commands."""

    DONE = "end-of-output"

    def __init__(self, build, namespace):
        command = [build / "app/roce-testpmd", "--no-pci", "--no-huge", "--no-shconf"]
        command += ["--no-telemetry", "-m", "512"]
        for n in range(2):
            command += ["--vdev", f"net_af_packet{n},iface=port{n},framesz=5120,blocksz=20480"]
        with namespace.entered():
            self.process = subprocess.Popen(
                command + ["--", "--mtu", str(MTU)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )

    def __call__(self, *commands):
        watchdog = threading.Timer(3 * PATIENCE, self.process.kill)
        watchdog.start()
        try:
            print(*commands, f"echo {self.DONE}", sep="\n", file=self.process.stdin, flush=True)
            output = ""
            while (line := self.process.stdout.readline()) != self.DONE + "\n":
                assert line, f"roce-testpmd ended during {commands}: {output}"
                output += line
            return output
        finally:
            watchdog.cancel()

    def close(self):
        try:
            self.process.communicate(timeout=PATIENCE)
        finally:
            self.process.kill()
        assert self.process.returncode == 0
