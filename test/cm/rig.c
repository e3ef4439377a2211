/* SPDX-License-Identifier: BSD-3-Clause */
#include "rig.h"

#include <stdlib.h>

static enum vnet_verdict
watch(struct vnet_frame *frame, void *arg)
{
	struct rig *rig = arg;
	struct end *end = frame->from == 0 ? &rig->a : &rig->b;
	struct roce_mad mad;
	uint64_t message;

	if (!frame->is_roce || frame->packet.source_qp != ROCE_GSI_QPN)
		return VNET_PASS;
	assert_int_equal(frame->packet.length, sizeof(mad));
	assert_int_equal(frame->packet.qkey, ROCE_GSI_QKEY);
	memcpy(&mad, frame->packet.payload, sizeof(mad));
	message = roce_mad_get(&mad, MAD_ATTRIBUTE);
	if (message < CM_REQ || message >= RIG_MESSAGES)
		message = 0;
	end->sent[message]++;
	end->last[message] = mad;
	end->last_packet = frame->packet;
	end->last_packet.payload = NULL;
	if (end->lose[message] == 0)
		return VNET_PASS;
	end->lose[message]--;
	return VNET_DROP;
}

static void
open_end(struct rig *rig, struct end *end, struct side *side, struct roce_cm *cm)
{
	assert_non_null(cm);
	end->rig = rig;
	end->side = side;
	end->cm = cm;
	roce_qp_query(side->qp, NULL, &end->qp_conf);
	end->qp_conf.qp_num = 0;
}

struct rig *
rig_open(const struct rig_conf *conf)
{
	static const struct rig_conf defaults;
	struct rig *rig = calloc(1, sizeof(*rig));
	struct pair *pair;

	assert_non_null(rig);
	if (conf == NULL)
		conf = &defaults;
	pair = rig->pair = pair_create(&conf->pair);
	rig->net = pair->net;
	rig->net->hook = watch;
	rig->net->hook_arg = rig;
	open_end(rig, &rig->a, &pair->a, roce_cm_open(pair->a.dev, &conf->cm));
	open_end(rig, &rig->b, &pair->b,
		 conf->pair.loopback ? rig->a.cm : roce_cm_open(pair->b.dev, &conf->cm));
	rig->address =
		(struct roce_cm_addr){ vnet_ah_attr(rig->net, pair->b.node).grh.dgid, RIG_PORT };
	rig->listener = roce_cm_listen(rig->b.cm, &(struct roce_cm_addr){ .port = RIG_PORT },
				       &conf->listen);
	assert_non_null(rig->listener);
	return rig;
}

void
rig_close(struct rig *rig)
{
	if (rig->b.cm != rig->a.cm)
		roce_cm_close(rig->b.cm);
	roce_cm_close(rig->a.cm);
	pair_close(rig->pair);
	free(rig);
}

static void
poll_end(struct end *end)
{
	struct roce_cm_event events[8];
	unsigned int count = end->cm != NULL ? roce_cm_poll(end->cm, events, RTE_DIM(events)) : 0;

	for (unsigned int i = 0; i < count; i++) {
		assert_true(end->nb_events < RTE_DIM(end->events));
		if (end->handler != NULL)
			end->handler(end, &events[i]);
		else
			end->events[end->nb_events++] = events[i];
	}
}

static uint64_t
deadline(const struct end *end)
{
	return end->cm != NULL ? roce_cm_deadline(end->cm) : ROCE_NEVER;
}

void
rig_step(struct rig *rig, uint64_t limit)
{
	uint64_t timer = RTE_MIN(deadline(&rig->a), deadline(&rig->b));

	vnet_step(rig->net, RTE_MIN(limit, timer));
	poll_end(&rig->a);
	if (rig->b.cm != rig->a.cm)
		poll_end(&rig->b);
}

void
rig_run(struct rig *rig, uint64_t duration)
{
	uint64_t end = rig->net->now + duration;

	while (rig->net->now < end)
		rig_step(rig, end);
}

