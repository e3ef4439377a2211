/* SPDX-License-Identifier: BSD-3-Clause */
/* What an RC requester does about silence: it probes, and at the ACK timeout it goes back. */

#include "transport/recovery.h"
#include "transport/window.h"

#define ACK_TIMEOUT_UNIT_NS UINT64_C(4096)
#define MAX_PROBE_DOUBLINGS 24

static uint64_t
ack_deadline(const struct roce_qp *qp)
{
	return qp->requester.waiting_since + (ACK_TIMEOUT_UNIT_NS << qp->params.timeout);
}

static uint64_t
probe_deadline(const struct roce_qp *qp)
{
	const struct roce_requester *requester = &qp->requester;

	if (qp->selective == ROCE_SELECTIVE_OFF)
		return ROCE_NEVER;
	return RTE_MAX(requester->waiting_since, requester->active_at) +
	       (roce_window_probe_delay(qp) << requester->probes);
}

void
roce_ack_timer_arm(struct roce_qp *qp)
{
	uint64_t deadline;

	if (qp->params.timeout == 0 || qp->requester.waiting_since == ROCE_NEVER)
		return;
	deadline = RTE_MIN(ack_deadline(qp), probe_deadline(qp));
	if (!roce_timer_armed(&qp->ack_timer) || qp->ack_timer.expiry > deadline)
		roce_timer_arm(&qp->worker->wheel, &qp->ack_timer, deadline);
}

void
roce_ack_timer_heard(struct roce_qp *qp)
{
	struct roce_requester *requester = &qp->requester;
	uint64_t now = qp->worker->now;

	/* News that follows a probe by a round trip is its answer, and else was only late. */
	if (requester->probes != 0 && now - requester->active_at < 2ull * qp->window.smoothed_rtt) {
		roce_window_doubt_sample(qp);
		if (qp->selective != ROCE_SELECTIVE_AGREED)
			roce_window_note_loss(qp, 0);
	}
	requester->active_at = now;
	if (requester->probes != 0) {
		requester->probes = 0;
		/* It has backed off, and sending does not move a timer that is armed. */
		roce_timer_cancel(&qp->ack_timer);
		roce_ack_timer_arm(qp);
	}
	qp->errands &= ~ROCE_ERRAND_OLDEST;
}

/* Whether the last probe brought a standard peer on, but not to the end of what was sent. */
static bool
lost_more_than_one(const struct roce_qp *qp)
{
	const struct roce_requester *requester = &qp->requester;

	return qp->selective != ROCE_SELECTIVE_AGREED && requester->probes == 0 &&
	       requester->reads_in_flight == 0 &&
	       requester->probed_psn - requester->unacked_psn - 1 <
		       requester->next_psn - requester->unacked_psn;
}

/* Where nothing has been lost, the peer is probably just slow: ask before resending. */
static bool
needs_oldest(const struct roce_qp *qp)
{
	return roce_window_is_wary(qp) ||
	       (qp->selective != ROCE_SELECTIVE_AGREED && qp->requester.probes != 0);
}

static void
probe(struct roce_qp *qp)
{
	struct roce_requester *requester = &qp->requester;

	if (requester->next_psn != requester->unacked_psn) {
		roce_worker_count(qp->worker, ROCE_CNT_TAIL_PROBE);
		roce_window_note_probe(qp);
		if (lost_more_than_one(qp)) {
			roce_completer_go_back(qp, 1);
		} else {
			if (needs_oldest(qp))
				roce_qp_owe_errand(qp, ROCE_ERRAND_OLDEST);
			roce_repair_greet(qp);
		}
		requester->probed_psn = requester->next_psn;
	}
	requester->probes = RTE_MIN(requester->probes + 1, MAX_PROBE_DOUBLINGS);
	requester->active_at = qp->worker->now;
	roce_requester_attend_at(qp, requester->unacked_psn + 1);
}

/* Any peer answers the oldest packet. A READ is left alone, as it would run again. */
bool
roce_ack_timer_send_oldest(struct roce_qp *qp, uint64_t mac)
{
	const struct roce_requester *requester = &qp->requester;
	const struct roce_send_wqe *oldest = roce_ring_at(&qp->sq, qp->sq.tail);

	if (requester->next_psn != requester->unacked_psn &&
	    (roce_wr_kinds[oldest->opcode].wire & (ROCE_F_SEND | ROCE_F_WRITE)))
		roce_requester_resend(qp, mac, requester->unacked_psn);
	return true;
}

/* Whether only the other QPs of a worker that is sending have kept this one from it. */
static bool
awaits_its_turn(const struct roce_qp *qp)
{
	const struct roce_worker *worker = qp->worker;

	return qp->ready != ROCE_NOT_READY && worker->served_at > qp->requester.waiting_since;
}

static void
time_out(struct roce_qp *qp)
{
	struct roce_requester *requester = &qp->requester;

	/* The gate has not let the last retry out yet. */
	if (requester->next_psn == requester->unacked_psn &&
	    requester->not_before > qp->worker->now) {
		requester->waiting_since = requester->not_before;
		return;
	}
	if (requester->next_psn == requester->unacked_psn && awaits_its_turn(qp)) {
		requester->waiting_since = qp->worker->now;
		return;
	}
	roce_worker_count(qp->worker, ROCE_CNT_ACK_TIMEOUT);
	roce_next_hop_doubt(qp->worker->dev->net, &qp->path.hop);
	requester->recovering = false;
	roce_completer_retry(qp);
}

void
roce_ack_timer_fire(struct roce_timer *timer)
{
	struct roce_qp *qp = container_of(timer, struct roce_qp, ack_timer);

	if (qp->requester.waiting_since == ROCE_NEVER)
		return;
	if (ack_deadline(qp) <= qp->worker->now)
		time_out(qp);
	else if (probe_deadline(qp) <= qp->worker->now)
		probe(qp);
	if (qp->state != IBV_QPS_ERR)
		roce_ack_timer_arm(qp);
}
