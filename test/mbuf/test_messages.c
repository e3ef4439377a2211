/* SPDX-License-Identifier: BSD-3-Clause */
/* Which mbufs travel without a copy, and that the others arrive all the same. */

#include "rig.h"

#define SMALL .net.pool_size = 127, .net.keep_pools = true

static const enum roce_qp_type types[] = { ROCE_QPT_RC, ROCE_QPT_UC, ROCE_QPT_UD };

static void
pass_without_a_copy(enum roce_wr_opcode opcode, uint16_t length)
{
	struct rte_mbuf *sent = message(7, length), *received;

	sent->ol_flags = RTE_MBUF_F_TX_VLAN | RTE_MBUF_F_TX_IP_CKSUM;
	post_mbuf(0);
	send_mbuf(opcode, sent);
	received = expect_message(7, length);
	assert_ptr_equal(last_sent, sent);
	if (length != 0)
		assert_ptr_equal(received, last_received);
	rte_pktmbuf_free(received);
	assert_int_equal(side_expect(a, IBV_WC_SUCCESS).byte_len, length);
}

TEST(the_mbuf_is_the_frame_at_both_ends)
{
	static const uint16_t lengths[] = { 0, 1, 2, 3, 4, 17, 63, 64, 255, 257, MTU - 1, MTU };
	static const enum roce_net_type nets[] = { ROCE_NET_IPV4, ROCE_NET_IPV6, ROCE_NET_V1 };

	for (size_t i = 0; i < RTE_DIM(types) * RTE_DIM(nets); i++) {
		OPEN(SMALL, .type = types[i % 3], .net.net_type = nets[i / 3], .srq = i % 2,
		     .net.vlan_id = i & 4);
		side_deliver(a, 1); /* RC's greeting is then over */
		vnet_settle(net);
		for (size_t j = 0; j < RTE_DIM(lengths); j++) {
			pass_without_a_copy(ROCE_WR_SEND, lengths[j]);
			pass_without_a_copy(ROCE_WR_SEND_IMM, lengths[j]);
		}
		assert_int_equal(side_counter(a, TX_MBUF_COPIED), 0);
		assert_int_equal(side_counter(b, RX_MBUF_COPIED), 0);
	}
}

TEST(a_write_with_the_longest_headers_fits_the_stated_room)
{
	struct rte_mbuf *sent, *posted;
	struct ibv_wc wc;

	CREATE(SMALL, .net.net_type = ROCE_NET_IPV6, .net.vlan_id = 5);
	scene_set_features(0);
	scene_connect();
	spy_on_links();
	sent = empty_mbuf(pool_of(a));
	sent->data_off = ROCE_MBUF_HEADROOM;
	memcpy(rte_pktmbuf_append(sent, 333), a->buffer, 333);
	posted = post_mbuf(0);
	send_mbuf(ROCE_WR_WRITE_IMM, sent);
	wc = side_expect(b, IBV_WC_SUCCESS);
	assert_ptr_equal(last_sent, sent);
	assert_memory_equal(b->buffer, a->buffer, 333);
	assert_ptr_equal(roce_wc_mbuf(&wc), posted);
	assert_int_equal(posted->pkt_len, 0);
	rte_pktmbuf_free(posted);
}

TEST(a_datagram_has_the_prefix_of_a_plain_receive)
{
	for (int ipv6 = 0; ipv6 < 2; ipv6++) {
		struct rte_mbuf *received;

		OPEN(SMALL, .type = ROCE_QPT_UD,
		     .net.net_type = ipv6 ? ROCE_NET_IPV6 : ROCE_NET_IPV4);
		side_deliver(a, 100);
		post_mbuf(0);
		send_mbuf(ROCE_WR_SEND, message(0, 100));
		received = expect_message(0, 100);
		assert_ptr_equal(received, last_received);
		assert_memory_equal(rte_pktmbuf_mtod(received, void *), b->buffer, ROCE_GRH_SIZE);
		rte_pktmbuf_free(received);
	}
}

