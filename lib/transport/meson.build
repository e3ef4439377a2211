# SPDX-License-Identifier: BSD-3-Clause

roce_sources += files(
        'answer.c',
        'completer.c',
        'control.c',
        'datagram.c',
        'outbox.c',
        'requester.c',
        'responder.c',
        'scheduler.c',
)
