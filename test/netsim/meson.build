# SPDX-License-Identifier: BSD-3-Clause

netsim = executable('roce-netsim',
        files('flow.c', 'main.c', 'report.c', 'scenarios.c', 'trial.c'),
        dependencies: [test_dep, app_common_dep])

# Each must meet its targets.
netsim_checks = {
        'incast': ['incast'],
        'loss': ['loss', '--recovery=selective'],
        'mice': ['mice'],
        'permutation': ['permutation', '--nodes=32'],
        'tail': ['tail', '--recovery=selective'],
}
foreach name, args : netsim_checks
    test('netsim_' + name, netsim, args: ['--check', args], suite: 'netsim', timeout: 120)
endforeach
