/* SPDX-License-Identifier: BSD-3-Clause */

/* Faults that other RDMA stacks have shipped: what real ports do. */

#include "scene.h"

static void
transfer_without_resending(uint32_t length)
{
	transfer(ROCE_WR_SEND, length);
	transfer(ROCE_WR_WRITE, length);
	transfer(ROCE_WR_READ, length);
	assert_int_equal(side_counter(a, TX_RESENT), 0);
}

TEST(tiny_pool)
{
	for (unsigned int size = 4; size <= 128; size *= 2) {
		START(.net.pool_size = size, .size = 401 * MTU);
		transfer_without_resending(400 * MTU);
	}
}

TEST(empty_pool_is_waited_for)
{
	struct rte_mbuf *hoard = NULL, *mbuf;

	START(.size = 201 * MTU);
	while ((mbuf = rte_pktmbuf_alloc(net->node[a->node].link.pool)) != NULL) {
		if (hoard == NULL)
			hoard = mbuf;
		else
			assert_int_equal(rte_pktmbuf_chain(hoard, mbuf), 0);
	}
	post(a, ROCE_WR_WRITE, 0, 200 * MTU);
	vnet_run(net, 100 * VNET_US);
	assert_true(side_counter(a, TX_NO_MBUF) > 0);
	rte_pktmbuf_free(hoard);
	side_expect(a, IBV_WC_SUCCESS);
	assert_memory_equal(a->buffer, b->buffer, 200 * MTU);
	assert_int_equal(side_counter(a, TX_RESENT), 0);
}

TEST(link_takes_part_of_a_burst)
{
	START(.size = 401 * MTU);
	net->faults.partial_tx = 900;
	transfer_without_resending(400 * MTU);
	assert_true(side_counter(a, TX_LINK_FULL) > 0);
}

TEST(link_takes_nothing_for_a_while)
{
	START(.type = ROCE_QPT_UC, .size = 200 * MTU);
	net->node[a->node].tx_stuck = true;
	side_recv(b, 0, 200 * MTU);
	post(a, ROCE_WR_SEND, 0, 200 * MTU);
	vnet_run(net, 400 * VNET_MS);
	net->node[a->node].tx_stuck = false;
	side_expect(b, IBV_WC_SUCCESS);
	assert_memory_equal(a->buffer, b->buffer, 200 * MTU);
}

TEST(link_takes_nothing_for_good)
{
	for (enum roce_qp_type type = ROCE_QPT_RC; type <= ROCE_QPT_UC; type++) {
		START(.type = type, .size = 200 * MTU);
		net->node[a->node].tx_stuck = true;
		post(a, ROCE_WR_WRITE, 0, 200 * MTU);
		side_expect(a, type == ROCE_QPT_RC ? IBV_WC_RETRY_EXC_ERR : IBV_WC_SUCCESS);
		vnet_run(net, VNET_SECOND);
		assert_true(side_counter(a, TX_DROP_LINK_STUCK) > 0);
	}
}

TEST(frames_larger_than_an_mbuf)
{
	for (uint16_t room = 128; room <= 2048; room *= 4) {
		START(.mtu = IBV_MTU_4096, .net.mbuf_room = room);
		transfer_without_resending(3 * 4096 + 5);
	}
}

TEST(frames_split_at_any_byte)
{
	START(.mtu = IBV_MTU_256, .net.vlan_id = 7);
	for (uint16_t split = 1; split < 340; split++) {
		net->node[a->node].rx_split = net->node[b->node].rx_split = split;
		transfer_without_resending(256);
	}
}

TEST(cut_frames_are_dropped_and_counted)
{
	uint8_t frame[PACKET_MAX_FRAME];
	struct packet packet;
	size_t length;

	SCRIPT();
	packet = rdma_request(OP_WRITE_ONLY, 0, 0, 200);
	length = packet_build(&packet, frame);
	for (size_t cut = RTE_ETHER_MIN_LEN; cut < length; cut++)
		vnet_inject(net, frame, cut);
	expect_silence();
	assert_int_equal(side_counter(b, RX_DROP_TRUNCATED), length - RTE_ETHER_MIN_LEN);
	assert_memory_not_equal(a->buffer, b->buffer, 8);

	/* The ICRC is found from the IP length, so a trailer does no harm. */
	memset(frame + length, 0x55, RTE_ETHER_CRC_LEN);
	vnet_inject(net, frame, length + RTE_ETHER_CRC_LEN);
	expect_ack(0);
}

TEST(path_mtu_beyond_the_port_is_refused)
{
	struct roce_qp_peer peer = { .dest_qp_num = 2, .path_mtu = IBV_MTU_2048 };

	CREATE(.net.mtu = 1500);
	peer.dgid = a->attr.ah_attr.grh.dgid;
	assert_int_equal(roce_qp_connect(a->qp, &peer), -EINVAL);
	peer.path_mtu = IBV_MTU_1024;
	assert_int_equal(roce_qp_connect(a->qp, &peer), 0);
}

/* A port needs mbufs to receive into, and a poll can send more to itself than it takes in. */
TEST(loopback_leaves_most_of_the_pool_to_the_port)
{
	const struct rte_mempool *pool;
	struct ibv_wc wc;

	START(.type = ROCE_QPT_UC, .loopback = true, .size = 4000 * MTU);
	pool = net->node[a->node].link.pool;
	post(a, ROCE_WR_WRITE, 0, 4000 * MTU);
	while (roce_cq_poll(a->cq, &wc, 1) == 0) {
		vnet_step(net, net->now);
		assert_in_range(rte_mempool_in_use_count(pool), 0, pool->size / 2);
	}
	vnet_settle(net);
	assert_memory_equal(a->buffer, b->buffer, 4000 * MTU);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE(tiny_pool),
		SCENE(empty_pool_is_waited_for),
		SCENE(link_takes_part_of_a_burst),
		SCENE(link_takes_nothing_for_a_while),
		SCENE(link_takes_nothing_for_good),
		SCENE(frames_larger_than_an_mbuf),
		SCENE(frames_split_at_any_byte),
		SCENE(cut_frames_are_dropped_and_counted),
		SCENE(path_mtu_beyond_the_port_is_refused),
		SCENE(loopback_leaves_most_of_the_pool_to_the_port),
	};

	return cmocka_run_group_tests(tests, scene_setup, NULL);
}
