# SPDX-License-Identifier: BSD-3-Clause

test('perf_parts', executable('test_perf_parts', 'test_perf_parts.c',
                files('../../app/perf/buffers.c', '../../app/perf/run.c'),
                include_directories: include_directories('../../app/perf'),
                dependencies: [test_dep, app_common_dep]),
        suite: 'unit')
