/* SPDX-License-Identifier: BSD-3-Clause */

/* What each RC error gives on the wire, at the requester and at the responder. */

#include "scene.h"

static const enum roce_wr_opcode remote_opcodes[] = {
	ROCE_WR_WRITE,
	ROCE_WR_READ,
	ROCE_WR_CMP_SWAP,
	ROCE_WR_FETCH_ADD,
};
static const unsigned int remote_rights[] = {
	IBV_ACCESS_REMOTE_WRITE,
	IBV_ACCESS_REMOTE_READ,
	IBV_ACCESS_REMOTE_ATOMIC,
	IBV_ACCESS_REMOTE_ATOMIC,
};

static uint8_t last_nak;

static enum vnet_verdict
note_nak(struct vnet_frame *frame, void *arg __rte_unused)
{
	if (frame->is_roce && frame->packet.syndrome > SYNDROME_ACK)
		last_nak = frame->packet.syndrome;
	return VNET_PASS;
}

/* Posts `wr` unsignalled between two good requests. A `nak` of 0 means none. */
static void
expect_failure(struct roce_send_wr wr, enum ibv_wc_status status, uint8_t nak)
{
	struct ibv_sge sge = *wr.sg_list;
	uint64_t before, after, words[2] = { *word(a, 0), *word(b, 0) };
	struct ibv_wc wc;

	last_nak = 0;
	net->hook = note_nak;
	wr.flags = 0;
	wr.sg_list = &sge;
	side_recv_sges(b, NULL, 0);
	before = post(a, ROCE_WR_SEND, 0, 0);
	side_post(a, wr);
	after = post(a, ROCE_WR_WRITE, 0, 8);

	assert_int_equal(side_expect(a, IBV_WC_SUCCESS).wr_id, before);
	wc = side_expect(a, status);
	assert_int_equal(wc.wr_id, wr.wr_id);
	assert_int_equal(wc.qp_num, roce_qp_num(a->qp));
	assert_int_equal(side_expect(a, IBV_WC_WR_FLUSH_ERR).wr_id, after);
	assert_true(side_is_quiet(a));
	side_expect(b, IBV_WC_SUCCESS);
	assert_int_equal(last_nak, nak);
	assert_int_equal(side_state(a), IBV_QPS_ERR);
	assert_int_equal(side_state(b), nak >= SYNDROME_INVALID ? IBV_QPS_ERR : IBV_QPS_RTS);
	assert_int_equal(*word(a, 0), words[0]);
	assert_int_equal(*word(b, 0), words[1]);
}

static void
expect_access_error(struct roce_send_wr wr)
{
	expect_failure(wr, IBV_WC_REM_ACCESS_ERR, SYNDROME_ACCESS);
	assert_int_equal(count_events(b, IBV_EVENT_QP_ACCESS_ERR), 1);
}

static void
expect_invalid_request(struct roce_send_wr wr, enum ibv_event_type event)
{
	expect_failure(wr, IBV_WC_REM_INV_REQ_ERR, SYNDROME_INVALID);
	assert_int_equal(count_events(b, event), 1);
}

TEST(bad_rkey_range_or_region_rights)
{
	for (unsigned int i = 0; i < RTE_DIM(remote_opcodes); i++) {
		struct roce_send_wr wr;

		START();
		wr = side_wr(a, remote_opcodes[i], 0, 8);
		wr.remote.rkey ^= 1;
		expect_access_error(wr);

		START();
		wr = side_wr(a, remote_opcodes[i], 0, 8);
		wr.remote.addr += b->size;
		expect_access_error(wr);

		START();
		wr = side_wr(a, remote_opcodes[i], 0, 8);
		wr.remote.rkey = roce_mr_key(
			roce_mr_reg(b->pd, b->buffer, b->size, PAIR_ACCESS & ~remote_rights[i]));
		expect_access_error(wr);
	}
}

