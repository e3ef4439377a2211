# SPDX-License-Identifier: BSD-3-Clause

roce_sources += files(
        'ack_timer.c',
        'answer.c',
        'board.c',
        'completer.c',
        'control.c',
        'datagram.c',
        'gaps.c',
        'hold.c',
        'notice.c',
        'outbox.c',
        'repair.c',
        'request_train.c',
        'requester.c',
        'responder.c',
        'responder_train.c',
        'scheduler.c',
        'stall.c',
        'throttle.c',
        'train.c',
        'window.c',
)
