/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_SHARE_H
#define ROCE_SHARE_H

/**
 * @file
 * A link on a port that the application configures, starts and goes on using.
 */

#include <roce_link.h>

ROCE_API_BEGIN

/** How frames get between the port and the device. */
enum roce_share_mode {
	/** The application moves them all, with roce_share_rx() and roce_share_tx(). */
	ROCE_SHARE_BURSTS,
	/**
	 * Each worker uses an Rx and a Tx queue of the port, and flow rules bring UDP port 4791
	 * there. A port that takes no such rule is refused with ENOTSUP.
	 */
	ROCE_SHARE_QUEUES,
	/** The same without the rules: the application makes its own, or uses roce_share_rx(). */
	ROCE_SHARE_QUEUES_UNSTEERED,
};

/** How to share a port. Only `pool` must be set. */
struct roce_share_conf {
	/** Every frame that the device transmits is a direct mbuf of it, with one reference. */
	struct rte_mempool *pool;
	enum roce_share_mode mode; /**< Who moves the frames. */
	uint16_t nb_workers; /**< 0 for 1. */
	uint16_t first_queue; /**< With queues, worker N has the pair `first_queue` + N. */
	/** Largest IP packet. 0 for the port's, or less if that needs chains that it cannot send.
	 */
	uint16_t mtu;
	/** All zeros for the port's own. The application lets any other through its filter. */
	struct rte_ether_addr mac;
};

/**
 * Opens a link on a started port. It changes none of the port's settings but its flow rules, and
 * closing it, which must come before the port stops, removes those. Worker 0 calls
 * rte_eth_link_get_nowait() ten times a second.
 */
struct roce_link *roce_share_open(uint16_t port_id, const struct roce_share_conf *conf);

/**
 * Takes the device's frames out of a received burst, and queues each for the next poll of its
 * worker. Multicast that concerns both is copied. Any thread may call, in any mode.
 *
 * @param link From roce_share_open(), even if the device was opened on a wrapper of it.
 * @param dev Its device.
 * @param frames The rest are moved to the front, in order and unchanged, and stay the caller's.
 * @param count Any number.
 * @return How many are left.
 */
uint16_t roce_share_rx(struct roce_link *link, struct roce_dev *dev, struct rte_mbuf **frames,
		       uint16_t count);

/**
 * With ROCE_SHARE_BURSTS, takes frames that a worker has produced. The caller transmits or frees
 * them; one that is lost is a loss on the wire. One thread at a time may call for each worker.
 *
 * @param link From roce_share_open().
 * @param worker The worker's index.
 * @param frames Filled in.
 * @param room The most to take.
 * @return How many were taken.
 */
uint16_t roce_share_tx(struct roce_link *link, uint16_t worker, struct rte_mbuf **frames,
		       uint16_t room);

ROCE_API_END

#endif
