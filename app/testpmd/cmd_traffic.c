/* SPDX-License-Identifier: BSD-3-Clause */
/* Streams of verified messages, within this process or to another. */

#include <string.h>

#include <rte_random.h>

#include "command.h"
#include "device.h"
#include "loop.h"
#include "server.h"
#include "words.h"

#define DEFAULT_SIZE 1024
#define DEFAULT_DEPTH 16
/* Unless a depth is given, large messages get a smaller one. */
#define DEFAULT_BYTES_IN_FLIGHT (16u << 20)
#define FAREWELL_NS (200 * NS_PER_MS)

struct traffic {
	struct flow flow;
	uint64_t flow_id;
	union ibv_gid peer;
	bool peer_is_here; /* The target is in the object's own server. */
	uint64_t timeout_ns;
	uint64_t started, ended; /* Both are 0 until then. */
};

static const struct word op_words[] = {
	{ "send", FLOW_SEND }, { "write", FLOW_WRITE }, { "read", FLOW_READ },
	{ "fadd", FLOW_FADD }, { "cswap", FLOW_CSWAP }, { 0 },
};

#define PLAN(member) FIELD(struct flow_plan, member)

static const struct param start_params[] = {
	PARAM_NAME,
	PARAM_DEV,
	{ "PEER", "a device, or the address of one that runs 'traffic serve'", TEXT,
	  .kind = &kind_dev },
	{ "op", "the operation", CHOICE(op_words), PLAN(op), .preset = "send" },
	{ "type", "transport service: rc, uc or ud", CHOICE(qp_type_words), PLAN(type),
	  .preset = "rc" },
	{ "size", "bytes of a message; by default 1K, or 8 for atomics", NUMBER, PLAN(size),
	  .max = ROCE_MAX_MSG_SIZE },
	{ "depth", "messages in flight; by default up to 16", NUMBER, PLAN(depth), .min = 1,
	  .max = FLOW_MAX_DEPTH },
	{ "mtu", "path MTU; by default the most that both ports carry", CHOICE(mtu_words),
	  PLAN(mtu) },
	{ "worker", "the worker at each end", NUMBER, PLAN(worker) },
	{ "count", "messages to send; by default no end", NUMBER, .min = 1 },
	{ "timeout", "seconds to wait for the peer when starting and stopping", SECONDS,
	  .preset = "10" },
	{ 0 },
};

static void
show_traffic(struct object *object)
{
	const struct traffic *traffic = OBJECT_STATE(object);
	const struct flow *flow = &traffic->flow;
	uint64_t elapsed_ns =
		(traffic->ended != 0 ? traffic->ended : loop_now()) - traffic->started;
	double per_ns = (double)flow->tally.messages / (elapsed_ns + 1);

	say_gid("peer", &traffic->peer);
	params_show(start_params, &flow->plan);
	if (flow->tally.messages > 0)
		say("\n  messages=%" PRIu64 " seconds=%.3f mops=%.3f gbps=%.3f",
		    flow->tally.messages, (double)elapsed_ns / NS_PER_S, per_ns * 1e3,
		    per_ns * flow->plan.size * CHAR_BIT);
}

static bool
step_traffic(struct object *object)
{
	struct traffic *traffic = OBJECT_STATE(object);
	bool busy = flow_step(&traffic->flow);

	if (traffic->started != 0 && traffic->ended == 0 && flow_is_done(&traffic->flow))
		traffic->ended = loop_now();
	return busy;
}

static bool
is_done(void *state)
{
	const struct traffic *traffic = OBJECT_STATE((struct object *)state);

	return flow_is_done(&traffic->flow);
}

static int
ask_here(struct object *object, struct control_message *message)
{
	const struct traffic *traffic = OBJECT_STATE(object);
	struct object *server = object_as(object, &kind_server);
	struct roce_gid_attr source;
	int index = roce_route_lookup(object->dev->handle, &traffic->peer);

	if (server == NULL)
		return FAIL(ENODEV, "the peer is gone");
	if (index < 0)
		return index;
	roce_gid_query(object->dev->handle, index, &source);
	/* UC and UD messages complete before they arrive. */
	loop_settle();
	server_answer(server, &source.gid, message);
	return 0;
}

