/* SPDX-License-Identifier: BSD-3-Clause */
#include "fuzz/ends.h"

#include <zlib.h>

#include "queue/qp.h"
#include "support/pair.h"

#define QUEUE_DEPTH 16
#define MAX_WORKERS 2
#define INLINE_SIZE 64
#define RATE_LIMIT_KBPS 100000

struct node {
	struct roce_ctx *ctx;
	struct memory memory;
	struct roce_cq *cq[MAX_WORKERS];
	struct roce_srq *srq[MAX_WORKERS];
};

static struct node nodes[NB_NODES];
static struct end ends[NB_PAIRS * NB_NODES];
static struct side sides[NB_PAIRS * NB_NODES]; /* what side_connect() needs of each end */

union ibv_gid
ends_group(void)
{
	struct roce_gid_attr attr;

	roce_gid_parse(network->conf.net_type == ROCE_NET_IPV4 ? "239.1.1.1" : "ff0e::101", &attr);
	return attr.gid;
}

void
ends_open(void)
{
	memset(nodes, 0, sizeof(nodes));
	memset(ends, 0, sizeof(ends));
	ledger_open();
	for (unsigned int i = 0; i < NB_NODES; i++) {
		struct node *node = &nodes[i];

		node->ctx = roce_ctx_open(network->node[i].dev);
		assert_non_null(node->ctx);
		memory_open(&node->memory, node->ctx);
		for (uint16_t worker = 0; worker < network->conf.nb_queues; worker++) {
			const struct roce_cq_conf cq = { MAX_REQUESTS, worker, .extended = i == 0 };
			const struct roce_srq_conf srq = { { QUEUE_DEPTH, REQUEST_SGES, 0 },
							   .worker = worker };

			node->cq[worker] = roce_cq_create(node->ctx, &cq);
			node->srq[worker] = roce_srq_create(node->memory.pd, &srq);
			assert_non_null(node->cq[worker]);
			assert_non_null(node->srq[worker]);
		}
	}
}

uint64_t
ends_serve(void)
{
	for (struct node *node = nodes; node < nodes + NB_NODES; node++) {
		struct roce_event event;
		struct roce_wc done;

		for (uint16_t worker = 0; worker < network->conf.nb_queues; worker++)
			while (roce_cq_poll_ex(node->cq[worker], &done, 1) != 0)
				ledger_complete(&done);
		/* A CQ has room for every request, so only one that completes twice fills it. */
		while (roce_event_poll(node->ctx, &event, 1) != 0)
			assert_int_not_equal(event.type, IBV_EVENT_CQ_ERR);
		memory_review(&node->memory);
	}
	return ROCE_NEVER;
}

void
end_set_state(struct end *end, enum ibv_qp_state state)
{
	struct side *side = &sides[end - ends];
	enum ibv_qp_state now = side_state(side);
	const struct ibv_qp_attr attr = { .qp_state = state };

	if (state == IBV_QPS_ERR || state == IBV_QPS_SQD ||
	    (state == IBV_QPS_RTS && now >= IBV_QPS_SQD && now != IBV_QPS_ERR)) {
		roce_qp_modify(end->qp, &attr, IBV_QP_STATE);
		return;
	}
	if (state <= now) {
		ends_serve();
		side_set_state(side, IBV_QPS_RESET);
		ledger_discard(end->qp);
	}
	if (state != IBV_QPS_RESET)
		side_connect(side, RTE_MIN(state, (enum ibv_qp_state)IBV_QPS_RTS));
}

static void
create_end(struct end *end, const struct pair_shape *shape)
{
	static const enum roce_qp_type types[] = { ROCE_QPT_RC, ROCE_QPT_UC, ROCE_QPT_UD,
						   ROCE_QPT_GSI, ROCE_QPT_RC };
	unsigned int number = end - ends, index = number % NB_NODES;
	enum roce_qp_type type = PICK(types, shape->type);
	uint16_t worker = type != ROCE_QPT_GSI && (shape->options & SECOND_WORKER)
				  ? network->conf.nb_queues - 1
				  : 0;
	struct node *node = &nodes[index];
	const struct roce_qp_conf conf = {
		.type = type,
		.send_cq = node->cq[worker],
		.srq = shape->srq % 2 != 0 && type != ROCE_QPT_GSI ? node->srq[worker] : NULL,
		.cap = { QUEUE_DEPTH, QUEUE_DEPTH, REQUEST_SGES, REQUEST_SGES, INLINE_SIZE },
		.gsi_class = type == ROCE_QPT_GSI ? number / NB_NODES : 0,
	};

	*end = (struct end){ index,	    &ends[number ^ 1],
			     &node->memory, roce_qp_create(node->memory.pd, &conf),
			     conf.srq,	    .type = type };
	assert_non_null(end->qp);
	sides[number] =
		(struct side){ network, &sides[number ^ 1], index, .qp = end->qp, .type = type };
}

