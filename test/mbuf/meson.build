# SPDX-License-Identifier: BSD-3-Clause

mbuf_rig = static_library('mbuf_rig', 'rig.c', link_with: scene, dependencies: test_dep)

foreach name : ['messages', 'ownership', 'region']
    test('mbuf_' + name, executable('test_' + name, 'test_' + name + '.c',
                    link_with: [mbuf_rig, scene],
                    dependencies: test_dep),
            suite: 'transport')
endforeach