struct roce_cm_event
end_expect_at(struct end *end, enum roce_cm_event_type type, int status, const char *file, int line)
{
	struct rig *rig = end->rig;
	struct end *polled = end->cm == rig->a.cm ? &rig->a : end;
	uint64_t limit = rig->net->now + RIG_PATIENCE;
	struct roce_cm_event event;

	while (polled->nb_events == 0 && rig->net->now < limit)
		rig_step(rig, limit);
	event = polled->events[0];
	_assert_string_equal(polled->nb_events != 0 ? roce_cm_event_name(event.type) : "no event",
			     roce_cm_event_name(type), file, line);
	_assert_int_equal(event.status, status, file, line);
	memmove(&polled->events[0], &polled->events[1], --polled->nb_events * sizeof(event));
	end->id = event.id;
	return event;
}

struct roce_cm_param
end_managed(struct end *end)
{
	return (struct roce_cm_param){ .pd = end->side->pd, .qp_conf = &end->qp_conf };
}

static void
use_managed_qp(struct end *end)
{
	if (roce_cm_qp(end->id) != NULL)
		end->side->qp = roce_cm_qp(end->id);
}

void
rig_connect(struct rig *rig, const struct roce_cm_param *param)
{
	const struct roce_cm_param managed = end_managed(&rig->a);

	rig->a.id = roce_cm_connect(rig->a.cm, &rig->address, param != NULL ? param : &managed);
	assert_non_null(rig->a.id);
	use_managed_qp(&rig->a);
}

void
rig_accept(struct rig *rig, const struct roce_cm_param *param)
{
	const struct roce_cm_param managed = end_managed(&rig->b);

	assert_int_equal(roce_cm_accept(rig->b.id, param != NULL ? param : &managed), 0);
	use_managed_qp(&rig->b);
}

void
rig_establish(struct rig *rig, const struct roce_cm_param *a, const struct roce_cm_param *b)
{
	rig_connect(rig, a);
	end_expect(&rig->b, REQUEST, 0);
	rig_accept(rig, b);
	end_expect(&rig->a, ESTABLISHED, 0);
	end_expect(&rig->b, ESTABLISHED, 0);
}

void
rig_ready_qp(const struct roce_cm_id *id, struct roce_qp *qp)
{
	for (int state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++) {
		struct ibv_qp_attr attr;
		int mask = roce_cm_qp_attr(id, state, &attr);

		assert_true(mask > 0);
		assert_int_equal(roce_qp_modify(qp, &attr, mask), 0);
	}
}

struct packet
end_packet(const struct end *end, const struct roce_mad *mad)
{
	return (struct packet){
		.path = vnet_path(end->rig->net, end->side->node, end->side->peer->node),
		.opcode = OP_UD | OP_SEND_ONLY,
		.pkey = ROCE_DEFAULT_PKEY,
		.dest_qp = ROCE_GSI_QPN,
		.source_qp = ROCE_GSI_QPN,
		.qkey = ROCE_GSI_QKEY,
		.payload = mad,
		.length = sizeof(*mad),
	};
}

void
end_forge(struct end *end, const struct roce_mad *mad)
{
	struct packet packet = end_packet(end, mad);

	vnet_inject_packet(end->rig->net, &packet);
	rig_run(end->rig, VNET_MS);
}

struct roce_cm_stats
end_stats(const struct end *end)
{
	struct roce_cm_stats stats;

	roce_cm_stats(end->cm, &stats);
	return stats;
}

struct roce_cm_info
end_info(const struct end *end)
{
	struct roce_cm_info info;

	roce_cm_query(end->id, &info);
	return info;
}

struct ibv_qp_attr
end_qp_attr(const struct end *end)
{
	struct ibv_qp_attr attr;

	roce_qp_query(end->side->qp, &attr, NULL);
	return attr;
}
