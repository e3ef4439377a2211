/* SPDX-License-Identifier: BSD-3-Clause */
/* A device on a port that belongs to an application. */
#define ALLOW_EXPERIMENTAL_API /* for rte_eth_dev_conf_get() */

#include <rte_cycles.h>
#include <rte_ethdev.h>
#include <rte_version.h>

#include "common/frame.h"
#include "host_app.h"
#include "mock_flow.h"
#include "support/check.h"
#include "support/eal.h"
#include "support/packet.h"
#include "support/prng.h"
#include "support/vdev.h"
#include "talk.h"
#include "wrap.h"

#define SHARE(...) ((struct roce_share_conf){ .pool = app.pool, __VA_ARGS__ })
#define COUNTER(name) talk_counter(app.dev, ROCE_CNT_##name)
#define PATIENCE (UINT64_C(30) * NS_PER_S)
#define ROOM RTE_MBUF_DEFAULT_DATAROOM
#define WORKERS (APP_QUEUES - 1)
#define ANY_RULE (FLOW_QUEUE | FLOW_IPV6)

#define step_until(condition)                                                           \
	for (uint64_t end = roce_dev_now(app.dev) + PATIENCE; !(condition); app_step()) \
	assert_true(roce_dev_now(app.dev) < end)

static struct talker ours, theirs;

static void
open_talk(uint16_t worker)
{
	talk_create(&ours, app.dev, worker);
	talk_create(&theirs, app.peer, 0);
	talk_connect(&ours, &theirs);
}

static void
talk_with_each_worker(void)
{
	for (uint16_t worker = 0; worker < app.link->nb_queues; worker++) {
		open_talk(worker);
		talk_start(&ours);
		talk_start(&theirs);
		step_until(talk_is_done(&ours));
		step_until(talk_is_done(&theirs));
	}
}

/* An application, a port, and the way that frames must turn out to take. */
struct scenario {
	const char *name;
	struct roce_share_conf conf;
	unsigned int abilities, rule_room;
	uint16_t private_size, data_room, vlan_id;
	bool ipv6;
	bool steered; /* No RoCE comes to the application's queue. */
	bool direct; /* No frame crosses from one worker to another. */
};

#define QUEUES(count)                                                              \
	{                                                                          \
		.mode = ROCE_SHARE_QUEUES, .first_queue = 1, .nb_workers = (count) \
	}

static const struct scenario scenarios[] = {
	{ "bursts", .direct = true },
	{ "bursts, 3 workers, IPv6", { .nb_workers = 3 }, .ipv6 = true, .direct = true },
	{ "bursts, VLAN, private area", .vlan_id = 7, .private_size = 72, .direct = true },
	{ "bursts, small mbufs", .data_room = 200, .ipv6 = true, .vlan_id = 7, .direct = true },
	{ "queues, no rules",
	  { .mode = ROCE_SHARE_QUEUES_UNSTEERED, .first_queue = 1, .nb_workers = 3 },
	  .direct = true },
	{ "one queue", QUEUES(1), ANY_RULE, .steered = true, .direct = true },
	{ "one queue, tagged IPv6", QUEUES(1), ANY_RULE, .ipv6 = true, .vlan_id = 7,
	  .steered = true, .direct = true },
	{ "no rule for IPv6", QUEUES(3), FLOW_QUEUE, .ipv6 = true, .direct = true },
	{ "all to the first queue", QUEUES(3), ANY_RULE, .steered = true },
	{ "RSS", QUEUES(3), FLOW_RSS, .steered = true },
#if RTE_VERSION >= RTE_VERSION_NUM(23, 7, 0, 0)
	{ "by QP", QUEUES(3), ANY_RULE | FLOW_BTH, .steered = true, .direct = true },
	{ "by QP after a jump", QUEUES(3), ANY_RULE | FLOW_BTH_AFTER_JUMP, .ipv6 = true,
	  .steered = true, .direct = true },
	{ "too few rules for QPs", QUEUES(3), ANY_RULE | FLOW_BTH, .rule_room = 3,
	  .steered = true },
#endif
};

