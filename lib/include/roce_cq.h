/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_CQ_H
#define ROCE_CQ_H

/**
 * @file
 * Completion queues. Every call here is *owner*.
 */

#include <roce_common.h>

ROCE_API_BEGIN

/** The completion opcode of ROCE_WR_REG_MR, for which libibverbs has no name. */
#define ROCE_WC_REG_MR ((enum ibv_wc_opcode)8)

/** How to create a completion queue. All zeros will do. */
struct roce_cq_conf {
	uint32_t depth; /**< Completions it holds; 0 for 1024. */
	uint16_t worker; /**< The worker that it belongs to. */
	bool extended; /**< Record all of struct roce_wc. */
	void *user; /**< Returned by roce_cq_user(). */
};

/** A completion with what struct ibv_wc has no room for. */
struct roce_wc {
	/**
	 * After an error only `wr_id`, `status`, `opcode` and `qp_num` are set. For a UD or GSI
	 * receive `slid` is the VLAN ID, and `sl` the VLAN priority.
	 */
	struct ibv_wc wc;
	struct roce_qp *qp; /**< The QP. */
	uint64_t timestamp; /**< Extended CQ: roce_dev_now() at the poll that completed it. */
	struct rte_ether_addr source_mac; /**< Extended CQ, receives: of the last frame. */
	uint16_t vlan_tci; /**< Extended CQ, receives: the VLAN tag, if `has_vlan`. */
	bool has_vlan; /**< Extended CQ, receives: the frame had a VLAN tag. */
	uint8_t net_type; /**< Extended CQ, receives: enum roce_net_type. */
};

/**
 * Creates a completion queue. If it ever overflows it raises IBV_EVENT_CQ_ERR and takes no more
 * completions, and its QPs go to the error state with IBV_EVENT_QP_FATAL.
 *
 * @param ctx Its owner.
 * @param conf NULL for the defaults.
 */
struct roce_cq *roce_cq_create(struct roce_ctx *ctx, const struct roce_cq_conf *conf);

/** Destroys a completion queue; EBUSY while a QP uses it. */
int roce_cq_destroy(struct roce_cq *cq);

/** Changes the depth and keeps the completions; EINVAL if they would not fit. */
int roce_cq_resize(struct roce_cq *cq, uint32_t depth);

/** How many completions it holds at most. */
uint32_t roce_cq_depth(const struct roce_cq *cq);

/** The `user` pointer that it was created with. */
void *roce_cq_user(const struct roce_cq *cq);

/** Takes up to @p count completions, oldest first. It is roce_worker_poll() that makes them. */
unsigned int roce_cq_poll(struct roce_cq *cq, struct ibv_wc *wc, unsigned int count);

/** roce_cq_poll() with the extra fields. */
unsigned int roce_cq_poll_ex(struct roce_cq *cq, struct roce_wc *wc, unsigned int count);

/** Which completion notifies. */
enum roce_cq_arm {
	ROCE_CQ_ARM_SOLICITED = 1, /**< The next solicited receive, or the next error. */
	ROCE_CQ_ARM_NEXT, /**< The next one. */
};

/**
 * Asks for one notification, which roce_cq_next_notified() reports.
 *
 * @return Whether completions are waiting already: those do not notify.
 */
bool roce_cq_arm(struct roce_cq *cq, enum roce_cq_arm when);

/** The next CQ of a worker whose notification has fired, or NULL. */
struct roce_cq *roce_cq_next_notified(struct roce_worker *worker);

ROCE_API_END

#endif
