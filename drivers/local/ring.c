/* SPDX-License-Identifier: BSD-3-Clause */
/* Rings are made on first use, and get memory as traffic reaches it. */
#include <sys/mman.h>

#include "common/log.h"
#include "local.h"

#define FIRST_BACKING 4096u /* Enough for a peer that only ever gets our ARP. */
#define GROWTH 4

static off_t
ring_start(unsigned int sender, unsigned int receiver)
{
	RTE_BUILD_BUG_ON(sizeof(struct roce_shm_directory) > ROCE_SHM_RING_SIZE);
	return (1 + (off_t)sender * ROCE_LOCAL_MAX_MEMBERS + receiver) * ROCE_SHM_RING_SIZE;
}

static bool
succeeded(struct roce_shm_link *local, int ret)
{
	if (ret != 0 && !local->warned) {
		ROCE_LOG(WARNING, "%s cannot grow, so frames may be slow or lost: %s",
			 local->file.path, rte_strerror(-ret));
		local->warned = true;
	}
	return ret == 0;
}

static struct roce_shm_ring *
map_ring(struct roce_shm_link *local, off_t start)
{
	struct roce_shm_ring *ring = roce_shm_map(&local->file, start, ROCE_SHM_RING_SIZE);

	return succeeded(local, ring != NULL ? 0 : -ENOMEM) ? ring : NULL;
}

bool
roce_shm_inbound_open(struct roce_shm_link *local, unsigned int sender)
{
	struct roce_shm_ring *ring = map_ring(local, ring_start(sender, local->slot));
	struct roce_shm_inbound *in = &local->inbound[sender];

	if (ring == NULL)
		return false;
	in->next = in->tail = ring->head;
	in->ring = ring;
	return true;
}

bool
roce_shm_outbound_open(struct roce_shm_link *local, unsigned int receiver)
{
	struct roce_shm_set *senders = &local->directory->members[receiver].senders;
	off_t start = ring_start(local->slot, receiver);
	struct roce_shm_ring *ring;

	if (!succeeded(local, roce_shm_back(&local->file, start, FIRST_BACKING)))
		return false;
	ring = map_ring(local, start);
	if (ring == NULL)
		return false;
	if (!roce_shm_set_has(senders, local->slot)) {
		ring->head = ring->tail = sizeof(*ring);
		ring->backed = FIRST_BACKING;
		roce_shm_set_add(senders, local->slot);
	}
	local->outbound[receiver] = (struct roce_shm_outbound){
		.ring = ring,
		.tail = ring->tail,
		.limit = ring->head + ROCE_SHM_RING_SIZE,
		.backed = ring->backed,
	};
	return true;
}

bool
roce_shm_outbound_grow(struct roce_shm_link *local, unsigned int receiver, uint32_t needed)
{
	struct roce_shm_outbound *out = &local->outbound[receiver];
	uint32_t backed = RTE_MIN(GROWTH * out->backed, ROCE_SHM_RING_SIZE);

	if (needed > backed ||
	    !succeeded(local,
		       roce_shm_back(&local->file, ring_start(local->slot, receiver), backed)))
		return false;
	out->ring->backed = out->backed = backed;
	return true;
}

void
roce_shm_rings_close(struct roce_shm_link *local)
{
	for (unsigned int slot = 0; slot < ROCE_LOCAL_MAX_MEMBERS; slot++) {
		if (local->inbound[slot].ring != NULL)
			munmap(local->inbound[slot].ring, ROCE_SHM_RING_SIZE);
		if (local->outbound[slot].ring != NULL)
			munmap(local->outbound[slot].ring, ROCE_SHM_RING_SIZE);
	}
}
