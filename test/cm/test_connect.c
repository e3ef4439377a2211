/* SPDX-License-Identifier: BSD-3-Clause */
/* Connections on a network that loses nothing, and what the calls refuse. */

#include "rig.h"

static void
deliver_both_ways(struct rig *r)
{
	side_deliver(r->a.side, 3000);
	side_deliver(r->b.side, 5000);
}

static void
live_one_life(const struct rig_conf *conf)
{
	struct rig *r = rig_open(conf);

	rig_establish(r, NULL, NULL);
	deliver_both_ways(r);
	side_recv(r->b.side, 0, 8);
	assert_int_equal(roce_cm_disconnect(r->a.id), 0);
	assert_int_equal(roce_cm_disconnect(r->a.id), 0);
	assert_int_equal(side_state(r->a.side), IBV_QPS_ERR);
	end_expect(&r->b, DISCONNECTED, 0);
	end_expect(&r->a, DISCONNECTED, 0);
	side_expect(r->b.side, IBV_WC_WR_FLUSH_ERR);
	assert_state(&r->a, "timewait");
	end_expect(&r->b, TIMEWAIT_EXIT, 0);
	end_expect(&r->a, TIMEWAIT_EXIT, 0);
	assert_state(&r->b, "closed");
	assert_int_equal(end_stats(&r->a).resent + end_stats(&r->b).resent, 0);
	assert_int_equal(end_stats(&r->a).dropped + end_stats(&r->b).dropped, 0);
	assert_int_equal(end_stats(&r->b).peers, 0);
	rig_close(r);
}

TEST(every_kind_of_network_and_qp_connects)
{
	static const struct pair_conf kinds[] = {
		{ .type = ROCE_QPT_RC },
		{ .type = ROCE_QPT_UC },
		{ .loopback = true },
		{ .net.net_type = ROCE_NET_IPV6 },
		{ .net.net_type = ROCE_NET_V1 },
		{ .net.vlan_id = 100 },
		{ .net = { .vlan_id = 100, .strip_vlan = true } },
		{ .net.priority_tag = true },
		{ .net.nb_queues = 4 },
		{ .net.mbuf_room = 200 },
	};

	for (size_t i = 0; i < RTE_DIM(kinds); i++)
		live_one_life(&(struct rig_conf){ .pair = kinds[i] });
}

TEST(tags_carry_the_vlan_and_the_service_level)
{
	for (uint16_t vlan = 0; vlan <= 100; vlan += 100) {
		struct rig *r = rig_open(&(struct rig_conf){
			.pair.net = { .vlan_id = vlan, .priority_tag = vlan == 0 } });
		struct roce_cm_terms terms = ROCE_CM_DEFAULT_TERMS;
		struct roce_cm_param param = end_managed(&r->a);

		terms.sl = 3;
		terms.traffic_class = 0x68;
		param.terms = &terms;
		rig_establish(r, &param, NULL);
		assert_int_equal(r->a.last_packet.path.vlan_tci, 3 << 13 | vlan);
		assert_int_equal(r->b.last_packet.path.vlan_tci, 3 << 13 | vlan);
		assert_int_equal(r->b.last_packet.path.traffic_class & ~3, 0x68);
		assert_int_equal(end_qp_attr(&r->b).ah_attr.sl, 3);
		assert_int_equal(end_qp_attr(&r->b).ah_attr.grh.traffic_class, 0x68);
		rig_close(r);
	}
}

static void
assert_private(const struct roce_cm_event *event, const uint8_t *data, size_t sent, size_t field)
{
	static const uint8_t zeros[ROCE_CM_ACCEPT_DATA];

	assert_int_equal(event->private_len, field);
	assert_memory_equal(event->private_data, data, sent);
	assert_memory_equal(event->private_data + sent, zeros, field - sent);
}

