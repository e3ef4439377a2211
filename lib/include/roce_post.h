/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_POST_H
#define ROCE_POST_H

/**
 * @file
 * Work requests. Every call here is *owner*.
 *
 * Posting copies the request and its SGE list, and roce_worker_poll() carries it out. The buffers
 * belong to the library until the request, or a later one of the same queue, completes; inline
 * data is copied at once. Keys are checked when they are used, so a bad one shows in a completion.
 */

#include <roce_common.h>

ROCE_API_BEGIN

/** Send-queue operations, equal in value to libibverbs' where it has them. */
enum roce_wr_opcode {
	ROCE_WR_WRITE = IBV_WR_RDMA_WRITE, /**< RC, UC. */
	ROCE_WR_WRITE_IMM = IBV_WR_RDMA_WRITE_WITH_IMM, /**< RC, UC. Uses up a receive. */
	ROCE_WR_SEND = IBV_WR_SEND, /**< Every QP type. */
	ROCE_WR_SEND_IMM = IBV_WR_SEND_WITH_IMM, /**< Every QP type. */
	ROCE_WR_READ = IBV_WR_RDMA_READ, /**< RC. */
	ROCE_WR_CMP_SWAP = IBV_WR_ATOMIC_CMP_AND_SWP, /**< RC. */
	ROCE_WR_FETCH_ADD = IBV_WR_ATOMIC_FETCH_AND_ADD, /**< RC. */
	ROCE_WR_LOCAL_INV = IBV_WR_LOCAL_INV, /**< RC, UC. Waits for all earlier requests. */
	ROCE_WR_BIND_MW = IBV_WR_BIND_MW, /**< RC, UC. */
	ROCE_WR_SEND_INV = IBV_WR_SEND_WITH_INV, /**< RC. Invalidates a key of the peer's. */
	ROCE_WR_READ_INV = 32, /**< RC. A READ that then invalidates its first SGE's key. */
	ROCE_WR_REG_MR, /**< RC, UC. Makes a fast-registration or signature region valid. */
};

/** ROCE_WR_BIND_MW's operands. */
struct roce_bind {
	uint64_t addr; /**< First address, in the region's terms. */
	uint64_t length; /**< Number of bytes. */
	uint32_t window_key; /**< The window's key with its new tag: see ibv_inc_rkey(). */
	uint32_t region_key; /**< A region with IBV_ACCESS_MW_BIND. */
	unsigned int access; /**< Remote rights, and IBV_ACCESS_ZERO_BASED. */
};

/** ROCE_WR_REG_MR's operands. */
struct roce_reg {
	uint32_t key; /**< The region's key with its new tag. */
	unsigned int access; /**< enum ibv_access_flags. */
};

/** A send-queue work request. */
struct roce_send_wr {
	uint64_t wr_id; /**< Returned in the completion. */
	const struct ibv_sge *sg_list; /**< Local memory. */
	uint16_t num_sge; /**< Entries of `sg_list`. */
	uint8_t opcode; /**< enum roce_wr_opcode. */
	uint8_t flags; /**< IBV_SEND_SIGNALED, _FENCE, _SOLICITED and _INLINE. */
	union {
		rte_be32_t imm_data; /**< Immediate data, in network order. */
		uint32_t invalidate_rkey; /**< For ROCE_WR_SEND_INV and ROCE_WR_LOCAL_INV. */
	};
	union {
		/** WRITE, READ and atomics. */
		struct {
			uint64_t addr; /**< Remote address. */
			uint32_t rkey; /**< Remote key. */
			uint64_t compare_add; /**< Atomics: the value to compare with, or to add. */
			uint64_t swap; /**< Compare-and-swap: the new value. */
		} remote;
		/** A UD or GSI send. */
		struct {
			struct roce_ah *ah; /**< Where to. */
			uint32_t qp_num; /**< The remote QP. */
			uint32_t
				qkey; /**< Its Q_Key; with the top bit set, the sending QP's own. */
		} ud;
		struct roce_bind bind; /**< ROCE_WR_BIND_MW. */
		struct roce_reg reg; /**< ROCE_WR_REG_MR. */
	};
};

/** A receive work request. */
struct roce_recv_wr {
	uint64_t wr_id; /**< Returned in the completion. */
	const struct ibv_sge *sg_list; /**< Where the message goes. */
	uint16_t num_sge; /**< Entries of `sg_list`. */
};

/**
 * Queues requests on a QP in RTS or SQD. In SQE and ERR they complete as flushed.
 *
 * @return How many were taken. If not all, rte_errno is ENOMEM for a full queue, or EINVAL.
 */
unsigned int roce_post_send(struct roce_qp *qp, const struct roce_send_wr *wr, unsigned int count);

/** roce_post_send() for all of the requests or none. Returns 0 or a negative errno. */
int roce_post_send_all(struct roce_qp *qp, const struct roce_send_wr *wr, unsigned int count);

/** Queues receives on a QP that has left RESET and has no SRQ. Returns as roce_post_send(). */
unsigned int roce_post_recv(struct roce_qp *qp, const struct roce_recv_wr *wr, unsigned int count);

/** Queues receives on a shared receive queue. Returns as roce_post_send(). */
unsigned int roce_post_srq_recv(struct roce_srq *srq, const struct roce_recv_wr *wr,
				unsigned int count);

ROCE_API_END

#endif
