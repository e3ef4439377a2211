/* SPDX-License-Identifier: BSD-3-Clause */
/* Creating, querying and destroying QPs. */
#include "verbs/qp.h"
#include "common/alloc.h"
#include "transport/control.h"
#include "verbs/check.h"
#include "verbs/destroy.h"
#include "wire/opcode.h"

/* Beside its queues a QP may take 1 KiB. Its held receive, the tables and the heap take the rest.
 */
static_assert(sizeof(struct roce_qp) <= 800, "65,536 QPs must fit in 64 MiB");

/* The QP's enum roce_transport, or a refusal. */
static int
transport_of(unsigned int type)
{
	switch (type) {
	case ROCE_QPT_RC:
		return ROCE_RC;
	case ROCE_QPT_UC:
		return ROCE_UC;
	case ROCE_QPT_UD:
	case ROCE_QPT_GSI:
		return ROCE_UD;
	case IBV_QPT_XRC_SEND:
	case IBV_QPT_XRC_RECV:
		return ROCE_REFUSE(EOPNOTSUPP, "XRC QPs are not offered");
	case IBV_QPT_RAW_PACKET:
		return ROCE_REFUSE(EOPNOTSUPP, "raw-packet QPs are not offered");
	case IBV_QPT_DRIVER:
		return ROCE_REFUSE(EOPNOTSUPP, "driver-specific QPs are not offered");
	default:
		return ROCE_REFUSE(EINVAL, "%u is not a QP type", type);
	}
}

static int
check_queues(const struct roce_ctx *ctx, const struct roce_qp_conf *conf)
{
	const struct roce_srq *srq = conf->srq;

	if (conf->send_cq->object.ctx != ctx || conf->recv_cq->object.ctx != ctx ||
	    (srq != NULL && srq->object.ctx != ctx))
		return ROCE_REFUSE(EINVAL, "send_cq, recv_cq and srq must be of the PD's context");
	if (conf->recv_cq->worker != conf->send_cq->worker ||
	    (srq != NULL && srq->worker != conf->send_cq->worker))
		return ROCE_REFUSE(EINVAL, "send_cq, recv_cq and srq must be of one worker");
	return 0;
}

/* Checks `conf` and fills in its defaults. */
static int
settle_conf(const struct roce_ctx *ctx, struct roce_qp_conf *conf)
{
	struct ibv_qp_cap *cap = &conf->cap;

	if (conf->send_cq == NULL)
		return ROCE_REFUSE(EINVAL, "send_cq is NULL");
	if (conf->recv_cq == NULL)
		conf->recv_cq = conf->send_cq;
	if (conf->type == 0)
		conf->type = ROCE_QPT_RC;
	if (conf->type != ROCE_QPT_GSI && (conf->gsi_class != 0 || conf->gsi_fallback))
		return ROCE_REFUSE(EINVAL, "gsi_class and gsi_fallback are for GSI QPs");
	if (check_queues(ctx, conf) < 0 ||
	    roce_settle_depth("max_send_wr", &cap->max_send_wr) < 0 ||
	    roce_settle_sges("max_send_sge", &cap->max_send_sge) < 0 ||
	    roce_check_max("max_inline_data", cap->max_inline_data, ROCE_MAX_INLINE) < 0)
		return -EINVAL;
	if (conf->srq == NULL && (roce_settle_depth("max_recv_wr", &cap->max_recv_wr) < 0 ||
				  roce_settle_sges("max_recv_sge", &cap->max_recv_sge) < 0))
		return -EINVAL;
	return 0;
}

static void
free_qp(struct roce_qp *qp)
{
	roce_ring_fini(&qp->sq);
	roce_ring_fini(&qp->own_rq.ring);
	free(qp);
}

