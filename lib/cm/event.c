/* SPDX-License-Identifier: BSD-3-Clause */
#include "cm/cm.h"

void
roce_cm_raise(struct roce_cm_id *id, enum roce_cm_event_type type, int status,
	      unsigned int private_at)
{
	if (id->orphan)
		return;
	ROCE_LOG(DEBUG, "cm: ID %#x: %s, status %d", id->comm_id, roce_cm_event_name(type), status);
	if (id->nb_events == 0)
		TAILQ_INSERT_TAIL(&id->cm->eventful, id, event_link);
	id->events[id->nb_events++] = (struct roce_cm_pending){ type, private_at, status };
}

void
roce_cm_forget_events(struct roce_cm_id *id)
{
	if (id->nb_events != 0)
		TAILQ_REMOVE(&id->cm->eventful, id, event_link);
	id->nb_events = 0;
}

unsigned int
roce_cm_take_events(struct roce_cm *cm, struct roce_cm_event *events, unsigned int count)
{
	unsigned int taken = 0;

	for (; taken < count; taken++) {
		struct roce_cm_id *id = TAILQ_FIRST(&cm->eventful);
		struct roce_cm_event *event = &events[taken];
		struct roce_cm_pending pending;

		if (id == NULL || id->reported_in == cm->polls)
			break;
		id->reported_in = cm->polls;
		pending = id->events[0];
		memmove(&id->events[0], &id->events[1], --id->nb_events * sizeof(pending));
		if (id->nb_events == 0)
			TAILQ_REMOVE(&cm->eventful, id, event_link);

		event->type = pending.type;
		event->status = pending.status;
		event->id = id;
		event->listener = pending.type == ROCE_CM_REQUEST ? id->listener : NULL;
		event->user = id->user;
		event->private_len =
			pending.private_at != 0 ? ROCE_MAD_SIZE - pending.private_at : 0;
		memcpy(event->private_data, &cm->arrival.mad.bytes[pending.private_at],
		       event->private_len);
	}
	return taken;
}

const char *
roce_cm_event_name(enum roce_cm_event_type type)
{
	static const char *const names[] = {
		[ROCE_CM_REQUEST] = "request",		 [ROCE_CM_RESPONSE] = "response",
		[ROCE_CM_ESTABLISHED] = "established",	 [ROCE_CM_RESOLVED] = "resolved",
		[ROCE_CM_REJECTED] = "rejected",	 [ROCE_CM_UNREACHABLE] = "unreachable",
		[ROCE_CM_DISCONNECTED] = "disconnected", [ROCE_CM_TIMEWAIT_EXIT] = "timewait-exit",
	};

	return (size_t)type < RTE_DIM(names) ? names[type] : NULL;
}

const char *
roce_cm_status_text(const struct roce_cm_event *event)
{
	static const char *const reasons[] = {
		[ROCE_CM_LOOKUP_NO_LISTENER] = "the peer has no QP for that port",
		[ROCE_CM_LOOKUP_REJECTED] = "the application refused",
		[ROCE_CM_REJ_NO_RESOURCES] = "the peer's backlog or tables are full",
		[ROCE_CM_REJ_TIMEOUT] = "the peer gave up",
		[ROCE_CM_REJ_UNSUPPORTED] = "the peer cannot serve such a request",
		[ROCE_CM_REJ_UNKNOWN_ID] = "the peer no longer knows the connection",
		[ROCE_CM_REJ_NO_LISTENER] = "nothing listens on that port",
		[ROCE_CM_REJ_TRANSPORT] = "the peer does not offer that QP type",
		[ROCE_CM_REJ_STALE] = "it clashes with an earlier connection",
		[ROCE_CM_REJ_MTU] = "no path MTU suits both ends",
		[ROCE_CM_REJ_APPLICATION] = "the application refused",
	};

	if (event->type != ROCE_CM_REJECTED)
		return rte_strerror(event->status);
	if ((size_t)event->status < RTE_DIM(reasons) && reasons[event->status] != NULL)
		return reasons[event->status];
	return "the peer refused for a reason that only its number tells";
}
