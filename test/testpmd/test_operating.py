# SPDX-License-Identifier: BSD-3-Clause
"""What doc/operating.md describes: telemetry, log types, the rate view and the tables of names."""

import json
import re
import subprocess
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
MANUAL = (ROOT / "doc/operating.md").read_text()
COUNTERS_PAGE = (ROOT / "doc/counters.md").read_text()
PAGE = 512
PAIR = "dev pair a b workers=3\ngid add a 192.0.2.1/24\ngid add b 192.0.2.2/24"
CLIENT = ["timeout", "60", "/usr/bin/python3", "/usr/bin/dpdk-telemetry.py"]


def ask(*commands):
    """The answers that DPDK's own client gets."""
    script = "".join(f"{command}\n" for command in commands)
    output = subprocess.run(CLIENT, input=script, capture_output=True, text=True, check=True).stdout
    answers = [json.loads(line).popitem()[1] for line in output.splitlines()]
    assert len(answers) == len(commands), output
    return answers if len(answers) > 1 else answers[0]


def ask_qp(device, number):
    """A busy machine can keep the worker from running for longer than telemetry waits."""
    for _ in range(30):
        answer = ask(f"/roce/qp,{device},{number}")
        if "not being polled" not in answer.get("error", ""):
            break
    return answer


def qp_numbers(text):
    return [int(number, 16) for number in re.findall(r" qpn=(\w+)", text)]


@pytest.fixture
def app(session, eal, monkeypatch):
    """A roce-testpmd with two devices, whose telemetry socket is in a folder of its own."""
    # A socket's path must be short.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        monkeypatch.setenv("RUNTIME_DIRECTORY", folder)
        started = session(*[word for word in eal() if word != "--no-telemetry"])
        started.ask(PAIR)
        yield started
        assert started.close() == 0


@pytest.mark.parametrize("options", [[], ["--telemetry"]])
def test_telemetry_without_eal_arguments_is_by_request(session, monkeypatch, options):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        monkeypatch.setenv("RUNTIME_DIRECTORY", folder)
        session(*options).ask("show")
        if options:
            assert ask("/roce/list") == [0, 1]
        else:
            assert list(Path(folder).rglob("dpdk_telemetry*")) == []


def test_pfc_is_asked_of_the_port(testpmd, eal):
    port = eal("net_null0,no-rx=1")
    assert "flow control" in testpmd(*port, "--pfc=3,4", status=1).stderr
    assert "'8'" in testpmd(*port, "--pfc=8", status=1).stderr
    assert "--pfc needs a port" in testpmd("--pfc=3", status=2).stderr


def test_devices_come_and_go(app):
    app.ask("dev set a 'node_desc=a \"b\" \\ é'\nqp create q a\nport down b")
    listed, rest, first, second = ask("/roce/list", "/roce/list,0", "/roce/info,0", "/roce/info,1")
    assert (listed, rest) == ([0, 1], [1])
    assert first["node_desc"] == 'a "b" \\ ??'
    assert (first["gid_0"], first["workers"], first["qp"]) == ("192.0.2.1", 3, 1)
    assert (first["state"], second["state"], second["qp"]) == ("ACTIVE", "DOWN", 0)
    assert [name for name in first if f"`{name}`" not in MANUAL] == []

    app.ask("destroy a\ndev pair c d")
    assert ask("/roce/list", "/roce/stats,0") == [[1, 2, 3], {"error": "there is no such device"}]


def test_counters_match_the_program_and_the_manual(app):
    app.ask("traffic start t a b count=100\ntraffic wait t\nport down a\nsleep 1ms")
    total, *workers = ask("/roce/stats,0", *[f"/roce/stats,0,{worker}" for worker in range(3)])
    shown = re.findall(r"^  (\w+) +(\d+) +\d+/s  (.*)", app.ask("counters show a all"), re.M)
    assert total["tx_frames"] >= 100
    assert total["tx_bytes"] == sum(worker["tx_bytes"] for worker in workers)
    assert ("tx_bytes", str(total["tx_bytes"])) in [row[:2] for row in shown]

    header = (ROOT / "lib/include/roce_counters.h").read_text()
    declared = re.findall(r'X\(\w+,\s+(\w+),[\s\\]+"(.*?)"\)', header)
    rows = re.findall(r"^\| `(\w+)` \| (.*?) \|(.*)\|$", COUNTERS_PAGE, re.M)
    assert declared == [(name, meaning) for name, _, meaning in shown]
    assert sorted(row[:2] for row in rows) == sorted(declared)
    aliases = {alias: row[0] for row in rows for alias in re.findall(r"`(\w+)`", row[2])}
    assert set(total) == {*dict(declared), *aliases}
    assert {alias: total[name] for alias, name in aliases.items()} == {
        alias: total[alias] for alias in aliases
    }
    assert (aliases["sent_pkts"], aliases["np_cnp_sent"]) == ("tx_frames", "tx_cnp")


def test_qps_are_listed_in_pages(app):
    made = app.ask("\n".join(f"qp create q{i} a worker={i % 3}" for i in range(PAGE + 10)))
    numbers = qp_numbers(made)
    first = ask("/roce/qp_list,0")
    assert len(first) == PAGE
    # The QP that a page ends with may be gone before the next is asked for.
    app.ask(f"destroy q{numbers.index(first[-1])}")
    second = ask(f"/roce/qp_list,0,{first[-1]}")
    assert sorted(first + second) == sorted(numbers)
    assert ask(f"/roce/qp_list,0,{second[-1]}", "/roce/qp_list,1") == [[], []]


