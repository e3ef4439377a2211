/* SPDX-License-Identifier: BSD-3-Clause */

/* Builds a random network of devices and QPs, and takes it down again. */

#include <stdlib.h>

#include "sim.h"

#define VLAN_ID 100
#define PAGE 4096

struct world world;

/* Most faults show in a few small packets, and those cost least. */
#define LONG_RUN_ODDS 32
static const struct scale short_run = {
	.nb_actions = 50,
	.usual_mtu = IBV_MTU_256,
	.longest_blind = 1500,
	.longest_datagram = 1024,
	.arena_size = 1400,
	.most_blocks = 2,
	.huge_odds = 32,
};
static const struct scale long_run = {
	.nb_actions = 300,
	.usual_mtu = IBV_MTU_4096,
	.longest_blind = 10000,
	.longest_datagram = 4096,
	.arena_size = 8192,
	.most_blocks = 8,
	.huge_odds = 8,
};

/* Kept from run to run, because fresh pages would cost more than a run does. */
static uint8_t heaps[MAX_NODES][2][HEAP_SIZE] __rte_aligned(PAGE);

static struct roce_gid_attr
path_gid(unsigned int node, unsigned int path)
{
	return vnet_gid(node, path % 3, path < 3 ? 0 : VLAN_ID);
}

/* Group n is reached by path n. */
static union ibv_gid
group_gid(unsigned int group)
{
	static const char *const addresses[NB_GROUPS] = { "239.1.2.3", "ff0e::5" };
	struct roce_gid_attr attr;

	assert_int_equal(roce_gid_parse(addresses[group], &attr), 0);
	return attr.gid;
}

static struct ibv_ah_attr
route(unsigned int path, union ibv_gid destination)
{
	struct ibv_ah_attr attr = { .is_global = 1, .port_num = ROCE_PORT_NUM, .sl = below(8) };

	attr.grh.dgid = destination;
	attr.grh.sgid_index = path;
	attr.grh.traffic_class = below(64) << 2;
	attr.grh.flow_label = one_in(2) ? 0 : below(1 << 20);
	return attr;
}

static struct roce_ah *
create_ah(struct node *node, unsigned int path, union ibv_gid destination)
{
	struct ibv_ah_attr attr = route(path, destination);
	struct roce_ah *ah = roce_ah_create(node->pd, &attr);

	assert_non_null(ah);
	return ah;
}

static uint32_t
key_of(const struct roce_mr *mr)
{
	assert_non_null(mr);
	return roce_mr_key(mr);
}

static unsigned int
pick_features(void)
{
	return ROCE_FEATURES_ALL & ~(one_in(4) ? ROCE_FEATURE_SELECTIVE : 0) &
	       ~(one_in(4) ? ROCE_FEATURE_ECN : 0);
}

static void
build_node(struct node *node, unsigned int index)
{
	struct roce_mr_conf heap = { heaps[index][0], HEAP_SIZE, HEAP_IOVA, .access = PAIR_ACCESS };

	node->index = index;
	node->dev = world.net->node[index].dev;
	for (unsigned int path = 1; path < NB_PATHS; path++) {
		struct roce_gid_attr gid = path_gid(index, path);

		assert_int_equal(roce_gid_add(node->dev, &gid), path);
	}
	assert_int_equal(roce_dev_set_features(node->dev, pick_features()), 0);
	node->ctx = roce_ctx_open(node->dev);
	node->pd = roce_pd_alloc(node->ctx);
	node->heap = heaps[index][0];
	node->shadow = heaps[index][1];
	node->heap_key = key_of(roce_mr_reg(node->pd, node->heap, HEAP_SIZE, PAIR_ACCESS));
	node->iova_key = key_of(roce_mr_create(node->pd, &heap));
	node->null_key = key_of(roce_mr_alloc_null(node->pd));
	for (uint16_t i = 0; i < world.net->conf.nb_queues; i++) {
		struct roce_cq_conf cq = { .depth = CQ_DEPTH, .worker = i, .extended = one_in(2) };

		node->cqs[i] = roce_cq_create(node->ctx, &cq);
		assert_non_null(node->cqs[i]);
	}
}

static void
build_ahs(struct node *node, bool small_pool)
{
	for (unsigned int to = 0; to < world.net->conf.nb_nodes; to++) {
		for (unsigned int path = 0; path < NB_PATHS; path++) {
			node->ahs[to][path] = create_ah(node, path, path_gid(to, path).gid);
			/* An ARP or ND answer that finds no mbuf would outlast the short timeouts.
			 */
			if (small_pool)
				vnet_settle(world.net);
		}
	}
	for (unsigned int group = 0; group < NB_GROUPS; group++)
		node->group_ahs[group] = create_ah(node, group, group_gid(group));
}

