# SPDX-License-Identifier: BSD-3-Clause
"""roce-run's options."""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from runner import PATIENCE, await_listener, finish, free_port
from scapy.contrib.roce import BTH
from scapy.layers.l2 import ARP, Dot1Q
from scapy.utils import rdpcap

sys.path.append(str(Path(__file__).parent.parent / "net"))
from netns import Namespace  # noqa: E402

PINGPONG = ["ibv_rc_pingpong", "-g0", "-c", "-n10", "-s64"]
EAL = "--no-pci --no-huge -m 256 --no-shconf --no-telemetry"
NULL_PORT = ["--eal", f"{EAL} --vdev net_null0,no-rx=1", "--ip", "192.0.2.9/24"]
OWN_FAILURE = 125
FIRST_VENDOR_OPCODE = 0xC0


def gids(roce_run, *options):
    report = roce_run.run("ibv_devinfo", "-v", options=options)
    return re.findall(r"GID\[ *\d+\]:\s+(\S+),", report)


def test_help_lists_the_options_of_the_manual(roce_run):
    manual = (Path(__file__).parents[2] / "doc/roce-run.md").read_text()
    listed = re.findall(r"^  (--[a-z-]+) ", roce_run.run("--help"), re.MULTILINE)
    assert listed == re.findall(r"^\| `(--[a-z-]+)", manual, re.MULTILINE)


@pytest.mark.parametrize(
    "options, cause",
    [
        ("--ip 192.0.2.300", "--ip is '192.0.2.300'"),
        ("--ip 192.0.2.1 --ip 192.0.2.1", "--ip repeats the address of '192.0.2.1'"),
        ("--ip 2001:db8::1/64 --ip 192.0.2.1 --ip 2001:DB8:0::1/48", "--ip repeats"),
        ("--gateway 192.0.2.9 --gateway 192.0.2.9", "--gateway repeats"),
        ("--gateway router", "--gateway is 'router'"),
        ("--ip 192.0.2.1 --vlan 4095", "--vlan is '4095'"),
        ("--vlan 7", "--vlan needs --ip"),
        ("--eal x", "--eal needs --ip"),
        ("--pfc 3", "--pfc needs --eal"),
        ("--pfc 8", "--pfc is '8'"),
        ("--rx-interrupts", "--rx-interrupts needs --eal"),
        ("--link a --iface b", "only one of"),
        ("--name a/b", "--name is 'a/b'"),
        ("--name a --name b", "given twice"),
        ("--poll-core -1", "--poll-core is '-1'"),
        ("--loss 1,5", "--loss '1,5' is not a percentage"),
        ("--delay-us -1", "--delay-us '-1' is not a number"),
        ("--fast", "unrecognized option"),
    ],
)
def test_a_bad_option_is_named(roce_run, options, cause):
    assert cause in roce_run.run("true", options=options.split(), status=OWN_FAILURE)


@pytest.mark.parametrize(
    "options, cause",
    [
        (["--eal", EAL, "--ip", "192.0.2.1"], "gives no port"),
        ([*NULL_PORT, "--pfc", "3"], "flow control"),
        ([*NULL_PORT, "--rx-interrupts"], "no Rx interrupt"),
        (["--capture", "/dev/null/frames"], "/dev/null/frames"),
        (["--gateway", "10.1.1.1"], "in no address's subnet"),
        (["--poll-core", "1023"], "--poll-core"),
    ],
)
def test_a_device_that_cannot_open_says_why(roce_run, options, cause):
    assert cause in roce_run.run(*PINGPONG, options=options, status=1)


def test_no_program(roce_run):
    assert "usage:" in roce_run.run(status=OWN_FAILURE)
    assert "No such file" in roce_run.run("/no/such/program", status=127)


def test_name(roce_run):
    assert re.search(r"soft_7\s+[0-9a-f]{16}", roce_run.run("--name", "soft_7", "ibv_devices"))


def test_addresses_keep_their_order(roce_run):
    options = ["--ip", "2001:db8::5/64", "--ip", "198.51.100.5/24"]
    assert gids(roce_run, *options) == ["2001:db8::5", "::ffff:198.51.100.5"]


def test_each_link_hands_out_its_own_addresses(roce_run):
    port = free_port()
    server = roce_run.start(*PINGPONG, "-p", port)
    await_listener(server, port)
    assert gids(roce_run) == ["::ffff:192.0.2.2"]
    assert gids(roce_run, "--link", roce_run.link + "-apart") == ["::ffff:192.0.2.1"]
    roce_run.run(*PINGPONG, "-p", port, "127.0.0.1")
    finish(server)


def test_capture_stats_vlan_and_gateway(roce_run, tmp_path):
    """The ends are in different subnets, and each is the other's router."""

    def options(own, other):
        addresses = f"--ip 10.0.{own}.1/24 --ip 10.0.{other}.254/24 --gateway 10.0.{own}.254"
        return [*addresses.split(), "--vlan", "7"]

    capture = tmp_path / "frames.pcap"
    report = roce_run.pair(
        *PINGPONG,
        server_options=options(1, 2),
        client_options=[*options(2, 1), "--stats", "--capture", capture],
    )[1]
    frames = rdpcap(str(capture))
    counters = dict(re.findall(r"^roce0: (\w+) +(\d+)$", report, re.MULTILINE))
    assert len(frames) == int(counters["rx_frames"]) + int(counters["tx_frames"])
    assert {frame[Dot1Q].vlan for frame in frames} == {7}
    assert "10.0.2.254" in {frame[ARP].pdst for frame in frames if ARP in frame}
    assert sum(BTH in frame and frame[BTH].opcode == 4 for frame in frames) >= 20