@pytest.mark.parametrize("worker", [0, 2])
def test_a_qp_says_why_it_waits(app, worker):
    app.ask(f"qp create x a worker={worker}\nqp create y b\nqp connect x y mtu=1024")
    app.ask("qp modify y rnr_timer=0\nmr create m a 1K\npost send x m")
    app.ask("counters wait a rcvd_rnr_err")
    x, y = qp_numbers(app.ask("show qp"))
    for _ in range(30):
        # Between two pauses of 655 ms it tries again.
        sender = ask_qp(0, hex(x))
        if sender["stall"] == "rnr":
            break
    expected = dict(lqpn=x, rqpn=y, type="RC", state="RTS", worker=worker, stall="rnr", sends=1)
    assert {name: sender[name] for name in expected} == expected
    assert (sender["dgid"], sender["path_mtu"]) == ("192.0.2.2", 1024)
    assert ask_qp(1, y)["stall"] == "no_receive"
    assert [name for name in sender if f"`{name}`" not in MANUAL] == []
    app.ask("destroy x")
    assert ask_qp(0, x) == {"error": "there is no such QP"}


def test_a_worker_that_is_not_polled_is_reported(app, tmp_path):
    (number,) = qp_numbers(app.ask("qp create q a"))
    pipe = tmp_path / "pipe"
    subprocess.run(["mkfifo", pipe], check=True)
    # It polls nothing while it waits for the capture to arrive.
    app.process.stdin.write(f"expect error EINVAL pcap check {pipe}\n")
    app.process.stdin.flush()
    with pipe.open("w"):
        answer, stats = ask(f"/roce/qp,0,{number}", "/roce/stats,0")
    assert answer == {"error": "its worker is not being polled"}
    assert "sent_pkts" in stats
    assert ask_qp(0, number)["state"] == "RESET"


def test_mistakes_are_named(app):
    mistakes = {
        "/roce/info": "Parameters: device",
        "/roce/info,0,0": "Parameters: device",
        "/roce/info,a": "Parameters: device",
        "/roce/info,-1": "Parameters: device",
        "/roce/info,0x": "Parameters: device",
        "/roce/info,0,": "Parameters: device",
        "/roce/info,4294967296": "Parameters: device",
        "/roce/info,2": "there is no such device",
        "/roce/stats,0,3": "there is no such worker",
        "/roce/qp,0": "Parameters: device,QP number",
        "/roce/qp,0,1,2": "Parameters: device,QP number",
        "/roce/qp,0,7": "there is no such QP",
    }
    assert ask(*mistakes) == [{"error": error} for error in mistakes.values()]


@pytest.mark.parametrize(
    "levels, layers",
    [
        ([], "mem"),
        (["lib.roce:debug"], "mem device verbs cm"),
        (["lib.roce*:debug"], "mem device verbs cm"),
        (["lib.roce:critical"], ""),
        (["lib.roce.mem:critical"], ""),
        (["lib.roce.device:info"], "mem device"),
        (["lib.roce.cm:debug"], "mem cm"),
        (["lib.roce:debug", "lib.roce.verbs:warning"], "mem device cm"),
    ],
)
def test_each_layer_has_a_log_level(testpmd, eal, levels, layers):
    lines = dict(mem="need local write", device="is open", verbs="to INIT", cm="cm: ID")
    arguments = [word for word in eal() if "log-level" not in word]
    script = [
        *PAIR.splitlines(),
        "expect error EINVAL mr create m a 1K access=write",
        "cm listen l b :7",
        "qp create q a",
        "cm connect c q 192.0.2.2:7",
        "cm request r l",
    ]
    log = testpmd(*[f"--log-level={level}" for level in levels], *arguments, commands=script).stderr
    assert [layer for layer, line in lines.items() if line in log] == layers.split()


def test_the_manual_names_every_log_type_and_stall():
    log_types = re.findall(r'"(lib\.roce[\w.]*)"', (ROOT / "lib/common/log.c").read_text())
    stalls = re.findall(
        r"^\tROCE_STALL_(\w+),", (ROOT / "lib/include/roce_stall.h").read_text(), re.M
    )
    assert len(log_types) > 5 and len(stalls) > 10
    assert [name for name in log_types + stalls if f"| `{name.lower()}` |" not in MANUAL] == []


def test_rates_are_shown_as_they_happen(testpmd):
    commands = ["traffic start t dev0 dev1 size=1K", "counters wait dev1 rx_frames 1000"]
    output = testpmd(commands=[*commands, "counters watch dev0 interval=50ms count=3"]).stdout
    rows = [line.split() for line in output.partition("cnp/s\n")[2].splitlines()[:3]]
    assert [row[1] for row in rows] == ["dev0"] * 3
    gigabits, frames = (sum(float(row[column]) for row in rows) for column in (2, 4))
    # Each frame has 1 KiB of payload, and the first figure is rounded.
    assert frames > 0 and 1024 * 8e-9 * frames - 0.002 < gigabits < 1200 * 8e-9 * frames + 0.002
