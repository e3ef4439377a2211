/* SPDX-License-Identifier: BSD-3-Clause */
#include "server.h"

#include <string.h>

#include "report.h"

#define MAX_TARGETS 16

struct target {
	uint64_t flow_id; /* 0 if the entry was never used. */
	union ibv_gid peer;
	struct flow flow; /* Kept when closed, to answer a repeated stop. */
};

struct server {
	struct control *control;
	struct target targets[MAX_TARGETS];
	uint64_t nb_started, nb_finished;
	struct flow_tally total; /* Of the flows that have ended. */
};

static void
add_tally(struct flow_tally *sum, const struct flow_tally *tally)
{
	sum->messages += tally->messages;
	sum->bad += tally->bad;
	if (sum->status == IBV_WC_SUCCESS)
		sum->status = tally->status;
}

static struct flow_tally
total_so_far(const struct server *server)
{
	struct flow_tally sum = server->total;

	for (unsigned int i = 0; i < MAX_TARGETS; i++)
		if (server->targets[i].flow.ctx != NULL)
			add_tally(&sum, &server->targets[i].flow.tally);
	return sum;
}

static struct target *
find_target(struct server *server, const union ibv_gid *peer, uint64_t flow_id)
{
	for (struct target *target = server->targets; target < server->targets + MAX_TARGETS;
	     target++)
		if (target->flow_id == flow_id && memcmp(&target->peer, peer, sizeof(*peer)) == 0)
			return target;
	return NULL;
}

/* Entries are taken in turn, so that a closed one is remembered for as long as possible. */
static struct target *
free_target(struct server *server)
{
	for (unsigned int i = 0; i < MAX_TARGETS; i++) {
		struct target *target = &server->targets[(server->nb_started + i) % MAX_TARGETS];

		if (target->flow.ctx == NULL)
			return target;
	}
	return NULL;
}

static int
start_target(struct object *object, const union ibv_gid *peer,
	     const struct control_message *request)
{
	struct server *server = OBJECT_STATE(object);
	struct target *target = free_target(server);
	struct flow_plan plan = request->plan;
	int result;

	plan.mtu = RTE_MIN(plan.mtu, flow_port_mtu(object->dev->handle));
	plan.worker %= roce_dev_link(object->dev->handle)->nb_queues;
	if (target == NULL)
		return -ENOSPC;
	if (flow_plan_fault(&plan) != NULL)
		return -EINVAL;
	target->flow_id = 0;
	result = flow_open(&target->flow, object->dev->handle, &plan, false);
	if (result == 0)
		result = flow_connect(&target->flow, peer, &request->end);
	if (result != 0) {
		flow_close(&target->flow);
		return result;
	}
	target->flow_id = request->flow_id;
	target->peer = *peer;
	server->nb_started++;
	return 0;
}

void
server_answer(void *state, const union ibv_gid *peer, struct control_message *message)
{
	struct object *object = state;
	struct server *server = OBJECT_STATE(object);
	struct target *target = find_target(server, peer, message->flow_id);

	message->error = ENOENT;
	if (target == NULL && message->verb == CONTROL_START) {
		message->error = -start_target(object, peer, message);
		target = find_target(server, peer, message->flow_id);
	}
	if (target == NULL)
		return;
	if (message->verb == CONTROL_STOP && target->flow.ctx != NULL) {
		flow_step(&target->flow);
		flow_close(&target->flow);
		add_tally(&server->total, &target->flow.tally);
		server->nb_finished++;
	}
	message->error = 0;
	message->plan = target->flow.plan;
	message->end = target->flow.local;
	message->tally = target->flow.tally;
}

static bool
step_server(struct object *object)
{
	struct server *server = OBJECT_STATE(object);
	bool busy = false;

	for (unsigned int i = 0; i < MAX_TARGETS; i++)
		busy |= flow_step(&server->targets[i].flow);
	if (server->control != NULL)
		busy |= control_serve(server->control, server_answer, object);
	return busy;
}

static void
show_server(struct object *object)
{
	const struct server *server = OBJECT_STATE(object);
	struct flow_tally total = total_so_far(server);

	say(" flows=%" PRIu64 " finished=%" PRIu64 " received=%" PRIu64 " bad=%" PRIu64,
	    server->nb_started, server->nb_finished, total.messages, total.bad);
}

static int
stop_server(struct object *object)
{
	struct server *server = OBJECT_STATE(object);
	struct flow_tally total = total_so_far(server);
	/* Otherwise the flow that it was made for gives the verdict. */
	bool reports = server->control != NULL;

	if (reports)
		object_show(object);
	for (unsigned int i = 0; i < MAX_TARGETS; i++)
		flow_close(&server->targets[i].flow);
	control_close(server->control);
	return reports ? flow_tally_verdict(&total, "target") : 0;
}

const struct kind kind_server = {
	.name = "server",
	.noun = "a traffic server",
	.state_size = sizeof(struct server),
	.show = show_server,
	.destroy = stop_server,
	.step = step_server,
};

struct object *
server_add(const char *name, struct object *dev, bool listen)
{
	struct control *control = listen ? control_open(dev->handle, CONTROL_QPN) : NULL;
	struct object *object;

	if (listen && control == NULL)
		return NULL;
	object = object_add_plain(name, &kind_server, dev);
	((struct server *)OBJECT_STATE(object))->control = control;
	return object;
}

uint64_t
server_nb_finished(struct object *object)
{
	const struct server *server = OBJECT_STATE(object);

	return server->control == NULL || control_is_idle(server->control) ? server->nb_finished
									   : 0;
}
