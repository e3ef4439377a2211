/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_TRANSPORT_PAYLOAD_H
#define ROCE_TRANSPORT_PAYLOAD_H

/* One packet's payload, out of and into user memory. Its length is not 0. */

#include "common/copy.h"
#include "common/order.h"
#include "mem/sgl.h"
#include "queue/qp.h"
#include "transport/outbox.h"

/* Where a lone frame's payload is gathered. */
static inline uint8_t *
roce_payload_scratch(struct roce_worker *worker)
{
	return worker->tx_scratch + ROCE_SCRATCH_PAYLOAD;
}

/* The bytes to send, where they lie or else in `scratch`; NULL if a key does not allow it. */
static __rte_always_inline const uint8_t *
roce_payload_fetch(const struct roce_qp *qp, struct roce_sgl_range range, uint8_t *scratch)
{
	const uint8_t *bytes = roce_sgl_direct(&qp->key_user, range);

	if (unlikely(bytes == NULL)) {
		const struct roce_sgl_range copy = range;

		bytes = roce_sgl_gather(&qp->key_user, &copy, scratch);
	}
	return bytes;
}

/* The same for part of a send request. */
static __rte_always_inline const uint8_t *
roce_payload_of(const struct roce_qp *qp, const struct roce_send_wqe *wqe, uint32_t offset,
		uint32_t length, uint8_t *scratch)
{
	if (length == 0 || (wqe->flags & IBV_SEND_INLINE))
		return (const uint8_t *)wqe->sges + offset;
	return roce_payload_fetch(
		qp, (struct roce_sgl_range){ wqe->sges, offset, length, ROCE_ACCESS_LOCAL_READ },
		scratch);
}

/*
 * A copy is left for the pass that checks the next frame. A short one is done at once, unless it
 * is for an mbuf receive, which may call it off.
 */
static __rte_always_inline void
roce_payload_copy(struct roce_worker *worker, struct roce_copy copy, bool for_mbuf)
{
	uint32_t last = copy.length - 1;

	if (last < ROCE_SHORT_COPY && likely(!for_mbuf)) {
		roce_copy_short(copy.to, copy.from, last);
		roce_store_last_byte(&copy.to[last], copy.from[last]);
	} else {
		worker->copy = copy;
	}
}

/* Delivers a packet's payload, or returns false if a key does not allow it. No copy is pending. */
static __rte_always_inline bool
roce_payload_store(struct roce_worker *worker, struct roce_key_memo *memo,
		   const struct roce_key_user *user, struct roce_sgl_range range,
		   const struct roce_packet *packet, bool for_mbuf)
{
	uint8_t *to = roce_sgl_direct_with(memo, user, range);

	if (unlikely(to == NULL)) {
		const struct roce_sgl_range copy = range;
		const struct roce_key_user who = *user;

		to = roce_sgl_span(&who, &copy);
		if (to == NULL)
			return roce_sgl_scatter(&who, &copy, packet->payload);
	}
	roce_payload_copy(worker,
			  (struct roce_copy){ to, packet->payload, range.length,
					      packet->flags & ROCE_F_LAST },
			  for_mbuf);
	return true;
}

/* Receives use the keys of their queue's domain, which for an SRQ need not be the QP's. */
static inline struct roce_key_user
roce_recv_key_user(const struct roce_qp *qp)
{
	return (struct roce_key_user){ qp->key_user.keys, qp->rq->pd, qp };
}

#endif
