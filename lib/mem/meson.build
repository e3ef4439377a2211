# SPDX-License-Identifier: BSD-3-Clause

roce_sources += files(
        'access.c',
        'key.c',
        'null.c',
        'pieces.c',
        'probe.c',
        'sgl.c',
        'sig.c',
        'sig_conf.c',
        'sig_field.c',
        'validity.c',
        'window.c',
)
