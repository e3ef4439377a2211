# SPDX-License-Identifier: BSD-3-Clause

roce_public_dirs += include_directories('.')
roce_headers += files('roce_local.h')
roce_sources += files(
        'file.c',
        'link.c',
        'member.c',
        'receive.c',
        'ring.c',
        'sleep.c',
        'transmit.c',
)
