/* SPDX-License-Identifier: BSD-3-Clause */
/* Selective recovery and tail probes, frame by frame. */

#include "queue/qp.h"
#include "scene.h"
#include "wire/recovery.h"

#define SPAN_BYTES (ROCE_PSN_SPAN / 8)

/* One of the three messages. Bit n of `members` stands for PSN n. */
static struct packet
notice(const struct side *from, uint8_t opcode, uint32_t psn, uint32_t end, uint32_t answered,
       uint64_t members)
{
	static rte_le64_t set[ROCE_PSN_WORDS];
	struct packet packet = side_packet(from, opcode, psn);

	set[0] = rte_cpu_to_le_64(members);
	packet.magic = ROCE_RECOVERY_MAGIC;
	packet.end_psn = end;
	packet.answered_psn = answered;
	packet.payload = set;
	packet.length = opcode == OP_PROBE ? 0 : SPAN_BYTES;
	return packet;
}

static void
expect_notice(uint8_t opcode, uint32_t psn, uint32_t end, uint64_t members)
{
	const struct packet *packet = expect_frame(opcode, psn);
	rte_le64_t first;

	assert_int_equal(packet->magic, ROCE_RECOVERY_MAGIC);
	assert_int_equal(packet->end_psn, end);
	assert_int_equal(packet->length, SPAN_BYTES);
	memcpy(&first, packet->payload, sizeof(first));
	assert_int_equal(rte_le_to_cpu_64(first), members);
}

/* A scripted scene whose QPs each know that the other recovers selectively. */
static void
script_agreed(void)
{
	scene_script_with_features();
	inject(notice(a, OP_PROBE, 0, 0, 0, 0));
	inject(*expect_frame(OP_REPORT, 0));
	expect_silence();
}

#define AGREED(...) (CREATE(__VA_ARGS__), script_agreed())

static struct packet
small_write(uint32_t psn)
{
	return rdma_request(OP_WRITE_ONLY, psn, psn * 8, 8);
}

TEST(lossless_traffic_is_all_standard)
{
	START(.size = 1 << 20);
	transfer(ROCE_WR_WRITE, (1 << 20) - 1);
	transfer(ROCE_WR_READ, (1 << 20) - 1);
	transfer(ROCE_WR_SEND, 1);
	vnet_run(net, VNET_SECOND);
	assert_int_equal(side_counter(a, TX_RECOVERY) + side_counter(b, TX_RECOVERY), 0);
	assert_int_equal(side_counter(a, TX_RESENT) + side_counter(b, TX_RESENT_RESPONSE), 0);
}

TEST(a_standard_requester_gets_a_nak_and_nothing_is_held)
{
	CREATE();
	scene_script_with_features();
	inject(small_write(1));
	expect_nak(SYNDROME_SEQUENCE, 0);
	inject(small_write(0));
	expect_ack(0);
	expect_silence();
	assert_memory_not_equal(a->buffer + 8, b->buffer + 8, 8);
}

TEST(a_standard_responder_gets_a_greeting_and_go_back_n)
{
	CREATE();
	scene_script_with_features();
	post(a, ROCE_WR_WRITE, 0, 3 * MTU);
	skip_frames();
	inject(acknowledge(SYNDROME_SEQUENCE, 1));
	expect_frame(OP_PROBE, 1);
	expect_frame(OP_WRITE_MIDDLE, 1);
	expect_frame(OP_WRITE_LAST, 2);
	expect_silence();
}

TEST(a_peer_that_ignores_greetings_stops_getting_them)
{
	CREATE();
	scene_script_with_features();
	for (uint32_t psn = 0; psn < 100; psn++) {
		post(a, ROCE_WR_WRITE, 0, 8);
		await_frame();
		inject(acknowledge(SYNDROME_SEQUENCE, psn));
		inject(acknowledge(SYNDROME_ACK, psn));
		side_expect(a, IBV_WC_SUCCESS);
		skip_frames();
	}
	assert_int_equal(side_counter(a, TX_RECOVERY), 32);
}

TEST(messages_without_the_magic_the_feature_or_a_near_psn_are_dropped)
{
	struct packet probe;

	SCRIPT();
	expect_drop(notice(a, OP_PROBE, 0, 0, 0, 0), b, RX_DROP_OPCODE);
	CREATE();
	scene_script_with_features();
	probe = notice(a, OP_PROBE, 0, 0, 0, 0);
	probe.magic++;
	expect_drop(probe, b, RX_DROP_OPCODE);
	expect_drop(notice(a, OP_PROBE, 5000, 5000, 0, 0), b, RX_DROP_OPCODE);
	probe = notice(a, OP_WISH, 0, 1, 1, 1);
	probe.length -= 4;
	expect_drop(probe, b, RX_DROP_OPCODE);
	CREATE(.type = ROCE_QPT_UC);
	scene_script_with_features();
	expect_drop(notice(a, OP_PROBE, 0, 0, 0, 0), b, RX_DROP_OPCODE);
}

