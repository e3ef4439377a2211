# SPDX-License-Identifier: BSD-3-Clause
"""Counts the instructions that both ends spend on one message, and holds them to their budgets.

Each figure is the difference between a long and a short run under callgrind, so set-up cancels out.
"""

import argparse
import math
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUDGETS = ROOT / "test/perf/budgets.txt"
SLACK = 1.03
RUNS = 3  # Of each case: a warm-up, the short run and the long one.
CALLGRIND = [
    *"valgrind --quiet --tool=callgrind --compress-strings=no --compress-pos=no".split(),
    *"--toggle-collect=counted_run --dump-after=counted_run".split(),
]

Profile = dict[str, float]


def own_costs(dump: Path) -> Counter[str]:
    """The instructions of each function, without those of the functions that it calls."""
    costs: Counter[str] = Counter()
    function = previous = ""
    for line in dump.read_text().splitlines():
        if line.startswith("fn="):
            function = line[3:]
        elif line[:1].isdigit() and not previous.startswith("calls="):
            costs[function] += sum(map(int, line.split()[1:2]))
        previous = line
    return costs


def measure(build: Path, only: str) -> dict[str, Profile]:
    """Each case's instructions per message, by function."""
    profiles = {}
    with tempfile.TemporaryDirectory() as folder:
        program = [str(build / "test/perf/count-instructions"), only]
        command = [*CALLGRIND, f"--callgrind-out-file={folder}/dump", *program]
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=600)
        if done.returncode != 0:
            sys.exit(f"instructions: {program[0]} failed under callgrind")
        for index, line in enumerate(done.stdout.splitlines()):
            name, _, few, many = line.split()
            short, long = (own_costs(Path(folder, f"dump.{index * RUNS + n}")) for n in (2, 3))
            long.subtract(short)
            profiles[name] = {f: cost / (int(many) - int(few)) for f, cost in long.items()}
    return profiles


def read_budgets(path: Path) -> dict[str, int]:
    budgets = {}
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        if entry := re.fullmatch(r"\s*([\w-]+)\s+([0-9]+)\s*", line):
            budgets[entry[1]] = int(entry[2])
        elif line.strip() and not line.lstrip().startswith("#"):
            sys.exit(f"instructions: {path}:{number}: expected a name and a whole number")
    return budgets


def write_budgets(path: Path, budgets: dict[str, int]) -> None:
    heading = "# Instructions for one message, at both ends. Set by ./dev instructions --reset.\n"
    path.write_text(heading + "".join(f"{name:16}{n:8}\n" for name, n in budgets.items()))


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev instructions", description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="only cases whose name has this")
    parser.add_argument("--functions", action="store_true", help="show each function's share")
    parser.add_argument("--reset", action="store_true", help="set the budgets 3%% above the counts")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    parser.add_argument("--budgets", type=Path, default=BUDGETS, help="the file of budgets")
    options = parser.parse_args()

    budgets = read_budgets(options.budgets)
    profiles = measure(options.build, options.only)
    if not profiles:
        parser.error(f"no case has '{options.only}' in its name")
    status = 0
    print(f"{'case':16}{'instructions':>14}{'budget':>9}")
    for name, profile in profiles.items():
        count = sum(profile.values())
        if options.reset:
            budgets[name] = math.ceil(count * SLACK)
        budget = budgets.get(name, 0)
        status |= count > budget
        print(f"{name:16}{count:14.1f}{budget:9}{'  over budget' * (count > budget)}")
        for function, cost in sorted(profile.items(), key=lambda item: -item[1]):
            if options.functions and cost >= 0.1:
                print(f"{cost:30.1f}  {function}")
    if options.reset:
        write_budgets(options.budgets, budgets)
    return status


if __name__ == "__main__":
    try:
        sys.exit(main())
    except OSError as error:
        sys.exit(f"instructions: {error}")
