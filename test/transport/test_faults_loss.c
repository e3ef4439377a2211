/* SPDX-License-Identifier: BSD-3-Clause */

/* Faults that other RDMA stacks have shipped: replays, loss and RNR. */

#include "scene.h"

TEST(replay_of_a_read_inside_a_write)
{
	SCRIPT();
	inject(rdma_request(OP_READ, 0, 8 * MTU, 3 * MTU));
	inject(rdma_request(OP_WRITE_FIRST, 3, 0, 3 * MTU));
	inject(rdma_request(OP_READ, 0, 8 * MTU, 3 * MTU));
	assert_int_equal(skip_frames(), 3 + 1 + 3);
	inject(request(OP_WRITE_MIDDLE, 4, MTU, MTU));
	expect_ack(4);
	inject(request(OP_WRITE_LAST, 5, 2 * MTU, MTU));
	expect_ack(5);
	assert_memory_equal(a->buffer, b->buffer, 3 * MTU);
}

TEST(replay_of_a_write_does_not_complete_a_later_read)
{
	const struct packet *write;

	SCRIPT();
	post(a, ROCE_WR_WRITE, 0, 8);
	post(a, ROCE_WR_READ, 8, 8);
	write = expect_frame(OP_WRITE_ONLY, 0);
	vnet_inject_packet(net, write);
	inject(*expect_frame(OP_READ, 1));
	skip_frames();
	inject(*write);
	inject(*expect_frame(OP_ACK, 0));
	side_expect(a, IBV_WC_SUCCESS);
	assert_true(side_is_quiet(a));
}

TEST(loss_of_an_atomic_response_then_a_plain_ack)
{
	struct roce_send_wr wr;

	SCRIPT();
	*word(b, 0) = 100;
	wr = side_wr(a, ROCE_WR_FETCH_ADD, 0, 8);
	wr.remote.compare_add = 5;
	side_post(a, wr);
	inject(*expect_frame(OP_FETCH_ADD, 0));
	expect_frame(OP_ATOMIC_ACK, 0);
	inject(acknowledge(SYNDROME_ACK, 0));
	assert_true(side_is_quiet(a));
	inject(*expect_frame(OP_FETCH_ADD, 0));
	inject(*expect_frame(OP_ATOMIC_ACK, 0));
	side_expect(a, IBV_WC_SUCCESS);
	assert_int_equal(*word(a, 0), 100);
	assert_int_equal(*word(b, 0), 105);
}

TEST(loss_of_a_read_response_between_writes)
{
	SCRIPT();
	post(a, ROCE_WR_WRITE, 0, 8);
	post(a, ROCE_WR_READ, 8, 8);
	post(a, ROCE_WR_WRITE, 16, 8);
	skip_frames();
	inject(acknowledge(SYNDROME_ACK, 2));
	side_expect(a, IBV_WC_SUCCESS);
	assert_true(side_is_quiet(a));
	expect_frame(OP_READ, 1);
}

/* Answers a READ of six packets from `first` on, but for one. */
static void
respond_from(uint32_t first, uint8_t first_opcode, uint32_t lost)
{
	const struct packet *read = expect_frame(OP_READ, first);

	assert_int_equal(read->addr, (uintptr_t)b->buffer + first * MTU);
	assert_int_equal(read->dma_length, (6 - first) * MTU);
	for (uint32_t psn = first; psn < 6; psn++) {
		uint8_t later = psn == 5 ? OP_RESPONSE_LAST : OP_RESPONSE_MIDDLE;

		if (psn != lost)
			inject(response(psn == first ? first_opcode : later, psn, psn * MTU, MTU));
	}
}

TEST(loss_of_two_responses_with_either_restart)
{
	for (int restart = OP_RESPONSE_FIRST; restart <= OP_RESPONSE_MIDDLE; restart++) {
		SCRIPT();
		post(a, ROCE_WR_READ, 0, 6 * MTU);
		respond_from(0, OP_RESPONSE_FIRST, 1);
		respond_from(1, restart, 3);
		respond_from(3, restart, UINT32_MAX);
		side_expect(a, IBV_WC_SUCCESS);
		assert_memory_equal(a->buffer, b->buffer, 6 * MTU);
	}
}

TEST(loss_of_one_response_in_64_costs_one_retry)
{
	for (unsigned int lost = 0; lost < 64; lost += 9) {
		CREATE(.size = 65 * MTU);
		a->attr.retry_cnt = 1;
		scene_set_features(0);
		scene_connect();
		lose_frames(b, UINT64_C(1) << lost);
		transfer(ROCE_WR_READ, 64 * MTU);
		assert_int_equal(side_counter(a, TX_RESENT), 1);
	}
}