TEST(early_requests_are_held_reported_and_applied_in_order)
{
	AGREED();
	inject(small_write(1));
	expect_notice(OP_REPORT, 0, 2, 0x2);
	inject(small_write(3));
	expect_notice(OP_REPORT, 0, 4, 0xa);
	assert_memory_not_equal(a->buffer + 8, b->buffer + 8, 8);
	inject(small_write(0));
	expect_notice(OP_REPORT, 2, 4, 0x8);
	expect_ack(1);
	assert_memory_equal(a->buffer, b->buffer, 16);
	assert_memory_not_equal(a->buffer + 24, b->buffer + 24, 8);
	inject(small_write(2));
	expect_notice(OP_REPORT, 4, 4, 0);
	expect_ack(3);
	assert_memory_equal(a->buffer, b->buffer, 32);
}

TEST(a_held_packet_meets_its_key_when_it_is_applied)
{
	struct packet held;
	struct roce_mr *mr;

	AGREED();
	mr = roce_mr_reg(b->pd, b->buffer, b->size, PAIR_ACCESS);
	held = small_write(1);
	held.rkey = roce_mr_key(mr);
	inject(held);
	assert_int_equal(roce_mr_dereg(mr), 0);
	inject(small_write(0));
	expect_frame(OP_REPORT, 0);
	expect_frame(OP_REPORT, 1);
	expect_nak(SYNDROME_ACCESS, 1);
	assert_memory_not_equal(a->buffer + 8, b->buffer + 8, 8);
}

TEST(nothing_is_held_beyond_the_span)
{
	AGREED();
	inject(rdma_request(OP_WRITE_ONLY, ROCE_PSN_SPAN, 0, 8));
	expect_notice(OP_REPORT, 0, ROCE_PSN_SPAN, 0);
	assert_int_equal(side_counter(b, RX_HELD), 0);
	assert_int_equal(side_counter(b, RX_DROP_SEQUENCE), 1);
}

TEST(only_the_holes_are_sent_again)
{
	CREATE();
	a->attr.retry_cnt = 0;
	script_agreed();
	post(a, ROCE_WR_WRITE, 0, 8 * MTU);
	skip_frames();
	inject(notice(b, OP_REPORT, 1, 6, 1, 0x34));
	expect_frame(OP_WRITE_MIDDLE, 1);
	expect_frame(OP_WRITE_MIDDLE, 3);
	inject(notice(b, OP_REPORT, 1, 8, 1, 0xf4));
	expect_silence();
	/* The second resend has come, so the first is lost. */
	inject(notice(b, OP_REPORT, 1, 8, 1, 0xfc));
	expect_frame(OP_WRITE_MIDDLE, 1);
	expect_silence();
	inject(acknowledge(SYNDROME_ACK, 7));
	side_expect(a, IBV_WC_SUCCESS);
}

TEST(a_report_of_what_was_never_sent_changes_nothing)
{
	AGREED();
	post(a, ROCE_WR_WRITE, 0, 2 * MTU);
	skip_frames();
	inject(notice(b, OP_REPORT, 3, 9, 3, UINT64_MAX));
	inject(notice(b, OP_REPORT, 0, 500, 700, UINT64_MAX));
	assert_true(side_is_quiet(a));
	inject(acknowledge(SYNDROME_ACK, 1));
	side_expect(a, IBV_WC_SUCCESS);
}

TEST(a_missing_response_is_wished_for_and_the_last_byte_waits)
{
	AGREED();
	post(a, ROCE_WR_READ, 0, 3 * MTU);
	skip_frames();
	inject(response(OP_RESPONSE_FIRST, 0, 0, MTU));
	inject(response(OP_RESPONSE_LAST, 2, 2 * MTU, MTU));
	expect_notice(OP_WISH, 1, 3, 0x2);
	assert_memory_not_equal(a->buffer + 2 * MTU, b->buffer + 2 * MTU, MTU);
	inject(response(OP_RESPONSE_MIDDLE, 1, MTU, MTU));
	side_expect(a, IBV_WC_SUCCESS);
	assert_memory_equal(a->buffer, b->buffer, 3 * MTU);
}

