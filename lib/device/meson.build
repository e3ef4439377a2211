# SPDX-License-Identifier: BSD-3-Clause

roce_sources += files(
        'address.c',
        'admit.c',
        'context.c',
        'counters.c',
        'device.c',
        'inspect.c',
        'link.c',
        'poll.c',
        'port.c',
        'receive.c',
        'telemetry.c',
)