/* Loopback, like a virtual port, hands the receiver the very mbuf that was sent. */
TEST(a_frame_that_its_sender_holds_is_copied_or_attached)
{
	for (size_t i = 0; i < 2 * RTE_DIM(types); i++) {
		unsigned int flags = i % 2 ? ROCE_MBUF_READ_ONLY : 0;
		struct rte_mbuf *sent, *received;
		const void *payload;
		bool held;

		START(SMALL, .type = types[i / 2], .loopback = true);
		held = a->type == ROCE_QPT_RC;
		sent = message(0, 500);
		payload = rte_pktmbuf_mtod(sent, void *);
		post_mbuf(flags);
		send_mbuf(ROCE_WR_SEND, sent);
		received = expect_message(0, 500);
		side_expect(a, IBV_WC_SUCCESS);
		assert_int_equal(received == sent, !held);
		assert_int_equal(RTE_MBUF_CLONED(received) != 0, held && flags != 0);
		assert_int_equal(rte_pktmbuf_mtod_offset(received, void *,
							 received->data_len - 500) == payload,
				 !held || flags != 0);
		rte_pktmbuf_free(received);
	}
}

/* Sends an mbuf that cannot be a frame, with the first `length` bytes of the buffer. */
static void
pass_by_copy(struct rte_mbuf *mbuf, uint16_t length)
{
	uint64_t before = side_counter(a, TX_MBUF_COPIED);

	post_mbuf(0);
	send_mbuf(ROCE_WR_SEND, mbuf);
	rte_pktmbuf_free(expect_message(0, length));
	side_expect(a, IBV_WC_SUCCESS);
	assert_int_equal(side_counter(a, TX_MBUF_COPIED), before + 1);
}

static struct rte_mbuf *
message_at(uint16_t data_off, uint16_t length)
{
	struct rte_mbuf *mbuf = empty_mbuf(pool_of(a));

	mbuf->data_off = data_off;
	memcpy(rte_pktmbuf_append(mbuf, length), a->buffer, length);
	return mbuf;
}

TEST(an_mbuf_that_cannot_be_a_frame_is_copied_and_left_as_it_is)
{
	for (size_t i = 0; i < RTE_DIM(types); i++) {
		struct rte_mempool *other = other_pool_open(512);
		uint8_t before[RTE_PKTMBUF_HEADROOM + 200];
		struct rte_mbuf *mbuf;

		OPEN(SMALL, .type = types[i]);
		mbuf = message(0, 101);
		memcpy(before, mbuf->buf_addr, sizeof(before));
		rte_mbuf_refcnt_update(mbuf, 1);
		pass_by_copy(mbuf, 101);
		pass_by_copy(rte_pktmbuf_clone(mbuf, pool_of(a)), 101);
		assert_int_equal(rte_mbuf_refcnt_read(mbuf), 1);
		assert_int_equal(mbuf->pkt_len, 101);
		assert_memory_equal(mbuf->buf_addr, before, sizeof(before));

		assert_int_equal(rte_pktmbuf_chain(mbuf, message(101, 0)), 0);
		assert_int_equal(rte_pktmbuf_chain(mbuf, message(101, 400)), 0);
		pass_by_copy(mbuf, 501);
		pass_by_copy(message_in(other, 0, 100), 100);
		pass_by_copy(message_at(ROCE_MBUF_HEADROOM - 2, 100), 100);
		pass_by_copy(message_at(ROCE_MBUF_HEADROOM + 1, 100), 100);
		pass_by_copy(message_at(rte_pktmbuf_data_room_size(pool_of(a)) - 100 -
						ROCE_MBUF_TAILROOM + 2,
					100),
			     100);
		other_pool_close(other);
	}
}

TEST(rc_copies_for_a_link_that_ignores_reference_counts)
{
	OPEN(SMALL);
	net->node[0].link.takes_shared_mbufs = false;
	pass_by_copy(message(0, 100), 100);
}

