# SPDX-License-Identifier: BSD-3-Clause
"""Addressing, checked against the Linux kernel as host, router and snooping bridge."""

import subprocess
from collections import namedtuple
from contextlib import closing

import pytest
from scapy.contrib.roce import BTH
from scapy.layers.inet import ICMP, IP, UDP
from scapy.layers.inet6 import (
    ICMPv6EchoReply,
    ICMPv6EchoRequest,
    ICMPv6MLReport2,
    ICMPv6ND_NA,
    ICMPv6ND_NS,
    ICMPv6NDOptDstLLAddr,
    IPv6,
)
from scapy.layers.l2 import ARP, Dot1Q, Ether
from scapy.utils import wrpcap

from netns import MTU, PATIENCE, Namespace, Shell, Tap, eventually

DEVICE_MAC = "02:00:00:00:00:01"
KERNEL_MAC = "02:00:00:00:01:01"
NEW_MAC = "02:00:00:00:02:01"

Family = namedtuple("Family", "near far prefix group header_size")
IPV4 = Family("192.0.2.", "198.51.100.", 24, "239.1.2.3", 20)
IPV6 = Family("2001:db8::", "2001:db8:1::", 64, "ff0e::1:2", 40)


@pytest.fixture(params=[IPV4, IPV6], ids=["ipv4", "ipv6"])
def family(request):
    return request.param


@pytest.fixture
def outside():
    """The kernel's namespace."""
    namespace = Namespace.or_skip()
    with closing(namespace):
        namespace.sysctl("ipv6/conf/default/accept_dad", 0)
        yield namespace


@pytest.fixture
def shell(build, outside):
    """dev0 and dev1, without addresses, which the kernel reaches on wire0 and wire1."""
    with closing(Namespace()) as inside:
        inside.sysctl("ipv6/conf/default/disable_ipv6", 1)
        for n in range(2):
            outside.run(
                f"ip link add wire{n} address {KERNEL_MAC[:-1]}{n + 1} mtu {MTU} up type veth "
                f"peer name port{n} address {DEVICE_MAC[:-1]}{n + 1} mtu {MTU} netns {inside.path}"
            )
            inside.run(f"ip link set port{n} up")
        for end in inside, outside:
            eventually(lambda: end.run("ip link").count("state UP") == 2, "both links come up")
        with closing(Shell(build, inside)) as running:
            yield running


@pytest.fixture
def tap(shell, outside):
    with closing(Tap(outside, "wire0")) as opened:
        yield opened


def add_addresses(shell, outside, family, network, n=0):
    """Device n becomes host 1 of the network, and the kernel host 2."""
    outside.run(f"ip address add {network}2/{family.prefix} dev wire{n}")
    shell(f"gid add dev{n} {network}1/{family.prefix}")


def add_ud_qp(shell, name, dev):
    shell(f"qp create {name} {dev} type=ud", f"qp connect {name}", f"mr create {name}_mr {dev} 4K")


def is_roce(frame):
    return UDP in frame and frame[UDP].dport == 4791


@pytest.mark.parametrize("size", [0, 57, 1472, "mtu"])
def test_ping(shell, outside, family, size):
    size = MTU - family.header_size - 8 if size == "mtu" else size
    add_addresses(shell, outside, family, family.near)
    output = outside.run(f"ping -n -c 3 -i 0.02 -w {PATIENCE} -M do -s {size} {family.near}1")
    assert f"{size + 8} bytes from {family.near}1" in output
    assert "wrong data" not in output and "BAD CHECKSUM" not in output
    assert DEVICE_MAC in outside.run(f"ip neighbour show {family.near}1")
    assert f"{family.near}2: mac={KERNEL_MAC} vlan=0 state=reachable" in shell(
        "neighbour list dev0"
    )