#define NB_SENDERS 8
#define MAX_FRAMES_PER_POLL (32 + 32 + 32) /* transmit, receive, transmit */

static unsigned int
count_successes(struct roce_cq *cq)
{
	struct ibv_wc wc;
	unsigned int count = 0;

	for (; roce_cq_poll(cq, &wc, 1) == 1; count++)
		assert_int_equal(wc.status, IBV_WC_SUCCESS);
	return count;
}

TEST(loss_with_many_senders_keeps_polls_bounded)
{
	for (unsigned int drop = 10; drop <= 100; drop += 45) {
		struct pair_conf conf = { .net = { .nb_nodes = NB_SENDERS + 1, .pool_size = 255 } };
		struct side senders[NB_SENDERS], targets[NB_SENDERS];
		unsigned int nb_done = 0;

		scene_create(&conf);
		for (unsigned int i = 0; i < NB_SENDERS; i++) {
			sides_create(net, &conf, &senders[i], i + 1, &targets[i], 0);
			side_connect(&senders[i], IBV_QPS_RTS);
			side_connect(&targets[i], IBV_QPS_RTS);
			post(&senders[i], ROCE_WR_WRITE, 0, 32 * MTU);
			post(&senders[i], ROCE_WR_READ, 32 * MTU, 32 * MTU);
		}
		net->faults = (struct vnet_faults){ .drop = drop, .spare_control = true };
		while (nb_done < 2 * NB_SENDERS) {
			uint64_t frames = side_counter(a, RX_FRAMES) + side_counter(a, TX_FRAMES);

			vnet_step(net, ROCE_NEVER);
			assert_in_range(side_counter(a, RX_FRAMES) + side_counter(a, TX_FRAMES),
					frames, frames + MAX_FRAMES_PER_POLL);
			assert_true(net->now < PAIR_PATIENCE);
			for (unsigned int i = 0; i < NB_SENDERS; i++)
				nb_done += count_successes(senders[i].cq);
		}
		scene_end(NULL);
		for (unsigned int i = 0; i < NB_SENDERS; i++) {
			assert_memory_equal(senders[i].buffer, targets[i].buffer, 64 * MTU);
			side_free(&senders[i]);
			side_free(&targets[i]);
		}
	}
}

TEST(rnr_delay_far_above_the_ack_timeout)
{
	CREATE();
	a->attr.timeout = 8;
	a->attr.retry_cnt = 0;
	a->attr.rnr_retry = 1;
	b->attr.min_rnr_timer = 0;
	scene_connect();
	post(a, ROCE_WR_SEND, 0, 8);
	vnet_run(net, 650 * VNET_MS);
	assert_int_equal(side_counter(a, TX_RESENT), 0);
	side_recv(b, 0, 8);
	side_expect(a, IBV_WC_SUCCESS);
	assert_int_equal(side_counter(a, ACK_TIMEOUT), 0);
}

TEST(rnr_endless_retries_starve_no_other_qp)
{
	struct side c, d;

	CREATE();
	b->attr.min_rnr_timer = 1;
	scene_connect();
	sides_create(net, &(struct pair_conf){ 0 }, &c, a->node, &d, b->node);
	side_connect(&c, IBV_QPS_RTS);
	side_connect(&d, IBV_QPS_RTS);
	for (unsigned int i = 0; i < 8; i++)
		post(a, ROCE_WR_SEND, 0, 4 * MTU);
	for (unsigned int i = 0; i < 8; i++) {
		post(&c, ROCE_WR_WRITE, 0, c.size);
		vnet_run(net, 500 * VNET_US);
		assert_int_equal(count_successes(c.cq), 1);
		side_recv(b, 0, 4 * MTU);
		side_expect(a, IBV_WC_SUCCESS);
	}
	assert_true(side_counter(a, RX_RNR_NAK) > 8 * 7);
	side_free(&c);
	side_free(&d);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE(replay_of_a_read_inside_a_write),
		SCENE(replay_of_a_write_does_not_complete_a_later_read),
		SCENE(loss_of_an_atomic_response_then_a_plain_ack),
		SCENE(loss_of_a_read_response_between_writes),
		SCENE(loss_of_two_responses_with_either_restart),
		SCENE(loss_of_one_response_in_64_costs_one_retry),
		SCENE(loss_with_many_senders_keeps_polls_bounded),
		SCENE(rnr_delay_far_above_the_ack_timeout),
		SCENE(rnr_endless_retries_starve_no_other_qp),
	};

	return cmocka_run_group_tests(tests, scene_setup, NULL);
}