TEST(a_message_that_overruns_its_region_moves_nothing)
{
	for (unsigned int i = 0; i < 2; i++) {
		struct roce_send_wr wr;

		START();
		wr = side_wr(a, remote_opcodes[i], 0, 3 * MTU);
		wr.remote.rkey =
			roce_mr_key(roce_mr_reg(b->pd, b->buffer, 3 * MTU - 1, PAIR_ACCESS));
		expect_access_error(wr);
	}
}

TEST(bad_rkey_with_an_immediate_fails_the_receive)
{
	struct roce_send_wr wr;
	uint64_t wr_id;

	START();
	wr_id = side_recv_sges(b, NULL, 0);
	wr = side_wr(a, ROCE_WR_WRITE_IMM, 0, 8);
	wr.remote.rkey ^= 1;
	side_post(a, wr);
	side_expect(a, IBV_WC_REM_ACCESS_ERR);
	assert_int_equal(side_expect(b, IBV_WC_LOC_ACCESS_ERR).wr_id, wr_id);
	assert_int_equal(count_events(b, IBV_EVENT_QP_ACCESS_ERR), 0);
}

TEST(qp_access_flag_off)
{
	for (unsigned int i = 0; i < RTE_DIM(remote_opcodes); i++) {
		struct roce_send_wr wr;

		CREATE();
		b->attr.qp_access_flags &= ~remote_rights[i];
		scene_connect();
		wr = side_wr(a, remote_opcodes[i], 0, 8);
		wr.remote.rkey ^= 1; /* checked later than the flag */
		expect_invalid_request(wr, IBV_EVENT_QP_REQ_ERR);
	}
}

TEST(read_depth_zero)
{
	for (unsigned int i = 1; i < RTE_DIM(remote_opcodes); i++) {
		CREATE();
		b->attr.max_dest_rd_atomic = 0;
		scene_connect();
		expect_invalid_request(side_wr(a, remote_opcodes[i], 0, 8),
				       IBV_EVENT_QP_ACCESS_ERR);
	}
}

TEST(unaligned_atomic)
{
	START();
	expect_invalid_request(side_wr(a, ROCE_WR_FETCH_ADD, 4, 8), IBV_EVENT_QP_ACCESS_ERR);
}

TEST(send_larger_than_the_receive)
{
	uint64_t wr_id;
	uint8_t beyond;

	START();
	beyond = b->buffer[MTU + 7];
	wr_id = side_recv(b, 0, MTU + 7);
	side_recv(b, 0, 8);
	post(a, ROCE_WR_SEND, 0, MTU + 8);
	side_expect(a, IBV_WC_REM_INV_REQ_ERR);
	assert_int_equal(side_expect(b, IBV_WC_LOC_LEN_ERR).wr_id, wr_id);
	side_expect(b, IBV_WC_WR_FLUSH_ERR);
	assert_int_equal(b->buffer[MTU + 7], beyond);
	assert_int_equal(count_events(b, IBV_EVENT_QP_REQ_ERR), 0);
}

TEST(bad_receive_lkey)
{
	struct ibv_sge sge;

	START();
	sge = side_sge(b, 0, 64);
	sge.lkey = roce_mr_key(roce_mr_reg(b->pd, b->buffer, b->size, 0));
	side_recv_sges(b, &sge, 1);
	post(a, ROCE_WR_SEND, 0, 8);
	side_expect(a, IBV_WC_REM_OP_ERR);
	side_expect(b, IBV_WC_LOC_PROT_ERR);
	assert_int_equal(side_state(b), IBV_QPS_ERR);
	assert_memory_not_equal(a->buffer, b->buffer, 8);
}

TEST(bad_local_lkey)
{
	static const enum roce_wr_opcode opcodes[] = { ROCE_WR_SEND, ROCE_WR_WRITE };

	for (unsigned int i = 0; i < RTE_DIM(opcodes); i++) {
		struct roce_send_wr wr;

		START();
		wr = side_wr(a, opcodes[i], 0, 8);
		a->sge.lkey ^= 1;
		expect_failure(wr, IBV_WC_LOC_PROT_ERR, 0);
	}
}

