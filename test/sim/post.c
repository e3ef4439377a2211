/* SPDX-License-Identifier: BSD-3-Clause */

/* Holds requests and receives back, and posts them in bursts of any size. */

#include "sim.h"

#define MAX_BURST 8

struct op *
op_create(struct end *end, enum roce_wr_opcode opcode)
{
	struct op *op = zalloc(sizeof(*op));

	op->end = end;
	op->wr.wr_id = (uintptr_t)op;
	op->wr.opcode = opcode;
	op->wr.imm_data = prng_next(&world.content);
	if (one_in(2))
		op->wr.flags |= IBV_SEND_SIGNALED;
	if (end->type == ROCE_QPT_RC && one_in(16))
		op->wr.flags |= IBV_SEND_FENCE;
	STAILQ_INSERT_TAIL(&world.ops, op, in_world);
	return op;
}

void
op_enqueue(struct op *op)
{
	struct end *end = op->end;

	op->wr.sg_list = op->local.sges;
	op->wr.num_sge = op->local.nb_sges;
	if (op->enables != NULL)
		op->wr.flags |= IBV_SEND_SIGNALED;
	STAILQ_INSERT_TAIL(&end->queue, op, in_queue);
	end->unposted = end->unposted ?: op;
	coverage.opcodes[op->wr.opcode]++;
	coverage.bytes += op->length;
}

static void
post_receives(struct recv_queue *queue, unsigned int most)
{
	for (; queue->unposted != NULL && most > 0; most--) {
		struct recv *recv = queue->unposted;
		struct roce_recv_wr wr = { (uintptr_t)recv, recv->view.sges, recv->view.nb_sges };

		if ((queue->srq != NULL ? roce_post_srq_recv(queue->srq, &wr, 1)
					: roce_post_recv(queue->qp, &wr, 1)) == 0) {
			assert_int_equal(rte_errno, ENOMEM);
			return;
		}
		queue->unposted = STAILQ_NEXT(recv, next);
		queue->nb_posted++;
	}
}

static uint32_t
receive_size(const struct op *op, const struct end *receiver)
{
	if (receiver->type == ROCE_QPT_UD)
		return ROCE_GRH_SIZE + receiver->mtu;
	if (receiver->type == ROCE_QPT_UC || receiver->recv_queue->srq != NULL)
		return world.scale->longest_blind;
	return (op_writes(op) ? 0 : op->length) + (one_in(2) ? 0 : below(100));
}

/* Notes that `op` will use up a receive of `receiver`'s, and provides one. */
void
op_address_to(struct op *op, struct end *receiver)
{
	struct recv_queue *queue = receiver->recv_queue;
	struct delivery *delivery = zalloc(sizeof(*delivery));
	struct recv *recv = zalloc(sizeof(*recv));
	bool reliable = receiver->type == ROCE_QPT_RC;

	delivery->op = op;
	STAILQ_INSERT_TAIL(&receiver->inbox, delivery, next);
	receiver->next_delivery = receiver->next_delivery ?: delivery;

	recv->queue = queue;
	view_scattered(&recv->view, receiver->node, receive_size(op, receiver), reliable);
	STAILQ_INSERT_TAIL(&queue->all, recv, next);
	queue->unposted = queue->unposted ?: recv;
	/* RC's receives come late, so that it meets RNR. */
	if (!reliable || one_in(2))
		post_receives(queue, UINT32_MAX);
}

static void
post_sends(struct end *end, unsigned int most)
{
	struct roce_send_wr burst[MAX_BURST];
	unsigned int count = 0;

	for (struct op *op = end->unposted;
	     op != NULL && count < most && end->nb_posted < end->depth;
	     op = STAILQ_NEXT(op, in_queue)) {
		/* A full queue must hold a request that completes. */
		if (++end->nb_posted == end->depth || end->signal_all)
			op->wr.flags |= IBV_SEND_SIGNALED;
		order_posted(op);
		burst[count] = op->wr;
		if (end->signal_all)
			burst[count].flags &= ~IBV_SEND_SIGNALED;
		count++;
	}
	if (count > 0)
		assert_int_equal(roce_post_send(end->qp, burst, count), count);
	for (; count > 0; count--, end->unposted = STAILQ_NEXT(end->unposted, in_queue))
		if (end->unposted->wr.flags & IBV_SEND_INLINE)
			span_scribble(&end->unposted->local.span);
}

void
post_some(struct end *end)
{
	if (end->unposted != NULL && one_in(2))
		post_sends(end, 1 + below(MAX_BURST));
	if (end->recv_queue->unposted != NULL && one_in(32))
		post_receives(end->recv_queue, 1 + below(MAX_BURST));
}
