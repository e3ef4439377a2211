# SPDX-License-Identifier: BSD-3-Clause
"""The preloaded library: its exports, its calls, and a process's life under it."""

import re
import subprocess

import pytest

PCAP_HEADER_SIZE = 24
# The real library serves these for any device, for they touch only public fields or no object.
LEFT_TO_LIBIBVERBS = re.compile(
    r"""ibv_ack_(async_event|cq_events) | ibv_get_device_name | ibv_\w+_str
    | ibv_copy_\w+_kern | ibv_rate_to_(mbps|mult) | (mbps|mult)_to_ibv_rate
    | ibv_fork_init | ibv_is_fork_initialized | ibv_do(nt)?fork_range
    | ibv_get_sysfs_path | ibv_read_sysfs_file | ibv_register_driver
    | ibv_import_device  # takes a kernel device's descriptor
    | ibv_unimport_dm  # this device has no device memory to be given""",
    re.VERBOSE,
)


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def exports(library):
    lines = map(str.split, output_of("nm", "-D", "--defined-only", library).splitlines())
    return {name for _, kind, name in lines if kind != "A"}


def test_every_export_of_libibverbs_is_covered(build):
    folder = output_of("pkg-config", "--variable=libdir", "libibverbs").strip()
    # The private version is for providers, which never see this device's objects.
    public = {
        name.split("@")[0]
        for name in exports(f"{folder}/libibverbs.so.1")
        if "IBVERBS_PRIVATE" not in name
    }
    ours = exports(build / "drivers/verbs/libroce-verbs.so")
    assert "ibv_open_device" in public
    assert {name for name in public - ours if not LEFT_TO_LIBIBVERBS.fullmatch(name)} == set()
    assert {name for name in ours if name.startswith(("roce_", "verbs_"))} == set()


def test_calls(roce_run, build):
    assert "PASSED" in roce_run.run(build / "test/verbs/verbs_calls")


@pytest.mark.parametrize("case", ["last-ack", "own-eal", "undisturbed", "cancelled"])
def test_lifecycle(roce_run, build, case):
    assert roce_run.run(build / "test/verbs/lifecycle", case) == ""


def test_a_child_forked_after_the_start_gets_its_own_device(roce_run, build):
    roce_run.run(build / "test/verbs/lifecycle", "late-fork")


def test_a_child_leaves_the_capture_alone(roce_run, build, tmp_path):
    capture = tmp_path / "frames.pcap"
    roce_run.run(build / "test/verbs/lifecycle", "late-fork", options=["--capture", capture])
    assert capture.read_bytes().count(capture.read_bytes()[:PCAP_HEADER_SIZE]) == 1


def test_a_child_that_cannot_have_a_device_is_told_once(roce_run, build):
    options = ["--ip", "10.0.0.1/24"]
    report = roce_run.run(build / "test/verbs/lifecycle", "refused-fork", options=options)
    assert report.count("forked after the device started") == 1


def test_a_sleeper_answers_and_uses_little_cpu(roce_run, build):
    assert float(roce_run.run(build / "test/verbs/lifecycle", "sleeper")) < 0.02


def test_a_program_without_rdma_is_left_alone(roce_run):
    script = "ls /proc/$$/task | wc -l; ls /proc/$$/fd; exit 3"
    plain = subprocess.run(["sh", "-c", script], capture_output=True, text=True)
    assert roce_run.run("sh", "-c", script, options=["--stats"], status=3) == plain.stdout


def test_no_runtime_folder_is_needed(roce_run):
    report = roce_run.run("env", "RUNTIME_DIRECTORY=/dev/null", "ibv_devinfo")
    assert "PORT_ACTIVE" in report and "EAL" not in report
