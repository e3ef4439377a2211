/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>

#include "support/pair.h"
#include "support/prng.h"

#define PAGE 4096

static void
create_memory(struct side *side, size_t size)
{
	side->size = size ?: 64 * 1024;
	side->buffer = aligned_alloc(PAGE, RTE_ALIGN_CEIL(side->size, PAGE));
	assert_non_null(side->buffer);
	prng_fill(&side->net->random, side->buffer, side->size);
	side->mr = roce_mr_reg(side->pd, side->buffer, side->size, PAIR_ACCESS);
	assert_non_null(side->mr);
	side->key = roce_mr_key(side->mr);
}

static void
create_queues(struct side *side, const struct pair_conf *conf, uint16_t worker)
{
	struct roce_cq_conf cq = { .depth = conf->cq_depth, .worker = worker, .extended = true };
	struct roce_qp_conf qp = { .type = side->type, .cap = conf->cap };

	qp.cap.max_send_sge = qp.cap.max_send_sge ?: 4;
	qp.cap.max_recv_sge = qp.cap.max_recv_sge ?: 4;
	qp.cap.max_inline_data = qp.cap.max_inline_data ?: 256;
	qp.send_cq = side->cq = roce_cq_create(side->ctx, &cq);
	assert_non_null(side->cq);
	if (conf->srq) {
		struct roce_srq_conf srq = {
			.attr = { .max_wr = qp.cap.max_recv_wr, .max_sge = qp.cap.max_recv_sge },
			.worker = worker,
		};

		qp.srq = side->srq = roce_srq_create(side->pd, &srq);
		assert_non_null(side->srq);
	}
	side->qp = roce_qp_create(side->pd, &qp);
	assert_non_null(side->qp);
}

struct ibv_qp_attr
side_default_attr(const struct vnet *net, unsigned int peer_node)
{
	return (struct ibv_qp_attr){
		.port_num = ROCE_PORT_NUM,
		.qp_access_flags = PAIR_ACCESS & ~IBV_ACCESS_MW_BIND,
		.ah_attr = vnet_ah_attr(net, peer_node),
		.max_rd_atomic = 16,
		.max_dest_rd_atomic = 16,
		.min_rnr_timer = 12,
		.timeout = 14,
		.retry_cnt = 7,
		.rnr_retry = 7,
	};
}

static void
side_create(struct side *side, const struct pair_conf *conf, uint16_t worker)
{
	side->type = conf->type ?: ROCE_QPT_RC;
	side->dev = side->net->node[side->node].dev;
	side->ctx = roce_ctx_open(side->dev);
	assert_non_null(side->ctx);
	side->pd = roce_pd_alloc(side->ctx);
	assert_non_null(side->pd);
	create_memory(side, conf->size);
	create_queues(side, conf, worker);
	side->attr = side_default_attr(side->net, side->peer->node);
	side->attr.qkey = side->type == ROCE_QPT_GSI ? ROCE_GSI_QKEY : PAIR_QKEY;
	side->attr.path_mtu = conf->mtu ?: IBV_MTU_1024;
	side->attr.sq_psn = side->attr.rq_psn = conf->psn;
	if (side->type == ROCE_QPT_UD) {
		side->ah = roce_ah_create(side->pd, &side->attr.ah_attr);
		assert_non_null(side->ah);
	}
}

void
sides_create(struct vnet *net, const struct pair_conf *conf, struct side *a, unsigned int node_a,
	     struct side *b, unsigned int node_b)
{
	*a = (struct side){ .net = net, .peer = b, .node = node_a };
	*b = (struct side){ .net = net, .peer = a, .node = node_b };
	side_create(a, conf, conf->worker_a);
	side_create(b, conf, conf->worker_b);
	a->attr.dest_qp_num = roce_qp_num(b->qp);
	b->attr.dest_qp_num = roce_qp_num(a->qp);
}

void
side_free(struct side *side)
{
	free(side->buffer);
}

struct pair *
pair_create(const struct pair_conf *conf)
{
	static const struct pair_conf defaults;
	struct pair *pair = malloc(sizeof(*pair));

	assert_non_null(pair);
	conf = conf ?: &defaults;
	pair->net = vnet_open(&conf->net);
	sides_create(pair->net, conf, &pair->a, 0, &pair->b, conf->loopback ? 0 : 1);
	return pair;
}

void
pair_connect(struct pair *pair)
{
	side_connect(&pair->a, IBV_QPS_RTS);
	side_connect(&pair->b, IBV_QPS_RTS);
	vnet_settle(pair->net);
}

struct pair *
pair_open(const struct pair_conf *conf)
{
	struct pair *pair = pair_create(conf);

	pair_connect(pair);
	return pair;
}

void
pair_close(struct pair *pair)
{
	vnet_close(pair->net);
	side_free(&pair->a);
	side_free(&pair->b);
	free(pair);
}

static unsigned int
required_mask(enum roce_qp_type type, enum ibv_qp_state state)
{
	bool rc = type == ROCE_QPT_RC, connected = rc || type == ROCE_QPT_UC;

	if (state == IBV_QPS_INIT)
		return IBV_QP_PKEY_INDEX | (type == ROCE_QPT_GSI ? 0 : IBV_QP_PORT) |
		       (connected ? IBV_QP_ACCESS_FLAGS : IBV_QP_QKEY);
	if (state == IBV_QPS_RTR)
		return (connected ? IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN
				  : 0) |
		       (rc ? IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER : 0);
	return IBV_QP_SQ_PSN |
	       (rc ? IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC
		   : 0);
}

