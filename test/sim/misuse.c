/* SPDX-License-Identifier: BSD-3-Clause */

/* Ends each RC connection with a request whose key must be refused, still under the faults. */

#include <stdlib.h>

#include "sim.h"

/* A key that once served this QP, or else a good key whose range runs out or wraps round. */
static struct ibv_sge
forbidden_range(const struct end *end)
{
	const struct node *peer = end->peer->node;
	uint32_t length = 2 + below(4 * end->mtu);
	const struct op *op;

	STAILQ_FOREACH(op, &world.ops, in_world)
		if (op->end == end && op->remote.kind != VIEW_HEAP && one_in(8))
			return op->remote.sges[0];
	if (one_in(2))
		return (struct ibv_sge){ UINT64_MAX - below(length - 1), length, peer->iova_key };
	return (struct ibv_sge){ HEAP_IOVA - 1 - below(length - 1), length, peer->iova_key };
}

static void
post(struct end *end, struct roce_send_wr wr)
{
	wr.flags |= IBV_SEND_SIGNALED;
	assert_int_equal(roce_post_send(end->qp, &wr, 1), 1);
}

static void
post_rdma(struct end *end, enum roce_wr_opcode opcode, const struct view *local,
	  struct ibv_sge remote)
{
	post(end, (struct roce_send_wr){
			  .sg_list = local->sges,
			  .num_sge = local->nb_sges,
			  .opcode = opcode,
			  .remote = { .addr = remote.addr, .rkey = remote.lkey },
		  });
}

static enum ibv_wc_status
next_status(const struct end *end)
{
	struct roce_qp_conf conf;
	struct ibv_wc wc;

	roce_qp_query(end->qp, NULL, &conf);
	do
		wc = vnet_wait_wc(world.net, conf.send_cq).wc;
	while (wc.status == IBV_WC_SUCCESS && wc.opcode == IBV_WC_RECV);
	assert_int_equal(wc.qp_num, roce_qp_num(end->qp));
	return wc.status;
}

static void
expect_refusal(enum ibv_wc_status status)
{
	/* The NAK is sent once. */
	if (!world.lossy || status != IBV_WC_RETRY_EXC_ERR)
		assert_int_equal(status, IBV_WC_REM_ACCESS_ERR);
}

static void
use_forbidden_range(struct end *end)
{
	struct ibv_sge remote = forbidden_range(end);
	enum roce_wr_opcode opcode = one_in(2) ? ROCE_WR_WRITE : ROCE_WR_READ;
	struct view local = { 0 };

	view_scattered(&local, end->node, remote.length, false);
	post_rdma(end, opcode, &local, remote);
	expect_refusal(next_status(end));
	post_rdma(end, opcode, &local, remote);
	assert_int_equal(next_status(end), IBV_WC_WR_FLUSH_ERR);
	coverage.refusals++;
}

/* The request ahead of a refused one succeeds, unless its ACK and the NAK were both lost. */
static enum ibv_wc_status
second_status(const struct end *end)
{
	enum ibv_wc_status first = next_status(end), second = next_status(end);

	if (first == IBV_WC_SUCCESS)
		return second;
	assert_int_equal(first, IBV_WC_RETRY_EXC_ERR);
	assert_int_equal(second, IBV_WC_WR_FLUSH_ERR);
	return first;
}

/* A WRITE that waits behind a lost frame loses its region. No byte of it may land after that. */
static void
deregister_under_a_write(struct end *end)
{
	uint32_t length = 1 + below(4 * end->mtu);
	struct view local = { 0 }, remote = { 0 };
	enum ibv_wc_status status;
	uint8_t *data = zalloc(length);

	view_scattered(&local, end->node, length, false);
	view_create(&remote, VIEW_ZERO_BASED, end->peer->node, length);
	world.lose_next_to = end->peer;
	post(end, (struct roce_send_wr){ .opcode = ROCE_WR_WRITE });
	post_rdma(end, ROCE_WR_WRITE, &local, remote.sges[0]);
	vnet_run(world.net, below(4 * world.net->conf.delay));
	view_free(&remote);
	span_accept(&remote.span);
	status = second_status(end);
	if (status == IBV_WC_SUCCESS) {
		span_read(&local.span, end->node->shadow, data);
		span_expect(&remote.span, data, length);
	} else {
		expect_refusal(status);
		coverage.revocations++;
	}
	span_check(&remote.span);
	free(data);
}

/* A WRITE arrives while its key is good, but ahead of the lost SEND that invalidates the key. */
static void
write_after_invalidating(struct end *end)
{
	const struct recv_queue *queue = end->peer->recv_queue;
	uint32_t length = 1 + below(4 * end->mtu);
	struct view local = { 0 }, remote = { 0 };
	struct roce_send_wr activation = { 0 };
	struct roce_recv_wr receive = { 0 };

	view_scattered(&local, end->node, length, false);
	view_create(&remote, one_in(2) ? VIEW_FAST_REG : VIEW_WINDOW_2, end->peer->node, length);
	view_activation(&remote, &activation);
	post(end->peer, activation);
	assert_int_equal(next_status(end->peer), IBV_WC_SUCCESS);
	assert_int_equal(queue->srq != NULL ? roce_post_srq_recv(queue->srq, &receive, 1)
					    : roce_post_recv(queue->qp, &receive, 1),
			 1);
	world.lose_next_to = end->peer;
	post(end, (struct roce_send_wr){ .opcode = ROCE_WR_SEND_INV,
					 .invalidate_rkey = remote.sges[0].lkey });
	post_rdma(end, ROCE_WR_WRITE, &local, remote.sges[0]);
	expect_refusal(second_status(end));
	span_check(&remote.span);
	coverage.revocations++;
}

static void
misuse(struct end *end)
{
	/* The last two post two requests at once. */
	static void (*const ways[])(struct end *) = { use_forbidden_range, use_forbidden_range,
						      deregister_under_a_write,
						      write_after_invalidating };
	bool any = world.lossy && end->depth >= 2 && end->peer->state == END_RUNNING;

	ways[below(any ? RTE_DIM(ways) : 1)](end);
}

/* All other work must have completed. */
void
misuse_keys(void)
{
	for (struct end *end = world.ends; end < world.ends + world.nb_ends; end++)
		if (end->type == ROCE_QPT_RC && end < end->peer && end->state == END_RUNNING)
			misuse(end);
	vnet_settle(world.net);
}
