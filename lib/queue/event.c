/* SPDX-License-Identifier: BSD-3-Clause */
#include <string.h>

#include <roce_event.h>

#include "queue/object.h"

static void
remove_pending(struct roce_event_source *source, unsigned int index)
{
	source->nb_pending--;
	memmove(&source->pending[index], &source->pending[index + 1], source->nb_pending - index);
}

static void
unlist(struct roce_ctx *ctx, struct roce_event_source *source)
{
	TAILQ_REMOVE(&ctx->event_sources, source, link);
	atomic_store_explicit(&ctx->has_events, !TAILQ_EMPTY(&ctx->event_sources),
			      memory_order_relaxed);
}

void
roce_event_raise(struct roce_ctx *ctx, struct roce_event_source *source, enum ibv_event_type type)
{
	const uint8_t *earlier;

	rte_spinlock_lock(&ctx->event_lock);
	if (source->nb_pending == 0)
		TAILQ_INSERT_TAIL(&ctx->event_sources, source, link);
	/* A repeat moves to the end, so that a port's last event tells its state. */
	earlier = memchr(source->pending, type, source->nb_pending);
	if (earlier != NULL)
		remove_pending(source, earlier - source->pending);
	source->pending[source->nb_pending++] = type;
	atomic_store_explicit(&ctx->has_events, true, memory_order_relaxed);
	rte_spinlock_unlock(&ctx->event_lock);
}

void
roce_event_forget(struct roce_ctx *ctx, struct roce_event_source *source)
{
	rte_spinlock_lock(&ctx->event_lock);
	if (source->nb_pending != 0)
		unlist(ctx, source);
	source->nb_pending = 0;
	rte_spinlock_unlock(&ctx->event_lock);
}

void
roce_event_raise_port(struct roce_dev *dev, enum ibv_event_type type)
{
	struct roce_object *object;

	LIST_FOREACH(object, &dev->contexts, link)
		roce_event_raise(object->ctx, &object->ctx->port_events, type);
}

unsigned int
roce_event_poll(struct roce_ctx *ctx, struct roce_event *events, unsigned int count)
{
	struct roce_event_source *source;
	unsigned int taken = 0;

	if (!atomic_load_explicit(&ctx->has_events, memory_order_relaxed))
		return 0;
	rte_spinlock_lock(&ctx->event_lock);
	while (taken < count && (source = TAILQ_FIRST(&ctx->event_sources)) != NULL) {
		/* `qp` stands for every member of the union. */
		events[taken++] =
			(struct roce_event){ .type = source->pending[0], .qp = source->object };
		remove_pending(source, 0);
		if (source->nb_pending == 0)
			unlist(ctx, source);
	}
	rte_spinlock_unlock(&ctx->event_lock);
	return taken;
}
