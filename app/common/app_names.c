/* SPDX-License-Identifier: BSD-3-Clause */
#include "app_names.h"

#include <rte_common.h>

#include <roce_cq.h>

#define WC(name) [IBV_WC_##name] = #name
#define EVENT(name) [IBV_EVENT_##name] = #name

static const char *
look_up(const char *const *names, size_t count, size_t value)
{
	return value < count && names[value] != NULL ? names[value] : "UNKNOWN";
}

const char *
app_wc_status_name(enum ibv_wc_status status)
{
	static const char *const names[] = {
		WC(SUCCESS),	       WC(LOC_LEN_ERR),	   WC(LOC_QP_OP_ERR), WC(LOC_PROT_ERR),
		WC(WR_FLUSH_ERR),      WC(MW_BIND_ERR),	   WC(BAD_RESP_ERR),  WC(LOC_ACCESS_ERR),
		WC(REM_INV_REQ_ERR),   WC(REM_ACCESS_ERR), WC(REM_OP_ERR),    WC(RETRY_EXC_ERR),
		WC(RNR_RETRY_EXC_ERR), WC(REM_ABORT_ERR),  WC(FATAL_ERR),     WC(RESP_TIMEOUT_ERR),
		WC(GENERAL_ERR),
	};

	return look_up(names, RTE_DIM(names), status);
}

const char *
app_wc_opcode_name(enum ibv_wc_opcode opcode)
{
	static const char *const names[] = {
		WC(SEND),
		WC(RDMA_WRITE),
		WC(RDMA_READ),
		WC(COMP_SWAP),
		WC(FETCH_ADD),
		WC(BIND_MW),
		WC(LOCAL_INV),
		WC(RECV),
		WC(RECV_RDMA_WITH_IMM),
		[ROCE_WC_REG_MR] = "REG_MR",
	};

	return look_up(names, RTE_DIM(names), opcode);
}

const char *
app_event_name(enum ibv_event_type type)
{
	static const char *const names[] = {
		EVENT(CQ_ERR),
		EVENT(QP_FATAL),
		EVENT(QP_REQ_ERR),
		EVENT(QP_ACCESS_ERR),
		EVENT(COMM_EST),
		EVENT(SQ_DRAINED),
		EVENT(DEVICE_FATAL),
		EVENT(PORT_ACTIVE),
		EVENT(PORT_ERR),
		EVENT(PKEY_CHANGE),
		EVENT(SRQ_ERR),
		EVENT(SRQ_LIMIT_REACHED),
		EVENT(QP_LAST_WQE_REACHED),
		EVENT(GID_CHANGE),
	};

	return look_up(names, RTE_DIM(names), type);
}