static void
address_end(struct end *end, const struct pair_shape *shape)
{
	static const enum ibv_mtu mtus[] = { IBV_MTU_1024, IBV_MTU_256, IBV_MTU_4096 };
	static const uint32_t psns[] = { 0, 0xfffffd, 0x7ffffe };
	static const uint8_t depths[] = { 4, 1, 16, 0 }, timeouts[] = { 10, 0, 1, 18 };
	static const uint8_t retries[] = { 7, 0, 1, 2 };
	struct ibv_qp_attr *attr = &sides[end - ends].attr;

	*attr = (struct ibv_qp_attr){
		.path_mtu = PICK(mtus, shape->mtu),
		.qkey = end->type == ROCE_QPT_GSI ? ROCE_GSI_QKEY : QKEY,
		.rq_psn = PICK(psns, shape->psn),
		.sq_psn = PICK(psns, shape->psn),
		.dest_qp_num = roce_qp_num(end->peer->qp),
		.qp_access_flags =
			IBV_ACCESS_REMOTE_ATOMIC |
			(shape->options & NO_REMOTE_WRITE ? 0 : IBV_ACCESS_REMOTE_WRITE) |
			(shape->options & NO_REMOTE_READ ? 0 : IBV_ACCESS_REMOTE_READ),
		.ah_attr = vnet_ah_attr(network, end->peer->node),
		.max_rd_atomic = PICK(depths, shape->depths),
		.max_dest_rd_atomic = PICK(depths, shape->depths / 4),
		.min_rnr_timer = 1,
		.port_num = ROCE_PORT_NUM,
		.timeout = PICK(timeouts, shape->timers),
		.retry_cnt = PICK(retries, shape->timers / 4),
		.rnr_retry = PICK(retries, shape->timers / 16),
	};
	end->mtu = 128u << attr->path_mtu;
	if (end->type == ROCE_QPT_UD || end->type == ROCE_QPT_GSI) {
		struct ibv_ah_attr to = attr->ah_attr;

		end->ah[0] = roce_ah_create(end->memory->pd, &to);
		to.grh.dgid = ends_group();
		end->ah[1] = roce_ah_create(end->memory->pd, &to);
		assert_non_null(end->ah[0]);
		assert_non_null(end->ah[1]);
		if (end->type == ROCE_QPT_UD && !(shape->options & NO_GROUP))
			assert_int_equal(roce_mcast_attach(end->qp, &to.grh.dgid), 0);
	}
}

static void
destroy_end(struct end *end)
{
	union ibv_gid group = ends_group();

	if (end->qp == NULL)
		return;
	ends_serve();
	if (end->type == ROCE_QPT_UD)
		roce_mcast_detach(end->qp, &group);
	assert_int_equal(roce_qp_destroy(end->qp), 0);
	ledger_discard(end->qp);
	for (size_t i = 0; i < RTE_DIM(end->ah); i++)
		if (end->ah[i] != NULL)
			roce_ah_destroy(end->ah[i]);
	end->qp = NULL;
}

void
ends_reshape(unsigned int number, const struct pair_shape *shape)
{
	static const enum ibv_qp_state states[] = { IBV_QPS_RTS, IBV_QPS_RTR, IBV_QPS_INIT };
	struct end *pair = &ends[number % RTE_DIM(ends) / NB_NODES * NB_NODES];

	for (unsigned int i = 0; i < NB_NODES; i++) {
		destroy_end(&pair[i]);
		create_end(&pair[i], shape);
	}
	for (unsigned int i = 0; i < NB_NODES; i++) {
		address_end(&pair[i], shape);
		end_set_state(&pair[i], i == 0 ? PICK(states, shape->state) : IBV_QPS_RTS);
		if (shape->options & RATE_LIMITED)
			roce_qp_modify(pair[i].qp,
				       &(struct ibv_qp_attr){ .rate_limit = RATE_LIMIT_KBPS },
				       IBV_QP_RATE_LIMIT);
	}
}

struct end *
end_get(unsigned int number)
{
	if (PICK(ends, number).qp == NULL)
		ends_reshape(number, &(struct pair_shape){ 0 });
	return &PICK(ends, number);
}

uint32_t
ends_fingerprint(unsigned int node)
{
	uint32_t sum = ledger_completions();

	for (unsigned int i = node; i < RTE_DIM(ends); i += NB_NODES)
		if (ends[i].qp != NULL)
			sum = crc32(sum, (const void *)ends[i].qp, sizeof(struct roce_qp));
	return sum;
}

void
ends_close(void)
{
	for (struct end *end = ends; end < ends + RTE_DIM(ends); end++) {
		if (end->qp == NULL)
			continue;
		/* The other end is destroyed as it is. */
		if (end->node == 0 && side_state(&sides[end - ends]) != IBV_QPS_RESET) {
			end_set_state(end, IBV_QPS_ERR);
			ends_serve();
			assert_false(ledger_is_waiting(end->qp));
		}
		destroy_end(end);
	}
	for (struct node *node = nodes; node < nodes + NB_NODES; node++) {
		for (uint16_t worker = 0; worker < network->conf.nb_queues; worker++) {
			assert_int_equal(roce_srq_destroy(node->srq[worker]), 0);
			assert_int_equal(roce_cq_destroy(node->cq[worker]), 0);
			ledger_discard(node->srq[worker]);
		}
		memory_close(&node->memory);
		roce_ctx_close(node->ctx);
	}
	ledger_close();
}
