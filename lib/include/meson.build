# SPDX-License-Identifier: BSD-3-Clause

roce_headers += files(
        'roce.h',
        'roce_addr.h',
        'roce_cm.h',
        'roce_common.h',
        'roce_counters.h',
        'roce_cq.h',
        'roce_dev.h',
        'roce_event.h',
        'roce_link.h',
        'roce_mbuf.h',
        'roce_mem.h',
        'roce_post.h',
        'roce_qp.h',
        'roce_sig.h',
        'roce_srq.h',
        'roce_stall.h',
)
