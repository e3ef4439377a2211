/* SPDX-License-Identifier: BSD-3-Clause */
/* The ethdev driver alone, with plain frames. */
#define ALLOW_EXPERIMENTAL_API /* for rte_eth_dev_conf_get() */

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <rte_eth_ring.h>
#include <rte_ethdev.h>

#include "support/check.h"
#include "support/eal.h"
#include "support/prng.h"
#include "support/vdev.h"

#define CONF(...) (&(struct roce_ethdev_conf){ __VA_ARGS__ })
#define TAGGED_HEADER (RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN)

#define assert_refused(port_id, conf, error)                  \
	do {                                                  \
		assert_null(roce_ethdev_open(port_id, conf)); \
		assert_int_equal(rte_errno, error);           \
	} while (0)

static void
close_pair(struct roce_link *links[2])
{
	roce_link_close(links[1]);
	roce_link_close(links[0]);
}

/* Sends one VLAN frame with `length` bytes of payload, and checks what arrives. */
static void
pass_frame(struct roce_link *from, struct roce_link *to, uint16_t queue, uint16_t length)
{
	static const uint8_t tag[] = { 0x81, 0x00, 0x00, 0x07, 0x88, 0xb5 };
	static uint64_t seed;
	struct rte_mbuf *frame = rte_pktmbuf_alloc(from->pool);
	uint8_t sent[TAGGED_HEADER + 9000];
	uint16_t size = TAGGED_HEADER + length;

	prng_fill(&seed, sent, size);
	memcpy(sent, &to->mac, RTE_ETHER_ADDR_LEN);
	memcpy(sent + RTE_ETHER_ADDR_LEN, &from->mac, RTE_ETHER_ADDR_LEN);
	memcpy(sent + 2 * RTE_ETHER_ADDR_LEN, tag, sizeof(tag));
	assert_true(rte_pktmbuf_tailroom(frame) >= size + 16);
	memcpy(rte_pktmbuf_append(frame, size), sent, size);
	/* A memif client offers its buffers when it first polls. */
	assert_int_equal(to->ops->rx(to, queue, &(struct rte_mbuf *){ NULL }, 1), 0);
	assert_int_equal(from->ops->tx(from, queue, &frame, 1), 1);
	for (unsigned int waited = 0; to->ops->rx(to, queue, &frame, 1) == 0; waited++) {
		assert_true(waited < 30000);
		usleep(1000);
	}
	assert_int_equal(frame->data_len, size);
	assert_memory_equal(rte_pktmbuf_mtod(frame, void *), sent, size);
	rte_pktmbuf_free(frame);
}

/* The MTU is what it should be, and frames of that size pass both ways. Closes the links. */
static void
check_carries(struct roce_link *links[2], uint16_t mtu)
{
	for (unsigned int end = 0; end < 2; end++) {
		assert_int_equal(links[end]->mtu, mtu);
		pass_frame(links[end], links[1 - end], 0, mtu);
		pass_frame(links[end], links[1 - end], 0, 46);
	}
	close_pair(links);
}

TEST(ring_pair_defaults)
{
	struct roce_link *links[2];

	assert_int_equal(roce_ethdev_ring_pair(NULL, links), 0);
	assert_ptr_equal(links[0]->pool, links[1]->pool);
	assert_false(rte_is_same_ether_addr(&links[0]->mac, &links[1]->mac));
	assert_true(links[0]->ops->state(links[0]).up);
	assert_int_equal(links[0]->ops->set_multicast(links[0], NULL, 0), 0);
	check_carries(links, 4200);
}

TEST(ring_pair_has_a_queue_for_each_worker)
{
	struct roce_link *links[2];

	assert_int_equal(roce_ethdev_ring_pair(CONF(.nb_workers = ROCE_MAX_WORKERS), links), 0);
	assert_int_equal(links[1]->nb_queues, ROCE_MAX_WORKERS);
	for (uint16_t queue = 0; queue < ROCE_MAX_WORKERS; queue++)
		pass_frame(links[queue % 2], links[1 - queue % 2], queue, 100);
	close_pair(links);
}

