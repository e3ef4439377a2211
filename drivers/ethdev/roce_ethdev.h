/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_ETHDEV_H
#define ROCE_ETHDEV_H

/**
 * @file
 * The poll-mode driver: a link on a DPDK Ethernet port.
 */

#include <roce_link.h>

ROCE_API_BEGIN

/** How to set up a port. All zeros will do. */
struct roce_ethdev_conf {
	/**
	 * 0 for 1. Each gets a queue pair if the port has that many and RSS. Otherwise they share
	 * one, from which worker 0 receives for all.
	 */
	uint16_t nb_workers;
	/** Largest IP packet. 0 keeps the port's; 4200 carries path MTU 4096. */
	uint16_t mtu;
	uint16_t nb_desc; /**< Descriptors of each queue; 0 for 1024, within the port's limits. */
	struct rte_mempool *pool; /**< NULL to have one made on the port's NUMA socket. */
	uint32_t nb_mbufs; /**< Size of that pool; 0 to fit the queues. */
	struct rte_ether_addr mac; /**< All zeros for the port's own. */
};

/**
 * Configures and starts a stopped port. Closing the link stops the port; a `net_af_packet` or
 * virtio port, which cannot start afresh, is removed too. The link's MTU is one that the port
 * really carries: asking for more gives EINVAL. A kernel interface under it keeps its settings.
 *
 * @param port_id A port that nothing else uses.
 * @param conf NULL for the defaults.
 */
struct roce_link *roce_ethdev_open(uint16_t port_id, const struct roce_ethdev_conf *conf);

/** What a port may be asked for besides. One that lacks it is refused with ENOTSUP. */
struct roce_ethdev_options {
	/** Lets roce_link_wait() sleep until the port's Rx interrupt. */
	bool rx_interrupts;
	/** A bit for each VLAN priority, 0 to 7, on which to send and obey PFC pause frames. */
	uint8_t pfc_priorities;
};

/**
 * roce_ethdev_open(), with options.
 *
 * @param port_id A port that nothing else uses.
 * @param conf NULL for the defaults.
 * @param options NULL for none.
 */
struct roce_link *roce_ethdev_open_with(uint16_t port_id, const struct roce_ethdev_conf *conf,
					const struct roce_ethdev_options *options);

/**
 * Makes two `net_ring` ports joined to each other, with one pool, and opens both. Closing the
 * second link of the two removes the ports. Each worker has a ring to its namesake at the far end.
 *
 * @param conf NULL for the defaults, but an `mtu` of 0 means 4200 and `mac` is ignored.
 * @param links Filled in.
 */
int roce_ethdev_ring_pair(const struct roce_ethdev_conf *conf, struct roce_link *links[2]);

ROCE_API_END

#endif
