/* SPDX-License-Identifier: BSD-3-Clause */
#include "support/eal.h"
#include "support/expect.h"

TEST(bad_addresses_are_refused_and_leave_a_handle_as_it_was)
{
	struct pair *p = pair_open(&(struct pair_conf){ .type = ROCE_QPT_UD });
	struct ibv_ah_attr bad[5], kept;

	for (size_t i = 0; i < RTE_DIM(bad); i++)
		bad[i] = p->a.attr.ah_attr;
	bad[0].is_global = 0;
	bad[1].port_num = 2;
	bad[2].sl = 16;
	bad[3].grh.sgid_index = 9;
	bad[4].grh.dgid = vnet_gid(1, ROCE_NET_IPV6, 0).gid;
	for (size_t i = 0; i < RTE_DIM(bad); i++) {
		assert_refused(roce_ah_create(p->a.pd, &bad[i]), EINVAL);
		assert_int_equal(roce_ah_modify(p->a.ah, &bad[i]), -EINVAL);
	}
	roce_ah_query(p->a.ah, &kept);
	assert_memory_equal(&kept.grh.dgid, &p->a.attr.ah_attr.grh.dgid, sizeof(union ibv_gid));
	side_deliver(&p->a, 100);
	pair_close(p);
}

TEST(a_modified_handle_leads_elsewhere)
{
	struct pair *p = pair_open(&(struct pair_conf){ .type = ROCE_QPT_UD, .net.nb_nodes = 3 });
	struct ibv_ah_attr attr = vnet_ah_attr(p->net, 2);
	const struct packet_path *path;

	attr.grh.hop_limit = 9;
	assert_int_equal(roce_ah_modify(p->a.ah, &attr), 0);
	p->net->hook = vnet_hold_roce;
	side_post(&p->a, side_wr(&p->a, ROCE_WR_SEND, 0, 8));
	side_expect(&p->a, IBV_WC_SUCCESS);
	path = &vnet_take(p->net)->packet.path;
	assert_memory_equal(&path->dest, &attr.grh.dgid, sizeof(union ibv_gid));
	assert_memory_equal(&path->dest_mac, &p->net->node[2].link.mac, RTE_ETHER_ADDR_LEN);
	assert_int_equal(path->hop_limit, 9);
	roce_ah_query(p->a.ah, &attr);
	assert_int_equal(attr.grh.hop_limit, 9);
	pair_close(p);
}

TEST(a_send_fails_if_its_handle_went_even_when_the_memory_is_reused)
{
	struct pair *p = pair_open(&(struct pair_conf){ .type = ROCE_QPT_UD });

	side_recv(&p->b, 0, 100);
	side_post(&p->a, side_wr(&p->a, ROCE_WR_SEND, 0, 8));
	roce_ah_destroy(p->a.ah);
	assert_ptr_equal(roce_ah_create(p->a.pd, &p->a.attr.ah_attr), p->a.ah);
	side_expect(&p->a, IBV_WC_LOC_QP_OP_ERR);
	assert_true(side_is_quiet(&p->b));
	pair_close(p);
}

/* Gives a node a GID of each type, with and without a VLAN. The nth is of type n % 3. */
static void
add_all_gids(struct side *side)
{
	for (int index = 1; index < 6; index++) {
		struct roce_gid_attr gid = vnet_gid(side->node, index % 3, index / 3 * 20);

		assert_int_equal(roce_gid_add(side->dev, &gid), index);
	}
}

TEST(a_completion_gives_the_way_back_over_the_same_gid)
{
	struct pair *p = pair_open(&(struct pair_conf){ .type = ROCE_QPT_UD });

	add_all_gids(&p->a);
	add_all_gids(&p->b);
	for (uint8_t index = 0; index < 6; index++) {
		struct ibv_ah_attr attr = p->a.attr.ah_attr;
		struct ibv_wc wc;

		attr.grh.sgid_index = index;
		attr.grh.dgid = vnet_gid(1, index % 3, 0).gid;
		attr.grh.traffic_class = 0x68;
		attr.grh.flow_label = 0xfff12345; /* only 20 bits count */
		attr.sl = 5;
		assert_int_equal(roce_ah_modify(p->a.ah, &attr), 0);
		wc = side_deliver(&p->a, 50).wc;
		p->b.ah = roce_ah_create_from_wc(p->b.pd, &wc, p->b.buffer);
		assert_non_null(p->b.ah);
		roce_ah_query(p->b.ah, &attr);
		assert_int_equal(attr.grh.sgid_index, index);
		assert_int_equal(attr.grh.traffic_class, 0x68);
		assert_int_equal(attr.grh.flow_label, index % 3 == ROCE_NET_IPV4 ? 0 : 0x12345);
		assert_int_equal(attr.sl, index < 3 ? 0 : 5);
		assert_int_equal(side_deliver(&p->b, 50).net_type, index % 3);
	}
	pair_close(p);
}

TEST(a_completion_that_cannot_be_answered_is_refused)
{
	struct pair *p = pair_open(&(struct pair_conf){ .type = ROCE_QPT_UD });
	const struct ibv_wc good = side_deliver(&p->a, 50).wc;
	const uint8_t zeros[ROCE_GRH_SIZE] = { 0 };
	struct ibv_wc wc = good;

	assert_refused(roce_ah_create_from_wc(p->b.pd, &wc, zeros), EINVAL);
	assert_refused(roce_ah_create_from_wc(p->a.pd, &wc, p->b.buffer), ENOENT);
	wc.slid = 3;
	assert_refused(roce_ah_create_from_wc(p->b.pd, &wc, p->b.buffer), ENOENT);
	wc = good;
	wc.wc_flags = 0;
	assert_refused(roce_ah_create_from_wc(p->b.pd, &wc, p->b.buffer), EINVAL);
	pair_close(p);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bad_addresses_are_refused_and_leave_a_handle_as_it_was),
		cmocka_unit_test(a_modified_handle_leads_elsewhere),
		cmocka_unit_test(a_send_fails_if_its_handle_went_even_when_the_memory_is_reused),
		cmocka_unit_test(a_completion_gives_the_way_back_over_the_same_gid),
		cmocka_unit_test(a_completion_that_cannot_be_answered_is_refused),
	};

	test_eal_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
