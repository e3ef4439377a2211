# SPDX-License-Identifier: BSD-3-Clause
"""The benchmark matrix behind ./dev bench."""