static void
run_scenario(void **state)
{
	const struct scenario *scenario = *state;

	mock_flow.abilities = scenario->abilities;
	mock_flow.room = scenario->rule_room != 0 ? scenario->rule_room : UINT_MAX;
	app_start(scenario->private_size, scenario->data_room != 0 ? scenario->data_room : ROOM);
	app_share(scenario->conf, scenario->ipv6, scenario->vlan_id);
	talk_with_each_worker();
	assert_int_equal(app.nb_received < TALK_SIZE / 1024, scenario->steered);
	assert_true(app.nb_left < TALK_SIZE / 1024);
	if (scenario->direct)
		assert_int_equal(COUNTER(RX_HANDED_OFF), 0);
}

static void
assert_refused(uint16_t port_id, struct roce_share_conf conf, int error)
{
	assert_null(roce_share_open(port_id, &conf));
	assert_int_equal(rte_errno, error);
}

TEST(bad_requests_are_refused)
{
	app_start(0, ROOM);
	assert_null(roce_share_open(app.port_id, NULL));
	assert_refused(app.port_id, (struct roce_share_conf){ 0 }, EINVAL);
	assert_refused(UINT16_MAX, SHARE(), ENODEV);
	assert_refused(app.port_id, SHARE(.mode = 3), EINVAL);
	assert_refused(app.port_id, SHARE(.nb_workers = ROCE_MAX_WORKERS + 1), EINVAL);
	assert_refused(app.port_id, SHARE(.mtu = 100), EINVAL);
	assert_refused(app.port_id, SHARE(.mac = { { 1 } }), EINVAL);
	assert_refused(app.port_id,
		       SHARE(.mode = ROCE_SHARE_QUEUES, .first_queue = 3, .nb_workers = 2), EINVAL);
	/* net_ring has no rte_flow. */
	assert_refused(app.port_id, SHARE(.mode = ROCE_SHARE_QUEUES, .first_queue = 1), ENOTSUP);
}

static uint16_t
mtu_with(uint16_t port_id, const struct rte_eth_conf *eth, uint16_t wanted)
{
	struct roce_link *link;
	uint16_t mtu;

	assert_int_equal(rte_eth_dev_configure(port_id, 2, 2, eth), 0);
	link = roce_share_open(port_id, &SHARE(.mtu = wanted));
	mtu = link != NULL ? link->mtu : 0;
	roce_link_close(link);
	return mtu;
}

/* What the wrapped rte_eth_dev_conf_get() adds, as net_null has no offloads of its own. */
static uint64_t tx_offloads;

WRAP(rte_eth_dev_conf_get);

int
mock_rte_eth_dev_conf_get(uint16_t port_id, struct rte_eth_conf *conf)
{
	int ret = real_rte_eth_dev_conf_get(port_id, conf);

	conf->txmode.offloads |= tx_offloads;
	return ret;
}

TEST(the_mtu_is_what_the_applications_port_and_pool_carry)
{
	const struct rte_eth_conf plain = { 0 }, jumbo = { .rxmode.mtu = 9000 };
	uint16_t nic = vdev_add("net_null0");

	app_start(0, ROOM);
	assert_int_equal(mtu_with(nic, &plain, 0), 1500);
	assert_int_equal(mtu_with(nic, &plain, 1501), 0);
	assert_int_equal(mtu_with(nic, &jumbo, 0), ROOM - 18);
	assert_int_equal(mtu_with(nic, &jumbo, 4200), 0);
	tx_offloads = RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
	assert_int_equal(mtu_with(nic, &jumbo, 0), 9000);
	tx_offloads |= RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE;
	assert_int_equal(mtu_with(nic, &jumbo, 0), ROOM - 18);
	assert_int_equal(mtu_with(nic, &jumbo, 4200), 0);
	tx_offloads = 0;
}

