# SPDX-License-Identifier: BSD-3-Clause
"""Our side and the guest on one bridge, and commands run on either."""

import ipaddress
import re
import shlex
import signal
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from typing import NamedTuple

import guest

PATIENCE = 120  # seconds that anything expected may take
COMMAND_PORT = 23
HOST = "192.0.2.254"  # the namespace's kernel, which carries TCP for programs on our side
LINK_MTU = {1024: 1500, 4096: 4200}  # by path MTU


class Network(NamedTuple):
    name: str
    ours: str
    theirs: str
    prefix: int
    group: str
    vlan: int = 0

    @property
    def ipv6(self):
        return ":" in self.ours

    @property
    def guest_iface(self):
        return f"eth0.{self.vlan}" if self.vlan else "eth0"


IPV4 = Network("ipv4", "192.0.2.1", "192.0.2.2", 24, "239.1.2.3")
IPV6 = Network("ipv6", "2001:db8::1", "2001:db8::2", 64, "ff0e::1:2")
VLAN = Network("vlan", "198.51.100.1", "198.51.100.2", 24, "239.4.5.6", 100)
NETWORKS = IPV4, IPV6, VLAN


def gid(address):
    """An address as the text of a GID."""
    return address if ":" in address else f"::ffff:{address}"


def guest_network():
    """The guest's set-up, for `ip -batch`."""
    lines = ["link set lo up", "link set eth0 up"]
    for net in NETWORKS:
        if net.vlan:
            lines.append(f"link add link eth0 name {net.guest_iface} up type vlan id {net.vlan}")
        lines.append(f"address add {net.theirs}/{net.prefix} dev {net.guest_iface}")
    return "\n".join(lines) + "\n"


def wire_up(namespace):
    """A bridge between `tap`, for the guest, and `port`, for our side."""
    namespace.sysctl("ipv6/conf/default/disable_ipv6", 1)
    namespace.sysctl("ipv4/conf/all/arp_ignore", 1)
    mtu = max(LINK_MTU.values())
    for command in (
        "link add bridge0 address 02:00:00:00:00:fe up type bridge mcast_snooping 0",
        f"address add {HOST}/24 dev bridge0",
        "tuntap add tap mode tap",
        f"link set tap mtu {mtu} txqueuelen 10000 master bridge0 up",
        f"link add wire mtu {mtu} master bridge0 up type veth peer port address 02:00:00:00:00:01",
        "link set port up",
        "link set bridge0 mtu 1500",
        # Without an IPv6 address of its own, getaddrinfo() refuses rping any other.
        "address add 2001:db8:1::1 dev lo",
    ):
        namespace.run(f"ip {command}")


def until(attempt, what):
    """Repeats `attempt` until it gives something."""
    deadline = time.monotonic() + PATIENCE
    while not (result := attempt()):
        assert time.monotonic() < deadline, f"never happened: {what}"
        time.sleep(0.1)
    return result


class Process:
    """A command under serve.sh, with its input and output on a socket."""

    def __init__(self, side, command):
        self.side, self.command, self.status = side, command, None
        self.socket = side.connect()
        self.socket.settimeout(PATIENCE)
        self.stream = self.socket.makefile("rb")
        self.socket.sendall(f"{command}\n".encode())
        self.pid = int(self.stream.readline())

    def finish(self):
        """Waits for the end, and gives the output."""
        output = self.stream.read().decode(errors="replace")
        self.stream.close()
        self.socket.close()
        print(f"[{self.side.name}] {self.command}\n{output}")
        output, _, status = output.rpartition("exit ")
        self.status = int(status)
        return output

    def succeed(self):
        output = self.finish()
        assert self.status == 0, f"[{self.side.name}] {self.command}: {output}"
        return output

    def kill(self):
        if self.status is None:
            Process(self.side, f"busybox kill -KILL {self.pid} 2>&1").finish()
            self.stream = self.socket.makefile("rb")  # one that has timed out reads no more
            self.finish()

    def abandon(self):
        """Its machine is gone."""
        if self.status is None:
            self.stream.close()
            self.socket.close()
            self.status = -signal.SIGKILL


class Side:
    """One end of the wire, on one network."""

    def __init__(self, namespace, network):
        self.namespace, self.network, self.processes = namespace, network, []

    def start(self, command):
        self.processes.append(Process(self, command))
        return self.processes[-1]

    def run(self, command):
        return self.start(f"{command} 2>&1").succeed()

    def tool(self, command):
        """Starts a stock RDMA program."""
        return self.start(f"{self.launcher} {command} 2>&1")

    def hearing_group(self):
        """A context in which frames for the network's group reach the device."""
        return nullcontext()

    def close(self):
        for process in self.processes:
            process.kill()


