# SPDX-License-Identifier: BSD-3-Clause

# Sorted, one to a line.
support_sources = files(
        'eal.c',
        'echo.c',
        'host_rig.c',
        'keys.c',
        'packet.c',
        'pair.c',
        'vdev.c',
        'vnet.c',
        'vnet_fabric.c',
        'vnet_link.c',
)
