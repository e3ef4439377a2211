# SPDX-License-Identifier: BSD-3-Clause
"""The emulator itself."""

import re
import subprocess

import guest

ROM_SIZE, RESET_VECTOR = 0x10000, 0xFFF0
# lock add word [0], 0, which is how Linux makes a full barrier; then out 0xf4, al
BARRIER_AND_EXIT = bytes.fromhex("f0 83 06 0000 00  e6 f4")


def test_the_guests_barriers_are_kept(tmp_path):
    rom, log = tmp_path / "rom", tmp_path / "translated"
    rom.write_bytes((bytes(RESET_VECTOR) + BARRIER_AND_EXIT).ljust(ROM_SIZE, b"\0"))
    options = ["-bios", rom, "-device", "isa-debug-exit,iobase=0xf4", "-d", "op", "-D", log]
    subprocess.run(guest.MACHINE + options, timeout=60)
    assert re.search(r"call atomic_\w*add", log.read_text())
