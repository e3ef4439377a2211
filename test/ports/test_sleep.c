/* SPDX-License-Identifier: BSD-3-Clause */
/* Workers that sleep on Rx interrupts. A lost wake-up hangs a test, which its time limit catches.
 */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include <rte_cycles.h>

#include "support/check.h"
#include "support/eal.h"
#include "support/echo.h"
#include "support/vdev.h"
#include "talk.h"

#define ROUNDS 300
#define MAX_WORKERS 2

static const struct roce_ethdev_options interrupts = { .rx_interrupts = true };
static atomic_bool finished;
/* Ours, because a stopped net_tap port keeps mbufs until it is removed. */
static struct rte_mempool *pool;

static struct roce_link *
open_port(uint16_t port_id, uint16_t nb_workers, const struct roce_ethdev_options *options)
{
	const struct roce_ethdev_conf conf = { .nb_workers = nb_workers,
					       .nb_desc = 256,
					       .pool = pool };
	struct roce_link *link = roce_ethdev_open_with(port_id, &conf, options);

	assert_non_null(link);
	return link;
}

/* Two net_tap ports on a bridge. */
static void
open_taps(struct roce_link *links[2])
{
	veth_create(1500); /* for its skip without root */
	assert_true(shell_succeeds("echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6"));
	for (unsigned int end = 0; end < 2; end++)
		links[end] = open_port(vdev_add("net_tap%u,iface=tap%u", end, end), 1, &interrupts);
	/* Ports with their devices' addresses would keep those frames for the kernel. */
	assert_true(shell_succeeds(
		"ip link del bridge0 2>/dev/null; "
		"ip link add bridge0 up type bridge mcast_snooping 0 && for n in 0 1; do "
		"ip link set tap$n address 02:00:00:00:01:0$n master bridge0 || exit; done"));
}

/* The far end naps: with Rx interrupts, net_virtio_user can crash DPDK as it closes. */
static void
open_vhost(uint16_t nb_workers, struct roce_link *links[2])
{
	char folder[] = "/tmp/roce-test-XXXXXX";

	assert_non_null(mkdtemp(folder));
	links[0] =
		open_port(vdev_add("net_vhost0,iface=%s/socket", folder), nb_workers, &interrupts);
	links[1] = open_port(vdev_add("net_virtio_user0,path=%s/socket", folder), nb_workers, NULL);
	assert_true(shell_succeeds("rm -r %s", folder));
	vdev_await_state(links[0], true);
	vdev_await_state(links[1], true);
}

static void *
echo(void *link)
{
	for (unsigned int round = 0; round < ROUNDS; round++) {
		struct rte_mbuf *frame = echo_await(link);
		struct rte_ether_addr from =
			rte_pktmbuf_mtod(frame, struct rte_ether_hdr *)->src_addr;

		echo_send(link, &from, echo_check(frame), 100);
	}
	return NULL;
}

static void *
wake_later(void *link)
{
	usleep(1000);
	finished = true;
	roce_link_wake(link);
	return NULL;
}

static void
sleep_once(struct roce_link *link, uint64_t deadline)
{
	assert_null(echo_poll(link));
	roce_link_wait(link, 0, deadline);
}

/* A frame, a wake and a deadline each end a sleep. Closes the links. */
static void
check_sleeping(struct roce_link *links[2])
{
	unsigned int waits = 0;
	uint64_t deadline;
	pthread_t thread;

	assert_int_equal(pthread_create(&thread, NULL, echo, links[1]), 0);
	for (unsigned int round = 0; round < ROUNDS; round++) {
		echo_send(links[0], &links[1]->mac, round, 100);
		assert_int_equal(echo_check(echo_await(links[0])), round);
	}
	pthread_join(thread, NULL);

	/* It sleeps, rather than naps. */
	for (deadline = roce_link_tsc_now(NULL) + NS_PER_S / 20; roce_link_tsc_now(NULL) < deadline;
	     waits++)
		sleep_once(links[0], deadline);
	assert_in_range(waits, 0, 20);

	assert_int_equal(pthread_create(&thread, NULL, wake_later, links[0]), 0);
	while (!finished)
		sleep_once(links[0], ROCE_NEVER);
	pthread_join(thread, NULL);
	roce_link_close(links[1]);
	roce_link_close(links[0]);
}

