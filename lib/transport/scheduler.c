/* SPDX-License-Identifier: BSD-3-Clause */
/* Shares a worker's bursts between its ready QPs, round robin. */

#include "queue/complete.h"
#include "transport/outbox.h"
#include "transport/transport.h"

#define QUANTUM_BYTES 65536
#define MAX_VISITS (2 * ROCE_BURST)

#define NEIGHBOUR_WAIT_NS 16000
#define NEIGHBOUR_WAIT_DOUBLINGS 9

#define PACED_HEADER_BYTES 62
/* A paced QP that is visited late may catch up by this much. */
#define PACING_CREDIT_NS 20000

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

bool
roce_requester_pace(struct roce_qp *qp, uint32_t payload)
{
	uint64_t now = qp->worker->now;
	uint64_t *gate = &qp->requester.not_before;

	if (*gate + PACING_CREDIT_NS < now)
		*gate = now - PACING_CREDIT_NS;
	*gate += (payload + PACED_HEADER_BYTES) * UINT64_C(8000000) / qp->params.rate_limit;
	return *gate > now;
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
	if (roce_answers_owed(qp))
		more = roce_answers_send(qp, mac,
					 roce_requester_has_work(qp) ? (quantum + 1) / 2 : quantum);
	if (roce_requester_has_work(qp))
		more |= roce_requester_send(qp, mac, RTE_MIN(quantum, outbox->room));
	if (qp->responder.owed_syndrome == 0 || roce_answers_owed(qp))
		return more;
	/* A lone reply does not even wait for the ACK to be built. */
	if (outbox->link.count == 1 && TAILQ_EMPTY(&qp->worker->ready))
		roce_outbox_flush(qp->worker);
	return roce_ack_send(qp, mac) || more;
}

void
roce_scheduler_run(struct roce_worker *worker)
{
	roce_outbox_open(worker);
	for (int visits = 0; visits < MAX_VISITS && worker->outbox.room > 0; visits++) {
		struct roce_qp *qp = TAILQ_FIRST(&worker->ready);
		int quantum;
		bool more;

		if (qp == NULL)
			break;
		roce_qp_unschedule(qp);
		quantum = RTE_MIN(worker->outbox.room, QUANTUM_BYTES >> qp->params.mtu_shift);
		if (qp->transport == ROCE_UD)
			more = roce_datagram_send(qp, quantum);
		else
			more = serve_connected(qp, quantum);
		if (more && qp->state != IBV_QPS_ERR)
			roce_qp_schedule(qp);
	}
	roce_outbox_flush(worker);
}
