# SPDX-License-Identifier: BSD-3-Clause
"""Debian's libfabric, UCX and Open MPI on the local link.

They talk TCP to set up, and listen on every address, so each test has a network namespace.
"""

import re
import subprocess
from pathlib import Path

import pytest
from runner import PATIENCE, await_listener, finish

PORT = 20000
KIB = 1024
MIB = 1024 * KIB

# libfabric offers connected endpoints only for the address of an interface other than loopback.
NETWORK = """
ip link set lo up
ip link add host0 type veth peer name host1
ip address add 198.51.100.1/24 dev host0
ip link set host0 up
ip link set host1 up
echo ready
exec cat
"""


@pytest.fixture(name="start")
def start_fixture(roce_run):
    """Starts a command line under roce-run --stats, in the test's namespace."""
    with subprocess.Popen(
        ["unshare", "--map-root-user", "--net", "sh", "-ec", NETWORK],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as holder:
        answer = holder.stdout.readline()
        if answer.startswith("unshare:"):
            pytest.skip(answer)
        assert answer == "ready\n"
        enter = f"nsenter --target {holder.pid} --user --net --preserve-credentials"
        yield lambda line, *rest: roce_run.start(
            *enter.split(), *line.split(), *rest, options=["--stats"]
        )


def pair(start, server_line, client_line):
    server = start(server_line)
    await_listener(server, PORT)
    assert server.poll() is None, server.communicate()[0]
    client = finish(start(f"{client_line} 127.0.0.1"))
    return finish(server), client


def counter(name, report):
    """A counter of the device, for each process that printed it."""
    return [int(value) for value in re.findall(rf"roce0: {name} +(\d+)", report)]


# With rdm endpoints the tool races with its peer's disconnect as it ends, so Open MPI tests those.
@pytest.mark.parametrize(
    "endpoint, size, label",
    [("msg", 64, "64"), ("msg", MIB, "1m"), ("dgram", KIB, "1k")],
)
def test_fi_pingpong_with_checked_data(start, endpoint, size, label):
    line = f"fi_pingpong -p verbs -e {endpoint} -S {size} -I 10 -c"
    for report in pair(start, f"{line} -B {PORT}", f"{line} -P {PORT}"):
        assert re.search(rf"^{label} +10 +=10 ", report, re.MULTILINE), report
        assert counter("rx_bytes", report)[0] > 10 * size
        assert report.count("max_inline_data") <= 1


@pytest.mark.parametrize(
    "transport, test, layout, size",
    [
        ("rc_verbs", "am_lat", "short", 8),
        ("rc_verbs", "put_lat", "short", 8),
        ("rc_verbs", "put_bw", "zcopy", 64 * KIB),
        ("rc_verbs", "get", "zcopy", 64 * KIB),
        ("rc_verbs", "fadd", "short", 8),
        ("ud_verbs", "am_lat", "short", 8),
        ("ud_verbs", "am_bw", "bcopy", 4000),
    ],
)
def test_ucx_perftest(start, transport, test, layout, size):
    line = f"ucx_perftest -p {PORT} -d roce0:1 -x {transport} -t {test} -D {layout} -s {size}"
    line += " -n 50 -w 5"
    server, client = pair(start, line, line)
    assert re.search(r"^Final: +50 ", client, re.MULTILINE), client
    assert "ERROR" not in server + client
    assert counter("rx_bytes", client if test == "get" else server)[0] > 50 * size


@pytest.fixture(name="allreduce", scope="module")
def allreduce_fixture(tmp_path_factory):
    program = tmp_path_factory.mktemp("mpi") / "allreduce"
    source = Path(__file__).with_name("allreduce.c")
    subprocess.run(["mpicc.openmpi", "-O2", source, "-o", program], check=True, timeout=PATIENCE)
    return program


@pytest.mark.parametrize(
    "transport",
    [
        "--mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any"
        " -x UCX_TLS=rc_verbs,ud_verbs,self",
        "--mca pml cm --mca mtl ofi --mca mtl_ofi_provider_include verbs;ofi_rxm",
    ],
    ids=["ucx", "libfabric"],
)
def test_open_mpi_all_reduce(start, allreduce, transport, tmp_path):
    line = f"mpirun.openmpi --allow-run-as-root --oversubscribe -n 4 {transport}"
    report = finish(start(line, "--mca", "orte_tmpdir_base", tmp_path, allreduce))
    ranks = re.findall(r"rank (\d) of 4: 266305 sums are right", report)
    assert sorted(ranks) == list("0123"), report
    # No algorithm gives a rank the sums of the 2 MiB vector in fewer bytes than that.
    assert [count > 2 * MIB for count in counter("rx_bytes", report)] == [True] * 4, report
