/* SPDX-License-Identifier: BSD-3-Clause */
/* The one builder of receive requests, for QPs and SRQs. */

#include "queue/complete.h"
#include "verbs/post.h"
#include "verbs/post_mbuf.h"

static __rte_always_inline int
build_recv(const struct roce_rq *rq, struct roce_recv_wqe *wqe, const struct roce_recv_wr *wr)
{
	uint64_t length;

	if (unlikely(wr->num_sge > rq->max_sge))
		return ROCE_REFUSE(EINVAL, "post: num_sge %u exceeds the receive queue's %u",
				   wr->num_sge, rq->max_sge);
	length = roce_copy_sges(wqe->sges, wr->sg_list, wr->num_sge);
	wqe->wr_id = wr->wr_id;
	wqe->num_sge = wr->num_sge;
	wqe->flags = 0;
	wqe->length = RTE_MIN(length, (uint64_t)ROCE_MAX_MSG_SIZE);
	return 0;
}

/* Receives to post: mbufs with their flags or, if `mbufs` is NULL, plain requests. */
struct recvs {
	const struct roce_recv_wr *wr;
	struct rte_mbuf *const *mbufs;
	unsigned int flags;
};

static __rte_always_inline unsigned int
post_recvs(struct roce_rq *rq, struct recvs recvs, unsigned int count)
{
	const struct roce_ring ring = rq->ring;
	unsigned int taken;

	count = roce_post_fit(&ring, count);
	for (taken = 0; taken < count; taken++) {
		struct roce_recv_wqe *wqe = roce_ring_at(&ring, ring.head + taken);
		int error = recvs.mbufs == NULL ? build_recv(rq, wqe, &recvs.wr[taken])
						: roce_recv_adopt_mbuf(rq, wqe, recvs.mbufs[taken],
								       recvs.flags);

		if (unlikely(error != 0))
			break;
	}
	rq->ring.head += taken;
	return taken;
}

static __rte_always_inline unsigned int
post_own_recvs(struct roce_qp *qp, struct recvs recvs, unsigned int count)
{
	unsigned int taken;

	if (unlikely(qp->state == IBV_QPS_RESET || qp->rq != &qp->own_rq)) {
		roce_log_refusal(EINVAL, "post: QP 0x%x %s", qp->qp_num,
				 qp->rq != &qp->own_rq ? "receives from an SRQ" : "is in RESET");
		return 0;
	}
	taken = post_recvs(&qp->own_rq, recvs, count);
	if (unlikely(qp->state == IBV_QPS_ERR))
		roce_flush_recvs(qp);
	return taken;
}

unsigned int
roce_post_recv(struct roce_qp *qp, const struct roce_recv_wr *wr, unsigned int count)
{
	return post_own_recvs(qp, (struct recvs){ .wr = wr }, count);
}

unsigned int
roce_post_srq_recv(struct roce_srq *srq, const struct roce_recv_wr *wr, unsigned int count)
{
	return post_recvs(&srq->rq, (struct recvs){ .wr = wr }, count);
}

unsigned int
roce_post_recv_mbufs(struct roce_qp *qp, struct rte_mbuf *const *mbufs, unsigned int count,
		     unsigned int flags)
{
	return mbufs != NULL ? post_own_recvs(qp, (struct recvs){ NULL, mbufs, flags }, count)
			     : roce_refuse_no_mbufs();
}

unsigned int
roce_post_srq_recv_mbufs(struct roce_srq *srq, struct rte_mbuf *const *mbufs, unsigned int count,
			 unsigned int flags)
{
	return mbufs != NULL ? post_recvs(&srq->rq, (struct recvs){ NULL, mbufs, flags }, count)
			     : roce_refuse_no_mbufs();
}
