/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_QUEUE_WQE_H
#define ROCE_QUEUE_WQE_H

/* Work requests as the queues hold them. */

#include <roce_post.h>

/* In a send WQE's flags, above enum ibv_send_flags. */
#define ROCE_WQE_IN_PLACE 0x20 /* its mbuf is to become its one frame, and has not yet */
#define ROCE_WQE_OWNS_MBUF 0x40
#define ROCE_WQE_EXECUTED 0x80 /* a local operation that has run */

/* In a receive WQE's flags. */
#define ROCE_RECV_OWNS_MBUF 0x1 /* which is its `wr_id` */
#define ROCE_RECV_READ_ONLY 0x2

struct rte_mbuf;

/* What each enum roce_wr_opcode means. */
struct roce_wr_kind {
	uint8_t operation[4]; /* enum roce_operation, by a packet's ROCE_F_FIRST and ROCE_F_LAST */
	uint8_t wire; /* ROCE_F_SEND, _WRITE, _READ or _ATOMIC; 0 for a local operation */
	uint8_t wc_opcode;
	uint8_t qp_types; /* bit n: enum roce_qp_type n may post it */
	uint8_t flags; /* the enum ibv_send_flags that it heeds */
};

extern const struct roce_wr_kind roce_wr_kinds[256];

struct roce_send_wqe {
	uint64_t wr_id;
	/* PSNs run in 32 bits and are cut to 24 on the wire. A local operation takes none. */
	uint32_t first_psn;
	uint32_t end_psn;
	union {
		struct {
			uint32_t length;
			uint8_t opcode; /* enum roce_wr_opcode */
			uint8_t flags;
			uint8_t status; /* enum ibv_wc_status: a fault found at posting */
			uint8_t unused;
		};
		uint64_t shape; /* those together */
	};
	union {
		struct {
			uint64_t addr;
			uint32_t rkey;
			uint64_t compare_add;
			uint64_t swap;
		} remote;
		struct {
			struct roce_ah *ah;
			uint32_t ah_serial;
			uint32_t qp_num;
			uint32_t qkey;
		} ud;
		/* READ: the size of its pieces, as shifts, before and from `piece_switch`. */
		struct {
			uint8_t as_remote[16];
			uint32_t piece_switch;
			uint8_t piece_shift[2];
		} read;
		/* With ROCE_WQE_OWNS_MBUF. */
		struct {
			uint8_t as_remote_or_ud[24];
			struct rte_mbuf *mbuf;
		} owned;
		struct roce_bind bind;
		struct roce_reg reg;
	};
	uint32_t imm_or_key; /* as the work request has it */
	struct ibv_sge sges[]; /* or inline data */
};

struct roce_recv_wqe {
	uint64_t wr_id;
	uint32_t length; /* saturates */
	uint16_t num_sge;
	uint16_t flags;
	struct ibv_sge sges[];
};

static inline uint32_t
roce_send_wqe_size(uint32_t max_sge, uint32_t max_inline)
{
	size_t data = RTE_MAX(max_sge * sizeof(struct ibv_sge), (size_t)max_inline);

	return RTE_ALIGN_CEIL(sizeof(struct roce_send_wqe) + data, sizeof(struct ibv_sge));
}

static inline uint32_t
roce_recv_wqe_size(uint32_t max_sge)
{
	return sizeof(struct roce_recv_wqe) + max_sge * sizeof(struct ibv_sge);
}

#endif
