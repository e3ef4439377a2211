/* SPDX-License-Identifier: BSD-3-Clause */
/* The ibv_wr_* interface: requests are gathered, then posted all together or not at all. */

#include "objects.h"
#include "progress.h"

#define UD_OPERATIONS (IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM)
#define UC_OPERATIONS                                                                     \
	(UD_OPERATIONS | IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM | \
	 IBV_QP_EX_WITH_LOCAL_INV | IBV_QP_EX_WITH_BIND_MW)
#define RC_OPERATIONS                                                                   \
	(UC_OPERATIONS | IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP | \
	 IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD | IBV_QP_EX_WITH_SEND_WITH_INV)

struct verbs_batch {
	pthread_mutex_t lock; /* held from ibv_wr_start() to its end */
	struct ibv_qp_cap cap;
	uint32_t count;
	int error; /* the first, as a negative errno */
	uint32_t stride; /* of `sges`: a request's SGEs, or one SGE and its inline data */
	struct ibv_sge *sges;
	struct roce_send_wr requests[];
};

static struct verbs_batch *
batch_of(struct ibv_qp_ex *qp)
{
	return verbs_qp(&qp->qp_base)->batch;
}

static void
fail(struct verbs_batch *batch, int error)
{
	if (batch->error == 0)
		batch->error = error;
}

/* A request beyond the queue's depth fails the batch, and overwrites its last. */
static struct roce_send_wr *
add(struct ibv_qp_ex *qp, enum roce_wr_opcode opcode)
{
	struct verbs_batch *batch = batch_of(qp);
	struct roce_send_wr *wr;

	if (likely(batch->count < batch->cap.max_send_wr))
		batch->count++;
	else
		fail(batch, -ENOMEM);
	wr = &batch->requests[batch->count - 1];
	*wr = (struct roce_send_wr){
		.wr_id = qp->wr_id,
		.opcode = opcode,
		.flags = RTE_MIN(qp->wr_flags, 0xffu) & ~IBV_SEND_INLINE,
	};
	return wr;
}

/* The request that a setter applies to. */
static struct roce_send_wr *
last(struct verbs_batch *batch)
{
	if (likely(batch->count != 0))
		return &batch->requests[batch->count - 1];
	fail(batch, ROCE_REFUSE(EINVAL, "post: ibv_wr_set_* comes before any operation"));
	return batch->requests;
}

static struct ibv_sge *
sges_of(struct verbs_batch *batch, const struct roce_send_wr *wr)
{
	return batch->sges + (wr - batch->requests) * batch->stride;
}

static struct roce_send_wr *
add_remote(struct ibv_qp_ex *qp, enum roce_wr_opcode opcode, uint32_t rkey, uint64_t addr)
{
	struct roce_send_wr *wr = add(qp, opcode);

	wr->remote.addr = addr;
	wr->remote.rkey = rkey;
	return wr;
}

static void
wr_cmp_swap(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t addr, uint64_t compare, uint64_t swap)
{
	struct roce_send_wr *wr = add_remote(qp, ROCE_WR_CMP_SWAP, rkey, addr);

	wr->remote.compare_add = compare;
	wr->remote.swap = swap;
}

static void
wr_fetch_add(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t addr, uint64_t addend)
{
	add_remote(qp, ROCE_WR_FETCH_ADD, rkey, addr)->remote.compare_add = addend;
}

static void
wr_bind_mw(struct ibv_qp_ex *qp, struct ibv_mw *mw, uint32_t rkey,
	   const struct ibv_mw_bind_info *info)
{
	add(qp, ROCE_WR_BIND_MW)->bind = verbs_bind_type_2(mw, rkey, info);
}

static void
wr_local_inv(struct ibv_qp_ex *qp, uint32_t rkey)
{
	add(qp, ROCE_WR_LOCAL_INV)->invalidate_rkey = rkey;
}

static void
wr_read(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t addr)
{
	add_remote(qp, ROCE_WR_READ, rkey, addr);
}

static void
wr_write(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t addr)
{
	add_remote(qp, ROCE_WR_WRITE, rkey, addr);
}

static void
wr_write_imm(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t addr, __be32 imm_data)
{
	add_remote(qp, ROCE_WR_WRITE_IMM, rkey, addr)->imm_data = imm_data;
}

static void
wr_send(struct ibv_qp_ex *qp)
{
	add(qp, ROCE_WR_SEND);
}

static void
wr_send_imm(struct ibv_qp_ex *qp, __be32 imm_data)
{
	add(qp, ROCE_WR_SEND_IMM)->imm_data = imm_data;
}

static void
wr_send_inv(struct ibv_qp_ex *qp, uint32_t rkey)
{
	add(qp, ROCE_WR_SEND_INV)->invalidate_rkey = rkey;
}

static void
wr_set_ud_addr(struct ibv_qp_ex *qp, struct ibv_ah *ah, uint32_t qp_num, uint32_t qkey)
{
	struct roce_send_wr *wr = last(batch_of(qp));

	wr->ud.ah = ah != NULL ? verbs_ah(ah)->native : NULL;
	wr->ud.qp_num = qp_num;
	wr->ud.qkey = qkey;
}

