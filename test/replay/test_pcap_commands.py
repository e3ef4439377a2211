# SPDX-License-Identifier: BSD-3-Clause
"""`pcap check` and `pcap replay` on the forms of file that people really save."""

import random
import shutil
import struct
import subprocess
import zlib
from pathlib import Path

import pytest
from scapy.contrib.roce import BTH
from scapy.layers.inet import IP, TCP, UDP
from scapy.layers.l2 import ARP, Ether
from scapy.utils import rdpcap

CAPTURES = Path(__file__).parent / "captures"
ETHERNET, RAW_IP, WIFI, COOKED, COOKED_V2 = 1, 101, 105, 113, 276


def frames_of(name):
    return [frame.original for frame in rdpcap(str(CAPTURES / f"{name}.pcap"))]


@pytest.fixture
def save(tmp_path):
    def write(frames, link_type=ETHERNET, snap=65535, order="<"):
        data = struct.pack(order + "IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, snap, link_type)
        for i, frame in enumerate(frames):
            data += struct.pack(order + "4I", 1, i, len(frame[:snap]), len(frame)) + frame[:snap]
        (tmp_path / "saved.pcap").write_bytes(data)
        return tmp_path / "saved.pcap"

    return write


@pytest.fixture
def pcap(build):
    """Runs `pcap VERB FILE`; gives whether it succeeded, and its lines."""

    def run(verb, path, *more):
        command = [build / "app/roce-testpmd", "-c", " ".join(["pcap", verb, path.name, *more])]
        done = subprocess.run(command, cwd=path.parent, capture_output=True, text=True, timeout=60)
        assert done.returncode in (0, 1) and "Sanitizer" not in done.stderr, done.stderr
        return done.returncode == 0, done.stdout.splitlines()

    return run


def cooked(frame):
    return struct.pack(">HHH8s", 0, 1, 6, frame[6:12]) + frame[12:]


def cooked_v2(frame):
    return frame[12:14] + struct.pack(">HIHBB8s", 0, 2, 1, 0, 6, frame[6:12]) + frame[14:]


def tagged(frame, tags=b"\x81\x00\x60\x07"):
    return frame[:12] + tags + frame[12:]


def with_fcs(frame):
    frame = frame.ljust(60, b"\0")
    return frame + struct.pack("<I", zlib.crc32(frame))


FORMS = {
    "cooked": (cooked, COOKED),
    "cooked with a tag": (lambda frame: cooked(tagged(frame)), COOKED),
    "cooked v2": (cooked_v2, COOKED_V2),
    "raw IP": (lambda frame: frame[14:], RAW_IP),
    "tagged": (tagged, ETHERNET),
    "two tags": (lambda frame: tagged(frame, b"\x88\xa8\x00\x05\x81\x00\x00\x07"), ETHERNET),
    "padding and FCS": (with_fcs, ETHERNET),
    "FCS declared": (with_fcs, ETHERNET | 0x24000000),
}


@pytest.mark.parametrize("name, completions", [("rc-send-small", 9), ("rc-ipv6", 3)])
@pytest.mark.parametrize("form", FORMS)
def test_each_form_checks_and_replays(pcap, save, form, name, completions):
    convert, link_type = FORMS[form]
    frames = frames_of(name)
    path = save(map(convert, frames), link_type)
    passed, lines = pcap("check", path)
    assert passed and lines[-1] == f"{len(frames)} frames, {len(frames)} RoCE, 0 bad"
    passed, lines = pcap("replay", path)
    assert passed and sum("SUCCESS" in line for line in lines) == completions


def test_every_recorded_frame_is_good(pcap, save):
    frames = [frame for path in CAPTURES.glob("*.pcap") for frame in frames_of(path.stem)]
    passed, lines = pcap("check", save(frames, order=">"))
    assert passed and lines[-1] == f"{len(frames)} frames, 511 RoCE, 0 bad"


def test_pcapng_reads_as_pcap_does(pcap, tmp_path):
    source, converted = CAPTURES / "rc-vlan.pcap", tmp_path / "converted.pcapng"
    subprocess.run(["editcap", "-F", "pcapng", source, converted], check=True, timeout=60)
    assert pcap("check", converted) == pcap("check", source)
    assert pcap("check", converted)[1][-1] == "10 frames, 10 RoCE, 0 bad"


def test_other_traffic_is_counted_and_not_judged(pcap, save):
    ether = Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02")
    ip = ether / IP(src="192.0.2.1", dst="192.0.2.2")
    others = [
        ether / ARP(hwsrc=ether.src, psrc="192.0.2.1"),
        ip / TCP(dport=4791) / bytes(30000),
        ip / UDP(sport=4791, dport=53),
        b"",
        b"\x01",
    ]
    passed, lines = pcap("check", save([*map(bytes, others), *frames_of("rc-grh-ipv4")]))
    assert passed and lines[-1] == "7 frames, 2 RoCE, 0 bad"
    assert lines[0].startswith("frame 6: 192.0.2.1 > 192.0.2.2 RC SEND Only qp 0x21f psn 256")


def test_each_bad_frame_gets_its_reason(pcap, save):
    good = frames_of("rc-grh-ipv4")[0]
    frames = [good, good[:-4] + bytes(4), good[:-1], good[:42] + b"\x1f" + good[43:]]
    passed, lines = pcap("check", save(frames))
    assert not passed and lines[-1] == "4 frames, 4 RoCE, 3 bad"
    assert [line for line in lines if "BAD" in line] == [
        f"frame 2: BAD: wrong ICRC: found 0x00000000, expected 0x{good[-4:].hex()}",
        "frame 3: BAD: shorter than its IPv4 length",
        "frame 4: BAD: unknown opcode 0x1f",
    ]
    passed, lines = pcap("replay", save(frames))
    assert passed and any(line.startswith("counter: rx_drop_icrc 1 ") for line in lines)


def test_a_short_snap_length_is_named(pcap, save):
    passed, lines = pcap("check", save(frames_of("rc-send-mtu4096"), snap=96))
    assert not passed and lines[-1] == "6 frames, 6 RoCE, 4 bad"
    assert lines[0] == "frame 1: BAD: cut by the snap length: 96 of its 4154 bytes were saved"
    _, lines = pcap("check", save(frames_of("rc-send-mtu4096"), snap=30))
    assert "snap length" in lines[0] and lines[1] == "6 frames, 0 RoCE, 0 bad"


def test_a_cut_file_is_read_as_far_as_it_goes(pcap, save):
    path = save(frames_of("rc-send-small"))
    path.write_bytes(path.read_bytes()[:-10])
    passed, lines = pcap("check", path)
    assert not passed and lines[-1] == "17 frames, 17 RoCE, 0 bad"
    assert "unreadable after frame 17" in lines[-2]
    assert pcap("replay", path)[1][-1] == "9 frames played, 9 sent, 9 completions"


@pytest.mark.parametrize("verb", ["check", "replay"])
def test_files_that_are_no_use_say_why(pcap, save, tmp_path, verb):
    for path, reason in [
        (tmp_path / "missing.pcap", "No such file"),
        (Path(shutil.copy(__file__, tmp_path)), "not a pcap or pcapng file"),
        (save([bytes(80)], WIFI), "802.11"),
    ]:
        passed, lines = pcap(verb, path)
        assert not passed and reason in lines[0]


def test_replay_numbers_several_qps_that_the_capture_does_not(pcap, save):
    requests = [frames_of(name)[0] for name in ("rc-grh-ipv4", "rc-write", "uc")]
    passed, lines = pcap("replay", save(requests), "side=192.0.2.1")
    assert passed and lines[-1] == "0 frames played, 3 sent, 1 completions"


def test_replay_shows_replies_completions_and_memory(pcap):
    passed, lines = pcap("replay", CAPTURES / "rc-write-imm.pcap")
    assert passed and lines[0] == "the device is 192.0.2.2"
    assert "  sent: 192.0.2.2 > 192.0.2.1 RC Acknowledge qp 0x15 psn 257 ACK msn 2" in lines
    assert "  completion: qp 0x215 SUCCESS RECV_RDMA_WITH_IMM length 7 imm 0x1020304" in lines
    assert lines[-2].endswith(f"length 3501 data {bytes(range(16)).hex()}...")
    assert lines[-1] == "6 frames played, 3 sent, 3 completions"


def test_replay_takes_the_side_that_is_named(pcap):
    path = CAPTURES / "nak-access-read.pcap"
    passed, lines = pcap("replay", path, "side=192.0.2.1")
    assert passed and [line for line in lines if "completion:" in line] == [
        "  completion: qp 0x27 SUCCESS RDMA_READ length 8 data fffefdfcfbfaf9f8",
        "  completion: qp 0x27 REM_ACCESS_ERR",
    ]
    passed, lines = pcap("replay", path, "side=192.0.2.9")
    assert not passed and "no RoCE frame to play to or from 192.0.2.9" in lines[0]


@pytest.mark.parametrize("side", ["192.0.2.1", "192.0.2.2"])
def test_replay_follows_a_connection_made_by_cm(pcap, side):
    passed, lines = pcap("replay", CAPTURES / "cm-rping-ipv4.pcap", f"side={side}")
    completions = [line for line in lines if "completion:" in line]
    assert passed and len(completions) >= 13 and all("SUCCESS" in line for line in completions)
    assert not any(line.startswith("counter:") for line in lines)


@pytest.mark.parametrize("seed", range(8))
def test_replay_ends_with_a_verdict_on_nonsense(pcap, save, seed):
    """Frames are lost, reordered and given wrong fields under a right ICRC."""
    chance = random.Random(seed)
    names = ["rc-read", "rc-send-inv", "rc-cmp-swap", "rc-write-imm", "nak-psn-sequence", "uc"]
    frames = [bytearray(f) for name in names for f in frames_of(name) if chance.random() > 0.1]
    for frame in chance.sample(frames, 12):
        frame[chance.choice([42, 42, 43, 49, 51, 53, len(frame) - 5])] ^= 1 << chance.randrange(6)
        frame[-4:] = Ether(bytes(frame))[BTH].compute_icrc(b"")
    for i in chance.sample(range(len(frames) - 1), 8):
        frames[i], frames[i + 1] = frames[i + 1], frames[i]
    for side in ("192.0.2.1", "192.0.2.2"):
        passed, lines = pcap("replay", save(frames), f"side={side}")
        assert ("frames played" if passed else "frame ") in lines[-1]
