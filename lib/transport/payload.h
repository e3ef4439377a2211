/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_TRANSPORT_PAYLOAD_H
#define ROCE_TRANSPORT_PAYLOAD_H

/* One packet's payload, out of and into user memory. Its length is not 0. */

#include "mem/sgl.h"
#include "queue/qp.h"
#include "transport/outbox.h"

/* The bytes to send, or NULL if a key does not allow it. */
static __rte_always_inline const uint8_t *
roce_payload_fetch(struct roce_qp *qp, struct roce_sgl_range range)
{
	const uint8_t *bytes = roce_sgl_direct(&qp->key_user, range);

	if (unlikely(bytes == NULL)) {
		const struct roce_sgl_range copy = range;

		bytes = roce_sgl_gather(&qp->key_user, &copy,
					qp->worker->tx_scratch + ROCE_SCRATCH_PAYLOAD);
	}
	return bytes;
}

/* The same for part of a send request. */
static __rte_always_inline const uint8_t *
roce_payload_of(struct roce_qp *qp, const struct roce_send_wqe *wqe, uint32_t offset,
		uint32_t length)
{
	if (length == 0 || (wqe->flags & IBV_SEND_INLINE))
		return (const uint8_t *)wqe->sges + offset;
	return roce_payload_fetch(
		qp, (struct roce_sgl_range){ wqe->sges, offset, length, ROCE_ACCESS_LOCAL_READ });
}

/*
 * Delivers a packet's payload, or returns false if a key does not allow it. The copy is left for
 * the pass that checks the next frame, so there must be none pending.
 */
static __rte_always_inline bool
roce_payload_store(struct roce_worker *worker, const struct roce_key_user *user,
		   struct roce_sgl_range range, const struct roce_packet *packet)
{
	uint8_t *to = roce_sgl_direct(user, range);

	if (unlikely(to == NULL)) {
		const struct roce_sgl_range copy = range;

		to = roce_sgl_span(user, &copy);
		if (to == NULL)
			return roce_sgl_scatter(user, &copy, packet->payload);
	}
	worker->copy.to = to;
	worker->copy.from = packet->payload;
	worker->copy.length = range.length;
	worker->copy.ends_message = packet->flags & ROCE_F_LAST;
	return true;
}

/* Receives use the keys of their queue's domain, which for an SRQ need not be the QP's. */
static inline struct roce_key_user
roce_recv_key_user(const struct roce_qp *qp)
{
	return (struct roce_key_user){ qp->key_user.keys, qp->rq->pd, qp };
}

#endif
