# SPDX-License-Identifier: BSD-3-Clause

# NAME stands for test_NAME.c.
cm_tests = [
        'connect',
        'cycles',
        'datagrams',
        'recovery',
        'replay',
        'sim',
]

cm_rig = static_library('cm_rig', 'rig.c', dependencies: test_dep)

foreach name : cm_tests
    test('cm_' + name, executable('test_' + name, 'test_' + name + '.c',
                    link_with: cm_rig,
                    dependencies: test_dep),
            # Its 30 seeds take 40 s under the sanitizers.
            args: name == 'sim' and get_option('b_sanitize') != 'none' ? ['1', '10'] : [],
            workdir: meson.project_source_root(),
            suite: 'cm',
            timeout: 120)
endforeach
