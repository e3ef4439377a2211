/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_QUEUE_MBUF_H
#define ROCE_QUEUE_MBUF_H

/*
 * Work requests that own an mbuf. Their SGEs describe its data under the domain's local key, so
 * the plain path serves them wherever nothing better is possible.
 */

#include <roce_mbuf.h>

#include "queue/qp.h"

static __rte_always_inline void
roce_send_free_mbuf(const struct roce_send_wqe *wqe)
{
	if (unlikely(wqe->flags & ROCE_WQE_OWNS_MBUF))
		rte_pktmbuf_free(wqe->owned.mbuf);
}

/* Puts the message into the completion of a receive with an mbuf. Its copy may still be pending. */
void roce_recv_deliver_mbuf(struct roce_worker *worker, const struct roce_recv_wqe *wqe,
			    const struct roce_packet *packet, struct ibv_wc *wc);

/* For a receive that will have no completion. It need not have an mbuf. */
void roce_recv_free_mbuf(struct roce_worker *worker, const struct roce_recv_wqe *wqe) __rte_cold;

/* These empty queues without completions. An SRQ keeps what the QP has not begun to use. */
void roce_rq_discard(struct roce_worker *worker, struct roce_rq *rq);
void roce_qp_discard_requests(struct roce_qp *qp);

#endif
