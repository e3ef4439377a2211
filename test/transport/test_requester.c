/* SPDX-License-Identifier: BSD-3-Clause */

/* The RC requester, against a scripted responder. */

#include "scene.h"

#define SLACK (20 * VNET_US) /* for polls, the link's delay and the timers' resolution */

static void
post_writes(unsigned int count)
{
	while (count-- > 0)
		post(a, ROCE_WR_WRITE, 0, 8);
}

static void
expect_successes(unsigned int count)
{
	struct ibv_wc wc[8];

	assert_int_equal(roce_cq_poll(a->cq, wc, RTE_DIM(wc)), count);
	while (count-- > 0)
		assert_int_equal(wc[count].status, IBV_WC_SUCCESS);
}

TEST(a_message_is_cut_at_the_mtu)
{
	struct roce_send_wr wr;
	const struct packet *packet;

	SCRIPT();
	wr = side_wr(a, ROCE_WR_WRITE_IMM, 16, 2 * MTU + 1);
	wr.imm_data = RTE_BE32(0x01020304);
	side_post(a, wr);
	packet = expect_frame(OP_WRITE_FIRST, 0);
	assert_int_equal(packet->addr, wr.remote.addr);
	assert_int_equal(packet->rkey, b->key);
	assert_int_equal(packet->dma_length, 2 * MTU + 1);
	assert_int_equal(packet->dest_qp, roce_qp_num(b->qp));
	assert_int_equal(packet->length, MTU);
	assert_int_equal(expect_frame(OP_WRITE_MIDDLE, 1)->length, MTU);
	packet = expect_frame(OP_WRITE_LAST_IMM, 2);
	assert_int_equal(packet->length, 1);
	assert_int_equal(packet->immediate, 0x01020304);
	assert_true(packet->ack_req);
}

TEST(only_a_last_packet_that_takes_a_receive_is_solicited)
{
	static const struct {
		enum roce_wr_opcode opcode;
		uint8_t first, last;
		bool solicited;
	} cases[] = {
		{ ROCE_WR_SEND, OP_SEND_FIRST, OP_SEND_LAST, true },
		{ ROCE_WR_WRITE_IMM, OP_WRITE_FIRST, OP_WRITE_LAST_IMM, true },
		{ ROCE_WR_WRITE, OP_WRITE_FIRST, OP_WRITE_LAST, false },
	};

	SCRIPT();
	for (unsigned int i = 0; i < RTE_DIM(cases); i++) {
		struct roce_send_wr wr = side_wr(a, cases[i].opcode, 0, 2 * MTU);

		wr.flags |= IBV_SEND_SOLICITED;
		side_post(a, wr);
		assert_false(expect_frame(cases[i].first, 2 * i)->solicited);
		assert_int_equal(expect_frame(cases[i].last, 2 * i + 1)->solicited,
				 cases[i].solicited);
	}
}

TEST(acks_are_cumulative_and_credits_are_ignored)
{
	SCRIPT();
	post_writes(3);
	assert_int_equal(skip_frames(), 3);
	inject(acknowledge(0, 1));
	expect_successes(2);
	post(a, ROCE_WR_SEND, 0, 8);
	expect_frame(OP_SEND_ONLY, 3);
}

TEST(answers_outside_the_window_are_stale)
{
	SCRIPT();
	post_writes(3);
	skip_frames();
	inject(acknowledge(SYNDROME_ACK, 1));
	expect_successes(2);
	expect_drop(acknowledge(SYNDROME_ACK, 0), a, RX_DROP_STALE);
	expect_drop(acknowledge(SYNDROME_ACK, 3), a, RX_DROP_STALE);
	expect_drop(acknowledge(SYNDROME_SEQUENCE, 1), a, RX_DROP_STALE);
	expect_drop(acknowledge(SYNDROME_ACCESS, 1), a, RX_DROP_STALE);
	expect_drop(acknowledge(SYNDROME_ACCESS, 3), a, RX_DROP_STALE);
	expect_drop(response(OP_RESPONSE_ONLY, 1, 0, 8), a, RX_DROP_STALE);
}

TEST(a_nak_acknowledges_what_is_before_it_and_resends_mid_message)
{
	SCRIPT();
	post_writes(1);
	post(a, ROCE_WR_SEND, 0, 3 * MTU);
	skip_frames();
	inject(acknowledge(SYNDROME_SEQUENCE, 2));
	expect_successes(1);
	assert_memory_equal(expect_frame(OP_SEND_MIDDLE, 2)->payload, a->buffer + MTU, MTU);
	expect_frame(OP_SEND_LAST, 3);
	expect_silence();
}

