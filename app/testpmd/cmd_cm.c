/* SPDX-License-Identifier: BSD-3-Clause */
/* Listening, connecting and looking up by address. */

#include <ctype.h>
#include <string.h>

#include "command.h"
#include "loop.h"
#include "manager.h"
#include "words.h"

static const struct word space_words[] = {
	{ "tcp", ROCE_CM_TCP },
	{ "udp", ROCE_CM_UDP },
	{ "ib", ROCE_CM_IB },
	{ 0 },
};

/* A QP here is always lent to the manager, so no RESPONSE is raised. */
static const struct word cm_event_words[] = {
	{ "established", ROCE_CM_ESTABLISHED },
	{ "resolved", ROCE_CM_RESOLVED },
	{ "rejected", ROCE_CM_REJECTED },
	{ "unreachable", ROCE_CM_UNREACHABLE },
	{ "disconnected", ROCE_CM_DISCONNECTED },
	{ "timewait-exit", ROCE_CM_TIMEWAIT_EXIT },
	{ 0 },
};

struct offer {
	struct roce_cm_param param;
	struct roce_cm_terms terms;
};

/* clang-format off */
#define TERM(member) FIELD(struct offer, terms.member)
#define CONF(member) FIELD(struct roce_cm_conf, member)
#define LISTEN(member) FIELD(struct roce_cm_listen_conf, member)

#define PARAM_ID { "ID", "a connection or a request", OBJECT(&kind_cm_id) }
#define PARAM_DATA { "data", "private data, as text", TEXT }
#define PARAM_EXPECTED_DATA { "data", "the private data that must have arrived", TEXT }
#define PARAM_REMOTE { "ADDRESS", "the listener's ADDRESS:PORT", TEXT }

#define ASK_OPTIONS \
	PARAM_DATA, \
	{ "source", "this end's ADDRESS:PORT, or :PORT", TEXT }, \
	{ "space", "port space", CHOICE(space_words), FIELD(struct offer, param.space) }, \
	{ "tclass", "traffic class", NUMBER, TERM(traffic_class) }, \
	{ "sl", "service level", NUMBER, TERM(sl) }

#define TERM_OPTIONS \
	{ "rd_atomic", "READs and atomics in flight", NUMBER, TERM(initiator_depth) }, \
	{ "dest_rd_atomic", "the peer's READs and atomics in flight", NUMBER, \
	  TERM(responder_resources) }, \
	{ "peer_rnr_retry", "the peer's retries after an RNR NAK; 7 for no end", NUMBER, \
	  TERM(rnr_retry_count) }, \
	{ "rnr_timer", "code of the RNR delay to ask for", NUMBER, TERM(min_rnr_timer) }
/* clang-format on */

static int
cm_open(const struct args *args)
{
	struct roce_cm_conf conf = { 0 };

	args_store(args, &conf);
	return object_announce(manager_open(arg(args, "DEV")->object, &conf));
}

static int
name_id(const struct args *args, struct object *dev, struct roce_cm_id *id)
{
	return object_announce(object_add(arg(args, "NAME")->text, &kind_cm_id, dev, id));
}

static int
cm_listen(const struct args *args)
{
	struct object *dev = arg(args, "DEV")->object;
	struct roce_cm_listen_conf conf = { 0 };
	struct roce_cm_addr local;
	struct roce_cm *cm;
	int result = roce_cm_addr_parse(arg(args, "ADDRESS")->text, &local);

	if (result != 0)
		return result;
	args_store(args, &conf);
	cm = manager_of(dev);
	return name_id(args, dev, cm != NULL ? roce_cm_listen(cm, &local, &conf) : NULL);
}

static int
read_offer(const struct args *args, struct offer *offer)
{
	const char *data = arg(args, "data")->text, *source = arg(args, "source")->text;
	size_t length = data != NULL ? strlen(data) : 0;

	*offer = (struct offer){ .param = { .qp = arg_handle(args, "QP"),
					    .private_data = data,
					    .private_len = length,
					    .terms = &offer->terms },
				 .terms = ROCE_CM_DEFAULT_TERMS };
	args_store(args, offer);
	if (length > ROCE_CM_ACCEPT_DATA)
		return FAIL(EINVAL, "data has %zu bytes, more than any message holds", length);
	return source != NULL ? roce_cm_addr_parse(source, &offer->param.source) : 0;
}

static int
ask(const struct args *args, struct object *dev, typeof(roce_cm_connect) *call)
{
	struct roce_cm_addr remote;
	struct offer offer;
	struct roce_cm *cm;
	int result = read_offer(args, &offer);

	if (result == 0)
		result = roce_cm_addr_parse(arg(args, "ADDRESS")->text, &remote);
	if (result != 0)
		return result;
	cm = manager_of(dev);
	return name_id(args, dev, cm != NULL ? call(cm, &remote, &offer.param) : NULL);
}

static int
cm_connect(const struct args *args)
{
	return ask(args, arg(args, "QP")->object->dev, roce_cm_connect);
}

static int
cm_lookup(const struct args *args)
{
	return ask(args, arg(args, "DEV")->object, roce_cm_lookup);
}

static int
cm_accept(const struct args *args)
{
	struct object *id = arg(args, "ID")->object, *qp = arg(args, "QP")->object;
	struct offer offer;
	int result = read_offer(args, &offer);

	if (qp->dev != id->dev)
		return FAIL(EINVAL, "'%s' is on %s, but the request came to %s", qp->name,
			    qp->dev->name, id->dev->name);
	if (result == 0)
		result = roce_cm_accept(id->handle, &offer.param);
	return result != 0 ? result : object_announce(id);
}

