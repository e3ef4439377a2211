/* SPDX-License-Identifier: BSD-3-Clause */
/* The one builder of send requests. Each is checked whole before any of it is queued. */

#include "queue/complete.h"
#include "verbs/post.h"
#include "verbs/post_mbuf.h"

#define KNOWN_FLAGS (IBV_SEND_FENCE | IBV_SEND_SIGNALED | IBV_SEND_SOLICITED | IBV_SEND_INLINE)

/* Returns the total length, or a negative errno. */
static int64_t
copy_inline(const struct roce_qp *qp, struct roce_send_wqe *wqe, const struct roce_send_wr *wr)
{
	uint32_t length = 0;

	for (uint32_t i = 0; i < wr->num_sge; i++) {
		const struct ibv_sge *sge = &wr->sg_list[i];

		if (unlikely(sge->length > qp->max_inline - length))
			return ROCE_REFUSE(
				EINVAL, "post: inline data exceeds the QP's max_inline_data of %u",
				qp->max_inline);
		if (sge->length != 0)
			memcpy((uint8_t *)wqe->sges + length, (const void *)(uintptr_t)sge->addr,
			       sge->length);
		length += sge->length;
	}
	return length;
}

static __rte_always_inline void
copy_remote(struct roce_send_wqe *wqe, const struct roce_send_wr *wr, uint8_t wire)
{
	wqe->remote.addr = wr->remote.addr;
	wqe->remote.rkey = wr->remote.rkey;
	if (wire == ROCE_F_ATOMIC) {
		wqe->remote.compare_add = wr->remote.compare_add;
		wqe->remote.swap = wr->remote.swap;
	}
}

static __rte_always_inline int
copy_operands(const struct roce_qp *qp, struct roce_send_wqe *wqe, const struct roce_send_wr *wr,
	      uint8_t wire)
{
	if (qp->transport == ROCE_UD) {
		if (unlikely(wr->ud.ah == NULL || wr->ud.qp_num > ROCE_24_BITS))
			return ROCE_REFUSE(EINVAL,
					   "post: a datagram needs ud.ah and a 24-bit ud.qp_num");
		wqe->ud.ah = wr->ud.ah;
		wqe->ud.ah_serial = atomic_load_explicit(&wr->ud.ah->serial, memory_order_relaxed);
		wqe->ud.qp_num = wr->ud.qp_num;
		wqe->ud.qkey = wr->ud.qkey;
	} else if (wire & (ROCE_F_WRITE | ROCE_F_FETCH)) {
		if (unlikely(wr->opcode == ROCE_WR_READ_INV && wr->num_sge == 0))
			return ROCE_REFUSE(EINVAL, "post: READ with invalidate needs an SGE");
		copy_remote(wqe, wr, wire);
	} else if (wr->opcode == ROCE_WR_BIND_MW) {
		wqe->bind = wr->bind;
	} else if (wr->opcode == ROCE_WR_REG_MR) {
		wqe->reg = wr->reg;
	}
	return 0;
}

static __rte_always_inline bool
length_is_legal(const struct roce_qp *qp, uint8_t wire, uint64_t length)
{
	if (wire == ROCE_F_ATOMIC)
		return length == sizeof(uint64_t);
	return length <= (qp->transport == ROCE_UD ? roce_qp_mtu(qp) : ROCE_MAX_MSG_SIZE);
}

