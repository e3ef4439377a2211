/* SPDX-License-Identifier: BSD-3-Clause */
#include "queue/complete.h"

/* Returns NULL if the CQ has no room. */
static struct roce_wc *
complete_with_error(struct roce_qp *qp, struct roce_cq *cq, uint64_t wr_id,
		    enum ibv_wc_opcode opcode, enum ibv_wc_status status)
{
	struct roce_wc *entry = roce_cq_push(cq, qp, true);

	if (entry != NULL)
		entry->wc = (struct ibv_wc){
			.wr_id = wr_id, .status = status, .opcode = opcode, .qp_num = qp->qp_num
		};
	return entry;
}

void
roce_srq_limit_reached(struct roce_srq *srq)
{
	srq->rq.limit = 0;
	roce_event_raise(srq->object.ctx, &srq->events, IBV_EVENT_SRQ_LIMIT_REACHED);
}

void
roce_recv_hold(struct roce_qp *qp, const struct roce_recv_wqe *wqe)
{
	memcpy(roce_qp_held_recv(qp), wqe, roce_recv_wqe_size(wqe->num_sge));
	roce_recv_take(qp);
	qp->responder.holds_recv = true;
}

void
roce_fail_send(struct roce_qp *qp, enum ibv_wc_status status)
{
	const struct roce_send_wqe *wqe = roce_ring_at(&qp->sq, qp->sq.tail++);

	roce_send_free_mbuf(wqe);
	complete_with_error(qp, qp->send_cq, wqe->wr_id, roce_wr_kinds[wqe->opcode].wc_opcode,
			    status);
}

void
roce_fail_recv(struct roce_qp *qp, enum ibv_wc_status status)
{
	const struct roce_recv_wqe *wqe = roce_recv_peek(qp);
	struct roce_wc *entry;

	if (wqe == NULL)
		return;
	entry = complete_with_error(qp, qp->recv_cq, wqe->wr_id, IBV_WC_RECV, status);
	if (entry == NULL)
		roce_recv_free_mbuf(qp->worker, wqe);
	else if (wqe->flags & ROCE_RECV_OWNS_MBUF)
		entry->wc.wc_flags = ROCE_WC_WITH_MBUF;
	roce_recv_take(qp);
}

void
roce_flush_sends(struct roce_qp *qp)
{
	struct roce_requester *requester = &qp->requester;

	while (roce_ring_used(&qp->sq) != 0)
		roce_fail_send(qp, IBV_WC_WR_FLUSH_ERR);
	/* After SQE the QP goes on from the PSN that it had reached. */
	requester->next_wqe = qp->sq.head;
	requester->unacked_psn = requester->highest_psn;
	requester->next_psn = requester->highest_psn;
	requester->posted_psn = requester->highest_psn;
}

void
roce_flush_recvs(struct roce_qp *qp)
{
	while (qp->responder.holds_recv || roce_ring_used(&qp->own_rq.ring) != 0)
		roce_fail_recv(qp, IBV_WC_WR_FLUSH_ERR);
}
