# SPDX-License-Identifier: BSD-3-Clause
"""Stock programs on Soft-RoCE, against themselves under roce-run and against the native API."""

import itertools
import re

import pytest

import lab

# What the clients say when they come before their server listens.
TOO_EARLY = re.compile(
    r"REJECTED, error:? 8|UNREACHABLE, error: 1\n|Connection refused|Couldn't connect to"
    r"|Unexpected CM event bl blka 8|nothing listens"
)
# rping closes its channel under its event thread, which may then fail after all has gone well.
RPING_EXIT_RACE = "rdma_get_cm_event: Bad file descriptor"
PINGS, PING_SIZE = 5, 10000
CM_MESSAGE = "@th,64,8 0x64 @th,352,16"  # a UD SEND, and its MAD's attribute ID
CM_REP, CM_RTU = 0x13, 0x14
PORTS = itertools.count(20000)


def only_on(*cases):
    """Narrows a slow test to some pairs of a network and a path MTU."""
    ids = [f"{network.name}-{mtu}" for network, mtu in cases]
    return pytest.mark.parametrize("network, mtu", cases, ids=ids, indirect=True)


once = only_on((lab.IPV4, 4096))


@pytest.fixture
def port():
    """A port that no earlier test has left anything on."""
    return next(PORTS)


def ping(linux, options):
    return linux.start(f"/busybox ping -q {options} {linux.network.ours} 2>&1")


def await_device(linux):
    """Waits until our side is on the wire. Sooner, a client would fail to resolve it."""
    lab.until(lambda: ":port" in linux.namespace.run("ss -a --packet"), "our side opens its port")
    lab.until(lambda: " 0% packet loss" in ping(linux, "-c 1 -W 1").finish(), "a ping's answer")


def succeeded(process, output):
    return process.status == 0 or (RPING_EXIT_RACE in output and "mismatch" not in output)


def converse(linux, server, start_client):
    """Runs a client against a started server. Both must succeed. Gives both outputs."""

    def attempt():
        client = start_client()
        output = client.finish()
        if TOO_EARLY.search(output):
            return None
        assert succeeded(client, output), output
        return [output]

    if server.side is not linux:
        await_device(linux)
    outputs = lab.until(attempt, "the server listens") + [server.finish()]
    assert succeeded(server, outputs[1]), outputs[1]
    return outputs


@pytest.fixture
def run_both(ours, linux, direction):
    """Runs a program as a server and, with more arguments, as its client."""
    client, server = (ours, linux)[direction]

    def run(command, server_arguments, client_arguments):
        def start(side, arguments):
            line = f"{command} {arguments}"
            index = side.gid_index() if "{gid}" in line else None
            return side.tool(line.format(rdma=server.address, tcp=server.tcp_address, gid=index))

        started = start(server, server_arguments)
        return converse(linux, started, lambda: start(client, client_arguments))

    return run


def endpoint(side, port):
    return f"[{side.address}]:{port}" if side.network.ipv6 else f"{side.address}:{port}"


def native_rping(ours, linux, direction, port):
    """Gives the output of our end."""
    stock = f"rping -p {port} -C {PINGS} -S {PING_SIZE} -V"
    if (ours, linux)[direction][0] is ours:
        arguments = f"call {endpoint(linux, port)} {PINGS} {PING_SIZE}"
        server = linux.tool(f"{stock} -s -a {linux.address}")
        return converse(linux, server, lambda: ours.native_rping(arguments))[0]
    server = ours.native_rping(f"serve {endpoint(ours, port)} {PINGS} {PING_SIZE}")
    return converse(linux, server, lambda: linux.tool(f"{stock} -c -a {ours.address}"))[1]


def test_native_rping(ours, linux, direction, mtu, port):
    assert f"path MTU {mtu}" in native_rping(ours, linux, direction, port)


@once
def test_native_rping_repeats_lost_cm_messages(ours, linux, namespace, direction, port):
    rules = (f"{CM_MESSAGE} {kind} numgen inc mod 1000 0 counter drop" for kind in (CM_REP, CM_RTU))
    with lab.filtering(namespace, *rules) as dropped:
        native_rping(ours, linux, direction, port)
        assert dropped() == [1, 1]


def test_ping_from_linux(ours, linux, network, mtu, port):
    ours.native_rping(f"serve :{port} 1 1")
    await_device(linux)
    linux.run(f"ip neighbour flush to {ours.address}")
    largest = lab.LINK_MTU[mtu] - (48 if network.ipv6 else 28)
    assert " 0% packet loss" in ping(linux, f"-A -c 3 -W 60 -s {largest}").succeed()


def test_rping(run_both, port):
    command = f"rping -a {{rdma}} -p {port} -C {PINGS} -S {PING_SIZE} -V"
    _, server = run_both(command, "-s -d", "-c")
    assert server.count("server rdma write complete") == PINGS


def test_ucmatose(run_both, port):
    for output in run_both(f"ucmatose -p {port} -c 4 -C 5 -S 5000", "-b {rdma}", "-s {rdma}"):
        assert "data transfers complete" in output


def test_udaddy(run_both, mtu):
    for output in run_both(f"udaddy -c 2 -C 5 -S {mtu}", "-b {rdma}", "-s {rdma}"):
        assert "data transfers complete" in output


def test_rdma_server_and_client(run_both, port):
    for output in run_both(
        "", f"rdma_server -s {{rdma}} -p {port}", f"rdma_client -s {{rdma}} -p {port}"
    ):
        assert "end 0" in output


@only_on((lab.IPV4, 4096), (lab.IPV6, 1024), (lab.VLAN, 4096))
@pytest.mark.parametrize("kind", ["rc", "uc", "ud", "srq"])
def test_pingpong(run_both, kind, mtu, port):
    size = f"-s {mtu}" if kind == "ud" else f"-s 10000 -m {mtu}"
    for output in run_both(
        f"ibv_{kind}_pingpong -g {{gid}} -p {port} -e -c -n 20 {size}", "", "{tcp}"
    ):
        assert "20 iters in" in output and "invalid data" not in output


@once
@pytest.mark.parametrize("measure", ["bw", "lat"])
@pytest.mark.parametrize("op", ["send", "write", "read", "atomic"])
def test_perftest(run_both, op, measure, port):
    size = 8 if op == "atomic" else 10000
    command = f"ib_{op}_{measure} -x {{gid}} -p {port} -F -u 19 -n 20"
    client, _ = run_both(command + ("" if op == "atomic" else f" -s {size}"), "", "{tcp}")
    assert re.search(rf"^ {size} +20 ", client, re.MULTILINE)


@once
def test_perftest_through_the_cm(run_both, port):
    client, _ = run_both(f"ib_write_bw -R -p {port} -F -n 20 -s 10000", "", "{rdma}")
    assert re.search(r"^ 10000 +20 ", client, re.MULTILINE)
