/* SPDX-License-Identifier: BSD-3-Clause */
/* Copies each frame into the ring of its receiver, or receivers. */
#include <sched.h>

#include <rte_cycles.h>
#include <rte_memcpy.h>

#include "local.h"
#include "queue/worker.h"

/* A peer that takes longer to read a full ring is slow: we drop rather than wait for it. */
#define PATIENCE_NS (NS_PER_S / 20)
#define PARDON_NS NS_PER_S /* After this long, a slow peer that has caught up is tried afresh. */
#define YIELD_NS (NS_PER_S / 10000) /* A peer that takes this long may be waiting for our CPU. */
#define FETCH_AHEAD 1024u
#define LARGE_FRAME 256
/* From this size libc's string move, which does not fetch the lines that it fills, is faster. */
#define HUGE_FRAME 3072
#define NOBODY ROCE_LOCAL_MAX_MEMBERS

enum outcome {
	DONE, /* Written, or dropped and counted. */
	FULL,
};

static __rte_noinline void
count_drop(struct roce_shm_link *local, uint64_t *own, enum roce_counter counter)
{
	(*own)++;
	if (local->worker != NULL)
		roce_worker_count(local->worker, counter);
}

static inline struct roce_shm_record
record_for(const struct rte_mbuf *frame)
{
	struct roce_shm_record record = { sizeof(record), (uint16_t)frame->pkt_len };

	/* A large frame keeps its place in a line, which was chosen to align its payload. */
	if (record.length >= LARGE_FRAME)
		record.offset +=
			(rte_pktmbuf_mtod(frame, uintptr_t) - sizeof(record)) % ROCE_SHM_LINE;
	return record;
}

static inline bool
has_room(struct roce_shm_outbound *out, uint64_t end)
{
	if (likely(end <= out->limit))
		return true;
	out->limit =
		atomic_load_explicit(&out->ring->head, memory_order_acquire) + ROCE_SHM_RING_SIZE;
	return end <= out->limit;
}

/* The receiver's core has the lines ahead, from the last lap. */
static inline void
fetch_ahead(struct roce_shm_outbound *out, uint32_t size)
{
	uint64_t end = RTE_MIN(out->tail + RTE_MAX(size, FETCH_AHEAD), out->limit);
	uint64_t at = RTE_MAX(out->fetched, out->tail);

	for (; at < end; at += ROCE_SHM_LINE)
		__builtin_prefetch(roce_shm_at(out->ring, at), 1);
	out->fetched = at;
}

static inline void
copy_frame(char *to, const struct rte_mbuf *frame)
{
	for (; frame != NULL; to += frame->data_len, frame = frame->next) {
		const void *from = rte_pktmbuf_mtod(frame, const void *);

		if (frame->data_len < HUGE_FRAME)
			rte_memcpy(to, from, frame->data_len);
		else
			memcpy(to, from, frame->data_len);
	}
}

static __rte_always_inline enum outcome
put(struct roce_shm_link *local, unsigned int receiver, const struct rte_mbuf *frame)
{
	struct roce_shm_outbound *out = &local->outbound[receiver];
	struct roce_shm_record record = record_for(frame);
	uint32_t size = roce_shm_record_size(record);
	/* A line more, for the end of the lap and for a reader's last vector. */
	uint32_t span = size + ROCE_SHM_LINE;
	struct roce_shm_record *start;

	if (unlikely(out->ring == NULL) && !roce_shm_outbound_open(local, receiver)) {
		count_drop(local, &local->drops.no_memory, ROCE_CNT_TX_DROP_NO_MEMORY);
		return DONE;
	}
	if (unlikely(roce_shm_offset(out->tail) + span > out->backed) &&
	    !roce_shm_outbound_grow(local, receiver, roce_shm_offset(out->tail) + span)) {
		if (sizeof(*out->ring) + span > out->backed) {
			count_drop(local, &local->drops.no_memory, ROCE_CNT_TX_DROP_NO_MEMORY);
			return DONE;
		}
		*(struct roce_shm_record *)roce_shm_at(out->ring, out->tail) =
			(struct roce_shm_record){ 0 };
		out->tail = roce_shm_next_lap(out->tail);
	}
	if (unlikely(!has_room(out, out->tail + span)))
		return FULL;
	start = roce_shm_at(out->ring, out->tail);
	out->tail += size;
	if (record.length < HUGE_FRAME)
		fetch_ahead(out, size);
	*start = record;
	copy_frame((char *)start + record.offset, frame);
	return DONE;
}

