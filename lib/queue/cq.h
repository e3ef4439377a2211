/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_QUEUE_CQ_H
#define ROCE_QUEUE_CQ_H

#include <roce_cq.h>

#include "queue/ring.h"
#include "queue/worker.h"

struct roce_cq {
	struct roce_ring ring; /* of struct roce_wc */
	uint8_t armed; /* enum roce_cq_arm, or 0 */
	bool extended;
	bool overflowed;
	bool notified; /* on the worker's list */
	struct roce_worker *worker;

	TAILQ_ENTRY(roce_cq) notified_link;
	void *user;
	struct roce_object object;
	struct roce_event_source events;
};

/* Counts the loss; the first time, raises the event. Always has the worker stop the CQ's QPs. */
void roce_cq_overflow(struct roce_cq *cq) __rte_cold;

/* Disarms the CQ and lists it as notified, if it is armed for such a completion. */
void roce_cq_notify(struct roce_cq *cq, bool solicited);

/* Removes a QP's completions, and frees their mbufs. */
void roce_cq_purge(struct roce_cq *cq, const struct roce_qp *qp);

/* Adds a completion for the caller to fill in, or returns NULL. Errors count as solicited. */
static __rte_always_inline struct roce_wc *
roce_cq_push(struct roce_cq *cq, struct roce_qp *qp, bool solicited)
{
	struct roce_wc *entry;

	if (unlikely(roce_ring_room(&cq->ring) == 0 || cq->overflowed)) {
		roce_cq_overflow(cq);
		return NULL;
	}
	if (unlikely(cq->armed != 0))
		roce_cq_notify(cq, solicited);
	entry = roce_ring_at(&cq->ring, cq->ring.head++);
	entry->qp = qp;
	if (cq->extended)
		*entry = (struct roce_wc){ .qp = qp, .timestamp = cq->worker->now };
	return entry;
}

#endif
