/* SPDX-License-Identifier: BSD-3-Clause */

/* Holds each completion, and at the end all memory, against the model. */

#include <stdlib.h>

#include "sim.h"

static const enum ibv_wc_opcode send_opcodes[] = {
	[ROCE_WR_WRITE] = IBV_WC_RDMA_WRITE,	[ROCE_WR_WRITE_IMM] = IBV_WC_RDMA_WRITE,
	[ROCE_WR_SEND] = IBV_WC_SEND,		[ROCE_WR_SEND_IMM] = IBV_WC_SEND,
	[ROCE_WR_SEND_INV] = IBV_WC_SEND,	[ROCE_WR_READ] = IBV_WC_RDMA_READ,
	[ROCE_WR_READ_INV] = IBV_WC_RDMA_READ,	[ROCE_WR_CMP_SWAP] = IBV_WC_COMP_SWAP,
	[ROCE_WR_FETCH_ADD] = IBV_WC_FETCH_ADD, [ROCE_WR_LOCAL_INV] = IBV_WC_LOCAL_INV,
	[ROCE_WR_BIND_MW] = IBV_WC_BIND_MW,	[ROCE_WR_REG_MR] = ROCE_WC_REG_MR,
};

static void
check_signatures(const struct view *view)
{
	struct roce_sig_status status;

	if (view->kind != VIEW_SIGNATURE)
		return;
	assert_int_equal(roce_sig_status(view->mr, &status), 0);
	assert_int_equal(status.error == ROCE_SIG_OK ? 0 : status.block + 1, view->bad_block);
}

static void
check_invalidated(struct view *view)
{
	struct roce_key_attr key;

	assert_int_equal(roce_key_query(view->span.node->dev, view->sges[0].lkey, &key), 0);
	assert_false(key.valid);
	view_free(view);
}

/* The request has completed, by a completion of its own or by a later one's. */
static void
finish(struct op *op)
{
	op->finished = true;
	if (op->ledger_version != 0)
		order_check_ledger(op);
	span_check(&op->local.span);
	if (op->end->type == ROCE_QPT_RC && !op->in_arena)
		span_check(&op->remote.span);
	check_signatures(&op->local);
	check_signatures(&op->remote);
	if (op->invalidates != NULL)
		check_invalidated(op->invalidates);
	if (op->peer_retires)
		workload_retire_remote(op);
	if (op->enables != NULL)
		workload_submit(op->enables);
}

static void
check_send(struct end *end, const struct ibv_wc *wc)
{
	struct op *op;

	assert_int_not_equal(end->state, END_DRAINED);
	do {
		assert_true(end->nb_posted-- > 0);
		op = STAILQ_FIRST(&end->queue);
		STAILQ_REMOVE_HEAD(&end->queue, in_queue);
		assert_int_equal(op->wr.wr_id == wc->wr_id, !!(op->wr.flags & IBV_SEND_SIGNALED));
		finish(op);
	} while (op->wr.wr_id != wc->wr_id);
	assert_int_equal(wc->opcode, send_opcodes[op->wr.opcode]);
	if (op_fetches(op))
		assert_int_equal(wc->byte_len, op->length);
}

static uint32_t
prefix_size(const struct end *end)
{
	return end->type == ROCE_QPT_UD ? ROCE_GRH_SIZE : 0;
}

static bool
describes(const struct ibv_wc *wc, const struct op *op)
{
	uint8_t opcode = op->wr.opcode;
	unsigned int flags = op->end->type == ROCE_QPT_UD ? IBV_WC_GRH : 0;

	if (opcode != ROCE_WR_SEND)
		flags |= opcode == ROCE_WR_SEND_INV ? IBV_WC_WITH_INV : IBV_WC_WITH_IMM;
	return wc->opcode == (op_writes(op) ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV) &&
	       wc->wc_flags == flags && wc->byte_len == prefix_size(op->end) + op->length &&
	       (opcode == ROCE_WR_SEND || wc->imm_data == op->wr.imm_data) &&
	       (op->end->type != ROCE_QPT_UD || wc->src_qp == roce_qp_num(op->end->qp));
}