static void
wr_set_sge_list(struct ibv_qp_ex *qp, size_t count, const struct ibv_sge *list)
{
	struct verbs_batch *batch = batch_of(qp);
	struct roce_send_wr *wr = last(batch);
	struct ibv_sge *sges = sges_of(batch, wr);

	if (unlikely(count > batch->cap.max_send_sge)) {
		fail(batch, ROCE_REFUSE(EINVAL, "post: %zu SGEs exceed the QP's max_send_sge of %u",
					count, batch->cap.max_send_sge));
		return;
	}
	for (size_t i = 0; i < count; i++)
		sges[i] = list[i];
	wr->sg_list = sges;
	wr->num_sge = count;
}

static void
wr_set_sge(struct ibv_qp_ex *qp, uint32_t lkey, uint64_t addr, uint32_t length)
{
	wr_set_sge_list(qp, 1, &(struct ibv_sge){ addr, length, lkey });
}

/* The buffers are the caller's again on return, so the batch keeps a copy. */
static void
wr_set_inline_data_list(struct ibv_qp_ex *qp, size_t count, const struct ibv_data_buf *list)
{
	struct verbs_batch *batch = batch_of(qp);
	struct roce_send_wr *wr = last(batch);
	struct ibv_sge *sge = sges_of(batch, wr);
	uint8_t *data = (uint8_t *)(sge + 1);

	*sge = (struct ibv_sge){ .addr = (uintptr_t)data };
	for (size_t i = 0; i < count; i++) {
		if (unlikely(list[i].length > batch->cap.max_inline_data - sge->length)) {
			fail(batch,
			     ROCE_REFUSE(EINVAL, "post: inline data exceeds the QP's %u bytes",
					 batch->cap.max_inline_data));
			return;
		}
		if (list[i].length != 0)
			memcpy(data + sge->length, list[i].addr, list[i].length);
		sge->length += list[i].length;
	}
	wr->sg_list = sge;
	wr->num_sge = 1;
	wr->flags |= IBV_SEND_INLINE;
}

static void
wr_set_inline_data(struct ibv_qp_ex *qp, void *addr, size_t length)
{
	wr_set_inline_data_list(qp, 1, &(struct ibv_data_buf){ addr, length });
}

static void
wr_start(struct ibv_qp_ex *qp)
{
	struct verbs_batch *batch = batch_of(qp);

	pthread_mutex_lock(&batch->lock);
	batch->count = 0;
	batch->error = 0;
}

static void
wr_abort(struct ibv_qp_ex *qp)
{
	pthread_mutex_unlock(&batch_of(qp)->lock);
}

static int
wr_complete(struct ibv_qp_ex *qp)
{
	struct verbs_batch *batch = batch_of(qp);
	int ret = batch->error != 0 ? batch->error : verbs_enter_quickly(qp->qp_base.context);

	if (likely(ret == 0)) {
		ret = roce_post_send_all(verbs_qp(&qp->qp_base)->native, batch->requests,
					 batch->count);
		verbs_progress_posted(batch->count,
				      batch->count != 0 && last(batch)->opcode == ROCE_WR_WRITE);
		verbs_leave_quickly();
	}
	pthread_mutex_unlock(&batch->lock);
	return verbs_status(ret);
}

static void
set_ops(struct ibv_qp_ex *qp)
{
	qp->wr_atomic_cmp_swp = wr_cmp_swap;
	qp->wr_atomic_fetch_add = wr_fetch_add;
	qp->wr_bind_mw = wr_bind_mw;
	qp->wr_local_inv = wr_local_inv;
	qp->wr_rdma_read = wr_read;
	qp->wr_rdma_write = wr_write;
	qp->wr_rdma_write_imm = wr_write_imm;
	qp->wr_send = wr_send;
	qp->wr_send_imm = wr_send_imm;
	qp->wr_send_inv = wr_send_inv;
	qp->wr_set_ud_addr = wr_set_ud_addr;
	qp->wr_set_inline_data = wr_set_inline_data;
	qp->wr_set_inline_data_list = wr_set_inline_data_list;
	qp->wr_set_sge = wr_set_sge;
	qp->wr_set_sge_list = wr_set_sge_list;
	qp->wr_start = wr_start;
	qp->wr_complete = wr_complete;
	qp->wr_abort = wr_abort;
}

int
verbs_batch_create(struct verbs_qp *qp, const struct ibv_qp_cap *cap, uint64_t operations)
{
	static const uint64_t offered[] = {
		[IBV_QPT_RC] = RC_OPERATIONS,
		[IBV_QPT_UC] = UC_OPERATIONS,
		[IBV_QPT_UD] = UD_OPERATIONS,
	};
	uint32_t inline_sges =
		(cap->max_inline_data + sizeof(struct ibv_sge) - 1) / sizeof(struct ibv_sge);
	uint32_t stride = RTE_MAX(cap->max_send_sge, 1 + inline_sges);
	size_t request_size = sizeof(struct roce_send_wr) + stride * sizeof(struct ibv_sge);
	struct verbs_batch *batch;

	if (operations & ~offered[qp->ibv.qp_type])
		return ROCE_REFUSE(EOPNOTSUPP,
				   "send_ops_flags 0x%" PRIx64 " are not for this type of QP",
				   operations & ~offered[qp->ibv.qp_type]);
	batch = malloc(sizeof(*batch) + cap->max_send_wr * request_size);
	if (batch == NULL)
		return -ENOMEM;
	*batch = (struct verbs_batch){
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.cap = *cap,
		.stride = stride,
		.sges = (struct ibv_sge *)&batch->requests[cap->max_send_wr],
	};
	qp->batch = batch;
	set_ops(&qp->ex);
	return 0;
}
