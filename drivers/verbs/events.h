/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef VERBS_EVENTS_H
#define VERBS_EVENTS_H

/* Completion channels and asynchronous events. All but the last call need the lock. */

#include "objects.h"
#include "queue/object.h"
#include "queue/worker.h"

/* Passes what libroce has raised on to the descriptors that programs wait on. */
void verbs_events_deliver_all(struct roce_worker *worker);

/* The same, for callers who nearly always find nothing. */
static __rte_always_inline void
verbs_events_deliver(struct roce_worker *worker)
{
	bool raised = !TAILQ_EMPTY(&worker->notified);
	const struct verbs_ctx *ctx;

	LIST_FOREACH(ctx, &verbs_contexts, link)
		raised |= atomic_load_explicit(&ctx->native->has_events, memory_order_relaxed);
	if (unlikely(raised))
		verbs_events_deliver_all(worker);
}

/* Drops the undelivered event of a native object that has just been destroyed. */
void verbs_events_forget(struct ibv_context *context, const void *native);

/* Takes a CQ, and its undelivered notifications, off its channel. */
void verbs_channel_remove(struct verbs_cq *cq);

/* Waits until the program has acknowledged the events that it took. */
void verbs_events_await_acks(pthread_mutex_t *mutex, pthread_cond_t *cond, const uint32_t *acked,
			     uint32_t taken);

#endif
