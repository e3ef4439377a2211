# SPDX-License-Identifier: BSD-3-Clause

roce_sources += files(
        'complete.c',
        'cq.c',
        'event.c',
        'inquiry.c',
        'mbuf.c',
        'object.c',
        'path.c',
        'ring.c',
        'timer.c',
        'worker.c',
        'wqe.c',
)
