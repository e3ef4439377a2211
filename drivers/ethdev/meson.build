# SPDX-License-Identifier: BSD-3-Clause

roce_public_dirs += include_directories('.')
roce_headers += files('roce_ethdev.h', 'roce_iface.h', 'roce_share.h')
roce_sources += files(
        'iface.c',
        'iface_address.c',
        'iface_socket.c',
        'intr_thread.c',
        'kernel_iface.c',
        'pfc.c',
        'pool.c',
        'port.c',
        'ring_pair.c',
        'setup.c',
        'share.c',
        'share_setup.c',
        'sleep.c',
        'steer.c',
        'traits.c',
)
# libdpdk.pc names no drivers.
roce_deps += cc.find_library('rte_net_ring', dirs: dpdk.get_variable('libdir'))
