# SPDX-License-Identifier: BSD-3-Clause
"""The cells. Each group varies one thing about RC over net_ring on two cores at MTU 4096."""

from collections.abc import Iterator

from . import tools
from .cells import Bracketed, Cell, CheckGrowth, Perf, PerfGrowth

Cells = Iterator[tuple[str, Cell]]

BASES = ("32", "1M")
TRANSFERS = ("write", "send", "read")
SIZES = "0 32 256 1K 4K 64K 1M 16M 64M".split()
VARIANTS = {"ipv6": "--ipv6", "vlan": "--vlan 7", "offset-1": "--offset 1", "sges-4": "--sges 4"}
STREAM = 64 << 10


def operations() -> Cells:
    for op in ("fadd", "cswap"):
        yield f"op/{op}", Perf(f"--op {op}")
    for op in ("window", "fastreg"):
        yield f"op/{op}-4K", Perf(f"--op {op} --size 4K")
    for sig in ("t10dif", "crc32c"):
        yield f"op/write-64K-{sig}", Perf(f"--sig {sig}")
    for size in BASES:
        for op in ("write", "send"):
            yield f"op/uc-{op}-{size}", Perf(f"--qp uc --op {op} --size {size}")
    for size in ("32", "4K"):
        yield f"op/ud-send-{size}", Perf(f"--qp ud --op send --size {size}")
        yield f"op/srq-send-{size}", Perf(f"--srq --op send --size {size}")
    for op in (*TRANSFERS, "fadd"):
        yield f"rtt/{op}", Perf(f"--op {op} --latency")
    for qp in ("uc", "ud"):
        yield f"rtt/{qp}-send", Perf(f"--qp {qp} --op send --latency")
    for size in ("4K", "64K"):
        yield f"rtt/send-{size}", Perf(f"--op send --size {size} --latency")


def shapes() -> Cells:
    for op in TRANSFERS:
        for size in SIZES:
            slow = size in SIZES[-2:]
            yield f"size/{op}-{size}", Perf(f"--op {op} --size {size}", slow=slow)
    for length in (1, 33, 1001, 4097, (1 << 20) + 1):
        yield f"odd/write-{length}", Perf(f"--size {length}")
    for size in BASES:
        for offset in (1, 63):
            yield f"odd/write-{size}-offset-{offset}", Perf(f"--size {size} --offset {offset}")
        for count in (2, 4, 16):
            yield f"sges/write-{size}-{count}", Perf(f"--size {size} --sges {count}")
    for op in ("send", "read"):
        yield f"sges/{op}-4K-16", Perf(f"--op {op} --size 4K --sges 16")
    for op in TRANSFERS:
        for mtu in (256, 512, 1024, 2048) if op == "write" else (1024,):
            yield f"mtu/{op}-{mtu}", Perf(f"--op {op} --size 1M --mtu {mtu}")
    for op in TRANSFERS[::2]:
        yield f"cache/{op}-64K-hot", Perf(f"--op {op} --footprint 64K")
        yield f"cache/{op}-64K-cold", Perf(f"--op {op} --footprint 128M", slow=True)


def concurrency() -> Cells:
    for count in (1, 4, 16, 64, 256, 1024, 4096, 16384):
        yield f"qps/write-32-{count}", Perf(f"--size 32 --qps {count}", slow=count > 1024)
    for count in (1, 16, 1024):
        yield f"qps/write-4K-{count}", Perf(f"--size 4K --qps {count}")
    for depth in (1, 4, 16, 64, 512):
        for op in ("write", "read"):
            yield f"depth/{op}-32-{depth}", Perf(f"--op {op} --size 32 --depth {depth}")
    for size in BASES:
        for op in ("write", "read"):
            yield f"both/{op}-{size}", Perf(f"--op {op} --size {size} --bidirectional")
        for count in (1, 2):
            yield f"workers/write-{size}-{count}", Perf(f"--size {size} --workers {count}")


