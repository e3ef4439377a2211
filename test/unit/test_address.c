/* SPDX-License-Identifier: BSD-3-Clause */
/* The calls of roce_addr.h on whole devices, and what connections make of their neighbours. */

#include "support/eal.h"
#include "support/pair.h"

static unsigned int
gid_changes(struct roce_ctx *ctx)
{
	struct roce_event event;
	unsigned int count = 0;

	while (roce_event_poll(ctx, &event, 1) == 1)
		count += event.type == IBV_EVENT_GID_CHANGE;
	return count;
}

static void
write_expecting(struct side *side, enum ibv_wc_status status)
{
	side_post(side, side_wr(side, ROCE_WR_WRITE, 0, 100));
	side_expect(side, status);
}

TEST(only_a_changed_table_raises_an_event)
{
	struct pair *p = pair_open(NULL);
	struct roce_gid_attr attr = vnet_gid(0, ROCE_NET_IPV6, 7), read;

	assert_int_equal(roce_gid_add(p->a.dev, &attr), 1);
	assert_int_equal(gid_changes(p->a.ctx), 1);
	assert_int_equal(roce_gid_query(p->a.dev, 1, &read), 0);
	assert_int_equal(read.vlan_id, 7);
	assert_int_equal(roce_route_lookup(p->a.dev, &attr.gid), 1);

	assert_int_equal(roce_gid_add(p->a.dev, &attr), 1);
	assert_int_equal(roce_gid_del(p->a.dev, 1), 0);
	assert_int_equal(roce_gid_del(p->a.dev, 0), -EBUSY);
	assert_int_equal(gid_changes(p->a.ctx), 0);

	assert_int_equal(roce_gid_del(p->a.dev, 1), 0);
	side_set_state(&p->a, IBV_QPS_RESET);
	assert_int_equal(roce_gid_del(p->a.dev, 0), 0);
	assert_int_equal(gid_changes(p->a.ctx), 1);
	pair_close(p);
}

TEST(a_connection_follows_a_static_neighbour_and_its_removal)
{
	struct pair *p = pair_open(NULL);
	struct roce_neighbour_attr wrong = { .address = vnet_gid(1, ROCE_NET_IPV4, 0).gid,
					     .mac = vnet_mac(9) };
	struct roce_neighbour_attr listed;

	write_expecting(&p->a, IBV_WC_SUCCESS);
	assert_int_equal(roce_neighbour_add(p->a.dev, &wrong), 0);
	side_post(&p->a, side_wr(&p->a, ROCE_WR_WRITE, 0, 100));
	vnet_run(p->net, 200 * VNET_MS);
	assert_true(side_is_quiet(&p->a));

	assert_int_equal(roce_neighbour_del(p->a.dev, &wrong.address, 0), 0);
	side_expect(&p->a, IBV_WC_SUCCESS);
	assert_int_equal(roce_neighbour_list(p->a.dev, &listed, 1), 1);
	assert_memory_equal(&listed.mac, &p->net->node[1].link.mac, sizeof(listed.mac));
	pair_close(p);
}

/* The peer's last announcement was lost, so only asking again can find it. */
TEST(an_ack_timeout_corrects_a_stale_mac)
{
	struct pair *p = pair_open(NULL);
	uint8_t stale[] = { 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 2, 9, 9, 9, 9,	 9, 8, 6,
			    0,	  1,	8,    0,    6,	  4,	0, 1, 2, 9, 9,	 9, 9, 9,
			    192,  0,	2,    2,    0,	  0,	0, 0, 0, 0, 192, 0, 2, 2 };

	vnet_inject(p->net, stale, sizeof(stale));
	vnet_settle(p->net);
	write_expecting(&p->a, IBV_WC_SUCCESS);
	assert_true(side_counter(&p->a, ACK_TIMEOUT) > 0);
	pair_close(p);
}

TEST(a_send_fails_while_its_peer_is_absent_and_works_later)
{
	struct pair *p = pair_create(NULL);

	p->net->node[1].link_down = true;
	side_connect(&p->a, IBV_QPS_RTS);
	write_expecting(&p->a, IBV_WC_RETRY_EXC_ERR);
	assert_int_equal(side_counter(&p->a, UNREACHABLE), 1);
	assert_int_equal(side_counter(&p->a, NEIGHBOUR_FAILED), 1);

	p->net->node[1].link_down = false;
	side_set_state(&p->a, IBV_QPS_RESET);
	vnet_run(p->net, VNET_SECOND);
	pair_connect(p);
	write_expecting(&p->a, IBV_WC_SUCCESS);
	pair_close(p);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_a_changed_table_raises_an_event),
		cmocka_unit_test(a_connection_follows_a_static_neighbour_and_its_removal),
		cmocka_unit_test(an_ack_timeout_corrects_a_stale_mac),
		cmocka_unit_test(a_send_fails_while_its_peer_is_absent_and_works_later),
	};

	test_eal_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
