# SPDX-License-Identifier: BSD-3-Clause
"""Verified traffic, in one process and between two."""

import re
import struct

import pytest

RELIABLE = [
    "op=send size=0",
    "op=send size=4097",
    "op=write size=1 depth=256",
    "op=write size=300K mtu=256 depth=2",
    "op=read size=10000 depth=1",
    "op=fadd",
    "op=cswap",
]
UNRELIABLE = ["type=uc op=send size=5000", "type=uc op=write depth=1", "type=ud size=4K"]


def flow(peer, options):
    return f"traffic start t dev0 {peer} count=50 {options}\ntraffic wait t"


@pytest.mark.parametrize("workers, peer", [(1, "dev1"), (2, "dev1"), (2, "dev0")])
def test_in_one_process(testpmd, workers, peer):
    flows = [flow(peer, f"{options} worker={workers - 1}") for options in RELIABLE + UNRELIABLE]
    result = testpmd(f"--workers={workers}", stdin="\n".join(flows))
    assert result.stdout.count("verified=50 bad=0 lost=0") == len(flows)


def test_traffic_that_is_left_running_is_judged(testpmd):
    assert "bad=0 lost=0" in testpmd(commands=["traffic start t dev0 dev1"]).stdout


def test_between_two_processes(session, eal, tmp_path):
    def start(port, address):
        shell = session(*eal(f"{port}={tmp_path}/socket"), "--mtu=4200")
        shell.ask(f"gid add dev0 {address}/24")
        return shell

    # Unlike net_memif, these ports survive a peer that leaves while they are polled.
    server = start("net_vhost0,iface", "192.0.2.2")
    client = start("net_virtio_user0,path", "192.0.2.1")
    server.ask("traffic serve s dev0")
    for options in RELIABLE + UNRELIABLE:
        assert "verified=50 bad=0 lost=0" in client.ask(flow("192.0.2.2", options)), options
    assert "finished=10 received=350 bad=0" in server.ask("traffic wait s flows=10")
    assert (client.close(), server.close()) == (0, 0)


def test_virtio_gives_its_mbufs_back(session, testpmd, eal, tmp_path):
    server = session(*eal(f"net_vhost0,iface={tmp_path}/socket"))
    server.ask("gid add dev0 192.0.2.2/24")
    client = testpmd(*eal(f"net_virtio_user0,path={tmp_path}/socket"), commands=["sleep 10ms"])
    assert "is not freed" not in client.stderr


def test_memif_ports_end_without_a_crash(testpmd, eal, tmp_path):
    socket = tmp_path / "socket"
    ports = [
        f"net_memif{index},role={role},socket={socket},socket-abstract=no"
        for index, role in enumerate(["server", "client"])
    ]
    for _ in range(8):
        testpmd(*eal(*ports), commands=["sleep 20ms"])
        assert not socket.exists()


@pytest.mark.parametrize(
    "seed, number, length, bad",
    [(0, 0, 64, 0), (1, 0, 64, 1), (1, 1, 64, 1), (0, 0, 63, 1)],
    ids=["right", "wrong-bytes", "out-of-order", "short"],
)
def test_server_finds_a_bad_message(session, seed, number, length, bad):
    """Plays the initiator by hand, with the datagram of app/testpmd/control.c."""
    start, send, rc, mtu_1024, qp_num = 0, 0, 2, 3, 0x20
    request = struct.pack(">15Q", start, 1, send, rc, mtu_1024, 64, 1, 0, qp_num, *[0] * 6)
    shell = session()
    reply = shell.ask(
        f"""traffic serve s dev1
        qp create control dev0 type=ud
        qp connect control qkey=0x7e570001
        ah create h dev0 192.0.2.2
        mr create m dev0 4K
        mem fill m hex={request.hex()}
        post recv control m+1K
        post send control m:{len(request)} ah=h dest_qpn=0x70 unsignaled
        poll control
        mem show m+{1024 + 40 + 8 * 8}:8"""
    )
    target = re.search(r"00000000  ((\w\w ){8})", reply)[1].replace(" ", "")
    verdict = shell.ask(
        f"""qp create a dev0 qpn={qp_num}
        qp connect a 192.0.2.2 dest_qpn=0x{target} mtu=1024
        mem fill m seed={seed}
        post send a m:{length} imm={number}
        poll a
        {"expect error EBADMSG" if bad else ""} traffic stop s"""
    )
    assert f"received=1 bad={bad}" in verdict