TEST(ring_pair_opens_and_closes_often_with_frames_queued)
{
	/* More cycles than DPDK has ports, and more rings than it has memzones. */
	for (unsigned int cycle = 0; cycle < 100; cycle++) {
		struct roce_link *links[2];
		struct rte_mbuf *frames[9];

		assert_int_equal(
			roce_ethdev_ring_pair(CONF(.nb_workers = 16, .nb_desc = 8, .nb_mbufs = 9),
					      links),
			0);
		assert_int_equal(rte_pktmbuf_alloc_bulk(links[0]->pool, frames, 9), 0);
		assert_int_equal(links[0]->ops->tx(links[0], 3, frames, 9), 8);
		rte_pktmbuf_free(frames[8]);
		roce_link_close(links[cycle % 2]);
		roce_link_close(links[1 - cycle % 2]);
		assert_int_equal(rte_eth_dev_count_total(), 0);
	}
}

TEST(ring_pair_fails_cleanly)
{
	struct roce_link *links[2];

	assert_int_equal(roce_ethdev_ring_pair(CONF(.nb_workers = 17), links), -EINVAL);
	assert_int_equal(roce_ethdev_ring_pair(CONF(.mtu = 100), links), -EINVAL);
	assert_int_equal(roce_ethdev_ring_pair(CONF(.mtu = 65535), links), -EINVAL);
	assert_int_equal(roce_ethdev_ring_pair(CONF(.nb_mbufs = 1 << 20), links), -ENOMEM);
	for (unsigned int i = 0; i < RTE_MAX_ETHPORTS - 1; i++)
		vdev_add("net_null%u", i);
	assert_int_equal(roce_ethdev_ring_pair(NULL, links), -ENOSPC);
	assert_int_equal(rte_eth_dev_count_total(), RTE_MAX_ETHPORTS - 1);
}

TEST(bad_requests_are_refused_and_leave_the_port_usable)
{
	uint16_t port_id = vdev_add("net_null0");
	struct roce_link *link;

	assert_refused(port_id + 1, NULL, ENODEV);
	assert_refused(UINT16_MAX, NULL, ENODEV);
	assert_refused(port_id, CONF(.nb_workers = ROCE_MAX_WORKERS + 1), EINVAL);
	assert_refused(port_id, CONF(.mtu = 300), EINVAL);
	assert_refused(port_id, CONF(.mac = { { 0x01, 0, 0x5e, 0, 0, 1 } }), EINVAL);
	link = roce_ethdev_open(port_id, NULL);
	assert_non_null(link);
	assert_refused(port_id, NULL, EBUSY);
	assert_true(link->ops->state(link).up);
	roce_link_close(link);
}

/* net_null has RSS, an MTU and a MAC address as a NIC has, and takes the same path. */
TEST(a_nic_gets_rss_its_mtu_and_its_mac)
{
	const struct roce_ethdev_conf conf = {
		.nb_workers = 4, .mtu = 4200, .nb_desc = 64, .mac = { { 0x02, 1, 2, 3, 4, 5 } }
	};
	uint16_t port_id = vdev_add("net_null0");
	struct roce_link *link = roce_ethdev_open(port_id, &conf);
	struct rte_eth_dev_info info;
	struct rte_ether_addr mac;
	struct rte_eth_conf eth;

	assert_non_null(link);
	assert_int_equal(rte_eth_dev_info_get(port_id, &info), 0);
	assert_int_equal(rte_eth_dev_conf_get(port_id, &eth), 0);
	assert_int_equal(rte_eth_macaddr_get(port_id, &mac), 0);
	assert_int_equal(info.nb_rx_queues, 4);
	assert_int_equal(info.nb_tx_queues, 4);
	assert_int_equal(eth.rxmode.mq_mode, RTE_ETH_MQ_RX_RSS);
	assert_int_equal(eth.rx_adv_conf.rss_conf.rss_hf,
			 RTE_ETH_RSS_NONFRAG_IPV4_UDP | RTE_ETH_RSS_NONFRAG_IPV6_UDP);
	assert_int_equal(eth.rxmode.mtu, 4200);
	assert_memory_equal(&mac, &conf.mac, sizeof(mac));
	assert_memory_equal(&link->mac, &conf.mac, sizeof(mac));
	assert_true(link->pool->size > 4 * 2 * 64);
	assert_int_equal(link->ops->state(link).speed_mbps, 10000);
	roce_link_close(link);
	link = roce_ethdev_open(port_id, NULL);
	assert_non_null(link);
	assert_int_equal(link->mtu, 4200);
	roce_link_close(link);
}

TEST(small_mbufs_need_a_port_that_chains)
{
	struct rte_mempool *pool = rte_pktmbuf_pool_create(
		"small", 63, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY);
	struct roce_link *links[2];

	assert_refused(vdev_add("net_null0"), CONF(.pool = pool, .mtu = 4200), EINVAL);
	assert_int_equal(roce_ethdev_ring_pair(CONF(.pool = pool), links), 0);
	assert_ptr_equal(links[0]->pool, pool);
	close_pair(links);
	assert_int_equal(vdev_count_pools(), 1);
	rte_mempool_free(pool);
}

