# SPDX-License-Identifier: BSD-3-Clause

roce_sources += files(
        'arp.c',
        'claim.c',
        'echo.c',
        'gid_table.c',
        'group.c',
        'input.c',
        'ndisc.c',
        'neighbour.c',
        'net.c',
        'report.c',
        'resolve.c',
        'route.c',
        'send.c',
        'text.c',
)
