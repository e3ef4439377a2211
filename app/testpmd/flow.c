/* SPDX-License-Identifier: BSD-3-Clause */
#include "flow.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <rte_random.h>

#include <app_names.h>
#include <app_pattern.h>

#include "path.h"
#include "report.h"

#define FLOW_QKEY 0x7e57
#define BURST 32
/* A target has spare slots for this many frames of the largest size: more than a poll takes. */
#define SPARE_FRAMES 256
#define LARGEST_PAYLOAD 4096

static uint32_t
mtu_bytes(enum ibv_mtu mtu)
{
	return 128u << mtu;
}

const char *
flow_plan_fault(const struct flow_plan *plan)
{
	if (plan->op > FLOW_CSWAP || plan->mtu < IBV_MTU_256 || plan->mtu > IBV_MTU_4096 ||
	    plan->depth == 0 || plan->depth > FLOW_MAX_DEPTH)
		return "the operation, MTU or depth is out of range";
	if (plan->type != ROCE_QPT_RC && plan->type != ROCE_QPT_UC && plan->type != ROCE_QPT_UD)
		return "traffic runs on RC, UC or UD";
	if (plan->type != ROCE_QPT_RC && !flow_is_pushed(plan))
		return "READs and atomics need RC";
	if (plan->type == ROCE_QPT_UD && plan->op != FLOW_SEND)
		return "UD can only SEND";
	if (plan->type == ROCE_QPT_UD && plan->size > mtu_bytes(plan->mtu))
		return "a UD message must fit the path MTU";
	if (plan->op >= FLOW_FADD && plan->size != sizeof(uint64_t))
		return "an atomic has 8 bytes";
	if ((uint64_t)plan->size * plan->depth > ROCE_MAX_MSG_SIZE)
		return "size times depth must not exceed 2G";
	return NULL;
}

int
flow_tally_verdict(const struct flow_tally *tally, const char *end)
{
	if (tally->status != IBV_WC_SUCCESS)
		return FAIL(EIO, "a completion at the %s has status %s", end,
			    app_wc_status_name(tally->status));
	if (tally->bad != 0)
		return FAIL(EBADMSG, "the %s found %" PRIu64 " bad messages", end, tally->bad);
	return 0;
}

enum ibv_mtu
flow_port_mtu(struct roce_dev *dev)
{
	struct ibv_port_attr port;

	roce_port_query(dev, &port);
	return port.active_mtu;
}

static uint32_t
prefix_size(const struct flow *flow)
{
	return flow->plan.type == ROCE_QPT_UD && !flow->is_initiator ? ROCE_GRH_SIZE : 0;
}

/* The distance between slots, each of which holds one message. It is never 0. */
static uint64_t
stride(const struct flow *flow)
{
	return RTE_ALIGN_CEIL((uint64_t)prefix_size(flow) + flow->plan.size + 1, sizeof(uint64_t));
}

/*
 * More than the initiator has. So no slot is written again before it was checked, even without
 * ACKs, and a READ never fetches the pattern that its local slot already holds.
 */
static uint32_t
target_slots(const struct flow_plan *plan)
{
	uint32_t frames = plan->size / LARGEST_PAYLOAD + 1;

	return plan->depth + SPARE_FRAMES / frames + 1;
}

static uint32_t
nb_slots(const struct flow *flow)
{
	return flow->is_initiator ? flow->plan.depth : target_slots(&flow->plan);
}

static uint64_t
slot_offset(const struct flow *flow, uint64_t number)
{
	return number % nb_slots(flow) * stride(flow);
}

static void
note_status(struct flow *flow, enum ibv_wc_status status)
{
	if (flow->tally.status == IBV_WC_SUCCESS)
		flow->tally.status = status;
}

static void
post_receive(struct flow *flow, uint64_t slot)
{
	struct ibv_sge sge = { slot_offset(flow, slot), prefix_size(flow) + flow->plan.size,
			       flow->local.key };
	struct roce_recv_wr wr = { slot, &sge, flow->plan.op == FLOW_SEND };

	if (roce_post_recv(flow->qp, &wr, 1) == 0)
		note_status(flow, IBV_WC_GENERAL_ERR);
}

static int
create_objects(struct flow *flow, struct roce_dev *dev)
{
	uint32_t slots = nb_slots(flow);
	struct roce_cq_conf cq = { .depth = slots, .worker = flow->plan.worker };
	struct roce_qp_conf qp = {
		.type = flow->plan.type,
		.cap = { .max_send_wr = slots, .max_recv_wr = slots },
		.signal_all = true,
	};
	struct roce_mr_conf region = {
		.addr = flow->memory,
		.length = slots * stride(flow),
		.access = IBV_ACCESS_LOCAL_WRITE,
	};
	struct roce_mr *mr;

	if (!flow->is_initiator)
		region.access |=
			IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;
	if ((flow->ctx = roce_ctx_open(dev)) == NULL ||
	    (flow->pd = roce_pd_alloc(flow->ctx)) == NULL ||
	    (mr = roce_mr_create(flow->pd, &region)) == NULL ||
	    (qp.send_cq = flow->cq = roce_cq_create(flow->ctx, &cq)) == NULL ||
	    (flow->qp = roce_qp_create(flow->pd, &qp)) == NULL)
		return -rte_errno;
	flow->local = (struct flow_end){ roce_qp_num(flow->qp), rte_rand(), roce_mr_key(mr) };
	return 0;
}

int
flow_open(struct flow *flow, struct roce_dev *dev, const struct flow_plan *plan, bool is_initiator)
{
	int result;

	*flow = (struct flow){ .plan = *plan, .is_initiator = is_initiator };
	flow->memory = calloc(nb_slots(flow), stride(flow));
	if (flow->memory == NULL)
		return -ENOMEM;
	for (uint32_t i = 0; !is_initiator && plan->op == FLOW_READ && i < nb_slots(flow); i++)
		app_pattern_fill(flow->memory + slot_offset(flow, i), plan->size, i, 0);
	result = create_objects(flow, dev);
	if (result != 0)
		flow_close(flow);
	return result;
}

