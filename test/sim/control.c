/* SPDX-License-Identifier: BSD-3-Clause */

/* Control calls under traffic, none of which may disturb it, and the events that they cause. */

#include "sim.h"

static void
drain(struct end *end)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_SQD, .en_sqd_async_notify = 1 };

	if (end->state != END_RUNNING)
		return;
	assert_int_equal(roce_qp_modify(end->qp, &attr, IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY),
			 0);
	end->state = END_DRAINING;
}

void
control_resume(struct end *end)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTS };

	if (end->state != END_DRAINED || !one_in(16))
		return;
	assert_int_equal(roce_qp_modify(end->qp, &attr, IBV_QP_STATE), 0);
	end->state = END_RUNNING;
}

/* Only RC can do with a short receive queue. */
static uint32_t
pick_recv_depth(const struct end *end)
{
	return (end->type == ROCE_QPT_RC ? end->recv_queue->nb_posted : DEEP_QUEUE) + 1 + below(16);
}

static void
resize_qp(struct end *end)
{
	struct ibv_qp_attr attr;

	if (end->state != END_RUNNING)
		return;
	roce_qp_query(end->qp, &attr, NULL);
	attr.cap.max_send_wr = end->depth = end->nb_posted + 1 + below(48);
	if (end->recv_queue->srq == NULL)
		attr.cap.max_recv_wr = pick_recv_depth(end);
	assert_int_equal(roce_qp_modify(end->qp, &attr, IBV_QP_CAP), 0);
}

static void
resize_cq(struct end *end)
{
	struct roce_qp_conf conf;

	roce_qp_query(end->qp, NULL, &conf);
	assert_int_equal(roce_cq_resize(conf.send_cq, CQ_DEPTH / 2 + below(CQ_DEPTH)), 0);
}

static void
modify_srq(struct end *end)
{
	struct recv_queue *queue = end->recv_queue;
	struct ibv_srq_attr attr = { .max_wr = pick_recv_depth(end), .srq_limit = 1 };

	if (queue->srq == NULL)
		return;
	assert_int_equal(roce_srq_modify(queue->srq, &attr,
					 IBV_SRQ_MAX_WR | (queue->limit_armed ? 0 : IBV_SRQ_LIMIT)),
			 0);
	queue->limit_armed = true;
}

void
control_disturb(struct end *end)
{
	static void (*const calls[])(struct end *) = { drain, resize_qp, resize_cq, modify_srq };

	calls[below(RTE_DIM(calls))](end);
}

void
control_take_events(struct node *node)
{
	struct roce_event event;

	while (roce_event_poll(node->ctx, &event, 1) == 1) {
		if (event.type == IBV_EVENT_SQ_DRAINED) {
			struct end *end = roce_qp_user(event.qp);

			assert_int_equal(end->state, END_DRAINING);
			end->state = END_DRAINED;
			coverage.drains++;
		} else {
			struct recv_queue *queue;

			assert_int_equal(event.type, IBV_EVENT_SRQ_LIMIT_REACHED);
			queue = roce_srq_user(event.srq);
			assert_true(queue->limit_armed);
			queue->limit_armed = false;
			coverage.limits++;
		}
	}
}