TEST(a_wish_runs_later_reads_again_but_no_atomic)
{
	struct packet add;

	AGREED();
	*word(b, 8 * MTU) = 5;
	add = request(OP_FETCH_ADD, 4, 8 * MTU, 0);
	add.swap_add = 1;
	inject(rdma_request(OP_READ, 0, 0, 3 * MTU));
	inject(rdma_request(OP_READ, 3, 4 * MTU, 8));
	inject(add);
	inject(rdma_request(OP_READ, 5, 4 * MTU, 8));
	skip_frames();
	inject(notice(a, OP_WISH, 1, 3, 5, 0x2));
	expect_frame(OP_RESPONSE_MIDDLE, 1);
	expect_frame(OP_RESPONSE_ONLY, 3);
	assert_int_equal(expect_frame(OP_ATOMIC_ACK, 4)->original, 5);
	expect_silence();
	assert_int_equal(*word(b, 8 * MTU), 6);
}

TEST(a_later_reads_response_is_not_kept)
{
	AGREED();
	post(a, ROCE_WR_READ, 0, 8);
	post(a, ROCE_WR_READ, 8, 8);
	skip_frames();
	inject(response(OP_RESPONSE_ONLY, 1, 8, 8));
	expect_notice(OP_WISH, 0, 1, 0x1);
	inject(response(OP_RESPONSE_ONLY, 0, 0, 8));
	side_expect(a, IBV_WC_SUCCESS);
	assert_true(side_is_quiet(a));
}

TEST(a_lost_tail_costs_neither_the_timeout_nor_a_retry)
{
	static const enum roce_wr_opcode opcodes[] = { ROCE_WR_WRITE, ROCE_WR_SEND, ROCE_WR_READ };

	for (unsigned int i = 0; i < 4 * RTE_DIM(opcodes); i++) {
		uint64_t start;

		CREATE();
		a->attr.retry_cnt = 0;
		scene_connect();
		if (i & 1)
			transfer(ROCE_WR_WRITE, 8); /* times the path */
		start = net->now;
		lose_frames(i & 2 ? a : b, 1);
		transfer(opcodes[i / 4], 8);
		assert_in_range(net->now - start, 0, ACK_TIMEOUT / 50);
	}
}

TEST(a_standard_peer_is_probed_with_the_oldest_packet_and_back_off)
{
	uint64_t last = 0, gap = 0;
	unsigned int resends = 0;

	CREATE();
	a->attr.retry_cnt = 0;
	scene_script_with_features();
	post(a, ROCE_WR_WRITE, 0, 2 * MTU);
	skip_frames();
	side_expect(a, IBV_WC_RETRY_EXC_ERR);
	for (const struct vnet_frame *frame; (frame = vnet_take(net)) != NULL;) {
		if (frame->packet.opcode == OP_PROBE)
			continue;
		assert_int_equal(frame->packet.psn, 0);
		assert_true(frame->packet.ack_req);
		if (resends++ != 0) {
			assert_true(frame->time - last > gap * 3 / 2);
			gap = frame->time - last;
		}
		last = frame->time;
	}
	assert_in_range(resends, 3, 8);
}

TEST(no_probe_repeats_a_read_or_comes_in_an_rnr_wait_or_with_timeout_0)
{
	CREATE();
	scene_script_with_features();
	post(a, ROCE_WR_READ, 0, 8);
	vnet_run(net, ACK_TIMEOUT - VNET_MS);
	assert_int_equal(side_counter(a, TX_RESENT), 0);

	AGREED();
	post(a, ROCE_WR_SEND, 0, 8);
	skip_frames();
	inject(acknowledge(SYNDROME_RNR + 20, 0));
	assert_true(await_frame() > 10 * VNET_MS);

	CREATE();
	a->attr.timeout = 0;
	script_agreed();
	post(a, ROCE_WR_WRITE, 0, 8);
	skip_frames();
	vnet_run(net, VNET_SECOND);
	expect_silence();
}

TEST(a_long_silence_does_not_delay_the_next_probe)
{
	uint64_t start;

	START();
	transfer(ROCE_WR_WRITE, 8);
	net->node[b->node].paused = true;
	post(a, ROCE_WR_WRITE, 0, 8);
	vnet_run(net, ACK_TIMEOUT / 2);
	net->node[b->node].paused = false;
	side_expect(a, IBV_WC_SUCCESS);
	vnet_settle(net);
	start = net->now;
	lose_frames(a, 1);
	transfer(ROCE_WR_WRITE, 8);
	assert_in_range(net->now - start, 0, ACK_TIMEOUT / 50);
}

