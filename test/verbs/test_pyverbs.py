# SPDX-License-Identifier: BSD-3-Clause
"""rdma-core's own suite, as Debian's python3-pyverbs ships it."""

import gzip
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

SUITE = Path("/usr/share/doc/rdma-core/tests")
SOFT_ROCE_PASSES = 96


def unpack(folder):
    shutil.copytree(SUITE, folder)
    for packed in folder.glob("*.gz"):
        packed.with_suffix("").write_bytes(gzip.decompress(packed.read_bytes()))


def test_the_suite_passes_more_than_on_soft_roce(roce_run, tmp_path):
    if not (SUITE / "run_tests.py").exists():
        pytest.skip(f"no {SUITE}: python3-pyverbs is missing, or dpkg excludes /usr/share/doc")
    unpack(tmp_path / "tests")
    report = roce_run.run(
        *(sys.executable, "tests/run_tests.py", "-v", "--dev", "roce0"),
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(tmp_path)},
    )
    summary = re.search(r"^Ran (\d+) tests in .*\n\nOK \(skipped=(\d+)\)$", report, re.MULTILINE)
    assert summary, report
    assert int(summary[1]) - int(summary[2]) > SOFT_ROCE_PASSES, report
