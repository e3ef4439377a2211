/* SPDX-License-Identifier: BSD-3-Clause */
/* A worker's poll loop. */

#include "device/receive.h"
#include "queue/inquiry.h"
#include "transport/outbox.h"
#include "transport/transport.h"

static __rte_always_inline bool
has_output(const struct roce_worker *worker)
{
	return worker->nb_ready != 0 || !roce_outbox_empty(&worker->outbox) ||
	       worker->cq_overflowed;
}

static __rte_always_inline void
transmit(struct roce_worker *worker)
{
	if (unlikely(worker->cq_overflowed))
		roce_transport_stop_overflowed(worker);
	roce_scheduler_run(worker);
}

static __rte_always_inline uint64_t
shared_deadline(const struct roce_worker *worker)
{
	return atomic_load_explicit(worker->shared_deadline, memory_order_relaxed);
}

static __rte_always_inline uint64_t
timer_deadline(const struct roce_worker *worker)
{
	return RTE_MIN(worker->wheel.next, shared_deadline(worker));
}

/* ARP and ND keep their time even while the link takes nothing, or no neighbour would ever fail. */
static void
run_net(struct roce_worker *worker)
{
	struct roce_lane *lane = &worker->outbox.link;
	struct rte_mbuf *frames[ROCE_BURST / 2];
	unsigned int count;

	roce_worker_lock(worker);
	count = roce_net_output(worker->dev->net, frames, RTE_DIM(frames), worker->now);
	roce_worker_unlock(worker);
	for (unsigned int i = 0; i < count; i++) {
		if (lane->count < RTE_DIM(lane->frames)) {
			roce_lane_add(lane, frames[i], frames[i]->pkt_len);
		} else {
			roce_worker_count(worker, ROCE_CNT_TX_DROP_CONTROL);
			rte_pktmbuf_free(frames[i]);
		}
	}
	roce_outbox_flush(worker);
}

static __rte_noinline void
run_timers(struct roce_worker *worker)
{
	if (worker->wheel.next <= worker->now)
		roce_wheel_run(&worker->wheel, worker->now);
	if (shared_deadline(worker) > worker->now)
		return;
	if (worker->index == 0)
		run_net(worker);
	roce_inquiry_serve(worker);
}

static __rte_always_inline void
receive_from_link(struct roce_worker *worker, struct rte_mbuf **frames, uint32_t count)
{
	if (unlikely(atomic_load_explicit(&worker->dev->shut_down, memory_order_relaxed))) {
		roce_count_add(&worker->counters, ROCE_CNT_RX_DROP_PORT_DOWN, count);
		rte_pktmbuf_free_bulk(frames, count);
		return;
	}
	roce_receive_burst(worker, frames, count, true);
}

static __rte_always_inline unsigned int
poll_once(struct roce_worker *worker, bool hold)
{
	struct roce_guard *guard = &worker->dev->guard;
	struct roce_link *link = worker->link;
	struct rte_mbuf *frames[ROCE_BURST];
	bool sending = has_output(worker);
	uint32_t count, handed = 0;

	worker->now = link->ops->now(link);
	if (sending) {
		roce_guard_enter(guard, worker->index);
		transmit(worker);
	}
	count = link->ops->rx(link, worker->index, frames, ROCE_BURST);
	/* Before the guard, whose fence waits for the port's stores to lines of another core. */
	roce_prefetch_burst(worker, frames, count);
	if (!sending) {
		if (count == 0 && rte_ring_empty(worker->handoff) &&
		    worker->now < timer_deadline(worker))
			return 0;
		roce_guard_enter(guard, worker->index);
	}

	worker->completed_receive = false;
	if (count != 0)
		receive_from_link(worker, frames, count);
	if (unlikely(!rte_ring_empty(worker->handoff))) {
		handed = rte_ring_sc_dequeue_burst(worker->handoff, (void **)frames, ROCE_BURST,
						   NULL);
		roce_prefetch_burst(worker, frames, handed);
		roce_receive_burst(worker, frames, handed, false);
	}
	/* After receiving, so that an ACK that was waiting in the link forestalls its timeout. */
	if (unlikely(timer_deadline(worker) <= worker->now))
		run_timers(worker);
	/* After a receive the caller may reply, and the ACK can then follow the reply. */
	if (!hold && !worker->completed_receive && has_output(worker))
		transmit(worker);
	roce_guard_leave(guard, worker->index);
	return 1 + count + handed;
}

unsigned int
roce_worker_poll(struct roce_worker *worker)
{
	return poll_once(worker, false);
}

unsigned int
roce_worker_poll_holding(struct roce_worker *worker)
{
	return poll_once(worker, true);
}

bool
roce_worker_flush(struct roce_worker *worker)
{
	if (!has_output(worker))
		return false;
	worker->now = worker->link->ops->now(worker->link);
	roce_guard_enter(&worker->dev->guard, worker->index);
	transmit(worker);
	roce_guard_leave(&worker->dev->guard, worker->index);
	return has_output(worker);
}

uint64_t
roce_worker_deadline(const struct roce_worker *worker)
{
	if (has_output(worker) || !rte_ring_empty(worker->handoff))
		return worker->now;
	return timer_deadline(worker);
}