TEST(private_data_and_user_pointers_arrive)
{
	for (uint8_t spare = 0; spare <= 50; spare += 50) {
		int listening, connecting, accepting;
		struct rig *r = rig_open(&(struct rig_conf){ .listen.user = &listening });
		struct roce_cm_param a = end_managed(&r->a), b = end_managed(&r->b);
		const uint8_t *data = r->a.side->buffer;
		struct roce_cm_event event;

		a.private_data = b.private_data = data;
		a.private_len = ROCE_CM_CONNECT_DATA - spare;
		b.private_len = ROCE_CM_ACCEPT_DATA - spare;
		a.user = &connecting;
		b.user = &accepting;
		a.source.port = 4000;
		rig_connect(r, &a);
		event = end_expect(&r->b, REQUEST, 0);
		assert_private(&event, data, a.private_len, ROCE_CM_CONNECT_DATA);
		assert_ptr_equal(event.listener, r->listener);
		assert_ptr_equal(event.user, &listening);
		assert_int_equal(end_info(&r->b).remote.port, 4000);
		assert_int_equal(end_info(&r->b).local.port, RIG_PORT);
		rig_accept(r, &b);
		event = end_expect(&r->a, ESTABLISHED, 0);
		assert_private(&event, data, b.private_len, ROCE_CM_ACCEPT_DATA);
		assert_ptr_equal(event.user, &connecting);
		assert_ptr_equal(end_expect(&r->b, ESTABLISHED, 0).user, &accepting);

		rig_connect(r, NULL);
		roce_cm_set_user(r->a.id, r);
		end_expect(&r->b, REQUEST, 0);
		assert_int_equal(roce_cm_reject(r->b.id, data, ROCE_CM_REJECT_DATA + 1), -EINVAL);
		assert_int_equal(roce_cm_reject(r->b.id, data, ROCE_CM_REJECT_DATA - spare), 0);
		event = end_expect(&r->a, REJECTED, ROCE_CM_REJ_APPLICATION);
		assert_private(&event, data, ROCE_CM_REJECT_DATA - spare, ROCE_CM_REJECT_DATA);
		assert_ptr_equal(event.user, r);
		assert_int_equal(side_state(r->a.side), IBV_QPS_ERR);
		rig_close(r);
	}
}

TEST(terms_reach_the_right_qp)
{
	for (uint8_t rnr = 0; rnr <= 7; rnr += 7) {
		struct roce_cm_terms asked = { 8, 5, 3, 9, 6, 15, .path_mtu = IBV_MTU_512 };
		struct roce_cm_terms offered = { 16, 2, rnr, 1, 1, 1, .path_mtu = IBV_MTU_256 };
		struct rig *r = rig_open(NULL);
		struct roce_cm_param a = end_managed(&r->a), b = end_managed(&r->b);
		struct ibv_qp_attr qa, qb;

		a.terms = &asked;
		b.terms = &offered;
		rig_establish(r, &a, &b);
		qa = end_qp_attr(&r->a);
		qb = end_qp_attr(&r->b);
		assert_true(qa.max_rd_atomic == 4 && qb.max_dest_rd_atomic == 4);
		assert_true(qb.max_rd_atomic == 2 && qa.max_dest_rd_atomic == 2);
		assert_true(qa.rnr_retry == rnr && qb.rnr_retry == 3);
		assert_true(qa.min_rnr_timer == 9 && qb.min_rnr_timer == 1);
		assert_true(qa.retry_cnt == 6 && qb.retry_cnt == 6);
		assert_true(qa.timeout == 15 && qb.timeout == 15);
		assert_true(qa.path_mtu == IBV_MTU_512 && qb.path_mtu == IBV_MTU_512);
		assert_field(&r->a, CM_REQ, REQ_PSN, qb.sq_psn);
		assert_field(&r->b, CM_REP, REP_PSN, qa.sq_psn);

		side_post(r->a.side, side_wr(r->a.side, ROCE_WR_SEND, 0, 8));
		rig_run(r, 10 * VNET_MS);
		if (rnr != 0)
			side_recv(r->b.side, 0, 8);
		side_expect(r->a.side, rnr != 0 ? IBV_WC_SUCCESS : IBV_WC_RNR_RETRY_EXC_ERR);
		rig_close(r);
	}
}

TEST(no_responder_resources_mean_no_remote_reads)
{
	struct rig *r = rig_open(NULL);
	struct roce_cm_terms terms = ROCE_CM_DEFAULT_TERMS;
	struct roce_cm_param b = end_managed(&r->b);

	terms.responder_resources = 0;
	b.terms = &terms;
	rig_establish(r, NULL, &b);
	assert_int_equal(end_qp_attr(&r->b).qp_access_flags, IBV_ACCESS_REMOTE_WRITE);
	assert_int_equal(end_qp_attr(&r->a).max_rd_atomic, 0);
	side_post(r->b.side, side_wr(r->b.side, ROCE_WR_READ, 0, 8));
	side_expect(r->b.side, IBV_WC_SUCCESS);
	rig_close(r);
}

