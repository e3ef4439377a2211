# SPDX-License-Identifier: BSD-3-Clause
"""What the project aims for."""

from typing import NamedTuple

from .matrix import BASES, TRANSFERS, VARIANTS
from .results import Results

MAX_GROWTH = 10


class Target(NamedTuple):
    cell: str
    bound: float
    at_most: bool = False
    over: str = ""  # Another cell to divide by, in place of the cell's own baseline.

    def ratio(self, results: Results, state: str) -> float | None:
        own, other = results.cells.get(self.cell), results.cells.get(self.over or self.cell)
        if own is None or other is None or not (own.has(state) and other.has(state)):
            return None
        return own.figure(state) / other.figure(state) if self.over else own.ratio(state)

    def is_met(self, ratio: float) -> bool:
        return ratio <= self.bound if self.at_most else ratio >= self.bound


TARGETS = [
    *(Target(cell.format(op), 0.9) for op in TRANSFERS for cell in ("size/{}-1M", "mtu/{}-1024")),
    *(Target(cell, 0.85) for cell in ("size/write-32", "size/send-32", "op/ud-send-32")),
    *(Target(cell, 0.57) for cell in ("size/read-32", "op/fadd", "op/cswap")),
    Target("rtt/read", 1.15, at_most=True),
    Target("rtt/send", 1.3, at_most=True),
    *(Target(f"plain/write-{size}-{name}", 0.85) for size in BASES for name in VARIANTS),
    Target("plain/write-64K-loss-1", 0.7),
    Target("plain/write-32-qps-1024", 0.7),
    *(Target(f"plain/write-{size}-workers-2", 1.8) for size in BASES),
    Target("perftest/send-rtt", 1.25, at_most=True, over="local/send-rtt"),
    Target("perftest/write-64", 0.75, over="local/write-64"),
    Target("perftest/write-64K", 0.75, over="local/write-64K"),
    Target("perftest/send-rtt", 0.1, at_most=True, over="peer/ucx-tcp-rtt"),
    Target("perftest/write-64K", 2, over="peer/ucx-tcp-64K"),
]
TARGET_CELLS = {name for target in TARGETS for name in (target.cell, target.over) if name}
