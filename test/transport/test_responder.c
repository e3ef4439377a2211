/* SPDX-License-Identifier: BSD-3-Clause */

/* The RC responder, against a scripted requester. */

#include "scene.h"

static struct packet
fetch_add(uint32_t psn, uint64_t amount)
{
	struct packet packet = request(OP_FETCH_ADD, psn, 0, 0);

	packet.swap_add = amount;
	return packet;
}

#define expect_response(opcode, psn, offset, size)                              \
	do {                                                                    \
		const struct packet *seen = expect_frame(opcode, psn);          \
                                                                                \
		assert_int_equal(seen->length, size);                           \
		assert_memory_equal(seen->payload, b->buffer + (offset), size); \
	} while (0)

TEST(a_gap_gets_one_nak_then_silence)
{
	SCRIPT();
	inject(rdma_request(OP_WRITE_ONLY, 1, 0, 8));
	expect_nak(SYNDROME_SEQUENCE, 0);
	expect_drop(rdma_request(OP_WRITE_ONLY, 2, 0, 8), b, RX_DROP_SEQUENCE);
	inject(rdma_request(OP_WRITE_ONLY, 0, 0, 8));
	expect_ack(0);
	inject(rdma_request(OP_WRITE_ONLY, 2, 0, 8));
	expect_nak(SYNDROME_SEQUENCE, 1);
}

TEST(the_psn_is_checked_before_all_else)
{
	SCRIPT();
	inject(request(OP_WRITE_MIDDLE, 1, 0, 3));
	expect_nak(SYNDROME_SEQUENCE, 0);
	assert_int_equal(side_state(b), IBV_QPS_RTS);
}

TEST(a_burst_gets_one_ack)
{
	SCRIPT();
	for (uint32_t psn = 0; psn < 8; psn++) {
		struct packet packet = rdma_request(OP_WRITE_ONLY, psn, 0, 8);

		vnet_inject_packet(net, &packet);
	}
	assert_int_equal(expect_frame(OP_ACK, 7)->msn, 8);
	expect_silence();
}

static const struct roce_link_ops *plain_ops;
static unsigned int nb_bursts;

static uint16_t
count_burst(struct roce_link *link, uint16_t queue, struct rte_mbuf **frames, uint16_t count)
{
	nb_bursts++;
	return plain_ops->tx(link, queue, frames, count);
}

/* A program that spins on memory, as ib_write_lat does, polls only until its own completion. */
TEST(the_reply_to_a_write_and_its_ack_leave_together)
{
	static struct roce_link_ops ops;
	struct packet packet;

	SCRIPT();
	plain_ops = net->node[1].link.ops;
	ops = *plain_ops;
	ops.tx = count_burst;
	packet = rdma_request(OP_WRITE_ONLY, 0, 0, 8);
	vnet_inject_packet(net, &packet);
	net->now += net->conf.delay;
	assert_int_equal(roce_worker_poll_holding(roce_dev_worker(b->dev, 0)), 2);
	post(b, ROCE_WR_WRITE, 8, 8);
	net->node[1].link.ops = &ops;
	roce_worker_flush(roce_dev_worker(b->dev, 0));
	net->node[1].link.ops = plain_ops;
	assert_int_equal(nb_bursts, 1);
	expect_frame(OP_WRITE_ONLY, 0);
	expect_ack(0);
}

TEST(a_holding_poll_lets_a_reply_go_before_the_ack)
{
	struct packet packet;

	SCRIPT();
	packet = rdma_request(OP_WRITE_ONLY, 0, 0, 8);
	vnet_inject_packet(net, &packet);
	vnet_step(net, ROCE_NEVER); /* to when it arrives */
	assert_int_equal(roce_worker_poll_holding(roce_dev_worker(b->dev, 0)), 2);
	post(b, ROCE_WR_WRITE, 0, 8);
	expect_frame(OP_WRITE_ONLY, 0);
	expect_ack(0);
}

