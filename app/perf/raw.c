/* SPDX-License-Identifier: BSD-3-Clause */
#include "raw.h"

#include <rte_eth_ring.h>
#include <rte_ethdev.h>

#include "app_eal.h"
#include "fail.h"
#include "raw_path.h"

#define POOL_SIZE 8191
#define POOL_CACHE 256
#define MBUF_ROOM 4352
#define RING_SIZE 4096
#define DESCRIPTORS 1024
#define WIDE_FROM 128 /* 512-bit vectors only slow a smaller payload down. */

struct raw {
	struct engine engine;
	const struct raw_path *path;
	struct rte_ring *rings[2];
	uint64_t seed;
	struct raw_end responder;
	struct raw_end requester;
};

static const struct raw_path *
fastest_path(size_t payload __rte_unused)
{
#ifdef RTE_ARCH_X86_64
	if (__builtin_cpu_supports("vpclmulqdq") && __builtin_cpu_supports("avx2")) {
		if (!__builtin_cpu_supports("avx512vl") || !__builtin_cpu_supports("avx512bw"))
			return &raw_path_256;
		return payload >= WIDE_FROM ? &raw_path_512 : &raw_path_256_ternary;
	}
	if (__builtin_cpu_supports("pclmul"))
		return &raw_path_128;
#endif
	FAIL("the ceiling needs an x86-64 CPU with PCLMULQDQ");
}

/* A message is cut into as many packets as RDMA would use, all of one length. */
static void
end_open(struct raw_end *end, const struct workload *load)
{
	struct plan plan = workload_plan(load);
	size_t share = (workload_room(load) + plan.packets - 1) / plan.packets;
	size_t payload = RTE_ALIGN_CEIL(share, RAW_GRAIN);

	*end = (struct raw_end){
		.pool = end->pool,
		.port = end->port,
		.latency = load->latency,
		.packets = plan.packets,
		.buffers = { .slots = plan.slots * plan.packets,
			     .size = payload,
			     .stride = payload },
	};
	buffers_alloc(&end->buffers, load->offset);
}

static void
raw_open(struct engine *engine, const struct workload *load)
{
	struct raw *raw = container_of(engine, struct raw, engine);

	end_open(&raw->requester, load);
	end_open(&raw->responder, load);
	raw->path = fastest_path(raw->requester.buffers.size);
	raw->path->init();
}

static void
raw_prepare(struct engine *engine, uint64_t seed)
{
	struct raw *raw = container_of(engine, struct raw, engine);

	partner_assign((struct job){ 0 });
	raw->seed = seed;
	raw->requester.psn = raw->responder.psn = 0;
	buffers_fill(&raw->requester.buffers, seed);
	buffers_fill(&raw->responder.buffers, ~seed);
	partner_assign((struct job){ raw->path->respond, &raw->responder });
}

static void
raw_run(struct engine *engine, struct run *run)
{
	struct raw *raw = container_of(engine, struct raw, engine);

	raw->path->request(&raw->requester, run);
}

static void
raw_verify(struct engine *engine, struct run *run)
{
	struct raw *raw = container_of(engine, struct raw, engine);

	partner_assign((struct job){ 0 });
	run->frames.sent = raw->requester.psn + raw->responder.psn;
	if (!buffers_check(&raw->responder.buffers, raw->seed) ||
	    (raw->requester.latency && !buffers_check(&raw->requester.buffers, ~raw->seed)))
		FAIL("verification failed");
}

static void
raw_close(struct engine *engine)
{
	struct raw *raw = container_of(engine, struct raw, engine);

	partner_assign((struct job){ 0 });
	buffers_free(&raw->requester.buffers);
	buffers_free(&raw->responder.buffers);
}

static void
ring_pair_create(struct rte_ring *rings[2], uint16_t ports[2])
{
	static const char *const names[] = { "raw_forth", "raw_back" };

	for (int i = 0; i < 2; i++)
		rings[i] = must_have(rte_ring_create(names[i], RING_SIZE, SOCKET_ID_ANY,
						     RING_F_SP_ENQ | RING_F_SC_DEQ),
				     "create a ring");
	for (int i = 0; i < 2; i++) {
		int port = rte_eth_from_rings(names[i], &rings[i], 1, &rings[1 - i], 1,
					      rte_socket_id());

		ports[i] = must(port < 0 ? -rte_errno : port, "create a ring port");
	}
}

static void
end_attach(struct raw_end *end, uint16_t port, struct rte_mempool *pool)
{
	must(rte_eth_dev_configure(port, 1, 1, &(struct rte_eth_conf){ 0 }), "configure a port");
	must(rte_eth_rx_queue_setup(port, 0, DESCRIPTORS, SOCKET_ID_ANY, NULL, pool),
	     "set up an Rx queue");
	must(rte_eth_tx_queue_setup(port, 0, DESCRIPTORS, SOCKET_ID_ANY, NULL),
	     "set up a Tx queue");
	must(rte_eth_dev_start(port), "start a port");
	end->port = port;
	end->pool = pool;
}

struct engine *
raw_create(enum link_kind link, unsigned int timeout_ms)
{
	static struct raw raw = {
		.engine = { raw_open, raw_prepare, raw_run, raw_verify, raw_close },
	};
	struct rte_mempool *pool =
		must_have(rte_pktmbuf_pool_create_by_ops("raw", POOL_SIZE, POOL_CACHE, 0, MBUF_ROOM,
							 SOCKET_ID_ANY, "stack"),
			  "create a mempool");
	uint16_t ports[2];

	if (link == LINK_MEMIF)
		memif_pair_create(ports);
	else
		ring_pair_create(raw.rings, ports);
	end_attach(&raw.responder, ports[0], pool);
	end_attach(&raw.requester, ports[1], pool);
	for (int i = 0; i < 2; i++)
		port_await_link(ports[i], timeout_ms);
	if (link == LINK_MEMIF)
		memif_pair_warm(ports, pool);
	return &raw.engine;
}

/* app_eal_stop() closes them. */
static void
stop_ports(void *argument)
{
	const struct raw *raw = argument;

	must(rte_eth_dev_stop(raw->requester.port), "stop a port");
	must(rte_eth_dev_stop(raw->responder.port), "stop a port");
}

void
raw_destroy(struct engine *engine)
{
	struct raw *raw = container_of(engine, struct raw, engine);

	app_eal_between_interrupts(stop_ports, raw);
	rte_ring_free(raw->rings[0]);
	rte_ring_free(raw->rings[1]);
	rte_mempool_free(raw->requester.pool);
}
