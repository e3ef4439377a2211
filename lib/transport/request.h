/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_TRANSPORT_REQUEST_H
#define ROCE_TRANSPORT_REQUEST_H

/* What goes into an RC or UC request packet, whether it is sent alone or in a train. */

#include "mem/sgl.h"
#include "queue/qp.h"
#include "wire/fields.h"

/* Nothing is sent for a request whose local memory is not all allowed. */
static __rte_always_inline bool
roce_request_allowed(const struct roce_qp *qp, struct roce_key_memo *memo,
		     const struct roce_send_wqe *wqe, uint32_t access)
{
	const struct roce_sgl_range all = { wqe->sges, 0, wqe->length, access };

	if (wqe->length == 0 || (wqe->flags & IBV_SEND_INLINE) ||
	    roce_sgl_direct_with(memo, &qp->key_user, all) != NULL)
		return true;
	return roce_sgl_allowed(&qp->key_user,
				&(struct roce_sgl_range){ wqe->sges, 0, wqe->length, access });
}

static __rte_always_inline void
roce_head_set_message(struct roce_head *head, const struct roce_send_wqe *wqe, uint16_t flags)
{
	uint64_t *last_word = &head->ext[0];

	if (flags & ROCE_F_RETH) {
		roce_head_set_reth(head, wqe->remote.addr, wqe->remote.rkey, wqe->length);
		last_word = &head->ext[2];
	}
	if (flags & ROCE_F_IMM)
		*last_word = roce_wire_words(rte_be_to_cpu_32(wqe->imm_or_key), 0);
	else if (flags & ROCE_F_IETH)
		*last_word = roce_wire_words(wqe->imm_or_key, 0);
}

/* `from` and `to` are the bytes that a READ asks for. */
static __rte_always_inline void
roce_head_set_fetch(struct roce_head *head, const struct roce_send_wqe *wqe, uint32_t from,
		    uint32_t to)
{
	if (wqe->opcode == ROCE_WR_CMP_SWAP)
		roce_head_set_atomic(head, wqe->remote.addr, wqe->remote.rkey, wqe->remote.swap,
				     wqe->remote.compare_add);
	else if (wqe->opcode == ROCE_WR_FETCH_ADD)
		roce_head_set_atomic(head, wqe->remote.addr, wqe->remote.rkey,
				     wqe->remote.compare_add, 0);
	else
		roce_head_set_reth(head, wqe->remote.addr + from, wqe->remote.rkey, to - from);
}

/* Sends up to `most` requests from `index` on that are like the one before. Returns how many. */
uint32_t roce_request_train_send(struct roce_qp *qp, const struct roce_head *head, uint32_t index,
				 uint32_t most);

#endif
