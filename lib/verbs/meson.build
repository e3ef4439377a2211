# SPDX-License-Identifier: BSD-3-Clause

roce_sources += files(
        'ah.c',
        'ah_reply.c',
        'cq.c',
        'keyed.c',
        'mcast.c',
        'mr.c',
        'mr_map.c',
        'mr_pool.c',
        'mw.c',
        'pd.c',
        'post_recv.c',
        'post_send.c',
        'qp.c',
        'qp_connect.c',
        'qp_modify.c',
        'qp_state.c',
        'qp_table.c',
        'srq.c',
)