/* The last PSN that an ACK may name is as old as the last WRITE, and may look like a new one. */
TEST(no_ack_names_a_write_from_before_the_psn_wrap)
{
	struct packet burst[2];

	CREATE();
	scene_script_with_features();
	burst[0] = small_write(0);
	burst[1] = notice(a, OP_PROBE, PSN(-1), 1, 0, 0);
	b->qp->responder.expected_psn += (1 << 24) - 1; /* as READs would */
	net->node[b->node].paused = true;
	for (unsigned int i = 0; i < RTE_DIM(burst); i++)
		vnet_inject_packet(net, &burst[i]);
	vnet_run(net, VNET_MS);
	net->node[b->node].paused = false;
	expect_frame(OP_REPORT, -1);
	expect_silence();

	AGREED();
	b->qp->responder.ackable_psn = (UINT32_C(1) << 24) + 1; /* nearly 2^32 before */
	inject(rdma_request(OP_READ, 0, 0, 8));
	skip_frames();
	inject(notice(a, OP_WISH, 0, 1, 2, 0x1));
	expect_frame(OP_RESPONSE_ONLY, 0);
	expect_silence();
}

/* Fills a QP's span with all but the first packet, and returns how many of them were held. */
static uint64_t
fill_hold(struct side *from)
{
	uint64_t before = side_counter(b, RX_HELD);

	inject(notice(from, OP_PROBE, 0, 0, 0, 0));
	for (uint32_t psn = 1; psn < ROCE_PSN_SPAN; psn++)
		inject(side_packet(from, OP_WRITE_ONLY, psn));
	return side_counter(b, RX_HELD) - before;
}

TEST(holding_is_bounded_and_a_dead_peers_share_is_taken_back)
{
	struct side from[6], to[6];
	uint64_t held = 0;

	CREATE();
	scene_script_with_features();
	for (unsigned int i = 0; i < RTE_DIM(from); i++) {
		sides_create(net, &(struct pair_conf){ 0 }, &from[i], 0, &to[i], 1);
		side_connect(&to[i], IBV_QPS_RTS);
	}
	for (unsigned int i = 0; i < 5; i++)
		held += fill_hold(&from[i]);
	assert_int_equal(held, 4096);
	vnet_run(net, VNET_SECOND);
	assert_int_equal(fill_hold(&from[5]), ROCE_PSN_SPAN - 1);
	scene_end(NULL);
	for (unsigned int i = 0; i < RTE_DIM(from); i++) {
		side_free(&from[i]);
		side_free(&to[i]);
	}
}

TEST(repair_crosses_the_psn_wrap)
{
	static const enum roce_wr_opcode opcodes[] = { ROCE_WR_WRITE, ROCE_WR_SEND, ROCE_WR_READ };

	for (unsigned int i = 0; i < 4 * RTE_DIM(opcodes); i++) {
		START(.net.seed = i, .psn = PSN(-700 + i), .mtu = IBV_MTU_256, .size = 1 << 19);
		net->faults.drop = 30;
		transfer(opcodes[i / 4], (1 << 19) - 1);
		assert_true(side_counter(a, RX_HELD) + side_counter(b, RX_HELD) > 500);
		assert_int_equal(side_counter(a, ACK_TIMEOUT), 0);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE(lossless_traffic_is_all_standard),
		SCENE(a_standard_requester_gets_a_nak_and_nothing_is_held),
		SCENE(a_standard_responder_gets_a_greeting_and_go_back_n),
		SCENE(a_peer_that_ignores_greetings_stops_getting_them),
		SCENE(messages_without_the_magic_the_feature_or_a_near_psn_are_dropped),
		SCENE(early_requests_are_held_reported_and_applied_in_order),
		SCENE(a_held_packet_meets_its_key_when_it_is_applied),
		SCENE(nothing_is_held_beyond_the_span),
		SCENE(only_the_holes_are_sent_again),
		SCENE(a_report_of_what_was_never_sent_changes_nothing),
		SCENE(a_missing_response_is_wished_for_and_the_last_byte_waits),
		SCENE(a_wish_runs_later_reads_again_but_no_atomic),
		SCENE(a_later_reads_response_is_not_kept),
		SCENE(a_lost_tail_costs_neither_the_timeout_nor_a_retry),
		SCENE(a_standard_peer_is_probed_with_the_oldest_packet_and_back_off),
		SCENE(no_probe_repeats_a_read_or_comes_in_an_rnr_wait_or_with_timeout_0),
		SCENE(a_long_silence_does_not_delay_the_next_probe),
		SCENE(no_ack_names_a_write_from_before_the_psn_wrap),
		SCENE(holding_is_bounded_and_a_dead_peers_share_is_taken_back),
		SCENE(repair_crosses_the_psn_wrap),
	};

	return cmocka_run_group_tests(tests, scene_setup, NULL);
}
