# SPDX-License-Identifier: BSD-3-Clause

verbs_front_sources += files(
        'address.c',
        'command.c',
        'connect.c',
        'descriptor.c',
        'event.c',
        'host.c',
        'id.c',
        'multicast.c',
        'port.c',
        'redial.c',
        'service.c',
        'watch.c',
)
