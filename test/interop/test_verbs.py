# SPDX-License-Identifier: BSD-3-Clause
"""Each operation and error between two verbs-peers: one under roce-run, one on Soft-RoCE."""

import ipaddress
import sys
from contextlib import closing

import pytest

import lab
from peer import INLINE, MEMORY_SIZE, WITH_IMM, Access, Op, Peer, Status, Type

IMMEDIATE = 0x01020304
RECV, RECV_WRITE = 128, 129  # completion opcodes
GRH_SIZE = 40
WITH_INV = {"ours": 8, "linux": 4}  # Soft-RoCE passes on the kernel's flag, not libibverbs'
MULTICAST_QPN = 0xFFFFFF
RNR_NAK = "@th,64,8 0x11 @th,161,2 1"  # an Acknowledge, and the top of its syndrome
OURS, THEIRS = "iifname wire", "iifname tap"
PROBE = "@th,64,8 0xda"
WRITE_ONLY = "@th,64,8 0x0a"
FIRST_TWO = "numgen inc mod 1000000 < 2"
MAKERS_OPCODE = "@th,64,8 >= 0xc0"


class Pair:
    """`actor` posts requests, which `target` answers."""

    def __init__(self, actor, target, mtu):
        self.actor, self.target, self.mtu = actor, target, mtu

    def connect(self, qp_type=Type.RC, access=~Access(0), srq=False, **retries):
        self.actor.create(qp_type)
        self.target.create(qp_type, access, srq)
        for near, far in (self.actor, self.target), (self.target, self.actor):
            near.connect(far.side.address, far.qpn, self.mtu, **retries)
        return self.actor, self.target

    def messages(self):
        """Offsets and lengths: each padding, and each side of a packet's end."""
        offset = 1
        for length in 0, 1, 2, 3, self.mtu, self.mtu + 1, 3 * self.mtu - 1, 70000:
            yield offset, length
            offset += length + 5

    def post(self, op, offset, length, rkey=None, **more):
        """Posts a request for the same offset at both ends."""
        rkey = self.target.rkey if rkey is None else rkey
        self.actor.post(op, offset, length, self.target.base + offset, rkey, **more)

    def transfer(self, op, messages, **more):
        """Posts all messages at once, and checks their completions."""
        received = op in (Op.SEND, Op.SEND_IMM, Op.WRITE_IMM)
        source, sink = (self.target, self.actor) if op == Op.READ else (self.actor, self.target)
        for offset, length in messages if received else ():
            self.target.receive(offset, length + 4)
        for offset, length in messages:
            self.post(op, offset, length, value=IMMEDIATE + length, **more)
            sink.expect(offset, source, offset, length)
        for _, length in messages:
            self.actor.wait()
            if received:
                got = self.target.wait()
                assert got.opcode == (RECV_WRITE if op == Op.WRITE_IMM else RECV)
                assert got.length == length
                assert bool(got.flags & WITH_IMM) == (op != Op.SEND)
                assert op == Op.SEND or got.value == IMMEDIATE + length

    def atomic(self, op, offset, *operands):
        self.post(op, offset, 8, operands=operands)
        self.actor.wait()
        self.actor.expect(offset, self.target, offset, 8)
        old = self.word(offset)
        if op == Op.FETCH_ADD:
            new = (old + operands[0]) % 2**64
        else:
            new = operands[1] if old == operands[0] else old
        self.target.memory[offset : offset + 8] = new.to_bytes(8, sys.byteorder)

    def word(self, offset):
        return int.from_bytes(self.target.memory[offset : offset + 8], sys.byteorder)

    def refused(self, op, offset, length, rkey=None):
        self.post(op, offset, length, rkey)
        self.actor.wait(Status.REM_ACCESS_ERR)

    def verify(self):
        self.actor.verify()
        self.target.verify()


@pytest.fixture(scope="module")
def peers(namespace, machine, network, mtu, build):
    """Ours and Linux's, which last for many tests because starting one takes longer than a test."""
    with closing(lab.Ours(namespace, network, build)) as ours:
        with closing(machine.linux(network, mtu)) as linux:
            yield [Peer(ours), Peer(linux)]


@pytest.fixture
def pair(peers, linux, direction, mtu):
    """Asking for `linux` replaces the guest after a failure, and then its peer is restarted."""
    peers[:] = [peer if peer.ready else peer.restarted() for peer in peers]
    return Pair(*peers[direction], mtu)


