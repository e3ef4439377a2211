/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TESTPMD_FLOW_H
#define TESTPMD_FLOW_H

/*
 * One end of a stream of verified messages, in a context of its own.
 *
 * Message n of a SEND or WRITE flow holds pattern n and carries n as immediate data, and the target
 * checks it. The initiator checks what READs and atomics return.
 */

#include <roce.h>

#define FLOW_MAX_DEPTH 4096

enum flow_op {
	FLOW_SEND,
	FLOW_WRITE,
	FLOW_READ,
	FLOW_FADD,
	FLOW_CSWAP
};

/* What both ends agree on. */
struct flow_plan {
	enum flow_op op;
	enum roce_qp_type type;
	enum ibv_mtu mtu;
	uint32_t size;
	uint32_t depth;
	uint16_t worker;
};

/* What an end must tell the other. Its memory starts at address 0. */
struct flow_end {
	uint32_t qp_num;
	uint32_t psn;
	uint32_t key;
};

struct flow_tally {
	uint64_t messages; /* Completed without an error. */
	uint64_t bad; /* Of those, the ones with wrong bytes, length or order. */
	enum ibv_wc_status status; /* Of the first completion that failed. */
};

struct flow {
	struct flow_plan plan;
	bool is_initiator;
	struct flow_end local, remote;
	struct roce_ctx *ctx; /* NULL if the flow is closed. */
	struct roce_pd *pd;
	struct roce_cq *cq;
	struct roce_qp *qp;
	struct roce_ah *ah;
	uint8_t *memory;
	uint64_t limit; /* The initiator posts no message beyond this number. */
	uint64_t next; /* The number of the message to post, or to expect. */
	struct flow_tally tally;
};

/* Why a plan cannot be carried out, or NULL. */
const char *flow_plan_fault(const struct flow_plan *plan);

/* Whether the target sees each message. */
static inline bool
flow_is_pushed(const struct flow_plan *plan)
{
	return plan->op == FLOW_SEND || plan->op == FLOW_WRITE;
}

/* Fails, naming the `end`, if a message was bad or a completion failed. */
int flow_tally_verdict(const struct flow_tally *tally, const char *end);

/* The path MTU of a device's port. */
enum ibv_mtu flow_port_mtu(struct roce_dev *dev);

int flow_open(struct flow *flow, struct roce_dev *dev, const struct flow_plan *plan,
	      bool is_initiator);
int flow_connect(struct flow *flow, const union ibv_gid *peer, const struct flow_end *remote);

/* Checks what has completed and posts more. Call it after every poll of the device. */
bool flow_step(struct flow *flow);

/* Whether the initiator has nothing left to wait for. */
bool flow_is_done(const struct flow *flow);

/* Keeps the plan and the tally. A flow that is closed, or all zeros, is left alone. */
void flow_close(struct flow *flow);

#endif
