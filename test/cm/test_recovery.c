/* SPDX-License-Identifier: BSD-3-Clause */
/* Lost, repeated, late and crossing messages, and peers that go away. */

#include "rig.h"

static const struct roce_cm_param own_qp = { .qp_num = 0x1234 };

static struct rig *
open_requested(const struct roce_cm_param *param)
{
	struct rig *r = rig_open(NULL);

	rig_connect(r, param);
	end_expect(&r->b, REQUEST, 0);
	return r;
}

static struct rig *
open_established(void)
{
	struct rig *r = rig_open(NULL);

	rig_establish(r, NULL, NULL);
	return r;
}

TEST(each_message_may_be_lost_three_times)
{
	static const enum roce_cm_message messages[] = { CM_REQ, CM_REP, CM_RTU, CM_DREQ, CM_DREP };

	for (size_t i = 0; i < RTE_DIM(messages); i++) {
		struct rig *r = rig_open(NULL);

		r->a.lose[messages[i]] = r->b.lose[messages[i]] = 3;
		rig_establish(r, NULL, NULL);
		side_deliver(r->a.side, 100);
		roce_cm_disconnect(r->a.id);
		end_expect(&r->b, DISCONNECTED, 0);
		end_expect(&r->a, DISCONNECTED, 0);
		assert_true(r->a.sent[messages[i]] + r->b.sent[messages[i]] >= 4);
		assert_int_equal(end_stats(&r->b).ids, 2);
		rig_close(r);
	}
}

TEST(a_silent_peer_is_given_up)
{
	struct rig *r = rig_open(NULL);

	r->a.lose[CM_REQ] = RIG_ALWAYS;
	rig_connect(r, NULL);
	rig_run(r, RIG_GIVE_UP - VNET_SECOND);
	assert_state(&r->a, "connecting");
	end_expect(&r->a, UNREACHABLE, ETIMEDOUT);
	assert_in_range(r->a.sent[CM_REQ], 16, 20);
	assert_int_equal(side_state(r->a.side), IBV_QPS_ERR);
	rig_close(r);
}

TEST(an_absent_host_is_unreachable_and_holds_up_nobody)
{
	struct rig *r = rig_open(NULL);
	struct roce_cm_addr absent = { vnet_ah_attr(r->net, 9).grh.dgid, RIG_PORT };
	struct roce_cm_id *id = roce_cm_connect(r->a.cm, &absent, &own_qp);

	rig_establish(r, NULL, NULL);
	assert_ptr_equal(end_expect(&r->a, UNREACHABLE, EHOSTUNREACH).id, id);
	rig_close(r);
}

TEST(a_stuck_link_only_delays)
{
	struct rig *r = open_established();

	r->net->node[0].tx_stuck = true;
	for (uint32_t i = 0; i < 200; i++)
		roce_cm_destroy(roce_cm_connect(
			r->a.cm, &(struct roce_cm_addr){ r->address.gid, 1 }, &own_qp));
	roce_cm_disconnect(r->a.id);
	rig_run(r, 20 * VNET_MS);
	r->net->node[0].tx_stuck = false;
	end_expect(&r->a, DISCONNECTED, 0);
	rig_run(r, VNET_SECOND);
	assert_int_equal(end_stats(&r->a).ids, 1);
	rig_close(r);
}

TEST(an_mra_buys_a_slow_listener_time_once)
{
	struct rig *r = open_requested(NULL);

	rig_run(r, RIG_GIVE_UP + 30 * VNET_SECOND);
	assert_int_equal(r->b.nb_events, 0);
	assert_field(&r->b, CM_MRA, MRA_SUBJECT, CM_ABOUT_REQ);
	rig_accept(r, NULL);
	end_expect(&r->a, ESTABLISHED, 0);
	end_expect(&r->b, ESTABLISHED, 0);

	rig_connect(r, NULL);
	end_expect(&r->b, REQUEST, 0);
	end_expect(&r->a, UNREACHABLE, ETIMEDOUT);
	end_expect(&r->b, REJECTED, ROCE_CM_REJ_TIMEOUT);
	assert_int_equal(end_stats(&r->b).half_open, 0);
	rig_close(r);
}

TEST(an_mra_buys_a_slow_connector_time)
{
	struct rig *r = open_requested(&own_qp);

	rig_accept(r, NULL);
	end_expect(&r->a, RESPONSE, 0);
	rig_run(r, RIG_GIVE_UP + 30 * VNET_SECOND);
	assert_field(&r->a, CM_MRA, MRA_SUBJECT, CM_ABOUT_REP);
	assert_int_equal(roce_cm_establish(r->a.id), 0);
	end_expect(&r->b, ESTABLISHED, 0);
	rig_close(r);
}

