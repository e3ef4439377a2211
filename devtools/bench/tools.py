# SPDX-License-Identifier: BSD-3-Clause
"""Takes one sample with a program that has no ceiling of its own, and reads what it prints."""

import json
import os
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from .host import Host
from .results import SMALL_MESSAGE, BenchError

PORT = 20000
EAL = "--no-pci --no-huge --no-shconf --no-telemetry -m 256 --log-level warning"
NUMBER = r"([0-9.]+(?:e[-+]?[0-9]+)?)"
UCX_SETTINGS = {
    "tcp": "UCX_TLS=tcp UCX_NET_DEVICES=lo",
    "tcp-tuned": "UCX_TLS=tcp UCX_NET_DEVICES=lo UCX_RNDV_THRESH=inf"
    " UCX_TCP_TX_SEG_SIZE=128K UCX_TCP_RX_SEG_SIZE=128K",
    "shm": "UCX_TLS=sm",
}


class Tool(NamedTuple):
    command: str  # For the reader.
    size: int
    latency: bool
    # Given the milliseconds to aim for: nanoseconds of a round trip, or else messages a second.
    sample: Callable[[Host, int], float]
    cores: int = 2

    @property
    def unit(self) -> str:
        return "ns" if self.latency else "Mop/s" if self.size <= SMALL_MESSAGE else "Gb/s"

    def in_unit(self, sample: float) -> float:
        return sample * {"ns": 1, "Mop/s": 1e-6, "Gb/s": self.size * 8e-9}[self.unit]


def read_number(pattern: str, output: str) -> float:
    """The number that # stands for in the pattern's last match."""
    found = re.findall(pattern.replace("#", NUMBER), output, re.MULTILINE)
    if not found:
        raise BenchError(f"no figure in {output[-200:]!r}")
    return float(found[-1])


def read_json(output: str) -> Any:
    for line in output.splitlines():
        if line.startswith("{"):
            return json.loads(line)
    raise BenchError(f"no result in {output[-200:]!r}")


def perf_sample(row: Any) -> float:
    return float(row["rtt_ns"] if row["latency"] else row["mops"] * 1e6)


def over_tcp(host: Host, server: list[str], client: list[str]) -> str:
    """What the client prints. Its server listens on PORT."""
    with host.start([*host.on_side(0), *server]) as process:
        process.wait_until(lambda: process.listens(PORT))
        output = host.run([*host.on_side(1), *client, "localhost"]).output
        process.finish()
        return output


def messages(ms: int, size: int, ns_each: int) -> int:
    """About as many as fill the time, at a guessed cost of a message and 80 Gb/s."""
    return max(ms * 1_000_000 // (ns_each + size // 10) // 256, 1) * 256


def perftest(name: str, size: int) -> Tool:
    latency = name.endswith("_lat")
    # They post as roce-perf does, as far as they can.
    pattern = " -t 32 -Q 32" if name == "ib_send_lat" else ""
    options = f"-F -s {size}" + (pattern if latency else " -t 256 -l 32 -Q 32 --noPeak")

    def sample(host: Host, ms: int) -> float:
        line = [host.program("roce-run"), "--link", f"bench-{os.getpid()}", host.program(name)]
        line += f"{options} -p {PORT} -n {messages(ms, size, 10000 if latency else 100)}".split()
        output = over_tcp(host, line, line)
        if not latency:
            return read_number(rf"^ *{size} +\d+ +\S+ +\S+\s+#", output) * 1e6
        typical = read_number(rf"^ *{size} +\d+ +\S+ +\S+\s+#", output) * 1e3
        return typical if name == "ib_read_lat" else 2 * typical

    return Tool(f"roce-run {name} {options}", size, latency, sample)


def ucx(transport: str, size: int, latency: bool) -> Tool:
    options = f"-t {'tag_lat' if latency else 'tag_bw'} -s {size}"

    def sample(host: Host, ms: int) -> float:
        count = messages(ms, size, 500 if transport == "shm" else 8000)
        line = ["env", *UCX_SETTINGS[transport].split(), host.program("ucx_perftest")]
        line += f"{options} -p {PORT} -n {count} -w {count // 8} -f".split()
        output = over_tcp(host, line, line)
        if latency:
            return 2e3 * read_number(rf"^\D*{count} +#", output)
        return read_number(rf"^\D*{count} .* # *$", output)

    return Tool(f"{UCX_SETTINGS[transport]} ucx_perftest {options}", size, latency, sample)


def libfabric(provider: str, endpoint: str, size: int) -> Tool:
    options = f"-p {provider} -e {endpoint} -S {size}"

    def sample(host: Host, ms: int) -> float:
        count = messages(ms, 2 * size, 1000 if provider == "shm" else 8000)
        line = [host.program("fi_pingpong"), *f"{options} -I {count}".split()]
        output = over_tcp(host, [*line, "-B", str(PORT)], [*line, "-P", str(PORT)])
        return 2e3 * read_number(r"^\S+ +\S+ +=?\S+ +\S+ +\S+s +\S+ +#", output)

    return Tool(f"fi_pingpong {options}", size, True, sample)


def kernel_tcp(size: int, latency: bool) -> Tool:
    """qperf cannot run for less than a second."""
    options = f"-t 1 -m {size} -uu -v {'tcp_lat' if latency else 'tcp_bw'}"

    def sample(host: Host, ms: int) -> float:
        line = [host.program("qperf"), "-lp", str(PORT)]
        with host.start([*host.on_side(0), *line]) as server:
            server.wait_until(lambda: server.listens(PORT))
            output = host.run([*host.on_side(1), *line, "localhost", *options.split()]).output
        if latency:
            return 2 * read_number(r"^ *latency += +# ns", output)
        return read_number(r"^ *bw += +# bytes/sec", output) / size

    return Tool(f"qperf localhost {options}", size, latency, sample)


def testpmd(op: str, size: int) -> Tool:
    flow = f"traffic start t dev0 dev1 op={op} size={size}"

    def sample(host: Host, ms: int) -> float:
        start = f"{flow} count={messages(ms, 4 * size, 200)}"
        output = host.run(
            [host.program("roce-testpmd"), "-c", start, "-c", "traffic wait t"]
        ).output
        if size <= SMALL_MESSAGE:
            return read_number("mops=#", output) * 1e6
        return read_number("gbps=#", output) * 1e9 / 8 / size

    return Tool(f"roce-testpmd -c '{flow}'", size, False, sample, cores=1)


def af_packet(op: str, size: int, latency: bool) -> Tool:
    options = f"--op {op} --size {size}" + " --latency" * latency

    def end(host: Host, side: int, role: str) -> list[str]:
        port = f"net_af_packet0,iface=bench{side},framesz=5120,blocksz=20480"
        line = [*host.on_side(side), host.program("roce-perf"), *EAL.split()]
        line += f"--lcores 0@{host.cpus[side]} --vdev {port} -- --mtu 4096".split()
        return line + f"--address 198.51.100.{side + 1}/24 {role}".split()

    def sample(host: Host, ms: int) -> float:
        with host.start(end(host, 0, "--server")) as server:
            server.wait_until(lambda: "Waiting" in server.output())
            call = end(host, 1, f"--client 198.51.100.1 {options} --ms {ms} --json")
            return perf_sample(read_json(host.run(call).output))

    return Tool(f"roce-perf --client {options}, over a veth pair", size, latency, sample)