static __rte_always_inline int
build_send(const struct roce_qp *qp, struct roce_send_wqe *wqe, const struct roce_send_wr *wr,
	   uint32_t *psn)
{
	const struct roce_wr_kind kind = roce_wr_kinds[wr->opcode];
	uint8_t flags = wr->flags & kind.flags;
	int64_t length = 0;
	bool legal;

	if (unlikely((kind.qp_types >> qp->type & 1) == 0))
		return ROCE_REFUSE(EINVAL, "post: opcode %u is not one for this type of QP",
				   wr->opcode);
	if (unlikely(wr->flags & ~KNOWN_FLAGS))
		return ROCE_REFUSE(EINVAL, "post: flags 0x%x are not all known", wr->flags);
	if (unlikely(wr->num_sge > qp->max_send_sge) && (flags & IBV_SEND_INLINE) == 0)
		return ROCE_REFUSE(EINVAL, "post: num_sge %u exceeds the QP's max_send_sge of %u",
				   wr->num_sge, qp->max_send_sge);
	if (flags & IBV_SEND_INLINE)
		length = copy_inline(qp, wqe, wr);
	else if (likely(kind.wire != 0))
		length = (int64_t)roce_copy_sges(wqe->sges, wr->sg_list, wr->num_sge);
	if (unlikely(length < 0 || copy_operands(qp, wqe, wr, kind.wire) != 0))
		return -EINVAL;

	legal = length_is_legal(qp, kind.wire, length);
	wqe->wr_id = wr->wr_id;
	wqe->length = (uint32_t)length;
	wqe->opcode = wr->opcode;
	wqe->flags = flags | qp->always_flags;
	wqe->status = legal ? IBV_WC_SUCCESS : IBV_WC_LOC_LEN_ERR;
	wqe->imm_or_key = wr->imm_data;
	wqe->first_psn = *psn;
	if (likely(legal && kind.wire != 0))
		*psn += roce_qp_packets(qp, (uint32_t)length);
	wqe->end_psn = *psn;
	return 0;
}

/*
 * `wr[0]` has been queued at `index`. Queues those after it that differ only in their operands,
 * where their SGEs lie and IBV_SEND_SIGNALED, and so need no checks of their own. Returns how
 * many.
 */
static __rte_always_inline unsigned int
build_followers(const struct roce_qp *qp, uint32_t index, const struct roce_send_wr *wr,
		unsigned int most, uint8_t wire, bool datagram, uint16_t num_sge)
{
	const struct roce_ring sq = qp->sq;
	const struct roce_send_wqe *leader = roce_ring_at(&sq, index);
	const uint32_t packets = leader->end_psn - leader->first_psn, length = leader->length;
	const uint8_t opcode = wr->opcode, flags = wr->flags | IBV_SEND_SIGNALED;
	const uint8_t kept = (leader->flags & ~IBV_SEND_SIGNALED) | qp->always_flags;
	const uint64_t shape = leader->shape;
	uint32_t psn = leader->end_psn;
	unsigned int count;

	for (count = 0; count < most; count++) {
		struct roce_send_wqe *wqe = roce_ring_at(&sq, ++index);

		wr++;
		if (wr->opcode != opcode || (wr->flags | IBV_SEND_SIGNALED) != flags ||
		    wr->num_sge != num_sge ||
		    roce_copy_sges(wqe->sges, wr->sg_list, num_sge) != length)
			break;
		if (!datagram)
			copy_remote(wqe, wr, wire);
		else if (wr->ud.ah != leader->ud.ah || wr->ud.qp_num != leader->ud.qp_num ||
			 wr->ud.qkey != leader->ud.qkey)
			break;
		else
			wqe->ud = leader->ud;
		wqe->wr_id = wr->wr_id;
		wqe->shape = shape;
		wqe->flags = kept | (wr->flags & IBV_SEND_SIGNALED);
		wqe->imm_or_key = wr->imm_data;
		wqe->first_psn = psn;
		psn += packets;
		wqe->end_psn = psn;
	}
	return count;
}

/* A quick guess at whether the next request is like this one. */
static __rte_always_inline bool
may_lead(const struct roce_send_wr *wr)
{
	return wr[1].opcode == wr->opcode && roce_wr_kinds[wr->opcode].wire != 0 &&
	       wr[1].num_sge == wr->num_sge && wr->num_sge != 0 &&
	       wr[1].sg_list->length == wr->sg_list->length;
}

