# SPDX-License-Identifier: BSD-3-Clause
"""The instructions that a message takes stay within test/perf/budgets.txt."""

import platform
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "devtools/instructions.py"


@pytest.fixture
def count(build, plain_build):
    if platform.machine() != "x86_64":
        pytest.skip("the budgets are those of x86-64")

    def run(*arguments):
        command = [sys.executable, SCRIPT, "--build", build, *arguments]
        return subprocess.run(command, capture_output=True, text=True, timeout=900)

    return run


def test_budgets_hold_and_counts_repeat(count, capsys, tmp_path):
    done = count()
    with capsys.disabled():
        print(f"\n{done.stdout}")
    assert done.returncode == 0, done.stdout + done.stderr

    first = done.stdout.splitlines()[1].split()
    (tmp_path / "tight").write_text(f"{first[0]} {int(float(first[1])) - 1}\n")
    again = count(first[0], "--budgets", tmp_path / "tight")
    assert again.returncode == 1 and "over budget" in again.stdout
    assert again.stdout.splitlines()[1].split()[:2] == first[:2]


def test_malformed_budget(count, tmp_path):
    (tmp_path / "bad").write_text("# fine\nwrite-32 many\n")
    assert "bad:2: expected a name" in count("--budgets", tmp_path / "bad").stderr
