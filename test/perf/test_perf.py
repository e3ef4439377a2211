# SPDX-License-Identifier: BSD-3-Clause
"""roce-perf as a user runs it. It verifies its own data, so these check what it ran and says."""

import json
import os
import pty
import re
import shlex
import signal
import subprocess
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest

TIMEOUT = 180
BRIEF = "--ms 2 --timeout 60"
EAL = "--no-pci --no-huge --no-shconf --no-telemetry -m 256 --log-level warning"
CPUS = sorted(os.sched_getaffinity(0))
two_cpus = pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")


@pytest.fixture
def command(build):
    return lambda arguments: [build / "app/roce-perf", *shlex.split(arguments)]


@pytest.fixture
def perf(command):
    def run(arguments, status=0, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        done = subprocess.run(command(arguments), text=True, timeout=TIMEOUT, **options)
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture
def measure(perf):
    """Runs one test, and checks what must hold for every result."""

    def run(arguments, **options):
        done = perf(f"{arguments} {BRIEF} --json", **options)
        (line,) = done.stdout.splitlines()
        result = json.loads(line)
        assert result["operations"] > 0
        assert result["gbps"] == pytest.approx(result["mops"] * result["size"] * 8e-3, rel=1e-4)
        assert (result["rtt_ns"] > 0) == result["latency"]
        assert result["rtt_p99_ns"] >= result["rtt_ns"]
        assert (result["c2c_ns"] > 0) == (result["cores"] == 2)
        return result

    return run


TESTS = [
    *({"op": op} for op in "write send read fadd cswap window fastreg raw".split()),
    {"op": "send", "cm": True, "qp": "uc"},
    {"op": "send", "qp": "ud"},
    {"op": "send", "qp": "uc"},
    {"op": "write", "qp": "uc"},
    {"op": "send", "srq": True},
    {"op": "send", "qp": "ud", "srq": True},
    {"op": "write", "sig": "t10dif"},
    {"op": "write", "sig": "crc32c"},
]
SHAPES = [
    {"op": "write", "size": 1},
    {"op": "write", "size": 3 << 20, "mtu": 1024},
    {"op": "write", "size": 1001, "mtu": 256, "sges": 32, "offset": 4095},
    {"op": "write", "size": 32, "depth": 1},
    {"op": "write", "size": 32, "depth": 4096},
    {"op": "write", "size": 64, "qps": 1024},
    {"op": "write", "size": 1536, "sig": "t10dif", "mtu": 256, "sges": 5, "qps": 3, "offset": 1},
    {"op": "send", "size": 5000, "mtu": 512, "sges": 3, "qps": 5, "depth": 7},
    {"op": "send", "size": 5000, "srq": True, "qps": 17, "sges": 2},
    {"op": "send", "qp": "ud", "size": 100, "sges": 4, "qps": 3, "offset": 7},
    {"op": "send", "qp": "uc", "size": 9000, "qps": 3},
    {"op": "read", "size": 70001, "mtu": 2048, "sges": 7, "qps": 2, "offset": 13},
    {"op": "fadd", "qps": 7},
    {"op": "cswap", "qps": 3, "depth": 100},
    {"op": "window", "size": 100, "qps": 3, "depth": 100, "sges": 2},
    {"op": "window", "size": 100, "depth": 3},
    {"op": "fastreg", "size": 9000, "qps": 2, "depth": 600, "sges": 3, "offset": 4000},
    {"op": "connect"},
    {"op": "connect", "depth": 1},
    {"op": "connect", "depth": 1000},
    {"op": "read", "cm": True, "qps": 3, "mtu": 512},
    {"op": "write", "size": 32, "qps": 16384, "depth": 2},
    {"op": "read", "size": 4096, "footprint": 16 << 20},
    *({"op": op, "size": 0} for op in ("write", "raw")),
    {"op": "send", "qp": "ud", "size": 0},
    {"op": "send", "workers": 1, "qps": 2},
    {"op": "create", "objects": 3000},
    {"op": "register", "size": 1 << 20},
    {"op": "raw", "size": 1},
    {"op": "raw", "size": 200, "offset": 3},
    {"op": "raw", "size": 70001, "mtu": 256},
    {"op": "raw", "size": 5 << 20, "mtu": 1024, "latency": True},
]


def arguments_of(test):
    return " ".join(f"--{k}" if v is True else f"--{k} {v}" for k, v in test.items())


@pytest.mark.parametrize(
    "test", TESTS + [{**test, "latency": True} for test in TESTS] + SHAPES, ids=arguments_of
)
def test_runs_what_was_asked(measure, test):
    result = measure(f"{arguments_of(test)} --cores 1")
    assert {name: result[name] for name in test} == test
    assert result["lost"] == 0


@two_cpus
@pytest.mark.parametrize("link", ["ring", "memif"])
@pytest.mark.parametrize("test", ["--op write", "--op send --latency", "--op raw"])
def test_two_cores(measure, link, test):
    result = measure(f"{test} --link {link}")
    assert (result["link"], result["cores"]) == (link, 2)


@pytest.mark.parametrize(
    "test", ["--op write", "--op read --size 33", "--op send --latency --ipv6"]
)
def test_local_link(measure, test):
    assert measure(f"{test} --link local --cores 1")["link"] == "local"


@pytest.mark.parametrize("network", ["--ipv6", "--vlan 7", "--ipv6 --vlan 4094 --link memif"])
@pytest.mark.parametrize("test", ["--op read", "--op send --qp ud"])
def test_networks(measure, network, test):
    assert measure(f"{test} {network} --cores 1")["mtu"] == 4096


@pytest.mark.parametrize("test", ["--size 64", "--size 64 --latency", "--size 8M --latency"])
def test_ceiling_on_memif_with_one_core(measure, test):
    assert measure(f"--op raw {test} --link memif --cores 1")["link"] == "memif"


def test_memif_ports_close_without_a_race(measure):
    for _ in range(10):
        assert measure("--op send --qp ud --link memif --cores 1")["link"] == "memif"


@two_cpus
@pytest.mark.parametrize(
    "test",
    [
        {"workers": 2, "size": 32},
        {"workers": 2, "op": "send", "srq": True, "qps": 3},
        {"workers": 2, "op": "read", "loss": 0.1, "size": 4096},
        {"bidirectional": True, "op": "send"},
        {"bidirectional": True, "op": "fadd", "link": "memif"},
    ],
    ids=arguments_of,
)
def test_several_flows(measure, test):
    result = measure(arguments_of(test))
    assert {name: result[name] for name in [*test, "cores"]} == {**test, "cores": 2}


@pytest.mark.parametrize("op", ["write", "raw"])
def test_frames_of_a_clean_link(measure, op):
    result = measure(f"--op {op} --size 8K --mtu 1024 --cores 1")
    assert 8 < result["frames_sent"] / result["operations"] < 10
    assert result["frames_dropped"] == 0


# The footprint makes each run send 4,096 frames or more, however slow the machine.
IMPAIRED = "--size 4K --mtu 1024 --footprint 4M --ack-timeout 10 --cores 1"


@pytest.mark.parametrize("recovery", ["", "--go-back-n --no-ecn"])
@pytest.mark.parametrize("fault", ["--loss 2", "--corrupt 2 --cm --op send"])
def test_frames_of_a_bad_link(measure, fault, recovery):
    result = measure(f"{fault} {recovery} --seed 5 {IMPAIRED}")
    assert 0.005 < result["frames_dropped"] / result["frames_sent"] < 0.04
    assert 0 < result["frames_resent"] < result["frames_sent"]
    assert result["go_back_n"] == result["no_ecn"] == bool(recovery)


@pytest.mark.parametrize("op", ["read", "fadd --size 8 --footprint 8K"])
def test_every_fault_at_once(measure, op):
    faults = "--loss 0.5 --reorder 0.5 --duplicate 1 --corrupt 0.5 --delay-us 20"
    assert measure(f"{faults} {IMPAIRED} --op {op}")["frames_dropped"] > 0


def test_lost_datagrams_are_reported(measure):
    assert measure("--op send --qp ud --size 32 --loss 5 --duplicate 1 --cores 1")["lost"] > 0


def test_delay_is_added_each_way(measure):
    assert measure("--op read --latency --size 256K --delay-us 500 --cores 1")["rtt_ns"] > 1e6


@pytest.mark.parametrize("op", ["write", "send", "read", "fadd", "window"])
def test_delayed_round_trips_do_not_tour_the_buffers(measure, op):
    assert measure(f"--op {op} --latency --delay-us 2000 --cores 1")["operations"] < 10


def test_a_dead_link_is_reported(perf):
    assert "no answer" in perf("--loss 100 --timeout 1 --cores 1", status=1).stderr


def test_rate_limit(perf):
    result = json.loads(perf("--size 1K --rate-limit 80 --ms 200 --cores 1 --json").stdout)
    assert 0 < result["gbps"] < 0.1


def test_qps_outlast_the_timeout_unless_frames_are_lost(measure):
    def patience(arguments):
        return 8 * 4.096e-6 * 2 ** measure(f"{arguments} --cores 1")["ack_timeout"]

    assert 60 <= patience("--size 32") < 120
    assert patience("--size 32 --go-back-n") < 1


def test_vs_plain(perf):
    arguments = (
        f"--vs-plain --ipv6 --sges 2 --link memif --cores 1 --pairs 2 --seek-near 50 {BRIEF}"
    )
    row = json.loads(perf(f"{arguments} --json").stdout)
    assert (row["against"], row["ipv6"], row["far"]["samples"]) == ("plain", True, [])
    assert len(row["near"]["samples"]) == row["near"]["pairs"] <= 2


def test_size_suffix(measure):
    assert measure("--size 2k --cores 1")["size"] == 2048


def test_one_cpu(measure, perf):
    confined = {"preexec_fn": lambda: os.sched_setaffinity(0, CPUS[-1:])}
    assert measure("", **confined)["cores"] == 1
    assert "needs two CPUs" in perf("--cores 2", status=2, **confined).stderr
    assert "a CPU for each" in perf("--workers 2", status=2, **confined).stderr


def test_eal_arguments(measure):
    assert measure(f"{EAL} --lcores 0@{CPUS[0]} --")["cores"] == 1


def test_bad_eal_arguments(perf):
    assert "DPDK did not start" in perf(f"{EAL} --nonsense --", status=1).stderr


def test_table(perf):
    done = perf(f"--size 1M --mtu 1024 --cores 1 {BRIEF}")
    assert re.search(r"^test +Mop/s +Gb/s .*\nrc write 1M mtu 1024 +\d", done.stdout, re.M)
    assert done.stderr == ""


def test_demo_runs_every_operation(perf):
    rows = perf(f"--demo --cores 1 {BRIEF}").stdout
    for word in "write send read fadd cswap ud uc srq window fastreg t10dif crc32c latency".split():
        assert re.search(rf"\b{word}\b.* \d+\.\d+ ", rows), word


def test_bench_starts_with_the_targets(perf):
    lines = perf(f"--bench --cores 1 --pairs 1 --json {BRIEF}").stdout.splitlines()
    rows = [json.loads(line) for line in lines]
    assert [row["target"] for row in rows[:4]] == [0.8, 0.8, 0.6, 1.5]
    assert {row["against"] for row in rows if row["srq"] or row["qp"] == "uc"} == {"rc"}
    for row in rows:
        near = row["near"]
        assert near["pairs"] in (0, 1) and row["far"]["pairs"] == 0
        if near["pairs"]:
            assert near["ratio"] == pytest.approx(near["test"] / near["baseline"], rel=2e-3)


def test_vs_raw_shows_progress_on_a_terminal_only(perf):
    arguments = f"--vs-raw --op read --size 32 --cores 1 --pairs 2 {BRIEF}"
    done = perf(arguments)
    assert re.search(
        r"^rc read 32 +(near .* raw +Mop/s|every pair was disturbed)", done.stdout, re.M
    )
    assert done.stderr == ""
    terminal, device = pty.openpty()
    with open(terminal, "rb", buffering=0) as screen, open(device, "wb") as stderr:
        perf(arguments, stderr=stderr)
        shown = b""
        while b"50%" not in shown:
            shown += screen.read(4096)
    assert b"0% rc read 32" in shown


def test_help_and_manual_list_the_same_options(perf):
    options = set(re.findall(r"^  (--[\w-]+)", perf("--help").stdout, re.M))
    manual = (Path(__file__).parents[2] / "doc/roce-perf.md").read_text()
    assert options == set(re.findall(r"^\| `(--[\w-]+)", manual, re.M))


@pytest.mark.parametrize(
    "arguments, complaint",
    [
        ("--nonsense", "try --help"),
        ("--size", "requires an argument"),
        ("stray", "unexpected argument 'stray'"),
        ("--op copy", "--op takes write|send|"),
        ("--link tap", "--link takes ring|memif|local"),
        ("--op raw --link local", "--op raw needs ports"),
        *((f"--size={n}", "--size takes a number") for n in ["", "-1", "3G", "1x", "9" * 30]),
        ("--cores 3", "from 1 to 2"),
        ("--vlan 4095", "from 1 to 4094"),
        ("--mtu 1500", "--mtu takes 256, 512"),
        ("--qp ud", "--qp ud carries only"),
        ("--qp uc --op read", "--qp uc carries only"),
        ("--qp ud --op send --size 1025 --mtu 1024", "must not exceed the path MTU"),
        ("--op fadd --size 16", "an atomic has --size 8"),
        ("--op cswap --offset 4", "an atomic has --size 8"),
        ("--srq", "--srq needs --op send"),
        ("--sig crc32c --op read", "--sig needs --op write"),
        ("--sig t10dif --size 1000", "a multiple of 512"),
        ("--op connect --size 9", "takes no --latency, --qps or --size"),
        ("--op send --qp ud --cm", "RC and UC QPs only"),
        ("--op fastreg --size 1G", "must not exceed 16M"),
        ("--size 2 --sges 3", "--sges must not exceed --size"),
        ("--size 2G --qps 3", "must not exceed 4G"),
        ("--depth 4096 --qps 17", "must not exceed 65536"),
        ("--loss 101", "--loss '101' is not a percentage"),
        ("--op raw --loss 1", "cannot be impaired"),
        ("--op window --size 0", "--size 0 does not go with"),
        ("--workers 1 --latency", "stream data on RC QPs"),
        ("--workers 1 --bidirectional", "does not go with --bidirectional"),
        ("--workers 2 --cores 1", "take no --cores"),
        ("--workers 2 --link local", "--link ring"),
        ("--objects 5", "--objects needs --op create"),
        ("--op create --qps 2", "take --objects"),
        ("--op raw --rate-limit 1", "--rate-limit needs"),
        ("--op send --qp ud --qps 4097", "must not exceed 4096"),
        ("--latency --qps 2", "one operation at a time"),
        ("--op raw --qps 2", "--op raw has no QPs"),
        ("--op raw --depth 2", "--op raw has a fixed window"),
        ("--op raw --vs-raw", "--op raw does not go with"),
        ("--demo --size 1", "--size does not go with --demo"),
        ("--demo --bench", "--demo does not go with --bench"),
        ("--pairs 3", "--pairs needs --bench or --vs-raw"),
        ("--port 1", "--port needs --server or --client"),
        ("--server", "need --address"),
        ("--server --address 192.0.2.1 --op read", "--op does not go with --server"),
        ("--server --address 192.0.2.1", "there is no port 0"),
        ("--client 192.0.2.256", "--client takes an IPv4 or IPv6 address"),
    ],
)
def test_bad_input(perf, arguments, complaint):
    done = perf(arguments, status=2)
    assert complaint in done.stderr
    assert done.stdout == ""


@pytest.fixture
def memif():
    """EAL arguments for either end of a memif link of this test's own."""
    socket = f"/roce-perf-test-{uuid.uuid4().hex}"

    def arguments(role):
        cpu = CPUS[0 if role == "server" else -1]
        port = f"net_memif0,role={role},bsize=4224,socket={socket}"
        return f"{EAL} --lcores 0@{cpu} --vdev {port} --"

    return arguments


@contextmanager
def serving(command):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as server:
        try:
            assert server.stdout.readline().startswith("Waiting"), server.stderr.read()
            yield server
        finally:
            server.kill()


@pytest.mark.parametrize(
    "both, test, addresses",
    [
        ("", "--op write --qps 20", "192.0.2.{}"),
        ("--mtu 1024", "--op send --latency", "192.0.2.{}"),
        ("--vlan 9", "--op read", "2001:db8::{}"),
        ("", "--op send --qp ud", "2001:db8::{}"),
        ("", "--op window", "192.0.2.{}"),
        ("", "--op write --cm", "2001:db8::{}"),
        ("", "--op connect", "192.0.2.{}"),
    ],
)
def test_server_and_client(command, measure, memif, both, test, addresses):
    there, here = addresses.format(1), addresses.format(2)
    start = f"{memif('server')} --server --address {there}/24 --timeout 60 {both}"
    with serving(command(start)) as server:
        result = measure(f"{memif('client')} --client {there} --address {here}/24 {both} {test}")
        assert result["link"] == "port"
        assert server.wait(TIMEOUT) == 0
        assert "2 runs were verified" in server.stdout.read()


def test_client_waits_for_a_stalled_server(command, memif):
    start = f"{memif('server')} --server --address 192.0.2.1/24 --timeout 60"
    call = f"{memif('client')} --client 192.0.2.1 --address 192.0.2.2/24 --ms 1000 --timeout 60"
    with serving(command(start)) as server, subprocess.Popen(command(call)) as client:
        time.sleep(0.7)
        server.send_signal(signal.SIGSTOP)
        time.sleep(0.8)
        server.send_signal(signal.SIGCONT)
        assert client.wait(TIMEOUT) == server.wait(TIMEOUT) == 0


def test_vhost_server_removes_its_socket(command, measure, tmp_path):
    socket = tmp_path / "socket"
    start = f"{EAL} --lcores 0@{CPUS[0]} --vdev net_vhost0,iface={socket} --"
    with serving(command(f"{start} --server --address 192.0.2.1/24 --timeout 60")) as server:
        call = f"{EAL} --lcores 0@{CPUS[-1]} --vdev net_virtio_user0,path={socket} --"
        assert measure(f"{call} --client 192.0.2.1 --address 192.0.2.2/24")["link"] == "port"
        assert server.wait(TIMEOUT) == 0
    assert not socket.exists()


def test_server_refuses_a_larger_mtu(command, perf, memif):
    start = f"{memif('server')} --server --address 192.0.2.1 --mtu 2048 --timeout 60"
    with serving(command(start)) as server:
        call = f"{memif('client')} --client 192.0.2.1 --address 192.0.2.2 --mtu 4096 {BRIEF}"
        assert "the server refused" in perf(call, status=1).stderr
        assert server.wait(TIMEOUT) == 1
        assert "--mtu must be" in server.stderr.read()


@pytest.mark.parametrize(
    "route, complaint",
    [
        ("--client 192.0.2.1", "no answer from a server at 192.0.2.1"),
        ("--client 198.51.100.1", "cannot find a route"),
        ("--client 198.51.100.1 --gateway 192.0.2.9", "no answer from a server at 198.51.100.1"),
    ],
)
def test_client_without_a_server(perf, route, complaint):
    ports = f"{EAL} --lcores 0@{CPUS[0]} --vdev net_ring0 --vdev net_ring1"
    done = perf(f"{ports} -- --port 1 --address 192.0.2.2/24 --timeout 1 {route}", status=1)
    assert complaint in done.stderr
