# SPDX-License-Identifier: BSD-3-Clause
"""Fixtures for programs that run under roce-run."""

from runner import roce_run_fixture  # noqa: F401
