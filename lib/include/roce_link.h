/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_LINK_H
#define ROCE_LINK_H

/**
 * @file
 * The link table: a device's only way to frames, time and randomness.
 *
 * A driver embeds a struct roce_link in its own state and fills it. Most programs get one from
 * roce_ethdev_open().
 */

#include <sys/types.h> /* DPDK 22.11 uses ssize_t, which -std=c11 leaves undefined. */

#include <rte_mbuf.h>

#include <roce_common.h>

ROCE_API_BEGIN

/** What a link reports about its medium. */
struct roce_link_state {
	bool up; /**< Frames can flow. */
	uint32_t speed_mbps; /**< Line rate, or 0 if unknown. */
};

/** A driver's calls. A queue is only ever used by the worker of the same number. */
struct roce_link_ops {
	/** Receives up to @p count frames, which may be chained. The caller frees them. */
	uint16_t (*rx)(struct roce_link *link, uint16_t queue, struct rte_mbuf **frames,
		       uint16_t count);
	/** Takes the first frames of @p frames, possibly none, and returns how many. */
	uint16_t (*tx)(struct roce_link *link, uint16_t queue, struct rte_mbuf **frames,
		       uint16_t count);
	/** Monotonic nanoseconds. Any thread may call. */
	uint64_t (*now)(struct roce_link *link);
	/** Fills a buffer with unpredictable bytes. Any thread may call. */
	void (*random)(struct roce_link *link, void *buffer, size_t length);
	/** Optional: a link without it is always up. Any thread may call. */
	struct roce_link_state (*state)(struct roce_link *link);
	/** Optional: replaces the multicast addresses to receive. Returns 0 or a negative errno. */
	int (*set_multicast)(struct roce_link *link, const struct rte_ether_addr *addresses,
			     uint32_t count);
	/** Optional, with `wake`: see roce_link_wait(). */
	void (*wait)(struct roce_link *link, uint16_t queue, uint64_t deadline);
	/** Optional, with `wait`: see roce_link_wake(). */
	void (*wake)(struct roce_link *link);
	/** Optional: releases the link and everything it made. */
	void (*close)(struct roce_link *link);
};

/** A link. Its fields do not change while a device has it. */
struct roce_link {
	const struct roce_link_ops *ops; /**< The driver. */
	/** Frames to transmit come from here; they are chained if an mbuf is too small. */
	struct rte_mempool *pool;
	struct rte_ether_addr mac; /**< Source address of every frame. */
	uint16_t mtu; /**< Largest IP packet, as an interface's MTU. */
	uint16_t nb_queues; /**< The device gets as many workers: 1 to ROCE_MAX_WORKERS. */
	/** `tx` heeds reference counts and leaves frames as they are, so RC need not copy mbufs. */
	bool takes_shared_mbufs;
};

/** The `now` call for a link on real time: the TSC, in nanoseconds. */
uint64_t roce_link_tsc_now(struct roce_link *link);

/** The `random` call for a link on a real network: getrandom(2). */
void roce_link_system_random(struct roce_link *link, void *buffer, size_t length);

/**
 * Sleeps until a queue has a frame, roce_link_wake() is called or a deadline passes. It may return
 * sooner: a link that cannot sleep naps for 50 microseconds. A frame or a wake that came before
 * the call ends it at once. One thread at a time may wait on a queue, and another may use the
 * queue meanwhile; a frame which that one takes need not end the wait. Poll the queue
 * between two waits: a port with Rx interrupts does not sleep otherwise.
 *
 * @param link Any link.
 * @param queue The index of the worker.
 * @param deadline From roce_worker_deadline(), or ROCE_NEVER.
 */
void roce_link_wait(struct roce_link *link, uint16_t queue, uint64_t deadline);

/** Ends the current roce_link_wait() on each queue, or else the next. Any thread may call. */
void roce_link_wake(struct roce_link *link);

/** Closes a link that no device has taken. NULL is ignored. */
void roce_link_close(struct roce_link *link);

ROCE_API_END

#endif
