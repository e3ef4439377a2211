/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_IMPAIR_H
#define ROCE_IMPAIR_H

/**
 * @file
 * A link that wraps another and loses, delays, reorders, duplicates and corrupts the frames that
 * it sends. To impair both directions, wrap both ends. Any thread may make these calls.
 *
 * Delayed frames leave when their queue is polled, and roce_link_wait() returns in time for that.
 * Closing the link sends those that are left.
 */

#include <roce_link.h>

ROCE_API_BEGIN

#define ROCE_IMPAIR_MAX_DELAY_NS UINT64_C(10000000000) /**< The longest delay: 10 seconds. */

/** What to do to frames. All zeros does nothing. Percentages are 0 to 100, and independent. */
struct roce_impair_conf {
	double loss_pct; /**< Frames that are never sent. */
	double reorder_pct; /**< Frames that are held back while later ones pass. */
	double duplicate_pct; /**< Frames that are sent a second time, a little later. */
	double corrupt_pct; /**< Frames that have one bit flipped. ARP, with no checksum, is spared.
			     */
	uint64_t delay_ns; /**< Added to every frame. */
	/** A reordered frame or a duplicate is late by up to this much more; 0 for 50 microseconds.
	 */
	uint64_t reorder_ns;
	uint64_t seed; /**< With the same seed, the same frames of a queue meet the same faults. */
	/** Memory for each queue's delayed frames, beyond which they are lost; 0 for 64 MiB. */
	uint64_t max_held_bytes;
};

/** What has been done since the link was wrapped, in frames, over all queues. */
struct roce_impair_counts {
	uint64_t frames; /**< Taken from the device. */
	uint64_t lost; /**< Dropped by `loss_pct`. */
	uint64_t delayed; /**< Held for `delay_ns`. */
	uint64_t reordered; /**< Held back by `reorder_pct`. */
	uint64_t duplicated; /**< Copied by `duplicate_pct`. */
	uint64_t corrupted; /**< Changed by `corrupt_pct`. */
	uint64_t overflowed; /**< Dropped for want of memory to hold them. */
	uint64_t held; /**< Waiting to leave now. */
};

/**
 * Wraps a link, which it then owns, and closes on failure.
 *
 * @param inner Any link. NULL is passed through with its rte_errno.
 * @param conf NULL to do nothing until roce_impair_set().
 */
struct roce_link *roce_impair_wrap(struct roce_link *inner, const struct roce_impair_conf *conf);

/**
 * Changes the impairment and starts again from the seed. Frames already held keep their time.
 *
 * @return 0 or -EINVAL, as for the next two.
 */
int roce_impair_set(struct roce_link *link, const struct roce_impair_conf *conf);

/** Reads the impairment as it was last given. */
int roce_impair_get(struct roce_link *link, struct roce_impair_conf *conf);

/** Reads the counts. */
int roce_impair_read_counts(struct roce_link *link, struct roce_impair_counts *counts);

ROCE_API_END

#endif
