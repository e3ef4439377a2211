/* SPDX-License-Identifier: BSD-3-Clause */
#include "requests.h"

#include <rte_memory.h>

#include "common/alloc.h"
#include "fail.h"
#include "guard.h"

static void *
array(size_t count, size_t size)
{
	return must_have(roce_zalloc(count * size, "work requests"), "build requests");
}

/* Cuts a message into the workload's number of SGEs. */
static void
scatter(const struct end *end, struct ibv_sge *sges, struct ibv_sge whole)
{
	uint32_t count = end->load.sges, share = whole.length / count;

	for (uint32_t i = 0; i < count; i++)
		sges[i] = (struct ibv_sge){ whole.addr + (uint64_t)i * share, share, whole.lkey };
	sges[count - 1].length += whole.length % count;
}

/* Makes `wr` register the destination, and the READ after it use and invalidate that key. */
static void
build_fast_registration(const struct end *end, struct roce_send_wr *wr, struct ibv_sge local)
{
	struct iovec piece = { (void *)(uintptr_t)local.addr, local.length };
	struct roce_mr *mr = must_have(roce_mr_alloc(end->pd, local.length / RTE_PGSIZE_4K + 2),
				       "allocate a fast-registration region");

	must(roce_mr_map(mr, &piece, 1, RTE_PGSIZE_4K, local.addr), "map a region");
	wr->opcode = ROCE_WR_REG_MR;
	wr->reg = (struct roce_reg){ roce_mr_key(mr), IBV_ACCESS_LOCAL_WRITE };
}

static void
build_bind(const struct end *end, struct roce_send_wr *wr, struct ibv_sge local)
{
	struct roce_mw *mw = must_have(roce_mw_alloc(end->pd, IBV_MW_TYPE_2), "allocate a window");

	wr->opcode = ROCE_WR_BIND_MW;
	wr->bind = (struct roce_bind){ local.addr, local.length, roce_mw_key(mw), local.lkey,
				       IBV_ACCESS_REMOTE_WRITE };
}

static void
build_operation(const struct end *end, const struct lane *lane, uint32_t n)
{
	const struct workload *load = &end->load;
	const uint64_t first_slot = (lane - end->lanes) * end->plan.slots;
	const uint64_t stride = guarded_length(load, end->plan.stride);
	const uint64_t at = (first_slot + n % end->plan.slots) * stride;
	const bool fetches = end->is_client && (end->plan.pulled || workload_is_atomic(load));
	const struct ibv_sge local = {
		(fetches ? end->address.destination : end->address.source) + at,
		guarded_length(load, load->size),
		end->address.key,
	};
	struct ibv_sge *sges = lane->send_sges + n * load->sges;
	struct roce_send_wr *wr = requests_of(end, lane, n);
	struct roce_send_wr transfer = {
		.sg_list = sges,
		.num_sge = load->sges,
		.remote = { (fetches ? end->peer.source : end->peer.destination) + at,
			    end->peer.key, 0, 0 },
	};

	scatter(end, sges, local);
	switch (load->op) {
	case OP_SEND:
		transfer.opcode = ROCE_WR_SEND;
		transfer.ud.ah = end->ah;
		transfer.ud.qp_num = lane->peer_qp_num;
		transfer.ud.qkey = PERF_QKEY;
		wr[0] = transfer;
		break;
	case OP_WRITE:
		transfer.opcode = end->plan.replied ? ROCE_WR_WRITE_IMM : ROCE_WR_WRITE;
		wr[0] = transfer;
		break;
	case OP_READ:
		transfer.opcode = ROCE_WR_READ;
		wr[0] = transfer;
		break;
	case OP_FADD:
	case OP_CSWAP:
		transfer.opcode = load->op == OP_FADD ? ROCE_WR_FETCH_ADD : ROCE_WR_CMP_SWAP;
		transfer.remote.addr = end->peer.destination + first_slot * stride;
		transfer.remote.compare_add = 1;
		wr[0] = transfer;
		break;
	case OP_FASTREG:
		build_fast_registration(end, &wr[0], local);
		transfer.opcode = ROCE_WR_READ_INV;
		wr[1] = transfer;
		break;
	case OP_WINDOW:
		if (end->is_client) {
			build_bind(end, &wr[0], local);
			wr[1].opcode = ROCE_WR_SEND_IMM;
		} else {
			transfer.opcode = ROCE_WR_WRITE;
			wr[0] = transfer;
			wr[1].opcode = ROCE_WR_SEND_INV;
		}
		break;
	}
	for (uint32_t step = 0; step < end->steps; step++)
		wr[step].wr_id = lane - end->lanes;
	if ((n + 1) % end->plan.signal_every == 0)
		wr[end->steps - 1].flags = IBV_SEND_SIGNALED;
}

void
requests_build_sends(struct end *end, struct lane *lane)
{
	lane->sends = array(end->plan.prebuilt * end->steps, sizeof(*lane->sends));
	lane->send_sges = array(end->plan.prebuilt * end->load.sges, sizeof(*lane->send_sges));
	for (uint32_t n = 0; n < end->plan.prebuilt; n++)
		build_operation(end, lane, n);
}

void
requests_build_recvs(struct end *end, struct lane *lane)
{
	const uint64_t index = lane - end->lanes;
	const uint32_t slots = end->srq != NULL ? end->buffers.slots : end->plan.slots;

	lane->recvs = array(end->nb_recvs, sizeof(*lane->recvs));
	lane->recv_sges = array(end->nb_recvs * end->load.sges, sizeof(*lane->recv_sges));
	for (uint32_t n = 0; n < end->nb_recvs; n++) {
		struct ibv_sge *sges = lane->recv_sges + n * end->load.sges;
		uint64_t slot =
			end->address.destination + (index * slots + n % slots) * end->plan.stride;

		lane->recvs[n] = (struct roce_recv_wr){ .wr_id = index };
		if (end->load.op != OP_SEND)
			continue;
		/* A UD receive starts before its slot, by the length of the network header. */
		scatter(end, sges,
			(struct ibv_sge){ slot + end->load.size - end->recv_length,
					  end->recv_length, end->address.key });
		lane->recvs[n].sg_list = sges;
		lane->recvs[n].num_sge = end->load.sges;
	}
}

void
requests_free(struct lane *lane)
{
	free(lane->sends);
	free(lane->send_sges);
	free(lane->recvs);
	free(lane->recv_sges);
}

void
requests_renew(const struct end *end, struct lane *lane)
{
	for (uint64_t n = lane->posted; n < lane->posted + end->plan.burst; n++) {
		struct roce_send_wr *wr = requests_of(end, lane, n);

		if (end->load.op == OP_CSWAP) {
			wr->remote.compare_add = end->seed + n - lane->run_start;
			wr->remote.swap = wr->remote.compare_add + 1;
		} else if (end->load.op == OP_WINDOW) {
			wr[0].bind.window_key = ibv_inc_rkey(wr[0].bind.window_key);
			wr[1].imm_data = rte_cpu_to_be_32(wr[0].bind.window_key);
		} else {
			struct ibv_sge *sges = lane->send_sges + (wr[1].sg_list - lane->send_sges);

			wr[0].reg.key = ibv_inc_rkey(wr[0].reg.key);
			for (uint16_t i = 0; i < wr[1].num_sge; i++)
				sges[i].lkey = wr[0].reg.key;
		}
	}
}

void
requests_aim_reply(const struct end *end, struct lane *lane, uint32_t window_key)
{
	struct roce_send_wr *wr = requests_of(end, lane, lane->received);

	wr[0].remote.rkey = window_key;
	wr[1].invalidate_rkey = window_key;
}
