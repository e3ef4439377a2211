# SPDX-License-Identifier: BSD-3-Clause

foreach name : ['rxe', 'public']
    test('replay_' + name,
            executable('test_' + name, 'test_' + name + '.c', 'take.c',
                    dependencies: [test_dep, replay_dep]),
            workdir: meson.project_source_root(),
            suite: 'replay',
            timeout: 120)
endforeach

# For test_dissectors.py.
executable('record_traffic', 'record_traffic.c', dependencies: test_dep)
