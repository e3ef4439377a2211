# SPDX-License-Identifier: BSD-3-Clause

roce_sources += files(
        'active.c',
        'address.c',
        'channel.c',
        'event.c',
        'listen.c',
        'lookup.c',
        'manager.c',
        'passive.c',
        'qp.c',
        'request.c',
        'table.c',
        'teardown.c',
)
