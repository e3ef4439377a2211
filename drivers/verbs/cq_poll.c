/* SPDX-License-Identifier: BSD-3-Clause */
/* Taking completions, by ibv_poll_cq() or ibv_start_poll(). An empty CQ makes progress. */

#include "objects.h"
#include "progress.h"

#define CHUNK 16

/* A datagram's `sl` tells its network header, as on mlx5: UCX finds its address by that. */
static const uint8_t header_types[] = {
	[ROCE_NET_V1] = 0,
	[ROCE_NET_IPV6] = 1,
	[ROCE_NET_IPV4] = 2,
};

static __rte_always_inline unsigned int
take(struct roce_cq *cq, struct roce_wc *entries, unsigned int room)
{
	unsigned int count = roce_cq_poll_ex(cq, entries, room);

	for (unsigned int i = 0; i < count; i++)
		if (entries[i].wc.wc_flags & IBV_WC_GRH)
			entries[i].wc.sl = header_types[entries[i].net_type];
	return count;
}

static __rte_always_inline unsigned int
take_or_progress(struct roce_cq *cq, struct roce_wc *entries, unsigned int room)
{
	unsigned int count = take(cq, entries, room);

	return count == 0 && verbs_progress_poll() ? take(cq, entries, room) : count;
}

static __rte_noinline unsigned int
poll_datagrams(struct roce_cq *cq, struct ibv_wc *wc, unsigned int room)
{
	struct roce_wc entries[CHUNK];
	unsigned int taken = take_or_progress(cq, entries, RTE_MIN(room, RTE_DIM(entries)));
	unsigned int total = 0;

	for (;;) {
		for (unsigned int i = 0; i < taken; i++)
			wc[total++] = entries[i].wc;
		if (taken < RTE_DIM(entries))
			return total;
		taken = take(cq, entries, RTE_MIN(room - total, RTE_DIM(entries)));
	}
}

int
verbs_poll_cq(struct ibv_cq *cq, int count, struct ibv_wc *wc)
{
	struct roce_cq *native = verbs_cq(cq)->native;
	unsigned int room = RTE_MAX(count, 0), taken;
	int ret = verbs_enter_quickly(cq->context);

	if (unlikely(ret < 0))
		return ret;
	if (verbs_cq(cq)->takes_datagrams)
		taken = poll_datagrams(native, wc, room);
	else if ((taken = roce_cq_poll(native, wc, room)) == 0 && verbs_progress_poll())
		taken = roce_cq_poll(native, wc, room);
	verbs_leave_quickly();
	return (int)taken;
}

static struct verbs_cq *
cq_of(struct ibv_cq_ex *cq)
{
	return verbs_cq(ibv_cq_ex_to_cq(cq));
}

static int
next_poll(struct ibv_cq_ex *ex)
{
	struct verbs_cq *cq = cq_of(ex);
	int ret = verbs_enter_quickly(ex->context);
	unsigned int count;

	if (unlikely(ret < 0))
		return verbs_status(ret);
	count = take_or_progress(cq->native, &cq->current, 1);
	verbs_leave_quickly();
	if (count == 0)
		return ENOENT;
	ex->wr_id = cq->current.wc.wr_id;
	ex->status = cq->current.wc.status;
	return 0;
}

static void
end_poll(struct ibv_cq_ex *cq)
{
	pthread_mutex_unlock(&cq_of(cq)->poll_lock);
}

static int
start_poll(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr)
{
	int ret;

	if (unlikely(attr != NULL && attr->comp_mask != 0))
		return verbs_status(ROCE_REFUSE(EINVAL, "ibv_start_poll: comp_mask is not 0"));
	pthread_mutex_lock(&cq_of(cq)->poll_lock);
	ret = next_poll(cq);
	if (ret != 0)
		end_poll(cq);
	return ret;
}

/* The name of each ibv_wc_read_* call, its type, and its field of struct roce_wc. */
#define READERS(X)                                    \
	X(opcode, enum ibv_wc_opcode, wc.opcode)      \
	X(vendor_err, uint32_t, wc.vendor_err)        \
	X(byte_len, uint32_t, wc.byte_len)            \
	X(imm_data, __be32, wc.imm_data)              \
	X(qp_num, uint32_t, wc.qp_num)                \
	X(src_qp, uint32_t, wc.src_qp)                \
	X(wc_flags, unsigned int, wc.wc_flags)        \
	X(slid, uint32_t, wc.slid)                    \
	X(sl, uint8_t, wc.sl)                         \
	X(dlid_path_bits, uint8_t, wc.dlid_path_bits) \
	X(completion_ts, uint64_t, timestamp)         \
	X(cvlan, uint16_t, vlan_tci)

#define DEFINE_READER(name, type, field)              \
	static type read_##name(struct ibv_cq_ex *cq) \
	{                                             \
		return cq_of(cq)->current.field;      \
	}
READERS(DEFINE_READER)

void
verbs_cq_poll_ops(struct ibv_cq_ex *cq)
{
	cq->start_poll = start_poll;
	cq->next_poll = next_poll;
	cq->end_poll = end_poll;
#define SET_READER(name, type, field) cq->read_##name = read_##name;
	READERS(SET_READER)
}
