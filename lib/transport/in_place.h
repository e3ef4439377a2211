/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_TRANSPORT_IN_PLACE_H
#define ROCE_TRANSPORT_IN_PLACE_H

/* Sending a request's own mbuf as its frame. */

#include "queue/qp.h"
#include "transport/outbox.h"

/*
 * Builds the frame around the payload of a request with ROCE_WQE_IN_PLACE, and queues it. That
 * happens once: the link may still hold the mbuf when RC resends, which therefore copies.
 */
static __rte_always_inline void
roce_send_in_place(struct roce_qp *qp, const struct roce_path *path, const struct roce_head *head,
		   struct roce_send_wqe *wqe)
{
	uint32_t headers = path->template.bth_offset + sizeof(struct roce_bth) + head->ext_len;
	struct rte_mbuf *frame = wqe->owned.mbuf;
	uint8_t *payload = rte_pktmbuf_mtod(frame, uint8_t *);
	uint32_t length = qp->worker->kernel.build(payload - headers, &path->template, head,
						   payload, wqe->length);

	frame->data_off -= headers;
	roce_frame_set_length(frame, length);
	if (qp->transport == ROCE_RC) {
		rte_mbuf_refcnt_set(frame, 2);
		wqe->flags &= ~ROCE_WQE_IN_PLACE;
	} else {
		wqe->flags &= ~(ROCE_WQE_IN_PLACE | ROCE_WQE_OWNS_MBUF);
	}
	roce_outbox_add(qp->worker, path, head, frame);
}

#endif
