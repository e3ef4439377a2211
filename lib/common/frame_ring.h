/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_COMMON_FRAME_RING_H
#define ROCE_COMMON_FRAME_RING_H

/* Rings of mbufs with one consumer. rte_ring_create() takes a memzone and a name that is unique. */

#include <rte_mbuf.h>
#include <rte_ring.h>

#include "common/alloc.h"

/* `size` is a power of two. */
static inline struct rte_ring *
roce_frame_ring_create(unsigned int size)
{
	struct rte_ring *ring = roce_alloc(rte_ring_get_memsize(size), "a ring of frames");

	if (ring != NULL)
		rte_ring_init(ring, "roce_frames", size, RING_F_SC_DEQ);
	return ring;
}

/* Frees a ring and the frames in it. NULL is ignored. */
static inline void
roce_frame_ring_free(struct rte_ring *ring)
{
	void *frame;

	while (ring != NULL && rte_ring_dequeue(ring, &frame) == 0)
		rte_pktmbuf_free(frame);
	free(ring);
}

#endif
