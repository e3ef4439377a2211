/* SPDX-License-Identifier: BSD-3-Clause */
#include "manager.h"

#include <err.h>
#include <stdlib.h>

#include "args.h"
#include "report.h"
#include "words.h"

struct kept {
	TAILQ_ENTRY(kept) link;
	struct roce_cm_event event;
};

/* The state of a manager object. */
TAILQ_HEAD(kept_list, kept);

static struct kept_list *
events_of(const struct object *id)
{
	return OBJECT_STATE(object_as(id->dev, &kind_cm));
}

/* A listener's requests have no names yet, so they go with it. */
static void
discard(struct kept_list *list, struct roce_cm_id *id)
{
	struct kept *kept, *next;

	for (kept = TAILQ_FIRST(list); kept != NULL; kept = next) {
		next = TAILQ_NEXT(kept, link);
		if (kept->event.listener == id)
			roce_cm_destroy(kept->event.id);
		else if (kept->event.id != id)
			continue;
		TAILQ_REMOVE(list, kept, link);
		free(kept);
	}
	roce_cm_destroy(id);
}

static bool
poll_manager(struct object *object)
{
	struct kept_list *list = OBJECT_STATE(object);
	struct roce_cm_event event;
	struct kept *kept;

	if (roce_cm_poll(object->handle, &event, 1) == 0)
		return false;
	/* A request that was withdrawn before `cm request` took it. */
	if (event.type != ROCE_CM_REQUEST && object_of_handle(event.id) == NULL) {
		discard(list, event.id);
		return true;
	}
	kept = malloc(sizeof(*kept));
	if (kept == NULL)
		err(EXIT_FAILURE, "cannot record an event of '%s'", object->name);
	kept->event = event;
	TAILQ_INSERT_TAIL(list, kept, link);
	return true;
}

bool
manager_take(struct object *id, struct roce_cm_event *event)
{
	struct kept_list *list = events_of(id);
	struct kept *kept;

	TAILQ_FOREACH(kept, list, link)
		if (kept->event.id == id->handle || kept->event.listener == id->handle)
			break;
	if (kept == NULL)
		return false;
	*event = kept->event;
	TAILQ_REMOVE(list, kept, link);
	free(kept);
	return true;
}

static void
show_manager(struct object *object)
{
	struct roce_cm_stats stats;

	roce_cm_stats(object->handle, &stats);
	say(" ids=%u half_open=%u peers=%u timewait=%u", stats.ids, stats.half_open, stats.peers,
	    stats.timewait);
	say(" received=%" PRIu64 " sent=%" PRIu64 " resent=%" PRIu64, stats.received, stats.sent,
	    stats.resent);
	say(" duplicates=%" PRIu64 " refused=%" PRIu64 " dropped=%" PRIu64, stats.duplicates,
	    stats.refused, stats.dropped);
}

static int
close_manager(struct object *object)
{
	const struct object *id;

	TAILQ_FOREACH(id, &objects, link)
		if (id->kind == &kind_cm_id && id->dev == object->dev)
			return FAIL(EBUSY, "'%s' still uses it", id->name);
	roce_cm_close(object->handle);
	return 0;
}

const struct kind kind_cm = {
	.name = "cm",
	.noun = "a connection manager",
	.state_size = sizeof(struct kept_list),
	.show = show_manager,
	.destroy = close_manager,
	.step = poll_manager,
};

struct object *
manager_open(struct object *dev, const struct roce_cm_conf *conf)
{
	struct object *object = object_add("", &kind_cm, dev, roce_cm_open(dev->handle, conf));

	if (object != NULL) {
		TAILQ_INIT((struct kept_list *)OBJECT_STATE(object));
		object_adopt(dev, object);
	}
	return object;
}

struct roce_cm *
manager_of(struct object *dev)
{
	struct object *object = object_as(dev, &kind_cm);

	if (object == NULL)
		object = manager_open(dev, NULL);
	return object != NULL ? object->handle : NULL;
}

static void
show_id(struct object *object)
{
	char text[ROCE_CM_ADDR_TEXT_SIZE];
	struct roce_cm_info info;

	roce_cm_query(object->handle, &info);
	say(" state=\"%s\" local=%s", info.state, roce_cm_addr_format(&info.local, text));
	if (info.ah_attr.is_global)
		say(" remote=%s", roce_cm_addr_format(&info.remote, text));
	if (info.remote_qp_num == 0)
		return;
	say(" type=%s dest_qpn=0x%x", word_name(qp_type_words, info.qp_type), info.remote_qp_num);
	if (info.qp_type == ROCE_QPT_UD)
		say(" qkey=0x%x", info.remote_qkey);
}

static int
destroy_id(struct object *object)
{
	discard(events_of(object), object->handle);
	return 0;
}

const struct kind kind_cm_id = {
	.name = "id",
	.noun = "a connection or a listener",
	.show = show_id,
	.destroy = destroy_id,
};