TEST(a_response_needs_local_write_access)
{
	for (unsigned int i = 1; i < RTE_DIM(remote_opcodes); i++) {
		START();
		*word(a, 0) = 42;
		a->key = roce_mr_key(roce_mr_reg(a->pd, a->buffer, a->size, 0));
		post(a, remote_opcodes[i], 0, 8);
		side_expect(a, IBV_WC_LOC_PROT_ERR);
		assert_int_equal(*word(a, 0), 42);
		assert_int_equal(side_state(b), IBV_QPS_RTS);
	}
}

TEST(bad_key_in_send_with_invalidate)
{
	struct roce_send_wr wr;

	START();
	side_recv(b, 0, 8);
	wr = side_wr(a, ROCE_WR_SEND_INV, 0, 8);
	wr.invalidate_rkey = b->key ^ 1;
	side_post(a, wr);
	assert_int_not_equal(vnet_wait_wc(net, b->cq).wc.status, IBV_WC_SUCCESS);
	assert_int_equal(side_state(b), IBV_QPS_ERR);
	assert_int_not_equal(vnet_wait_wc(net, a->cq).wc.status, IBV_WC_SUCCESS);
}

TEST(rnr_retries_used_up)
{
	for (uint8_t retries = 0; retries < 7; retries += 3) {
		CREATE();
		a->attr.rnr_retry = retries;
		scene_connect();
		expect_failure(side_wr(a, ROCE_WR_SEND, 0, 8), IBV_WC_RNR_RETRY_EXC_ERR,
			       SYNDROME_RNR + b->attr.min_rnr_timer);
		assert_int_equal(side_counter(b, TX_RNR_NAK), retries + 1);
	}
}

TEST(a_full_cq_stops_its_qp)
{
	START(.cq_depth = 4);
	for (uint32_t i = 0; i <= roce_cq_depth(b->cq); i++) {
		struct roce_send_wr wr = side_wr(a, ROCE_WR_SEND, 0, 8);

		wr.flags = 0;
		side_recv(b, 0, 8);
		side_post(a, wr);
	}
	vnet_settle(net);
	assert_int_equal(count_events(b, IBV_EVENT_CQ_ERR), 1);
	assert_int_equal(side_state(b), IBV_QPS_ERR);
}

TEST(a_message_whose_completion_was_lost_is_never_acknowledged)
{
	START(.cq_depth = 1);
	for (unsigned int i = 0; i < 2; i++) {
		side_recv(b, 0, 8);
		post(a, ROCE_WR_SEND, 0, 8);
		if (i == 0)
			side_expect(a, IBV_WC_SUCCESS);
	}
	/* The program hears of the overflow before the worker has stopped the QP. */
	assert_int_equal(vnet_wait_event(net, b->ctx).type, IBV_EVENT_CQ_ERR);
	assert_int_equal(roce_qp_destroy(b->qp), 0);
	side_expect(a, IBV_WC_RETRY_EXC_ERR);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE(bad_rkey_range_or_region_rights),
		SCENE(a_message_that_overruns_its_region_moves_nothing),
		SCENE(bad_rkey_with_an_immediate_fails_the_receive),
		SCENE(qp_access_flag_off),
		SCENE(read_depth_zero),
		SCENE(unaligned_atomic),
		SCENE(send_larger_than_the_receive),
		SCENE(bad_receive_lkey),
		SCENE(bad_local_lkey),
		SCENE(a_response_needs_local_write_access),
		SCENE(bad_key_in_send_with_invalidate),
		SCENE(rnr_retries_used_up),
		SCENE(a_full_cq_stops_its_qp),
		SCENE(a_message_whose_completion_was_lost_is_never_acknowledged),
	};

	return cmocka_run_group_tests(tests, scene_setup, NULL);
}
