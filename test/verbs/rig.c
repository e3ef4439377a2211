/* SPDX-License-Identifier: BSD-3-Clause */
#include <poll.h>
#include <sched.h>
#include <time.h>

#include "rig.h"

#define REMOTE_ACCESS (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC)

struct ibv_context *
rig_open_device(void)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	struct ibv_context *context;

	assert_non_null(list);
	context = ibv_open_device(list[0]);
	ibv_free_device_list(list);
	return context;
}

void
rig_open(struct rig *rig)
{
	*rig = (struct rig){ .context = rig_open_device() };
	assert_non_null(rig->context);
	rig->pd = ibv_alloc_pd(rig->context);
	assert_non_null(rig->pd);
	rig->channel = ibv_create_comp_channel(rig->context);
	assert_non_null(rig->channel);
	rig->cq_ex = ibv_create_cq_ex(
		rig->context,
		&(struct ibv_cq_init_attr_ex){
			.cqe = 4 * RIG_DEPTH,
			.cq_context = rig,
			.channel = rig->channel,
			.wc_flags = IBV_WC_STANDARD_FLAGS | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP,
		});
	assert_non_null(rig->cq_ex);
	rig->cq = ibv_cq_ex_to_cq(rig->cq_ex);
	rig->mr = ibv_reg_mr(rig->pd, rig->words, sizeof(rig->words),
			     IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND | REMOTE_ACCESS |
				     IBV_ACCESS_RELAXED_ORDERING);
	assert_non_null(rig->mr);
	assert_int_equal(ibv_query_gid(rig->context, 1, 0, &rig->gid), 0);
}

struct ibv_qp *
rig_qp(struct rig *rig, enum ibv_qp_type type, struct ibv_srq *srq, uint64_t operations)
{
	struct ibv_qp_init_attr_ex init = {
		.send_cq = rig->cq,
		.recv_cq = rig->cq,
		.srq = srq,
		.cap = { RIG_DEPTH, RIG_DEPTH, 2, 2, RIG_INLINE },
		.qp_type = type,
		.comp_mask =
			IBV_QP_INIT_ATTR_PD | (operations ? IBV_QP_INIT_ATTR_SEND_OPS_FLAGS : 0),
		.pd = rig->pd,
		.send_ops_flags = operations,
	};
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.port_num = 1,
		.qkey = RIG_QKEY,
		.qp_access_flags = REMOTE_ACCESS,
	};
	int mask = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
		   (type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
	struct ibv_qp *qp = ibv_create_qp_ex(rig->context, &init);

	assert_non_null(qp);
	assert_int_equal(ibv_modify_qp(qp, &attr, mask), 0);
	return qp;
}

void
rig_connect(struct ibv_qp *qp, const union ibv_gid *gid, uint32_t qp_num)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_RTR,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = qp_num,
		.ah_attr = { .grh.dgid = *gid, .is_global = 1, .port_num = 1 },
		.max_rd_atomic = 4,
		.max_dest_rd_atomic = 4,
		.min_rnr_timer = 12,
		.timeout = 18,
		.retry_cnt = 7,
		.rnr_retry = 7,
	};
	int to_rtr = IBV_QP_STATE, to_rts = IBV_QP_STATE | IBV_QP_SQ_PSN;

	if (qp->qp_type == IBV_QPT_RC) {
		to_rtr |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
			  IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
		to_rts |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			  IBV_QP_MAX_QP_RD_ATOMIC;
	}
	assert_int_equal(ibv_modify_qp(qp, &attr, to_rtr), 0);
	attr.qp_state = IBV_QPS_RTS;
	assert_int_equal(ibv_modify_qp(qp, &attr, to_rts), 0);
}

struct ibv_sge
rig_word(const struct rig *rig, unsigned int index)
{
	return (struct ibv_sge){ (uintptr_t)&rig->words[index], sizeof(uint64_t), rig->mr->lkey };
}

void
rig_post_recv(struct rig *rig, struct ibv_qp *qp, unsigned int word)
{
	struct ibv_sge sge = rig_word(rig, word);
	struct ibv_recv_wr wr = { .wr_id = word, .sg_list = &sge, .num_sge = 1 }, *bad;

	if (qp->qp_type == IBV_QPT_UD)
		sge.length += sizeof(struct ibv_grh);
	assert_int_equal(qp->srq != NULL ? ibv_post_srq_recv(qp->srq, &wr, &bad)
					 : ibv_post_recv(qp, &wr, &bad),
			 0);
}

void
rig_post(struct rig *rig, struct ibv_qp *qp, enum ibv_wr_opcode opcode, unsigned int word,
	 uint64_t address, uint32_t rkey)
{
	struct ibv_sge sge = rig_word(rig, word);
	struct ibv_send_wr *bad, wr = {
		.wr_id = word,
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = opcode,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.rdma = { address, rkey },
	};

	assert_int_equal(ibv_post_send(qp, &wr, &bad), 0);
}

static void
be_patient(time_t start)
{
	assert_true(time(NULL) - start < RIG_PATIENCE_MS / 1000);
	sched_yield();
}

struct ibv_wc
rig_complete(struct rig *rig, enum ibv_wc_status status)
{
	time_t start = time(NULL);
	struct ibv_wc wc;
	int count;

	while ((count = ibv_poll_cq(rig->cq, 1, &wc)) == 0)
		be_patient(start);
	assert_int_equal(count, 1);
	assert_int_equal(wc.status, status);
	return wc;
}

void
rig_await_word(const uint64_t *word, uint64_t value)
{
	time_t start = time(NULL);

	while (__atomic_load_n(word, __ATOMIC_ACQUIRE) != value)
		be_patient(start);
}

bool
rig_readable(int fd, int patience_ms)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, patience_ms) == 1;
}