static struct roce_qp *
alloc_qp(struct roce_pd *pd, const struct roce_qp_conf *conf, enum roce_transport transport)
{
	const struct ibv_qp_cap *cap = &conf->cap;
	struct roce_worker *worker = conf->send_cq->worker;
	struct roce_srq *srq = conf->srq;
	uint32_t send_size = roce_send_wqe_size(cap->max_send_sge, cap->max_inline_data);
	uint32_t recv_size = roce_recv_wqe_size(srq != NULL ? srq->rq.max_sge : cap->max_recv_sge);
	size_t sq_offset = RTE_CACHE_LINE_ROUNDUP(sizeof(struct roce_qp) + recv_size);
	size_t rq_offset = sq_offset + roce_ring_size(cap->max_send_wr, send_size);
	size_t rq_size = srq != NULL ? 0 : roce_ring_size(cap->max_recv_wr, recv_size);
	/* One block, because the heap's header of each further one would cost a page fault. */
	struct roce_qp *qp = roce_alloc(rq_offset + rq_size, "a QP");

	if (qp == NULL)
		return NULL;
	*qp = (struct roce_qp){
		.worker = worker,
		.type = conf->type,
		.transport = transport,
		.always_flags = conf->signal_all ? IBV_SEND_SIGNALED : 0,
		.max_send_sge = cap->max_send_sge,
		.max_inline = cap->max_inline_data,
		.key_user = { .keys = &worker->dev->keys, .pd = pd, .qp = qp },
		.send_cq = conf->send_cq,
		.recv_cq = conf->recv_cq,
		.rq = srq != NULL ? &srq->rq : &qp->own_rq,
		.own_rq = { .max_sge = srq != NULL ? 0 : cap->max_recv_sge, .pd = pd },
		.cold = {
			.events.object = qp,
			.user = conf->user,
			.gsi_class = conf->gsi_class,
			.gsi_fallback = conf->gsi_fallback,
		},
	};
	roce_ring_init_in(&qp->sq, RTE_PTR_ADD(qp, sq_offset), cap->max_send_wr, send_size);
	if (srq == NULL)
		roce_ring_init_in(&qp->own_rq.ring, RTE_PTR_ADD(qp, rq_offset), cap->max_recv_wr,
				  recv_size);
	return qp;
}

/* Locked: counts a QP in or out as a user of the objects that it needs. */
static void
count_uses(struct roce_qp *qp, int change)
{
	qp->own_rq.pd->object.users += change;
	qp->send_cq->object.users += change;
	qp->recv_cq->object.users += change;
	if (roce_qp_srq(qp) != NULL)
		roce_qp_srq(qp)->object.users += change;
}

/* Locked. */
static int
enter(struct roce_ctx *ctx, struct roce_qp *qp, uint32_t qp_num)
{
	int ret = roce_object_add(ctx, &qp->cold.object, ROCE_OBJECT_QP);

	if (ret < 0)
		return ret;
	ret = roce_qp_table_add(qp, qp_num);
	if (ret < 0)
		roce_object_remove(&qp->cold.object);
	else
		count_uses(qp, 1);
	return ret;
}

struct roce_qp *
roce_qp_create(struct roce_pd *pd, const struct roce_qp_conf *conf)
{
	struct roce_qp_conf settled = conf != NULL ? *conf : (struct roce_qp_conf){ 0 };
	struct roce_ctx *ctx = pd->object.ctx;
	struct roce_qp *qp;
	int transport, ret;

	if (settle_conf(ctx, &settled) < 0)
		return NULL;
	transport = transport_of(settled.type);
	if (transport < 0)
		return NULL;
	qp = alloc_qp(pd, &settled, transport);
	if (qp == NULL)
		return NULL;
	roce_guard_lock(&ctx->dev->guard);
	ret = enter(ctx, qp, settled.qp_num);
	roce_guard_unlock(&ctx->dev->guard);
	if (ret < 0) {
		free_qp(qp);
		return NULL;
	}
	roce_qp_reset(qp);
	return qp;
}

