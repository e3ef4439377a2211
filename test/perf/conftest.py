# SPDX-License-Identifier: BSD-3-Clause
"""Fixtures for the tests of the measuring tools."""

import json

import pytest


@pytest.fixture
def plain_build(build):
    listed = json.loads((build / "meson-info/intro-buildoptions.json").read_text())
    options = {option["name"]: option["value"] for option in listed}
    if (options["b_sanitize"], options["optimization"]) != ("none", "3"):
        pytest.skip("only the plain build is measured")
