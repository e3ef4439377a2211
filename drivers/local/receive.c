/* SPDX-License-Identifier: BSD-3-Clause */
/* Hands out frames where they lie. A burst comes from one ring, and goes back at the next call. */
#include "local.h"

#define SWEEP_POLLS 16384 /* A sender that is silent for so many polls is no longer polled. */
#define FETCH_AHEAD 1024u /* Bytes. Prefetches beyond the CPU's miss buffers are dropped. */
#define EAGER_LINES 4 /* A small message and the ACK behind it. */
#define SMALL_FRAME 256

static inline struct roce_shm_ring *
ring_of(const struct roce_shm_inbound *in)
{
	return atomic_load_explicit(&in->ring, memory_order_acquire);
}

static inline uint64_t
next_of(const struct roce_shm_inbound *in)
{
	return atomic_load_explicit(&in->next, memory_order_relaxed);
}

static bool
is_empty(const struct roce_shm_inbound *in)
{
	return ring_of(in) != NULL && ring_of(in)->tail <= next_of(in);
}

bool
roce_shm_has_frames(const struct roce_shm_link *local)
{
	ROCE_SHM_FOREACH(sender, &local->self->calling)
		if (!is_empty(&local->inbound[sender]))
			return true;
	return false;
}

static __rte_noinline void
drop_silent_senders(struct roce_shm_link *local)
{
	struct roce_shm_set *calling = &local->self->calling;

	ROCE_SHM_FOREACH(sender, calling) {
		struct roce_shm_inbound *in = &local->inbound[sender];

		if (in->next_at_sweep == next_of(in)) {
			roce_shm_set_remove(calling, sender);
			/* It may have sent just now, and seen that it was still in the set. */
			if (!is_empty(in)) {
				roce_shm_set_add(calling, sender);
				roce_shm_rouse(local->self);
			}
		}
		in->next_at_sweep = next_of(in);
	}
}

/* Small records lie close, so the next ones can be fetched before their places are known. */
static inline void
fetch_ahead(struct roce_shm_inbound *in, struct roce_shm_ring *ring, uint64_t next)
{
	uint64_t end = RTE_MIN(next + FETCH_AHEAD, in->tail);
	uint64_t at = RTE_MAX(in->fetched, next);

	for (; at < end; at += ROCE_SHM_LINE)
		rte_prefetch0(roce_shm_at(ring, at));
	in->fetched = at;
}

static inline uint16_t
read_ring(struct roce_shm_link *local, struct roce_shm_inbound *in, struct rte_mbuf **frames,
	  uint16_t count)
{
	struct roce_shm_ring *ring = ring_of(in);
	uint64_t next = next_of(in);
	struct {
		char *start;
		struct roce_shm_record record;
	} found[ROCE_SHM_BURST];
	uint16_t nb_found = 0;

	fetch_ahead(in, ring, next);
	while (nb_found < count && next < in->tail) {
		struct roce_shm_record *start = roce_shm_at(ring, next);
		struct roce_shm_record record = *start;
		uint32_t size = roce_shm_record_size(record);

		/* The second test keeps us inside the ring whatever has been written to it. */
		if (unlikely(size == 0 || roce_shm_offset(next) + size >= ROCE_SHM_RING_SIZE)) {
			next = roce_shm_next_lap(next);
			continue;
		}
		found[nb_found].start = (char *)start;
		found[nb_found++].record = record;
		next += size;
		if (record.length < SMALL_FRAME)
			fetch_ahead(in, ring, next);
	}
	if (unlikely(nb_found != 0 &&
		     rte_mempool_get_bulk(local->views, (void **)frames, nb_found) != 0))
		return 0;
	for (uint16_t i = 0; i < nb_found; i++) {
		struct roce_shm_record record = found[i].record;

		frames[i]->buf_addr = found[i].start + record.offset;
		frames[i]->pkt_len = frames[i]->data_len = frames[i]->buf_len = record.length;
		frames[i]->data_off = 0;
	}
	atomic_store_explicit(&in->next, next, memory_order_relaxed);
	local->lent = in;
	return nb_found;
}

static inline uint16_t
poll_sender(struct roce_shm_link *local, unsigned int sender, struct rte_mbuf **frames,
	    uint16_t count)
{
	struct roce_shm_inbound *in = &local->inbound[sender];

	if (unlikely(ring_of(in) == NULL) && !roce_shm_inbound_open(local, sender))
		return 0;
	/* A small frame then arrives together with the news of it, not a miss later. */
	for (unsigned int at = 0; at < EAGER_LINES * ROCE_SHM_LINE; at += ROCE_SHM_LINE)
		rte_prefetch0(roce_shm_at(ring_of(in), next_of(in) + at));
	in->tail = atomic_load_explicit(&ring_of(in)->tail, memory_order_acquire);
	return next_of(in) < in->tail ? read_ring(local, in, frames, count) : 0;
}

static inline void
give_back(struct roce_shm_link *local)
{
	const struct roce_shm_inbound *in = local->lent;

	if (in == NULL)
		return;
	atomic_store_explicit(&ring_of(in)->head, next_of(in), memory_order_release);
	local->lent = NULL;
}

uint16_t
roce_shm_rx(struct roce_link *link, uint16_t queue __rte_unused, struct rte_mbuf **frames,
	    uint16_t count)
{
	struct roce_shm_link *local = roce_shm_link_of(link);
	const struct roce_shm_set *calling = &local->self->calling;
	unsigned int from = local->first_polled, end = ROCE_LOCAL_MAX_MEMBERS;

	if (unlikely(++local->polls % SWEEP_POLLS == 0))
		drop_silent_senders(local);
	count = RTE_MIN(count, (uint16_t)ROCE_SHM_BURST);
	/* From `first_polled` to the end, then from the start. */
	for (int part = 0; part < 2; part++, end = from, from = 0) {
		for (unsigned int sender = roce_shm_set_next(calling, from); sender < end;
		     sender = roce_shm_set_next(calling, sender + 1)) {
			uint16_t received;

			give_back(local);
			received = poll_sender(local, sender, frames, count);
			if (received != 0) {
				local->first_polled = sender + 1;
				return received;
			}
		}
	}
	give_back(local);
	return 0;
}
