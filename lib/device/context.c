/* SPDX-License-Identifier: BSD-3-Clause */
#include "common/alloc.h"
#include "verbs/destroy.h"

struct roce_ctx *
roce_ctx_open(struct roce_dev *dev)
{
	struct roce_ctx *ctx = roce_zalloc(sizeof(*ctx), "a context");
	int ret;

	if (ctx == NULL)
		return NULL;
	ctx->dev = dev;
	rte_spinlock_init(&ctx->event_lock);
	TAILQ_INIT(&ctx->event_sources);
	roce_guard_lock(&dev->guard);
	ret = roce_object_add(ctx, &ctx->object, ROCE_OBJECT_CTX);
	roce_guard_unlock(&dev->guard);
	if (ret < 0) {
		free(ctx);
		return NULL;
	}
	return ctx;
}

void
roce_ctx_close(struct roce_ctx *ctx)
{
	static void (*const release[ROCE_OBJECT_CTX])(struct roce_object *) = {
		[ROCE_OBJECT_QP] = roce_qp_release, [ROCE_OBJECT_SRQ] = roce_srq_release,
		[ROCE_OBJECT_CQ] = roce_cq_release, [ROCE_OBJECT_AH] = roce_ah_release,
		[ROCE_OBJECT_MW] = roce_mw_release, [ROCE_OBJECT_MR] = roce_mr_release,
		[ROCE_OBJECT_PD] = roce_pd_release,
	};
	struct roce_guard *guard = &ctx->dev->guard;

	for (unsigned int kind = 0; kind < ROCE_OBJECT_CTX; kind++)
		while (!LIST_EMPTY(&ctx->objects[kind]))
			release[kind](LIST_FIRST(&ctx->objects[kind]));
	roce_guard_lock(guard);
	roce_object_remove(&ctx->object);
	roce_guard_unlock(guard);
	free(ctx);
}

struct roce_dev *
roce_ctx_dev(const struct roce_ctx *ctx)
{
	return ctx->dev;
}