static inline void
publish(struct roce_shm_link *local, unsigned int receiver)
{
	const struct roce_shm_outbound *out = &local->outbound[receiver];
	struct roce_shm_member *peer = &local->directory->members[receiver];

	if (unlikely(out->ring == NULL))
		return;
	/* A full barrier: either the peer sees this as it turns away, or we see that it has. */
	atomic_store(&out->ring->tail, out->tail);
	if (unlikely(!roce_shm_set_has(&peer->calling, local->slot)))
		roce_shm_set_add(&peer->calling, local->slot);
	if (unlikely(peer->asleep))
		roce_shm_rouse(peer);
}

/* Whether to hold up the link for a peer whose ring is full. */
static __rte_noinline bool
is_worth_waiting(struct roce_shm_outbound *out)
{
	uint64_t now = roce_link_tsc_now(NULL);
	uint64_t taken = now - out->full_time;

	if (out->limit - ROCE_SHM_RING_SIZE >= out->full_tail) {
		out->slow = out->slow && taken > PATIENCE_NS && taken < PARDON_NS;
		out->full_tail = out->tail;
		out->full_time = now;
	} else if (taken > PATIENCE_NS) {
		out->slow = true;
	} else if (taken > YIELD_NS && !out->slow) {
		sched_yield();
	}
	return !out->slow;
}

/* As on a switch, nobody waits for one receiver of many. */
static __rte_noinline void
flood(struct roce_shm_link *local, const struct rte_mbuf *frame)
{
	struct rte_ether_addr to;
	uint64_t group;

	memcpy(&to, rte_pktmbuf_mtod(frame, const void *), sizeof(to));
	group = roce_shm_group_bit(&to);
	ROCE_SHM_FOREACH(receiver, &local->directory->present) {
		if (receiver == local->slot ||
		    (!rte_is_broadcast_ether_addr(&to) &&
		     (local->directory->members[receiver].groups & group) == 0))
			continue;
		if (put(local, receiver, frame) == FULL)
			count_drop(local, &local->drops.slow_peer, ROCE_CNT_TX_DROP_SLOW_PEER);
		publish(local, receiver);
	}
}

static inline unsigned int
receiver_of(const struct roce_shm_link *local, const uint8_t *to)
{
	unsigned int slot = to[ROCE_SHM_MAC_PREFIX_SIZE] - 1u;

	if (memcmp(to, ROCE_SHM_MAC_PREFIX, ROCE_SHM_MAC_PREFIX_SIZE) != 0 ||
	    slot >= ROCE_LOCAL_MAX_MEMBERS || !roce_shm_set_has(&local->directory->present, slot))
		return NOBODY;
	return slot;
}

uint16_t
roce_shm_tx(struct roce_link *link, uint16_t queue __rte_unused, struct rte_mbuf **frames,
	    uint16_t count)
{
	struct roce_shm_link *local = roce_shm_link_of(link);
	unsigned int unpublished = NOBODY;
	uint16_t taken;

	for (taken = 0; taken < count; taken++) {
		const struct rte_mbuf *frame = frames[taken];
		const uint8_t *to = rte_pktmbuf_mtod(frame, const uint8_t *);
		unsigned int receiver;

		if (unlikely(frame->data_len < RTE_ETHER_ADDR_LEN ||
			     frame->pkt_len > ROCE_SHM_MAX_FRAME)) {
			count_drop(local, &local->drops.bad_length, ROCE_CNT_TX_DROP_BAD_LENGTH);
			continue;
		}
		receiver = receiver_of(local, to);
		if (unlikely(receiver == NOBODY)) {
			if (to[0] & RTE_ETHER_GROUP_ADDR)
				flood(local, frame);
			else
				count_drop(local, &local->drops.no_peer, ROCE_CNT_TX_DROP_NO_PEER);
			continue;
		}
		if (receiver != unpublished && unpublished != NOBODY)
			publish(local, unpublished);
		unpublished = receiver;
		if (unlikely(put(local, receiver, frame) == FULL)) {
			if (is_worth_waiting(&local->outbound[receiver]))
				break;
			count_drop(local, &local->drops.slow_peer, ROCE_CNT_TX_DROP_SLOW_PEER);
		}
	}
	if (unpublished != NOBODY)
		publish(local, unpublished);
	rte_pktmbuf_free_bulk(frames, taken);
	return taken;
}
