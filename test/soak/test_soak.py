# SPDX-License-Identifier: BSD-3-Clause
"""A short soak."""

import re
import subprocess


def test_soak(build):
    command = [build / "test/soak/roce-soak", *"--seconds 2 --members 3 --calm-ms 200".split()]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stdout + result.stderr
    assert re.search(r" [1-9]\d* faults, [1-9]\d* connections, [1-9]\d* kills", result.stdout)
    assert re.search(r"member 0 saw [1-9]", result.stdout)