TEST(one_loss_is_retried_once_until_the_timeout)
{
	SCRIPT();
	post_writes(2);
	skip_frames();
	for (unsigned int i = 0; i < 10; i++)
		inject(acknowledge(SYNDROME_SEQUENCE, 0));
	assert_int_equal(skip_frames(), 2);
	await_frame();
	assert_int_equal(skip_frames(), 2);
	assert_int_equal(side_counter(a, ACK_TIMEOUT), 1);
}

TEST(progress_refills_both_retry_counters)
{
	CREATE();
	a->attr.retry_cnt = 1;
	a->attr.rnr_retry = 1;
	scene_script();
	for (uint32_t psn = 0; psn < 3; psn++) {
		post(a, ROCE_WR_SEND, 0, 8);
		expect_frame(OP_SEND_ONLY, psn);
		await_frame();
		expect_frame(OP_SEND_ONLY, psn);
		inject(acknowledge(SYNDROME_RNR + 12, psn));
		await_frame();
		expect_frame(OP_SEND_ONLY, psn);
		inject(acknowledge(SYNDROME_ACK, psn));
		expect_successes(1);
	}
}

TEST(the_ack_timeout_follows_its_exponent)
{
	for (uint8_t exponent = 8; exponent <= 20; exponent += 6) {
		uint64_t timeout = UINT64_C(4096) << exponent;

		CREATE();
		a->attr.timeout = exponent;
		scene_script();
		post_writes(1);
		skip_frames();
		assert_in_range(await_frame(), timeout - SLACK, timeout + SLACK);
	}
}

TEST(a_timeout_of_zero_never_ends)
{
	CREATE();
	a->attr.timeout = 0;
	scene_script();
	post_writes(1);
	vnet_run(net, PAIR_PATIENCE);
	assert_int_equal(skip_frames(), 1);
	expect_successes(0);
}

TEST(every_rnr_code_has_its_delay)
{
	static const uint32_t microseconds[32] = {
		655360, 10,    20,    30,    40,    60,	    80,	    120,    160,    240,    320,
		480,	640,   960,   1280,  1920,  2560,   3840,   5120,   7680,   10240,  15360,
		20480,	30720, 40960, 61440, 81920, 122880, 163840, 245760, 327680, 491520,
	};

	SCRIPT();
	post(a, ROCE_WR_SEND, 0, 8);
	for (unsigned int code = 0; code < RTE_DIM(microseconds); code++) {
		struct packet nak = acknowledge(SYNDROME_RNR + code, 0);
		uint64_t delay = microseconds[code] * VNET_US;

		expect_frame(OP_SEND_ONLY, 0);
		vnet_inject_packet(net, &nak);
		assert_in_range(await_frame(), delay, delay + 5 * VNET_US);
	}
}

TEST(a_sequence_nak_does_not_end_an_rnr_wait)
{
	SCRIPT();
	post(a, ROCE_WR_SEND, 0, 2 * MTU);
	skip_frames();
	inject(acknowledge(SYNDROME_RNR + 20, 0));
	inject(acknowledge(SYNDROME_SEQUENCE, 0));
	assert_true(await_frame() > 10 * VNET_MS);
	expect_frame(OP_SEND_FIRST, 0);
}

TEST(a_later_response_is_an_implied_nak)
{
	SCRIPT();
	post(a, ROCE_WR_READ, 0, 8);
	post(a, ROCE_WR_READ, 8, 8);
	skip_frames();
	inject(response(OP_RESPONSE_ONLY, 1, 8, 8));
	expect_successes(0);
	expect_frame(OP_READ, 0);
	expect_frame(OP_READ, 1);
	assert_int_equal(side_counter(a, IMPLIED_NAK), 1);
}

TEST(each_ack_beyond_a_missing_response_is_counted)
{
	static const uint8_t syndromes[] = { SYNDROME_ACK, SYNDROME_RNR, SYNDROME_ACCESS };

	SCRIPT();
	post(a, ROCE_WR_READ, 0, 8);
	post(a, ROCE_WR_SEND, 8, 8);
	skip_frames();
	inject(acknowledge(SYNDROME_ACK, 1));
	skip_frames();
	for (size_t i = 0; i < RTE_DIM(syndromes); i++)
		expect_drop(acknowledge(syndromes[i], 1), a, RX_DROP_SEQUENCE);
}

TEST(a_response_acknowledges_earlier_requests)
{
	SCRIPT();
	post_writes(2);
	post(a, ROCE_WR_READ, 0, 8);
	skip_frames();
	inject(response(OP_RESPONSE_ONLY, 2, 0, 8));
	expect_successes(3);
}

