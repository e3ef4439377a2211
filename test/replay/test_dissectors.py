# SPDX-License-Identifier: BSD-3-Clause
"""tshark and scapy accept every kind of frame that a device sends."""

import subprocess
import zlib

import pytest
from scapy.contrib.roce import BTH
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Dot1Q
from scapy.utils import rdpcap

OPCODES = {*range(0x15), 0x16, 0x17, *range(0x20, 0x2C), 0x64, 0x65}
IPV4, IPV6, ROCE_V1 = 0x0800, 0x86DD, 0x8915
# tshark guesses at what a payload is, and then finds fault with our random bytes.
GUESSED = ["rpcordma", "infiniband.eoib", "smb_direct", "iser", "nvme-rdma", "smc", "lnet", "fcoib"]


@pytest.fixture(scope="module")
def traffic(build, tmp_path_factory):
    path = tmp_path_factory.mktemp("dissectors") / "traffic.pcap"
    subprocess.run([build / "test/replay/record_traffic", path], check=True, timeout=120)
    return path


@pytest.fixture(scope="module")
def dissected(traffic):
    """For each frame, the fields that tshark found."""
    fields = {
        "protocols": "frame.protocols",
        "complaint": "_ws.expert.message",
        "opcode": "infiniband.bth.opcode",
        "syndrome": "infiniband.aeth.syndrome",
    }
    command = ["tshark", "-n", "-r", traffic, "-T", "fields", "-o", "ip.check_checksum:TRUE"]
    # RoCEv2 leaves the UDP checksum 0 over IPv6 too, as the Soft-RoCE recordings show.
    command += ["-o", "udp.ignore_ipv6_zero_checksum:TRUE"]
    command += [word for name in GUESSED for word in ("--disable-protocol", name)]
    command += [word for name in fields.values() for word in ("-e", name)]
    lines = subprocess.run(command, check=True, capture_output=True, text=True, timeout=120).stdout
    return [dict(zip(fields, line.split("\t"))) for line in lines.splitlines()]


def test_tshark_has_no_complaint(dissected):
    assert len(dissected) > 900
    assert [frame for frame in dissected if frame["complaint"]] == []


@pytest.mark.parametrize("link", ["eth:ethertype:", "eth:ethertype:vlan:ethertype:"])
@pytest.mark.parametrize("network", ["ip:udp:", "ipv6:udp:", ""])
def test_tshark_finds_every_opcode_on_every_path(dissected, link, network):
    frames = [f for f in dissected if f["protocols"].startswith(f"{link}{network}infiniband")]
    assert {int(frame["opcode"]) for frame in frames} == OPCODES
    syndromes = {int(frame["syndrome"]) for frame in frames if frame["syndrome"]}
    assert {0x1F, 0x60, 0x62} < syndromes and any(0x20 <= code < 0x40 for code in syndromes)


def test_scapy_computes_the_same_icrc_and_checksum_over_ipv4(traffic):
    frames = [frame for frame in rdpcap(str(traffic)) if IP in frame and BTH in frame]
    assert {frame[BTH].opcode for frame in frames} == OPCODES
    for frame in frames:
        rebuilt = frame.copy()
        rebuilt[IP].len = rebuilt[IP].chksum = rebuilt[UDP].len = rebuilt[BTH].icrc = None
        assert bytes(rebuilt) == bytes(frame)


def test_zlib_computes_the_same_icrc_where_scapy_has_none(traffic):
    # Traffic class and flow label, hop limit, the UDP checksum, and the BTH's congestion byte.
    variant = {IPV6: (1, 2, 3, 7, 46, 47, 52), ROCE_V1: (1, 2, 3, 7, 44)}
    seen = set()
    for frame in rdpcap(str(traffic)):
        link = frame[Dot1Q] if Dot1Q in frame else frame
        if link.type != ROCE_V1 and not (link.type == IPV6 and UDP in frame):
            continue
        packet = bytearray(frame.original[18 if Dot1Q in frame else 14 :])
        packet[0] |= 0x0F
        for offset in variant[link.type]:
            packet[offset] = 0xFF
        assert zlib.crc32(b"\xff" * 8 + packet[:-4]) == int.from_bytes(packet[-4:], "little")
        seen.add(link.type)
    assert seen == set(variant)
