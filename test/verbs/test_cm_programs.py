# SPDX-License-Identifier: BSD-3-Clause
"""Debian's librdmacm programs on the local link."""

import json
import re
import subprocess

import pytest
from runner import PATIENCE, finish, free_port

RPING = "-C 5 -S 5000"


def pair(roce_run, server_command, client_command):
    server = roce_run.serve_cm(*server_command.split())
    client_output = roce_run.run(*client_command.split())
    return finish(server), client_output


def finish_rping(process):
    """rping closes its channel under its event thread, which may then fail on its way out."""
    output = process.communicate(timeout=PATIENCE)[0]
    assert process.returncode == 0 or "get_cm_event: Bad file descriptor" in output, output
    return output


def rping(roce_run, server_command, client_command):
    server = roce_run.serve_cm(*f"{server_command} -s {RPING} -v".split())
    client = roce_run.start(*f"{client_command} -c {RPING} -V -v".split())
    for process in client, server:
        assert finish_rping(process).count("ping data: rdma-ping-") == 5


def host_address():
    listing = subprocess.check_output(["ip", "-j", "-4", "address", "show", "scope", "global"])
    found = [info for entry in json.loads(listing) for info in entry["addr_info"] if info]
    if not found:
        pytest.skip("the host has no address but the loopback's")
    return found[0]["local"]


@pytest.mark.parametrize(
    "server, client",
    [
        ("rping", "rping -a 192.0.2.1"),
        ("rping", "rping -a localhost"),
        ("rping -a 127.0.0.1", "rping -a 127.0.0.1"),
        ("rping -a ::", "rping -a ::1"),
        ("rping -q", "rping -q -a localhost"),
        ("--ip 2001:db8::1/64 rping -a ::", "--ip 2001:db8::2/64 rping -a 2001:db8::1"),
    ],
)
def test_rping(roce_run, server, client):
    rping(roce_run, server, client)


def test_the_hosts_address_reaches_the_listener(roce_run):
    rping(roce_run, f"rping -a {host_address()}", f"rping -a {host_address()}")


def test_localhost_goes_by_port(roce_run):
    other = roce_run.serve_cm(*"rping -s -p 7001".split())
    rping(roce_run, "rping -p 7002", "rping -a localhost -p 7002")
    assert other.poll() is None


def test_a_port_has_one_holder_until_it_is_killed(roce_run):
    first = roce_run.serve_cm(*"rping -s".split())
    assert "Address already in use" in roce_run.run(*"rping -s".split(), status=255)
    first.kill()
    first.wait()
    assert "REJECTED" in roce_run.run(*"rping -c -a localhost".split(), status=255)
    rping(roce_run, "rping", "rping -a localhost")


@pytest.mark.parametrize(
    "program", ["ucmatose -c 32", "ucmatose -m", "ucmatose -t 96 -a 14", "udaddy -c 4"]
)
def test_many_connections(roce_run, program):
    for output in pair(roce_run, program, f"{program} -s localhost"):
        assert "data transfers complete" in output and "return status 0" in output


@pytest.mark.parametrize("sender", ["-s", "-s -o"])
def test_mckey(roce_run, sender):
    received, _ = pair(roce_run, "mckey -m 239.1.2.3 -b 192.0.2.1", f"mckey -m 239.1.2.3 {sender}")
    assert "data transfers complete" in received


def test_synchronous_endpoints(roce_run):
    for output in pair(roce_run, "rdma_server", "rdma_client"):
        assert "end 0" in output


@pytest.mark.parametrize("program, mode", [("rstream", "b"), ("rstream", "n"), ("riostream", "b")])
def test_rsockets(roce_run, program, mode):
    program += " -T v -I 2 -C 8 -S 70000"
    for output in pair(roce_run, f"{program} -T b", f"{program} -T {mode} -s localhost"):
        assert re.search(r"custom +68k +8 +2 ", output) and "failed" not in output


@pytest.mark.parametrize(
    "program",
    [
        "ib_send_lat -c UD -e",
        "ib_send_bw -e",
        "ib_send_bw --use-srq",
        "ib_write_bw -b",
        "ib_write_bw -q 64 -s 64",
    ],
)
def test_perftest(roce_run, program):
    program += " -R -F -n 20"
    _, output = pair(roce_run, program, f"{program} localhost")
    assert re.search(r"^ \d+ +\d+0 +\d+\.\d+ ", output, re.MULTILINE), output


def test_qperf(roce_run):
    qperf = ["qperf", "-lp", free_port()]
    server = roce_run.start(*qperf)
    tests = "-cm1 rc_lat rc_bi_bw rc_rdma_read_bw ver_rc_fetch_add quit".split()
    output = roce_run.run(*qperf, "localhost", "-ws", PATIENCE, "-to", PATIENCE, "-t", 1, *tests)
    assert len(re.findall(r"^\w+:\n +\w+ += +[1-9]", output, re.MULTILINE)) == 4, output
    finish(server)


@pytest.mark.parametrize("verb", ["write", "read", "send"])
def test_fio(roce_run, verb):
    fio = "fio --name=job --thread --ioengine=rdma --port=8998 --bs=64k --size=4m"
    # fio asks for no RNR retries, so the server has a receive ready for every block.
    server = f"{fio} --rw=read --iodepth=64"
    client = f"{fio} --rw=write --iodepth=4 --hostname=localhost --verb={verb}"
    output = pair(roce_run, server, client)[1]
    assert "err= 0" in output and "io=4096KiB" in output


def test_calls(roce_run, build):
    roce_run.run(build / "test/verbs/rdma_cm_calls")


def test_files_are_there_without_starting_the_device(roce_run):
    device = "/sys/class/infiniband/other0"
    script = (
        "test -c /dev/infiniband/uverbs0 && test -c /dev/infiniband/rdma_cm"
        f" && test ! -e {device}/absent && ls {device}/device/net/"
        f" && read type < {device}/ports/1/gid_attrs/types/0 && echo $type"
        f" && cat {device}/ports/1/gid_attrs/ndevs/0 && ls /proc/$$/task | wc -l"
    )
    output = roce_run.run("sh", "-c", script, options=["--name", "other0"])
    assert output.splitlines() == ["lo", "RoCE v2", "lo", "1"]
