/* SPDX-License-Identifier: BSD-3-Clause */
#include "talk.h"
#include "support/check.h"
#include "support/prng.h"

void
talk_create(struct talker *talker, struct roce_dev *dev, uint16_t worker)
{
	struct roce_ctx *ctx = roce_ctx_open(dev);
	struct roce_pd *pd = roce_pd_alloc(ctx);
	struct roce_mr *mr = roce_mr_reg(pd, talker, sizeof(*talker),
					 IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |
						 IBV_ACCESS_REMOTE_READ);

	assert_non_null(mr);
	talker->dev = dev;
	talker->ctx = ctx;
	talker->key = roce_mr_key(mr);
	talker->cq = roce_cq_create(ctx, &(struct roce_cq_conf){ .worker = worker });
	talker->qp = roce_qp_create(pd, &(struct roce_qp_conf){ .send_cq = talker->cq });
	assert_non_null(talker->qp);
}

static void
connect_to(struct talker *talker, struct talker *peer)
{
	struct roce_qp_peer path = { .dest_qp_num = roce_qp_num(peer->qp),
				     .path_mtu = IBV_MTU_1024 };
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_SQD };
	struct roce_gid_attr gid;

	talker->peer = peer;
	assert_int_equal(roce_gid_query(peer->dev, 0, &gid), 0);
	path.dgid = gid.gid;
	assert_int_equal(roce_qp_connect(talker->qp, &path), 0);
	assert_int_equal(roce_qp_modify(talker->qp, &attr, IBV_QP_STATE), 0);
	assert_int_equal(roce_qp_modify(talker->qp, &attr, IBV_QP_STATE | IBV_QP_TIMEOUT), 0);
	attr.qp_state = IBV_QPS_RTS;
	assert_int_equal(roce_qp_modify(talker->qp, &attr, IBV_QP_STATE), 0);
}

void
talk_connect(struct talker *a, struct talker *b)
{
	connect_to(a, b);
	connect_to(b, a);
}

void
talk_start(struct talker *talker)
{
	static uint64_t seed;
	const struct ibv_sge out = { (uintptr_t)talker->source, TALK_SIZE, talker->key };
	const struct ibv_sge in = { (uintptr_t)talker->read_back, TALK_SIZE, talker->key };
	struct roce_send_wr wr = {
		.opcode = ROCE_WR_WRITE,
		.sg_list = &out,
		.num_sge = 1,
		.remote = { .addr = (uintptr_t)talker->peer->written, .rkey = talker->peer->key },
	};

	prng_fill(&seed, talker->source, TALK_SIZE);
	assert_int_equal(roce_post_send(talker->qp, &wr, 1), 1);
	wr.opcode = ROCE_WR_READ;
	wr.flags = IBV_SEND_SIGNALED;
	wr.sg_list = &in;
	assert_int_equal(roce_post_send(talker->qp, &wr, 1), 1);
}

bool
talk_is_done(struct talker *talker)
{
	struct ibv_wc wc;

	if (roce_cq_poll(talker->cq, &wc, 1) == 0)
		return false;
	assert_int_equal(wc.status, IBV_WC_SUCCESS);
	assert_memory_equal(talker->peer->written, talker->source, TALK_SIZE);
	assert_memory_equal(talker->read_back, talker->source, TALK_SIZE);
	return true;
}

uint64_t
talk_counter(struct roce_dev *dev, enum roce_counter counter)
{
	struct roce_counters counters;

	roce_dev_counters(dev, &counters);
	return counters.value[counter];
}
