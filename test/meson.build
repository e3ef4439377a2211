# SPDX-License-Identifier: BSD-3-Clause

test_deps = [roce_internal_dep, dependency('cmocka'), dependency('zlib'), pcap]
test_dir = include_directories('.')

subdir('support')

# For every C test. Helpers are included as "support/NAME.h".
test_dep = declare_dependency(include_directories: test_dir,
        link_with: static_library('support', support_sources,
                include_directories: test_dir,
                dependencies: test_deps),
        dependencies: test_deps)

# Sorted, one to a line.
subdir('cm')
subdir('fuzz')
subdir('interop')
subdir('netsim')
subdir('perf')
subdir('ports')
subdir('replay')
subdir('sim')
subdir('soak')
subdir('threads')
subdir('transport')
subdir('unit')
subdir('verbs')

# It plays on the transport tests' scenes.
subdir('mbuf')
