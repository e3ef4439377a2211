# SPDX-License-Identifier: BSD-3-Clause
"""Runs roce-netsim's scenarios and draws the manual's plots of them."""

import argparse
import csv
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib  # type: ignore[import]
from matplotlib.figure import Figure  # type: ignore[import]

LOSSES = ["0", "0.01", "0.1", "0.3", "1", "3", "10"]
OPS = ["write", "read", "send"]
BLUE, ORANGE = "#0072b2", "#d55e00"
RECOVERIES = {"selective": ("Selective", BLUE, "o-"), "go-back-n": ("Go-back-N", ORANGE, "s--")}
ECNS = {"on": ("ECN", BLUE, "-"), "off": ("No ECN", ORANGE, "--")}
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "roce",  # with no date either, the same figures give the same file
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "lines.markersize": 3.5,
}

Rows = list[dict[str, str]]


class Run(NamedTuple):
    results: Rows
    flows: Rows
    series: Rows


def parse(text: str) -> Rows:
    return list(csv.DictReader(text.splitlines()))


def simulate(netsim: Path, *arguments: str, with_series: bool = False) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        flows, series = Path(folder, "flows.csv"), Path(folder, "series.csv")
        command = [str(netsim), "--csv", f"--flows={flows}", *arguments]
        if with_series:
            command.append(f"--series={series}")
        results = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        return Run(
            parse(results),
            parse(flows.read_text()),
            parse(series.read_text()) if with_series else [],
        )


def select(rows: Rows, **wanted: str) -> Rows:
    return [row for row in rows if wanted.items() <= row.items()]


def column(rows: Rows, name: str, scale: float = 1) -> list[float]:
    return [float(row[name]) * scale for row in rows]


def draw_flows(axes: Any, run: Run, scale: float, unit: str, **trials: str) -> None:
    """A line of the flows' goodputs for each trial, labelled with its figures."""
    for result in select(run.results, **trials):
        name, colour, line = ECNS[result["ecn"]]
        rates = sorted(column(select(run.flows, ecn=result["ecn"], **trials), "gbps", scale))
        label = f"{name}: {float(result['share_pct']):.0f}% used, Jain {float(result['jain']):.2f}"
        if result["failed"] != "0":
            label += f", {result['failed']} failed"
        axes.plot(range(1, len(rates) + 1), rates, line, color=colour, label=label)
    axes.set(xlabel="Flows, slowest first", ylabel=f"Goodput, {unit}")
    axes.set_ylim(0, 1.35 * axes.get_ylim()[1])
    axes.legend(loc="upper left")


def plot_loss(netsim: Path) -> Any:
    runs = [simulate(netsim, "loss", f"--loss={loss}") for loss in LOSSES]
    results = [row for run in runs for row in run.results]
    figure = Figure((8, 2.7), layout="constrained")
    for axes, op in zip(figure.subplots(1, len(OPS), sharey=True), OPS):
        for recovery, (name, colour, line) in RECOVERIES.items():
            shares = column(select(results, op=op, recovery=recovery), "share_pct")
            axes.plot(LOSSES, shares, line, color=colour, label=name, clip_on=False)
        axes.set(title=f"{op.upper()} of 1 MiB", xlabel="Frames lost each way, %", ylim=(0, 100))
    figure.axes[0].set_ylabel("Goodput, % of the payload rate")
    figure.axes[0].legend(loc="lower left")
    return figure


def plot_incast(netsim: Path) -> Any:
    run = simulate(netsim, "incast", with_series=True)
    titles = {"write": "64 nodes write to one", "read": "One node reads from 64"}
    figure = Figure((8, 4.8), layout="constrained")
    for (queue, flows), (op, title) in zip(figure.subplots(2, 2).T, titles.items()):
        for ecn, (name, colour, line) in ECNS.items():
            samples = select(run.series, op=op, ecn=ecn, series="queue")
            times, depths = column(samples, "time_us", 1e-3), column(samples, "value", 1 / 1024)
            queue.plot(times, depths, line, color=colour, label=name)
        queue.set(title=title, xlabel="Time, ms", ylabel="Switch queue, KiB", ylim=(0, 620))
        queue.legend(loc="upper right", ncols=2)
        draw_flows(flows, run, 1000, "Mb/s", op=op)
    return figure


def plot_scale(netsim: Path) -> Any:
    run = simulate(netsim, "scale")
    figure = Figure((8, 2.7), layout="constrained")
    left, right = figure.subplots(1, 2)
    draw_flows(left, run, 1, "Gb/s", layout="permutation")
    left.set_title("1,000 nodes each write to another")
    draw_flows(right, run, 1000, "Mb/s", layout="many-to-one")
    right.set_title("999 nodes write to one")
    return figure


def main() -> None:
    plots = {"loss": plot_loss, "incast": plot_incast, "scale": plot_scale}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--netsim", type=Path, default=Path("build/test/netsim/roce-netsim"))
    parser.add_argument("--output", type=Path, default=Path("doc/img"), help="a folder")
    parser.add_argument("--format", choices=["svg", "png"], default="svg")
    parser.add_argument("--only", choices=list(plots), action="append", help="draw this plot")
    options = parser.parse_args()
    matplotlib.rcParams.update(STYLE)
    try:
        options.output.mkdir(parents=True, exist_ok=True)
        for name in options.only or plots:
            path = options.output / f"{name}.{options.format}"
            plots[name](options.netsim).savefig(path, metadata={"Date": None})
            print(path)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"{parser.prog}: {error}")


if __name__ == "__main__":
    main()