TEST(the_mtu_is_lowered_until_the_peer_agrees)
{
	struct rig *r = rig_open(NULL);
	struct roce_mad rej;

	r->a.lose[CM_REQ] = 2;
	rig_connect(r, NULL);
	rig_run(r, VNET_MS);
	for (int i = 0; i < 2; i++) {
		roce_mad_start_answer(&rej, CM_REJ, &r->a.last[CM_REQ]);
		roce_mad_set(&rej, REJ_REASON, ROCE_CM_REJ_MTU);
		end_forge(&r->b, &rej);
		end_forge(&r->b, &rej);
	}
	end_expect(&r->b, REQUEST, 0);
	rig_accept(r, NULL);
	end_expect(&r->a, ESTABLISHED, 0);
	assert_int_equal(end_qp_attr(&r->a).path_mtu, IBV_MTU_1024);
	deliver_both_ways(r);
	rig_close(r);
}

TEST(a_lent_qp_outlives_its_id_and_can_be_lent_again)
{
	struct rig *r = rig_open(&(struct rig_conf){ .pair.srq = true });
	struct roce_cm_param a = { .qp = r->a.side->qp }, b = { .qp = r->b.side->qp };

	for (int i = 0; i < 3; i++) {
		rig_establish(r, &a, &b);
		assert_ptr_equal(roce_cm_qp(r->a.id), a.qp);
		assert_true(end_info(&r->a).remote_srq && end_info(&r->b).remote_srq);
		deliver_both_ways(r);
		assert_refused(roce_cm_connect(r->a.cm, &r->address, &a), EINVAL);
		roce_cm_destroy(r->a.id);
		assert_int_equal(side_state(r->a.side), IBV_QPS_ERR);
		end_expect(&r->b, DISCONNECTED, 0);
		roce_cm_destroy(r->b.id);
		side_set_state(r->a.side, IBV_QPS_RESET);
		side_set_state(r->b.side, IBV_QPS_RESET);
	}
	rig_close(r);
}

TEST(a_late_drep_spares_a_qp_that_was_lent_again)
{
	struct rig *r = rig_open(NULL);
	struct roce_cm_param a = { .qp = r->a.side->qp };
	struct roce_cm_id *first;

	rig_establish(r, &a, NULL);
	first = r->a.id;
	r->b.lose[CM_DREP] = 1;
	roce_cm_disconnect(first);
	end_expect(&r->b, DISCONNECTED, 0);
	roce_cm_destroy(r->b.id);
	side_set_state(r->a.side, IBV_QPS_RESET);
	rig_establish(r, &a, NULL);
	assert_ptr_equal(end_expect(&r->a, DISCONNECTED, 0).id, first);
	deliver_both_ways(r);
	rig_close(r);
}

TEST(a_lent_qp_that_is_destroyed_early_fails_the_connection)
{
	struct rig *r = rig_open(NULL);

	rig_connect(r, &(struct roce_cm_param){ .qp = r->a.side->qp });
	end_expect(&r->b, REQUEST, 0);
	rig_accept(r, NULL);
	assert_int_equal(roce_qp_destroy(r->a.side->qp), 0);
	end_expect(&r->a, UNREACHABLE, ENOENT);
	end_expect(&r->b, REJECTED, ROCE_CM_REJ_APPLICATION);
	rig_close(r);
}