/* Finds the message that an unreliable QP received. Of equal ones, it takes the least delivered. */
static struct delivery *
identify(struct end *end, const struct ibv_wc *wc, const uint8_t *received)
{
	struct delivery *delivery, *best = NULL;

	STAILQ_FOREACH(delivery, &end->inbox, next) {
		const struct op *op = delivery->op;

		if (describes(wc, op) && (best == NULL || delivery->count < best->count) &&
		    (op_writes(op) ||
		     memcmp(received + prefix_size(end), op->data, op->length) == 0))
			best = delivery;
	}
	if (best == NULL)
		fail_msg("QP %#x received %u bytes that nobody sent", wc->qp_num, wc->byte_len);
	return best;
}

static void
check_receive(struct end *end, const struct ibv_wc *wc)
{
	struct recv *recv = (void *)(uintptr_t)wc->wr_id;
	const struct span *span = &recv->view.span;
	struct delivery *delivery = end->next_delivery;
	uint8_t *received = zalloc(span->length);
	const struct op *op;

	assert_ptr_equal(recv->queue, end->recv_queue);
	assert_false(recv->done);
	recv->done = true;
	recv->queue->nb_posted--;
	span_read(span, end->node->heap, received);
	if (end->type == ROCE_QPT_UD || (end->type == ROCE_QPT_UC && world.lossy)) {
		delivery = identify(end, wc, received);
	} else {
		assert_non_null(delivery);
		assert_true(describes(wc, delivery->op));
		end->next_delivery = STAILQ_NEXT(delivery, next);
	}
	/* The network makes at most one copy of a frame. */
	assert_true(++delivery->count <= (world.lossy ? 2 : 1));
	op = delivery->op;
	if (end->type == ROCE_QPT_RC)
		order_check_earlier_writes(op);

	/* A UC receive may hold the remains of a message that was cut short. */
	if (end->type == ROCE_QPT_UC && world.lossy)
		span_accept(span);
	if (op_writes(op)) {
		span_expect(&op->remote.span, op->data, op->remote.span.length);
		span_check(&op->remote.span);
	} else {
		assert_true(wc->byte_len <= span->length);
		memcpy(received + prefix_size(end), op->data, op->length);
		span_expect(span, received, wc->byte_len);
	}
	span_check(span);
	free(received);
	coverage.receives[end->type - ROCE_QPT_RC]++;
}

void
check_completions(struct node *node)
{
	for (unsigned int i = 0; i < world.net->conf.nb_queues; i++) {
		struct roce_wc wc;

		while (roce_cq_poll_ex(node->cqs[i], &wc, 1) == 1) {
			struct end *end = roce_qp_user(wc.qp);

			assert_int_equal(wc.wc.status, IBV_WC_SUCCESS);
			assert_int_equal(wc.wc.qp_num, roce_qp_num(end->qp));
			if (wc.wc.opcode & IBV_WC_RECV)
				check_receive(end, &wc.wc);
			else
				check_send(end, &wc.wc);
			world.last_progress = world.net->now;
		}
	}
}

/* A UC WRITE lands as whole packets from its start, and all of it if nothing is lost. */
static void
expect_uc_write(const struct op *op)
{
	const struct span *span = &op->remote.span;
	uint8_t *found = zalloc(span->length);
	uint32_t landed = world.lossy ? 0 : span->length;

	span_read(span, span->node->heap, found);
	while (landed < span->length) {
		uint32_t size = RTE_MIN(op->end->mtu, span->length - landed);

		if (memcmp(found + landed, op->data + landed, size) != 0)
			break;
		landed += size;
	}
	span_expect(span, op->data, landed);
	free(found);
}

static void
check_deliveries(const struct end *end)
{
	const struct delivery *delivery;
	const struct recv *recv;

	if (end->type == ROCE_QPT_RC || !world.lossy) {
		STAILQ_FOREACH(delivery, &end->inbox, next)
			assert_int_equal(delivery->count, 1);
	} else if (end->type == ROCE_QPT_UC) {
		STAILQ_FOREACH(recv, &end->recv_queue->all, next)
			if (!recv->done)
				span_accept(&recv->view.span);
	}
}

void
check_end_of_run(void)
{
	const struct op *op;

	STAILQ_FOREACH(op, &world.ops, in_world)
		if (op->end->type == ROCE_QPT_UC && op_writes(op))
			expect_uc_write(op);
	for (unsigned int i = 0; i < world.nb_ends; i++)
		check_deliveries(&world.ends[i]);
	for (unsigned int i = 0; i < world.net->conf.nb_nodes; i++)
		heap_check(&world.nodes[i], 0, world.nodes[i].used);
}