def names(value):
    return value.name.lower()


@pytest.mark.parametrize("op", [Op.SEND, Op.SEND_IMM, Op.WRITE, Op.WRITE_IMM, Op.READ], ids=names)
def test_rc(pair, op):
    pair.connect()
    pair.transfer(op, list(pair.messages()))
    pair.verify()


@pytest.mark.parametrize("op", [Op.SEND, Op.SEND_IMM, Op.WRITE, Op.WRITE_IMM], ids=names)
def test_uc(pair, op):
    pair.connect(Type.UC)
    pair.transfer(op, list(pair.messages()))
    pair.transfer(Op.SEND, [(0, 0)])  # nothing else tells that a WRITE has arrived
    pair.verify()


def test_inline_send_to_srq(pair):
    pair.connect(srq=True)
    pair.transfer(Op.SEND, [(1, 1), (100, 64)], flags=INLINE)
    pair.verify()


def test_atomics(pair):
    pair.connect()
    pair.atomic(Op.FETCH_ADD, 8, 0xF102030405060708, 0)
    pair.atomic(Op.CMP_SWAP, 16, pair.word(16), 0x1122334455667788)
    pair.atomic(Op.CMP_SWAP, 24, pair.word(24) ^ 1, 0x1122334455667788)
    pair.verify()


def exchange_datagrams(pair, address, qpn):
    actor, target = pair.actor, pair.target
    sender = ipaddress.ip_address(actor.side.address)
    addresses = sender.packed + ipaddress.ip_address(address).packed
    offset = 0
    for op in Op.SEND, Op.SEND_IMM:
        for length in 0, 1, 62, pair.mtu:
            target.receive(offset, GRH_SIZE + length)
            actor.post(op, offset, length, qpn, value=IMMEDIATE)
            actor.wait()
            got = target.wait()
            assert (got.length, got.source_qpn) == (GRH_SIZE + length, actor.qpn)
            assert bool(got.flags & WITH_IMM) == (op == Op.SEND_IMM)
            assert op == Op.SEND or got.value == IMMEDIATE
            grh = target.dump()[offset : offset + GRH_SIZE]
            assert grh.endswith(addresses)
            target.memory[offset : offset + GRH_SIZE] = grh
            target.expect(offset + GRH_SIZE, actor, offset, length)
            offset += GRH_SIZE + length + 5
    pair.verify()


def test_ud(pair):
    _, target = pair.connect(Type.UD)
    exchange_datagrams(pair, target.side.address, target.qpn)


def test_multicast(pair, network):
    pair.actor.create(Type.UD)
    pair.target.create(Type.UD)
    pair.actor.connect(network.group, MULTICAST_QPN, pair.mtu)
    pair.target.connect(network.group, MULTICAST_QPN, pair.mtu)
    pair.target.ask("group", lab.gid(network.group), True)
    with pair.target.side.hearing_group():
        exchange_datagrams(pair, network.group, MULTICAST_QPN)
    pair.target.ask("group", lab.gid(network.group), False)


def use_window(pair, window_type):
    """Works through a window on a region that itself allows nothing remote."""
    _, target = pair.connect(access=Access.LOCAL_WRITE | Access.MW_BIND)
    rkey = target.bind(window_type, 1000, 20000)
    pair.transfer(Op.WRITE, [(1000, 10000)], rkey=rkey)
    pair.transfer(Op.READ, [(11000, 10000)], rkey=rkey)
    return rkey


@pytest.mark.parametrize("window_type", [1, 2])
def test_window(pair, window_type):
    rkey = use_window(pair, window_type)
    if pair.target.side.name == "ours":  # Soft-RoCE checks only the bounds of the region
        pair.refused(Op.WRITE, 20999, 2, rkey)
    pair.verify()


@pytest.mark.parametrize("length", [9, 5000])
def test_send_with_invalidate(pair, length):
    rkey = use_window(pair, 2)
    pair.target.receive(30000, length)
    pair.post(Op.SEND_INV, 30000, length, value=rkey)
    pair.target.expect(30000, pair.actor, 30000, length)
    pair.actor.wait()
    got = pair.target.wait()
    assert (got.length, got.value) == (length, rkey)
    assert got.flags & WITH_INV[pair.target.side.name]
    pair.refused(Op.READ, 1000, 8, rkey)
    pair.verify()


