/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_QUEUE_RING_H
#define ROCE_QUEUE_RING_H

/* A single-threaded ring of equal entries, used in place. Its indices run freely. */

#include <roce_common.h>

struct roce_ring {
	uint8_t *entries;
	uint32_t head; /* the next entry to fill */
	uint32_t tail; /* the oldest entry in use */
	uint32_t mask;
	uint32_t stride;
	uint32_t depth; /* at most mask + 1 */
	bool owns_entries;
};

static inline void *
roce_ring_at(const struct roce_ring *ring, uint32_t index)
{
	return ring->entries + (size_t)(index & ring->mask) * ring->stride;
}

static inline uint32_t
roce_ring_used(const struct roce_ring *ring)
{
	return ring->head - ring->tail;
}

static inline uint32_t
roce_ring_room(const struct roce_ring *ring)
{
	return ring->depth - roce_ring_used(ring);
}

/* The bytes that a ring needs: whole cache lines. */
size_t roce_ring_size(uint32_t depth, uint32_t stride);

/* Makes a ring in memory that stays the caller's. */
void roce_ring_init_in(struct roce_ring *ring, void *memory, uint32_t depth, uint32_t stride);

int roce_ring_init(struct roce_ring *ring, uint32_t depth, uint32_t stride);
void roce_ring_fini(struct roce_ring *ring);

/* Makes an empty ring to replace `from`, or refuses a depth that its entries would not fit. */
int roce_ring_init_for(struct roce_ring *to, const struct roce_ring *from, uint32_t depth);

/* Moves `ring` into the memory of `successor`, keeping its entries and indices. */
void roce_ring_replace(struct roce_ring *ring, struct roce_ring *successor);

/* Both of those. */
int roce_ring_resize(struct roce_ring *ring, uint32_t depth);

#endif