TEST(tap_sleeps)
{
	struct roce_link *links[2];

	open_taps(links);
	check_sleeping(links);
}

TEST(vhost_sleeps)
{
	struct roce_link *links[2];

	open_vhost(1, links);
	check_sleeping(links);
}

struct sleeper {
	pthread_t thread;
	struct roce_dev *dev;
	uint16_t index;
};

static void
poll_or_sleep(struct roce_dev *dev, uint16_t index)
{
	struct roce_worker *worker = roce_dev_worker(dev, index);

	if (roce_worker_poll(worker) == 0)
		roce_link_wait(roce_dev_link(dev), index, roce_worker_deadline(worker));
}

static void *
run_worker(void *argument)
{
	const struct sleeper *sleeper = argument;

	while (!finished)
		poll_or_sleep(sleeper->dev, sleeper->index);
	return NULL;
}

/* The QPs are on the last worker. Unless that is worker 0, no timer ends its sleep. */
static void
talk_asleep(struct roce_link *links[2])
{
	static const char *const addresses[] = { "192.0.2.1/24", "192.0.2.2/24" };
	const uint16_t last = links[0]->nb_queues - 1;
	struct sleeper sleepers[2 * MAX_WORKERS];
	static struct talker talkers[2];
	unsigned int nb_sleepers = 0;

	for (unsigned int end = 0; end < 2; end++) {
		struct roce_dev *dev = roce_dev_open(
			links[end], &(struct roce_dev_conf){ .address = addresses[end] });

		assert_non_null(dev);
		talk_create(&talkers[end], dev, last);
		for (unsigned int index = 0; index < last + end; index++)
			sleepers[nb_sleepers++] = (struct sleeper){ .dev = dev, .index = index };
	}
	talk_connect(&talkers[0], &talkers[1]);
	for (unsigned int i = 0; i < nb_sleepers; i++)
		assert_int_equal(
			pthread_create(&sleepers[i].thread, NULL, run_worker, &sleepers[i]), 0);
	for (unsigned int round = 0; round < 20; round++) {
		talk_start(&talkers[0]);
		while (!talk_is_done(&talkers[0]))
			poll_or_sleep(talkers[0].dev, last);
	}
	finished = true;
	roce_link_wake(links[0]);
	roce_link_wake(links[1]);
	for (unsigned int i = 0; i < nb_sleepers; i++)
		pthread_join(sleepers[i].thread, NULL);
	assert_int_equal(talk_counter(talkers[1].dev, ROCE_CNT_RX_HANDED_OFF) > 0, last > 0);
	roce_dev_close(talkers[1].dev);
	roce_dev_close(talkers[0].dev);
}

TEST(sleeping_workers_move_data_on_tap)
{
	struct roce_link *links[2];

	open_taps(links);
	talk_asleep(links);
}

TEST(a_frame_for_another_worker_wakes_it_on_vhost)
{
	struct roce_link *links[2];

	open_vhost(MAX_WORKERS, links);
	talk_asleep(links);
}

TEST(a_port_without_rx_interrupts_is_refused_and_stays_usable)
{
	uint16_t port_id = vdev_add("net_null0");
	struct roce_link *link;

	assert_null(roce_ethdev_open_with(port_id, NULL, &interrupts));
	assert_int_equal(rte_errno, ENOTSUP);
	link = roce_ethdev_open(port_id, NULL);
	assert_non_null(link);
	roce_link_close(link);
}

static int
set_up(void **state __rte_unused)
{
	finished = false;
	pool = rte_pktmbuf_pool_create("sleep", 2047, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE,
				       SOCKET_ID_ANY);
	return pool != NULL ? 0 : -1;
}

static int
tear_down(void **state)
{
	vdev_remove_all(state);
	rte_mempool_free(pool);
	return vdev_remove_all(state);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(tap_sleeps),
		CASE(vhost_sleeps),
		CASE(sleeping_workers_move_data_on_tap),
		CASE(a_frame_for_another_worker_wakes_it_on_vhost),
		CASE(a_port_without_rx_interrupts_is_refused_and_stays_usable),
	};

	signal(SIGPIPE, SIG_IGN);
	netns_enter();
	test_eal_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
