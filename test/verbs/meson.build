# SPDX-License-Identifier: BSD-3-Clause

# They know only libibverbs. The Python tests start them under roce-run.
foreach name : ['lifecycle', 'verbs_calls']
    executable(name, name + '.c', 'rig.c',
            include_directories: test_dir,
            dependencies: [dependency('libibverbs'), dependency('cmocka'), dpdk, threads])
endforeach

executable('rdma_cm_calls', 'rdma_cm_calls.c',
        dependencies: [dependency('libibverbs'), dependency('librdmacm'), dependency('cmocka')])