static int
cm_reject(const struct args *args)
{
	struct offer offer;
	int result = read_offer(args, &offer);

	return result != 0 ? result
			   : roce_cm_reject(arg_handle(args, "ID"), offer.param.private_data,
					    offer.param.private_len);
}

static int
cm_disconnect(const struct args *args)
{
	return roce_cm_disconnect(arg_handle(args, "ID"));
}

struct wait {
	struct object *id;
	struct roce_cm_event event;
};

static bool
take_event(void *state)
{
	struct wait *wait = state;

	return manager_take(wait->id, &wait->event);
}

/* Returns the length of the private data without its padding. */
static size_t
data_length(const struct roce_cm_event *event)
{
	size_t length = event->private_len;

	while (length > 0 && event->private_data[length - 1] == 0)
		length--;
	return length;
}

static void
show_event(const struct object *id, const struct roce_cm_event *event)
{
	say("event: id=%s type=%s", id->name, roce_cm_event_name(event->type));
	if (event->status != 0)
		say(" status=%d (%s)", event->status, roce_cm_status_text(event));
	if (data_length(event) != 0)
		say(" data=");
	for (size_t i = 0; i < data_length(event); i++) {
		uint8_t byte = event->private_data[i];

		say(isascii(byte) && isprint(byte) && byte != '\\' ? "%c" : "\\x%02x", byte);
	}
	say("\n");
}

static int
await_event(const struct args *args, struct wait *wait, uint64_t type)
{
	const struct value *data = arg(args, "data"), *status = arg(args, "status");
	const struct roce_cm_event *event = &wait->event;
	int result = loop_until(take_event, wait, arg(args, "timeout")->number);

	if (result != 0)
		return result == -ETIMEDOUT ? FAIL(ETIMEDOUT, "%s had no event", wait->id->name)
					    : result;
	show_event(wait->id, event);
	if (event->type != type)
		result = FAIL(EBADMSG, "expected %s, not %s", roce_cm_event_name(type),
			      roce_cm_event_name(event->type));
	else if (status->text != NULL && status->number != (uint64_t)event->status)
		result = FAIL(EBADMSG, "expected status=%s, not %d", status->text, event->status);
	else if (data->text != NULL &&
		 (strlen(data->text) != data_length(event) ||
		  memcmp(data->text, event->private_data, data_length(event)) != 0))
		result = FAIL(EBADMSG, "expected data=%s", data->text);
	/* It will get no name, so nothing else could answer it. */
	if (result != 0 && event->type == ROCE_CM_REQUEST)
		roce_cm_destroy(event->id);
	return result;
}

static int
cm_request(const struct args *args)
{
	struct wait wait = { .id = arg(args, "LISTENER")->object };
	int result = await_event(args, &wait, ROCE_CM_REQUEST);

	return result != 0 ? result : name_id(args, wait.id->dev, wait.event.id);
}

static int
cm_wait(const struct args *args)
{
	struct wait wait = { .id = arg(args, "ID")->object };
	int result = await_event(args, &wait, arg(args, "EVENT")->number);

	return result != 0 ? result : object_announce(wait.id);
}

const struct command cm_commands[] = {
	{ "cm listen", "listen for connections or lookups", cm_listen,
	  PARAMS(PARAM_NAME, PARAM_DEV, { "ADDRESS", "ADDRESS:PORT, or :PORT for any", TEXT },
		 { "datagram", "serve lookups", SWITCH, LISTEN(datagram) },
		 { "backlog", "most requests that are half-open", NUMBER, LISTEN(backlog) },
		 { "space", "port space", CHOICE(space_words), LISTEN(space) }) },
	{ "cm connect", "ask for a connection", cm_connect,
	  PARAMS(PARAM_NAME, PARAM_QP, PARAM_REMOTE, ASK_OPTIONS, TERM_OPTIONS,
		 { "mtu", "path MTU; by default the port's", CHOICE(mtu_words), TERM(path_mtu) },
		 { "retry", "retries after a timeout", NUMBER, TERM(retry_count) },
		 { "ack_timeout", "4.096 us times 2 to this power", NUMBER, TERM(ack_timeout) }) },
	{ "cm lookup", "ask a datagram listener for its QP", cm_lookup,
	  PARAMS(PARAM_NAME, PARAM_DEV, PARAM_REMOTE, ASK_OPTIONS) },
	{ "cm request", "wait for a request, and name it", cm_request,
	  PARAMS(PARAM_NAME, { "LISTENER", "a listener", OBJECT(&kind_cm_id) }, PARAM_EXPECTED_DATA,
		 PARAM_TIMEOUT) },
	{ "cm accept", "accept a request", cm_accept,
	  PARAMS(PARAM_ID, PARAM_QP, PARAM_DATA, TERM_OPTIONS) },
	{ "cm reject", "reject a request", cm_reject, PARAMS(PARAM_ID, PARAM_DATA) },
	{ "cm disconnect", "end a connection", cm_disconnect, PARAMS(PARAM_ID) },
	{ "cm wait", "wait for the next event of an ID", cm_wait,
	  PARAMS(PARAM_ID, { "EVENT", "what it must be", CHOICE(cm_event_words) },
		 { "status", "the reason or errno that it must have", NUMBER }, PARAM_EXPECTED_DATA,
		 PARAM_TIMEOUT) },
	{ "cm open", "open a connection manager with other limits", cm_open,
	  PARAMS(PARAM_DEV, { "max_ids", "most IDs", NUMBER, CONF(max_ids) },
		 { "max_peers", "most connections, with timewait", NUMBER, CONF(max_peers) },
		 { "response_timeout", "4.096 us times 2 to this power", NUMBER,
		   CONF(response_timeout) },
		 { "max_retries", "timeouts before giving up", NUMBER, CONF(max_retries) }) },
	{ 0 },
};
