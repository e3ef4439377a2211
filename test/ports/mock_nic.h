/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TEST_MOCK_NIC_H
#define TEST_MOCK_NIC_H

/* Makes net_null answer as a PCI driver of DPDK 22.11 does, through calls wrapped at link time. */

#include <rte_ethdev.h>

struct mock_nic {
	/* How it behaves. */
	const char *driver;
	uint16_t frame_overhead; /* A buffer needs this beside the MTU, or else Rx scatter. */
	uint16_t max_segments;
	uint64_t rx_capabilities;
	uint32_t flags;
	int pfc_result;

	/* What it was told. */
	struct rte_eth_conf conf;
	uint16_t device_mtu; /* Only rte_eth_dev_set_mtu() changes it. */
	uint16_t nb_rx_desc;
	bool promiscuous;
	uint8_t paused_priorities;
	struct rte_eth_fc_conf pause;
};

#define MOCK_HIGH_WATER 128

extern struct mock_nic mock_nic;

#endif
