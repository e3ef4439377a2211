# SPDX-License-Identifier: BSD-3-Clause

roce_sources += files(
        'keyed.c',
        'mr.c',
        'mr_map.c',
        'mw.c',
        'pd.c',
        'post.c',
)