static struct recv_queue *
shared_queue(struct end *end, uint16_t worker, uint32_t depth)
{
	struct recv_queue *queue = &end->node->srqs[worker][end->type - ROCE_QPT_RC];
	struct roce_srq_conf conf = { { depth, MAX_PIECES, 0 }, worker, queue };

	if (queue->srq == NULL) {
		queue->srq = roce_srq_create(end->node->pd, &conf);
		assert_non_null(queue->srq);
		STAILQ_INIT(&queue->all);
	}
	return queue;
}

static struct end *
create_end(enum roce_qp_type type)
{
	struct end *end = &world.ends[world.nb_ends++];
	uint16_t worker = below(world.net->conf.nb_queues);
	uint32_t recv_depth = type == ROCE_QPT_RC ? 1 + below(32) : DEEP_QUEUE;
	struct roce_qp_conf conf = { .type = type, .user = end };

	end->node = &world.nodes[below(world.net->conf.nb_nodes)];
	end->type = type;
	end->depth = 1 + below(64);
	end->recv_queue = one_in(3) ? shared_queue(end, worker, recv_depth) : &end->own_queue;
	STAILQ_INIT(&end->own_queue.all);
	STAILQ_INIT(&end->queue);
	STAILQ_INIT(&end->inbox);
	conf.send_cq = end->node->cqs[worker];
	conf.srq = end->recv_queue->srq;
	conf.cap =
		(struct ibv_qp_cap){ end->depth, recv_depth, MAX_PIECES, MAX_PIECES, INLINE_SIZE };
	conf.signal_all = end->signal_all = one_in(8);
	end->own_queue.qp = end->qp = roce_qp_create(end->node->pd, &conf);
	assert_non_null(end->qp);
	return end;
}

static void
connect_end(struct end *end, struct ibv_qp_attr attr)
{
	struct side side = { .qp = end->qp, .type = end->type, .attr = attr };

	side.attr.port_num = ROCE_PORT_NUM;
	side_connect(&side, IBV_QPS_RTS);
}

static uint32_t
pick_psn(void)
{
	return one_in(2) ? PSN(-below(300)) : below(1 << 24);
}

static void
build_connection(enum roce_qp_type type)
{
	struct end *ends[2] = { create_end(type), NULL };
	uint32_t psns[2] = { pick_psn(), 0 };
	unsigned int path = below(NB_PATHS);
	struct ibv_qp_attr attr = {
		.qp_access_flags = PAIR_ACCESS & ~IBV_ACCESS_MW_BIND,
		.retry_cnt = 7,
		.rnr_retry = 7,
	};

	ends[1] = create_end(type);
	psns[1] = pick_psn();
	attr.path_mtu = IBV_MTU_256 + below(one_in(8) ? IBV_MTU_4096 : world.scale->usual_mtu);
	attr.max_rd_atomic = attr.max_dest_rd_atomic = 1 << below(6);
	for (unsigned int i = 0; i < 2; i++) {
		struct end *end = ends[i], *peer = ends[!i];

		end->peer = peer;
		end->mtu = 128 << attr.path_mtu;
		end->arena = heap_alloc(peer->node, world.scale->arena_size, 8);
		end->ledger.nb_words = (1 + below(4)) * end->mtu / sizeof(uint32_t);
		end->ledger.offset =
			heap_alloc(peer->node, end->ledger.nb_words * sizeof(uint32_t), 8);
		order_write_ledger(end);
		attr.ah_attr = route(path, path_gid(peer->node->index, path).gid);
		attr.dest_qp_num = roce_qp_num(peer->qp);
		attr.sq_psn = psns[i];
		attr.rq_psn = psns[!i];
		/* Retries must outlast a spell of congestion. */
		attr.timeout = (world.net->conf.fabric.rate_mbps != 0 ? 9 : 6) + below(5);
		attr.min_rnr_timer = 1 + below(12);
		connect_end(end, attr);
	}
}

static void
build_datagram_end(void)
{
	struct end *end = create_end(ROCE_QPT_UD);

	end->mtu = world.scale->longest_datagram;
	connect_end(end, (struct ibv_qp_attr){ .qkey = PAIR_QKEY, .sq_psn = pick_psn() });
	for (unsigned int group = 0; group < NB_GROUPS; group++) {
		union ibv_gid gid = group_gid(group);

		end->in_group[group] = one_in(2);
		if (end->in_group[group])
			assert_int_equal(roce_mcast_attach(end->qp, &gid), 0);
	}
}

