/* SPDX-License-Identifier: BSD-3-Clause */

/* UC and UD. */

#include "scene.h"

static struct packet
datagram(uint32_t length)
{
	return request(OP_UD + OP_SEND_ONLY, 0, 0, length);
}

TEST(uc_is_never_acknowledged)
{
	START(.type = ROCE_QPT_UC);
	transfer(ROCE_WR_SEND, 3 * MTU);
	transfer(ROCE_WR_WRITE_IMM, 3 * MTU);
	assert_int_equal(side_counter(b, TX_FRAMES), side_counter(b, TX_NEIGHBOUR));
}

TEST(uc_gap_drops_the_message_and_its_receive_is_reused)
{
	for (unsigned int lost = 0; lost < 3; lost++) {
		uint64_t wr_id;
		struct ibv_wc wc;

		START(.type = ROCE_QPT_UC);
		wr_id = side_recv(b, 0, 3 * MTU);
		side_recv(b, 4 * MTU, 3 * MTU);
		lose_frames(a, 1 << lost);
		post(a, ROCE_WR_SEND, 0, 3 * MTU);
		post(a, ROCE_WR_SEND, 8 * MTU, MTU + 1);
		wc = side_expect(b, IBV_WC_SUCCESS);
		assert_int_equal(wc.wr_id, wr_id);
		assert_int_equal(wc.byte_len, MTU + 1);
		assert_memory_equal(b->buffer, a->buffer + 8 * MTU, MTU + 1);
		assert_true(side_is_quiet(b));
	}
}

TEST(uc_first_and_only_resynchronise_at_any_psn)
{
	SCRIPT(.type = ROCE_QPT_UC);
	inject(rdma_request(OP_UC + OP_WRITE_ONLY, 1000, 0, MTU));
	inject(rdma_request(OP_UC + OP_WRITE_FIRST, 0xffffff, MTU, 2 * MTU));
	inject(request(OP_UC + OP_WRITE_LAST, 0, 2 * MTU, MTU));
	assert_memory_equal(a->buffer, b->buffer, 3 * MTU);
	expect_drop(request(OP_UC + OP_WRITE_LAST, 0, 0, 8), b, RX_DROP_SEQUENCE);
}

TEST(uc_drops_what_rc_would_refuse)
{
	struct packet bad_key;

	SCRIPT(.type = ROCE_QPT_UC);
	expect_drop(request(OP_UC + OP_SEND_ONLY, 0, 0, 8), b, RX_DROP_NO_RECV);
	bad_key = rdma_request(OP_UC + OP_WRITE_ONLY, 1, 0, 8);
	bad_key.rkey ^= 1;
	expect_drop(bad_key, b, RX_DROP_ACCESS);
	expect_drop(request(OP_UC + OP_WRITE_ONLY, 2, 0, 8), b, RX_DROP_INVALID);
	inject(rdma_request(OP_UC + OP_WRITE_ONLY, 3, 0, 8));
	assert_memory_equal(a->buffer, b->buffer, 8);
}

TEST(a_send_error_leads_to_sqe_and_receives_go_on)
{
	for (enum roce_qp_type type = ROCE_QPT_UC; type <= ROCE_QPT_UD; type++) {
		struct roce_send_wr wr;

		START(.type = type);
		side_recv(a, 0, 64);
		wr = side_wr(a, ROCE_WR_SEND, 0, 8);
		a->sge.lkey ^= 1;
		side_post(a, wr);
		post(a, ROCE_WR_SEND, 0, 8);
		side_expect(a, IBV_WC_LOC_PROT_ERR);
		side_expect(a, IBV_WC_WR_FLUSH_ERR);
		assert_int_equal(side_state(a), IBV_QPS_SQE);

		post(b, ROCE_WR_SEND, 0, 8);
		side_expect(b, IBV_WC_SUCCESS);
		assert_int_equal(side_expect(a, IBV_WC_SUCCESS).opcode, IBV_WC_RECV);
		side_set_state(a, IBV_QPS_RTS);
		transfer(ROCE_WR_SEND, 100);
	}
}

TEST(ud_receive_starts_with_the_network_header)
{
	for (enum roce_net_type type = ROCE_NET_IPV4; type <= ROCE_NET_V1; type++) {
		size_t size = type == ROCE_NET_IPV4 ? 20 : 40;
		uint8_t frame[PACKET_MAX_FRAME];
		struct packet packet;
		struct roce_wc wc;

		SCRIPT(.type = ROCE_QPT_UD, .net.net_type = type);
		side_recv(b, 0, 100);
		packet = datagram(5);
		packet.path.traffic_class = 0x68;
		vnet_inject(net, frame, packet_build(&packet, frame));
		wc = vnet_wait_wc(net, b->cq);
		assert_int_equal(wc.wc.byte_len, ROCE_GRH_SIZE + 5);
		assert_true(wc.wc.wc_flags & IBV_WC_GRH);
		assert_int_equal(wc.wc.src_qp, roce_qp_num(a->qp));
		assert_int_equal(wc.net_type, type);
		assert_memory_equal(&wc.source_mac, &packet.path.source_mac, RTE_ETHER_ADDR_LEN);
		assert_memory_equal(b->buffer + ROCE_GRH_SIZE - size, frame + RTE_ETHER_HDR_LEN,
				    size);
		assert_memory_equal(b->buffer + ROCE_GRH_SIZE, a->buffer, 5);
	}
}