TEST(a_message_of_several_packets_fills_the_posted_mbuf)
{
	for (int srq = 0; srq < 2; srq++) {
		struct rte_mbuf *posted;

		OPEN(SMALL, .srq = srq);
		posted = post_mbuf(0);
		send_mbuf(ROCE_WR_SEND, message(0, 3 * MTU + 1));
		assert_ptr_equal(expect_message(0, 3 * MTU + 1), posted);
		assert_int_equal(side_counter(b, RX_MBUF_COPIED), 1);
		rte_pktmbuf_free(posted);
	}
}

TEST(a_chained_frame_or_another_pool_gets_a_copy)
{
	struct rte_mempool *other = other_pool_open(512);
	struct rte_mbuf *posted = empty_mbuf(other);

	OPEN(SMALL);
	assert_int_equal(roce_post_recv_mbufs(b->qp, &posted, 1, 0), 1);
	post(a, ROCE_WR_SEND, 0, 300);
	assert_ptr_equal(expect_message(0, 300), posted);
	rte_pktmbuf_free(posted);
	other_pool_close(other);

	net->node[1].rx_split = 100;
	posted = post_mbuf(0);
	post(a, ROCE_WR_SEND, 0, 300);
	assert_ptr_equal(expect_message(0, 300), posted);
	rte_pktmbuf_free(posted);
	assert_int_equal(side_counter(b, RX_MBUF_COPIED), 2);
}

TEST(each_member_of_a_group_gets_its_own_copy)
{
	struct roce_gid_attr group;
	struct ibv_ah_attr path;
	struct side second, unused;
	struct roce_send_wr wr;
	struct rte_mbuf *mbuf, *posted[2];
	struct ibv_wc wc;

	OPEN(SMALL, .type = ROCE_QPT_UD);
	sides_create(net, &(struct pair_conf){ .type = ROCE_QPT_UD }, &unused, 0, &second, 1);
	side_connect(&second, IBV_QPS_RTS);
	assert_int_equal(roce_gid_parse("239.1.2.3", &group), 0);
	assert_int_equal(roce_mcast_attach(b->qp, &group.gid), 0);
	assert_int_equal(roce_mcast_attach(second.qp, &group.gid), 0);
	posted[0] = post_mbuf(ROCE_MBUF_READ_ONLY);
	posted[1] = empty_mbuf(pool_of(b));
	assert_int_equal(roce_post_recv_mbufs(second.qp, &posted[1], 1, 0), 1);
	path = vnet_ah_attr(net, 1);
	path.grh.dgid = group.gid;
	wr = side_wr(a, ROCE_WR_SEND, 0, 0);
	wr.ud.ah = roce_ah_create(a->pd, &path);
	wr.ud.qp_num = ROCE_MULTICAST_QPN;
	mbuf = message(0, 200);
	assert_int_equal(roce_post_send_mbufs(a->qp, &wr, &mbuf, 1), 1);

	assert_ptr_equal(expect_message(0, 200), posted[0]);
	wc = side_expect(&second, IBV_WC_SUCCESS);
	assert_ptr_equal(roce_wc_mbuf(&wc), posted[1]);
	assert_memory_equal(rte_pktmbuf_mtod(posted[0], void *),
			    rte_pktmbuf_mtod(posted[1], void *), ROCE_GRH_SIZE + 200);
	rte_pktmbuf_free_bulk(posted, 2);
	scene_end(NULL);
	side_free(&second);
	side_free(&unused);
}

