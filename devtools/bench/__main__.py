# SPDX-License-Identifier: BSD-3-Clause
"""Runs the benchmark matrix, and writes its results, tables and plots.

Options that are not listed here run `roce-perf --bench` with them instead.
"""

import argparse
import os
import re
import subprocess
import sys
import time
from pathlib import Path

from . import plots, tables
from .cells import Effort
from .host import Host, Unavailable
from .matrix import CELLS
from .results import BenchError, Result, Results
from .targets import TARGET_CELLS

ROOT = Path(__file__).resolve().parents[2]
MARKS = ("<!-- ./dev bench --manual writes from here -->\n", "<!-- to here -->\n")


def count(text: str) -> int:
    if not re.fullmatch("[0-9]{1,6}", text) or int(text) == 0:
        raise ValueError
    return int(text)


def regex(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"'{text}' is not a regular expression: {error}")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("./dev bench", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("--only", type=regex, default="", metavar="REGEX", help="cells whose name matches")
    add("--targets", action="store_true", help="only the cells that have a speed target")
    add("--list", action="store_true", help="print the chosen cells and their commands")
    add("--merge", type=Path, action="append", default=[], metavar="FILE", help="add these results")
    add("--redraw", action="store_true", help="run nothing: use --merge, or the last results")
    add(
        "--manual",
        type=Path,
        nargs="?",
        const=ROOT / "doc/performance.md",
        metavar="PAGE",
        help="also write into the manual",
    )
    add("--ms", type=count, default=5, help="length of a sample (5)")
    add("--pairs", type=count, default=5, help="pairs of samples within one process (5)")
    add("--rounds", type=count, default=2, help="pairs of slow samples (2)")
    add("--seek-near", type=count, default=300, metavar="MS", help="for each target cell (300)")
    add("--build", type=Path, default=ROOT / "build", help="the build folder")
    add("--out", type=Path, help="where to write (BUILD/bench)")
    options, unknown = parser.parse_known_args()
    if unknown:
        perf = options.build / "app/roce-perf"
        given = {word.partition("=")[0] for word in sys.argv}
        shared = [f"--{n}={getattr(options, n)}" for n in ("ms", "pairs") if f"--{n}" in given]
        os.execv(perf, [perf, "--bench", *shared, *unknown])
    options.out = options.out or options.build / "bench"
    options.names = [
        name
        for name in CELLS
        if options.only.search(name) and (name in TARGET_CELLS or not options.targets)
    ]
    if not options.names:
        parser.error(f"no cell matches '{options.only.pattern}'; see --list")
    return options


def describe_run(host: Host) -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    text = f"{time.strftime('%Y-%m-%d')}, {len(host.cpus)} CPUs of {model[1] if model else '?'}"
    if (ROOT / ".git").exists():
        describe = ["git", "-C", str(ROOT), "describe", "--always", "--dirty"]
        text += (
            f", commit {subprocess.run(describe, capture_output=True, text=True).stdout.strip()}"
        )
    return text


def show_progress(text: str) -> None:
    """A terminal's line is rewritten; a log gets a line for each cell."""
    if sys.stderr.isatty():
        print(f"\r\033[K{text}", end="", file=sys.stderr, flush=True)
    elif text:
        print(text, file=sys.stderr)


def run_cells(options: argparse.Namespace, results: Results, file: Path) -> bool:
    """Saves after each cell, so that an interruption loses little. False if one failed."""
    start, passed = time.monotonic(), True
    with Host(options.build) as host:
        results.runs.append(describe_run(host))
        for index, name in enumerate(options.names):
            show_progress(
                f"[{index + 1}/{len(options.names)}] {time.monotonic() - start:.1f} s {name}"
            )
            seek = options.seek_near if name in TARGET_CELLS else 0
            effort = Effort(options.ms, options.pairs, options.rounds, seek)
            try:
                result = CELLS[name].measure(host, effort)
            except Unavailable as reason:
                result = Result(CELLS[name].command(), note=f"skipped: {reason}")
            except BenchError as error:
                result = Result(CELLS[name].command(), note=f"failed: {error}")
                passed = False
            results.add(name, result)
            results.save(file)
    show_progress("")
    return passed


def around_marks(page: Path) -> tuple[str, str]:
    before, _, rest = page.read_text("utf-8").partition(MARKS[0])
    _, found, after = rest.partition(MARKS[1])
    if not found:
        raise BenchError(f"{page} lacks the lines {MARKS[0].strip()} and {MARKS[1].strip()}")
    return before + MARKS[0], MARKS[1] + after


def main() -> int:
    options = parse_options()
    if options.list:
        print(*(f"{name:32}{CELLS[name].command()}" for name in options.names), sep="\n")
        return 0
    if options.manual:
        around_marks(options.manual)
    results, file = Results(), options.out / "results.json"
    for path in options.merge or [file] * options.redraw:
        results.merge(path)
    options.out.mkdir(parents=True, exist_ok=True)
    if file.exists() and (options.merge or not options.redraw):
        file.replace(options.out / "previous.json")
    results.save(file)
    passed = options.redraw or run_cells(options, results, file)

    text = tables.render(results)
    print(text, end="")
    (options.out / "performance.md").write_text(text + plots.draw(results, options.out), "utf-8")
    if options.manual:
        before, after = around_marks(options.manual)
        text += plots.draw(results, options.manual.parent)
        options.manual.write_text(f"{before}\n{text}{after}", "utf-8")
    print(f"Results, tables and plots are in {options.out}")
    return 0 if passed else 1


try:
    sys.exit(main())
except (BenchError, OSError, UnicodeError) as error:
    sys.exit(f"bench: {error}")
except KeyboardInterrupt:
    sys.exit("\nbench: interrupted; --redraw shows the cells that were done")
