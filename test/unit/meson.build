# SPDX-License-Identifier: BSD-3-Clause

# NAME stands for test_NAME.c. Sorted, one to a line, so that additions merge.
unit_tests = [
        'address',
        'ah',
        'capture',
        'control',
        'cq',
        'device',
        'ethdev',
        'fabric',
        'fast_reg',
        'gid_table',
        'group',
        'icrc',
        'iface',
        'impair',
        'key',
        'key_threads',
        'link',
        'local',
        'local_processes',
        'mcast',
        'mr',
        'mw',
        'neighbour',
        'parse',
        'ports',
        'qp',
        'qp_state',
        'rate_limit',
        'scale',
        'sig',
        'sig_layout',
        'srq',
        'stall',
        'timer',
]

foreach name : unit_tests
    test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: test_dep),
            suite: 'unit',
            timeout: 120)
endforeach
