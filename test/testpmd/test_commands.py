# SPDX-License-Identifier: BSD-3-Clause
"""Every command, through scripts that check themselves."""

import re
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
SCRIPTS = sorted(HERE.glob("scripts/*.roce"))
MANUAL = (HERE.parent.parent / "doc" / "roce-testpmd.md").read_text()
OPERATING = (HERE.parent.parent / "doc" / "operating.md").read_text()
EXAMPLES = re.findall(r"```roce\n(.*?)```", MANUAL + OPERATING, re.DOTALL)


@pytest.fixture
def command_names(testpmd):
    lines = testpmd(commands=["help"]).stdout.splitlines()[:-1]
    return [re.match(r"[a-z]+( [a-z]+)?", line)[0] for line in lines]


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.stem)
def test_script(testpmd, script):
    testpmd("-f", script)


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_example_of_the_manual(testpmd, example):
    testpmd(stdin=example)


def test_every_command_is_tested_and_documented(command_names):
    tests = "".join(path.read_text() for path in [*SCRIPTS, *HERE.glob("test_*.py")])
    assert len(command_names) > 60
    assert [name for name in command_names if name not in tests] == []
    assert [name for name in command_names if f"`{name}" not in MANUAL] == []


def test_every_command_explains_itself_and_refuses_a_wrong_option(testpmd, command_names):
    takes_any_word = {"echo", "help"}
    script = "".join(
        f"expect output '{name}' help {name}\nexpect error EINVAL {name} 1 2 3 4 5 6 bogus=1\n"
        for name in command_names
        if name not in takes_any_word
    )
    testpmd(stdin=script)


@pytest.mark.parametrize(
    "command, message",
    [
        ("frobnicate", "there is no command 'frobnicate'"),
        ("qp frobnicate", "'help qp' lists"),
        ("qp create", "NAME is missing"),
        ("qp create 9a dev0", "'9a' is not a name"),
        ("qp create dev0 dev0", "the name 'dev0' is taken"),
        ("qp create a dev7", "nothing is named 'dev7'"),
        ("qp create a dev0 uc", "unexpected 'uc'"),
        ("qp create a dev0 colour=red", "there is no option 'colour'"),
        ("qp create a dev0 type=xrc", "type cannot be 'xrc'; choose from rc, uc, ud, gsi"),
        ("qp create a dev0 type=rc type=uc", "type is given twice"),
        ("qp create a dev0 class=256", "class must be from 0 to 255, not 256"),
        ("qp query dev0", "'dev0' is a device, not a queue pair"),
        ("mr create m dev0 -1", "SIZE must be a number"),
        ("mr create m dev0 4K access=read,", "access cannot be ''"),
        ("sleep 1,5", "must be a time"),
        ("sleep nan", "must be a time"),
        ("echo 'open", "a ' is not closed"),
        ("echo" + " x" * 100, "more than 64 words"),
    ],
)
def test_mistake_is_named(testpmd, command, message):
    assert message in testpmd(commands=[command], status=1).stderr


def test_tshark_reads_a_capture(testpmd, tmp_path):
    result = testpmd(
        commands=[
            "capture start dev0 'my capture=1.pcap'",
            "expect error EBUSY capture start dev0 other.pcap",
            "traffic start t dev0 dev1 op=write size=3K mtu=1024 count=1",
            "traffic wait t",
            "capture stop dev0",
            "expect error EINVAL capture stop dev0",
            "expect error ENOENT capture start dev0 no/such/folder",
        ]
    )
    opcodes = subprocess.run(
        ["tshark", "-r", tmp_path / "my capture=1.pcap", "-Tfields", "-einfiniband.bth.opcode"],
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    assert opcodes.split() == ["6", "7", "9", "17"]
    assert f"captured {len(opcodes.splitlines())} frames" in result.stdout


def test_capture_that_cannot_be_written_fails_the_run(testpmd):
    result = testpmd(
        commands=["capture start dev0 /dev/full", "traffic start t dev0 dev1 count=100"], status=1
    )
    assert "No space left" in result.stderr


def test_check_and_replay_of_a_capture(testpmd, tmp_path):
    flow = ["traffic start t dev0 dev1 count=2", "traffic wait t"]
    testpmd(commands=["capture start dev0 good", *flow])
    last_line = testpmd(commands=["pcap check good"]).stdout.splitlines()[-1]
    assert re.fullmatch(r"\d+ frames, [1-9] RoCE, 0 bad", last_line)
    assert "RECV" in testpmd(commands=["pcap replay good side=192.0.2.2"]).stdout

    frames = bytearray((tmp_path / "good").read_bytes())
    frames[-1] ^= 1
    (tmp_path / "bad").write_bytes(frames)
    assert testpmd(commands=["pcap check bad"], status=1).stdout.endswith(" RoCE, 1 bad\n")
    testpmd(commands=["pcap check absent"], status=1)
    testpmd(commands=["pcap replay good side=192.0.2.9"], status=1)
