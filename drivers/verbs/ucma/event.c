/* SPDX-License-Identifier: BSD-3-Clause */
/* A channel's queue of events. */

#include "common/alloc.h"
#include "ucma/ucma.h"

static void
enqueue(struct ucma_channel *channel, struct ucma_event *event)
{
	TAILQ_INSERT_TAIL(&channel->events, event, link);
	verbs_bell_set(&channel->bell, true);
}

static void
dequeue(struct ucma_channel *channel, struct ucma_event *event)
{
	TAILQ_REMOVE(&channel->events, event, link);
	verbs_bell_set(&channel->bell, !TAILQ_EMPTY(&channel->events));
}

struct ucma_event *
ucma_event_add(struct ucma_id *id, enum ucma_event_type type, int status)
{
	struct ucma_event *event = roce_zalloc(sizeof(*event), "an RDMA CM event");

	if (event == NULL)
		return NULL;
	event->id = id;
	event->body.uid = id->uid;
	event->body.id = id->handle;
	event->body.event = type;
	event->body.status = status;
	enqueue(id->channel, event);
	return event;
}

/* Drops an ID's events, or `only` those of a group. A request that goes unread is rejected. */
void
ucma_events_drop(struct ucma_id *id, const struct ucma_group *only)
{
	struct ucma_event *next;

	for (struct ucma_event *event = TAILQ_FIRST(&id->channel->events); event; event = next) {
		next = TAILQ_NEXT(event, link);
		if (event->id != id || (only != NULL && event->group != only))
			continue;
		dequeue(id->channel, event);
		if (event->request != NULL)
			ucma_id_free(event->request);
		free(event);
	}
}

void
ucma_events_move(struct ucma_id *id, struct ucma_channel *to)
{
	struct ucma_event *next;

	if (to == id->channel)
		return;
	for (struct ucma_event *event = TAILQ_FIRST(&id->channel->events); event; event = next) {
		next = TAILQ_NEXT(event, link);
		if (event->id == id) {
			dequeue(id->channel, event);
			enqueue(to, event);
		}
	}
}

int
ucma_get_event(struct ucma_call *call)
{
	struct ucma_event *event = TAILQ_FIRST(&call->channel->events);

	if (event == NULL)
		return -EAGAIN;
	dequeue(call->channel, event);
	call->out.event = event->body;
	event->id->events_reported++;
	if (event->group != NULL)
		event->group->events_reported++;
	if (event->request != NULL)
		ucma_id_attach(event->request, call->channel);
	free(event);
	return 0;
}
