/* SPDX-License-Identifier: BSD-3-Clause */
#include <roce_srq.h>

#include "common/alloc.h"
#include "queue/mbuf.h"
#include "verbs/check.h"
#include "verbs/destroy.h"

static void
free_srq(struct roce_srq *srq)
{
	roce_ring_fini(&srq->rq.ring);
	free(srq);
}

struct roce_srq *
roce_srq_create(struct roce_pd *pd, const struct roce_srq_conf *conf)
{
	struct roce_srq_conf settled = conf != NULL ? *conf : (struct roce_srq_conf){ 0 };
	struct roce_ctx *ctx = pd->object.ctx;
	struct roce_worker *worker = roce_dev_worker(ctx->dev, settled.worker);
	struct roce_srq *srq;
	int ret;

	if (worker == NULL || roce_settle_depth("max_wr", &settled.attr.max_wr) < 0 ||
	    roce_settle_sges("max_sge", &settled.attr.max_sge) < 0)
		return NULL;
	srq = roce_zalloc(sizeof(*srq), "an SRQ");
	if (srq == NULL)
		return NULL;
	*srq = (struct roce_srq){
		.rq = { .max_sge = settled.attr.max_sge, .pd = pd },
		.worker = worker,
		.pd = pd,
		.user = settled.user,
		.events.object = srq,
	};
	ret = roce_ring_init(&srq->rq.ring, settled.attr.max_wr,
			     roce_recv_wqe_size(srq->rq.max_sge));
	if (ret == 0) {
		roce_guard_lock(&ctx->dev->guard);
		ret = roce_object_add(ctx, &srq->object, ROCE_OBJECT_SRQ);
		pd->object.users += ret == 0;
		roce_guard_unlock(&ctx->dev->guard);
	}
	if (ret < 0) {
		free_srq(srq);
		return NULL;
	}
	return srq;
}

int
roce_srq_destroy(struct roce_srq *srq)
{
	struct roce_ctx *ctx = srq->object.ctx;
	int ret;

	roce_guard_lock(&ctx->dev->guard);
	ret = roce_object_remove(&srq->object);
	srq->pd->object.users -= ret == 0;
	roce_guard_unlock(&ctx->dev->guard);
	if (ret < 0)
		return ret;
	roce_event_forget(ctx, &srq->events);
	roce_rq_discard(srq->worker, &srq->rq);
	free_srq(srq);
	return 0;
}

void
roce_srq_release(struct roce_object *object)
{
	roce_srq_destroy(container_of(object, struct roce_srq, object));
}

int
roce_srq_modify(struct roce_srq *srq, const struct ibv_srq_attr *attr, unsigned int mask)
{
	uint32_t depth = mask & IBV_SRQ_MAX_WR ? attr->max_wr : srq->rq.ring.depth;
	uint32_t limit = mask & IBV_SRQ_LIMIT ? attr->srq_limit : srq->rq.limit;
	int ret;

	if (mask & ~(IBV_SRQ_MAX_WR | IBV_SRQ_LIMIT))
		return ROCE_REFUSE(EINVAL, "the SRQ attribute mask %#x has unknown bits", mask);
	if (depth == 0 || depth > ROCE_MAX_WR)
		return ROCE_REFUSE(EINVAL, "max_wr is %u, not 1 to %u", depth, ROCE_MAX_WR);
	ret = roce_check_max("srq_limit", limit, depth);
	if (ret == 0 && (mask & IBV_SRQ_MAX_WR))
		ret = roce_ring_resize(&srq->rq.ring, depth);
	if (ret == 0)
		srq->rq.limit = limit;
	return ret;
}

void
roce_srq_query(const struct roce_srq *srq, struct ibv_srq_attr *attr)
{
	*attr = (struct ibv_srq_attr){
		.max_wr = srq->rq.ring.depth,
		.max_sge = srq->rq.max_sge,
		.srq_limit = srq->rq.limit,
	};
}

void *
roce_srq_user(const struct roce_srq *srq)
{
	return srq->user;
}
