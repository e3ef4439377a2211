# SPDX-License-Identifier: BSD-3-Clause

perf_sources = files(
        'bed.c',
        'buffers.c',
        'client.c',
        'compare.c',
        'connections.c',
        'control.c',
        'crew.c',
        'end.c',
        'frames.c',
        'guard.c',
        'objects.c',
        'options.c',
        'partner.c',
        'ports.c',
        'raw.c',
        'report.c',
        'requests.c',
        'rig.c',
        'run.c',
        'sample.c',
        'server.c',
        'traffic.c',
        'workload.c',
)
deps += cc.find_library('rte_net_ring')

if host_machine.cpu_family() == 'x86_64'
    avx512 = ['-mvpclmulqdq', '-mavx512bw', '-mavx512vl', '-mbmi2']
    foreach name, flags : {
            '128': [],
            '256': ['-mvpclmulqdq', '-mavx2', '-mbmi2'],
            '256_ternary': avx512,
            '512': avx512,
    }
        deps += declare_dependency(link_with: static_library('raw_path' + name, 'raw_path.c',
                c_args: flags + ['-mpclmul', '-mtune=generic', '-DRAW_PATH=raw_path_' + name,
                        '-DRAW_WIDTH=' + name.split('_')[0]],
                dependencies: app_common_dep.partial_dependency(compile_args: true,
                        includes: true)))
    endforeach
endif

# All but main(), which the tests share.
perf_dep = declare_dependency(link_with: static_library('perf', perf_sources, dependencies: deps),
        include_directories: include_directories('.'),
        dependencies: deps)
sources = files('main.c')
deps = [perf_dep]