TEST(ud_needs_a_receive_the_qkey_and_a_local_address)
{
	struct ibv_port_attr port;
	struct packet packet;

	SCRIPT(.type = ROCE_QPT_UD);
	expect_drop(datagram(8), b, RX_DROP_NO_RECV);
	side_recv(b, 0, 100);
	packet = datagram(8);
	packet.qkey ^= 1;
	expect_drop(packet, b, RX_DROP_QKEY);
	roce_port_query(b->dev, &port);
	assert_int_equal(port.qkey_viol_cntr, 1);
	packet = datagram(8);
	packet.path.dest = vnet_gid(9, ROCE_NET_IPV4, 0).gid;
	expect_drop(packet, b, RX_DROP_NOT_OURS);
	expect_drop(request(OP_SEND_ONLY, 0, 0, 8), b, RX_DROP_OPCODE);
}

TEST(ud_drops_what_its_receive_cannot_hold)
{
	SCRIPT(.type = ROCE_QPT_UD);
	side_recv(b, 0, ROCE_GRH_SIZE + 8);
	expect_drop(datagram(9), b, RX_DROP_INVALID);
	inject(datagram(8));
	side_expect(b, IBV_WC_SUCCESS);
}

TEST(ud_send_above_the_mtu)
{
	START(.type = ROCE_QPT_UD, .net.mtu = 1500);
	transfer(ROCE_WR_SEND, 1024);
	net->hook = vnet_hold_roce;
	post(a, ROCE_WR_SEND, 0, 1025);
	side_expect(a, IBV_WC_LOC_LEN_ERR);
	expect_silence();
}

TEST(ud_qkey_with_the_top_bit_means_the_qps_own)
{
	struct roce_send_wr wr;

	SCRIPT(.type = ROCE_QPT_UD);
	wr = side_wr(a, ROCE_WR_SEND, 0, 8);
	wr.ud.qkey = 0x80000007;
	side_post(a, wr);
	wr.ud.qkey = 7;
	side_post(a, wr);
	assert_int_equal(expect_frame(OP_UD + OP_SEND_ONLY, 0)->qkey, PAIR_QKEY);
	assert_int_equal(expect_frame(OP_UD + OP_SEND_ONLY, 1)->qkey, 7);
}

TEST(an_old_mac_is_confirmed_while_it_is_in_use)
{
	for (enum roce_qp_type type = ROCE_QPT_UC; type <= ROCE_QPT_UD; type++) {
		uint64_t asked;

		START(.type = type);
		asked = side_counter(a, TX_NEIGHBOUR);
		transfer(ROCE_WR_SEND, 8);
		vnet_run(net, 100 * VNET_SECOND);
		assert_int_equal(side_counter(a, TX_NEIGHBOUR), asked);
		for (unsigned int second = 0; second < 40; second++) {
			transfer(ROCE_WR_SEND, 8);
			vnet_run(net, VNET_SECOND);
		}
		assert_int_equal(side_counter(a, TX_NEIGHBOUR), asked + 2);
	}
}

static enum vnet_verdict
drop_all(struct vnet_frame *frame __rte_unused, void *arg __rte_unused)
{
	return VNET_DROP;
}

TEST(ud_finds_a_failed_neighbour_again_though_its_queue_never_empties)
{
	struct ibv_wc wc = { .status = IBV_WC_RETRY_EXC_ERR };

	CREATE(.type = ROCE_QPT_UD);
	net->hook = drop_all;
	side_connect(a, IBV_QPS_RTS);
	for (unsigned int i = 0; i < 200; i++)
		post(a, ROCE_WR_SEND, 0, 8);
	side_expect(a, IBV_WC_RETRY_EXC_ERR);
	net->hook = NULL;
	for (unsigned int poll = 0; poll < 100 && wc.status != IBV_WC_SUCCESS; poll++) {
		while (wc.status != IBV_WC_SUCCESS && roce_cq_poll(a->cq, &wc, 1) == 1)
			post(a, ROCE_WR_SEND, 0, 8);
		net->now += 50 * VNET_MS;
		vnet_step(net, net->now);
	}
	assert_int_equal(wc.status, IBV_WC_SUCCESS);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE(uc_is_never_acknowledged),
		SCENE(uc_gap_drops_the_message_and_its_receive_is_reused),
		SCENE(uc_first_and_only_resynchronise_at_any_psn),
		SCENE(uc_drops_what_rc_would_refuse),
		SCENE(a_send_error_leads_to_sqe_and_receives_go_on),
		SCENE(ud_receive_starts_with_the_network_header),
		SCENE(ud_needs_a_receive_the_qkey_and_a_local_address),
		SCENE(ud_drops_what_its_receive_cannot_hold),
		SCENE(ud_send_above_the_mtu),
		SCENE(ud_qkey_with_the_top_bit_means_the_qps_own),
		SCENE(an_old_mac_is_confirmed_while_it_is_in_use),
		SCENE(ud_finds_a_failed_neighbour_again_though_its_queue_never_empties),
	};

	return cmocka_run_group_tests(tests, scene_setup, NULL);
}
