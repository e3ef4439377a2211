# SPDX-License-Identifier: BSD-3-Clause

verbs_front_sources += files(
        'folder.c',
        'open.c',
        'stat.c',
        'tree.c',
)