TEST(a_resend_leaves_alone_the_mbuf_that_the_link_holds)
{
	struct rte_mbuf *sent;
	uint8_t first[200];

	SCRIPT(SMALL);
	spy_on_links();
	sent = message(0, 100);
	send_mbuf(ROCE_WR_SEND, sent);
	assert_memory_equal(expect_frame(OP_SEND_ONLY, 0)->payload, a->buffer, 100);
	assert_ptr_equal(last_sent, sent);
	rte_mbuf_refcnt_update(sent, 1); /* as a NIC that has not finished with it */
	memset(rte_pktmbuf_mtod(sent, void *), 0, RTE_ETHER_HDR_LEN);
	memcpy(first, rte_pktmbuf_mtod(sent, void *), sent->data_len);

	await_frame();
	assert_memory_equal(expect_frame(OP_SEND_ONLY, 0)->payload, a->buffer, 100);
	assert_ptr_not_equal(last_sent, sent);
	assert_memory_equal(rte_pktmbuf_mtod(sent, void *), first, sent->data_len);
	assert_int_equal(rte_mbuf_refcnt_read(sent), 2);
	inject(acknowledge(SYNDROME_ACK, 0));
	assert_int_equal(rte_mbuf_refcnt_read(sent), 1);
	rte_pktmbuf_free(sent);
}

TEST(a_sender_waits_for_a_posted_mbuf)
{
	struct rte_mbuf *mbuf;

	OPEN(SMALL);
	mbuf = message(0, 50);
	assert_int_equal(roce_post_send_mbufs(a->qp, NULL, &mbuf, 1), 1);
	vnet_run(net, 5 * VNET_MS);
	assert_true(side_counter(b, RX_DROP_NO_RECV) > 0);
	post_mbuf(0);
	rte_pktmbuf_free(expect_message(0, 50));
	assert_true(side_is_quiet(a));
}

/* Many times the pool's size, so that a leak on any path would stop it. */
TEST(messages_survive_a_bad_network_in_order)
{
	enum {
		BURST = 16,
		ROUNDS = 40
	};

	for (int selective = 0; selective < 2; selective++) {
		CREATE(.net.pool_size = 255, .net.seed = 1 + selective);
		scene_set_features(selective ? ROCE_FEATURE_SELECTIVE : 0);
		scene_connect();
		net->faults = (struct vnet_faults){ .drop = 40,
						    .duplicate = 20,
						    .reorder = 40,
						    .corrupt = 20,
						    .partial_tx = 100,
						    .spare_control = true };
		for (size_t at = 0; at < BURST * ROUNDS; at += BURST) {
			struct rte_mbuf *mbufs[BURST];

			for (size_t i = 0; i < BURST; i++) {
				post_mbuf(0);
				mbufs[i] = message(at + i, (at + i) * 37 % 1300);
			}
			assert_int_equal(roce_post_send_mbufs(a->qp, NULL, mbufs, BURST), BURST);
			for (size_t i = 0; i < BURST; i++)
				rte_pktmbuf_free(expect_message(at + i, (at + i) * 37 % 1300));
		}
		assert_true(side_counter(a, TX_RESENT) > 0 && side_counter(b, RX_DROP_ICRC) > 0);
		assert_int_equal(side_counter(b, RX_HELD) > 0, selective);
		assert_true(side_counter(b, RX_MBUF_COPIED) < BURST * ROUNDS);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE(the_mbuf_is_the_frame_at_both_ends),
		SCENE(a_write_with_the_longest_headers_fits_the_stated_room),
		SCENE(a_datagram_has_the_prefix_of_a_plain_receive),
		SCENE(a_frame_that_its_sender_holds_is_copied_or_attached),
		SCENE(an_mbuf_that_cannot_be_a_frame_is_copied_and_left_as_it_is),
		SCENE(rc_copies_for_a_link_that_ignores_reference_counts),
		SCENE(a_message_of_several_packets_fills_the_posted_mbuf),
		SCENE(a_chained_frame_or_another_pool_gets_a_copy),
		SCENE(each_member_of_a_group_gets_its_own_copy),
		SCENE(a_resend_leaves_alone_the_mbuf_that_the_link_holds),
		SCENE(a_sender_waits_for_a_posted_mbuf),
		SCENE(messages_survive_a_bad_network_in_order),
	};

	return cmocka_run_group_tests(tests, scene_setup, NULL);
}
