/* SPDX-License-Identifier: BSD-3-Clause */
#include "support/eal.h"
#include "support/expect.h"

static unsigned int nb_closes;

static void
count_close(struct roce_link *link __rte_unused)
{
	nb_closes++;
}

static void
expect_open_refused(struct roce_link link, struct roce_dev_conf conf)
{
	struct roce_link_ops ops = *link.ops;

	ops.close = count_close;
	link.ops = &ops;
	nb_closes = 0;
	assert_refused(roce_dev_open(&link, &conf), EINVAL);
	assert_int_equal(nb_closes, 1);
}

TEST(a_failed_open_closes_the_link)
{
	struct vnet *net = vnet_open(NULL);
	const struct roce_link good = net->node[0].link;
	const struct roce_dev_conf plain = { 0 };
	struct roce_link_ops ops = *good.ops;
	struct roce_link bad[] = { good, good, good, good, good };

	/* A copy of the link is in no node, which these two would look for. */
	ops.state = NULL;
	ops.set_multicast = NULL;
	ops.random = roce_link_system_random;
	ops.now = roce_link_tsc_now;
	for (size_t i = 0; i < RTE_DIM(bad); i++)
		bad[i].ops = &ops;
	expect_open_refused(bad[0], (struct roce_dev_conf){ .address = "192.0.2" });
	expect_open_refused(bad[0], (struct roce_dev_conf){ .limits.max_ah = ROCE_MAX_LIMIT + 1 });
	bad[1].nb_queues = 0;
	bad[2].nb_queues = ROCE_MAX_WORKERS + 1;
	bad[3].mtu = 351;
	bad[4].pool = NULL;
	for (size_t i = 1; i < RTE_DIM(bad); i++)
		expect_open_refused(bad[i], plain);
	ops.tx = NULL;
	expect_open_refused(bad[0], plain);
	rte_errno = ENODEV;
	assert_null(roce_dev_open(NULL, NULL));
	assert_int_equal(rte_errno, ENODEV);
	vnet_close(net);
}

TEST(identity_can_be_read_and_set)
{
	struct vnet *net = vnet_open(&(struct vnet_conf){ .nb_queues = 3 });
	struct roce_dev *dev = net->node[0].dev;
	const uint8_t *mac = roce_dev_link(dev)->mac.addr_bytes;
	const uint8_t guid[] = { mac[0] ^ 2, mac[1], mac[2], 0xff, 0xfe, mac[3], mac[4], mac[5] };
	char text[ROCE_NODE_DESC_SIZE + 2] = { 0 };
	struct roce_dev_attr attr;
	uint16_t pkey;

	roce_dev_query(dev, &attr);
	assert_memory_equal(&attr.verbs.node_guid, guid, sizeof(guid));
	assert_int_equal(attr.verbs.sys_image_guid, attr.verbs.node_guid);
	assert_int_equal(attr.verbs.max_qp, ROCE_DEFAULT_LIMIT);
	assert_int_equal(attr.verbs.device_cap_flags & (IBV_DEVICE_XRC | IBV_DEVICE_AUTO_PATH_MIG),
			 0);
	assert_int_equal(attr.nb_workers, 3);
	assert_refused(roce_dev_worker(dev, 3), EINVAL);

	memset(text, 'x', ROCE_NODE_DESC_SIZE + 1);
	assert_int_equal(roce_dev_set_node_desc(dev, text), -EINVAL);
	assert_int_equal(roce_dev_set_node_desc(dev, text + 1), 0);
	roce_dev_set_sys_image_guid(dev, 42);
	roce_dev_query(dev, &attr);
	assert_string_equal(attr.node_desc, text + 1);
	assert_int_equal(attr.verbs.sys_image_guid, 42);

	assert_int_equal(roce_pkey_query(dev, 0, &pkey), 0);
	assert_int_equal(pkey, 0xffff);
	assert_int_equal(roce_pkey_query(dev, 1, &pkey), -EINVAL);
	assert_string_equal(roce_counter_name(ROCE_CNT_RX_FRAMES), "rx_frames");
	assert_null(roce_counter_name(ROCE_NB_COUNTERS));
	assert_null(roce_counter_meaning(ROCE_NB_COUNTERS));
	vnet_close(net);
}

static struct ibv_port_attr
port_of(struct roce_dev *dev)
{
	struct ibv_port_attr attr;

	roce_port_query(dev, &attr);
	return attr;
}