TEST(data_stands_in_for_the_rtu)
{
	struct rig *r = open_requested(NULL);

	r->a.lose[CM_RTU] = RIG_ALWAYS;
	rig_accept(r, NULL);
	end_expect(&r->a, ESTABLISHED, 0);
	side_deliver(r->a.side, 100);
	side_deliver(r->b.side, 100);
	end_expect(&r->b, ESTABLISHED, 0);
	end_forge(&r->a, &r->a.last[CM_RTU]);
	assert_int_equal(r->b.nb_events, 0);

	rig_connect(r, NULL);
	end_expect(&r->b, REQUEST, 0);
	rig_accept(r, &own_qp);
	assert_int_equal(roce_cm_establish(r->b.id), 0);
	end_expect(&r->b, ESTABLISHED, 0);
	assert_int_equal(end_stats(&r->b).half_open, 0);
	rig_close(r);
}

TEST(a_dreq_stands_in_for_the_rtu)
{
	struct rig *r = open_requested(NULL);

	r->a.lose[CM_RTU] = RIG_ALWAYS;
	rig_accept(r, NULL);
	end_expect(&r->a, ESTABLISHED, 0);
	roce_cm_disconnect(r->a.id);
	end_expect(&r->b, ESTABLISHED, 0);
	end_expect(&r->b, DISCONNECTED, 0);
	end_expect(&r->a, DISCONNECTED, 0);
	rig_close(r);
}

TEST(with_no_rtu_and_no_data_both_ends_close)
{
	struct rig *r = open_requested(NULL);

	r->a.lose[CM_RTU] = RIG_ALWAYS;
	rig_accept(r, NULL);
	end_expect(&r->a, ESTABLISHED, 0);
	end_expect(&r->b, UNREACHABLE, ETIMEDOUT);
	end_expect(&r->a, DISCONNECTED, ECONNRESET);
	rig_close(r);
}

TEST(a_dreq_that_overtakes_the_rep_is_answered)
{
	struct rig *r = open_requested(NULL);

	r->b.lose[CM_REP] = 1;
	rig_accept(r, NULL);
	roce_cm_disconnect(r->b.id);
	end_expect(&r->b, ESTABLISHED, 0);
	end_expect(&r->b, DISCONNECTED, 0);
	end_expect(&r->a, REJECTED, ROCE_CM_REJ_APPLICATION);
	end_forge(&r->b, &r->b.last[CM_REP]);
	assert_state(&r->a, "closed");
	rig_close(r);
}

TEST(disconnects_may_cross)
{
	struct rig *r = open_established();

	roce_cm_disconnect(r->a.id);
	roce_cm_disconnect(r->b.id);
	end_expect(&r->a, DISCONNECTED, 0);
	end_expect(&r->b, DISCONNECTED, 0);
	end_expect(&r->a, TIMEWAIT_EXIT, 0);
	end_expect(&r->b, TIMEWAIT_EXIT, 0);
	assert_true(r->a.sent[CM_DREQ] == 1 && r->b.sent[CM_DREQ] == 1);
	rig_close(r);
}

TEST(a_dead_peer_does_not_prevent_disconnecting)
{
	struct rig *r = open_established();

	r->net->node[1].link_down = true;
	roce_cm_disconnect(r->a.id);
	roce_cm_destroy(r->b.id);
	end_expect(&r->a, DISCONNECTED, ETIMEDOUT);
	rig_run(r, RIG_PATIENCE);
	assert_int_equal(end_stats(&r->b).ids, 1);
	assert_int_equal(end_stats(&r->b).peers, 0);
	rig_close(r);
}

TEST(duplicates_change_nothing_and_timewait_knows_them)
{
	struct rig *r = open_established();

	end_forge(&r->a, &r->a.last[CM_REQ]);
	end_forge(&r->b, &r->b.last[CM_REP]);
	assert_int_equal(r->a.sent[CM_RTU], 2);
	assert_int_equal(end_stats(&r->b).duplicates, 2);
	assert_int_equal(r->a.nb_events + r->b.nb_events + r->b.sent[CM_REJ], 0);
	side_deliver(r->a.side, 100);

	roce_cm_destroy(r->a.id);
	end_expect(&r->b, DISCONNECTED, 0);
	roce_cm_destroy(r->b.id);
	end_forge(&r->a, &r->a.last[CM_DREQ]);
	assert_int_equal(r->b.sent[CM_DREP], 2);
	end_forge(&r->a, &r->a.last[CM_REQ]);
	assert_field(&r->b, CM_REJ, REJ_REASON, ROCE_CM_REJ_STALE);
	assert_int_equal(end_stats(&r->b).timewait, 1);

	/* After timewait it is a new request, which its sender disowns. */
	rig_run(r, VNET_SECOND);
	assert_int_equal(end_stats(&r->b).timewait, 0);
	end_forge(&r->a, &r->a.last[CM_REQ]);
	end_expect(&r->b, REQUEST, 0);
	rig_accept(r, NULL);
	end_expect(&r->b, REJECTED, ROCE_CM_REJ_UNKNOWN_ID);
	rig_close(r);
}

TEST(a_lost_rej_of_a_response_is_repeated)
{
	struct rig *r = open_requested(&own_qp);

	rig_accept(r, NULL);
	end_expect(&r->a, RESPONSE, 0);
	r->a.lose[CM_REJ] = 1;
	assert_int_equal(roce_cm_reject(r->a.id, "no", 2), 0);
	assert_memory_equal(end_expect(&r->b, REJECTED, ROCE_CM_REJ_APPLICATION).private_data, "no",
			    2);
	rig_close(r);
}

