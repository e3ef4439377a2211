/* SPDX-License-Identifier: BSD-3-Clause */
/* ECN, congestion notifications, the window, and the sharing of a port. */

#include <roce_stall.h>

#include "scene.h"

#define ECT0 2
#define CE 3

static struct roce_qp_progress
progress_of(const struct side *side)
{
	struct roce_qp_progress progress;

	roce_qp_progress(side->qp, &progress);
	return progress;
}

static uint8_t
traffic_class_sent(enum roce_qp_type type, enum roce_net_type net_type, unsigned int features,
		   uint8_t traffic_class)
{
	CREATE(.type = type, .net.net_type = net_type);
	scene_set_features(features);
	a->attr.ah_attr.grh.traffic_class = traffic_class;
	scene_script_with_features();
	post(a, ROCE_WR_SEND, 0, 8);
	vnet_settle(net);
	return vnet_take(net)->packet.path.traffic_class;
}

TEST(rc_frames_carry_ect0_unless_told_otherwise)
{
	for (enum roce_net_type type = ROCE_NET_IPV4; type <= ROCE_NET_IPV6; type++) {
		assert_int_equal(traffic_class_sent(ROCE_QPT_RC, type, ROCE_FEATURES_ALL, 0x68),
				 0x68 | ECT0);
		assert_int_equal(traffic_class_sent(ROCE_QPT_RC, type, ROCE_FEATURES_ALL, 0x69),
				 0x69);
		assert_int_equal(traffic_class_sent(ROCE_QPT_RC, type, ROCE_FEATURE_SELECTIVE, 0),
				 0);
		assert_int_equal(traffic_class_sent(ROCE_QPT_UC, type, ROCE_FEATURES_ALL, 0), 0);
		assert_int_equal(traffic_class_sent(ROCE_QPT_UD, type, ROCE_FEATURES_ALL, 0), 0);
	}
	assert_int_equal(traffic_class_sent(ROCE_QPT_RC, ROCE_NET_V1, ROCE_FEATURES_ALL, 0), 0);
	assert_int_equal(roce_dev_set_features(a->dev, 4), -EINVAL);
	assert_int_equal(roce_dev_features(a->dev), ROCE_FEATURES_ALL);
}

/* The fields are those of a ConnectX-4's CNP. */
TEST(marks_are_answered_by_one_cnp_in_50_us)
{
	static const uint8_t zeros[16];

	for (enum roce_net_type type = ROCE_NET_IPV4; type <= ROCE_NET_IPV6; type++) {
		uint64_t start, last = 0;
		unsigned int count = 0;

		SCRIPT(.net.net_type = type);
		vnet_run(net, VNET_MS);
		start = net->now;
		for (uint32_t psn = 0; net->now - start < 1010 * VNET_US; psn++) {
			struct packet packet = rdma_request(OP_WRITE_ONLY, psn, 0, 8);

			packet.ack_req = false;
			packet.path.traffic_class = CE;
			inject(packet);
		}
		for (const struct vnet_frame *frame; (frame = vnet_take(net)) != NULL; count++) {
			const struct packet *cnp = &frame->packet;

			assert_true(cnp->intact && !cnp->mig_req && !cnp->ack_req);
			assert_int_equal(cnp->opcode, OP_CNP);
			assert_int_equal(cnp->path.traffic_class, 0xc2);
			assert_int_equal(cnp->congestion, 0x40);
			assert_int_equal(cnp->dest_qp, roce_qp_num(a->qp));
			assert_int_equal(cnp->psn, 0);
			assert_int_equal(cnp->length, sizeof(zeros));
			assert_memory_equal(cnp->payload, zeros, sizeof(zeros));
			assert_true(frame->time - last >= 50 * VNET_US);
			last = frame->time;
		}
		assert_in_range(count, 19, 21);
	}
}

static void
notify(struct side *sender, unsigned int count)
{
	struct packet cnp = side_packet(sender->peer, OP_CNP, 0);

	cnp.length = 16;
	for (unsigned int i = 0; i < count; i++) {
		vnet_inject_packet(net, &cnp);
		vnet_run(net, 50 * VNET_US);
	}
}

TEST(cnps_halve_the_rate_down_to_a_floor_and_it_recovers)
{
	START(.net.fabric.rate_mbps = 25000);
	notify(a, 1);
	assert_int_equal(progress_of(a).congestion_rate, 12500000);
	notify(a, 1);
	assert_int_equal(progress_of(a).congestion_rate, 6250000);
	notify(a, 100);
	assert_int_equal(progress_of(a).congestion_rate, 10000);
	vnet_run(net, 20 * VNET_MS);
	transfer(ROCE_WR_WRITE, 8);
	assert_int_equal(progress_of(a).congestion_rate, 0);
}

static uint64_t
count_data_frames(const struct side *side)
{
	return side_counter(side, TX_FRAMES) - side_counter(side, TX_RECOVERY);
}

