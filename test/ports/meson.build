# SPDX-License-Identifier: BSD-3-Clause

# For each test: its further sources, and the DPDK calls that its mock stands in for.
port_tests = {
    'nic': [['mock_nic.c'], [
            'rte_bus_name',
            'rte_eth_dev_configure',
            'rte_eth_dev_flow_ctrl_get',
            'rte_eth_dev_info_get',
            'rte_eth_dev_priority_flow_ctrl_set',
            'rte_eth_dev_set_mtu',
            'rte_eth_promiscuous_enable',
            'rte_eth_rx_queue_setup',
    ]],
    'share': [['host_app.c', 'mock_flow.c', 'talk.c'], [
            'rte_eth_dev_conf_get',
            'rte_flow_create',
            'rte_flow_destroy',
    ]],
    'sleep': [['talk.c'], []],
}

foreach name, parts : port_tests
    wraps = []
    foreach call : parts[1]
        wraps += '-Wl,--wrap=' + call
    endforeach
    test('port_' + name,
            executable('test_' + name, 'test_' + name + '.c', parts[0],
                    link_args: wraps,
                    dependencies: test_dep),
            suite: 'unit',
            timeout: 120)
endforeach
