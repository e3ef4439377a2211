/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>

#include "threads/crew.h"

#define MAX_LENGTH 12000

struct transfer {
	struct end *far;
	uint32_t length;
	uint32_t key; /* of `target`, on the far device */
	uint32_t window_key;
	uint8_t source[MAX_LENGTH], target[MAX_LENGTH], echo[MAX_LENGTH];
};

static void
bind_and_post_receive(struct lcore *self __rte_unused, void *argument)
{
	struct transfer *transfer = argument;
	const struct ibv_sge sge = { (uintptr_t)transfer->target, MAX_LENGTH, transfer->key };
	const struct roce_send_wr bind = {
		.opcode = ROCE_WR_BIND_MW,
		.bind = { sge.addr, sge.length, transfer->window_key, sge.lkey, CREW_REMOTE },
	};

	require(end_execute(transfer->far, bind) == IBV_WC_SUCCESS);
	require(roce_post_recv(transfer->far->qp,
			       &(struct roce_recv_wr){ .sg_list = &sge, .num_sge = 1 }, 1) == 1);
}

static void
check_receive(struct lcore *self, void *argument)
{
	struct transfer *transfer = argument;
	struct ibv_wc wc = lcore_await(self, transfer->far->cq);
	struct roce_key_attr window;

	require(wc.status == IBV_WC_SUCCESS && wc.byte_len == transfer->length);
	require(memcmp(transfer->target, transfer->source, transfer->length) == 0);
	require(wc.invalidated_rkey == transfer->window_key);
	require(roce_key_query(self->node->dev, transfer->window_key, &window) == 0);
	require(!window.valid);
}

static void
execute(struct end *end, struct roce_send_wr wr, struct ibv_sge sge)
{
	wr.sg_list = &sge;
	wr.num_sge = 1;
	require(end_execute(end, wr) == IBV_WC_SUCCESS);
}

void
traffic_run(struct connection *connection)
{
	struct end *near = &connection->near, *far = &connection->far;
	struct lcore *self = near->owner;
	struct node *peer = self->node->peer;
	struct transfer *transfer = calloc(1, sizeof(*transfer));
	uint32_t length = 1 + prng_below(&self->seed, MAX_LENGTH);
	struct roce_mr *local =
		roce_mr_reg(self->node->pd, transfer, sizeof(*transfer), CREW_ACCESS);
	struct roce_mr *remote = roce_mr_reg(peer->pd, transfer->target, MAX_LENGTH, CREW_ACCESS);
	struct roce_mw *window = roce_mw_alloc(peer->pd, IBV_MW_TYPE_2);
	const struct ibv_sge source = { (uintptr_t)transfer->source, length, roce_mr_key(local) };
	struct ibv_sge echo = { (uintptr_t)transfer->echo, length, source.lkey };
	struct roce_send_wr wr = { .remote.addr = (uintptr_t)transfer->target };

	transfer->far = far;
	transfer->length = length;
	transfer->key = roce_mr_key(remote);
	transfer->window_key = wr.remote.rkey = ibv_inc_rkey(roce_mw_key(window));
	lcore_call(self, far->owner, bind_and_post_receive, transfer);

	prng_fill(&self->seed, transfer->source, length);
	wr.opcode = ROCE_WR_WRITE;
	execute(near, wr, source);
	wr.opcode = ROCE_WR_READ;
	execute(near, wr, echo);
	require(memcmp(transfer->echo, transfer->source, length) == 0);

	prng_fill(&self->seed, transfer->source, length);
	wr = (struct roce_send_wr){ .opcode = ROCE_WR_SEND_INV, .invalidate_rkey = wr.remote.rkey };
	execute(near, wr, source);
	lcore_call(self, far->owner, check_receive, transfer);

	wr = (struct roce_send_wr){
		.opcode = ROCE_WR_FETCH_ADD,
		.remote = { (uintptr_t)&peer->sum, roce_mr_key(peer->sum_mr), .compare_add = 1 },
	};
	echo.length = sizeof(peer->sum);
	execute(near, wr, echo);

	roce_mw_free(window);
	require(roce_mr_dereg(remote) == 0 && roce_mr_dereg(local) == 0);
	free(transfer);
}