void
side_connect(struct side *side, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = side->attr;

	for (attr.qp_state = side_state(side) + 1; attr.qp_state <= state; attr.qp_state++) {
		unsigned int mask = IBV_QP_STATE | required_mask(side->type, attr.qp_state);

		assert_int_equal(roce_qp_modify(side->qp, &attr, mask), 0);
	}
}

void
side_set_state(struct side *side, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = { .qp_state = state };

	assert_int_equal(roce_qp_modify(side->qp, &attr, IBV_QP_STATE), 0);
}

enum ibv_qp_state
side_state(const struct side *side)
{
	struct ibv_qp_attr attr;

	roce_qp_query(side->qp, &attr, NULL);
	return attr.qp_state;
}

struct ibv_sge
side_sge(const struct side *side, size_t offset, uint32_t length)
{
	return (struct ibv_sge){ (uintptr_t)side->buffer + offset, length, side->key };
}

struct roce_send_wr
side_wr(struct side *side, enum roce_wr_opcode opcode, size_t offset, uint32_t length)
{
	struct roce_send_wr wr = {
		.wr_id = ++side->last_wr_id,
		.sg_list = &side->sge,
		.num_sge = 1,
		.opcode = opcode,
		.flags = IBV_SEND_SIGNALED,
	};

	side->sge = side_sge(side, offset, length);
	if (side->type == ROCE_QPT_UD) {
		wr.ud.ah = side->ah;
		wr.ud.qp_num = side->attr.dest_qp_num;
		wr.ud.qkey = PAIR_QKEY;
	} else {
		wr.remote.addr = (uintptr_t)side->peer->buffer + offset;
		wr.remote.rkey = side->peer->key;
	}
	return wr;
}

uint64_t
side_post(struct side *side, struct roce_send_wr wr)
{
	assert_int_equal(roce_post_send(side->qp, &wr, 1), 1);
	return wr.wr_id;
}

uint64_t
side_recv_sges(struct side *side, const struct ibv_sge *sges, uint16_t count)
{
	struct roce_recv_wr wr = { .wr_id = ++side->last_wr_id, .sg_list = sges, .num_sge = count };

	if (side->srq != NULL)
		assert_int_equal(roce_post_srq_recv(side->srq, &wr, 1), 1);
	else
		assert_int_equal(roce_post_recv(side->qp, &wr, 1), 1);
	return wr.wr_id;
}

uint64_t
side_recv(struct side *side, size_t offset, uint32_t length)
{
	struct ibv_sge sge = side_sge(side, offset, length);

	return side_recv_sges(side, &sge, 1);
}

struct wait {
	struct roce_cq *cq;
	struct roce_wc wc;
	struct roce_ctx *ctx;
	struct roce_event event;
};

static bool
took_wc(void *arg)
{
	struct wait *wait = arg;

	return roce_cq_poll_ex(wait->cq, &wait->wc, 1) == 1;
}

static bool
took_event(void *arg)
{
	struct wait *wait = arg;

	while (roce_event_poll(wait->ctx, &wait->event, 1) == 1) {
		enum ibv_event_type type = wait->event.type;

		if (type != IBV_EVENT_GID_CHANGE && type != IBV_EVENT_PORT_ACTIVE &&
		    type != IBV_EVENT_PORT_ERR)
			return true;
	}
	return false;
}

struct roce_wc
vnet_wait_wc(struct vnet *net, struct roce_cq *cq)
{
	struct wait wait = { .cq = cq };

	assert_true(vnet_run_until(net, took_wc, &wait, PAIR_PATIENCE));
	return wait.wc;
}

struct roce_event
vnet_wait_event(struct vnet *net, struct roce_ctx *ctx)
{
	struct wait wait = { .ctx = ctx };

	assert_true(vnet_run_until(net, took_event, &wait, PAIR_PATIENCE));
	return wait.event;
}

struct ibv_wc
side_expect_at(struct side *side, enum ibv_wc_status status, const char *file, int line)
{
	struct wait wait = { .cq = side->cq };

	_assert_true(vnet_run_until(side->net, took_wc, &wait, PAIR_PATIENCE), "no completion came",
		     file, line);
	_assert_int_equal(wait.wc.wc.status, status, file, line);
	return wait.wc.wc;
}

bool
side_is_quiet(struct side *side)
{
	struct ibv_wc wc;

	vnet_settle(side->net);
	return roce_cq_poll(side->cq, &wc, 1) == 0;
}

struct packet
side_packet(const struct side *side, uint8_t opcode, uint32_t psn)
{
	return (struct packet){
		.path = vnet_path(side->net, side->node, side->peer->node),
		.opcode = opcode,
		.pkey = ROCE_DEFAULT_PKEY,
		.dest_qp = side->attr.dest_qp_num,
		.psn = PSN(psn),
		.qkey = PAIR_QKEY,
		.source_qp = side->peer->attr.dest_qp_num,
		.addr = (uintptr_t)side->peer->buffer,
		.rkey = side->peer->key,
		.syndrome = SYNDROME_ACK,
	};
}
