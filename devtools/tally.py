# SPDX-License-Identifier: BSD-3-Clause
"""Counts single test cases in result files, and ends with the line "N passed, N failed".

usage: tally.py FILE...

A .json file is Meson's test log, an .xml file is pytest's JUnit report, and a .txt file has lines
of "passed NAME" or "failed NAME". A file that is missing counts as a failure.
"""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

CMOCKA_START = re.compile(r"\[ RUN      \] ")
CMOCKA_END = re.compile(r"\[ +(OK|FAILED|SKIPPED) +\] ")
VERDICTS = {"OK": "passed", "SKIP": "skipped", "SKIPPED": "skipped"}


class Case(NamedTuple):
    verdict: str
    name: str
    reason: str = ""


def last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2].removeprefix("SKIP: ")


def cmocka_cases(program: str, output: str) -> Iterator[Case]:
    for block in CMOCKA_START.split(output)[1:]:
        name, _, rest = block.partition("\n")
        end = CMOCKA_END.search(rest)
        if end is None:
            yield Case("failed", f"{program}: {name}", "did not finish")
        else:
            verdict = VERDICTS.get(end[1], "failed")
            yield Case(verdict, f"{program}: {name}", last_line(rest[: end.start()]))


def meson_cases(text: str) -> Iterator[Case]:
    for run in map(json.loads, text.splitlines()):
        output = run.get("stdout", "")
        cases = list(cmocka_cases(run["name"], output))
        verdict = VERDICTS.get(run["result"], "failed")
        yield from cases
        if not cases:
            yield Case(verdict, run["name"], last_line(output))
        elif verdict == "failed" and all(case.verdict != "failed" for case in cases):
            # A leak, for one, is found after the last case has passed.
            yield Case("failed", run["name"], f"{run['result']} outside its cases")


def junit_cases(text: str) -> Iterator[Case]:
    for case in ElementTree.fromstring(text).iter("testcase"):
        name = f"{case.get('classname')}: {case.get('name')}"
        skipped = case.find("skipped")
        if case.find("failure") is not None or case.find("error") is not None:
            yield Case("failed", name)
        elif skipped is not None:
            yield Case("skipped", name, skipped.get("message", ""))
        else:
            yield Case("passed", name)


def listed_cases(text: str) -> Iterator[Case]:
    for line in text.splitlines():
        verdict, _, name = line.partition(" ")
        yield Case(verdict, name)


def read_cases(path: Path) -> Iterator[Case]:
    readers = {".json": meson_cases, ".xml": junit_cases, ".txt": listed_cases}
    if path.exists():
        yield from readers[path.suffix](path.read_text())
    else:
        yield Case("failed", path.name, "no results, so its run broke off")


def main() -> int:
    counts: Counter[str] = Counter()
    for path in map(Path, sys.argv[1:]):
        for case in read_cases(path):
            counts[case.verdict] += 1
            if case.verdict != "passed":
                reason = f" ({case.reason})" if case.reason else ""
                print(f"{case.verdict.upper()} [{path.stem}] {case.name}{reason}")
    if counts["skipped"]:
        print(f"Skipped, as listed above: {counts['skipped']}")
    print(f"{counts['passed']} passed, {counts['failed']} failed")
    return 1 if counts["failed"] or not counts["passed"] else 0


if __name__ == "__main__":
    sys.exit(main())
