/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_QUEUE_WORKER_H
#define ROCE_QUEUE_WORKER_H

#include <rte_ring.h>

#include <roce_qp.h>

#include "common/count.h"
#include "queue/object.h"
#include "queue/stock.h"
#include "queue/timer.h"
#include "wire/icrc.h"

#define ROCE_BURST 32
#define ROCE_HANDOFF_SIZE 2048
/* Any RoCE frame, with its Ethernet trailer and a kernel's slack. */
#define ROCE_SCRATCH_SIZE (ROCE_MAX_PAYLOAD + 192)

/* The QPs of one worker that are in one multicast group. */
struct roce_group {
	LIST_ENTRY(roce_group) link;
	union ibv_gid gid;
	uint32_t nb_qps;
	struct roce_qp *qps[ROCE_MAX_MCAST_QPS];
};

/* Worker 0's GSI QPs. */
struct roce_gsi {
	struct roce_qp *by_class[256]; /* [0] takes the classes that have none */
	struct roce_qp *fallback;
};

/* Frames that wait for the link, or for another worker's hand-off ring. */
struct roce_lane {
	uint32_t count;
	uint32_t bytes;
	uint64_t stuck_since; /* when it began to take nothing, or ROCE_NEVER */
	struct rte_mbuf *frames[2 * ROCE_BURST];
};

struct roce_outbox {
	int room; /* frames that this burst may still have; ACKs may overdraw it */
	uint32_t nb_spares;
	uint32_t reserve; /* spares kept in hand, so that they can be prefetched */
	uint32_t refill; /* spares fetched at a time */
	uint32_t frame_room; /* the longest frame that is built straight into an mbuf */
	uint32_t data_offset; /* from an mbuf of the link's pool to its data, for prefetching */
	struct roce_lane link;
	struct roce_lane loopback;
	struct rte_mbuf *spares[2 * ROCE_BURST]; /* raw mbufs, taken from the end */
};

/* What selective recovery draws on. */
enum roce_stock_kind {
	ROCE_STOCK_HELD,
	ROCE_STOCK_HOLD,
	ROCE_STOCK_BOARD,
	ROCE_STOCK_WISH,
	ROCE_STOCK_KINDS
};

TAILQ_HEAD(roce_qp_list, roce_qp);

struct roce_worker {
	struct roce_dev *dev;
	struct roce_link *link;
	uint64_t now; /* read once a poll */
	struct roce_icrc_kernel kernel;
	struct roce_copy copy; /* checked payload that has yet to reach user memory */
	struct rte_mbuf *frame; /* the one being received; a receive may put another in its place */
	/* QPs that may have something to send: a little, or more than a burst. */
	struct roce_qp_list brief, bulky;
	uint64_t served_at; /* when a burst last left QPs waiting for their turn */
	uint32_t nb_ready;
	bool bulky_first; /* they got nothing of the last burst */
	/* Indexed by (QP number >> worker_bits) & qp_mask. GSI QPs are not in it. */
	struct roce_qp **qps;
	uint32_t qp_mask;
	uint16_t index;
	uint8_t worker_bits;
	bool completed_receive; /* in this poll */
	bool cq_overflowed; /* its QPs have yet to be stopped */
	/* Frames from other workers and from loopback: many producers, one consumer. */
	struct rte_ring *handoff;
	/* Other threads lower it: lib/net's for worker 0, and otherwise `inquiry_deadline`. */
	_Atomic uint64_t *shared_deadline;
	struct roce_outbox outbox;
	struct roce_counters counters;
	struct roce_wheel wheel;

	struct roce_stock stocks[ROCE_STOCK_KINDS];
	TAILQ_HEAD(, roce_hold) holds;
	struct roce_timer link_timer; /* worker 0: watches the link's state */
	TAILQ_HEAD(, roce_cq) notified;
	LIST_HEAD(, roce_qp) all_qps;
	LIST_HEAD(, roce_group) groups;
	atomic_bool has_groups; /* read by worker 0 to fan out */
	struct roce_inquiry *_Atomic inquiry;
	_Atomic uint64_t inquiry_deadline;
	struct roce_gsi gsi;
	uint8_t *qp_generations; /* one for each slot of `qps` */
	uint32_t qp_salt; /* added to a generation, so that the first is as random as the slot */
	uint8_t rx_scratch[ROCE_SCRATCH_SIZE] __rte_cache_aligned;
	uint8_t tx_scratch[ROCE_SCRATCH_SIZE] __rte_cache_aligned;
};

static inline void
roce_worker_count(struct roce_worker *worker, enum roce_counter counter)
{
	roce_count(&worker->counters, counter);
}

static inline void
roce_worker_finish_copy(struct roce_worker *worker)
{
	if (worker->copy.length != 0)
		worker->kernel.copy(&worker->copy);
}

/* Trades a polling worker's place inside the guard for its lock. Grants it held are then stale. */
static inline void
roce_worker_lock(struct roce_worker *worker)
{
	roce_worker_finish_copy(worker);
	roce_guard_leave(&worker->dev->guard, worker->index);
	roce_guard_lock(&worker->dev->guard);
}

static inline void
roce_worker_unlock(struct roce_worker *worker)
{
	roce_guard_unlock(&worker->dev->guard);
	roce_guard_enter(&worker->dev->guard, worker->index);
}

#endif
