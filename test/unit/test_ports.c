/* SPDX-License-Identifier: BSD-3-Clause */
/* Verified RDMA traffic on DPDK's ports, in real time, with a thread for each worker. */
#include <pthread.h>
#include <sched.h>

#include <rte_cycles.h>

#include <roce.h>

#include "support/check.h"
#include "support/eal.h"
#include "support/prng.h"
#include "support/vdev.h"

#define MAX_WORKERS 3
#define ROUNDS 20
#define MAX_LENGTH 40000
#define PATIENCE (UINT64_C(60) * NS_PER_S)
#define JUMBO_MTU 4200

/* One round copies `source` to the peer by WRITE and by SEND, reads it back, and counts itself. */
struct memory {
	uint8_t source[MAX_LENGTH], read_back[MAX_LENGTH];
	uint64_t fetched;
	uint8_t written[MAX_LENGTH], received[ROUNDS][MAX_LENGTH];
	uint64_t rounds;
};

/* A worker with its thread and its QP. */
struct end {
	pthread_t thread;
	struct roce_dev *dev;
	struct roce_worker *worker;
	struct roce_cq *send_cq, *recv_cq;
	struct roce_qp *qp;
	struct end *peer;
	uint32_t key;
	uint64_t seed;
	const char *failure; /* cmocka's assertions work on the main thread only. */
	struct memory memory;
};

static struct end ends[2][MAX_WORKERS];
static unsigned int nb_busy;

static uint32_t
fill_round(const struct end *end, unsigned int round, uint8_t *buffer)
{
	uint64_t seed = end->seed + round;
	uint32_t length = 1 + (uint32_t)prng_below(&seed, MAX_LENGTH);

	prng_fill(&seed, buffer, length);
	return length;
}

static void
poll_once(const struct end *end)
{
	/* There may be more threads than CPUs. */
	if (roce_worker_poll(end->worker) == 0)
		sched_yield();
}

static bool
post(const struct end *end, enum roce_wr_opcode opcode, void *local, const void *remote,
     uint32_t length)
{
	const struct ibv_sge sge = { (uintptr_t)local, length, end->key };
	const struct roce_send_wr wr = {
		.opcode = opcode,
		.flags = IBV_SEND_SIGNALED,
		.sg_list = &sge,
		.num_sge = 1,
		.remote = { .addr = (uintptr_t)remote, .rkey = end->peer->key, .compare_add = 1 },
	};

	return roce_post_send(end->qp, &wr, 1) == 1;
}

static const char *
run_round(struct end *end, unsigned int round)
{
	struct memory *own = &end->memory;
	const struct memory *far = &end->peer->memory;
	uint32_t length = fill_round(end, round, own->source);
	uint64_t deadline = roce_dev_now(end->dev) + PATIENCE;

	if (!post(end, ROCE_WR_WRITE, own->source, far->written, length) ||
	    !post(end, ROCE_WR_SEND, own->source, NULL, length) ||
	    !post(end, ROCE_WR_READ, own->read_back, far->written, length) ||
	    !post(end, ROCE_WR_FETCH_ADD, &own->fetched, &far->rounds, sizeof(own->fetched)))
		return "a request was refused";
	for (unsigned int left = 4; left > 0;) {
		struct ibv_wc wc;

		poll_once(end);
		if (roce_dev_now(end->dev) > deadline)
			return "a request did not complete";
		if (roce_cq_poll(end->send_cq, &wc, 1) == 0)
			continue;
		if (wc.status != IBV_WC_SUCCESS)
			return "a request failed";
		left--;
	}
	if (memcmp(own->source, own->read_back, length) != 0)
		return "READ did not return what WRITE sent";
	return own->fetched == round ? NULL : "fetch-and-add did not run exactly once";
}

static void *
run_end(void *argument)
{
	struct end *end = argument;

	/* Some threads have a mempool cache, as an lcore has, and some have none. */
	if ((end - ends[0]) % 2 == 0 && rte_thread_register() != 0)
		end->failure = "the thread did not get an lcore";
	for (unsigned int round = 0; round < ROUNDS && end->failure == NULL; round++)
		end->failure = run_round(end, round);
	__atomic_sub_fetch(&nb_busy, 1, __ATOMIC_RELAXED);
	while (__atomic_load_n(&nb_busy, __ATOMIC_RELAXED) != 0)
		poll_once(end);
	rte_thread_unregister();
	return NULL;
}

