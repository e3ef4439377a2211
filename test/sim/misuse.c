/* SPDX-License-Identifier: BSD-3-Clause */

/* Ends each RC connection with a request whose key must be refused, still under the faults. */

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
misuse(struct end *end)
{
	struct ibv_sge remote = forbidden_range(end);
	struct view local = { 0 };
	struct roce_send_wr wr = { .sg_list = local.sges };
	struct roce_qp_conf conf;
	struct ibv_wc wc;

	roce_qp_query(end->qp, NULL, &conf);
	view_scattered(&local, end->node, remote.length, false);
	wr.num_sge = local.nb_sges;
	wr.opcode = one_in(2) ? ROCE_WR_WRITE : ROCE_WR_READ;
	wr.remote.addr = remote.addr;
	wr.remote.rkey = remote.lkey;
	assert_int_equal(roce_post_send(end->qp, &wr, 1), 1);
	wc = vnet_wait_wc(world.net, conf.send_cq).wc;
	assert_int_equal(wc.qp_num, roce_qp_num(end->qp));
	/* The NAK is sent once. */
	if (!world.lossy || wc.status != IBV_WC_RETRY_EXC_ERR)
		assert_int_equal(wc.status, IBV_WC_REM_ACCESS_ERR);

	wr.wr_id++;
	assert_int_equal(roce_post_send(end->qp, &wr, 1), 1);
	wc = vnet_wait_wc(world.net, conf.send_cq).wc;
	assert_int_equal(wc.status, IBV_WC_WR_FLUSH_ERR);
	assert_int_equal(wc.wr_id, wr.wr_id);
	coverage.refusals++;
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
