/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_ETHDEV_TRAITS_H
#define ROCE_ETHDEV_TRAITS_H

/* What a port really does. For a NIC that is its dev_info; DPDK's software ports differ. */

#include <rte_ethdev.h>

#include "kernel_iface.h"

/* What a frame has besides its IP packet. No port hands over the FCS. */
#define ROCE_FRAME_OVERHEAD (RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN)

struct roce_port_traits {
	uint32_t default_mtu;
	uint32_t max_mtu;
	char mtu_limit[128]; /* What sets max_mtu, and how to raise it. */
	uint32_t min_data_room; /* Bytes that the driver demands of every mbuf. */
	uint16_t fixed_queues; /* If not 0, frames arrive on that many queues whatever we ask. */
	uint16_t max_segments; /* Of a frame to transmit. */
	bool hardware; /* It is on a real bus: it does DMA, and keeps its queues full of mbufs. */
	bool needs_set_mtu; /* Its configuration may not reach the device; ena's and mlx5's do not.
			     */
	bool hides_vlans; /* It gets tagged frames only if their VLAN is listed, or if promiscuous.
			   */
	bool slow_link_query; /* It is a firmware command (ice) or a system call (mlx5). */
	bool software; /* It has no line rate or MTU setting, and takes chained mbufs. */
	bool writes_iface; /* A start sets its interface's flags and MAC address. */
	bool single_use; /* It is not fit to start again after a stop, so it is removed. */
	bool stop_races; /* A stop is unsafe while DPDK's interrupt thread is in the driver. */
	struct roce_kernel_iface iface;
};

/* Fills in both. The caller closes `traits->iface`, also after a failure. */
int roce_port_traits_read(uint16_t port_id, struct rte_eth_dev_info *info,
			  struct roce_port_traits *traits);

/* Lowers the largest MTU, and says what does. */
void roce_port_limit_mtu(struct roce_port_traits *traits, uint32_t mtu, const char *format, ...)
	__rte_format_printf(3, 4);

#endif
