# SPDX-License-Identifier: BSD-3-Clause

# NAME stands for test_NAME.c.
transport_tests = [
        'admission',
        'congestion',
        'errors',
        'faults_data',
        'faults_life',
        'faults_loss',
        'faults_port',
        'recovery',
        'requester',
        'responder',
        'train_twins',
        'trains',
        'unreliable',
]

scene = static_library('scene', 'scene.c', dependencies: test_dep)

foreach name : transport_tests
    test(name, executable('test_' + name, 'test_' + name + '.c',
                    link_with: scene,
                    dependencies: test_dep),
            suite: 'transport',
            timeout: 120)
endforeach
