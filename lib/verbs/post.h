/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_VERBS_POST_H
#define ROCE_VERBS_POST_H

/* What posting sends and posting receives share. */

#include "common/log.h"
#include "queue/qp.h"

/* A full queue is back-pressure, which a busy program meets all the time. */
static inline unsigned int
roce_post_fit(const struct roce_ring *ring, unsigned int count)
{
	if (likely(count <= roce_ring_room(ring)))
		return count;
	ROCE_LOG(DEBUG, "post: the queue is full at its depth of %u", ring->depth);
	rte_errno = ENOMEM;
	return roce_ring_room(ring);
}

/* Returns the total length. */
static __rte_always_inline uint64_t
roce_copy_sges(struct ibv_sge *to, const struct ibv_sge *from, uint32_t count)
{
	uint64_t length = 0;

	if (likely(count == 1)) {
		/* Field by field, as the caller has probably just stored them. */
		to->addr = from->addr;
		to->length = from->length;
		to->lkey = from->lkey;
		return from->length;
	}
	for (uint32_t i = 0; i < count; i++) {
		to[i] = from[i];
		length += from[i].length;
	}
	return length;
}

#endif