static void
create_end(struct end *end, struct roce_dev *dev, uint16_t worker)
{
	static uint64_t seeds;
	const struct roce_cq_conf cq_conf = { .worker = worker };
	struct roce_ctx *ctx = roce_ctx_open(dev);
	struct roce_pd *pd = roce_pd_alloc(ctx);
	struct roce_mr *mr = roce_mr_reg(pd, &end->memory, sizeof(end->memory),
					 IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |
						 IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC);

	assert_non_null(mr);
	memset(end, 0, sizeof(*end));
	end->dev = dev;
	end->worker = roce_dev_worker(dev, worker);
	end->key = roce_mr_key(mr);
	end->seed = prng_next(&seeds);
	end->send_cq = roce_cq_create(ctx, &cq_conf);
	end->recv_cq = roce_cq_create(ctx, &cq_conf);
	end->qp = roce_qp_create(
		pd, &(struct roce_qp_conf){ .send_cq = end->send_cq, .recv_cq = end->recv_cq });
	assert_non_null(end->qp);
}

static void
connect_end(struct end *end, struct end *peer)
{
	struct roce_qp_peer path = { .dest_qp_num = roce_qp_num(peer->qp) };
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_SQD, .timeout = 18 };
	struct roce_gid_attr gid;

	end->peer = peer;
	assert_int_equal(roce_gid_query(peer->dev, 0, &gid), 0);
	path.dgid = gid.gid;
	assert_int_equal(roce_qp_connect(end->qp, &path), 0);
	/* An ACK timeout of a second outlasts any wait for a CPU. */
	assert_int_equal(roce_qp_modify(end->qp, &attr, IBV_QP_STATE), 0);
	assert_int_equal(roce_qp_modify(end->qp, &attr, IBV_QP_STATE | IBV_QP_TIMEOUT), 0);
	attr.qp_state = IBV_QPS_RTS;
	assert_int_equal(roce_qp_modify(end->qp, &attr, IBV_QP_STATE), 0);
	for (unsigned int round = 0; round < ROUNDS; round++) {
		const struct ibv_sge sge = { (uintptr_t)end->memory.received[round], MAX_LENGTH,
					     end->key };

		assert_int_equal(
			roce_post_recv(end->qp, &(struct roce_recv_wr){ round, &sge, 1 }, 1), 1);
	}
}

static void
check_end(const struct end *end)
{
	static uint8_t expected[MAX_LENGTH];

	assert_int_equal(end->memory.rounds, ROUNDS);
	for (unsigned int round = 0; round < ROUNDS; round++) {
		uint32_t length = fill_round(end->peer, round, expected);
		struct ibv_wc wc;

		assert_int_equal(roce_cq_poll(end->recv_cq, &wc, 1), 1);
		assert_int_equal(wc.status, IBV_WC_SUCCESS);
		assert_int_equal(wc.byte_len, length);
		assert_memory_equal(end->memory.received[round], expected, length);
	}
}

static void
run_threads(unsigned int workers)
{
	nb_busy = 2 * workers;
	for (unsigned int i = 0; i < 2 * workers; i++) {
		struct end *end = &ends[i % 2][i / 2];

		assert_int_equal(pthread_create(&end->thread, NULL, run_end, end), 0);
	}
	for (unsigned int i = 0; i < 2 * workers; i++)
		pthread_join(ends[i % 2][i / 2].thread, NULL);
	for (unsigned int i = 0; i < 2 * workers; i++)
		if (ends[i % 2][i / 2].failure != NULL)
			fail_msg("device %u, worker %u: %s", i % 2, i / 2,
				 ends[i % 2][i / 2].failure);
}