def test_resolves_the_kernel_and_follows_its_mac(shell, outside, tap, family):
    add_addresses(shell, outside, family, family.near)
    add_ud_qp(shell, "q", "dev0")
    send = "post send q q_mr:64 ah=kernel dest_qpn=2", "poll q.cq"
    shell(f"ah create kernel dev0 {family.near}2", *send)
    assert tap.expect(is_roce).dst == KERNEL_MAC

    outside.sysctl("ipv4/conf/wire0/arp_notify", 1)
    outside.sysctl("ipv6/conf/wire0/ndisc_notify", 1)
    outside.run(f"ip link set wire0 address {NEW_MAC}")
    eventually(lambda: NEW_MAC in shell("neighbour list dev0"), "the new MAC is learned")
    shell(*send)
    assert tap.expect(is_roce).dst == NEW_MAC


def test_announcement_corrects_the_kernel(shell, outside, family):
    outside.run(f"ip neighbour add {family.near}1 lladdr {NEW_MAC} dev wire0 nud stale")
    add_addresses(shell, outside, family, family.near)
    eventually(lambda: DEVICE_MAC in outside.run("ip neighbour"), "the kernel takes our MAC")


def test_kernel_finds_our_ipv6_address_taken(shell, outside):
    shell("gid add dev0 2001:db8::1/64", "counters wait dev0 tx_neighbour")
    outside.sysctl("ipv6/conf/wire0/accept_dad", 1)
    outside.run("ip address add 2001:db8::1/64 dev wire0")
    eventually(lambda: "dadfailed" in outside.run("ip address"), "the duplicate is detected")


def test_rc_through_a_router(shell, outside, family):
    outside.sysctl("ipv4/ip_forward", 1)
    outside.sysctl("ipv6/conf/all/forwarding", 1)
    for n, network in enumerate([family.near, family.far]):
        add_addresses(shell, outside, family, network, n)
        shell(f"gid gateway dev{n} 0 {network}2", f"mr create m{n} dev{n} 64K")
    shell("qp pair a b", "mem fill m0 seed=1", "post write a m0 m1")
    shell(f"poll a.cq timeout={PATIENCE}", "mem compare m0 m1")
    assert shell("neighbour list dev0").startswith(f"neighbour {family.near}2: mac={KERNEL_MAC}")
    assert f"bytes from {family.far}1" in outside.run(f"ping -n -c 1 -w {PATIENCE} {family.far}1")


@pytest.mark.parametrize("igmp, mld", [(2, 1), (3, 2)], ids=["old", "new"])
def test_snooping_bridge(shell, outside, family, igmp, mld):
    def is_member():
        return f"port wire0 grp {family.group} " in outside.run("bridge mdb show")

    # The intervals are in hundredths of a second.
    outside.run(
        f"ip link add br0 type bridge mcast_igmp_version {igmp} mcast_mld_version {mld} "
        "mcast_query_interval 100 mcast_startup_query_interval 100 "
        "mcast_query_response_interval 20 mcast_last_member_interval 20"
    )
    for n in range(2):
        outside.run(f"ip link set wire{n} master br0")
        shell(f"gid add dev{n} {family.near}{n + 1}/{family.prefix}")
        add_ud_qp(shell, f"q{n}", f"dev{n}")
    outside.run("ip link set br0 up")
    shell(f"mcast attach q0 {family.group}")
    eventually(is_member, "the join is seen")

    shell("post recv q0 q0_mr", f"ah create group dev1 {family.group}")
    shell("post send q1 q1_mr:64 ah=group dest_qpn=0xffffff", "poll q1.cq")
    shell(f"poll q0.cq length=104 timeout={PATIENCE}")

    # Twice, as the first could be the join's repeat rather than an answer.
    outside.run("ip link set br0 type bridge mcast_querier 1")
    for _ in range(2):
        outside.run(f"bridge mdb del dev br0 port wire0 grp {family.group}")
        eventually(is_member, "a query is answered")

    shell(f"mcast detach q0 {family.group}")
    eventually(lambda: not is_member(), "the leave is seen")


