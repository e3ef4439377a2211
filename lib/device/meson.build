# SPDX-License-Identifier: BSD-3-Clause

roce_sources += files(
        'address.c',
        'link.c',
        'poll.c',
        'receive.c',
)