static int
ask_peer(struct object *object, enum control_verb verb, struct control_message *reply)
{
	const struct traffic *traffic = OBJECT_STATE(object);
	int result;

	*reply = (struct control_message){ verb, traffic->flow_id, traffic->flow.plan,
					   .end = traffic->flow.local };
	result = traffic->peer_is_here ? ask_here(object, reply)
				       : control_ask(object->dev->handle, &traffic->peer, reply,
						     traffic->timeout_ns);
	if (result == -ETIMEDOUT)
		return FAIL(ETIMEDOUT, "the peer does not answer; does it run 'traffic serve'?");
	if (result == 0 && reply->error != 0)
		return FAIL(ECONNREFUSED, "the peer refused: %s", strerror(reply->error));
	return result;
}

/* Compares what was sent with what the target saw. */
static int
judge(const struct flow *flow, const struct flow_tally *target)
{
	bool pushed = flow_is_pushed(&flow->plan);
	uint64_t sent = flow->tally.messages, arrived = pushed ? target->messages : sent;
	uint64_t bad = flow->tally.bad + target->bad;
	int result = flow_tally_verdict(target, "target");

	say("  verified=%" PRIu64 " bad=%" PRIu64 " lost=%" PRIu64 "\n",
	    arrived - RTE_MIN(bad, arrived), bad, sent - RTE_MIN(sent, arrived));
	if (result == 0 && arrived != sent && (flow->plan.type == ROCE_QPT_RC || arrived == 0))
		return FAIL(EBADMSG, "%" PRIu64 " of %" PRIu64 " messages arrived", arrived, sent);
	return result;
}

static int
finish(struct object *object)
{
	struct traffic *traffic = OBJECT_STATE(object);
	struct flow *flow = &traffic->flow;
	struct control_message reply;
	int result;

	/* One round at least, so that there is something to judge. */
	flow_step(flow);
	flow->limit = flow->next;
	result = loop_until(is_done, object, traffic->timeout_ns);
	object_show(object);
	if (result == -ETIMEDOUT)
		return FAIL(ETIMEDOUT, "%" PRIu64 " messages did not complete",
			    flow->next - flow->tally.messages);
	if (result != 0)
		return result;
	if (flow->tally.status != IBV_WC_SUCCESS) {
		/* The peer may be gone. If it is not, it should not wait for more. */
		traffic->timeout_ns = FAREWELL_NS;
		ask_peer(object, CONTROL_STOP, &reply);
	} else {
		result = ask_peer(object, CONTROL_STOP, &reply);
		if (result == 0)
			result = judge(flow, &reply.tally);
	}
	return result != 0 ? result : flow_tally_verdict(&flow->tally, "initiator");
}

static int
stop_traffic(struct object *object)
{
	struct traffic *traffic = OBJECT_STATE(object);
	int result = traffic->started != 0 ? finish(object) : 0;

	flow_close(&traffic->flow);
	return result;
}

static const struct kind kind_traffic = {
	.name = "traffic",
	.noun = "traffic",
	.state_size = sizeof(struct traffic),
	.show = show_traffic,
	.destroy = stop_traffic,
	.step = step_traffic,
};

static int
make_plan(const struct args *args, struct flow_plan *plan)
{
	const char *fault;

	*plan = (struct flow_plan){ .mtu = flow_port_mtu(arg_handle(args, "DEV")) };
	if (arg(args, "mtu")->number > plan->mtu)
		return FAIL(EINVAL, "the port carries a path MTU of %s at most",
			    word_name(mtu_words, plan->mtu));
	args_store(args, plan);
	if (!arg_given(args, "size"))
		plan->size = plan->op >= FLOW_FADD ? sizeof(uint64_t) : DEFAULT_SIZE;
	if (!arg_given(args, "depth"))
		plan->depth = RTE_MIN(DEFAULT_BYTES_IN_FLIGHT / (plan->size + 1) + 1,
				      (uint32_t)DEFAULT_DEPTH);
	fault = flow_plan_fault(plan);
	return fault != NULL ? FAIL(EINVAL, "%s", fault) : 0;
}

/* Finds the peer's address, and its device if it was given by name. */
static int
find_peer(const char *text, union ibv_gid *gid, struct object **dev)
{
	struct value address = { .text = text };
	int result;

	if (!looks_like_address(text)) {
		result = object_lookup(text, &kind_dev, dev);
		return result != 0 ? result : device_first_gid((*dev)->handle, gid);
	}
	result = parse_address(&(struct param){ .name = "PEER" }, &address);
	*gid = address.address.gid;
	return result;
}

