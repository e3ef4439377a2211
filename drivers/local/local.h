/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_LOCAL_LOCAL_H
#define ROCE_LOCAL_LOCAL_H

/* One member's own state. */

#include "file.h"
#include "layout.h"

#define ROCE_SHM_BURST 32 /* The most frames that one receive gives. */

/* Our end of the ring from a peer. The thread that sleeps reads the atomic fields. */
struct roce_shm_inbound {
	struct roce_shm_ring *_Atomic ring; /* NULL until it is first needed. */
	_Atomic uint64_t next; /* The first record that has not been handed out. */
	uint64_t tail; /* As last read. */
	uint64_t fetched; /* Prefetched up to here. */
	uint64_t next_at_sweep;
};

/* Our end of the ring to a peer. */
struct roce_shm_outbound {
	struct roce_shm_ring *ring; /* NULL until it is first needed. */
	uint64_t tail; /* Ahead of the ring's during a burst. */
	uint64_t limit; /* The head as last read, a lap on. */
	uint64_t fetched; /* Prefetched up to here. */
	uint32_t backed;
	/* The peer is timed from when the ring is full until it has read all that. */
	bool slow;
	uint64_t full_tail;
	uint64_t full_time;
};

struct roce_shm_link {
	struct roce_link link;
	struct roce_shm_directory *directory;
	struct roce_shm_member *self; /* NULL until it has joined. */
	unsigned int slot;
	struct rte_mempool *views; /* Mbufs without buffers, to point at frames in rings. */
	struct roce_shm_inbound *lent; /* The ring that the last burst lies in, or NULL. */
	unsigned int first_polled; /* Moves on, so that no sender starves another. */
	unsigned int polls;
	struct roce_local_drops drops;
	struct roce_worker *worker; /* Counts the drops too, unless it is NULL. */
	struct roce_shm_inbound inbound[ROCE_LOCAL_MAX_MEMBERS];
	struct roce_shm_outbound outbound[ROCE_LOCAL_MAX_MEMBERS];
	atomic_bool woken;
	bool warned;
	struct roce_gid_attr address;
	struct roce_shm_file file;
};

static inline struct roce_shm_link *
roce_shm_link_of(const struct roce_link *link)
{
	return (struct roce_shm_link *)((uintptr_t)link - offsetof(struct roce_shm_link, link));
}

/* member.c. Leaving also undoes a join that failed. */
int roce_shm_join(struct roce_shm_link *local, const struct roce_local_conf *conf);
void roce_shm_leave(struct roce_shm_link *local);

/* ring.c. The first three return whether they could. */
bool roce_shm_inbound_open(struct roce_shm_link *local, unsigned int sender);
bool roce_shm_outbound_open(struct roce_shm_link *local, unsigned int receiver);
bool roce_shm_outbound_grow(struct roce_shm_link *local, unsigned int receiver, uint32_t needed);
void roce_shm_rings_close(struct roce_shm_link *local);

/* receive.c */
uint16_t roce_shm_rx(struct roce_link *link, uint16_t queue, struct rte_mbuf **frames,
		     uint16_t count);
bool roce_shm_has_frames(const struct roce_shm_link *local);

/* transmit.c */
uint16_t roce_shm_tx(struct roce_link *link, uint16_t queue, struct rte_mbuf **frames,
		     uint16_t count);

/* sleep.c */
void roce_shm_wait(struct roce_link *link, uint16_t queue, uint64_t deadline);
void roce_shm_wake(struct roce_link *link);
void roce_shm_rouse(struct roce_shm_member *member);

#endif
