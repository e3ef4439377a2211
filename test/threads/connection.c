/* SPDX-License-Identifier: BSD-3-Clause */
/* Connecting QPs of any two workers: worker 0 runs the manager, and each owner modifies its QP. */

#include "threads/crew.h"

#define ACK_TIMEOUT_4_S 20 /* a busy machine must not use up the retries */

void
end_open(struct lcore *self, struct end *end, enum roce_qp_type type)
{
	end->owner = self;
	end->cq = roce_cq_create(self->node->ctx, &(struct roce_cq_conf){ .worker = self->index });
	end->qp = roce_qp_create(
		self->node->pd,
		&(struct roce_qp_conf){ .type = type, .send_cq = end->cq, .signal_all = true });
	require(end->qp != NULL);
	end->qp_num = roce_qp_num(end->qp);
}

void
end_close(struct lcore *self __rte_unused, void *argument)
{
	struct end *end = argument;

	require(roce_qp_destroy(end->qp) == 0 && roce_cq_destroy(end->cq) == 0);
}

enum ibv_wc_status
end_execute(struct end *end, struct roce_send_wr wr)
{
	require(roce_post_send(end->qp, &wr, 1) == 1);
	return lcore_await(end->owner, end->cq).status;
}

void
connection_note_event(const struct roce_cm_event *event)
{
	struct end *end = event->user;

	if (event->type == ROCE_CM_REQUEST) {
		memcpy(&end, event->private_data, sizeof(end));
		end->id = event->id;
		roce_cm_set_user(end->id, end);
	}
	require(event->type != ROCE_CM_REJECTED && event->type != ROCE_CM_UNREACHABLE);
	atomic_fetch_or(&end->events, RTE_BIT32(event->type));
}

static void
await_event(struct lcore *self, struct end *end, enum roce_cm_event_type type)
{
	while (!(atomic_load(&end->events) & RTE_BIT32(type)))
		lcore_serve(self);
}

static void
open_rc(struct lcore *self, void *end)
{
	end_open(self, end, ROCE_QPT_RC);
}

static void
request(struct lcore *self, void *argument)
{
	struct end *end = argument, *far = &end->connection->far;
	const struct roce_cm_addr remote = { self->node->peer->address.gid, CREW_PORT };
	struct roce_cm_terms terms = ROCE_CM_DEFAULT_TERMS;
	const struct roce_cm_param param = { .qp_num = end->qp_num,
					     .private_data = &far,
					     .private_len = sizeof(far),
					     .terms = &terms,
					     .user = end };

	terms.ack_timeout = ACK_TIMEOUT_4_S;
	end->id = roce_cm_connect(self->node->cm, &remote, &param);
	require(end->id != NULL);
}

static void
fetch_attrs(struct lcore *self __rte_unused, void *argument)
{
	struct end *end = argument;

	for (unsigned int i = 0; i < RTE_DIM(end->attrs); i++)
		end->masks[i] = roce_cm_qp_attr(end->id, IBV_QPS_INIT + i, &end->attrs[i]);
}

static void
apply_attrs(struct lcore *self __rte_unused, void *argument)
{
	struct end *end = argument;

	for (unsigned int i = 0; i < RTE_DIM(end->attrs); i++)
		require(roce_qp_modify(end->qp, &end->attrs[i], end->masks[i]) == 0);
}

static void
agree(struct lcore *self __rte_unused, void *argument)
{
	struct end *end = argument;

	if (end == &end->connection->near)
		require(roce_cm_establish(end->id) == 0);
	else
		require(roce_cm_accept(end->id, &(struct roce_cm_param){ .qp_num = end->qp_num }) ==
			0);
}

static struct lcore *
manager_of(const struct end *end)
{
	return &end->owner->node->lcores[0];
}

static void
ready(struct lcore *self, struct end *end, enum roce_cm_event_type cue)
{
	await_event(self, end, cue);
	lcore_call(self, manager_of(end), fetch_attrs, end);
	lcore_call(self, end->owner, apply_attrs, end);
	lcore_call(self, manager_of(end), agree, end);
}

void
connection_open(struct lcore *self, struct lcore *other, struct connection *connection)
{
	struct end *near = &connection->near, *far = &connection->far;

	*connection =
		(struct connection){ .near.connection = connection, .far.connection = connection };
	open_rc(self, near);
	lcore_call(self, other, open_rc, far);
	lcore_call(self, manager_of(near), request, near);
	ready(self, far, ROCE_CM_REQUEST);
	ready(self, near, ROCE_CM_RESPONSE);
	await_event(self, far, ROCE_CM_ESTABLISHED);
}

static void
disconnect(struct lcore *self __rte_unused, void *end)
{
	require(roce_cm_disconnect(((struct end *)end)->id) == 0);
}

static void
destroy_id(struct lcore *self __rte_unused, void *end)
{
	roce_cm_destroy(((struct end *)end)->id);
}

void
connection_close(struct connection *connection)
{
	struct end *ends[] = { &connection->near, &connection->far };
	struct lcore *self = connection->near.owner;
	struct end *first = ends[prng_below(&self->seed, 2)];

	lcore_call(self, manager_of(first), disconnect, first);
	for (unsigned int i = 0; i < RTE_DIM(ends); i++) {
		await_event(self, ends[i], ROCE_CM_DISCONNECTED);
		lcore_call(self, manager_of(ends[i]), destroy_id, ends[i]);
		lcore_call(self, ends[i]->owner, end_close, ends[i]);
	}
}