TEST(a_send_takes_its_receive_at_the_first_packet)
{
	SCRIPT();
	inject(request(OP_SEND_FIRST, 0, 0, MTU));
	expect_nak(SYNDROME_RNR + b->attr.min_rnr_timer, 0);
	expect_drop(request(OP_SEND_LAST, 1, MTU, 1), b, RX_DROP_SEQUENCE);
	side_recv(b, 0, 2 * MTU);
	inject(request(OP_SEND_FIRST, 0, 0, MTU));
	inject(request(OP_SEND_LAST, 1, MTU, 1));
	assert_int_equal(side_expect(b, IBV_WC_SUCCESS).byte_len, MTU + 1);
	assert_memory_equal(a->buffer, b->buffer, MTU + 1);
}

TEST(a_write_takes_its_receive_at_the_immediate)
{
	struct packet last;
	struct ibv_wc wc;

	SCRIPT();
	last = request(OP_WRITE_LAST_IMM, 1, MTU, 5);
	last.immediate = 0x01020304;
	inject(rdma_request(OP_WRITE_FIRST, 0, 0, MTU + 5));
	expect_ack(0);
	inject(last);
	expect_nak(SYNDROME_RNR + b->attr.min_rnr_timer, 1);
	side_recv_sges(b, NULL, 0);
	inject(last);
	expect_ack(1);
	wc = side_expect(b, IBV_WC_SUCCESS);
	assert_int_equal(wc.opcode, IBV_WC_RECV_RDMA_WITH_IMM);
	assert_int_equal(wc.imm_data, RTE_BE32(0x01020304));
	assert_int_equal(wc.byte_len, MTU + 5);
	assert_memory_equal(a->buffer, b->buffer, MTU + 5);
}

TEST(a_duplicate_is_acknowledged_but_not_executed)
{
	struct packet again;

	SCRIPT();
	side_recv(b, 0, 8);
	side_recv(b, 8, 8);
	inject(request(OP_SEND_ONLY, 0, 0, 8));
	inject(rdma_request(OP_WRITE_ONLY, 1, 64, 8));
	inject(fetch_add(2, 1));
	inject(rdma_request(OP_READ, 3, 0, 8));
	side_expect(b, IBV_WC_SUCCESS);
	skip_frames();

	*word(b, 64) = 42;
	again = request(OP_SEND_ONLY, 0, 0, 8);
	again.ack_req = false;
	inject(again);
	expect_ack(1);
	inject(rdma_request(OP_WRITE_ONLY, 1, 64, 8));
	expect_ack(1);
	assert_int_equal(*word(b, 64), 42);
	assert_true(side_is_quiet(b));
}

TEST(a_duplicate_read_runs_again_from_memory)
{
	SCRIPT();
	inject(rdma_request(OP_READ, 0, 0, 2 * MTU + 1));
	expect_response(OP_RESPONSE_FIRST, 0, 0, MTU);
	expect_response(OP_RESPONSE_MIDDLE, 1, MTU, MTU);
	expect_response(OP_RESPONSE_LAST, 2, 2 * MTU, 1);

	++*word(b, MTU);
	inject(rdma_request(OP_READ, 1, MTU, MTU + 1));
	expect_response(OP_RESPONSE_MIDDLE, 1, MTU, MTU);
	expect_response(OP_RESPONSE_LAST, 2, 2 * MTU, 1);
	inject(rdma_request(OP_READ, 2, 2 * MTU, 1));
	expect_response(OP_RESPONSE_LAST, 2, 2 * MTU, 1);

	inject(rdma_request(OP_WRITE_ONLY, 3, 0, 8));
	assert_int_equal(expect_frame(OP_ACK, 3)->msn, 2);
}