def networks() -> Cells:
    for size in BASES:
        for name in ("ipv6", "vlan"):
            yield f"net/write-{size}-{name}", Perf(f"--size {size} {VARIANTS[name]}")
    for loss in (0.01, 0.1, 1, 3):
        yield f"loss/selective-{loss}", Perf(f"--loss {loss}", slow=loss > 1)
        # With the default timeout of 67 ms, waiting for a lost NAK would be all there is to see.
        recovery = "--go-back-n --ack-timeout 10 --depth 32"
        yield f"loss/go-back-n-{loss}", Perf(f"--loss {loss} {recovery}", slow=True)


def links() -> Cells:
    for link in ("memif", "local"):
        for size in ("64", "64K"):
            yield f"{link}/write-{size}", Perf(f"--link {link} --size {size}")
        yield f"{link}/read-64", Perf(f"--link {link} --op read --size 64")
        for op in ("send", "read"):
            yield f"{link}/{op}-rtt", Perf(f"--link {link} --op {op} --size 64 --latency")
    yield "af-packet/write-64", Bracketed(tools.af_packet("write", 64, False))
    yield "af-packet/write-64K", Bracketed(tools.af_packet("write", STREAM, False))
    yield "af-packet/send-rtt", Bracketed(tools.af_packet("send", 64, True))


def front_ends() -> Cells:
    yield "testpmd/write-64", Bracketed(tools.testpmd("write", 64))
    yield "testpmd/write-64K", Bracketed(tools.testpmd("write", STREAM))
    yield "perftest/write-64", Bracketed(tools.perftest("ib_write_bw", 64))
    for op in TRANSFERS:
        yield f"perftest/{op}-64K", Bracketed(tools.perftest(f"ib_{op}_bw", STREAM))
        yield f"perftest/{op}-rtt", Bracketed(tools.perftest(f"ib_{op}_lat", 64))


def peers() -> Cells:
    yield "peer/kernel-tcp-64K", Bracketed(tools.kernel_tcp(STREAM, False))
    yield "peer/kernel-tcp-rtt", Bracketed(tools.kernel_tcp(64, True))
    for transport in ("tcp", "shm"):
        yield f"peer/ucx-{transport}-64", Bracketed(tools.ucx(transport, 64, False))
        yield f"peer/ucx-{transport}-64K", Bracketed(tools.ucx(transport, STREAM, False))
        yield f"peer/ucx-{transport}-rtt", Bracketed(tools.ucx(transport, 64, True))
    yield "peer/ucx-tcp-tuned-64K", Bracketed(tools.ucx("tcp-tuned", STREAM, False))
    yield "peer/libfabric-tcp-rtt", Bracketed(tools.libfabric("tcp", "msg", 64))
    yield "peer/libfabric-shm-rtt", Bracketed(tools.libfabric("shm", "rdm", 64))


def against_plain() -> Cells:
    for size in BASES:
        for name, option in {**VARIANTS, "workers-2": "--workers 2"}.items():
            yield f"plain/write-{size}-{name}", Perf(f"--size {size} {option}", "plain")
    yield "plain/write-32-qps-1024", Perf("--size 32 --qps 1024", "plain")
    yield "plain/write-64K-loss-1", Perf("--loss 1", "plain")


def growth() -> Cells:
    yield "growth/qps-created", PerfGrowth(1600, "--op create --cores 1 --objects {}")
    yield "growth/regions", PerfGrowth(1600, "--op register --cores 1 --objects {}")
    yield "growth/region-size", PerfGrowth(64 << 20, "--op register --cores 1 --size {}", False)
    yield "growth/connections", PerfGrowth(400, "--op connect --cores 1 --depth {}")
    yield "growth/pcap-check", CheckGrowth(30000)
    yield "growth/message-size", PerfGrowth(6 << 20, "--cores 1 --size {}", False)
    yield "growth/qps-active", PerfGrowth(1600, "--cores 1 --size 32 --depth 4 --qps {}")


GROUPS = (operations, shapes, concurrency, networks, links, front_ends, peers)
CELLS = dict(cell for group in (*GROUPS, against_plain, growth) for cell in group())