static bool
takes_shared_mbufs(enum roce_share_mode mode)
{
	struct roce_link *link = roce_share_open(app.port_id, &SHARE(.mode = mode));
	bool takes;

	assert_non_null(link);
	takes = link->takes_shared_mbufs;
	roce_link_close(link);
	return takes;
}

TEST(only_a_queue_that_counts_references_takes_shared_mbufs)
{
	app_start(0, ROOM);
	assert_true(takes_shared_mbufs(ROCE_SHARE_QUEUES_UNSTEERED));
	assert_false(takes_shared_mbufs(ROCE_SHARE_BURSTS));
	tx_offloads = RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE;
	assert_false(takes_shared_mbufs(ROCE_SHARE_QUEUES_UNSTEERED));
	tx_offloads = 0;
}

TEST(rss_must_leave_the_devices_queues_out)
{
	const struct rte_eth_conf rss = { .rxmode.mq_mode = RTE_ETH_MQ_RX_RSS };
	struct rte_eth_rss_reta_entry64 table[2] = { [1] = { .mask = 1 << 5, .reta[5] = 1 } };
	uint16_t nic = vdev_add("net_null0");
	struct roce_link *link;

	app_start(0, ROOM);
	mock_flow = (struct mock_flow){ .abilities = ANY_RULE, .room = UINT_MAX };
	assert_int_equal(rte_eth_dev_configure(nic, 3, 3, &rss), 0);
	assert_int_equal(rte_eth_dev_rss_reta_update(nic, table, 2 * RTE_ETH_RETA_GROUP_SIZE), 0);
	assert_refused(nic, SHARE(.mode = ROCE_SHARE_QUEUES, .first_queue = 1), EINVAL);
	link = roce_share_open(nic, &SHARE(.mode = ROCE_SHARE_QUEUES, .first_queue = 2));
	assert_non_null(link);
	roce_link_close(link);
}

static size_t
build_send(const char *destination, uint16_t vlan_id, uint8_t *bytes)
{
	struct packet packet = { .opcode = OP_SEND_ONLY, .dest_qp = 77, .length = 40 };
	struct roce_gid_attr gid;

	assert_int_equal(roce_gid_parse(destination, &gid), 0);
	packet.path = (struct packet_path){ .source = gid.gid,
					    .dest = gid.gid,
					    .net_type = strchr(destination, ':') ? ROCE_NET_IPV6
										 : ROCE_NET_IPV4,
					    .has_vlan = vlan_id != 0,
					    .vlan_tci = vlan_id };
	return packet_build(&packet, bytes);
}

/* Offers one frame. One that comes back must be as it was. */
static bool
is_taken(const uint8_t *bytes, size_t length, uint16_t stripped_vlan)
{
	struct rte_mbuf *frame = roce_frame_from_bytes(app.pool, bytes, length), *given = frame;
	uint8_t joined[PACKET_MAX_FRAME];

	frame->ol_flags = stripped_vlan != 0 ? RTE_MBUF_F_RX_VLAN_STRIPPED : 0;
	frame->vlan_tci = stripped_vlan;
	if (roce_share_rx(app.link, app.dev, &frame, 1) == 0)
		return true;
	assert_ptr_equal(frame, given);
	assert_int_equal(rte_mbuf_refcnt_read(frame), 1);
	assert_int_equal(frame->pkt_len, length);
	assert_memory_equal(rte_pktmbuf_read(frame, 0, length, joined), bytes, length);
	rte_pktmbuf_free(frame);
	return false;
}

