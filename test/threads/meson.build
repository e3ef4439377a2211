# SPDX-License-Identifier: BSD-3-Clause

# Without the support library, so that the ThreadSanitizer pass has less to build.
test('lcores',
        executable('test_lcores', 'chores.c', 'connection.c', 'crew.c', 'datagrams.c', 'revoke.c',
                'test_lcores.c', 'traffic.c', 'wire.c', '../support/eal.c',
                include_directories: test_dir,
                dependencies: test_deps),
        suite: 'threads',
        timeout: 300)