TEST(the_rate_binds_requests_and_read_responses)
{
	for (unsigned int reads = 0; reads < 2; reads++) {
		struct side *sender;
		uint64_t sent;

		START(.net.fabric.rate_mbps = 25000, .size = 1 << 20);
		sender = reads ? b : a;
		notify(sender, 30);
		sent = count_data_frames(sender);
		post(a, reads ? ROCE_WR_READ : ROCE_WR_WRITE, 0, 1 << 20);
		notify(sender, 200);
		/* 10 Mb/s for 10 ms, and the first frame. */
		assert_in_range(count_data_frames(sender) - sent, 11, 13);
		side_expect(a, IBV_WC_SUCCESS);
		assert_memory_equal(a->buffer, b->buffer, 1 << 20);
	}
}

static uint32_t
window_after(uint64_t delay, double drop, unsigned int megabytes)
{
	START(.net.delay = delay, .net.pool_size = 4095, .size = 1 << 20);
	net->faults.drop = drop;
	for (unsigned int i = 0; i < megabytes; i++)
		transfer(ROCE_WR_WRITE, (1 << 20) - 1);
	return progress_of(a).window;
}

TEST(the_window_follows_the_path)
{
	assert_int_equal(window_after(VNET_US, 0, 0), 32);
	assert_int_equal(window_after(VNET_US, 0, 2), 256);
	assert_int_equal(window_after(VNET_MS, 0, 8), 768);
}

TEST(loss_without_delay_is_not_congestion_unless_it_is_heavy)
{
	assert_int_equal(window_after(10 * VNET_US, 20, 4), 256);
	assert_int_equal(side_counter(a, WINDOW_CUT), 0);
	assert_in_range(window_after(10 * VNET_US, 300, 1), 1, 32);
}

TEST(a_small_message_passes_the_bulk_qps_of_its_port)
{
	const struct pair_conf conf = { .size = 1 << 20 };
	struct side from[8], to[8];
	uint64_t before;

	START(.net.fabric.rate_mbps = 25000, .net.pool_size = 4095);
	for (unsigned int i = 0; i < RTE_DIM(from); i++) {
		sides_create(net, &conf, &from[i], 0, &to[i], 1);
		side_connect(&from[i], IBV_QPS_RTS);
		side_connect(&to[i], IBV_QPS_RTS);
		post(&from[i], ROCE_WR_WRITE, 0, 1 << 20);
	}
	vnet_run(net, VNET_MS);
	before = side_counter(a, TX_FRAMES);
	post(a, ROCE_WR_WRITE, 0, 8);
	while (progress_of(a).in_flight == 0)
		vnet_step(net, ROCE_NEVER);
	/* Only the burst that was already built goes before it. */
	assert_in_range(side_counter(a, TX_FRAMES) - before, 0, 32 + 1);
	scene_end(NULL);
	for (unsigned int i = 0; i < RTE_DIM(from); i++) {
		side_free(&from[i]);
		side_free(&to[i]);
	}
}

TEST(waiting_for_a_turn_on_a_busy_port_spends_no_retry)
{
	const struct pair_conf conf = { .size = 1 << 17 };
	struct side from[48], to[48];

	CREATE(.net.fabric.rate_mbps = 25000, .net.pool_size = 4095, .size = 1 << 17);
	scene_set_features(0);
	a->attr.timeout = 5; /* 131 us, while a round of all the QPs takes 500 */
	a->attr.retry_cnt = 1;
	scene_connect();
	lose_frames(a, 1);
	post(a, ROCE_WR_WRITE, 0, 8);
	vnet_settle(net);
	post(a, ROCE_WR_WRITE, 0, 1 << 17);
	for (unsigned int i = 0; i < RTE_DIM(from); i++) {
		sides_create(net, &conf, &from[i], 0, &to[i], 1);
		side_connect(&from[i], IBV_QPS_RTS);
		side_connect(&to[i], IBV_QPS_RTS);
		post(&from[i], ROCE_WR_WRITE, 0, 1 << 17);
	}
	side_expect(a, IBV_WC_SUCCESS);
	side_expect(a, IBV_WC_SUCCESS);
	scene_end(NULL);
	for (unsigned int i = 0; i < RTE_DIM(from); i++) {
		side_free(&from[i]);
		side_free(&to[i]);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE(rc_frames_carry_ect0_unless_told_otherwise),
		SCENE(marks_are_answered_by_one_cnp_in_50_us),
		SCENE(cnps_halve_the_rate_down_to_a_floor_and_it_recovers),
		SCENE(the_rate_binds_requests_and_read_responses),
		SCENE(the_window_follows_the_path),
		SCENE(loss_without_delay_is_not_congestion_unless_it_is_heavy),
		SCENE(a_small_message_passes_the_bulk_qps_of_its_port),
		SCENE(waiting_for_a_turn_on_a_busy_port_spends_no_retry),
	};

	return cmocka_run_group_tests(tests, scene_setup, NULL);
}
