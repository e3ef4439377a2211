/* SPDX-License-Identifier: BSD-3-Clause */
/* Each reason for which a QP waits. It must also go on once the cause is gone. */

#include "support/eal.h"
#include "support/pair.h"
#include "wire/opcode.h"

#define MTU 1024

static struct roce_qp_progress
progress_of(const struct side *side)
{
	struct roce_qp_progress progress;

	roce_qp_progress(side->qp, &progress);
	return progress;
}

#define assert_stall(side, reason)                                    \
	assert_string_equal(roce_stall_name(progress_of(side).stall), \
			    roce_stall_name(ROCE_STALL_##reason))

static void
post(struct side *side, enum roce_wr_opcode opcode, uint32_t length, uint8_t flags)
{
	struct roce_send_wr wr = side_wr(side, opcode, 0, length);

	wr.flags |= flags;
	side_post(side, wr);
}

static void
poll_side(struct side *side, unsigned int times)
{
	while (times-- != 0)
		roce_worker_poll(roce_dev_worker(side->dev, 0));
}

static void
finish(struct pair *p)
{
	p->net->hook = NULL;
	while (progress_of(&p->a).sends != 0)
		vnet_step(p->net, p->net->now + VNET_MS);
	side_expect(&p->a, IBV_WC_SUCCESS);
	vnet_settle(p->net);
	assert_stall(&p->a, NO_RECEIVE);
	assert_int_equal(progress_of(&p->a).in_flight, 0);
	pair_close(p);
}

TEST(states_other_than_rts)
{
	struct pair *p = pair_create(NULL);

	assert_stall(&p->a, STATE);
	side_connect(&p->a, IBV_QPS_RTR);
	assert_stall(&p->a, STATE);
	pair_connect(p);
	post(&p->a, ROCE_WR_WRITE, 1, 0);
	poll_side(&p->a, 1);
	side_set_state(&p->a, IBV_QPS_SQD);
	post(&p->a, ROCE_WR_WRITE, 1, 0);
	assert_stall(&p->a, ACK);
	side_expect(&p->a, IBV_WC_SUCCESS);
	assert_stall(&p->a, STATE);
	assert_int_equal(progress_of(&p->a).sends, 1);
	side_set_state(&p->a, IBV_QPS_ERR);
	assert_stall(&p->a, STATE);
	pair_close(p);
}

TEST(nothing_to_do_with_and_without_a_receive)
{
	for (int srq = 0; srq <= 1; srq++) {
		struct pair *p = pair_open(&(struct pair_conf){ .srq = srq });

		assert_stall(&p->b, NO_RECEIVE);
		side_recv(&p->b, 0, 1);
		assert_stall(&p->b, IDLE);
		assert_int_equal(progress_of(&p->b).receives, 1);
		post(&p->a, ROCE_WR_SEND, 1, 0);
		assert_stall(&p->a, NONE);
		finish(p);
	}
}

TEST(port_or_link_down)
{
	struct pair *p = pair_open(NULL);

	roce_port_set_up(p->a.dev, false);
	post(&p->a, ROCE_WR_WRITE, 1, 0);
	assert_stall(&p->a, PORT_DOWN);
	roce_port_set_up(p->a.dev, true);
	p->net->node[1].link_down = true;
	vnet_run(p->net, 150 * VNET_MS);
	assert_stall(&p->b, PORT_DOWN);
	p->net->node[1].link_down = false;
	finish(p);
}

TEST(a_loopback_qp_does_not_need_the_port)
{
	struct pair *p = pair_open(&(struct pair_conf){ .loopback = true });

	roce_port_set_up(p->a.dev, false);
	post(&p->a, ROCE_WR_WRITE, 1, 0);
	assert_stall(&p->a, NONE);
	finish(p);
}

TEST(neighbour_unresolved)
{
	static const enum roce_qp_type types[] = { ROCE_QPT_RC, ROCE_QPT_UC, ROCE_QPT_UD };

	for (size_t i = 0; i < RTE_DIM(types); i++) {
		struct pair *p = pair_create(&(struct pair_conf){ .type = types[i] });

		p->net->node[1].paused = true;
		side_connect(&p->a, IBV_QPS_RTS);
		post(&p->a, ROCE_WR_SEND, 1, 0);
		vnet_run(p->net, VNET_MS);
		assert_stall(&p->a, NEIGHBOUR);
		side_connect(&p->b, IBV_QPS_RTS);
		side_recv(&p->b, 0, MTU);
		p->net->node[1].paused = false;
		finish(p);
	}
}

TEST(receiver_not_ready)
{
	struct pair *p = pair_create(NULL);

	p->a.attr.rnr_retry = 6;
	p->b.attr.min_rnr_timer = 20; /* 10.24 ms */
	pair_connect(p);
	post(&p->a, ROCE_WR_SEND, 1, 0);
	vnet_run(p->net, 15 * VNET_MS);
	assert_stall(&p->a, RNR);
	assert_stall(&p->b, NO_RECEIVE);
	assert_int_equal(progress_of(&p->a).rnr_retries_used, 2);
	assert_in_range(progress_of(&p->a).wait_ns, 5 * VNET_MS, 6 * VNET_MS);
	side_recv(&p->b, 0, 1);
	finish(p);
}

TEST(rate_limit)
{
	struct pair *p = pair_open(NULL);
	const struct ibv_qp_attr attr = { .rate_limit = 1000 };

	assert_int_equal(roce_qp_modify(p->a.qp, &attr, IBV_QP_RATE_LIMIT), 0);
	post(&p->a, ROCE_WR_WRITE, 4 * MTU, 0);
	vnet_run(p->net, VNET_MS);
	assert_stall(&p->a, RATE_LIMIT);
	assert_in_range(progress_of(&p->a).wait_ns, 7 * VNET_MS, 8 * VNET_MS);
	finish(p);
}

TEST(congestion_notified)
{
	struct pair *p = pair_open(&(struct pair_conf){ .size = 1 << 20 });
	struct packet cnp = side_packet(&p->b, ROCE_OP_CNP, 0);

	cnp.payload = (const uint8_t[16]){ 0 };
	cnp.length = 16;
	assert_int_equal(progress_of(&p->a).congestion_rate, 0);
	for (unsigned int i = 0; i < 10; i++) {
		vnet_inject_packet(p->net, &cnp);
		vnet_run(p->net, 50 * VNET_US);
	}
	post(&p->a, ROCE_WR_WRITE, 1 << 20, 0);
	vnet_run(p->net, 5 * VNET_US);
	assert_stall(&p->a, CONGESTION);
	assert_int_not_equal(progress_of(&p->a).congestion_rate, 0);
	assert_int_not_equal(progress_of(&p->a).wait_ns, 0);
	finish(p);
}

TEST(window_full)
{
	struct pair *p = pair_open(&(struct pair_conf){ .size = 1 << 20 });

	post(&p->a, ROCE_WR_WRITE, 1 << 20, 0);
	assert_stall(&p->a, NONE);
	poll_side(&p->a, 100);
	assert_stall(&p->a, WINDOW);
	assert_int_equal(progress_of(&p->a).window, 32);
	assert_int_equal(progress_of(&p->a).in_flight, 32);
	finish(p);
}

TEST(read_depth)
{
	struct pair *p = pair_create(NULL);

	p->a.attr.max_rd_atomic = 2;
	pair_connect(p);
	post(&p->a, ROCE_WR_READ, 1, 0);
	post(&p->a, ROCE_WR_FETCH_ADD, 8, 0);
	post(&p->a, ROCE_WR_READ, 1, 0);
	poll_side(&p->a, 1);
	assert_stall(&p->a, READ_DEPTH);
	assert_int_equal(progress_of(&p->a).reads_in_flight, 2);
	finish(p);
}

TEST(fence_local_invalidation_and_fault)
{
	struct pair *p = pair_open(NULL);
	uint32_t key = roce_mr_key(roce_mr_alloc(p->a.pd, 1));

	post(&p->a, ROCE_WR_READ, 1, 0);
	post(&p->a, ROCE_WR_WRITE, 1, IBV_SEND_FENCE);
	poll_side(&p->a, 1);
	assert_stall(&p->a, FENCE);
	vnet_settle(p->net);

	post(&p->a, ROCE_WR_WRITE, 1, 0);
	side_post(&p->a,
		  (struct roce_send_wr){ .opcode = ROCE_WR_LOCAL_INV, .invalidate_rkey = key });
	poll_side(&p->a, 1);
	assert_stall(&p->a, FENCE);
	vnet_settle(p->net);

	post(&p->a, ROCE_WR_WRITE, 1, 0);
	p->a.key++;
	post(&p->a, ROCE_WR_WRITE, 1, 0);
	poll_side(&p->a, 1);
	assert_stall(&p->a, FENCE);
	vnet_settle(p->net);
	assert_stall(&p->a, STATE);
	pair_close(p);
}

TEST(no_acknowledgement)
{
	struct pair *p = pair_open(NULL);

	p->net->hook = vnet_hold_roce;
	post(&p->a, ROCE_WR_WRITE, 3 * MTU, 0);
	vnet_run(p->net, VNET_MS);
	assert_stall(&p->a, ACK);
	assert_int_equal(progress_of(&p->a).in_flight, 3);
	assert_int_equal(progress_of(&p->a).retries_used, 0);
	while (side_counter(&p->a, ACK_TIMEOUT) < 2)
		vnet_run(p->net, VNET_MS);
	vnet_settle(p->net);
	assert_stall(&p->a, ACK);
	assert_int_equal(progress_of(&p->a).retries_used, 2);
	finish(p);
}

TEST(link_full)
{
	struct pair *p = pair_open(NULL);

	p->net->node[0].tx_stuck = true;
	post(&p->a, ROCE_WR_WRITE, 1, 0);
	poll_side(&p->a, 1);
	assert_stall(&p->a, LINK_FULL);
	p->net->node[0].tx_stuck = false;
	finish(p);
}

TEST(pool_empty)
{
	struct pair *p = pair_open(NULL);
	struct rte_mbuf *hoard = NULL, *mbuf;

	while ((mbuf = rte_pktmbuf_alloc(roce_dev_link(p->a.dev)->pool)) != NULL) {
		mbuf->next = hoard;
		hoard = mbuf;
	}
	post(&p->a, ROCE_WR_WRITE, 1, 0);
	poll_side(&p->a, 1);
	assert_stall(&p->a, NO_MBUF);
	rte_pktmbuf_free(hoard);
	finish(p);
}

TEST(round_trip_and_selective_recovery)
{
	for (int selective = 0; selective <= 1; selective++) {
		struct pair *p = pair_create(&(struct pair_conf){ .net.delay = 50 * VNET_US });

		roce_dev_set_features(p->b.dev, selective ? ROCE_FEATURE_SELECTIVE : 0);
		pair_connect(p);
		p->net->faults.drop = 50;
		for (unsigned int i = 0; i < 10; i++) {
			post(&p->a, ROCE_WR_WRITE, 32 * MTU, 0);
			side_expect(&p->a, IBV_WC_SUCCESS);
		}
		assert_int_equal(progress_of(&p->a).selective, selective);
		assert_in_range(progress_of(&p->a).rtt_ns, 100 * VNET_US, 200 * VNET_US);
		pair_close(p);
	}
}

TEST(every_reason_has_words)
{
	for (enum roce_stall stall = 0; stall <= ROCE_STALL_NO_MBUF; stall++) {
		assert_non_null(roce_stall_name(stall));
		assert_non_null(roce_stall_meaning(stall));
	}
	assert_null(roce_stall_name(ROCE_STALL_NO_MBUF + 1));
	assert_null(roce_stall_meaning(ROCE_STALL_NO_MBUF + 1));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(states_other_than_rts),
		cmocka_unit_test(nothing_to_do_with_and_without_a_receive),
		cmocka_unit_test(port_or_link_down),
		cmocka_unit_test(a_loopback_qp_does_not_need_the_port),
		cmocka_unit_test(neighbour_unresolved),
		cmocka_unit_test(receiver_not_ready),
		cmocka_unit_test(rate_limit),
		cmocka_unit_test(congestion_notified),
		cmocka_unit_test(window_full),
		cmocka_unit_test(read_depth),
		cmocka_unit_test(fence_local_invalidation_and_fault),
		cmocka_unit_test(no_acknowledgement),
		cmocka_unit_test(link_full),
		cmocka_unit_test(pool_empty),
		cmocka_unit_test(round_trip_and_selective_recovery),
		cmocka_unit_test(every_reason_has_words),
	};

	test_eal_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