TEST(only_roce_for_the_devices_address_and_vlan_is_taken)
{
	const size_t udp_port = 14 + 4 + 20 + 3;
	uint8_t bytes[PACKET_MAX_FRAME];
	size_t length;

	app_start(0, ROOM);
	app_share(SHARE(), false, 7);
	assert_false(is_taken(bytes, build_send("192.0.2.3", 7, bytes), 0));
	assert_false(is_taken(bytes, build_send("2001:db8::1", 7, bytes), 0));
	assert_false(is_taken(bytes, build_send("239.1.2.3", 7, bytes), 0));
	assert_false(is_taken(bytes, build_send("192.0.2.1", 8, bytes), 0));
	length = build_send("192.0.2.1", 0, bytes);
	assert_false(is_taken(bytes, length, 0));
	assert_false(is_taken(bytes, length, 8));
	assert_true(is_taken(bytes, length, 7));
	length = build_send("192.0.2.1", 7, bytes);
	for (size_t cut = 0; cut <= length; cut++) {
		assert_int_equal(is_taken(bytes, cut, 0), cut > udp_port);
		app_step();
	}
	bytes[udp_port]++;
	assert_false(is_taken(bytes, length, 0));
}

TEST(damaged_frames_are_taken_or_given_back_whole)
{
	uint8_t bytes[PACKET_MAX_FRAME];
	unsigned int nb_taken = 0;
	uint64_t seed = 1;

	app_start(0, RTE_ETHER_MIN_LEN); /* so that the headers span mbufs */
	app_share(SHARE(.nb_workers = WORKERS), true, 0);
	for (unsigned int round = 0; round < 5000; round++) {
		size_t length = build_send(round % 2 ? "2001:db8::1" : "ff02::1", round % 3, bytes);

		bytes[prng_below(&seed, 80)] = (uint8_t)prng_next(&seed);
		nb_taken +=
			is_taken(bytes, length - prng_below(&seed, length) * (round % 5 == 0), 0);
		app_step();
	}
	assert_in_range(nb_taken, 100, 2500);
}

TEST(multicast_for_a_joined_group_reaches_both)
{
	uint8_t bytes[PACKET_MAX_FRAME];
	size_t length = build_send("239.1.2.3", 0, bytes);
	struct roce_gid_attr group;
	struct roce_qp *qp;
	uint64_t before;

	app_start(0, ROOM);
	app_share(SHARE(), false, 0);
	talk_create(&ours, app.dev, 0);
	qp = roce_qp_create(roce_pd_alloc(ours.ctx),
			    &(struct roce_qp_conf){ .type = ROCE_QPT_UD, .send_cq = ours.cq });
	assert_int_equal(roce_gid_parse("239.1.2.3", &group), 0);
	for (uint64_t joined = 0; joined < 2; joined++) {
		before = COUNTER(RX_FRAMES);
		assert_false(is_taken(bytes, length, 0));
		roce_worker_poll(roce_dev_worker(app.dev, 0));
		assert_int_equal(COUNTER(RX_FRAMES) - before, joined);
		assert_int_equal(roce_mcast_attach(qp, &group.gid), 0);
	}
}

TEST(a_worker_that_is_not_polled_leaves_the_application_its_mbufs)
{
	uint8_t bytes[PACKET_MAX_FRAME];
	size_t length = build_send("192.0.2.1", 0, bytes);

	app_start(0, ROOM);
	app_share(SHARE(), false, 0);
	for (unsigned int i = 0; i < 3000; i++)
		assert_true(is_taken(bytes, length, 0));
	assert_true(rte_mempool_in_use_count(app.pool) <= app.pool->size / 4);
	while (roce_worker_poll(roce_dev_worker(app.dev, 0)) != 0)
		continue;
	assert_int_equal(COUNTER(RX_FRAMES) + COUNTER(RX_DROP_HANDOFF_FULL), 3000);
}

static void
feed(struct roce_dev *dev, struct roce_neighbour_attr neighbour, const struct roce_link *link)
{
	neighbour.mac = link->mac;
	assert_int_equal(roce_neighbour_add(dev, &neighbour), 0);
}

