/* SPDX-License-Identifier: BSD-3-Clause */
/* Queue pairs, and their multicast groups. */

#include <stdatomic.h>

#include "events.h"

#define INIT_ATTRS \
	(IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)

struct roce_qp *
verbs_qp_native(struct ibv_qp *qp)
{
	return verbs_qp(qp)->native;
}

struct roce_qp *
verbs_qp_find(uint32_t qp_num)
{
	struct verbs_ctx *ctx;
	struct verbs_qp *qp;

	LIST_FOREACH(ctx, &verbs_contexts, link)
		LIST_FOREACH(qp, &ctx->qps, link)
			if (qp->ibv.qp_num == qp_num)
				return qp->native;
	return NULL;
}

/* libfabric finds the inline limit by trying size after size, so only the first is logged. */
static bool
inline_refused_before(const struct ibv_qp_cap *cap)
{
	static atomic_flag refused = ATOMIC_FLAG_INIT;

	return cap->max_inline_data > ROCE_MAX_INLINE && atomic_flag_test_and_set(&refused);
}

static int
check_attr(const struct ibv_qp_init_attr_ex *attr)
{
	if (inline_refused_before(&attr->cap))
		return -EINVAL;
	if (attr->qp_type != IBV_QPT_RC && attr->qp_type != IBV_QPT_UC &&
	    attr->qp_type != IBV_QPT_UD)
		return ROCE_REFUSE(EOPNOTSUPP, "qp_type %d is not RC, UC or UD", attr->qp_type);
	if (attr->comp_mask & ~INIT_ATTRS)
		return ROCE_REFUSE(EOPNOTSUPP, "the QP's comp_mask 0x%x is not offered",
				   attr->comp_mask & ~INIT_ATTRS);
	if ((attr->comp_mask & IBV_QP_INIT_ATTR_CREATE_FLAGS) && attr->create_flags != 0)
		return ROCE_REFUSE(EOPNOTSUPP, "create_flags 0x%x are not offered",
				   attr->create_flags);
	if ((attr->comp_mask & IBV_QP_INIT_ATTR_PD) == 0 || attr->pd == NULL ||
	    attr->send_cq == NULL || attr->recv_cq == NULL)
		return ROCE_REFUSE(EINVAL, "a QP needs a pd, a send_cq and a recv_cq");
	if (attr->pd->context->device != verbs_device ||
	    attr->send_cq->context->device != verbs_device ||
	    attr->recv_cq->context->device != verbs_device ||
	    (attr->srq != NULL && attr->srq->context->device != verbs_device))
		return ROCE_REFUSE(EINVAL, "the QP's PD, a CQ or its SRQ is another device's");
	if (VERBS_CHECK(attr->pd) != 0 || VERBS_CHECK(attr->send_cq) != 0 ||
	    VERBS_CHECK(attr->recv_cq) != 0 || (attr->srq != NULL && VERBS_CHECK(attr->srq) != 0))
		return -ENOENT;
	return 0;
}

static int
make_qp(struct verbs_qp *qp, struct ibv_qp_init_attr_ex *attr)
{
	struct roce_qp_conf conf = {
		.type = (enum roce_qp_type)attr->qp_type,
		.send_cq = verbs_cq(attr->send_cq)->native,
		.recv_cq = verbs_cq(attr->recv_cq)->native,
		.srq = attr->srq != NULL ? verbs_srq(attr->srq)->native : NULL,
		.cap = attr->cap,
		.signal_all = attr->sq_sig_all,
		.user = qp,
	};
	int ret;

	/* To libroce a depth of 0 means its default. */
	conf.cap.max_send_wr = RTE_MAX(conf.cap.max_send_wr, 1u);
	conf.cap.max_recv_wr = RTE_MAX(conf.cap.max_recv_wr, 1u);
	ret = VERBS_MAKE(qp->native, roce_qp_create(verbs_pd(attr->pd)->native, &conf));
	if (ret < 0)
		return ret;
	roce_qp_query(qp->native, NULL, &conf);
	if (attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)
		ret = verbs_batch_create(qp, &conf.cap, attr->send_ops_flags);
	if (ret < 0) {
		roce_qp_destroy(qp->native);
		return ret;
	}
	attr->cap = conf.cap;
	verbs_cq(attr->recv_cq)->takes_datagrams |= attr->qp_type == IBV_QPT_UD;
	qp->ibv.qp_num = roce_qp_num(qp->native);
	LIST_INSERT_HEAD(&verbs_ctx(qp->ibv.context)->qps, qp, link);
	return 0;
}

