/* SPDX-License-Identifier: BSD-3-Clause */
#include "queue/cq.h"
#include "common/alloc.h"
#include "verbs/check.h"
#include "verbs/destroy.h"

#define DEFAULT_CQ_DEPTH 1024

static void
free_cq(struct roce_cq *cq)
{
	roce_ring_fini(&cq->ring);
	free(cq);
}

struct roce_cq *
roce_cq_create(struct roce_ctx *ctx, const struct roce_cq_conf *conf)
{
	static const struct roce_cq_conf defaults;
	struct roce_dev *dev = ctx->dev;
	struct roce_worker *worker;
	struct roce_cq *cq;
	int ret;

	if (conf == NULL)
		conf = &defaults;
	worker = roce_dev_worker(dev, conf->worker);
	if (worker == NULL || roce_check_max("the CQ's depth", conf->depth, ROCE_MAX_CQE) < 0)
		return NULL;
	cq = roce_zalloc(sizeof(*cq), "a CQ");
	if (cq == NULL)
		return NULL;
	cq->worker = worker;
	cq->extended = conf->extended;
	cq->user = conf->user;
	cq->events.object = cq;
	ret = roce_ring_init(&cq->ring, conf->depth != 0 ? conf->depth : DEFAULT_CQ_DEPTH,
			     sizeof(struct roce_wc));
	if (ret == 0) {
		roce_guard_lock(&dev->guard);
		ret = roce_object_add(ctx, &cq->object, ROCE_OBJECT_CQ);
		roce_guard_unlock(&dev->guard);
	}
	if (ret < 0) {
		free_cq(cq);
		return NULL;
	}
	return cq;
}

static void
unlist_notified(struct roce_cq *cq)
{
	TAILQ_REMOVE(&cq->worker->notified, cq, notified_link);
	cq->notified = false;
}

int
roce_cq_destroy(struct roce_cq *cq)
{
	struct roce_ctx *ctx = cq->object.ctx;
	int ret;

	roce_guard_lock(&ctx->dev->guard);
	ret = roce_object_remove(&cq->object);
	roce_guard_unlock(&ctx->dev->guard);
	if (ret < 0)
		return ret;
	if (cq->notified)
		unlist_notified(cq);
	roce_event_forget(ctx, &cq->events);
	free_cq(cq);
	return 0;
}

void
roce_cq_release(struct roce_object *object)
{
	roce_cq_destroy(container_of(object, struct roce_cq, object));
}

int
roce_cq_resize(struct roce_cq *cq, uint32_t depth)
{
	if (depth == 0 || depth > ROCE_MAX_CQE)
		return ROCE_REFUSE(EINVAL, "the CQ's depth is %u, not 1 to %u", depth,
				   ROCE_MAX_CQE);
	return roce_ring_resize(&cq->ring, depth);
}

uint32_t
roce_cq_depth(const struct roce_cq *cq)
{
	return cq->ring.depth;
}

void *
roce_cq_user(const struct roce_cq *cq)
{
	return cq->user;
}

unsigned int
roce_cq_poll(struct roce_cq *cq, struct ibv_wc *wc, unsigned int count)
{
	const struct roce_ring ring = cq->ring; /* a copy, which stores to `wc` cannot alias */

	count = RTE_MIN(count, roce_ring_used(&ring));
	for (unsigned int i = 0; i < count; i++)
		wc[i] = ((const struct roce_wc *)roce_ring_at(&ring, ring.tail + i))->wc;
	cq->ring.tail += count;
	return count;
}

unsigned int
roce_cq_poll_ex(struct roce_cq *cq, struct roce_wc *wc, unsigned int count)
{
	count = RTE_MIN(count, roce_ring_used(&cq->ring));
	for (unsigned int i = 0; i < count; i++) {
		const struct roce_wc *entry = roce_ring_at(&cq->ring, cq->ring.tail++);

		wc[i] = cq->extended ? *entry
				     : (struct roce_wc){ .wc = entry->wc, .qp = entry->qp };
	}
	return count;
}

bool
roce_cq_arm(struct roce_cq *cq, enum roce_cq_arm when)
{
	/* Asking for solicited completions does not take back a request for any. */
	if (cq->armed != ROCE_CQ_ARM_NEXT)
		cq->armed = when;
	return roce_ring_used(&cq->ring) != 0;
}

struct roce_cq *
roce_cq_next_notified(struct roce_worker *worker)
{
	struct roce_cq *cq = TAILQ_FIRST(&worker->notified);

	if (cq != NULL)
		unlist_notified(cq);
	return cq;
}