@pytest.mark.parametrize("option, vlan", [("vlan=5", 5), ("priority_tag", 0)])
def test_tagged_ipv4(shell, tap, option, vlan):
    def tagged(vlan):
        return Ether(src=KERNEL_MAC, dst=DEVICE_MAC) / Dot1Q(vlan=vlan, prio=2)

    shell(f"gid add dev0 192.0.2.1/24 {option}")
    for tag, asker in (6, "192.0.2.6"), (vlan, "192.0.2.2"):
        tap.send(tagged(tag) / ARP(hwsrc=KERNEL_MAC, psrc=asker, pdst="192.0.2.1"))
    reply = tap.expect(lambda frame: ARP in frame and frame[ARP].op == 2)
    assert (reply.vlan, reply.hwsrc, reply.pdst) == (vlan, DEVICE_MAC, "192.0.2.2")

    tap.send(tagged(vlan) / IP(src="192.0.2.2", dst="192.0.2.1") / ICMP(id=7) / (b"abc" * 900))
    reply = tap.expect(lambda frame: ICMP in frame)
    assert reply.vlan == vlan
    assert bytes(reply[ICMP]) == bytes(ICMP(type="echo-reply", id=7) / (b"abc" * 900))

    add_ud_qp(shell, "q", "dev0")
    shell("ah create peer dev0 192.0.2.2 sl=3", "post send q q_mr:8 ah=peer dest_qpn=9")
    sent = tap.expect(is_roce)
    assert (sent.dst, sent.vlan, sent.prio, sent[BTH].dqpn) == (KERNEL_MAC, vlan, 3, 9)


def test_tagged_ipv6(shell, tap):
    to_us = Ether(src=KERNEL_MAC, dst=DEVICE_MAC) / Dot1Q(vlan=5)
    to_us /= IPv6(src="2001:db8::2", dst="2001:db8::1")

    shell("gid add dev0 2001:db8::1/64 vlan=5", "ah create peer dev0 2001:db8::2")
    asking = tap.expect(lambda frame: ICMPv6ND_NS in frame)
    assert (asking.vlan, asking.tgt, asking.lladdr) == (5, "2001:db8::2", DEVICE_MAC)
    tap.send(to_us / ICMPv6ND_NA(tgt="2001:db8::2", S=1) / ICMPv6NDOptDstLLAddr(lladdr=NEW_MAC))
    tap.send(to_us / ICMPv6EchoRequest(data=b"abc"))
    reply = tap.expect(lambda frame: ICMPv6EchoReply in frame)
    assert (reply.vlan, reply.data) == (5, b"abc")
    assert f"mac={NEW_MAC} vlan=5 state=reachable" in shell("neighbour list dev0")


def test_tshark_accepts_every_kind_of_message(shell, outside, tap, tmp_path):
    add_ud_qp(shell, "q", "dev0")
    for family in IPV4, IPV6:
        add_addresses(shell, outside, family, family.near)
        outside.run(f"ping -n -c 1 -w {PATIENCE} {family.near}1")
        shell(f"ah create ah{family.prefix} dev0 {family.near}9", f"mcast attach q {family.group}")
    tap.expect(lambda frame: ICMPv6MLReport2 in frame and frame.records[0].dst == IPV6.group)
    tap.expect(lambda frame: ICMPv6ND_NS in frame)
    wrpcap(str(tmp_path / "sent.pcap"), tap.received)

    def count(display_filter):
        command = ["tshark", "-n", "-o", "ip.check_checksum:TRUE", "-r", tmp_path / "sent.pcap"]
        return subprocess.check_output(command + ["-Y", display_filter], timeout=60).count(b"\n")

    assert count("_ws.malformed || _ws.expert.severity >= warning") == 0
    assert count(f"igmp.maddr == {IPV4.group} && igmp.checksum.status == 1 && ip.opt.ra") > 0
    assert count("icmpv6.type == 143 && icmpv6.checksum.status == 1 && ipv6.opt.router_alert") > 0