void
roce_qp_reset(struct roce_qp *qp)
{
	struct roce_dev *dev = qp->worker->dev;

	roce_transport_reset(qp);
	roce_guard_lock(&dev->guard);
	roce_key_forget_qp(&qp->key_user);
	roce_path_fini(dev, &qp->path);
	roce_guard_unlock(&dev->guard);
	qp->cold.ah_attr = (struct ibv_ah_attr){ 0 };
	qp->params = (struct roce_qp_params){
		.qkey = qp->type == ROCE_QPT_GSI ? ROCE_GSI_QKEY : 0,
		.mtu_shift = dev->active_mtu + ROCE_MTU_SHIFT_BIAS,
	};
}

int
roce_qp_destroy(struct roce_qp *qp)
{
	struct roce_ctx *ctx = qp->cold.object.ctx;

	if (qp->cold.nb_groups != 0)
		return ROCE_REFUSE(EBUSY, "QP %#x is still in a multicast group", qp->qp_num);
	roce_qp_reset(qp);
	roce_event_forget(ctx, &qp->cold.events);
	roce_guard_lock(&ctx->dev->guard);
	roce_qp_table_remove(qp);
	count_uses(qp, -1);
	roce_object_remove(&qp->cold.object);
	roce_guard_unlock(&ctx->dev->guard);
	free_qp(qp);
	return 0;
}

void
roce_qp_release(struct roce_object *object)
{
	struct roce_qp *qp = container_of(object, struct roce_qp, cold.object);

	roce_mcast_detach_all(qp);
	roce_qp_destroy(qp);
}

uint32_t
roce_qp_num(const struct roce_qp *qp)
{
	return qp->qp_num;
}

void *
roce_qp_user(const struct roce_qp *qp)
{
	return qp->cold.user;
}

void
roce_qp_query(const struct roce_qp *qp, struct ibv_qp_attr *attr, struct roce_qp_conf *conf)
{
	const struct roce_qp_params *params = &qp->params;
	const struct ibv_qp_cap cap = {
		.max_send_wr = qp->sq.depth,
		.max_recv_wr = qp->own_rq.ring.depth,
		.max_send_sge = qp->max_send_sge,
		.max_recv_sge = qp->own_rq.max_sge,
		.max_inline_data = qp->max_inline,
	};

	if (attr != NULL)
		*attr = (struct ibv_qp_attr){
			.qp_state = qp->state,
			.cur_qp_state = qp->state,
			.path_mtu = params->mtu_shift - ROCE_MTU_SHIFT_BIAS,
			.path_mig_state = IBV_MIG_MIGRATED,
			.qkey = params->qkey,
			.rq_psn = qp->responder.expected_psn & ROCE_24_BITS,
			.sq_psn = qp->requester.highest_psn & ROCE_24_BITS,
			.dest_qp_num = params->dest_qp_num,
			.qp_access_flags = params->access,
			.cap = cap,
			.ah_attr = qp->cold.ah_attr,
			.en_sqd_async_notify = params->notify_drained,
			.sq_draining = qp->state == IBV_QPS_SQD && qp->requester.draining,
			.max_rd_atomic = params->max_rd_atomic,
			.max_dest_rd_atomic = params->max_dest_rd_atomic,
			.min_rnr_timer = params->min_rnr_timer,
			.port_num = ROCE_PORT_NUM,
			.timeout = params->timeout,
			.retry_cnt = params->retry_cnt,
			.rnr_retry = params->rnr_retry,
			.rate_limit = params->rate_limit,
		};
	if (conf != NULL)
		*conf = (struct roce_qp_conf){
			.type = qp->type,
			.send_cq = qp->send_cq,
			.recv_cq = qp->recv_cq,
			.srq = roce_qp_srq(qp),
			.cap = cap,
			.signal_all = qp->always_flags != 0,
			.gsi_class = qp->cold.gsi_class,
			.gsi_fallback = qp->cold.gsi_fallback,
			.qp_num = qp->qp_num,
			.user = qp->cold.user,
		};
}