TEST(the_active_mtu_follows_the_link)
{
	static const uint16_t cases[][2] = {
		{ 352, IBV_MTU_256 },	{ 1119, IBV_MTU_512 },	{ 1500, IBV_MTU_1024 },
		{ 4191, IBV_MTU_2048 }, { 4192, IBV_MTU_4096 }, { 9000, IBV_MTU_4096 },
	};

	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		struct vnet *net =
			vnet_open(&(struct vnet_conf){ .mtu = cases[i][0], .nb_nodes = 1 });

		assert_int_equal(port_of(net->node[0].dev).active_mtu, cases[i][1]);
		vnet_close(net);
	}
}

TEST(the_port_keeps_capabilities_and_counts_violations)
{
	struct pair *p = pair_open(&(struct pair_conf){ .type = ROCE_QPT_UD });
	struct packet packet = side_packet(&p->a, OP_UD | OP_SEND_ONLY, 0);
	uint32_t caps = port_of(p->b.dev).port_cap_flags;

	roce_port_modify_caps(p->b.dev, IBV_PORT_CM_SUP | IBV_PORT_SM, IBV_PORT_SM);
	assert_int_equal(port_of(p->b.dev).port_cap_flags, caps | IBV_PORT_CM_SUP);
	packet.qkey++;
	vnet_inject_packet(p->net, &packet);
	vnet_inject_packet(p->net, &packet);
	packet.pkey = 0x8001;
	vnet_inject_packet(p->net, &packet);
	vnet_settle(p->net);
	assert_int_equal(port_of(p->b.dev).qkey_viol_cntr, 2);
	assert_int_equal(port_of(p->b.dev).bad_pkey_cntr, 1);
	pair_close(p);
}

TEST(a_connection_outlasts_a_shutdown)
{
	struct pair *p = pair_open(NULL);
	struct roce_ctx *other = roce_ctx_open(p->b.dev);

	roce_port_set_up(p->b.dev, false);
	roce_port_set_up(p->b.dev, false);
	assert_event(p->b.ctx, IBV_EVENT_PORT_ERR, NULL);
	assert_event(other, IBV_EVENT_PORT_ERR, NULL);
	assert_int_equal(port_of(p->b.dev).state, IBV_PORT_DOWN);
	side_post(&p->a, side_wr(&p->a, ROCE_WR_WRITE, 0, 100));
	side_post(&p->b, side_wr(&p->b, ROCE_WR_WRITE, 100, 100));
	vnet_run(p->net, 150 * VNET_MS);
	assert_true(side_is_quiet(&p->a) && side_is_quiet(&p->b));
	assert_true(side_counter(&p->b, RX_DROP_PORT_DOWN) > 0);
	assert_true(side_counter(&p->b, TX_DROP_PORT_DOWN) > 0);
	assert_no_event(p->b.ctx);

	roce_port_set_up(p->b.dev, true);
	assert_event(p->b.ctx, IBV_EVENT_PORT_ACTIVE, NULL);
	side_expect(&p->a, IBV_WC_SUCCESS);
	side_expect(&p->b, IBV_WC_SUCCESS);
	assert_memory_equal(p->a.buffer, p->b.buffer, 200);
	pair_close(p);
}

TEST(polling_notices_the_link_go_and_return)
{
	struct pair *p = pair_open(NULL);

	p->net->node[0].link_down = true;
	vnet_run(p->net, 101 * VNET_MS);
	assert_event(p->a.ctx, IBV_EVENT_PORT_ERR, NULL);
	roce_port_set_up(p->a.dev, true);
	assert_no_event(p->a.ctx);
	p->net->node[0].link_down = false;
	vnet_run(p->net, 101 * VNET_MS);
	assert_event(p->a.ctx, IBV_EVENT_PORT_ACTIVE, NULL);
	side_deliver(&p->a, 10);
	pair_close(p);
}

TEST(a_repeated_event_is_reported_once_in_its_last_place)
{
	struct pair *p = pair_open(NULL);
	struct roce_gid_attr gid = vnet_gid(0, ROCE_NET_IPV6, 0);

	roce_port_set_up(p->a.dev, false);
	assert_int_equal(roce_gid_add(p->a.dev, &gid), 1);
	for (unsigned int flap = 0; flap < 20; flap++)
		roce_port_set_up(p->a.dev, flap % 2 == 0);
	assert_event(p->a.ctx, IBV_EVENT_GID_CHANGE, NULL);
	assert_event(p->a.ctx, IBV_EVENT_PORT_ACTIVE, NULL);
	assert_event(p->a.ctx, IBV_EVENT_PORT_ERR, NULL);
	assert_no_event(p->a.ctx);
	pair_close(p);
}

static struct roce_limits
in_use(struct roce_dev *dev)
{
	struct roce_dev_attr attr;

	roce_dev_query(dev, &attr);
	return attr.in_use;
}

#define FILL(count, call)                                           \
	do {                                                        \
		for (unsigned int made = 0; made < (count); made++) \
			assert_non_null(call);                      \
		assert_refused(call, ENOSPC);                       \
	} while (0)

