# SPDX-License-Identifier: BSD-3-Clause

executable('roce-soak', 'connection.c', 'leaks.c', 'main.c', 'member.c', 'round.c',
        dependencies: [test_dep, app_common_dep])