TEST(callers_drive_their_own_qps_on_any_worker)
{
	for (int type = ROCE_QPT_RC; type <= ROCE_QPT_UC; type++) {
		struct rig *r = rig_open(&(struct rig_conf){
			.pair = {
				.type = type, .net.nb_queues = 2, .worker_a = 1, .worker_b = 1 } });
		struct roce_cm_param a = { .qp_num = roce_qp_num(r->a.side->qp), .qp_type = type };
		struct roce_cm_param b = { .qp_num = roce_qp_num(r->b.side->qp), .qp_type = type };
		struct ibv_qp_attr attr;

		assert_refused(roce_cm_connect(r->a.cm, &r->address,
					       &(struct roce_cm_param){ .qp = r->a.side->qp }),
			       EINVAL);
		rig_connect(r, &a);
		assert_null(roce_cm_qp(r->a.id));
		assert_int_equal(roce_cm_qp_attr(r->a.id, IBV_QPS_RTR, &attr), -ENOTCONN);
		assert_int_equal(roce_cm_qp_attr(r->a.id, IBV_QPS_ERR, &attr), -EINVAL);
		assert_int_equal(roce_cm_establish(r->a.id), -EINVAL);
		end_expect(&r->b, REQUEST, 0);
		rig_ready_qp(r->b.id, r->b.side->qp);
		rig_accept(r, &b);
		end_expect(&r->a, RESPONSE, 0);
		rig_ready_qp(r->a.id, r->a.side->qp);
		assert_int_equal(roce_cm_establish(r->a.id), 0);
		end_expect(&r->b, ESTABLISHED, 0);
		deliver_both_ways(r);
		roce_cm_disconnect(r->b.id);
		end_expect(&r->a, DISCONNECTED, 0);
		assert_int_equal(side_state(r->a.side), IBV_QPS_RTS);
		rig_close(r);
	}
}

TEST(listeners_share_a_port_only_if_nothing_overlaps)
{
	struct rig *r = rig_open(NULL);
	struct roce_cm_addr addr = r->address;
	struct roce_cm_param param = end_managed(&r->a);
	struct roce_cm_id *listener;

	assert_refused(roce_cm_listen(r->b.cm, &addr, NULL), EADDRINUSE);
	assert_refused(roce_cm_listen(r->a.cm, &addr, NULL), EADDRNOTAVAIL);
	param.space = ROCE_CM_IB;
	rig_connect(r, &param);
	end_expect(&r->a, REJECTED, ROCE_CM_REJ_NO_LISTENER);
	listener = roce_cm_listen(r->b.cm, &addr,
				  &(struct roce_cm_listen_conf){ .space = ROCE_CM_IB });
	rig_connect(r, &param);
	assert_ptr_equal(end_expect(&r->b, REQUEST, 0).listener, listener);
	roce_cm_destroy(listener);
	rig_accept(r, NULL);
	end_expect(&r->a, ESTABLISHED, 0);
	end_expect(&r->b, ESTABLISHED, 0);

	addr.port = 0;
	r->b.id = roce_cm_listen(r->b.cm, &addr, NULL);
	r->address = end_info(&r->b).local;
	assert_int_not_equal(r->address.port, 0);
	rig_establish(r, NULL, NULL);
	rig_close(r);
}

TEST(the_ipv4_wildcard_leaves_ipv6_out)
{
	struct rig *r = rig_open(&(struct rig_conf){ .pair.net.net_type = ROCE_NET_IPV6 });
	struct roce_cm_addr any;

	assert_int_equal(roce_cm_addr_parse("0.0.0.0:9", &any), 0);
	assert_non_null(roce_cm_listen(r->b.cm, &any, NULL));
	r->address.port = 9;
	rig_connect(r, NULL);
	end_expect(&r->a, REJECTED, ROCE_CM_REJ_NO_LISTENER);
	assert_non_null(roce_cm_listen(r->b.cm, &r->address, NULL));
	rig_establish(r, NULL, NULL);
	rig_close(r);
}

