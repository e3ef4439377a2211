# SPDX-License-Identifier: BSD-3-Clause
"""Debian's librdmacm programs on the local link."""

import json
import re
import shlex
import socket
import subprocess
import time
import uuid
from pathlib import Path

import pytest

PATIENCE = 60
FIRST_PORT_LOCK = 256  # the offset in a link's file from which locks are claims on ports


class Link:
    """A local link of its own, and the programs that were started on it."""

    def __init__(self, build):
        self.roce_run = [build / "app/roce-run", "--link", uuid.uuid4().hex]
        self.started = []

    def start(self, command):
        process = subprocess.Popen(
            self.roce_run + shlex.split(command),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.started.append(process)
        return process

    def serve(self, command):
        """Start a server, and wait until it has bound a port and gone to sleep."""
        server = self.start(command)
        deadline = time.monotonic() + PATIENCE
        while not (holds_a_port(server.pid) and sleeps(server.pid)):
            assert server.poll() is None, server.stdout.read()
            assert time.monotonic() < deadline, f"{command} binds no port"
            time.sleep(0.02)
        return server

    def pair(self, server_command, client_command):
        server = self.serve(server_command)
        client_output = finish(self.start(client_command))
        return finish(server), client_output


def holds_a_port(pid):
    try:
        info = "".join(path.read_text() for path in Path(f"/proc/{pid}/fdinfo").iterdir())
    except OSError:  # a descriptor was closed meanwhile
        return False
    return any(int(at) >= FIRST_PORT_LOCK for at in re.findall(r"OFDLCK.* (\d+) \d+\n", info))


def sleeps(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "S"


def finish(process, succeeds=True):
    output = process.communicate(timeout=PATIENCE)[0]
    assert (process.returncode == 0) == succeeds, output
    return output


@pytest.fixture
def link(build):
    options = json.loads((build / "meson-info/intro-buildoptions.json").read_text())
    if any(option["name"] == "b_sanitize" and option["value"] != "none" for option in options):
        pytest.skip("Debian's programs are not built with the sanitizers")
    link = Link(build)
    yield link
    for process in link.started:
        process.kill()
        process.communicate()


def host_address():
    listing = subprocess.check_output(["ip", "-j", "-4", "address", "show", "scope", "global"])
    found = [info for entry in json.loads(listing) for info in entry["addr_info"] if info]
    if not found:
        pytest.skip("the host has no address but the loopback's")
    return found[0]["local"]


def rping(link, server, client):
    served, _ = link.pair(f"{server} -s -C 5 -S 5000 -v", f"{client} -c -C 5 -S 5000 -V")
    assert served.count("server ping data: rdma-ping-") == 5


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
def test_rping(link, server, client):
    rping(link, server, client)


def test_the_hosts_address_reaches_the_listener(link):
    rping(link, f"rping -a {host_address()}", f"rping -a {host_address()}")


def test_localhost_goes_by_port(link):
    other = link.serve("rping -s -p 7001")
    rping(link, "rping -p 7002", "rping -a localhost -p 7002")
    assert other.poll() is None


def test_a_port_has_one_holder_until_it_is_killed(link):
    first = link.serve("rping -s")
    assert "Address already in use" in finish(link.start("rping -s"), succeeds=False)
    first.kill()
    first.wait()
    assert "REJECTED" in finish(link.start("rping -c -a localhost"), succeeds=False)
    rping(link, "rping", "rping -a localhost")


@pytest.mark.parametrize(
    "program", ["ucmatose -c 32", "ucmatose -m", "ucmatose -t 96 -a 14", "udaddy -c 4"]
)
def test_many_connections(link, program):
    for output in link.pair(program, f"{program} -s localhost"):
        assert "data transfers complete" in output and "return status 0" in output


@pytest.mark.parametrize("sender", ["-s", "-s -o"])
def test_mckey(link, sender):
    received, _ = link.pair("mckey -m 239.1.2.3 -b 192.0.2.1", f"mckey -m 239.1.2.3 {sender}")
    assert "data transfers complete" in received


def test_synchronous_endpoints(link):
    for output in link.pair("rdma_server", "rdma_client"):
        assert "end 0" in output


@pytest.mark.parametrize("program, mode", [("rstream", "b"), ("rstream", "a"), ("riostream", "b")])
def test_rsockets(link, program, mode):
    program += " -T v -I 2 -C 8 -S 70000"
    for output in link.pair(f"{program} -T b", f"{program} -T {mode} -s localhost"):
        assert re.search(r"custom +68k +8 +2 ", output) and "failed" not in output


@pytest.mark.parametrize(
    "program",
    [
        *(
            f"ib_{verb}_{kind}"
            for verb in ("send", "write", "read", "atomic")
            for kind in ("bw", "lat")
        ),
        "ib_send_lat -c UD",
        "ib_send_bw -e",
        "ib_send_bw --use-srq",
        "ib_write_bw -b",
        "ib_write_bw -q 64 -s 64",
    ],
)
def test_perftest(link, program):
    program += " -R -F -n 20"
    _, output = link.pair(program, f"{program} localhost")
    assert re.search(r"^ \d+ +\d+0 +\d+\.\d+ ", output, re.MULTILINE), output


def test_qperf(link):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        qperf = f"qperf -lp {probe.getsockname()[1]}"
    server = link.start(qperf)
    tests = "-cm1 rc_lat rc_rdma_read_bw -cm 0 rc_bw uc_bw ud_lat ver_rc_fetch_add"
    output = finish(link.start(f"{qperf} localhost -ws {PATIENCE} -t 1 {tests} quit"))
    assert len(re.findall(r"^\w+:\n +\w+ += +[1-9]", output, re.MULTILINE)) == 6, output
    finish(server)


@pytest.mark.parametrize("verb", ["write", "read", "send"])
def test_fio(link, verb):
    fio = "fio --name=job --thread --ioengine=rdma --port=8998 --bs=64k --size=4m --iodepth=4"
    _, output = link.pair(
        f"{fio} --rw=read", f"{fio} --rw=write --hostname=localhost --verb={verb}"
    )
    assert "err= 0" in output and "io=4096KiB" in output


def test_calls(link, build):
    finish(link.start(shlex.quote(str(build / "test/verbs/rdma_cm_calls"))))


def test_files_are_there_without_starting_the_device(link):
    device = "/sys/class/infiniband/other0"
    script = (
        f"test -c /dev/infiniband/uverbs0 && test -c /dev/infiniband/rdma_cm"
        f" && test ! -e {device}/absent && ls {device}/device/net/"
        f" && read type < {device}/ports/1/gid_attrs/types/0 && echo $type"
        f" && cat {device}/ports/1/gid_attrs/ndevs/0 && ls /proc/$$/task | wc -l"
    )
    output = finish(link.start(f"--name other0 sh -c {shlex.quote(script)}"))
    assert output.splitlines() == ["lo", "RoCE v2", "lo", "1"]
