/* SPDX-License-Identifier: BSD-3-Clause */
/* Lists of libibverbs' work requests, turned into libroce's, which checks them. */

#include "events.h"
#include "progress.h"

#define CHUNK 32

static __rte_always_inline int
convert_send(const struct ibv_qp *qp, const struct ibv_send_wr *wr, struct roce_send_wr *to)
{
	if (unlikely(wr->opcode > IBV_WR_SEND_WITH_INV || wr->send_flags > UINT8_MAX ||
		     (unsigned int)wr->num_sge > UINT16_MAX))
		return ROCE_REFUSE(EINVAL,
				   "post: opcode %u, send_flags 0x%x or num_sge %d is invalid",
				   wr->opcode, wr->send_flags, wr->num_sge);
	to->wr_id = wr->wr_id;
	to->sg_list = wr->sg_list;
	to->num_sge = wr->num_sge;
	to->opcode = wr->opcode;
	to->flags = wr->send_flags;
	to->imm_data = wr->imm_data;
	if (qp->qp_type == IBV_QPT_UD) {
		to->ud.ah = wr->wr.ud.ah != NULL ? verbs_ah(wr->wr.ud.ah)->native : NULL;
		to->ud.qp_num =
			wr->wr.ud.remote_qpn & ROCE_MULTICAST_QPN; /* hardware takes 24 bits */
		to->ud.qkey = wr->wr.ud.remote_qkey;
	} else if (likely(wr->opcode <= IBV_WR_RDMA_READ)) {
		to->remote.addr = wr->wr.rdma.remote_addr;
		to->remote.rkey = wr->wr.rdma.rkey;
	} else if (wr->opcode == IBV_WR_BIND_MW) {
		if (wr->bind_mw.mw == NULL || wr->bind_mw.mw->type != IBV_MW_TYPE_2)
			return ROCE_REFUSE(EINVAL, "post: IBV_WR_BIND_MW needs a window of type 2");
		to->bind =
			verbs_bind_type_2(wr->bind_mw.mw, wr->bind_mw.rkey, &wr->bind_mw.bind_info);
	} else {
		to->remote.addr = wr->wr.atomic.remote_addr;
		to->remote.rkey = wr->wr.atomic.rkey;
		to->remote.compare_add = wr->wr.atomic.compare_add;
		to->remote.swap = wr->wr.atomic.swap;
	}
	return 0;
}

static int
post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	int ret = verbs_enter_quickly(qp->context);
	unsigned int count = 0;
	bool wrote = false;

	if (likely(ret == 0)) {
		while (wr != NULL && ret == 0) {
			struct roce_send_wr native[CHUNK];
			struct ibv_send_wr *given[CHUNK];
			unsigned int ready = 0, taken;

			/* In bursts, which libroce checks faster than single requests. */
			for (; wr != NULL && ready < CHUNK; wr = wr->next) {
				ret = convert_send(qp, wr, &native[ready]);
				if (unlikely(ret < 0))
					break;
				given[ready++] = wr;
			}
			if (unlikely(ready == 0))
				break;
			taken = roce_post_send(verbs_qp(qp)->native, native, ready);
			if (unlikely(taken < ready)) {
				ret = -rte_errno;
				wr = given[taken];
			}
			count += taken;
			wrote = native[ready - 1].opcode == ROCE_WR_WRITE;
		}
		verbs_progress_posted(count, wrote);
		verbs_leave_quickly();
	}
	if (unlikely(ret < 0))
		*bad_wr = wr;
	return verbs_status(ret);
}

/* Posts to `qp` or, if that is NULL, to `srq`. */
static __rte_always_inline int
post_receives(const struct ibv_context *context, struct roce_qp *qp, struct roce_srq *srq,
	      struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	int ret = verbs_enter_quickly(context);

	if (likely(ret == 0)) {
		for (; wr != NULL; wr = wr->next) {
			const struct roce_recv_wr native = {
				.wr_id = wr->wr_id,
				.sg_list = wr->sg_list,
				.num_sge = RTE_MIN((unsigned int)wr->num_sge, 0xffffu),
			};

			if (unlikely((qp != NULL ? roce_post_recv(qp, &native, 1)
						 : roce_post_srq_recv(srq, &native, 1)) == 0)) {
				ret = -rte_errno;
				break;
			}
		}
		/* A QP in the error state has just completed them. */
		verbs_events_deliver(verbs_gate.worker);
		verbs_leave_quickly();
	}
	if (unlikely(ret < 0))
		*bad_wr = wr;
	return verbs_status(ret);
}

static int
post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	return post_receives(qp->context, verbs_qp(qp)->native, NULL, wr, bad_wr);
}

static int
post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	return post_receives(srq->context, NULL, verbs_srq(srq)->native, wr, bad_wr);
}

static int
bind_type_1(struct ibv_qp *qp, struct ibv_mw *mw, const struct ibv_mw_bind *bind)
{
	const struct roce_send_wr wr = {
		.wr_id = bind->wr_id,
		.opcode = ROCE_WR_BIND_MW,
		.flags = RTE_MIN(bind->send_flags, 0xffu),
		.bind = verbs_bind(mw, ibv_inc_rkey(mw->rkey), &bind->bind_info),
	};

	if (roce_post_send(verbs_qp(qp)->native, &wr, 1) == 0)
		return -rte_errno;
	mw->rkey = wr.bind.window_key;
	return 0;
}

static int
bind_mw(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind)
{
	return verbs_status(VERBS_LOCKED(qp->context, bind_type_1(qp, mw, bind)));
}

void
verbs_post_ops(struct verbs_context *context)
{
	context->context.ops.post_send = post_send;
	context->context.ops.post_recv = post_recv;
	context->context.ops.post_srq_recv = post_srq_recv;
	context->context.ops.bind_mw = bind_mw;
}
