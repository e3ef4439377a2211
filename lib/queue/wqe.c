/* SPDX-License-Identifier: BSD-3-Clause */
#include <roce_cq.h>
#include <roce_qp.h>

#include "queue/wqe.h"
#include "wire/opcode.h"

#define RC (1 << ROCE_QPT_RC)
#define CONNECTED (RC | 1 << ROCE_QPT_UC)
#define ANY (CONNECTED | 1 << ROCE_QPT_UD | 1 << ROCE_QPT_GSI)

#define BASIC (IBV_SEND_SIGNALED | IBV_SEND_FENCE)

#define MESSAGE(kind, ending, wc, types, flags)                                                   \
	{                                                                                         \
		{ ROCE_OP_##kind##_MIDDLE, ROCE_OP_##kind##_FIRST, ROCE_OP_##kind##_LAST##ending, \
		  ROCE_OP_##kind##_ONLY##ending },                                                \
			ROCE_F_##kind, wc, types, BASIC | IBV_SEND_INLINE | (flags)               \
	}
#define REQUEST(kind, operation, wc)                                                         \
	{                                                                                    \
		{ operation, operation, operation, operation }, ROCE_F_##kind, wc, RC, BASIC \
	}
#define LOCAL(wc)                              \
	{                                      \
		{ 0 }, 0, wc, CONNECTED, BASIC \
	}

const struct roce_wr_kind roce_wr_kinds[256] = {
	[ROCE_WR_WRITE] = MESSAGE(WRITE, , IBV_WC_RDMA_WRITE, CONNECTED, 0),
	[ROCE_WR_WRITE_IMM] =
		MESSAGE(WRITE, _IMM, IBV_WC_RDMA_WRITE, CONNECTED, IBV_SEND_SOLICITED),
	[ROCE_WR_SEND] = MESSAGE(SEND, , IBV_WC_SEND, ANY, IBV_SEND_SOLICITED),
	[ROCE_WR_SEND_IMM] = MESSAGE(SEND, _IMM, IBV_WC_SEND, ANY, IBV_SEND_SOLICITED),
	[ROCE_WR_SEND_INV] = MESSAGE(SEND, _INV, IBV_WC_SEND, RC, IBV_SEND_SOLICITED),
	[ROCE_WR_READ] = REQUEST(READ, ROCE_OP_READ_REQUEST, IBV_WC_RDMA_READ),
	[ROCE_WR_READ_INV] = REQUEST(READ, ROCE_OP_READ_REQUEST, IBV_WC_RDMA_READ),
	[ROCE_WR_CMP_SWAP] = REQUEST(ATOMIC, ROCE_OP_CMP_SWAP, IBV_WC_COMP_SWAP),
	[ROCE_WR_FETCH_ADD] = REQUEST(ATOMIC, ROCE_OP_FETCH_ADD, IBV_WC_FETCH_ADD),
	[ROCE_WR_LOCAL_INV] = LOCAL(IBV_WC_LOCAL_INV),
	[ROCE_WR_BIND_MW] = LOCAL(IBV_WC_BIND_MW),
	[ROCE_WR_REG_MR] = LOCAL(ROCE_WC_REG_MR),
};