static void
check_delegation(bool ipv6)
{
	struct roce_neighbour_attr wanted = { 0 };
	struct roce_gid_attr own, peer;

	app_start(0, ROOM);
	app_share(SHARE(), ipv6, 5);
	roce_neighbour_delegate(app.dev);
	roce_gid_query(app.dev, 0, &own);
	roce_gid_query(app.peer, 0, &peer);
	assert_int_equal(roce_neighbour_wanted(app.dev, &wanted, 1), 0);
	open_talk(0);
	talk_start(&ours);
	roce_worker_poll(roce_dev_worker(app.dev, 0));
	assert_int_equal(roce_neighbour_wanted(app.dev, &wanted, 0), 0);
	assert_int_equal(roce_neighbour_wanted(app.dev, &wanted, 1), 1);
	assert_int_equal(roce_neighbour_wanted(app.dev, &wanted, 1), 0);
	assert_memory_equal(&wanted.address, &peer.gid, sizeof(peer.gid));
	assert_int_equal(wanted.vlan_id, 5);
	/* The peer's announcement and its question both go to the application. */
	step_until(talk_counter(app.peer, ROCE_CNT_TX_NEIGHBOUR) >= 2 && app.nb_left >= 2);
	assert_int_equal(app.nb_left, app.nb_received);

	feed(app.dev, wanted, roce_dev_link(app.peer));
	wanted.address = own.gid;
	feed(app.peer, wanted, app.link);
	step_until(talk_is_done(&ours));
	assert_int_equal(COUNTER(TX_NEIGHBOUR) + COUNTER(RX_NEIGHBOUR), 0);
}

TEST(the_application_can_do_its_own_arp)
{
	check_delegation(false);
}

TEST(the_application_can_do_its_own_neighbour_discovery)
{
	check_delegation(true);
}

TEST(the_device_follows_the_link_of_the_applications_port)
{
	struct roce_event event;

	app_start(0, ROOM);
	app_share(SHARE(), false, 0);
	open_talk(0);
	assert_int_equal(rte_eth_dev_set_link_down(app.port_id), 0);
	step_until(roce_event_poll(ours.ctx, &event, 1) == 1);
	assert_int_equal(event.type, IBV_EVENT_PORT_ERR);
	assert_int_equal(rte_eth_dev_set_link_up(app.port_id), 0);
	step_until(roce_event_poll(ours.ctx, &event, 1) == 1);
	assert_int_equal(event.type, IBV_EVENT_PORT_ACTIVE);
	talk_start(&ours);
	step_until(talk_is_done(&ours));
}

#define CASE(name) cmocka_unit_test_teardown(name, app_stop)
#define NB_CASES 10

int
main(void)
{
	struct CMUnitTest tests[NB_CASES + RTE_DIM(scenarios)] = {
		CASE(bad_requests_are_refused),
		CASE(the_mtu_is_what_the_applications_port_and_pool_carry),
		CASE(only_a_queue_that_counts_references_takes_shared_mbufs),
		CASE(rss_must_leave_the_devices_queues_out),
		CASE(only_roce_for_the_devices_address_and_vlan_is_taken),
		CASE(damaged_frames_are_taken_or_given_back_whole),
		CASE(multicast_for_a_joined_group_reaches_both),
		CASE(a_worker_that_is_not_polled_leaves_the_application_its_mbufs),
		CASE(the_application_can_do_its_own_arp),
		CASE(the_application_can_do_its_own_neighbour_discovery),
		CASE(the_device_follows_the_link_of_the_applications_port),
	};

	for (size_t i = 0; i < RTE_DIM(scenarios); i++)
		tests[NB_CASES + i] = (struct CMUnitTest){ .name = scenarios[i].name,
							   .test_func = run_scenario,
							   .teardown_func = app_stop,
							   .initial_state = (void *)&scenarios[i] };
	test_eal_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
