/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * perftest's server closes its listener and opens another, and its client counts on being too slow
 * to ask in between. So a port that has just accepted this process is asked again for a while.
 *
 * This serves our client against Linux's server, which rejects in the gap. Our listeners'
 * `linger_ms` serves Linux's client, which takes a rejection as final. Neither can do both.
 */

#include "ucma/ucma.h"

#define PAUSE_NS 10000000
#define MAX_REDIALS 200

static TAILQ_HEAD(, ucma_id) waiting = TAILQ_HEAD_INITIALIZER(waiting);
static struct roce_cm_addr last_accepted;

static bool
finds_no_listener(const struct ucma_id *id, const struct roce_cm_event *event)
{
	int reason =
		id->qp_type == ROCE_QPT_UD ? ROCE_CM_LOOKUP_NO_LISTENER : ROCE_CM_REJ_NO_LISTENER;

	return event->type == ROCE_CM_REJECTED && event->status == reason;
}

/* Whether an event is to be kept from the program, because the ID will ask again. */
bool
ucma_redial_absorbs(struct ucma_id *id, const struct roce_cm_event *event)
{
	const struct roce_cm_addr *remote = &id->destination.cm;

	if (event->type == ROCE_CM_RESPONSE || event->type == ROCE_CM_RESOLVED)
		last_accepted = *remote;
	if (!finds_no_listener(id, event) || !id->offer.valid ||
	    remote->port != last_accepted.port || !roce_gid_equal(&remote->gid, &last_accepted.gid))
		return false;
	if (id->redials++ == MAX_REDIALS) {
		last_accepted = (struct roce_cm_addr){ 0 };
		return false;
	}
	id->redial_at = roce_dev_now(verbs_dev()) + PAUSE_NS;
	TAILQ_INSERT_TAIL(&waiting, id, redial_link);
	return true;
}

void
ucma_redial_cancel(struct ucma_id *id)
{
	if (id->redial_at != 0)
		TAILQ_REMOVE(&waiting, id, redial_link);
	id->redial_at = 0;
}

uint64_t
ucma_redial_deadline(void)
{
	return TAILQ_EMPTY(&waiting) ? ROCE_NEVER : TAILQ_FIRST(&waiting)->redial_at;
}

void
ucma_redial_poll(void)
{
	while (!TAILQ_EMPTY(&waiting) && ucma_redial_deadline() <= roce_dev_now(verbs_dev())) {
		struct ucma_id *id = TAILQ_FIRST(&waiting);
		int error;

		ucma_redial_cancel(id);
		error = ucma_dial(id);
		if (error != 0)
			ucma_event_add(id, UCMA_EVENT_UNREACHABLE, error);
	}
}

void
ucma_redial_forget(void)
{
	TAILQ_INIT(&waiting);
	last_accepted = (struct roce_cm_addr){ 0 };
}
