/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_VERBS_POST_MBUF_H
#define ROCE_VERBS_POST_MBUF_H

/* What the builders of work requests add for one that owns an mbuf. */

#include "common/log.h"
#include "queue/mbuf.h"

_Static_assert(ROCE_MBUF_TAILROOM >= 3 + ROCE_ICRC_SIZE + ROCE_BUILD_SLACK, "pad, ICRC and slack");
_Static_assert(ROCE_MBUF_HEADROOM >= sizeof(((struct roce_template *)NULL)->bytes) +
					     sizeof(uint32_t) + sizeof(struct roce_bth) +
					     sizeof(struct roce_reth) + sizeof(rte_be32_t),
	       "the longest headers of a SEND or WRITE");

/* Returns how many were taken. */
static inline unsigned int
roce_refuse_no_mbufs(void)
{
	roce_log_refusal(EINVAL, "post: mbufs is NULL");
	return 0;
}

static __rte_always_inline bool
roce_mbuf_is_plain(const struct rte_mbuf *mbuf)
{
	return mbuf->nb_segs == 1 && RTE_MBUF_DIRECT(mbuf) && rte_mbuf_refcnt_read(mbuf) == 1;
}

/* Only the link's pool is known to suit its port. Headers must lie at an even address. */
static __rte_always_inline bool
roce_mbuf_can_be_frame(const struct roce_qp *qp, const struct rte_mbuf *mbuf)
{
	const struct roce_link *link = qp->worker->link;

	return roce_mbuf_is_plain(mbuf) && mbuf->pool == link->pool &&
	       mbuf->data_len <= roce_qp_mtu(qp) &&
	       rte_pktmbuf_headroom(mbuf) >= ROCE_MBUF_HEADROOM &&
	       rte_pktmbuf_tailroom(mbuf) >= ROCE_MBUF_TAILROOM &&
	       rte_pktmbuf_mtod(mbuf, uintptr_t) % 2 == 0 &&
	       (qp->transport != ROCE_RC || link->takes_shared_mbufs);
}

/* Gives an mbuf to a WQE that has been built as an empty message. Returns 0 or a negative errno. */
static __rte_always_inline int
roce_send_adopt_mbuf(const struct roce_qp *qp, struct roce_send_wqe *wqe, struct rte_mbuf *mbuf)
{
	uint32_t limit = qp->transport == ROCE_UD ? roce_qp_mtu(qp) : ROCE_MAX_MSG_SIZE;
	const struct rte_mbuf *segment = mbuf;
	uint32_t length = 0;

	if (unlikely((roce_wr_kinds[wqe->opcode].wire & (ROCE_F_SEND | ROCE_F_WRITE)) == 0))
		return ROCE_REFUSE(EINVAL, "post: opcode %u does not send an mbuf", wqe->opcode);
	if (unlikely(mbuf->nb_segs > qp->max_send_sge))
		return ROCE_REFUSE(EINVAL,
				   "post: an mbuf's %u segments exceed the QP's max_send_sge of %u",
				   mbuf->nb_segs, qp->max_send_sge);
	if (unlikely(mbuf->pkt_len > limit))
		return ROCE_REFUSE(EMSGSIZE, "post: an mbuf's %u bytes exceed the QP's limit of %u",
				   mbuf->pkt_len, limit);
	for (uint16_t i = 0; i < mbuf->nb_segs && segment != NULL; i++, segment = segment->next) {
		wqe->sges[i] = (struct ibv_sge){ rte_pktmbuf_mtod(segment, uintptr_t),
						 segment->data_len, qp->key_user.pd->local_key };
		length += segment->data_len;
	}
	if (unlikely(length != mbuf->pkt_len))
		return ROCE_REFUSE(EINVAL,
				   "post: an mbuf's pkt_len is %u, but its segments hold %u",
				   mbuf->pkt_len, length);
	wqe->length = length;
	wqe->end_psn = wqe->first_psn + roce_qp_packets(qp, length);
	wqe->owned.mbuf = mbuf;
	wqe->flags |= ROCE_WQE_OWNS_MBUF;
	if (likely(roce_mbuf_can_be_frame(qp, mbuf)))
		wqe->flags |= ROCE_WQE_IN_PLACE;
	else
		roce_worker_count(qp->worker, ROCE_CNT_TX_MBUF_COPIED);
	return 0;
}

static __rte_always_inline int
roce_recv_adopt_mbuf(const struct roce_rq *rq, struct roce_recv_wqe *wqe, struct rte_mbuf *mbuf,
		     unsigned int flags)
{
	if (unlikely(flags & ~ROCE_MBUF_READ_ONLY))
		return ROCE_REFUSE(EINVAL, "post: flags 0x%x are not all known", flags);
	if (unlikely(!roce_mbuf_is_plain(mbuf) || mbuf->data_len != 0))
		return ROCE_REFUSE(EINVAL, "post: an mbuf to receive into is %s",
				   mbuf->nb_segs != 1	    ? "chained"
				   : !RTE_MBUF_DIRECT(mbuf) ? "indirect or external"
				   : mbuf->data_len != 0    ? "not empty"
							    : "shared");
	wqe->wr_id = (uintptr_t)mbuf;
	wqe->length = rte_pktmbuf_tailroom(mbuf);
	wqe->num_sge = 1;
	wqe->flags = ROCE_RECV_OWNS_MBUF | (flags & ROCE_MBUF_READ_ONLY ? ROCE_RECV_READ_ONLY : 0);
	wqe->sges[0] = (struct ibv_sge){ rte_pktmbuf_mtod(mbuf, uintptr_t), wqe->length,
					 rq->pd->local_key };
	return 0;
}

#endif