static int
create_ah(struct flow *flow, const union ibv_gid *peer)
{
	struct ibv_ah_attr path = { .grh.dgid = *peer };
	int result = path_finish(roce_ctx_dev(flow->ctx), &path, true);

	if (result != 0)
		return result;
	flow->ah = roce_ah_create(flow->pd, &path);
	return flow->ah != NULL ? 0 : -rte_errno;
}

int
flow_connect(struct flow *flow, const union ibv_gid *peer, const struct flow_end *remote)
{
	struct roce_qp_peer link = {
		.dgid = *peer,
		.dest_qp_num = remote->qp_num,
		.sq_psn = flow->local.psn,
		.rq_psn = remote->psn,
		.path_mtu = flow->plan.mtu,
		.qkey = FLOW_QKEY,
	};
	int result = roce_qp_connect(flow->qp, &link);

	flow->remote = *remote;
	if (result != 0)
		return result;
	if (flow->is_initiator)
		return flow->plan.type == ROCE_QPT_UD ? create_ah(flow, peer) : 0;
	for (uint32_t i = 0; flow_is_pushed(&flow->plan) && i < nb_slots(flow); i++)
		post_receive(flow, i);
	return 0;
}

static void
post_message(struct flow *flow, uint64_t number)
{
	static const uint8_t opcodes[] = {
		[FLOW_SEND] = ROCE_WR_SEND_IMM,	 [FLOW_WRITE] = ROCE_WR_WRITE_IMM,
		[FLOW_READ] = ROCE_WR_READ,	 [FLOW_FADD] = ROCE_WR_FETCH_ADD,
		[FLOW_CSWAP] = ROCE_WR_CMP_SWAP,
	};
	const struct flow_plan *plan = &flow->plan;
	struct ibv_sge sge = { slot_offset(flow, number), plan->size, flow->local.key };
	struct roce_send_wr wr = {
		.wr_id = number,
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = opcodes[plan->op],
		.imm_data = rte_cpu_to_be_32(number),
	};

	if (plan->type == ROCE_QPT_UD) {
		wr.ud.ah = flow->ah;
		wr.ud.qp_num = flow->remote.qp_num;
		wr.ud.qkey = FLOW_QKEY;
	} else {
		/* Either atomic counts up in the target's first slot. */
		wr.remote.addr =
			plan->op >= FLOW_FADD ? 0 : number % target_slots(plan) * stride(flow);
		wr.remote.rkey = flow->remote.key;
		wr.remote.compare_add = plan->op == FLOW_FADD ? 1 : number;
		wr.remote.swap = number + 1;
	}
	if (flow_is_pushed(plan))
		app_pattern_fill(flow->memory + sge.addr, plan->size, number, 0);
	if (roce_post_send(flow->qp, &wr, 1) == 0)
		note_status(flow, IBV_WC_GENERAL_ERR);
}

static bool
holds_pattern(const struct flow *flow, uint64_t slot, uint64_t seed)
{
	const uint8_t *message = flow->memory + slot_offset(flow, slot) + prefix_size(flow);

	return app_pattern_check(message, flow->plan.size, seed, 0) == flow->plan.size;
}

static bool
is_right_result(const struct flow *flow, uint64_t number)
{
	if (number != flow->tally.messages)
		return false;
	if (flow->plan.op == FLOW_READ)
		return holds_pattern(flow, number, number % target_slots(&flow->plan));
	return flow_is_pushed(&flow->plan) ||
	       memcmp(flow->memory + slot_offset(flow, number), &number, sizeof(number)) == 0;
}

static bool
take_message(struct flow *flow, const struct ibv_wc *wc)
{
	int32_t skipped = rte_be_to_cpu_32(wc->imm_data) - (uint32_t)flow->next;
	uint64_t number = flow->next + skipped;
	bool right = (skipped == 0 || flow->plan.type != ROCE_QPT_RC) &&
		     wc->byte_len == prefix_size(flow) + flow->plan.size &&
		     holds_pattern(flow, flow->plan.op == FLOW_SEND ? wc->wr_id : number, number);

	flow->next = number + 1;
	post_receive(flow, wc->wr_id);
	return right;
}

bool
flow_step(struct flow *flow)
{
	struct ibv_wc wc[BURST];
	unsigned int count;
	bool busy = false;

	while (flow->ctx != NULL && (count = roce_cq_poll(flow->cq, wc, BURST)) > 0) {
		busy = true;
		for (unsigned int i = 0; i < count; i++) {
			note_status(flow, wc[i].status);
			if (wc[i].status != IBV_WC_SUCCESS)
				continue;
			flow->tally.bad += flow->is_initiator ? !is_right_result(flow, wc[i].wr_id)
							      : !take_message(flow, &wc[i]);
			flow->tally.messages++;
		}
	}
	while (flow->next < flow->limit && flow->next - flow->tally.messages < flow->plan.depth &&
	       flow->tally.status == IBV_WC_SUCCESS) {
		post_message(flow, flow->next++);
		busy = true;
	}
	return busy;
}

bool
flow_is_done(const struct flow *flow)
{
	return flow->tally.messages == flow->limit || flow->tally.status != IBV_WC_SUCCESS;
}

void
flow_close(struct flow *flow)
{
	if (flow->ctx != NULL)
		roce_ctx_close(flow->ctx);
	free(flow->memory);
	flow->ctx = NULL;
	flow->memory = NULL;
	flow->limit = 0;
}
