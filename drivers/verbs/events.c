/* SPDX-License-Identifier: BSD-3-Clause */
/* The real library's ibv_ack_* calls count acknowledgements in the objects' public fields. */

#include "events.h"

static void
notify(struct verbs_cq *cq)
{
	struct verbs_channel *channel = verbs_channel(cq->ibv.channel);

	if (channel == NULL)
		return;
	if (cq->notifications++ == 0)
		TAILQ_INSERT_TAIL(&channel->notified, cq, link);
	verbs_bell_set(&channel->bell, true);
}

static void
fetch_event(struct verbs_ctx *ctx)
{
	verbs_bell_set(&ctx->bell, roce_event_poll(ctx->native, &ctx->next_event, 1) != 0);
}

void
verbs_events_deliver_all(struct roce_worker *worker)
{
	struct verbs_ctx *ctx;
	struct roce_cq *cq;

	/* The connection manager's own CQ is never armed. */
	while ((cq = roce_cq_next_notified(worker)) != NULL)
		notify(roce_cq_user(cq));
	LIST_FOREACH(ctx, &verbs_contexts, link)
		if (!ctx->bell.ringing && roce_event_poll(ctx->native, &ctx->next_event, 1) != 0)
			verbs_bell_set(&ctx->bell, true);
}

void
verbs_events_forget(struct ibv_context *context, const void *native)
{
	struct verbs_ctx *ctx = verbs_ctx(context);

	if (ctx->bell.ringing && ctx->next_event.qp == native)
		fetch_event(ctx);
}

void
verbs_events_await_acks(pthread_mutex_t *mutex, pthread_cond_t *cond, const uint32_t *acked,
			uint32_t taken)
{
	pthread_mutex_lock(mutex);
	while (*acked != taken)
		pthread_cond_wait(cond, mutex);
	pthread_mutex_unlock(mutex);
}

static int
take_event(struct verbs_ctx *ctx, struct ibv_async_event *event)
{
	const struct roce_event *next = &ctx->next_event;

	if (!ctx->bell.ringing)
		return -EAGAIN;
	*event = (struct ibv_async_event){ .event_type = next->type };
	if (next->qp == NULL) {
		event->element.port_num = ROCE_PORT_NUM;
	} else if (next->type == IBV_EVENT_CQ_ERR) {
		event->element.cq = roce_cq_user(next->cq);
		verbs_cq(event->element.cq)->events_taken++;
	} else if (next->type == IBV_EVENT_SRQ_LIMIT_REACHED) {
		event->element.srq = roce_srq_user(next->srq);
		verbs_srq(event->element.srq)->events_taken++;
	} else {
		event->element.qp = roce_qp_user(next->qp);
		verbs_qp(event->element.qp)->events_taken++;
	}
	fetch_event(ctx);
	return 0;
}

VERBS_EXPORT int
ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
	struct verbs_ctx *ctx = verbs_ctx(context);
	int ret;

	VERBS_PASS_FOREIGN(context, ibv_get_async_event, context, event);
	while ((ret = VERBS_LOCKED(context, take_event(ctx, event))) == -EAGAIN) {
		ret = verbs_bell_wait(&ctx->bell);
		if (ret < 0)
			break;
	}
	return verbs_status(ret) == 0 ? 0 : -1;
}

VERBS_EXPORT struct ibv_comp_channel *
ibv_create_comp_channel(struct ibv_context *context)
{
	struct verbs_channel *channel;
	int ret;

	VERBS_PASS_FOREIGN(context, ibv_create_comp_channel, context);
	ret = verbs_check_context(context);
	if (ret < 0)
		return verbs_fail(ret);
	channel = calloc(1, sizeof(*channel));
	if (channel == NULL)
		return NULL;
	ret = verbs_bell_open(&channel->bell);
	channel->ibv = (struct ibv_comp_channel){ .context = context, .fd = channel->bell.fd };
	TAILQ_INIT(&channel->notified);
	return verbs_created(channel, ret);
}

static int
close_channel(struct verbs_channel *channel)
{
	if (channel->ibv.refcnt != 0)
		return ROCE_REFUSE(EBUSY, "%d CQs still use the completion channel",
				   channel->ibv.refcnt);
	verbs_bell_close(&channel->bell);
	return 0;
}

VERBS_EXPORT int
ibv_destroy_comp_channel(struct ibv_comp_channel *channel)
{
	VERBS_PASS_FOREIGN(channel->context, ibv_destroy_comp_channel, channel);
	return verbs_destroyed(
		channel, VERBS_LOCKED(channel->context, close_channel(verbs_channel(channel))));
}

void
verbs_channel_remove(struct verbs_cq *cq)
{
	struct verbs_channel *channel = verbs_channel(cq->ibv.channel);

	channel->ibv.refcnt--;
	if (cq->notifications != 0)
		TAILQ_REMOVE(&channel->notified, cq, link);
	verbs_bell_set(&channel->bell, !TAILQ_EMPTY(&channel->notified));
}

static int
take_notification(struct verbs_channel *channel, struct ibv_cq **taken, void **cq_context)
{
	struct verbs_cq *cq = TAILQ_FIRST(&channel->notified);

	if (cq == NULL)
		return -EAGAIN;
	TAILQ_REMOVE(&channel->notified, cq, link);
	if (--cq->notifications != 0)
		TAILQ_INSERT_TAIL(&channel->notified, cq, link);
	verbs_bell_set(&channel->bell, !TAILQ_EMPTY(&channel->notified));
	cq->notifications_taken++;
	*taken = &cq->ibv;
	*cq_context = cq->ibv.cq_context;
	return 0;
}

VERBS_EXPORT int
ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **cq_context)
{
	int ret;

	VERBS_PASS_FOREIGN(channel->context, ibv_get_cq_event, channel, cq, cq_context);
	while ((ret = VERBS_LOCKED(channel->context, take_notification(verbs_channel(channel), cq,
								       cq_context))) == -EAGAIN) {
		ret = verbs_bell_wait(&verbs_channel(channel)->bell);
		if (ret < 0)
			break;
	}
	return verbs_status(ret) == 0 ? 0 : -1;
}
