# SPDX-License-Identifier: BSD-3-Clause
"""Verified traffic over impaired links."""

import re

import pytest

BAD_LINK = "--loss 1 --delay-us 20 --reorder 1 --duplicate 1 --corrupt 0.5 --seed 5".split()
FAULTS = ["lost", "delayed", "reordered", "duplicated", "corrupted"]


@pytest.mark.parametrize(
    "switch, features", [([], "selective,ecn"), (["--go-back-n", "--no-ecn"], "none")]
)
def test_every_byte_arrives(testpmd, switch, features):
    flows = {"write": "size=20K", "send": "size=20K", "read": "size=20K", "fadd": ""}
    commands = [
        *[f"traffic start {op} dev0 dev1 op={op} {size} count=100" for op, size in flows.items()],
        *[f"expect output verified=100 traffic wait {op}" for op in flows],
        f"expect output features={features} dev query dev1",
        "counters wait dev1 rx_drop_icrc timeout=0",
        "impair show",
    ]
    report = testpmd(*BAD_LINK, *switch, commands=commands).stdout
    shown = re.findall(r"^dev\d: loss=1 .* seed=(\d+)\n(.*)", report, re.MULTILINE)
    assert [seed for seed, _ in shown] == ["5", "6"]
    for _, counts in shown:
        assert re.findall(r"(\w+)=[1-9]", counts)[:6] == ["frames", *FAULTS]


def test_a_bad_value_is_named(testpmd):
    assert "--corrupt '5%' is not a percentage" in testpmd("--corrupt", "5%", status=2).stderr