TEST(wrong_calls_are_refused_and_leave_nothing)
{
	struct rig *r = rig_open(NULL);
	struct roce_qp_conf ud = { .type = ROCE_QPT_UD, .send_cq = r->a.side->cq };
	const struct roce_cm_param wrong[] = {
		{ 0 },
		{ .pd = r->a.side->pd },
		{ .pd = r->a.side->pd, .qp_conf = &ud },
		{ .qp = r->a.side->qp, .qp_num = 5 },
		{ .qp_num = 1 << 24 },
		{ .qp_num = 5, .qp_type = ROCE_QPT_UD },
		{ .qp_num = 5, .private_len = 1 },
		{ .qp_num = 5, .private_data = r, .private_len = ROCE_CM_CONNECT_DATA + 1 },
		{ .qp_num = 5, .terms = &(struct roce_cm_terms){ .retry_count = 8 } },
		{ .qp_num = 5, .terms = &(struct roce_cm_terms){ .initiator_depth = 255 } },
		{ .qp_num = 5, .terms = &(struct roce_cm_terms){ .ack_timeout = 32 } },
		{ .qp_num = 5, .terms = &(struct roce_cm_terms){ .path_mtu = IBV_MTU_4096 + 1 } },
	};
	struct roce_cm_param own = { .qp_num = 5 };
	struct roce_cm_addr addr = { 0 };

	for (size_t i = 0; i < RTE_DIM(wrong); i++)
		assert_refused(roce_cm_connect(r->a.cm, &r->address, &wrong[i]), EINVAL);
	assert_refused(roce_cm_connect(r->a.cm, &addr, &own), EINVAL);
	roce_cm_addr_parse("224.0.0.1:1", &addr);
	assert_refused(roce_cm_connect(r->a.cm, &addr, &own), EINVAL);
	roce_cm_addr_parse("198.51.100.1:1", &addr);
	assert_refused(roce_cm_connect(r->a.cm, &addr, &own), ENETUNREACH);
	own.source = addr;
	assert_refused(roce_cm_connect(r->a.cm, &r->address, &own), EADDRNOTAVAIL);
	assert_int_equal(end_stats(&r->a).ids, 0);
	assert_refused(roce_cm_open(r->a.side->dev, NULL), EADDRINUSE);
	assert_refused(roce_cm_open(r->a.side->dev, &(struct roce_cm_conf){ .max_retries = 16 }),
		       EINVAL);

	rig_connect(r, NULL);
	assert_int_equal(roce_cm_accept(r->a.id, &own), -EINVAL);
	assert_int_equal(roce_cm_reject(r->listener, NULL, 0), -EINVAL);
	assert_int_equal(roce_cm_disconnect(r->a.id), -ENOTCONN);
	end_expect(&r->b, REQUEST, 0);
	own.qp_type = ROCE_QPT_UC;
	assert_int_equal(roce_cm_accept(r->b.id, &own), -EINVAL);
	rig_accept(r, NULL);
	end_expect(&r->a, ESTABLISHED, 0);
	rig_close(r);
}

TEST(addresses_are_read_and_written)
{
	static const char *const good[] = { "192.0.2.1:7174", "[2001:db8::1]:65535", "[::]:0" };
	static const char *const bad[] = { "",
					   "192.0.2.1",
					   "192.0.2.1:",
					   "host:1",
					   "192.0.2.1:65536",
					   "192.0.2.1:-1",
					   "2001:db8::1:1",
					   "192.0.2.1/24:1",
					   "192.0.2.1:1x" };
	char text[ROCE_CM_ADDR_TEXT_SIZE];
	struct roce_cm_addr addr;

	for (size_t i = 0; i < RTE_DIM(good); i++) {
		assert_int_equal(roce_cm_addr_parse(good[i], &addr), 0);
		assert_string_equal(roce_cm_addr_format(&addr, text), good[i]);
	}
	for (size_t i = 0; i < RTE_DIM(bad); i++)
		assert_int_equal(roce_cm_addr_parse(bad[i], &addr), -EINVAL);
	assert_int_equal(roce_cm_addr_parse(":7", &addr), 0);
	assert_string_equal(roce_cm_addr_format(&addr, text), "[::]:7");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_kind_of_network_and_qp_connects),
		cmocka_unit_test(tags_carry_the_vlan_and_the_service_level),
		cmocka_unit_test(private_data_and_user_pointers_arrive),
		cmocka_unit_test(terms_reach_the_right_qp),
		cmocka_unit_test(no_responder_resources_mean_no_remote_reads),
		cmocka_unit_test(the_mtu_is_lowered_until_the_peer_agrees),
		cmocka_unit_test(a_lent_qp_outlives_its_id_and_can_be_lent_again),
		cmocka_unit_test(a_late_drep_spares_a_qp_that_was_lent_again),
		cmocka_unit_test(a_lent_qp_that_is_destroyed_early_fails_the_connection),
		cmocka_unit_test(callers_drive_their_own_qps_on_any_worker),
		cmocka_unit_test(listeners_share_a_port_only_if_nothing_overlaps),
		cmocka_unit_test(the_ipv4_wildcard_leaves_ipv6_out),
		cmocka_unit_test(wrong_calls_are_refused_and_leave_nothing),
		cmocka_unit_test(addresses_are_read_and_written),
	};

	test_eal_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
