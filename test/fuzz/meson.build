# SPDX-License-Identifier: BSD-3-Clause

fuzz_common = files('fuzz.c', 'repair.c', 'steps.c', 'tap.c')
fuzz_targets = {
        'cm': files('cm_seeds.c', 'fuzz_cm.c'),
        'commands': files('confine.c', 'fuzz_commands.c'),
        'device': files('device_seeds.c', 'ends.c', 'fuzz_device.c', 'ledger.c', 'memory.c'),
        'host': files('fuzz_host.c'),
        'parser': files('fuzz_parser.c'),
}
fuzz_deps = test_deps + [replay_dep]

# Only './dev fuzz' configures for libFuzzer. Elsewhere the sources are there for lint.
if '-fsanitize=fuzzer-no-link' not in get_option('c_args')
    foreach name, own : fuzz_targets + {'common': fuzz_common}
        static_library('fuzz_' + name, own, include_directories: test_dir,
                dependencies: fuzz_deps, build_by_default: get_option('werror'))
    endforeach
    subdir_done()
endif

# The harness's own branches would only slow the search and mislead it.
unguided = ['-fno-sanitize=fuzzer-no-link']
fuzz_harness = static_library('fuzz_harness', fuzz_common, support_sources,
        c_args: unguided, include_directories: test_dir, dependencies: fuzz_deps)

# confine.c has a stand-in for each.
confined = []
foreach call : ['mmap', 'reader_run', 'roce_capture_start', 'roce_ethdev_open',
        'roce_link_system_random', 'roce_link_tsc_now', 'socket']
    confined += '-Wl,--wrap=' + call
endforeach
testpmd_lib = static_library('testpmd_commands', testpmd_commands, dependencies: replay_dep)

# Where address randomisation is wide, a PIE can land on the heap of clang 14's ASan.
fuzzer_args = ['-fsanitize=fuzzer', '-no-pie']
foreach name, own : fuzz_targets
    executable('fuzz-' + name, own, c_args: unguided, include_directories: test_dir,
            link_with: [fuzz_harness] + (name == 'commands' ? [testpmd_lib] : []),
            link_args: fuzzer_args + (name == 'commands' ? confined : []),
            dependencies: fuzz_deps)
endforeach
