# SPDX-License-Identifier: BSD-3-Clause
"""Debian's ibverbs-utils and perftest."""

import re
import time

import pytest
from runner import PATIENCE, finish, free_port

ITERATIONS = 20
LATENCY = [f"ib_{operation}_lat" for operation in ("send", "write", "read", "atomic")]
BANDWIDTH = [tool.replace("_lat", "_bw") for tool in LATENCY]
TOOLS = LATENCY + BANDWIDTH


def tools(pattern):
    return [tool for tool in TOOLS if re.search(pattern, tool)]


VARIANTS = {
    "-e": tools("send|read|atomic"),
    "-b": BANDWIDTH,
    "-q 64": BANDWIDTH,
    "-l 4": tools("send_bw|write_bw"),
    "-c UC": tools("send|write"),
    "-c UD": tools("send"),
    "--use-srq": tools("send"),
    "-A CMP_AND_SWAP": tools("atomic"),
}


def sizes(report):
    """The message sizes of a perftest table's rows."""
    return [int(size) for size in re.findall(r"^ (\d+) +\d+ +\d", report, re.MULTILINE)]


def test_devinfo(roce_run):
    report = roce_run.run("ibv_devinfo", "-v", "-d", "roce0")
    assert "PORT_ACTIVE" in report
    assert re.search(r"link_layer:\s+Ethernet", report)
    assert re.findall(r"GID\[ *(\d+)\]:\s+(.*)", report) == [("0", "::ffff:192.0.2.1, RoCE v2")]


@pytest.mark.parametrize("events", ["", "-e"])
@pytest.mark.parametrize("kind", ["rc", "uc", "ud", "srq"])
def test_pingpong(roce_run, kind, events):
    for report in roce_run.pair(f"ibv_{kind}_pingpong", "-g0", "-c", "-n50", *events.split()):
        assert "50 iters in" in report
        assert "invalid data" not in report


def test_pingpong_with_batches_and_timestamps(roce_run):
    for report in roce_run.pair("ibv_rc_pingpong", "-g0", "-n50", "--new_send", "--ts"):
        assert "Average receive completion clock cycles" in report


@pytest.mark.parametrize("tool", TOOLS)
def test_perftest_at_every_size(roce_run, tool):
    atomic = "atomic" in tool
    report = roce_run.pair(tool, "-F", "-n5", *([] if atomic else ["-a"]))[1]
    assert sizes(report) == ([8] if atomic else [2**power for power in range(1, 24)])


@pytest.mark.parametrize(
    "tool, options", [(tool, options) for options in VARIANTS for tool in VARIANTS[options]]
)
def test_perftest(roce_run, tool, options):
    size = [] if "atomic" in tool else ["-s2048"]
    report = roce_run.pair(tool, "-F", "-n", ITERATIONS, *size, *options.split())[1]
    assert sizes(report) == [2048 if size else 8]


@pytest.mark.parametrize("tool", TOOLS)
def test_perftest_through_rdma_cm(roce_run, tool):
    command = [tool, "-F", "-R", "-n", ITERATIONS, "-p", free_port()]
    server = roce_run.start(*command, options=["--ip", "192.0.2.100/24"])
    # Nothing shows when the server listens, and until then a client is turned away.
    deadline = time.monotonic() + PATIENCE
    while True:
        time.sleep(0.3)
        client = roce_run.start(*command, "192.0.2.100")
        report = client.communicate(timeout=PATIENCE)[0]
        if "Unable to perform rdma_client function" not in report or server.poll() is not None:
            break
        assert time.monotonic() < deadline, report
    assert client.returncode == 0, report
    assert len(sizes(report)) == 1
    finish(server)
