/* SPDX-License-Identifier: BSD-3-Clause */
#include "queue/ring.h"
#include "common/alloc.h"

size_t
roce_ring_size(uint32_t depth, uint32_t stride)
{
	return RTE_CACHE_LINE_ROUNDUP((size_t)rte_align32pow2(depth) * stride);
}

void
roce_ring_init_in(struct roce_ring *ring, void *memory, uint32_t depth, uint32_t stride)
{
	*ring = (struct roce_ring){
		.entries = memory,
		.mask = rte_align32pow2(depth) - 1,
		.stride = stride,
		.depth = depth,
	};
}

int
roce_ring_init(struct roce_ring *ring, uint32_t depth, uint32_t stride)
{
	/* Not zeroed, so that a page of it costs nothing before it is used. */
	void *memory = roce_alloc(roce_ring_size(depth, stride), "a queue");

	if (memory == NULL)
		return -ENOMEM;
	roce_ring_init_in(ring, memory, depth, stride);
	ring->owns_entries = true;
	return 0;
}

void
roce_ring_fini(struct roce_ring *ring)
{
	if (ring->owns_entries)
		free(ring->entries);
}

int
roce_ring_init_for(struct roce_ring *to, const struct roce_ring *from, uint32_t depth)
{
	if (depth < roce_ring_used(from))
		return ROCE_REFUSE(EINVAL, "a depth of %u is less than the %u entries in the queue",
				   depth, roce_ring_used(from));
	return roce_ring_init(to, depth, from->stride);
}

void
roce_ring_replace(struct roce_ring *ring, struct roce_ring *successor)
{
	for (uint32_t index = ring->tail; index != ring->head; index++)
		memcpy(roce_ring_at(successor, index), roce_ring_at(ring, index), ring->stride);
	successor->tail = ring->tail;
	successor->head = ring->head;
	roce_ring_fini(ring);
	*ring = *successor;
}

int
roce_ring_resize(struct roce_ring *ring, uint32_t depth)
{
	struct roce_ring successor;
	int ret = roce_ring_init_for(&successor, ring, depth);

	if (ret == 0)
		roce_ring_replace(ring, &successor);
	return ret;
}
