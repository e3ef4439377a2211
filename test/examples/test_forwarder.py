# SPDX-License-Identifier: BSD-3-Clause
"""The forwarder between two veth pairs, with RDMA and other traffic at once."""

import random
import subprocess
from contextlib import ExitStack, closing

import pytest
from scapy.layers.inet import IP, TCP, UDP
from scapy.layers.l2 import ARP, Ether

from netns import Namespace, Tap

EAL = ["--no-pci", "--no-huge", "--no-shconf", "--no-telemetry"]
FORWARDER, PLAYER, BYSTANDER = "192.0.2.1", "192.0.2.2", "192.0.2.3"
SENDER = "02:00:00:00:00:77"


def ports(*interfaces):
    return [f"--vdev=net_af_packet{n},iface={name}" for n, name in enumerate(interfaces)]


@pytest.fixture
def namespace():
    made = Namespace.or_skip()
    with closing(made):
        made.sysctl("ipv6/conf/default/disable_ipv6", 1)
        # net_af_packet's fanout ID is pid ^ ifindex, and two that are equal cannot both open.
        for side, index in ("left", 0x4000), ("right", 0xC000):
            peer = f"peer {side}-port index {index + 0x2000}"
            made.run(f"ip link add {side} index {index} up type veth {peer}")
            made.run(f"ip link set {side}-port up")
        yield made


def foreign_frames(count):
    """Frames that come close to being the forwarder's own."""
    prng = random.Random(7)
    kinds = [
        IP(src=PLAYER, dst=BYSTANDER) / UDP(dport=4791),
        IP(src=PLAYER, dst=FORWARDER) / UDP(dport=4792),
        IP(src=PLAYER, dst=FORWARDER) / TCP(dport=4791),
        ARP(hwsrc=SENDER, psrc=PLAYER, pdst=BYSTANDER),
    ]
    ether = Ether(src=SENDER, dst="02:00:00:00:00:78")
    return [
        bytes(ether / kinds[n % len(kinds)] / prng.randbytes(prng.randrange(32, 1400)))
        for n in range(count)
    ]


def test_forwarder_passes_frames_on_and_serves_rdma(build, namespace):
    frames = foreign_frames(40)

    def start(name, interfaces, *arguments):
        command = [build / "examples" / name, *EAL, *ports(*interfaces), "--", *arguments]
        with namespace.entered():
            process = subprocess.Popen(
                command, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE
            )
        stack.enter_context(process)
        stack.callback(process.kill)
        return process

    def tap(interface):
        return stack.enter_context(closing(Tap(namespace, interface)))

    def forward(source, sink):
        for frame in frames:
            source.send(frame)
            assert sink.expect(lambda seen: seen.src == SENDER).original == frame

    with ExitStack() as stack:
        forwarder = start("forwarder", ["left-port", "right-port"], f"{FORWARDER}/24", ":7174")
        assert any("listening" in line for line in forwarder.stderr)
        left, right = tap("left"), tap("right")
        for _ in range(2):
            player = start("pingpong", ["left"], PLAYER, "connect", f"{FORWARDER}:7174", "50")
            forward(left, right)
            output, errors = player.communicate(timeout=60)
            assert player.returncode == 0 and output.startswith("50 round trips"), errors
        forward(left, right)
        assert all(seen.src == SENDER for seen in right.received if UDP in seen), "RoCE leaked"
        forward(right, tap("left"))  # a new one: the first is full of RoCE
        forwarder.terminate()
        assert forwarder.wait(60) == 0
        assert int(forwarder.stdout.read().split()[1]) >= 4 * len(frames)
