/* SPDX-License-Identifier: BSD-3-Clause */
/* Works out, from its state alone, which of the requester's conditions holds a QP back. */

#include <roce_stall.h>

#include "transport/outbox.h"
#include "transport/transport.h"

static const struct {
	const char *name;
	const char *meaning;
} texts[] = {
	[ROCE_STALL_NONE] = { "none", "it sends when its worker is next polled" },
	[ROCE_STALL_IDLE] = { "idle", "it has nothing to send" },
	[ROCE_STALL_NO_RECEIVE] = { "no_receive", "it has nothing to send, and no receive posted" },
	[ROCE_STALL_STATE] = { "state", "it is not in RTS" },
	[ROCE_STALL_PORT_DOWN] = { "port_down", "the port or its link is down" },
	[ROCE_STALL_NEIGHBOUR] = { "neighbour", "the next hop has not answered ARP or ND" },
	[ROCE_STALL_RNR] = { "rnr", "the peer had no receive posted" },
	[ROCE_STALL_RATE_LIMIT] = { "rate_limit", "it keeps to its rate limit" },
	[ROCE_STALL_CONGESTION] = { "congestion", "it has slowed down for congestion" },
	[ROCE_STALL_WINDOW] = { "window", "its window is full" },
	[ROCE_STALL_READ_DEPTH] = { "read_depth", "max_rd_atomic requests are unanswered" },
	[ROCE_STALL_FENCE] = { "fence", "the next request waits for earlier ones to complete" },
	[ROCE_STALL_ACK] = { "ack", "it waits for the peer's acknowledgement" },
	[ROCE_STALL_LINK_FULL] = { "link_full", "the link has not taken the last frames" },
	[ROCE_STALL_NO_MBUF] = { "no_mbuf", "the mempool is empty" },
};

const char *
roce_stall_name(enum roce_stall stall)
{
	return (size_t)stall < RTE_DIM(texts) ? texts[stall].name : NULL;
}

const char *
roce_stall_meaning(enum roce_stall stall)
{
	return (size_t)stall < RTE_DIM(texts) ? texts[stall].meaning : NULL;
}

/* A count of the pool would include the caches of other lcores. */
static bool
has_mbuf(const struct roce_worker *worker)
{
	struct rte_mbuf *mbuf;

	if (worker->outbox.nb_spares != 0)
		return true;
	mbuf = rte_pktmbuf_alloc(worker->link->pool);
	rte_pktmbuf_free(mbuf);
	return mbuf != NULL;
}

/* A datagram's address handle may be another thread's to destroy, so it is left alone. */
static bool
lacks_neighbour(const struct roce_qp *qp)
{
	if (qp->transport == ROCE_UD)
		return qp->requester.neighbour_waits != 0 && roce_requester_has_work(qp);
	return (atomic_load_explicit(qp->path.hop.mac, memory_order_relaxed) & ROCE_MAC_KNOWN) == 0;
}

/* For an RC QP with a request that it has not sent. */
static enum roce_stall
request_stall(const struct roce_qp *qp, const struct roce_qp_progress *progress)
{
	const struct roce_requester *requester = &qp->requester;
	const struct roce_send_wqe *wqe = roce_ring_at(&qp->sq, requester->next_wqe);

	if ((wqe->flags & IBV_SEND_FENCE) && requester->next_psn == wqe->first_psn &&
	    requester->reads_in_flight != 0)
		return ROCE_STALL_FENCE;
	if ((roce_wr_kinds[wqe->opcode].wire & ROCE_F_FETCH) &&
	    requester->reads_in_flight >= RTE_MAX(qp->params.max_rd_atomic, 1))
		return ROCE_STALL_READ_DEPTH;
	if (progress->in_flight >= progress->window)
		return ROCE_STALL_WINDOW;
	/* Only a local invalidation or a faulty request has it wait with no visit to come. */
	if (qp->ready == ROCE_NOT_READY && !roce_timer_armed(&qp->wake_timer))
		return ROCE_STALL_FENCE;
	return ROCE_STALL_NONE;
}

/* All pauses share one gate. */
static enum roce_stall
pause_stall(const struct roce_qp *qp)
{
	if (qp->requester.rnr_waiting)
		return ROCE_STALL_RNR;
	if (qp->params.rate_limit != 0 && qp->requester.not_before > qp->throttle.gate)
		return ROCE_STALL_RATE_LIMIT;
	return ROCE_STALL_CONGESTION;
}

/* For a QP with a request that it has not completed, or a response that it has not sent. */
static enum roce_stall
busy_stall(const struct roce_qp *qp, const struct roce_qp_progress *progress, bool sending)
{
	enum roce_stall stall = ROCE_STALL_NONE;

	if (lacks_neighbour(qp))
		return ROCE_STALL_NEIGHBOUR;
	if (!roce_outbox_empty(&qp->worker->outbox))
		return ROCE_STALL_LINK_FULL;
	if (sending && !roce_requester_has_work(qp))
		stall = ROCE_STALL_ACK;
	else if (progress->wait_ns != 0 && (sending || progress->congestion_rate != 0))
		stall = pause_stall(qp);
	else if (sending && qp->transport == ROCE_RC)
		stall = request_stall(qp, progress);
	return stall == ROCE_STALL_NONE && !has_mbuf(qp->worker) ? ROCE_STALL_NO_MBUF : stall;
}

static enum roce_stall
find_stall(const struct roce_qp *qp, const struct roce_qp_progress *progress)
{
	bool started = qp->state == IBV_QPS_RTS || qp->state == IBV_QPS_SQD;
	bool sending = started && qp->sq.tail != roce_requester_end(qp);
	bool answering = qp->responder.owed_syndrome != 0 || roce_answers_owed(qp);

	if (qp->state != IBV_QPS_RTS && !sending && !answering)
		return ROCE_STALL_STATE;
	if (!qp->worker->dev->active && !qp->path.hop.local)
		return ROCE_STALL_PORT_DOWN;
	if (sending || answering)
		return busy_stall(qp, progress, sending);
	return progress->receives == 0 ? ROCE_STALL_NO_RECEIVE : ROCE_STALL_IDLE;
}

void
roce_qp_progress(const struct roce_qp *qp, struct roce_qp_progress *progress)
{
	const struct roce_requester *requester = &qp->requester;
	uint64_t now = roce_dev_now(qp->worker->dev);
	uint64_t gate = RTE_MAX(requester->not_before, qp->throttle.gate);

	*progress = (struct roce_qp_progress){
		.sends = roce_ring_used(&qp->sq),
		.receives = roce_ring_used(&qp->rq->ring) + qp->responder.holds_recv,
		.wait_ns = gate - RTE_MIN(now, gate),
	};
	if (qp->transport == ROCE_RC) {
		progress->window = requester->allowance;
		progress->in_flight = requester->next_psn - requester->unacked_psn;
		progress->reads_in_flight = requester->reads_in_flight;
		progress->retries_used = requester->retries_used;
		progress->rnr_retries_used = requester->rnr_retries_used;
		progress->selective = qp->selective == ROCE_SELECTIVE_AGREED;
		progress->rtt_ns = qp->window.smoothed_rtt;
		progress->congestion_rate = qp->throttle.rate;
	}
	progress->stall = find_stall(qp, progress);
}