TEST(reads_and_atomics_keep_to_the_depth)
{
	CREATE();
	a->attr.max_rd_atomic = 2;
	scene_script();
	post(a, ROCE_WR_READ, 0, 2 * MTU);
	post(a, ROCE_WR_FETCH_ADD, 0, 8);
	post(a, ROCE_WR_READ, 0, 8);
	assert_int_equal(skip_frames(), 2);
	inject(response(OP_RESPONSE_FIRST, 0, 0, MTU));
	expect_silence();
	inject(response(OP_RESPONSE_LAST, 1, MTU, MTU));
	expect_frame(OP_READ, 3);
}

TEST(the_window_stops_a_long_message)
{
	SCRIPT(.size = 512 * MTU);
	post(a, ROCE_WR_WRITE, 0, 512 * MTU);
	assert_int_equal(skip_frames(), 256);
	inject(acknowledge(SYNDROME_ACK, 63));
	assert_int_equal(skip_frames(), 64);
}

TEST(a_response_of_the_wrong_kind_or_size_is_fatal)
{
	static const struct {
		enum roce_wr_opcode opcode;
		uint8_t answer;
		uint32_t length;
	} cases[] = {
		{ ROCE_WR_WRITE, OP_RESPONSE_ONLY, 8 },
		{ ROCE_WR_SEND, OP_ATOMIC_ACK, 0 },
		{ ROCE_WR_READ, OP_ATOMIC_ACK, 0 },
		{ ROCE_WR_FETCH_ADD, OP_RESPONSE_ONLY, 8 },
		{ ROCE_WR_READ, OP_RESPONSE_ONLY, 12 },
		{ ROCE_WR_READ, OP_RESPONSE_ONLY, 4 },
		{ ROCE_WR_READ, OP_RESPONSE_FIRST, MTU },
	};

	for (unsigned int i = 0; i < RTE_DIM(cases); i++) {
		SCRIPT();
		*word(a, 0) = *word(a, 8) = 42;
		post(a, cases[i].opcode, 0, 8);
		skip_frames();
		inject(response(cases[i].answer, 0, 0, cases[i].length));
		side_expect(a, IBV_WC_BAD_RESP_ERR);
		assert_int_equal(side_state(a), IBV_QPS_ERR);
		assert_true(*word(a, 0) == 42 && *word(a, 8) == 42);
	}
}

TEST(a_local_invalidate_waits_for_all_before_it)
{
	struct roce_send_wr wr;
	struct roce_key_attr key;
	struct roce_mr *mr;

	SCRIPT();
	mr = roce_mr_alloc(a->pd, 1);
	assert_int_equal(roce_mr_map(mr, &(struct iovec){ a->buffer, 64 }, 1, 4096, 0), 1);
	wr = side_wr(a, ROCE_WR_REG_MR, 0, 0);
	wr.reg = (struct roce_reg){ .key = roce_mr_key(mr) };
	side_post(a, wr);
	post_writes(1);
	wr = side_wr(a, ROCE_WR_LOCAL_INV, 0, 0);
	wr.invalidate_rkey = roce_mr_key(mr);
	side_post(a, wr);
	skip_frames();
	expect_successes(1);
	assert_int_equal(roce_key_query(a->dev, wr.invalidate_rkey, &key), 0);
	assert_true(key.valid);
	inject(acknowledge(SYNDROME_ACK, 0));
	expect_successes(2);
	assert_int_equal(roce_key_query(a->dev, wr.invalidate_rkey, &key), 0);
	assert_false(key.valid);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE(a_message_is_cut_at_the_mtu),
		SCENE(only_a_last_packet_that_takes_a_receive_is_solicited),
		SCENE(acks_are_cumulative_and_credits_are_ignored),
		SCENE(answers_outside_the_window_are_stale),
		SCENE(a_nak_acknowledges_what_is_before_it_and_resends_mid_message),
		SCENE(one_loss_is_retried_once_until_the_timeout),
		SCENE(progress_refills_both_retry_counters),
		SCENE(the_ack_timeout_follows_its_exponent),
		SCENE(a_timeout_of_zero_never_ends),
		SCENE(every_rnr_code_has_its_delay),
		SCENE(a_sequence_nak_does_not_end_an_rnr_wait),
		SCENE(a_later_response_is_an_implied_nak),
		SCENE(each_ack_beyond_a_missing_response_is_counted),
		SCENE(a_response_acknowledges_earlier_requests),
		SCENE(reads_and_atomics_keep_to_the_depth),
		SCENE(the_window_stops_a_long_message),
		SCENE(a_response_of_the_wrong_kind_or_size_is_fatal),
		SCENE(a_local_invalidate_waits_for_all_before_it),
	};

	return cmocka_run_group_tests(tests, scene_setup, NULL);
}