static __rte_noinline unsigned int
post_followers(struct roce_qp *qp, uint32_t index, const struct roce_send_wr *wr, unsigned int most)
{
	const struct roce_send_wqe *leader = roce_ring_at(&qp->sq, index);
	const uint8_t wire = roce_wr_kinds[wr->opcode].wire;

	if ((wr->flags & IBV_SEND_INLINE) || leader->status != IBV_WC_SUCCESS)
		return 0;
	if (qp->transport == ROCE_UD)
		return build_followers(qp, index, wr, most, ROCE_F_SEND, true, wr->num_sge);
	if (wire != ROCE_F_ATOMIC && wr->num_sge == 1)
		return build_followers(qp, index, wr, most, ROCE_F_WRITE, false, 1);
	return build_followers(qp, index, wr, most, wire, false, wr->num_sge);
}

static __rte_always_inline int
build_mbuf_send(const struct roce_qp *qp, struct roce_send_wqe *wqe, const struct roce_send_wr *wr,
		struct rte_mbuf *mbuf, uint32_t *psn)
{
	struct roce_send_wr empty =
		wr != NULL ? *wr : (struct roce_send_wr){ .opcode = ROCE_WR_SEND };
	uint32_t first_psn = *psn;

	empty.num_sge = 0;
	empty.flags &= ~IBV_SEND_INLINE;
	if (unlikely(build_send(qp, wqe, &empty, &first_psn) != 0 ||
		     roce_send_adopt_mbuf(qp, wqe, mbuf) != 0))
		return -rte_errno;
	*psn = wqe->end_psn;
	return 0;
}

/* `mbufs` is NULL for plain requests. */
static __rte_always_inline unsigned int
post_sends(struct roce_qp *qp, const struct roce_send_wr *wr, struct rte_mbuf *const *mbufs,
	   const unsigned int wanted, bool all)
{
	const struct roce_ring sq = qp->sq;
	uint32_t psn = qp->requester.posted_psn;
	unsigned int count, taken = 0;

	if (unlikely(qp->state < IBV_QPS_RTS)) {
		roce_log_refusal(EINVAL, "post: QP 0x%x has not reached RTS", qp->qp_num);
		return 0;
	}
	count = roce_post_fit(&sq, wanted);
	for (; taken < count; taken++) {
		struct roce_send_wqe *wqe = roce_ring_at(&sq, sq.head + taken);
		int error = mbufs == NULL ? build_send(qp, wqe, &wr[taken], &psn)
					  : build_mbuf_send(qp, wqe, wr != NULL ? &wr[taken] : NULL,
							    mbufs[taken], &psn);

		if (unlikely(error != 0))
			break;
		if (mbufs == NULL && taken + 2 < count && may_lead(&wr[taken])) {
			taken += post_followers(qp, sq.head + taken, &wr[taken], count - taken - 1);
			psn = ((const struct roce_send_wqe *)roce_ring_at(&sq, sq.head + taken))
				      ->end_psn;
		}
	}
	if (all && taken != wanted)
		return 0;
	qp->sq.head += taken;
	qp->requester.posted_psn = psn;
	if (likely(qp->state == IBV_QPS_RTS))
		roce_qp_schedule(qp);
	else if (qp->state != IBV_QPS_SQD)
		roce_flush_sends(qp);
	return taken;
}

unsigned int
roce_post_send(struct roce_qp *qp, const struct roce_send_wr *wr, unsigned int count)
{
	return post_sends(qp, wr, NULL, count, false);
}

int
roce_post_send_all(struct roce_qp *qp, const struct roce_send_wr *wr, unsigned int count)
{
	return post_sends(qp, wr, NULL, count, true) == count ? 0 : -rte_errno;
}

unsigned int
roce_post_send_mbufs(struct roce_qp *qp, const struct roce_send_wr *wr,
		     struct rte_mbuf *const *mbufs, unsigned int count)
{
	return mbufs != NULL ? post_sends(qp, wr, mbufs, count, false) : roce_refuse_no_mbufs();
}