class Linux(Side):
    name = "linux"
    launcher = ""
    peer_command = "/verbs-peer 2>/dev/console"
    tcp_address = IPV4.theirs

    @property
    def address(self):
        return self.network.theirs

    def connect(self):
        with self.namespace.entered():
            return socket.create_connection((self.tcp_address, COMMAND_PORT), PATIENCE)

    @contextmanager
    def hearing_group(self):
        """Soft-RoCE does not join groups in the IP layer. This does, but stops it sending there."""
        address = f"{self.network.group} dev {self.network.guest_iface} autojoin"
        self.run(f"ip address add {address}")
        try:
            yield
        finally:
            self.run(f"ip address delete {address}")

    def gid_index(self):
        """The index of its address, or None while the kernel has yet to list it."""
        table = self.start("grep -rs : /sys/class/infiniband/rxe0/ports/1/gids").finish()
        for index, text in re.findall(r"gids/(\d+):(\S+)", table):
            if ipaddress.ip_address(text) == ipaddress.ip_address(gid(self.address)):
                return index
        return None


class Ours(Side):
    name = "ours"
    tcp_address = HOST

    def __init__(self, namespace, network, build):
        super().__init__(namespace, network)
        self.address, self.shells = network.ours, []
        self.cidr = f"{network.ours}/{network.prefix}"
        self.programs = shlex.quote(str(build / "test/interop"))
        self.launcher = f"{shlex.quote(str(build / 'app/roce-run'))} --iface port --ip {self.cidr}"
        self.launcher += f" --vlan {network.vlan}" if network.vlan else ""
        self.peer_command = f"{self.launcher} {self.programs}/verbs-peer"

    def connect(self):
        near, far = socket.socketpair()
        with far, self.namespace.entered():
            self.shells.append(subprocess.Popen(guest.HERE / "serve.sh", stdin=far, stdout=far))
        return near

    def gid_index(self):
        return "0"

    def native_rping(self, arguments):
        where = f"port {self.cidr} {self.network.vlan}"
        return self.start(f"{self.programs}/native-rping {where} {arguments} 2>&1")

    def close(self):
        super().close()
        for shell in self.shells:
            shell.wait(PATIENCE)


class Machine:
    """The guest. It boots when it is needed, so it may be stopped at any time."""

    def __init__(self, namespace, build, options=()):
        """`options` go to QEMU."""
        self.namespace, self.folder, self.options = namespace, build / "interop", options
        self.peer = build / "test/interop/verbs-peer"
        self.power, self.qemu, self.setting, self.sides = ExitStack(), None, None, []
        self.console = self.folder / "console.log"
        self.console.unlink(missing_ok=True)

    def answers(self):
        assert self.qemu.poll() is None, self.console.read_text()
        with suppress(OSError):
            return Linux(self.namespace, IPV4).run("uname -r")

    def boot(self):
        self.qemu = self.power.enter_context(
            guest.running(
                self.folder, self.namespace, "tap", self.peer, guest_network(), self.options
            )
        )
        until(self.answers, f"the guest boots; see {self.console}")

    def linux(self, network, mtu):
        """Its end of a network, ready for that path MTU."""
        side = Linux(self.namespace, network)
        self.sides.append(side)
        if self.qemu is None:
            self.boot()
        if self.setting != (network, mtu):
            for iface in sorted({each.guest_iface for each in NETWORKS}):
                side.run(f"ip link set {iface} mtu {LINK_MTU[mtu]}")
            until(side.gid_index, "the guest has its GID")
            self.setting = network, mtu
        return side

    def close(self):
        self.power.close()
        self.qemu = self.setting = None
        for side in self.sides:
            for process in side.processes:
                process.abandon()


@contextmanager
def filtering(namespace, *rules):
    """Applies nftables rules to RoCE frames on the bridge. Gives a reader of their counters."""
    try:
        namespace.run("nft add table bridge lab")
        namespace.run("nft add chain bridge lab wire { type filter hook forward priority 0 ; }")
        for rule in rules:
            namespace.run(f"nft add rule bridge lab wire udp dport 4791 {rule}")
        yield lambda: [
            int(count)
            for count in re.findall(r"counter packets (\d+)", namespace.run("nft list ruleset"))
        ]
    finally:
        namespace.run("nft delete table bridge lab")