TEST(a_pool_outlives_frames_that_are_still_queued)
{
	struct rte_ring *ring = rte_ring_create("own", 8, SOCKET_ID_ANY, 0);
	struct roce_link *link = roce_ethdev_open((uint16_t)rte_eth_from_ring(ring), NULL);
	struct rte_mempool *pool = link->pool;
	struct rte_mbuf *frame = rte_pktmbuf_alloc(pool);

	assert_true(rte_is_valid_assigned_ether_addr(&link->mac));
	assert_int_equal(link->ops->tx(link, 0, &frame, 1), 1);
	roce_link_close(link);
	assert_int_equal(vdev_count_pools(), 1);
	rte_mempool_free(pool);
	rte_ring_free(ring);
}

#define SENDERS 4
#define FRAMES_EACH 5000

struct sender {
	pthread_t thread;
	struct roce_link *link;
	uint16_t queue;
};

static void *
send_numbered_frames(void *argument)
{
	const struct sender *sender = argument;

	for (uint32_t number = 0; number < FRAMES_EACH; number++) {
		struct rte_mbuf *frame;

		while ((frame = rte_pktmbuf_alloc(sender->link->pool)) == NULL)
			sched_yield();
		frame->hash.usr = number * SENDERS + sender->queue;
		while (sender->link->ops->tx(sender->link, sender->queue, &frame, 1) == 0)
			sched_yield();
	}
	return NULL;
}

TEST(threads_outside_the_eal_share_one_queue)
{
	struct rte_ring *ring =
		rte_ring_create("one", 1024, SOCKET_ID_ANY, RING_F_SP_ENQ | RING_F_SC_DEQ);
	struct roce_link *link =
		roce_ethdev_open((uint16_t)rte_eth_from_ring(ring), CONF(.nb_workers = SENDERS));
	struct sender senders[SENDERS];
	uint32_t next[SENDERS] = { 0 };

	for (uint16_t i = 0; i < SENDERS; i++) {
		senders[i] = (struct sender){ .link = link, .queue = i };
		assert_int_equal(
			pthread_create(&senders[i].thread, NULL, send_numbered_frames, &senders[i]),
			0);
	}
	for (unsigned int left = SENDERS * FRAMES_EACH; left > 0; left--) {
		struct rte_mbuf *frame;

		assert_int_equal(link->ops->rx(link, 1, &frame, 1), 0);
		while (link->ops->rx(link, 0, &frame, 1) == 0)
			sched_yield();
		assert_int_equal(frame->hash.usr / SENDERS, next[frame->hash.usr % SENDERS]++);
		rte_pktmbuf_free(frame);
	}
	for (unsigned int i = 0; i < SENDERS; i++)
		pthread_join(senders[i].thread, NULL);
	roce_link_close(link);
	rte_ring_free(ring);
}

TEST(memif_is_held_to_its_default_buffer)
{
	struct roce_link *links[2];
	uint16_t ports[2];

	vdev_add_memif_pair("", ports);
	assert_refused(ports[0], CONF(.mtu = 2031), EINVAL);
	vdev_open_pair(ports, CONF(.mtu = 2030), links);
	assert_int_equal(links[0]->ops->set_multicast(links[0], NULL, 0), 0);
	check_carries(links, 2030);
}

TEST(memif_carries_what_bsize_allows)
{
	struct roce_link *links[2];
	uint16_t ports[2];

	vdev_add_memif_pair(",bsize=4224", ports);
	vdev_open_pair(ports, NULL, links);
	check_carries(links, 4206);
}

TEST(both_ends_of_memif_close_at_once)
{
	for (unsigned int cycle = 0; cycle < 50; cycle++) {
		struct roce_link *links[2];
		uint16_t ports[2];

		vdev_add_memif_pair("", ports);
		vdev_open_pair(ports, CONF(.nb_mbufs = 8), links);
		check_carries(links, 1500);
		assert_int_equal(vdev_remove_all(NULL), 0);
	}
}

TEST(a_memif_client_needs_its_server)
{
	assert_refused(vdev_add("net_memif0,socket=/roce-test-%d-none", getpid()), NULL, EIO);
}

