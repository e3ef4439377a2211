# SPDX-License-Identifier: BSD-3-Clause
"""The examples run on the shared library, in DPDK's default 64 MB."""

import subprocess

EAL = ["--no-pci", "--no-huge", "--no-shconf", "--no-telemetry"]


def test_write_moves_its_text(build):
    run = subprocess.run(
        [build / "examples" / "write", *EAL], capture_output=True, text=True, timeout=60
    )
    assert run.returncode == 0, run.stderr
    assert 'status 0; the second device now has "hello, RDMA"' in run.stdout