def test_local_invalidate(pair):
    rkey = use_window(pair, 2)
    pair.target.post(Op.LOCAL_INV, value=rkey)
    pair.target.wait()
    pair.refused(Op.READ, 1000, 8, rkey)
    pair.verify()


@pytest.mark.parametrize("op", [Op.WRITE, Op.READ, Op.FETCH_ADD], ids=names)
def test_access_errors(pair, op):
    _, target = pair.connect()
    pair.refused(op, 0, 8, target.rkey ^ 0x55)
    pair.verify()
    pair.connect(access=Access.LOCAL_WRITE)
    pair.refused(op, 0, 8)
    pair.verify()
    actor, target = pair.connect()
    actor.post(op, 0, 8, target.base + MEMORY_SIZE, target.rkey)
    actor.wait(Status.REM_ACCESS_ERR)
    pair.verify()


def test_send_too_long(pair):
    actor, target = pair.connect()
    target.receive(0, 16)
    pair.post(Op.SEND, 0, 61)
    # The specification asks for "invalid request". Soft-RoCE answers "operational error".
    actor.wait(Status.REM_INV_REQ_ERR, Status.REM_OP_ERR)
    assert target.dump()[16:] == target.memory[16:]


@pytest.mark.parametrize("op", [Op.SEND, Op.WRITE_IMM], ids=names)
def test_rnr_until_a_receive_is_posted(pair, namespace, op):
    actor, target = pair.connect()
    length = 2 * pair.mtu + 1
    with lab.filtering(namespace, f"{RNR_NAK} counter") as counts:
        pair.post(op, 0, length)
        lab.until(lambda: counts()[0] >= 2, "two RNR NAKs")
    target.receive(0, length)
    target.expect(0, actor, 0, length)
    actor.wait()
    assert target.wait().length == length
    pair.verify()


def test_rnr_retries_run_out(pair):
    actor, _ = pair.connect(rnr_retry=2)
    pair.post(Op.SEND, 0, 61)
    actor.wait(Status.RNR_RETRY_EXC_ERR)
    pair.verify()


def test_loss(pair, namespace):
    pair.connect(timeout=17)
    rules = (f"iifname {name} numgen random mod 100 < 2 counter drop" for name in ("tap", "wire"))
    size = 3 * pair.mtu + 1
    with lab.filtering(namespace, *rules) as dropped:
        while min(dropped()) < 2:
            pair.actor.scramble()
            for n, op in enumerate([Op.SEND, Op.WRITE_IMM, Op.READ]):
                pair.transfer(op, [((3 * n + i) * size, size) for i in range(3)])
            for offset in range(MEMORY_SIZE - 32, MEMORY_SIZE, 8):
                pair.atomic(Op.FETCH_ADD, offset, 1, 0)
            pair.verify()


@pytest.mark.parametrize("direction", [slice(None)], ids=["to_linux"])
def test_loss_of_a_tail_is_probed_for(pair, namespace, network):
    """Linux ignores our probes and ECT(0), and a lost tail needs none of our retries."""
    pair.connect(timeout=22, retry=0)
    ecn = "ip6 ecn" if network.ipv6 else "ip ecn"
    rules = (
        f"{OURS} {PROBE} counter",
        f"{OURS} {ecn} ect0 counter",
        f"{OURS} {ecn} != ect0 counter",
        f"{THEIRS} {MAKERS_OPCODE} counter",
    )
    with lab.filtering(
        namespace, f"{OURS} {WRITE_ONLY} {FIRST_TWO} counter drop", *rules
    ) as counts:
        pair.transfer(Op.WRITE, [(0, 61)])
        for n, op in enumerate([Op.SEND, Op.WRITE_IMM, Op.READ], 1):
            pair.transfer(op, [(n * 4 * pair.mtu, 3 * pair.mtu + 1)])
        dropped, probes, marked, unmarked, answers = counts()
    assert (dropped, unmarked, answers) == (2, 0, 0)
    assert marked > probes > 0
    pair.verify()


def test_dead_peer(pair):
    actor, target = pair.connect(timeout=12, retry=2)
    target.kill()
    pair.post(Op.READ, 0, 8)
    actor.wait(Status.RETRY_EXC_ERR)
    pair.post(Op.SEND, 0, 8)
    actor.wait(Status.WR_FLUSH_ERR)
    actor.verify()
