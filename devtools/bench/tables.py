# SPDX-License-Identifier: BSD-3-Clause
"""The results as Markdown, with columns that also line up in a terminal."""

from .results import COSTS, STATES, Result, Results
from .targets import MAX_GROWTH, TARGETS

BASELINES = {"raw": "ceiling", "plain": "plain case"}
Rows = list[list[str]]


def table(title: str, heading: list[str], rows: Rows) -> str:
    if not rows:
        return ""
    rows = [[" ".join(text.split()).replace("|", "\\|") for text in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(heading, *rows)]
    lines = [heading, ["-" * width for width in widths], *rows]
    body = "".join(f"| {' | '.join(map(str.ljust, line, widths))} |\n" for line in lines)
    return f"### {title}\n\n{body}\n"


def number(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:#.3g}".rstrip(".")


def verdict(ratio: float, met: bool) -> str:
    return f"{number(ratio)} {'met' if met else '**missed**'}"


def target_rows(results: Results) -> Rows:
    rows = []
    for target in TARGETS:
        if target.cell in results.cells:
            against = target.over or BASELINES.get(results.cells[target.cell].against, "")
            row = [target.cell, against, f"{'<=' if target.at_most else '>='} {target.bound}"]
            for ratio in (target.ratio(results, state) for state in STATES):
                row.append("-" if ratio is None else verdict(ratio, target.is_met(ratio)))
            rows.append(row)
    return rows


def speed_row(name: str, result: Result) -> list[str]:
    row = [name, result.unit]
    for state in STATES:
        if result.has(state):
            figures = (result.figure(state), result.baseline(state), result.ratio(state))
            row += [
                *map(number, figures[:2]),
                f"{number(figures[2])} ({len(result.samples[state])})",
            ]
        else:
            row += ["-"] * 3
    return row


def speed_table(title: str, baseline: str, cells: dict[str, Result]) -> str:
    columns = [text for state in STATES for text in (state.title(), baseline, "Ratio (pairs)")]
    ranked = sorted(cells.items(), key=lambda cell: cell[1].closeness())
    rows = [speed_row(*cell) for cell in ranked if any(map(cell[1].has, STATES))]
    return table(title, ["Cell", "Unit", *columns], rows)


def growth_row(name: str, result: Result) -> list[str]:
    row = [name, f"`{result.command}`"]
    for cost in COSTS:
        row.append(f"{number(result.baseline(cost))}, {number(result.figure(cost))}")
        row.append(verdict(result.ratio(cost), result.ratio(cost) <= MAX_GROWTH))
    return row


def gap_rows(results: Results) -> Rows:
    return [
        [name, result.note or "every pair was disturbed"]
        for name, result in results.cells.items()
        if result.note or not any(map(result.has, STATES + COSTS))
    ]


def render(results: Results) -> str:
    cells = results.cells
    peers = {name: result for name, result in cells.items() if name.startswith("peer/")}
    ours = {name: r for name, r in cells.items() if r.against == "raw" and name not in peers}
    plain = {name: result for name, result in cells.items() if result.against == "plain"}
    grown = [growth_row(*cell) for cell in cells.items() if all(map(cell[1].has, COSTS))]
    return "".join(
        [
            *(f"- {run}\n" for run in dict.fromkeys(results.runs)),
            "\n",
            table("Targets", ["Cell", "Against", "Ratio", "Near", "Far"], target_rows(results)),
            table(
                "Ten times the size",
                ["Cell", "Command", "Time, ms", "Ratio", "Memory, MiB", "Ratio"],
                grown,
            ),
            speed_table("Cells, furthest from the ceiling first", "Ceiling", ours),
            speed_table("Against the plain case", "Plain", plain),
            speed_table("Other stacks", "Ceiling", peers),
            table("Not measured", ["Cell", "Why"], gap_rows(results)),
        ]
    )
