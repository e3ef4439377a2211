# SPDX-License-Identifier: BSD-3-Clause

# They know only libibverbs. The Python tests start them under roce-run.
foreach name : ['lifecycle', 'verbs_calls']
    executable(name, name + '.c', 'rig.c',
            include_directories: test_dir,
            dependencies: [dependency('libibverbs'), dependency('cmocka'), dpdk, threads])
endforeach

executable('rdma_cm_calls', 'rdma_cm_calls.c',
        dependencies: [dependency('libibverbs'), dependency('librdmacm'), dependency('cmocka')])

# For the linters. Its test uses mpicc, since Open MPI may be installed after this is configured.
executable('allreduce', 'allreduce.c',
        dependencies: dependency('ompi-c', required: false, disabler: true, include_type: 'system'))
