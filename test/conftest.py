# SPDX-License-Identifier: BSD-3-Clause
"""Fixtures for all Python tests."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session")
def build():
    """The Meson build folder under test: ROCE_BUILD, or else build/."""
    folder = Path(os.environ.get("ROCE_BUILD", ROOT / "build")).resolve()
    if not (folder / "build.ninja").exists():
        pytest.fail(f"{folder} is not a build folder: run ./dev build, or set ROCE_BUILD")
    return folder