/* Each worker's peer is the next worker of the other device, so frames must change hands. */
static void
run_traffic(struct roce_link *links[2], bool ipv6, enum ibv_mtu path_mtu, bool hashed)
{
	static const char *const addresses[2][2] = { { "192.0.2.1/24", "192.0.2.2/24" },
						     { "2001:db8::1/64", "2001:db8::2/64" } };
	const uint16_t workers = links[0]->nb_queues;
	struct roce_dev *devs[2];

	for (unsigned int side = 0; side < 2; side++) {
		devs[side] = roce_dev_open(
			links[side], &(struct roce_dev_conf){ .address = addresses[ipv6][side] });
		assert_non_null(devs[side]);
		for (uint16_t worker = 0; worker < workers; worker++)
			create_end(&ends[side][worker], devs[side], worker);
	}
	for (unsigned int worker = 0; worker < workers; worker++) {
		connect_end(&ends[0][worker], &ends[1][(worker + 1) % workers]);
		connect_end(&ends[1][(worker + 1) % workers], &ends[0][worker]);
	}
	run_threads(workers);
	for (unsigned int side = 0; side < 2; side++) {
		struct roce_counters counters;
		struct ibv_port_attr port;

		for (unsigned int worker = 0; worker < workers; worker++)
			check_end(&ends[side][worker]);
		roce_port_query(devs[side], &port);
		assert_int_equal(port.active_mtu, path_mtu);
		roce_dev_counters(devs[side], &counters);
		assert_int_equal(counters.value[ROCE_CNT_RX_DROP_ICRC], 0);
		assert_int_equal(counters.value[ROCE_CNT_RX_DROP_TRUNCATED], 0);
		/* A hash of random ports may happen to bring each flow to its own worker. */
		if (!hashed)
			assert_int_equal(counters.value[ROCE_CNT_RX_HANDED_OFF] > 0, workers > 1);
	}
	roce_dev_close(devs[1]);
	roce_dev_close(devs[0]);
}

/* A port, and how to use it. */
struct scenario {
	const char *name;
	void (*open)(const struct scenario *scenario, struct roce_link *links[2]);
	struct roce_ethdev_conf conf;
	const char *arguments;
	enum ibv_mtu path_mtu; /* What the port must turn out to carry. */
	bool ipv6;
};

static void
open_ring(const struct scenario *scenario, struct roce_link *links[2])
{
	assert_int_equal(roce_ethdev_ring_pair(&scenario->conf, links), 0);
}

static void
open_memif(const struct scenario *scenario, struct roce_link *links[2])
{
	uint16_t ports[2];

	vdev_add_memif_pair(scenario->arguments, ports);
	vdev_open_pair(ports, &scenario->conf, links);
}

static void
open_af_packet(const struct scenario *scenario, struct roce_link *links[2])
{
	uint16_t ports[2];

	vdev_add_veth_pair("net_af_packet", JUMBO_MTU, scenario->arguments, ports);
	vdev_open_pair(ports, &scenario->conf, links);
}

static void
open_pcap(const struct scenario *scenario, struct roce_link *links[2])
{
	uint16_t ports[2];

	vdev_add_veth_pair("net_pcap", JUMBO_MTU, scenario->arguments, ports);
	vdev_open_pair(ports, &scenario->conf, links);
}

static const struct scenario scenarios[] = {
	{ "ring", open_ring, { 0 }, "", IBV_MTU_4096, false },
	{ "ring, 3 queues, IPv6", open_ring, { .nb_workers = 3 }, "", IBV_MTU_4096, true },
	{ "ring, tiny", open_ring, { .nb_desc = 4, .nb_mbufs = 128 }, "", IBV_MTU_4096, false },
	{ "memif", open_memif, { 0 }, "", IBV_MTU_1024, true },
	{ "memif, shared queue",
	  open_memif,
	  { .nb_workers = 3 },
	  ",bsize=4224",
	  IBV_MTU_4096,
	  false },
	{ "af_packet", open_af_packet, { 0 }, "", IBV_MTU_1024, false },
	{ "af_packet, shared queue, IPv6",
	  open_af_packet,
	  { .nb_workers = 2 },
	  JUMBO_AF_PACKET,
	  IBV_MTU_4096,
	  true },
	{ "af_packet, 2 queues",
	  open_af_packet,
	  { .nb_workers = 2 },
	  JUMBO_AF_PACKET ",qpairs=2",
	  IBV_MTU_4096,
	  false },
	{ "pcap", open_pcap, { 0 }, "", IBV_MTU_4096, false },
	{ "pcap, shared queue, IPv6",
	  open_pcap,
	  { .nb_workers = 2 },
	  ",phy_mac=1",
	  IBV_MTU_4096,
	  true },
};

static void
run_scenario(void **state)
{
	const struct scenario *scenario = *state;
	struct roce_link *links[2];

	scenario->open(scenario, links);
	run_traffic(links, scenario->ipv6, scenario->path_mtu,
		    strstr(scenario->arguments, "qpairs=") != NULL);
}

int
main(void)
{
	struct CMUnitTest tests[RTE_DIM(scenarios)];

	for (size_t i = 0; i < RTE_DIM(scenarios); i++)
		tests[i] = (struct CMUnitTest){ .name = scenarios[i].name,
						.test_func = run_scenario,
						.teardown_func = vdev_remove_all,
						.initial_state = (void *)&scenarios[i] };
	netns_enter();
	test_eal_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
