/* SPDX-License-Identifier: BSD-3-Clause */
/* Shares a worker's bursts between its ready QPs, round robin. */

#include "queue/complete.h"
#include "transport/outbox.h"
#include "transport/recovery.h"
#include "transport/throttle.h"

#define QUANTUM_BYTES 65536
#define MAX_VISITS (2 * ROCE_BURST)

/* With so many QPs waiting, one's state has probably left the cache by its turn. */
#define CROWD 32

#define NEIGHBOUR_WAIT_NS 16000
#define NEIGHBOUR_WAIT_DOUBLINGS 9

void
roce_scheduler_wake_at(struct roce_qp *qp, uint64_t time)
{
	if (!roce_timer_armed(&qp->wake_timer) || time < qp->wake_timer.expiry)
		roce_timer_arm(&qp->worker->wheel, &qp->wake_timer, time);
}

enum roce_reach
roce_scheduler_await(struct roce_qp *qp, const struct roce_next_hop *hop, uint64_t mac)
{
	uint8_t *waits = &qp->requester.neighbour_waits;

	/* A failure from before this QP began to wait gets another try. */
	if (mac & ROCE_MAC_FAILED) {
		if (*waits != 0) {
			*waits = 0;
			return ROCE_REACH_FAILED;
		}
		roce_next_hop_doubt(qp->worker->dev->net, hop);
	}
	roce_scheduler_wake_at(qp, qp->worker->now + ((uint64_t)NEIGHBOUR_WAIT_NS << *waits));
	if (*waits < NEIGHBOUR_WAIT_DOUBLINGS)
		++*waits;
	return ROCE_REACH_WAIT;
}

/* What the responder owes stays owed: the peer's next request has it tried again. */
static void
serve_unresolved(struct roce_qp *qp, uint64_t mac)
{
	if (roce_scheduler_await(qp, &qp->path.hop, mac) == ROCE_REACH_WAIT)
		return;
	if (qp->responder.fatal_syndrome != 0) {
		roce_responder_stop(qp);
	} else if (roce_requester_has_work(qp)) {
		roce_worker_count(qp->worker, ROCE_CNT_UNREACHABLE);
		roce_transport_fail_send(qp, IBV_WC_RETRY_EXC_ERR);
	}
}

/* An errand that is not done is left for the next visit. They are few, so may overdraw the room. */
static __rte_noinline void
run_errands(struct roce_qp *qp, uint64_t mac)
{
	/* By the bits of enum roce_errand. */
	static bool (*const send[])(struct roce_qp * qp, uint64_t mac) = {
		roce_cnp_send,		roce_gaps_send_report, roce_ack_timer_send_oldest,
		roce_repair_send_probe, roce_repair_send_wish, roce_repair_send_requests,
	};

	for (unsigned int i = 0; i < RTE_DIM(send); i++)
		if ((qp->errands >> i & 1) && send[i](qp, mac))
			qp->errands &= ~(1u << i);
}

/* The ACK goes last, so that in a ping-pong it does not delay the reply. */
static bool
serve_connected(struct roce_qp *qp, int quantum)
{
	const struct roce_outbox *outbox = &qp->worker->outbox;
	uint64_t mac = atomic_load_explicit(qp->path.hop.mac, memory_order_relaxed);
	bool more = false;

	if (unlikely((mac & ROCE_MAC_KNOWN) == 0)) {
		serve_unresolved(qp, mac);
		return false;
	}
	qp->requester.neighbour_waits = 0;
	if (unlikely(qp->errands != 0)) {
		run_errands(qp, mac);
		if (qp->state == IBV_QPS_ERR || outbox->room <= 0)
			return true;
		quantum = RTE_MIN(quantum, outbox->room);
	}
	if (roce_answers_owed(qp))
		more = roce_answers_send(qp, mac,
					 roce_requester_has_work(qp) ? (quantum + 1) / 2 : quantum);
	if (roce_requester_has_work(qp))
		more |= roce_requester_send(qp, mac, RTE_MIN(quantum, outbox->room));
	if (qp->responder.owed_syndrome == 0 || roce_answers_owed(qp))
		return more;
	/*
	 * A lone reply to a receive does not even wait for the ACK to be built. A reply to a WRITE
	 * does: the peer may stop polling at the ACK, and must not answer the reply before it has
	 * both.
	 */
	if (outbox->link.count == 1 && qp->worker->nb_ready == 0 && qp->worker->completed_receive)
		roce_outbox_flush(qp->worker);
	return roce_ack_send(qp, mac) || more;
}

/*
 * A QP that gets only the end of a burst keeps its place, or in a steady pattern some would always
 * get less.
 */
static __rte_always_inline void
visit(struct roce_worker *worker, struct roce_qp *qp)
{
	int room = worker->outbox.room;
	int quantum = RTE_MIN(room, QUANTUM_BYTES >> qp->params.mtu_shift);
	bool more;

	roce_qp_unschedule(qp);
	if (qp->transport == ROCE_UD)
		more = roce_datagram_send(qp, quantum);
	else
		more = serve_connected(qp, quantum);
	if (!more || qp->state == IBV_QPS_ERR || qp->ready != ROCE_NOT_READY)
		return;
	roce_qp_enlist(qp, ROCE_READY_BULKY);
	if (worker->outbox.room <= 0 && room < ROCE_BURST / 2 && worker->nb_ready > 1) {
		TAILQ_REMOVE(&worker->bulky, qp, ready_link);
		TAILQ_INSERT_HEAD(&worker->bulky, qp, ready_link);
	}
}

/* Fetches the requests of the QP whose turn is next, and the state of the one after it. */
static __rte_noinline void
prefetch_successors(const struct roce_qp *qp)
{
	const struct roce_qp *next = TAILQ_NEXT(qp, ready_link), *later;
	uint32_t count;

	if (next == NULL)
		return;
	later = TAILQ_NEXT(next, ready_link);
	for (size_t at = 0; later != NULL && at < offsetof(struct roce_qp, cold);
	     at += RTE_CACHE_LINE_SIZE)
		__builtin_prefetch((const char *)later + at, 1);
	rte_prefetch1(roce_qp_slot(next->worker, next->qp_num)); /* for its ACK */
	count = RTE_MIN(next->sq.head - next->requester.next_wqe, (uint32_t)ROCE_BURST);
	for (uint32_t i = 0; i < count; i++) {
		const struct roce_send_wqe *wqe =
			roce_ring_at(&next->sq, next->requester.next_wqe + i);

		rte_prefetch1(wqe);
		rte_prefetch1(wqe->sges);
	}
}

/* QPs with little to send go first, but never take two whole bursts running from the others. */
void
roce_scheduler_run(struct roce_worker *worker)
{
	bool bulky_first = worker->bulky_first, served_bulky = false;

	roce_outbox_open(worker);
	if (worker->outbox.room == 0)
		return;
	for (int visits = 0;
	     visits < MAX_VISITS && worker->outbox.room > 0 && worker->nb_ready != 0; visits++) {
		struct roce_qp *qp = TAILQ_FIRST(&worker->brief);

		if (qp == NULL || (bulky_first && !TAILQ_EMPTY(&worker->bulky))) {
			qp = TAILQ_FIRST(&worker->bulky);
			served_bulky = true;
		}
		if (unlikely(worker->nb_ready >= CROWD))
			prefetch_successors(qp);
		visit(worker, qp);
	}
	if (worker->nb_ready > 1 && !roce_outbox_empty(&worker->outbox))
		worker->served_at = worker->now;
	worker->bulky_first = !served_bulky && !TAILQ_EMPTY(&worker->bulky);
	roce_outbox_flush(worker);
}