TEST(every_limit_holds_and_closing_a_context_frees_all)
{
	static const struct roce_limits limits = { 2, 3, 4, 5, 6, 7, 8, 9 }, none;
	struct vnet *net = vnet_open(&(struct vnet_conf){ .limits = limits });
	const struct ibv_ah_attr address = vnet_ah_attr(net, 1);
	struct roce_dev *dev = net->node[0].dev;
	struct roce_limits count;

	for (unsigned int round = 0; round < 2; round++) {
		struct roce_ctx *ctx = roce_ctx_open(dev), *idle = roce_ctx_open(dev);
		struct roce_qp_conf conf = { 0 };
		struct roce_pd *pd;

		assert_ptr_equal(roce_ctx_dev(ctx), dev);
		assert_refused(roce_ctx_open(dev), ENOSPC);
		pd = roce_pd_alloc(ctx);
		conf.send_cq = roce_cq_create(ctx, NULL);
		conf.srq = roce_srq_create(pd, NULL);
		FILL(limits.max_pd - 1, roce_pd_alloc(ctx));
		FILL(limits.max_mr, roce_mr_reg(pd, &count, sizeof(count), 0));
		FILL(limits.max_mw, roce_mw_alloc(pd, IBV_MW_TYPE_2));
		FILL(limits.max_ah, roce_ah_create(pd, &address));
		FILL(limits.max_cq - 1, roce_cq_create(ctx, NULL));
		FILL(limits.max_srq - 1, roce_srq_create(pd, NULL));
		FILL(limits.max_qp, roce_qp_create(pd, &conf));
		roce_ctx_close(idle);
		count = in_use(dev);
		count.max_ctx++;
		assert_memory_equal(&count, &limits, sizeof(count));
		roce_ctx_close(ctx);
		count = in_use(dev);
		assert_memory_equal(&count, &none, sizeof(count));
	}
	assert_int_equal(roce_gid_del(dev, 0), 0);
	vnet_close(net);
}

TEST(an_object_in_use_is_busy)
{
	struct pair *p = pair_open(&(struct pair_conf){ .srq = true });
	struct side *a = &p->a;
	struct roce_ah *ah = roce_ah_create(a->pd, &a->attr.ah_attr);

	assert_int_equal(roce_cq_destroy(a->cq), -EBUSY);
	assert_int_equal(roce_srq_destroy(a->srq), -EBUSY);
	assert_int_equal(roce_gid_del(a->dev, 0), -EBUSY);
	side_deliver(&p->b, 10);
	assert_int_equal(roce_mr_dereg(a->mr), 0);
	assert_int_equal(roce_qp_destroy(a->qp), 0);
	assert_int_equal(roce_cq_destroy(a->cq), 0);
	assert_int_equal(roce_pd_free(a->pd), -EBUSY);
	assert_int_equal(roce_srq_destroy(a->srq), 0);
	assert_int_equal(roce_pd_free(a->pd), -EBUSY);
	assert_int_equal(roce_gid_del(a->dev, 0), -EBUSY);
	roce_ah_destroy(ah);
	assert_int_equal(roce_pd_free(a->pd), 0);
	assert_int_equal(roce_gid_del(a->dev, 0), 0);
	pair_close(p);
}

TEST(closing_a_context_leaves_the_others_working)
{
	struct pair *p = pair_open(NULL);
	struct side c, d;

	sides_create(p->net, &(struct pair_conf){ 0 }, &c, 0, &d, 1);
	side_connect(&c, IBV_QPS_RTS);
	side_connect(&d, IBV_QPS_RTS);
	side_post(&c, side_wr(&c, ROCE_WR_READ, 0, c.size));
	vnet_run(p->net, VNET_US);
	roce_ctx_close(c.ctx);
	side_free(&c);
	side_deliver(&p->a, 5000);
	assert_true(side_counter(&p->a, RX_DROP_NO_QP) > 0);
	pair_close(p);
	side_free(&d);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_failed_open_closes_the_link),
		cmocka_unit_test(identity_can_be_read_and_set),
		cmocka_unit_test(the_active_mtu_follows_the_link),
		cmocka_unit_test(the_port_keeps_capabilities_and_counts_violations),
		cmocka_unit_test(a_connection_outlasts_a_shutdown),
		cmocka_unit_test(polling_notices_the_link_go_and_return),
		cmocka_unit_test(a_repeated_event_is_reported_once_in_its_last_place),
		cmocka_unit_test(every_limit_holds_and_closing_a_context_frees_all),
		cmocka_unit_test(an_object_in_use_is_busy),
		cmocka_unit_test(closing_a_context_leaves_the_others_working),
	};

	test_eal_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
