/* SPDX-License-Identifier: BSD-3-Clause */

/* Faults that other RDMA stacks have shipped: failure, flush, reuse and destruction. */

#include "scene.h"

TEST(reuse_with_new_psns_ignores_old_frames)
{
	SCRIPT();
	for (unsigned int round = 0; round < 4; round++) {
		const struct packet *old_request, *old_ack;
		uint32_t psn = a->attr.sq_psn;

		post(a, ROCE_WR_WRITE, 0, 8);
		old_request = expect_frame(OP_WRITE_ONLY, psn);
		inject(*old_request);
		old_ack = expect_frame(OP_ACK, psn);
		for (struct side *side = a; side != NULL; side = side == a ? b : NULL) {
			side_set_state(side, IBV_QPS_ERR);
			if (side == a)
				side_expect(a, IBV_WC_WR_FLUSH_ERR);
			side_set_state(side, IBV_QPS_RESET);
			side->attr.sq_psn = side->attr.rq_psn = PSN(psn + 0x500000);
			side_connect(side, IBV_QPS_RTS);
		}
		*word(b, 0) = 42;
		post(a, ROCE_WR_WRITE, 8, 8);
		inject(*old_request);
		inject(*old_ack);
		skip_frames();
		assert_int_equal(*word(b, 0), 42);
		assert_true(side_is_quiet(a));

		net->hook = NULL;
		side_expect(a, IBV_WC_SUCCESS);
		transfer(ROCE_WR_READ, 8);
		a->attr.sq_psn += 2;
		net->hook = vnet_hold_roce;
	}
}

TEST(dead_peer_exceeds_the_retries_on_time)
{
	static const uint8_t counts[] = { 0, 3, 7 };

	for (unsigned int i = 0; i < 2 * RTE_DIM(counts); i++) {
		uint64_t due;

		CREATE();
		a->attr.retry_cnt = counts[i / 2];
		scene_connect();
		net->node[i % 2].link_down = true;
		due = net->now + (a->attr.retry_cnt + 1) * ACK_TIMEOUT;
		post(a, ROCE_WR_WRITE, 0, 8);
		post(a, ROCE_WR_READ, 0, 8);
		side_expect(a, IBV_WC_RETRY_EXC_ERR);
		assert_in_range(net->now, due, due + VNET_MS);
		side_expect(a, IBV_WC_WR_FLUSH_ERR);
		assert_int_equal(side_counter(a, RETRY_EXCEEDED), 1);
	}
}

TEST(srq_outlives_a_qp_in_error)
{
	uint64_t wr_id;

	START(.srq = true);
	wr_id = side_recv(b, 0, 8);
	side_set_state(b, IBV_QPS_ERR);
	vnet_settle(net);
	assert_int_equal(count_events(b, IBV_EVENT_QP_LAST_WQE_REACHED), 1);
	side_set_state(b, IBV_QPS_ERR);
	assert_true(side_is_quiet(b));
	assert_int_equal(count_events(b, IBV_EVENT_QP_LAST_WQE_REACHED), 0);

	side_set_state(b, IBV_QPS_RESET);
	side_connect(b, IBV_QPS_RTS);
	post(a, ROCE_WR_SEND, 0, 8);
	assert_int_equal(side_expect(b, IBV_WC_SUCCESS).wr_id, wr_id);
}

TEST(srq_receive_in_use_is_flushed)
{
	uint64_t wr_id;

	SCRIPT(.srq = true);
	wr_id = side_recv(b, 0, 2 * MTU);
	side_recv(b, 0, 2 * MTU);
	inject(request(OP_SEND_FIRST, 0, 0, MTU));
	side_set_state(b, IBV_QPS_ERR);
	assert_int_equal(side_expect(b, IBV_WC_WR_FLUSH_ERR).wr_id, wr_id);
	assert_true(side_is_quiet(b));
}

TEST(flush_completes_every_request_once_in_order)
{
	for (enum roce_qp_type type = ROCE_QPT_RC; type <= ROCE_QPT_UD; type++) {
		uint64_t next[2] = { 2, 1 }; /* receives have even IDs, and sends odd ones */

		START(.type = type);
		for (unsigned int i = 0; i < 6; i++) {
			struct roce_send_wr wr = side_wr(a, ROCE_WR_SEND, 0, 8);

			wr.flags = i % 2 ? IBV_SEND_SIGNALED : 0;
			side_post(a, wr);
			side_recv(a, 0, 64);
			if (i == 2)
				side_set_state(a, IBV_QPS_ERR);
		}
		for (unsigned int i = 0; i < 12; i++) {
			struct ibv_wc wc = side_expect(a, IBV_WC_WR_FLUSH_ERR);

			assert_int_equal(wc.qp_num, roce_qp_num(a->qp));
			assert_int_equal(wc.wr_id, next[wc.wr_id % 2]);
			next[wc.wr_id % 2] += 2;
		}
		assert_true(side_is_quiet(a));
	}
}

TEST(destroy_takes_only_its_own_completions_from_a_shared_cq)
{
	struct side other;

	START();
	other = *a;
	other.qp = roce_qp_create(a->pd, &(struct roce_qp_conf){ .send_cq = a->cq });
	side_connect(&other, IBV_QPS_INIT);
	side_set_state(&other, IBV_QPS_ERR);
	for (unsigned int i = 0; i < 3; i++) {
		post(a, ROCE_WR_WRITE, 0, 8);
		side_recv(&other, 0, 8);
		vnet_settle(net);
	}
	assert_int_equal(roce_qp_destroy(a->qp), 0);
	for (uint64_t i = 1; i <= 3; i++)
		assert_int_equal(side_expect(&other, IBV_WC_WR_FLUSH_ERR).wr_id, i);
	assert_true(side_is_quiet(&other));
}

/* Closing the network checks the mbufs, and the sanitizers check the rest. */
TEST(destroy_under_traffic)
{
	for (unsigned int i = 0; i < 24; i++) {
		START(.net.nb_queues = 2, .worker_b = i % 2, .size = 512 * MTU);
		net->faults.partial_tx = 500;
		for (struct side *side = a; side != NULL; side = side == a ? b : NULL) {
			post(side, ROCE_WR_READ, 0, 100 * MTU);
			post(side, ROCE_WR_WRITE, 0, 512 * MTU);
		}
		vnet_run(net, i * 150);
		if (i % 3 == 0)
			vnet_close_node(net, b->node);
		else if (i % 3 == 1)
			roce_ctx_close(b->ctx);
		else
			assert_int_equal(roce_qp_destroy(b->qp), 0);
		vnet_run(net, 10 * ACK_TIMEOUT);
		assert_int_equal(side_state(a), IBV_QPS_ERR);
	}
}

TEST(destroy_sends_the_ack_that_is_owed)
{
	START();
	side_recv(b, 0, 8);
	post(a, ROCE_WR_SEND, 0, 8);
	side_expect(b, IBV_WC_SUCCESS);
	assert_int_equal(roce_qp_destroy(b->qp), 0);
	side_expect(a, IBV_WC_SUCCESS);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE(reuse_with_new_psns_ignores_old_frames),
		SCENE(dead_peer_exceeds_the_retries_on_time),
		SCENE(srq_outlives_a_qp_in_error),
		SCENE(srq_receive_in_use_is_flushed),
		SCENE(flush_completes_every_request_once_in_order),
		SCENE(destroy_takes_only_its_own_completions_from_a_shared_cq),
		SCENE(destroy_under_traffic),
		SCENE(destroy_sends_the_ack_that_is_owed),
	};

	return cmocka_run_group_tests(tests, scene_setup, NULL);
}
