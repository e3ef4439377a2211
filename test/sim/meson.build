# SPDX-License-Identifier: BSD-3-Clause

sim_sources = files(
        'check.c',
        'control.c',
        'cpu.c',
        'main.c',
        'memory.c',
        'misuse.c',
        'order.c',
        'post.c',
        'view.c',
        'workload.c',
        'world.c',
)

sim = executable('roce-sim', sim_sources,
        dependencies: test_dep,
        link_args: '-Wl,--wrap=rte_cpu_get_flag_enabled')

test('sim', sim,
        suite: 'sim',
        timeout: 120)
