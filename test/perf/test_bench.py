# SPDX-License-Identifier: BSD-3-Clause
"""The benchmark matrix: a few cells for real, and its tables and plots from known results."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

ROOT = Path(__file__).parents[2]
BRIEF = "--ms 1 --pairs 1 --rounds 1 --seek-near 1".split()


@pytest.fixture
def bench(build, plain_build, tmp_path):
    def run(*arguments, status=0, build=build):
        command = [sys.executable, "-m", "bench", "--build", build, "--out", tmp_path, *arguments]
        environment = {**os.environ, "PYTHONPATH": str(ROOT / "devtools")}
        done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=600)
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


def stored(path, **cells):
    """A file of results. Each cell is given as its unit and its samples."""
    cells = {
        name: {"command": "", "against": "raw", "unit": unit, "samples": samples, "note": ""}
        for name, (unit, samples) in cells.items()
    }
    path.write_text(json.dumps({"runs": ["a run"], "cells": cells}))
    return path


def rows(text, section):
    body = text.split(f"### {section}")[1].split("###")[0]
    lines = [line for line in body.splitlines() if line.startswith("|")][2:]
    return [[word.strip() for word in line.split("|")[1:-1]] for line in lines]


def test_one_cell_of_each_kind(bench, tmp_path):
    names = "size/read-0 plain/write-32-vlan testpmd/write-64 growth/regions perftest/write-64"
    done = bench("--only", f"^({names.replace(' ', '|')})$", *BRIEF)
    cells = json.loads((tmp_path / "results.json").read_text())["cells"]
    assert sorted(cells) == sorted(names.split())
    assert "[5/5]" in done.stderr
    for name, cell in cells.items():
        assert name in (tmp_path / "performance.md").read_text()
        if cell["note"]:
            pytest.skip(f"{name} {cell['note']}")
        # roce-perf drops the pairs that a busy machine disturbs.
        assert cell["unit"] and (cell["samples"] or "--vs-" in cell["command"])


def test_runs_merge_into_tables_plots_and_the_manual(bench, tmp_path):
    first = {
        "size/write-32": ("Mop/s", {"near": [[8, 10]], "far": [[6, 3]]}),
        "size/write-1M": ("Gb/s", {"near": [[95, 100]]}),
        "rtt/read": ("ns", {"near": [[500, 250]], "far": [[1000, 1000]]}),
        "perftest/write-64K": ("Gb/s", {"far": [[90, 50]]}),
        "peer/ucx-tcp-64K": ("Gb/s", {"near": [[30, 300]], "far": [[20, 50]]}),
        "growth/regions": ("ms", {"time": [[22, 2]], "memory": [[60, 50]]}),
        "op/fadd": ("Mop/s", {}),
    }
    second = {"size/write-32": ("Mop/s", {"near": [[18, 20], [7, 10]]})}
    page = tmp_path / "manual/page.md"
    page.parent.mkdir()
    page.write_text((ROOT / "doc/performance.md").read_text() + "The end.\n")
    files = [stored(tmp_path / "a", **first), stored(tmp_path / "b", **second)]
    text = bench("--redraw", "--merge", files[0], "--merge", files[1], "--manual", page).stdout

    ranked = rows(text, "Cells")
    order = "rtt/read size/write-32 size/write-1M perftest/write-64K"
    assert [row[0] for row in ranked] == order.split()
    assert ranked[1][1:] == ["Mop/s", "8.00", "10.0", "0.800 (3)", "6.00", "3.00", "2.00 (1)"]
    targets = rows(text, "Targets")
    assert ["size/write-32", "ceiling", ">= 0.85", "0.800 **missed**", "2.00 met"] in targets
    assert ["rtt/read", "ceiling", "<= 1.15", "2.00 **missed**", "1.00 met"] in targets
    assert ["perftest/write-64K", "peer/ucx-tcp-64K", ">= 2", "-", "4.50 met"] in targets
    assert rows(text, "Ten times")[0][3::2] == ["11.0 **missed**", "1.20 met"]
    assert rows(text, "Not measured") == [["op/fadd", "every pair was disturbed"]]

    manual = page.read_text()
    assert manual.startswith("# Performance") and manual.endswith("The end.\n")
    assert rows(manual, "Cells") == ranked
    assert re.findall(r"\(img/bench-(\w+)\.svg\)", manual) == ["size"]
    assert "Far cores" in ElementTree.parse(page.parent / "img/bench-size.svg").getroot().itertext()


def test_targets_name_cells_that_exist(bench, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "devtools")
    from bench.targets import TARGET_CELLS

    listed = bench("--list", "--targets").stdout.splitlines()
    assert {line.split()[0] for line in listed} == TARGET_CELLS


def test_a_failed_cell_fails_the_run_and_a_missing_program_does_not(bench, tmp_path):
    program = tmp_path / "app/roce-perf"
    assert "skipped: roce-perf is missing" in bench("--only", "op/fadd", build=tmp_path).stdout
    program.parent.mkdir()
    program.write_text("#!/bin/sh\necho 'wrong | data'; exit 1\n")
    program.chmod(0o755)
    done = bench("--only", "op/fadd", build=tmp_path, status=1)
    assert r"failed: status 1: wrong \| data" in done.stdout


def test_other_options_go_to_roce_perf(bench):
    assert "--link takes ring" in bench("--pairs", "1", "--link", "tap", status=2).stderr


def test_bad_input(bench, tmp_path):
    assert "no cell matches" in bench("--only", "nothing", status=2).stderr
    assert "not a regular expression" in bench("--only", "(", status=2).stderr
    zero = stored(tmp_path / "zero", **{"op/fadd": ("Mop/s", {"near": [[1, 0]]})})
    assert "not a file of results" in bench("--redraw", "--merge", zero, status=1).stderr
    assert "lacks the lines" in bench("--manual", zero, status=1).stderr