def test_a_bad_link_delivers_every_byte(roce_run):
    """rping checks its data. The options pass through a shell, and the ends sleep in between."""
    bad = "--loss 0.5 --delay-us 200 --reorder 1 --duplicate 5 --corrupt 0.5 --stats".split()
    rping = "exec rping -V -C 20 -S 60000"
    server = roce_run.serve_cm("sh", "-c", f"{rping} -s", options=[*bad, "--seed", "1"])
    client = roce_run.start("sh", "-c", f"{rping} -v -c -a localhost", options=bad)
    report = client.communicate(timeout=PATIENCE)[0]
    assert report.count("ping data: rdma-ping-") == 20 and "mismatch" not in report
    counted = re.findall(r"^roce0: impair_(\w+) +[1-9]", report, re.MULTILINE)
    assert counted == ["lost", "delayed", "reordered", "duplicated", "corrupted"]
    server.communicate(timeout=PATIENCE)


@pytest.mark.parametrize(
    "options, ecn, selective", [("", 2, True), ("--no-ecn --go-back-n", 0, False)]
)
def test_features_can_be_turned_off(roce_run, tmp_path, options, ecn, selective):
    capture = tmp_path / "frames.pcap"
    options = options.split()
    roce_run.pair(
        *PINGPONG, server_options=options, client_options=[*options, "--capture", capture]
    )
    frames = [frame for frame in rdpcap(str(capture)) if BTH in frame]
    assert {frame["IP"].tos for frame in frames if frame[BTH].opcode == 4} == {ecn}
    assert any(frame[BTH].opcode >= FIRST_VENDOR_OPCODE for frame in frames) == selective


def test_poll_core(roce_run):
    core, port = max(os.sched_getaffinity(0)), free_port()
    server = roce_run.start(*PINGPONG, "-e", "-p", port, options=["--poll-core", str(core)])
    await_listener(server, port)
    roce_run.run("ibv_devinfo")
    tasks = Path(f"/proc/{server.pid}/task").iterdir()
    (thread,) = [task for task in tasks if (task / "comm").read_text() == "roce-progress\n"]
    assert os.sched_getaffinity(int(thread.name)) == {core}
    roce_run.run(*PINGPONG, "-e", "-p", port, "127.0.0.1")
    finish(server)


def test_telemetry_reaches_a_sleeping_program(roce_run, monkeypatch):
    def ask(command):
        client = ["/usr/bin/python3", "/usr/bin/dpdk-telemetry.py"]
        answer = subprocess.check_output(client, input=command + "\n", text=True, timeout=PATIENCE)
        return json.loads(answer).popitem()[1]

    # A socket's path must be short.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        monkeypatch.setenv("RUNTIME_DIRECTORY", folder)
        port = free_port()
        await_listener(roce_run.start(*PINGPONG, "-p", port, options=["--telemetry"]), port)
        (number,) = ask("/roce/qp_list,0")
        # A busy machine can keep the worker from running for longer than telemetry waits.
        assert any(ask(f"/roce/qp,0,{number}").get("state") == "INIT" for _ in range(5))


def test_eal(roce_run, build):
    assert roce_run.run(build / "test/verbs/lifecycle", "undisturbed", options=NULL_PORT) == ""


@pytest.mark.skipif(os.geteuid() != 0, reason="a network namespace needs root")
def test_iface_with_a_shared_address_and_its_own(roce_run):
    try:
        namespace = Namespace()
    except PermissionError:
        pytest.skip("this root may not make a network namespace")
    with namespace.entered():
        script = "link add near type veth peer name far\n"
        script += "address add 10.9.0.1/24 dev near\n"
        script += "".join(f"link set {name} up\n" for name in ("lo", "near", "far"))
        subprocess.run(["ip", "-batch", "-"], input=script, text=True, check=True)
        report = roce_run.pair(
            *PINGPONG,
            server_options=["--iface", "near"],
            client_options=["--iface", "far", "--ip", "10.9.0.2/24"],
        )[1]
    namespace.close()
    assert re.search(r"remote address: .* GID ::ffff:10.9.0.1", report)


def test_an_installation_works_wherever_it_is_put(roce_run, build, tmp_path):
    install = ["meson", "install", "-C", build, "--no-rebuild", "--quiet", "--destdir", tmp_path]
    subprocess.run([*install, "--tags", "roce-run"], check=True)
    (roce_run.program,) = tmp_path.rglob("roce-run")
    assert gids(roce_run) == ["::ffff:192.0.2.1"]


def test_a_real_time_program_starts_on_one_cpu(roce_run):
    confined = ["chrt", "--fifo", "1", "taskset", "-c", str(min(os.sched_getaffinity(0)))]
    if subprocess.run([*confined, "true"]).returncode != 0:
        pytest.skip("real-time scheduling is not permitted")
    assert "PORT_ACTIVE" in roce_run.run(*confined, "ibv_devinfo")
