# SPDX-License-Identifier: BSD-3-Clause

test('perf_parts', executable('test_perf_parts', 'test_perf_parts.c',
                dependencies: [test_dep, perf_dep]),
        suite: 'unit')

stream = static_library('stream', 'stream.c', dependencies: perf_dep)

executable('count-instructions', 'count_instructions.c', link_with: stream, dependencies: perf_dep)

test('time_mbufs', executable('time-mbufs', 'time_mbufs.c',
                link_with: stream,
                dependencies: perf_dep),
        args: '--quick',
        suite: 'unit')
