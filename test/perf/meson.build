# SPDX-License-Identifier: BSD-3-Clause

test('perf_parts', executable('test_perf_parts', 'test_perf_parts.c',
                dependencies: [test_dep, perf_dep]),
        suite: 'unit')

executable('count-instructions', 'count_instructions.c', dependencies: perf_dep)
