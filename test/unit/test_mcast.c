/* SPDX-License-Identifier: BSD-3-Clause */
#include "support/eal.h"
#include "support/expect.h"

static union ibv_gid
group_of(enum roce_net_type type)
{
	static const char *const texts[] = {
		[ROCE_NET_IPV4] = "239.1.2.3",
		[ROCE_NET_IPV6] = "ff0e::1234",
		[ROCE_NET_V1] = "ff0e::ffff:239.1.2.3",
	};
	struct roce_gid_attr attr;

	assert_int_equal(roce_gid_parse(texts[type], &attr), 0);
	return attr.gid;
}

static void
aim_at_group(struct side *side, const union ibv_gid *group)
{
	side->attr.ah_attr.grh.dgid = *group;
	side->attr.dest_qp_num = ROCE_MULTICAST_QPN;
	assert_int_equal(roce_ah_modify(side->ah, &side->attr.ah_attr), 0);
}

static void
expect_copy(struct side *member, const struct side *sender)
{
	struct ibv_wc wc = side_expect(member, IBV_WC_SUCCESS);

	assert_int_equal(wc.src_qp, roce_qp_num(sender->qp));
	assert_memory_equal(member->buffer + ROCE_GRH_SIZE, sender->buffer, 500);
	assert_true(side_is_quiet(member));
}

TEST(every_member_gets_one_copy_on_any_worker_and_node)
{
	for (enum roce_net_type type = ROCE_NET_IPV4; type <= ROCE_NET_V1; type++) {
		struct pair_conf conf = {
			.net = { .net_type = type, .nb_queues = 3 },
			.type = ROCE_QPT_UD,
		};
		struct pair *p = pair_open(&conf);
		const union ibv_gid group = group_of(type);
		struct side members[4];

		conf.worker_a = 1;
		conf.worker_b = 2;
		sides_create(p->net, &conf, &members[0], 0, &members[1], 1);
		sides_create(p->net, &conf, &members[2], 1, &members[3], 1);
		aim_at_group(&p->a, &group);
		assert_int_equal(roce_mcast_attach(p->b.qp, &group), 0);
		for (size_t i = 0; i < RTE_DIM(members); i++) {
			side_connect(&members[i], IBV_QPS_RTR);
			side_recv(&members[i], 0, 1000);
			side_recv(&members[i], 0, 1000);
			assert_int_equal(roce_mcast_attach(members[i].qp, &group), 0);
			assert_int_equal(roce_mcast_attach(members[i].qp, &group), 0);
		}
		side_deliver(&p->a, 500);
		for (size_t i = 0; i < RTE_DIM(members); i++)
			expect_copy(&members[i], &p->a);

		assert_int_equal(roce_mcast_detach(members[1].qp, &group), 0);
		roce_ctx_close(members[2].ctx);
		side_deliver(&p->a, 500);
		assert_true(side_is_quiet(&members[1]));
		expect_copy(&members[3], &p->a);
		pair_close(p);
		for (size_t i = 0; i < RTE_DIM(members); i++)
			side_free(&members[i]);
	}
}

TEST(a_member_joins_on_the_wire_and_can_answer_the_sender)
{
	for (enum roce_net_type type = ROCE_NET_IPV4; type <= ROCE_NET_V1; type++) {
		struct pair *p = pair_open(&(struct pair_conf){
			.net = { .net_type = type, .vlan_id = 9 }, .type = ROCE_QPT_UD });
		const union ibv_gid group = group_of(type);
		uint64_t reports;
		uint32_t filter;
		struct ibv_wc wc;

		vnet_run(p->net, 30 * VNET_SECOND);
		reports = side_counter(&p->b, TX_GROUP_REPORTS);
		assert_int_equal(roce_mcast_attach(p->b.qp, &group), 0);
		filter = p->net->node[1].nb_multicast;
		aim_at_group(&p->a, &group);
		wc = side_deliver(&p->a, 100).wc;
		if (type != ROCE_NET_V1)
			assert_true(side_counter(&p->b, TX_GROUP_REPORTS) > reports);
		p->b.ah = roce_ah_create_from_wc(p->b.pd, &wc, p->b.buffer);
		assert_non_null(p->b.ah);
		side_deliver(&p->b, 100);
		assert_int_equal(roce_qp_destroy(p->b.qp), -EBUSY);
		assert_int_equal(roce_mcast_detach(p->b.qp, &group), 0);
		assert_int_equal(p->net->node[1].nb_multicast, filter - 1);
		assert_int_equal(roce_qp_destroy(p->b.qp), 0);
		pair_close(p);
	}
}

TEST(refusals_and_limits)
{
	struct pair *p = pair_create(&(struct pair_conf){ .type = ROCE_QPT_UD });
	const struct roce_gid_attr address = vnet_gid(1, ROCE_NET_IPV6, 0);
	struct roce_qp_conf conf = { .send_cq = p->a.cq };
	union ibv_gid group = group_of(ROCE_NET_IPV4);

	assert_int_equal(roce_mcast_attach(roce_qp_create(p->a.pd, &conf), &group), -EINVAL);
	assert_int_equal(roce_mcast_attach(p->a.qp, &p->a.attr.ah_attr.grh.dgid), -EINVAL);
	assert_int_equal(roce_mcast_detach(p->a.qp, &group), -EINVAL);
	conf.type = ROCE_QPT_UD;
	for (unsigned int i = 0; i < ROCE_MAX_MCAST_QPS; i++)
		assert_int_equal(roce_mcast_attach(roce_qp_create(p->a.pd, &conf), &group), 0);
	assert_int_equal(roce_mcast_attach(p->a.qp, &group), -ENOSPC);
	assert_int_equal(roce_mcast_detach(p->a.qp, &group), -EINVAL);
	for (unsigned int i = 0; i <= ROCE_MAX_MCAST_GROUPS; i++) {
		group.raw[14] = i >> 8;
		group.raw[15] = i & 0xff;
		assert_int_equal(roce_mcast_attach(p->b.qp, &group),
				 i < ROCE_MAX_MCAST_GROUPS ? 0 : -ENOSPC);
	}
	/* The limit leaves room for an address's solicited-node group. */
	assert_int_equal(roce_gid_add(p->b.dev, &address), 1);
	pair_close(p);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_member_gets_one_copy_on_any_worker_and_node),
		cmocka_unit_test(a_member_joins_on_the_wire_and_can_answer_the_sender),
		cmocka_unit_test(refusals_and_limits),
	};

	test_eal_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
