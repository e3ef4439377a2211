/* SPDX-License-Identifier: BSD-3-Clause */
#include "support/eal.h"
#include "support/expect.h"

static void
write_and_settle(struct side *side, unsigned int count)
{
	while (count-- > 0)
		side_post(side, side_wr(side, ROCE_WR_WRITE, 0, 8));
	vnet_settle(side->net);
}

static struct roce_cq *
notified(struct side *side)
{
	vnet_settle(side->net);
	return roce_cq_next_notified(roce_dev_worker(side->dev, 0));
}

TEST(creation_checks_and_defaults)
{
	struct pair *p = pair_create(NULL);
	struct roce_cq *cq = roce_cq_create(p->a.ctx, &(struct roce_cq_conf){ .user = p });

	assert_int_equal(roce_cq_depth(cq), 1024);
	assert_ptr_equal(roce_cq_user(cq), p);
	assert_refused(roce_cq_create(p->a.ctx, &(struct roce_cq_conf){ .worker = 1 }), EINVAL);
	assert_refused(
		roce_cq_create(p->a.ctx, &(struct roce_cq_conf){ .depth = ROCE_MAX_CQE + 1 }),
		EINVAL);
	assert_int_equal(roce_cq_resize(cq, 0), -EINVAL);
	assert_int_equal(roce_cq_resize(cq, ROCE_MAX_CQE + 1), -EINVAL);
	pair_close(p);
}

TEST(resizing_keeps_completions_that_wrap)
{
	struct pair *p = pair_open(&(struct pair_conf){ .cq_depth = 8 });
	struct ibv_wc wc[32];

	write_and_settle(&p->a, 6);
	assert_int_equal(roce_cq_poll(p->a.cq, wc, 5), 5);
	write_and_settle(&p->a, 4);
	assert_int_equal(roce_cq_resize(p->a.cq, 4), -EINVAL);
	assert_int_equal(roce_cq_depth(p->a.cq), 8);
	assert_int_equal(roce_cq_resize(p->a.cq, 5), 0);
	assert_int_equal(roce_cq_resize(p->a.cq, 20), 0);
	write_and_settle(&p->a, 15);
	assert_int_equal(roce_cq_poll(p->a.cq, wc, RTE_DIM(wc)), 20);
	for (unsigned int i = 0; i < 20; i++)
		assert_int_equal(wc[i].wr_id, 6 + i);
	assert_no_event(p->a.ctx);
	pair_close(p);
}

TEST(overflow_is_one_event_and_stops_every_qp_of_the_cq)
{
	struct pair *p = pair_open(&(struct pair_conf){ .cq_depth = 3 });
	struct roce_qp_conf conf = { .type = ROCE_QPT_UD, .send_cq = p->a.cq };
	struct roce_qp *bystander = roce_qp_create(p->a.pd, &conf);
	struct roce_event events[4];
	struct ibv_wc wc[8];

	assert_int_equal(roce_qp_connect(bystander, &(struct roce_qp_peer){ 0 }), 0);
	write_and_settle(&p->a, 6);
	assert_event(p->a.ctx, IBV_EVENT_CQ_ERR, p->a.cq);
	assert_int_equal(roce_event_poll(p->a.ctx, events, RTE_DIM(events)), 2);
	assert_true(events[0].type == IBV_EVENT_QP_FATAL && events[1].type == IBV_EVENT_QP_FATAL);
	assert_ptr_not_equal(events[0].qp, events[1].qp);
	assert_int_equal(side_state(&p->a), IBV_QPS_ERR);
	assert_int_equal(side_counter(&p->a, CQ_OVERFLOW), 3);
	assert_int_equal(roce_cq_poll(p->a.cq, wc, RTE_DIM(wc)), 3);
	write_and_settle(&p->a, 1);
	assert_true(side_is_quiet(&p->a));
	pair_close(p);
}

TEST(destroying_takes_events_and_notifications_away)
{
	struct pair *p = pair_open(&(struct pair_conf){ .cq_depth = 1 });

	roce_cq_arm(p->a.cq, ROCE_CQ_ARM_NEXT);
	write_and_settle(&p->a, 2);
	assert_int_equal(roce_qp_destroy(p->a.qp), 0);
	assert_int_equal(roce_cq_destroy(p->a.cq), 0);
	assert_no_event(p->a.ctx);
	assert_null(notified(&p->a));
	pair_close(p);
}

TEST(arming_notifies_once_and_reports_what_it_missed)
{
	struct pair *p = pair_open(NULL);

	assert_false(roce_cq_arm(p->a.cq, ROCE_CQ_ARM_NEXT));
	roce_cq_arm(p->a.cq, ROCE_CQ_ARM_SOLICITED);
	assert_null(notified(&p->a));
	write_and_settle(&p->a, 2);
	assert_ptr_equal(notified(&p->a), p->a.cq);
	write_and_settle(&p->a, 1);
	assert_true(roce_cq_arm(p->a.cq, ROCE_CQ_ARM_NEXT));
	assert_null(notified(&p->a));
	pair_close(p);
}

TEST(solicited_arming_waits_for_the_flag_or_an_error)
{
	static const enum roce_qp_type types[] = { ROCE_QPT_RC, ROCE_QPT_UC, ROCE_QPT_UD };

	for (size_t i = 0; i < RTE_DIM(types); i++) {
		struct pair *p = pair_open(&(struct pair_conf){ .type = types[i] });
		struct roce_send_wr wr;

		roce_cq_arm(p->a.cq, ROCE_CQ_ARM_SOLICITED);
		roce_cq_arm(p->b.cq, ROCE_CQ_ARM_SOLICITED);
		side_deliver(&p->a, 10);
		assert_null(notified(&p->b));
		side_recv(&p->b, 0, 100);
		wr = side_wr(&p->a, ROCE_WR_SEND, 0, 10);
		wr.flags |= IBV_SEND_SOLICITED;
		side_post(&p->a, wr);
		assert_ptr_equal(notified(&p->b), p->b.cq);
		assert_null(notified(&p->a));
		side_recv(&p->a, 0, 100);
		side_set_state(&p->a, IBV_QPS_ERR);
		assert_ptr_equal(notified(&p->a), p->a.cq);
		pair_close(p);
	}
}

TEST(an_extended_completion_has_its_time_and_link_header)
{
	for (enum roce_net_type type = ROCE_NET_IPV4; type <= ROCE_NET_V1; type++) {
		struct pair *p =
			pair_open(&(struct pair_conf){ .net = { .net_type = type, .vlan_id = 7 } });
		uint64_t before = roce_dev_now(p->b.dev);
		struct roce_wc wc = side_deliver(&p->a, 3000);

		assert_in_range(wc.timestamp, before + 1, roce_dev_now(p->b.dev));
		assert_ptr_equal(wc.qp, p->b.qp);
		assert_int_equal(wc.net_type, type);
		assert_true(wc.has_vlan);
		assert_int_equal(wc.vlan_tci, 7);
		assert_memory_equal(&wc.source_mac, &p->net->node[0].link.mac, RTE_ETHER_ADDR_LEN);
		pair_close(p);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(creation_checks_and_defaults),
		cmocka_unit_test(resizing_keeps_completions_that_wrap),
		cmocka_unit_test(overflow_is_one_event_and_stops_every_qp_of_the_cq),
		cmocka_unit_test(destroying_takes_events_and_notifications_away),
		cmocka_unit_test(arming_notifies_once_and_reports_what_it_missed),
		cmocka_unit_test(solicited_arming_waits_for_the_flag_or_an_error),
		cmocka_unit_test(an_extended_completion_has_its_time_and_link_header),
	};

	test_eal_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
