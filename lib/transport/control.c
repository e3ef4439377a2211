/* SPDX-License-Identifier: BSD-3-Clause */
#include "transport/control.h"
#include "common/log.h"
#include "queue/complete.h"
#include "transport/hold.h"
#include "transport/outbox.h"
#include "transport/recovery.h"
#include "transport/window.h"

static void
wake(struct roce_timer *timer)
{
	roce_qp_schedule(container_of(timer, struct roce_qp, wake_timer));
}

/* Without it the peer would report as failed a message that was delivered. */
static void
send_last_ack(struct roce_qp *qp)
{
	struct roce_worker *worker = qp->worker;
	uint64_t mac;

	/* The peer must not be told that a message arrived if its completion was lost. */
	if (qp->recv_cq->overflowed)
		qp->responder.owed_syndrome = 0;
	if (qp->responder.owed_syndrome == 0)
		return;
	roce_worker_finish_copy(worker);
	mac = atomic_load_explicit(qp->path.hop.mac, memory_order_relaxed);
	/* The QP is stopping anyway. */
	qp->responder.fatal_syndrome = 0;
	if ((mac & ROCE_MAC_KNOWN) && roce_outbox_make_room(worker)) {
		roce_ack_send(qp, mac);
		roce_outbox_flush(worker);
	}
	qp->responder.owed_syndrome = 0;
}

static void
halt(struct roce_qp *qp)
{
	send_last_ack(qp);
	roce_qp_unschedule(qp);
	roce_timer_cancel(&qp->ack_timer);
	roce_timer_cancel(&qp->wake_timer);
	roce_transport_forget_answers(qp);
	roce_hold_drop(qp->worker, &qp->responder.hold);
	roce_repair_abandon(qp);
	qp->errands = 0;
	qp->requester.draining = false;
}

void
roce_transport_forget_answers(struct roce_qp *qp)
{
	struct roce_responder *responder = &qp->responder;

	responder->answer_owed = responder->answer_head;
	responder->answer_new = responder->answer_head;
	responder->nb_answers = 0;
	free(qp->answers);
	qp->answers = NULL;
	roce_gaps_drop_wish(qp);
}

void
roce_transport_reset(struct roce_qp *qp)
{
	halt(qp);
	if (qp->state != IBV_QPS_RESET) {
		roce_cq_purge(qp->send_cq, qp);
		if (qp->recv_cq != qp->send_cq)
			roce_cq_purge(qp->recv_cq, qp);
	}
	qp->state = IBV_QPS_RESET;
	roce_qp_discard_requests(qp);
	qp->requester =
		(struct roce_requester){ .next_wqe = qp->sq.head, .waiting_since = ROCE_NEVER };
	qp->responder = (struct roce_responder){ 0 };
	qp->throttle = (struct roce_throttle){ 0 };
	qp->selective = ROCE_SELECTIVE_OFF;
	qp->ack_timer.fire = roce_ack_timer_fire;
	qp->wake_timer.fire = wake;
}

void
roce_transport_start_receiving(struct roce_qp *qp, uint32_t psn)
{
	qp->state = IBV_QPS_RTR;
	qp->responder.expected_psn = psn;
	qp->responder.ackable_psn = psn - 1;
	qp->responder.seen_psn = psn;
	if (qp->transport == ROCE_RC && (qp->worker->dev->features & ROCE_FEATURE_SELECTIVE))
		qp->selective = ROCE_SELECTIVE_UNKNOWN;
}

void
roce_transport_start_sending(struct roce_qp *qp, uint32_t psn)
{
	struct roce_requester *requester = &qp->requester;

	qp->state = IBV_QPS_RTS;
	requester->unacked_psn = psn;
	requester->next_psn = psn;
	requester->highest_psn = psn;
	requester->posted_psn = psn;
	requester->attend_psn = psn;
	requester->probed_psn = psn;
	roce_window_init(qp);
	requester->allowance = roce_window_packets(qp);
}

static bool
has_started(const struct roce_qp *qp, const struct roce_send_wqe *wqe)
{
	if (wqe->first_psn == wqe->end_psn)
		return wqe->flags & ROCE_WQE_EXECUTED;
	return qp->transport != ROCE_UD && roce_before(wqe->first_psn, qp->requester.highest_psn);
}

void
roce_transport_drain(struct roce_qp *qp)
{
	uint32_t end = qp->sq.tail;

	while (end != qp->sq.head && has_started(qp, roce_ring_at(&qp->sq, end)))
		end++;
	qp->state = IBV_QPS_SQD;
	qp->requester.drain_end = end;
	qp->requester.draining = true;
	roce_transport_check_drained(qp);
}

void
roce_transport_check_drained(struct roce_qp *qp)
{
	if (qp->sq.tail != qp->requester.drain_end)
		return;
	qp->requester.draining = false;
	if (qp->params.notify_drained)
		roce_qp_raise(qp, IBV_EVENT_SQ_DRAINED);
}

void
roce_transport_resume(struct roce_qp *qp)
{
	qp->state = IBV_QPS_RTS;
	qp->requester.draining = false;
	/* What an old rate limit had run up does not bind a new one. */
	if (!qp->requester.rnr_waiting)
		qp->requester.not_before = 0;
	/* The timeout may have changed. */
	if (qp->requester.waiting_since == ROCE_NEVER)
		roce_timer_cancel(&qp->ack_timer);
	if (roce_requester_has_work(qp))
		roce_qp_schedule(qp);
}

void
roce_transport_stop(struct roce_qp *qp)
{
	if (qp->state == IBV_QPS_ERR)
		return;
	halt(qp);
	qp->state = IBV_QPS_ERR;
	roce_flush_sends(qp);
	roce_flush_recvs(qp);
	if (roce_qp_srq(qp) != NULL)
		roce_qp_raise(qp, IBV_EVENT_QP_LAST_WQE_REACHED);
}

void
roce_transport_fail_send(struct roce_qp *qp, enum ibv_wc_status status)
{
	ROCE_LOG(INFO, "QP %#x stops: a send request fails with status %d", qp->qp_num, status);
	roce_fail_send(qp, status);
	if (qp->transport == ROCE_RC) {
		roce_transport_stop(qp);
		return;
	}
	qp->state = IBV_QPS_SQE;
	qp->requester.draining = false;
	roce_flush_sends(qp);
}

void
roce_transport_stop_overflowed(struct roce_worker *worker)
{
	struct roce_qp *qp;

	worker->cq_overflowed = false;
	LIST_FOREACH(qp, &worker->all_qps, cold.worker_link) {
		if ((!qp->send_cq->overflowed && !qp->recv_cq->overflowed) ||
		    qp->state == IBV_QPS_ERR || qp->state == IBV_QPS_RESET)
			continue;
		roce_qp_raise(qp, IBV_EVENT_QP_FATAL);
		roce_transport_stop(qp);
	}
}

bool
roce_transport_invalidate(struct roce_qp *qp, uint32_t key, bool remote)
{
	bool done;

	roce_worker_lock(qp->worker);
	done = roce_key_invalidate(&qp->key_user, key, remote);
	roce_worker_unlock(qp->worker);
	return done;
}
