# SPDX-License-Identifier: BSD-3-Clause
"""The last line of a test run must never hide a failure."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

TALLY = Path(__file__).resolve().parents[2] / "devtools" / "tally.py"
PASSES = "[ RUN      ] one\n[       OK ] one\n"


def tally(path):
    run = subprocess.run([sys.executable, TALLY, path], capture_output=True, text=True)
    return run.returncode, run.stdout.splitlines()


@pytest.mark.parametrize(
    "result, output, last_line",
    [
        ("OK", PASSES * 2, "2 passed, 0 failed"),
        ("OK", "not cmocka\n", "1 passed, 0 failed"),
        ("FAIL", PASSES + "[ RUN      ] two\n[  FAILED  ] two\n", "1 passed, 1 failed"),
        ("TIMEOUT", PASSES + "[ RUN      ] two\n", "1 passed, 1 failed"),
        ("FAIL", PASSES, "1 passed, 1 failed"),
        ("FAIL", "", "0 passed, 1 failed"),
    ],
    ids=["cases", "plain program", "failure", "hang", "leak", "early crash"],
)
def test_counts_the_cases_of_a_program(tmp_path, result, output, last_line):
    log = tmp_path / "log.json"
    log.write_text(json.dumps({"name": "program", "result": result, "stdout": output}))
    status, lines = tally(log)
    assert (status, lines[-1]) == (int(result != "OK"), last_line)


def test_shows_why_a_case_was_skipped(tmp_path):
    log = tmp_path / "log.json"
    output = PASSES + "[ RUN      ] two\nSKIP: needs root\n[  SKIPPED ] two\n"
    log.write_text(json.dumps({"name": "program", "result": "OK", "stdout": output}))
    assert tally(log)[1][0] == "SKIPPED [log] program: two (needs root)"


def test_reads_what_pytest_writes(tmp_path):
    (tmp_path / "test_sample.py").write_text(
        "import pytest\n"
        "def test_passes(): pass\n"
        "def test_fails(): assert False\n"
        "def test_errs(no_such_fixture): pass\n"
        "def test_skips(): pytest.skip('no captures')\n"
    )
    command = [sys.executable, "-m", "pytest", "--junitxml", "report.xml"]
    subprocess.run(command, cwd=tmp_path, capture_output=True)
    status, lines = tally(tmp_path / "report.xml")
    assert (status, lines[-1]) == (1, "1 passed, 2 failed")
    assert any("no captures" in line for line in lines)


def test_missing_results_are_a_failure(tmp_path):
    status, lines = tally(tmp_path / "absent.json")
    assert (status, lines[-1]) == (1, "0 passed, 1 failed")