static struct ibv_qp *
create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
	int ret = verbs_check_context(context) != 0 ? -EIO : check_attr(attr);
	struct verbs_qp *qp;

	if (ret < 0)
		return verbs_fail(ret);
	qp = calloc(1, sizeof(*qp));
	if (qp == NULL)
		return NULL;
	qp->ibv = (struct ibv_qp){
		.context = attr->pd->context,
		.qp_context = attr->qp_context,
		.pd = attr->pd,
		.send_cq = attr->send_cq,
		.recv_cq = attr->recv_cq,
		.srq = attr->srq,
		.state = IBV_QPS_RESET,
		.qp_type = attr->qp_type,
		.mutex = PTHREAD_MUTEX_INITIALIZER,
		.cond = PTHREAD_COND_INITIALIZER,
	};
	VERBS_STAMP(&qp->ibv);
	return verbs_created_in(attr->pd, qp, VERBS_LOCKED(qp->ibv.context, make_qp(qp, attr)));
}

VERBS_EXPORT struct ibv_qp *
ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
	struct ibv_qp_init_attr_ex attr = { 0 };
	struct ibv_qp *qp;

	VERBS_PASS_FOREIGN(pd->context, ibv_create_qp, pd, qp_init_attr);
	/* The extended attributes start with the plain ones. */
	memcpy(&attr, qp_init_attr, sizeof(*qp_init_attr));
	attr.comp_mask = IBV_QP_INIT_ATTR_PD;
	attr.pd = pd;
	qp = create_qp_ex(pd->context, &attr);
	qp_init_attr->cap = attr.cap;
	return qp;
}

VERBS_EXPORT struct ibv_qp_ex *
ibv_qp_to_qp_ex(struct ibv_qp *qp)
{
	VERBS_PASS_FOREIGN(qp->context, ibv_qp_to_qp_ex, qp);
	return verbs_qp(qp)->batch != NULL ? &verbs_qp(qp)->ex : NULL;
}

VERBS_EXPORT int
ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask)
{
	int ret;

	VERBS_PASS_FOREIGN(qp->context, ibv_modify_qp, qp, attr, attr_mask);
	ret = VERBS_LOCKED_ON(qp, roce_qp_modify(verbs_qp(qp)->native, attr, attr_mask));
	if (ret == 0 && (attr_mask & IBV_QP_STATE))
		qp->state = attr->qp_state;
	return verbs_status(ret);
}

/* The burst size and the packet size are hints, which pacing by the packet does not need. */
static int
modify_qp_rate_limit(struct ibv_qp *qp, struct ibv_qp_rate_limit_attr *limit)
{
	struct ibv_qp_attr attr = { .rate_limit = limit->rate_limit };

	return ibv_modify_qp(qp, &attr, IBV_QP_RATE_LIMIT);
}

static int
query(struct ibv_qp *qp, struct ibv_qp_attr *attr, struct ibv_qp_init_attr *init_attr)
{
	struct roce_qp_conf conf;

	roce_qp_query(verbs_qp(qp)->native, attr, &conf);
	qp->state = attr->qp_state;
	*init_attr = (struct ibv_qp_init_attr){
		.qp_context = qp->qp_context,
		.send_cq = qp->send_cq,
		.recv_cq = qp->recv_cq,
		.srq = qp->srq,
		.cap = conf.cap,
		.qp_type = qp->qp_type,
		.sq_sig_all = conf.signal_all,
	};
	return 0;
}

VERBS_EXPORT int
ibv_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask,
	     struct ibv_qp_init_attr *init_attr)
{
	VERBS_PASS_FOREIGN(qp->context, ibv_query_qp, qp, attr, attr_mask, init_attr);
	return verbs_status(VERBS_LOCKED_ON(qp, query(qp, attr, init_attr)));
}

static int
destroy(struct verbs_qp *qp)
{
	int ret = roce_qp_destroy(qp->native);

	if (ret < 0)
		return ret;
	verbs_events_forget(qp->ibv.context, qp->native);
	LIST_REMOVE(qp, link);
	free(qp->batch);
	return 0;
}

VERBS_EXPORT int
ibv_destroy_qp(struct ibv_qp *qp)
{
	int ret;

	VERBS_PASS_FOREIGN(qp->context, ibv_destroy_qp, qp);
	ret = VERBS_LOCKED_ON(qp, destroy(verbs_qp(qp)));
	if (ret == 0)
		verbs_events_await_acks(&qp->mutex, &qp->cond, &qp->events_completed,
					verbs_qp(qp)->events_taken);
	return verbs_destroyed_in(qp->pd, qp, ret);
}

VERBS_EXPORT int
ibv_attach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid)
{
	VERBS_PASS_FOREIGN(qp->context, ibv_attach_mcast, qp, gid, lid);
	return verbs_status(VERBS_LOCKED_ON(qp, roce_mcast_attach(verbs_qp(qp)->native, gid)));
}

VERBS_EXPORT int
ibv_detach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid)
{
	VERBS_PASS_FOREIGN(qp->context, ibv_detach_mcast, qp, gid, lid);
	return verbs_status(VERBS_LOCKED_ON(qp, roce_mcast_detach(verbs_qp(qp)->native, gid)));
}

void
verbs_qp_ops(struct verbs_context *context)
{
	context->create_qp_ex = create_qp_ex;
	context->modify_qp_rate_limit = modify_qp_rate_limit;
}
