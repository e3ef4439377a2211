# SPDX-License-Identifier: BSD-3-Clause
"""Draws the groups that vary a number, with one panel for each state."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from .results import STATES, Result, Results

MULTIPLIERS = {"": 1, "K": 1 << 10, "M": 1 << 20}
Lines = dict[str, list[tuple[float, Result]]]


class Plot(NamedTuple):
    group: str
    axis: str
    base: int  # Of the logarithmic axis.


PLOTS = [
    Plot("size", "Message size, bytes", 2),
    Plot("qps", "Active QPs", 2),
    Plot("depth", "Operations in flight", 2),
    Plot("loss", "Frames lost each way, %", 10),
]


def lines_of(results: Results, group: str) -> Lines:
    """A cell that is named GROUP/LINE-X is a point. Zero has no place on the axis."""
    lines: Lines = defaultdict(list)
    for name, result in results.cells.items():
        match = re.fullmatch(rf"{group}/([\w-]+)-([0-9]+(?:\.[0-9]+)?)([KM]?)", name)
        if match and float(match[2]) > 0 and any(map(result.has, STATES)):
            lines[match[1]].append((float(match[2]) * MULTIPLIERS[match[3]], result))
    return lines


def draw_panel(axes: Any, plot: Plot, lines: Lines, state: str) -> None:
    axes.axhline(1, color="gray", linestyle="--", linewidth=0.8)
    for index, (label, cells) in enumerate(lines.items()):
        points = sorted((x, result.ratio(state)) for x, result in cells if result.has(state))
        if points:
            axes.plot(*zip(*points), marker="o", markersize=3, color=f"C{index}", label=label)
    axes.set_xscale("log", base=plot.base)
    axes.xaxis.set_major_formatter(lambda x, _: tick_label(x))
    axes.minorticks_off()
    axes.set(title=f"{state.title()} cores", xlabel=plot.axis, ylabel="Ratio to the ceiling")
    axes.set_ylim(bottom=0)
    axes.legend(frameon=False)


def tick_label(x: float) -> str:
    suffix = "M" if x >= MULTIPLIERS["M"] else "K" if x >= MULTIPLIERS["K"] else ""
    return f"{x / MULTIPLIERS[suffix]:g}{suffix}"


def draw(results: Results, folder: Path) -> str:
    """Writes the plots into the folder img below `folder`. Returns the Markdown that shows them."""
    # It takes a second to load, which --list and --help should not pay.
    from matplotlib import figure, rcParams  # type: ignore[import]

    # Text stays text, and the same results give the same file.
    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "bench", "font.size": 9})
    shown = ""
    for plot in PLOTS:
        lines = lines_of(results, plot.group)
        cells = [result for line in lines.values() for _, result in line]
        states = [state for state in STATES if any(result.has(state) for result in cells)]
        if not states:
            continue
        sheet = figure.Figure(figsize=(4 * len(states), 2.8), layout="tight")
        for index, state in enumerate(states, 1):
            draw_panel(sheet.add_subplot(1, len(states), index), plot, lines, state)
        file = f"img/bench-{plot.group}.svg"
        (folder / "img").mkdir(exist_ok=True)
        sheet.savefig(folder / file, metadata={"Date": None, "Creator": None})
        shown += f"![{plot.axis}]({file})\n\n"
    return shown and f"### Plots\n\n{shown}"
