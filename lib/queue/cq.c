/* SPDX-License-Identifier: BSD-3-Clause */
#include <roce_mbuf.h>

#include "queue/cq.h"

void
roce_cq_overflow(struct roce_cq *cq)
{
	roce_worker_count(cq->worker, ROCE_CNT_CQ_OVERFLOW);
	cq->worker->cq_overflowed = true;
	if (!cq->overflowed)
		roce_event_raise(cq->object.ctx, &cq->events, IBV_EVENT_CQ_ERR);
	cq->overflowed = true;
}

void
roce_cq_notify(struct roce_cq *cq, bool solicited)
{
	if (cq->armed == ROCE_CQ_ARM_SOLICITED && !solicited)
		return;
	cq->armed = 0;
	if (!cq->notified)
		TAILQ_INSERT_TAIL(&cq->worker->notified, cq, notified_link);
	cq->notified = true;
}

void
roce_cq_purge(struct roce_cq *cq, const struct roce_qp *qp)
{
	struct roce_ring *ring = &cq->ring;
	uint32_t kept = ring->tail;

	for (uint32_t index = ring->tail; index != ring->head; index++) {
		const struct roce_wc *entry = roce_ring_at(ring, index);

		if (entry->qp != qp)
			*(struct roce_wc *)roce_ring_at(ring, kept++) = *entry;
		else
			rte_pktmbuf_free(roce_wc_mbuf(&entry->wc));
	}
	ring->head = kept;
}