TEST(a_duplicate_read_must_be_a_tail_of_its_original)
{
	struct packet other_key;

	SCRIPT();
	inject(rdma_request(OP_WRITE_ONLY, 0, 0, 8));
	inject(rdma_request(OP_READ, 1, MTU, 2 * MTU));
	skip_frames();
	other_key = rdma_request(OP_READ, 1, MTU, 2 * MTU);
	other_key.rkey = roce_mr_key(roce_mr_reg(b->pd, b->buffer, b->size, PAIR_ACCESS));
	expect_drop(other_key, b, RX_DROP_STALE);
	expect_drop(rdma_request(OP_READ, 0, 0, 8), b, RX_DROP_STALE);
	expect_drop(rdma_request(OP_READ, 1, MTU, 2 * MTU + 1), b, RX_DROP_STALE);
	expect_drop(rdma_request(OP_READ, 1, 0, 2 * MTU), b, RX_DROP_STALE);
	expect_drop(rdma_request(OP_READ, 2, MTU, 2 * MTU), b, RX_DROP_STALE);
	expect_drop(fetch_add(1, 1), b, RX_DROP_STALE);
}

TEST(a_duplicate_read_has_its_key_checked_again)
{
	SCRIPT();
	inject(rdma_request(OP_READ, 0, 0, 8));
	skip_frames();
	assert_int_equal(roce_mr_dereg(b->mr), 0);
	inject(rdma_request(OP_READ, 0, 0, 8));
	expect_nak(SYNDROME_ACCESS, 0);
	expect_silence();
}

TEST(a_duplicate_atomic_returns_the_saved_result)
{
	SCRIPT();
	*word(b, 0) = 100;
	for (unsigned int round = 0; round < 2; round++) {
		for (uint32_t psn = 0; psn < 16; psn++) {
			inject(fetch_add(psn, 1));
			assert_int_equal(expect_frame(OP_ATOMIC_ACK, psn)->original, 100 + psn);
		}
	}
	inject(fetch_add(16, 1));
	skip_frames();
	expect_drop(fetch_add(0, 1), b, RX_DROP_STALE);
	assert_int_equal(*word(b, 0), 117);
}

TEST(the_msn_counts_messages)
{
	SCRIPT();
	inject(rdma_request(OP_WRITE_FIRST, 0, 0, 2 * MTU));
	assert_int_equal(expect_frame(OP_ACK, 0)->msn, 0);
	inject(request(OP_WRITE_LAST, 1, MTU, MTU));
	assert_int_equal(expect_frame(OP_ACK, 1)->msn, 1);
	inject(rdma_request(OP_READ, 2, 0, 2 * MTU));
	assert_int_equal(expect_frame(OP_RESPONSE_FIRST, 2)->msn, 2);
	assert_int_equal(expect_frame(OP_RESPONSE_LAST, 3)->msn, 2);
	inject(fetch_add(4, 1));
	assert_int_equal(expect_frame(OP_ATOMIC_ACK, 4)->msn, 3);
}

TEST(answers_leave_in_psn_order)
{
	struct packet burst[4];

	SCRIPT();
	burst[0] = rdma_request(OP_READ, 0, MTU, 2 * MTU);
	burst[1] = fetch_add(2, 1);
	burst[2] = rdma_request(OP_WRITE_ONLY, 3, 8, 8);
	burst[3] = request(OP_WRITE_LAST, 4, 0, 8);
	for (unsigned int i = 0; i < RTE_DIM(burst); i++)
		vnet_inject_packet(net, &burst[i]);
	expect_frame(OP_RESPONSE_FIRST, 0);
	expect_frame(OP_RESPONSE_LAST, 1);
	expect_frame(OP_ATOMIC_ACK, 2);
	expect_nak(SYNDROME_INVALID, 4);
}

TEST(a_region_may_go_in_the_middle_of_a_message)
{
	SCRIPT();
	inject(rdma_request(OP_WRITE_FIRST, 0, 0, 2 * MTU));
	expect_ack(0);
	assert_int_equal(roce_mr_dereg(b->mr), 0);
	*word(b, MTU) = 42;
	inject(request(OP_WRITE_LAST, 1, MTU, MTU));
	expect_nak(SYNDROME_ACCESS, 1);
	assert_int_equal(*word(b, MTU), 42);
}

