# SPDX-License-Identifier: BSD-3-Clause
"""The kinds of cell, and how each is set against its baseline."""

import tempfile
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

from .host import Host, Unavailable
from .results import STATES, Result
from .tools import Tool, perf_sample, read_json

TOOL_MS_FACTOR = 10  # A program that starts afresh for each sample needs longer ones.


class Effort(NamedTuple):
    ms: int
    pairs: int  # Within one process.
    rounds: int  # Where each sample takes a process.
    seek_near_ms: int


def run_perf(host: Host, options: str) -> Any:
    return read_json(host.run([host.program("roce-perf"), *options.split(), "--json"]).output)


class Cell(ABC):
    @abstractmethod
    def command(self) -> str:
        """What it runs, for the reader."""

    @abstractmethod
    def measure(self, host: Host, effort: Effort) -> Result:
        """Raises BenchError if a program fails, and Unavailable if it cannot run here."""


@dataclass
class Perf(Cell):
    """roce-perf alternates the samples itself."""

    options: str
    against: str = "raw"
    slow: bool = False  # A sample takes far longer than asked for, so there are fewer.

    def command(self) -> str:
        return f"roce-perf --vs-{self.against} {self.options}"

    def measure(self, host: Host, effort: Effort) -> Result:
        if len(host.cpus) < 2 and ("--workers 2" in self.options or "--bidi" in self.options):
            raise Unavailable("it needs two CPUs")
        pairs = min(effort.pairs, effort.rounds) if self.slow else effort.pairs
        sampling = f"--ms {effort.ms} --pairs {pairs} --seek-near {effort.seek_near_ms}"
        row = run_perf(host, f"--vs-{self.against} {self.options} {sampling}")
        result = Result(self.command(), self.against, row["unit"])
        for state in STATES:
            for figure, baseline in row[state]["samples"]:
                result.add(state, figure, baseline)
        return result


@dataclass
class Bracketed(Cell):
    """Another program, between two runs of the ceiling that must agree on the state."""

    tool: Tool

    def command(self) -> str:
        return self.tool.command

    def measure(self, host: Host, effort: Effort) -> Result:
        tool, ms = self.tool, effort.ms * TOOL_MS_FACTOR
        ceiling = f"--op raw --size {tool.size} --ms {ms // 2}"
        ceiling += " --latency" * tool.latency + " --cores 1" * (tool.cores == 1)
        result = Result(self.command(), "raw", tool.unit)
        before = run_perf(host, ceiling)

        def take_pair() -> None:
            nonlocal before
            sample = tool.sample(host, ms)
            after = run_perf(host, ceiling)
            state = before["state"] if before["state"] == after["state"] else "disturbed"
            baseline = (perf_sample(before) + perf_sample(after)) / 2
            result.add(state, tool.in_unit(sample), tool.in_unit(baseline))
            before = after

        for _ in range(effort.rounds):
            take_pair()
        deadline = time.monotonic() + effort.seek_near_ms / 1e3
        while not result.has("near") and time.monotonic() < deadline:
            take_pair()
        return result


class Cost(NamedTuple):
    ms: float
    mib: float


@dataclass
class Growth(Cell):
    """A job at ten times the size, against the job itself."""

    size: int

    @abstractmethod
    def cost(self, host: Host, effort: Effort, size: int) -> Cost:
        """The time of the job, and the peak memory of its process."""

    def measure(self, host: Host, effort: Effort) -> Result:
        result = Result(self.command(), "tenth", "ms")
        for _ in range(effort.rounds):
            small, large = (self.cost(host, effort, n * self.size) for n in (1, 10))
            result.add("time", large.ms, small.ms)
            result.add("memory", large.mib, small.mib)
        return result


@dataclass
class PerfGrowth(Growth):
    options: str  # With {} for the size.
    counts: bool = True  # The job is that many operations, and not one that large.

    def command(self) -> str:
        return "roce-perf " + self.options.format(f"{self.size}, {10 * self.size}")

    def cost(self, host: Host, effort: Effort, size: int) -> Cost:
        options = f"{self.options.format(size)} --ms {2 * effort.ms} --json"
        outcome = host.run([host.program("roce-perf"), *options.split()])
        operations = size if self.counts else 1
        return Cost(operations / read_json(outcome.output)["mops"] / 1e3, outcome.peak_mib)


class CheckGrowth(Growth):
    """Its time is the CPU time of the whole process, start included."""

    def command(self) -> str:
        return f"roce-testpmd -c 'pcap check', on {self.size}, {10 * self.size} SENDs"

    def cost(self, host: Host, effort: Effort, size: int) -> Cost:
        testpmd = host.program("roce-testpmd")
        with tempfile.TemporaryDirectory() as folder:
            file = f"'{folder}/frames.pcap'"
            flow = f"traffic start t dev0 dev1 op=send size=32 count={size}"
            script = [f"capture start dev0 {file}", flow, "traffic wait t", "capture stop dev0"]
            host.run([testpmd, *(word for line in script for word in ("-c", line))])
            outcome = host.run([testpmd, "-c", f"pcap check {file}"])
        return Cost(outcome.cpu_ms, outcome.peak_mib)