TEST(a_request_for_a_connected_qp_ends_the_stale_connection)
{
	struct rig *r = open_established();
	struct roce_cm_id *old = r->a.id;

	rig_connect(r, &(struct roce_cm_param){ .qp_num = roce_qp_num(r->a.side->qp) });
	assert_ptr_equal(end_expect(&r->a, DISCONNECTED, 0).id, old);
	end_expect(&r->a, REJECTED, ROCE_CM_REJ_STALE);
	end_expect(&r->b, DISCONNECTED, 0);
	rig_close(r);
}

TEST(a_response_with_a_connected_qp_ends_the_stale_connection)
{
	struct rig *r = open_established();
	struct roce_cm_param reused = { .qp_num = roce_qp_num(r->b.side->qp) };

	rig_connect(r, NULL);
	end_expect(&r->b, REQUEST, 0);
	rig_accept(r, &reused);
	end_expect(&r->a, UNREACHABLE, ESTALE);
	end_expect(&r->b, DISCONNECTED, 0);
	end_expect(&r->b, REJECTED, ROCE_CM_REJ_STALE);
	end_expect(&r->a, DISCONNECTED, 0);
	rig_close(r);
}

TEST(only_the_peer_can_end_a_connection)
{
	struct rig *r = open_established();
	uint32_t a = roce_mad_get(&r->a.last[CM_RTU], CM_LOCAL_ID);
	uint32_t b = roce_mad_get(&r->a.last[CM_RTU], CM_REMOTE_ID);
	struct roce_mad mads[3];

	roce_mad_start(&mads[0], CM_DREQ, 1, a, b);
	end_forge(&r->a, &mads[0]);
	assert_int_equal(r->b.sent[CM_DREP], 0);
	roce_mad_set(&mads[0], DREQ_QPN, roce_qp_num(r->b.side->qp));
	roce_mad_start(&mads[1], CM_REJ, 1, a, b);
	mads[2] = r->a.last[CM_REQ];
	roce_mad_set(&mads[2], CM_LOCAL_ID, a + 1);
	for (size_t i = 0; i < RTE_DIM(mads); i++) {
		struct packet packet = end_packet(&r->a, &mads[i]);

		packet.path = vnet_path(r->net, 5, 1);
		vnet_inject_packet(r->net, &packet);
	}
	roce_mad_set(&mads[0], CM_LOCAL_ID, a + 1);
	end_forge(&r->a, &mads[0]);
	assert_state(&r->b, "established");
	side_deliver(r->a.side, 100);
	rig_close(r);
}

TEST(destroying_an_id_tells_the_peer)
{
	struct rig *r = open_requested(NULL);

	roce_cm_destroy(r->a.id);
	end_expect(&r->b, REJECTED, ROCE_CM_REJ_TIMEOUT);
	assert_int_equal(roce_cm_accept(r->b.id, &own_qp), -EINVAL);

	rig_connect(r, NULL);
	roce_cm_destroy(end_expect(&r->b, REQUEST, 0).id);
	end_expect(&r->a, REJECTED, ROCE_CM_REJ_APPLICATION);

	rig_connect(r, NULL);
	end_expect(&r->b, REQUEST, 0);
	rig_accept(r, NULL);
	roce_cm_destroy(r->b.id);
	end_expect(&r->a, ESTABLISHED, 0);
	end_expect(&r->a, DISCONNECTED, ECONNRESET);

	rig_establish(r, NULL, NULL);
	roce_cm_close(r->b.cm);
	r->b.cm = NULL;
	end_expect(&r->a, DISCONNECTED, 0);
	rig_close(r);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_message_may_be_lost_three_times),
		cmocka_unit_test(a_silent_peer_is_given_up),
		cmocka_unit_test(an_absent_host_is_unreachable_and_holds_up_nobody),
		cmocka_unit_test(a_stuck_link_only_delays),
		cmocka_unit_test(an_mra_buys_a_slow_listener_time_once),
		cmocka_unit_test(an_mra_buys_a_slow_connector_time),
		cmocka_unit_test(data_stands_in_for_the_rtu),
		cmocka_unit_test(a_dreq_stands_in_for_the_rtu),
		cmocka_unit_test(with_no_rtu_and_no_data_both_ends_close),
		cmocka_unit_test(a_dreq_that_overtakes_the_rep_is_answered),
		cmocka_unit_test(disconnects_may_cross),
		cmocka_unit_test(a_dead_peer_does_not_prevent_disconnecting),
		cmocka_unit_test(duplicates_change_nothing_and_timewait_knows_them),
		cmocka_unit_test(a_lost_rej_of_a_response_is_repeated),
		cmocka_unit_test(a_request_for_a_connected_qp_ends_the_stale_connection),
		cmocka_unit_test(a_response_with_a_connected_qp_ends_the_stale_connection),
		cmocka_unit_test(only_the_peer_can_end_a_connection),
		cmocka_unit_test(destroying_an_id_tells_the_peer),
	};

	test_eal_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