static int
connect_flow(struct object *object, const struct args *args)
{
	struct traffic *traffic = OBJECT_STATE(object);
	struct control_message reply;
	int result = ask_peer(object, CONTROL_START, &reply);

	if (result != 0)
		return result;
	if (arg_given(args, "mtu") && reply.plan.mtu != traffic->flow.plan.mtu) {
		enum ibv_mtu most = reply.plan.mtu;

		ask_peer(object, CONTROL_STOP, &reply);
		return FAIL(EINVAL, "the peer's port carries a path MTU of %s at most",
			    word_name(mtu_words, most));
	}
	traffic->flow.plan.mtu = reply.plan.mtu;
	return flow_connect(&traffic->flow, &traffic->peer, &reply.end);
}

static int
traffic_start(const struct args *args)
{
	struct object *dev = arg(args, "DEV")->object, *peer_dev = NULL, *server = NULL, *object;
	struct traffic *traffic;
	struct flow_plan plan;
	union ibv_gid peer;
	int result = make_plan(args, &plan);

	if (result == 0)
		result = find_peer(arg(args, "PEER")->text, &peer, &peer_dev);
	if (result != 0)
		return result;
	/* Older than the traffic, so that it outlasts it when the program ends. */
	if (peer_dev != NULL)
		server = server_add("", peer_dev, false);
	object = object_add_plain(arg(args, "NAME")->text, &kind_traffic, dev);
	if (server != NULL)
		object_adopt(object, server);
	traffic = OBJECT_STATE(object);
	traffic->flow_id = rte_rand() | 1;
	traffic->peer = peer;
	traffic->peer_is_here = server != NULL;
	traffic->timeout_ns = arg(args, "timeout")->number;
	result = flow_open(&traffic->flow, dev->handle, &plan, true);
	if (result == 0)
		result = connect_flow(object, args);
	if (result != 0) {
		object_destroy(object);
		return result;
	}
	traffic->flow.limit = arg_given(args, "count") ? arg(args, "count")->number : UINT64_MAX;
	traffic->started = loop_now();
	return object_announce(object);
}

static int
traffic_serve(const struct args *args)
{
	return object_announce(server_add(arg(args, "NAME")->text, arg(args, "DEV")->object, true));
}

static int
traffic_stop(const struct args *args)
{
	struct object *object = arg(args, "NAME")->object;

	if (object->kind != &kind_traffic && object->kind != &kind_server)
		return FAIL(EINVAL, "'%s' is %s, not traffic", object->name, object->kind->noun);
	return object_destroy(object);
}

static bool
has_ended(void *state)
{
	const struct args *args = *(const struct args **)state;
	struct object *object = arg(args, "NAME")->object;

	if (object->kind == &kind_server)
		return server_nb_finished(object) >= arg(args, "flows")->number;
	return object->kind != &kind_traffic || is_done(object);
}

static int
traffic_wait(const struct args *args)
{
	int result = loop_until(has_ended, &args, arg(args, "timeout")->number);

	if (result == -ETIMEDOUT)
		return FAIL(ETIMEDOUT,
			    "'%s' has not ended: it has no count=, needs a longer timeout=, "
			    "or is stalled (try 'show qp')",
			    arg(args, "NAME")->text);
	/*
	 * Lets the client leave first, while nothing polls here: net_memif drops the last reply if
	 * the server goes at once, and can crash an end that uses the port as its peer closes.
	 */
	if (result == 0 && arg(args, "NAME")->object->kind == &kind_server)
		rte_delay_us_sleep(FAREWELL_NS / (NS_PER_S / US_PER_S));
	return result != 0 ? result : traffic_stop(args);
}

const struct command traffic_commands[] = {
	{ "traffic start", "start sending verified messages on QPs of their own", traffic_start,
	  start_params },
	{ "traffic serve", "let other processes start traffic to a device", traffic_serve,
	  PARAMS(PARAM_NAME, PARAM_DEV) },
	{ "traffic stop", "stop traffic or a server, and fail if anything was wrong", traffic_stop,
	  PARAMS({ "NAME", "traffic or a server", OBJECT(NULL) }) },
	{ "traffic wait", "wait for its end, then do as 'traffic stop'", traffic_wait,
	  PARAMS({ "NAME", "traffic with a count, or a server", OBJECT(NULL) },
		 { "flows", "server: how many flows must end", NUMBER, .min = 1, .preset = "1" },
		 { "timeout", "seconds to wait at most", SECONDS, .preset = "60" }) },
	{ 0 },
};
