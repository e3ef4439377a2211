# SPDX-License-Identifier: BSD-3-Clause
"""What runs measured, and the JSON file that keeps it."""

import json
import math
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

STATES = ("near", "far")
COSTS = ("time", "memory")
SMALL_MESSAGE = 256  # Up to here, messages a second say more than bits, as in roce-perf.


class BenchError(Exception):
    """A cell failed, or a file is not what it should be."""


@dataclass
class Result:
    """One cell's pairs of a figure and its baseline, by state; in a growth cell, by cost."""

    command: str
    against: str = ""  # "raw", "plain" or "tenth".
    unit: str = ""
    samples: dict[str, list[tuple[float, float]]] = field(default_factory=dict)
    note: str = ""  # Why it was skipped or failed.

    def add(self, key: str, figure: float, baseline: float) -> None:
        if not all(math.isfinite(value) and value > 0 for value in (figure, baseline)):
            raise BenchError(f"{figure} against {baseline} is not a measurement")
        self.samples.setdefault(key, []).append((figure, baseline))

    def has(self, key: str) -> bool:
        return key in self.samples

    def figure(self, key: str) -> float:
        return median(figure for figure, _ in self.samples[key])

    def baseline(self, key: str) -> float:
        return median(baseline for _, baseline in self.samples[key])

    def ratio(self, key: str) -> float:
        return median(figure / baseline for figure, baseline in self.samples[key])

    def closeness(self) -> float:
        """The share of its baseline's speed, in its worse state."""
        ratios = [self.ratio(state) for state in STATES if self.has(state)]
        return min((1 / r if self.unit == "ns" else r for r in ratios), default=math.inf)


@dataclass
class Results:
    runs: list[str] = field(default_factory=list)  # Where and when each was made.
    cells: dict[str, Result] = field(default_factory=dict)

    def add(self, name: str, result: Result) -> None:
        """Pools the samples with those that the cell has."""
        known = self.cells.get(name)
        if known is not None and known.samples and result.samples:
            if (known.unit, known.against) != (result.unit, result.against):
                raise BenchError(f"the runs measured {name} in different ways")
        for key, pairs in known.samples.items() if known else ():
            result.samples[key] = pairs + result.samples.get(key, [])
        if known is not None and not result.unit:
            result.unit, result.against = known.unit, known.against
        self.cells[name] = result

    def merge(self, path: Path) -> None:
        try:
            stored = json.loads(path.read_bytes())
            self.runs += map(str, stored["runs"])
            for name, cell in stored["cells"].items():
                self.add(name, read_result(cell))
        except (
            ValueError,
            KeyError,
            TypeError,
            AttributeError,
            OverflowError,
            BenchError,
        ) as error:
            raise BenchError(f"{path} is not a file of results: {error}") from None

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self)) + "\n")


def read_result(cell: Any) -> Result:
    result = Result(str(cell["command"]), str(cell["against"]), str(cell["unit"]))
    result.note = str(cell["note"])
    for key, pairs in cell["samples"].items():
        for figure, baseline in pairs:
            result.add(key, float(figure), float(baseline))
    return result