TEST(bad_orders_and_lengths_are_invalid_requests)
{
	static const struct {
		int before; /* the opcode of a first packet, of 2 * MTU + 8 bytes in all, or -1 */
		uint8_t opcode;
		uint32_t length, dma_length;
		bool out_of_order;
	} cases[] = {
		{ -1, OP_SEND_MIDDLE, MTU, 0, true },
		{ -1, OP_SEND_LAST, 8, 0, true },
		{ -1, OP_WRITE_MIDDLE, MTU, 0, true },
		{ -1, OP_WRITE_LAST, 8, 0, true },
		{ -1, OP_SEND_FIRST, MTU - 4, 0, false },
		{ -1, OP_SEND_ONLY, MTU + 1, 0, false },
		{ -1, OP_WRITE_FIRST, MTU + 4, 4 * MTU, false },
		{ -1, OP_WRITE_FIRST, MTU, MTU - 1, false },
		{ -1, OP_WRITE_FIRST, MTU, ROCE_MAX_MSG_SIZE + 1, false },
		{ -1, OP_WRITE_ONLY, 8, 7, false },
		{ -1, OP_WRITE_ONLY, 8, 9, false },
		{ -1, OP_WRITE_ONLY, 8, 0, false },
		{ -1, OP_READ, 0, ROCE_MAX_MSG_SIZE + 1, false },
		{ OP_SEND_FIRST, OP_SEND_FIRST, MTU, 0, true },
		{ OP_SEND_FIRST, OP_SEND_MIDDLE, MTU - 4, 0, false },
		{ OP_SEND_FIRST, OP_SEND_LAST, 0, 0, false },
		{ OP_SEND_FIRST, OP_WRITE_LAST, 8, 0, true },
		{ OP_SEND_FIRST, OP_READ, 0, 8, true },
		{ OP_WRITE_FIRST, OP_SEND_LAST, 8, 0, true },
		{ OP_WRITE_FIRST, OP_WRITE_ONLY, 8, 8, true },
		{ OP_WRITE_FIRST, OP_WRITE_LAST, MTU, 0, false },
		{ OP_WRITE_FIRST, OP_WRITE_LAST, MTU + 8, 0, false },
		{ OP_WRITE_FIRST, OP_FETCH_ADD, 0, 0, true },
	};

	for (unsigned int i = 0; i < RTE_DIM(cases); i++) {
		enum ibv_event_type event =
			cases[i].out_of_order ? IBV_EVENT_QP_REQ_ERR : IBV_EVENT_QP_ACCESS_ERR;
		uint32_t psn = 16 * i;
		struct packet packet;

		SCRIPT(.psn = psn);
		side_recv(b, 0, 4 * MTU);
		if (cases[i].before >= 0) {
			inject(rdma_request(cases[i].before, psn, 0, 2 * MTU + 8));
			expect_ack(psn++);
		}
		packet = request(cases[i].opcode, psn, 0, cases[i].length);
		packet.dma_length = cases[i].dma_length;
		inject(packet);
		expect_nak(SYNDROME_INVALID, psn);
		assert_int_equal(side_state(b), IBV_QPS_ERR);
		if (cases[i].before == OP_SEND_FIRST)
			side_expect(b, IBV_WC_REM_INV_REQ_ERR);
		else
			assert_int_equal(count_events(b, event), 1);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE(a_gap_gets_one_nak_then_silence),
		SCENE(the_psn_is_checked_before_all_else),
		SCENE(a_burst_gets_one_ack),
		SCENE(the_reply_to_a_write_and_its_ack_leave_together),
		SCENE(a_holding_poll_lets_a_reply_go_before_the_ack),
		SCENE(a_send_takes_its_receive_at_the_first_packet),
		SCENE(a_write_takes_its_receive_at_the_immediate),
		SCENE(a_duplicate_is_acknowledged_but_not_executed),
		SCENE(a_duplicate_read_runs_again_from_memory),
		SCENE(a_duplicate_read_must_be_a_tail_of_its_original),
		SCENE(a_duplicate_read_has_its_key_checked_again),
		SCENE(a_duplicate_atomic_returns_the_saved_result),
		SCENE(the_msn_counts_messages),
		SCENE(answers_leave_in_psn_order),
		SCENE(a_region_may_go_in_the_middle_of_a_message),
		SCENE(bad_orders_and_lengths_are_invalid_requests),
	};

	return cmocka_run_group_tests(tests, scene_setup, NULL);
}