TEST(af_packet_is_held_to_its_frame_size)
{
	struct roce_link *links[2];
	uint16_t ports[2];

	vdev_add_veth_pair("net_af_packet", 9000, "", ports);
	assert_refused(ports[0], CONF(.mtu = 4200), EINVAL);
	vdev_open_pair(ports, NULL, links);
	check_carries(links, 1964);
	assert_refused(ports[0], NULL, ENODEV);
}

TEST(af_packet_refuses_what_would_lose_frames)
{
	veth_create(1500);
	assert_refused(vdev_add("net_af_packet0,iface=veth0,framesz=4352,blocksz=8192,framecnt=64"),
		       NULL, EINVAL);
	assert_refused(vdev_add("net_af_packet1,iface=veth1,qpairs=2"), NULL, EINVAL);
}

TEST(af_packet_leaves_the_interface_as_it_was)
{
	static const char settings[] =
		"ip -d link show veth0 | grep -Eow "
		"'PROMISC|mtu [0-9]+|ether [^ ]+|promiscuity [0-9]+|allmulti [0-9]+' | xargs";
	static const char expected[] = "PROMISC mtu 4200 ether 02:00:00:00:00:09 promiscuity 1";
	struct roce_link *links[2];
	uint16_t ports[2];

	veth_create(4200);
	assert_true(shell_succeeds("ip link set veth0 promisc on address 02:00:00:00:00:09"));
	ports[0] = vdev_add("net_af_packet0,iface=veth0" JUMBO_AF_PACKET);
	ports[1] = vdev_add("net_af_packet1,iface=veth1" JUMBO_AF_PACKET);
	assert_refused(ports[0], CONF(.mtu = 4201), EINVAL);
	vdev_open_pair(ports, CONF(.mtu = 4180, .mac = { { 0x02, 1, 2, 3, 4, 5 } }), links);
	assert_int_equal(links[0]->mac.addr_bytes[5], 5);
	assert_int_equal(links[0]->ops->set_multicast(links[0], NULL, 0), 0);
	assert_true(shell_succeeds("%s | grep -q 'allmulti 1'", settings));
	check_carries(links, 4180);
	assert_true(shell_succeeds("%s | grep -qx '%s allmulti 0'", settings, expected));
}

TEST(a_link_follows_its_interface)
{
	struct roce_link *links[2];
	uint16_t ports[2];

	vdev_add_veth_pair("net_pcap", 1400, "", ports);
	assert_refused(ports[0], CONF(.mtu = 1500), EINVAL);
	vdev_open_pair(ports, NULL, links);
	assert_int_equal(links[0]->mtu, 1400);
	pass_frame(links[0], links[1], 0, 1400);
	assert_true(shell_succeeds("ip link set veth1 down"));
	vdev_await_state(links[0], false);
	close_pair(links);
}

#define CASE(name) cmocka_unit_test_teardown(name, vdev_remove_all)

/* A NIC frees sent mbufs only when it is given more, so a pool that ran dry would stay dry. */
TEST(a_nics_full_queues_and_idle_caches_leave_mbufs_to_send_with)
{
	struct roce_link *link = roce_ethdev_open(vdev_add("net_null0"), CONF(.nb_workers = 4));
	uint32_t in_queues = 4 * 2 * 1024;

	assert_non_null(link);
	/* Those of three other workers, and of the thread that filled the Rx queues. */
	assert_true(link->pool->size >
		    in_queues + 4 * rte_mempool_default_cache(link->pool, 0)->flushthresh + 4 * 64);
	roce_link_close(link);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(ring_pair_defaults),
		CASE(ring_pair_has_a_queue_for_each_worker),
		CASE(ring_pair_opens_and_closes_often_with_frames_queued),
		CASE(ring_pair_fails_cleanly),
		CASE(bad_requests_are_refused_and_leave_the_port_usable),
		CASE(a_nic_gets_rss_its_mtu_and_its_mac),
		CASE(small_mbufs_need_a_port_that_chains),
		CASE(a_pool_outlives_frames_that_are_still_queued),
		CASE(threads_outside_the_eal_share_one_queue),
		CASE(memif_is_held_to_its_default_buffer),
		CASE(memif_carries_what_bsize_allows),
		CASE(both_ends_of_memif_close_at_once),
		CASE(a_memif_client_needs_its_server),
		CASE(af_packet_is_held_to_its_frame_size),
		CASE(af_packet_refuses_what_would_lose_frames),
		CASE(af_packet_leaves_the_interface_as_it_was),
		CASE(a_link_follows_its_interface),
		CASE(a_nics_full_queues_and_idle_caches_leave_mbufs_to_send_with),
	};

	netns_enter();
	test_eal_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
