# SPDX-License-Identifier: BSD-3-Clause

sim_sources = files(
        'check.c',
        'control.c',
        'main.c',
        'memory.c',
        'misuse.c',
        'post.c',
        'view.c',
        'workload.c',
        'world.c',
)

test('sim', executable('roce-sim', sim_sources, dependencies: test_dep),
        suite: 'sim',
        timeout: 120)
