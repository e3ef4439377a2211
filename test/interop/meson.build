# SPDX-License-Identifier: BSD-3-Clause

executable('native-rping', 'native_rping.c', 'rping_link.c', dependencies: app_common_dep)
executable('verbs-peer', 'verbs_peer.c', dependencies: dependency('libibverbs'))
