/* SPDX-License-Identifier: BSD-3-Clause */
/* 100,000 connections, each of which carries one message, leave nothing behind. */

#include "rig.h"

#define CYCLES 100000
#define AT_ONCE 32

static uint32_t started, received, ended[2];

static void
start(struct rig *r)
{
	struct roce_cm_param param = end_managed(&r->a);

	param.private_data = &started;
	param.private_len = sizeof(started);
	rig_connect(r, &param);
	started++;
}

/* The number of the cycle goes out in the REQ, back in the REP and out again with a WRITE. */
static void
on_event(struct end *end, const struct roce_cm_event *event)
{
	struct roce_cm_param param = end_managed(end);
	struct side *side = end->side;
	struct roce_send_wr wr;
	uint32_t cycle;

	assert_int_equal(event->status, 0);
	memcpy(&cycle, event->private_data, sizeof(cycle));
	if (event->type == ROCE_CM_REQUEST) {
		param.private_data = &cycle;
		param.private_len = sizeof(cycle);
		end->id = event->id;
		rig_accept(end->rig, &param);
		assert_int_equal(
			roce_post_recv(side->qp, &(struct roce_recv_wr){ .wr_id = cycle }, 1), 1);
	} else if (event->type == ROCE_CM_ESTABLISHED && side->node == 0) {
		wr = side_wr(side, ROCE_WR_WRITE_IMM, 0, 100);
		wr.wr_id = (uintptr_t)event->id;
		wr.imm_data = cycle;
		side->qp = roce_cm_qp(event->id);
		side_post(side, wr);
	} else if (event->type == ROCE_CM_DISCONNECTED) {
		roce_cm_destroy(event->id);
		ended[side->node]++;
	}
}

static void
take_completions(struct rig *r)
{
	struct ibv_wc wc;

	while (roce_cq_poll(r->b.side->cq, &wc, 1) == 1) {
		assert_int_equal(wc.status, IBV_WC_SUCCESS);
		assert_int_equal(wc.imm_data, wc.wr_id);
		received++;
	}
	while (roce_cq_poll(r->a.side->cq, &wc, 1) == 1) {
		assert_int_equal(wc.status, IBV_WC_SUCCESS);
		assert_int_equal(roce_cm_disconnect((void *)(uintptr_t)wc.wr_id), 0);
	}
}

TEST(cycles_leave_no_object_or_mbuf)
{
	struct rig *r = rig_open(&(struct rig_conf){
		.pair.cap = { .max_send_wr = 1, .max_recv_wr = 1 }, .pair.cq_depth = 4 * AT_ONCE });
	struct roce_dev_attr before, after;
	uint64_t limit = r->net->now + RIG_PATIENCE;

	roce_dev_query(r->a.side->dev, &before);
	r->a.handler = r->b.handler = on_event;
	while (ended[0] < CYCLES || ended[1] < CYCLES) {
		assert_true(r->net->now < limit);
		while (started < CYCLES && started - ended[0] < AT_ONCE)
			start(r);
		rig_step(r, limit);
		take_completions(r);
	}
	assert_int_equal(received, CYCLES);
	assert_memory_equal(r->a.side->buffer, r->b.side->buffer, 100);
	assert_int_not_equal(end_stats(&r->b).timewait, 0);
	rig_run(r, VNET_SECOND);
	for (struct end *end = &r->a; end != NULL; end = end == &r->a ? &r->b : NULL) {
		struct roce_cm_stats stats = end_stats(end);

		assert_int_equal(stats.ids, end == &r->b);
		assert_int_equal(stats.peers + stats.timewait + stats.half_open, 0);
		assert_int_equal(stats.resent + stats.dropped + stats.refused, 0);
		roce_dev_query(end->side->dev, &after);
		assert_memory_equal(&after.in_use, &before.in_use, sizeof(after.in_use));
	}
	rig_close(r);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cycles_leave_no_object_or_mbuf),
	};

	test_eal_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