/* Rare enough that eight losses of one request in a row will not be seen. */
static void
pick_faults(struct vnet_faults *faults)
{
	faults->spare_control = true;
	faults->partial_tx = one_in(3) ? below(500) : 0;
	if (!world.lossy)
		return;
	faults->drop = one_in(4) ? 0 : below(40);
	/* Only a network that keeps frames in order lets the order of READs be checked. */
	faults->corrupt = one_in(2) ? 0 : below(10);
	if (one_in(4))
		return;
	faults->duplicate = one_in(2) ? 0 : below(one_in(4) ? 900 : 100);
	faults->reorder = one_in(2) ? 0 : below(100);
}

/* Fast ports with shallow queues, so that two senders soon overflow one. */
static void
pick_fabric(struct vnet_conf *conf)
{
	struct vnet_fabric *fabric = &conf->fabric;

	conf->nb_nodes = MAX_NODES;
	fabric->rate_mbps = 10000 + below(90000);
	fabric->tx_queue = 1 + below(128);
	fabric->buffer = 9000 + below(24000);
	fabric->ecn = one_in(2);
	fabric->kmin = below(fabric->buffer / 4);
	fabric->kmax = fabric->kmin + 1 + below(fabric->buffer / 2);
	fabric->pmax = below(100);
}

/* A long run can afford a pool of any shape. Short ones share a few. */
static void
pick_pool(struct vnet_conf *conf)
{
	static const uint16_t rooms[] = { 1024, 1087, 2048 };
	/* A pool that runs dry may cost a multicast its local copy. */
	bool small = world.lossy && one_in(4), chained = one_in(4);

	conf->keep_pools = world.scale == &short_run;
	if (chained)
		conf->mbuf_room =
			conf->keep_pools ? rooms[below(RTE_DIM(rooms))] : 1024 + below(2048);
	if (small)
		conf->pool_size = 24 + (conf->keep_pools ? 20 * below(5) : below(100));
	conf->keep_pools |= !small && !chained;
}

void
world_build(uint64_t seed)
{
	struct vnet_conf conf = {
		.seed = ~seed,
		.limits = { .max_qp = 64, .max_mr = 1024, .max_mw = 1024 },
	};

	memset(&world, 0, sizeof(world));
	world.random = seed;
	world.content = ~seed;
	world.scale = one_in(LONG_RUN_ODDS) ? &long_run : &short_run;
	STAILQ_INIT(&world.ops);
	conf.nb_nodes = 2 + below(MAX_NODES - 1);
	conf.nb_queues = one_in(2) ? 1 : 1 + below(MAX_WORKERS);
	conf.delay = 100 + below(5000);
	conf.strip_vlan = one_in(2);
	world.lossy = !one_in(4);
	if (world.lossy && one_in(6))
		pick_fabric(&conf);
	pick_pool(&conf);
	world.net = vnet_open(&conf);
	for (unsigned int i = 0; i < conf.nb_nodes; i++)
		build_node(&world.nodes[i], i);
	for (unsigned int i = 0; i < conf.nb_nodes; i++)
		build_ahs(&world.nodes[i], conf.pool_size != 0);
	for (unsigned int count = 1 + below(4); count > 0; count--)
		build_connection(ROCE_QPT_RC);
	for (unsigned int count = below(3); count > 0; count--)
		build_connection(ROCE_QPT_UC);
	for (unsigned int count = below(4); count > 0; count--)
		build_datagram_end();
	pick_faults(&world.net->faults);
	world.last_progress = world.net->now;
}

#define FREE_ALL(head, link)                      \
	while (!STAILQ_EMPTY(head)) {             \
		void *first = STAILQ_FIRST(head); \
                                                  \
		STAILQ_REMOVE_HEAD(head, link);   \
		free(first);                      \
	}

void
world_destroy(void)
{
	struct op *op;

	for (unsigned int i = 0; i < world.net->conf.nb_nodes; i++) {
		vnet_add_counters(world.nodes[i].dev, &coverage.counters);
		coverage.switch_drops += world.net->node[i].port.nb_dropped;
	}
	vnet_close(world.net);
	for (struct end *end = world.ends; end < world.ends + world.nb_ends; end++) {
		FREE_ALL(&end->inbox, next);
		FREE_ALL(&end->recv_queue->all, next);
	}
	STAILQ_FOREACH(op, &world.ops, in_world)
		free(op->data);
	FREE_ALL(&world.ops, in_world);
}
