/* SPDX-License-Identifier: BSD-3-Clause */
#include "queue/mbuf.h"
#include "wire/fields.h"

static inline struct rte_mbuf *
mbuf_of(const struct roce_recv_wqe *wqe)
{
	return (struct rte_mbuf *)(uintptr_t)wqe->wr_id;
}

/*
 * Whether the frame in hand holds all of a message that has yet to be copied, and is as good as the
 * posted mbuf. A held packet is a copy, and the local link's frames are views from another pool.
 */
static inline bool
can_stand_in(const struct roce_worker *worker, const struct roce_packet *packet,
	     const struct rte_mbuf *posted)
{
	const struct rte_mbuf *frame = worker->frame;

	return (packet->flags & ROCE_F_FIRST) && worker->copy.length != 0 &&
	       frame->pool == posted->pool && frame->nb_segs == 1 && RTE_MBUF_DIRECT(frame) &&
	       packet->frame == rte_pktmbuf_mtod(frame, const uint8_t *) &&
	       roce_packet_dest_qp(packet) != ROCE_MULTICAST_QPN;
}

/* An mbuf that starts at the message where it lies, or NULL. It cancels the pending copy. */
static inline struct rte_mbuf *
take_frame(struct roce_worker *worker, const struct roce_recv_wqe *wqe,
	   const struct roce_packet *packet)
{
	struct rte_mbuf *posted = mbuf_of(wqe), *taken = worker->frame;
	uint32_t prefix = packet->flags & ROCE_F_DETH ? ROCE_GRH_SIZE : 0;
	uint16_t data_off;

	if (unlikely(!can_stand_in(worker, packet, posted)))
		return NULL;
	data_off = taken->data_off + (packet->payload - packet->frame) - prefix;
	if (rte_mbuf_refcnt_read(taken) == 1) {
		worker->frame = posted;
	} else if ((wqe->flags & ROCE_RECV_READ_ONLY) && prefix == 0) {
		rte_pktmbuf_attach(posted, taken);
		taken = posted;
	} else {
		return NULL;
	}
	taken->data_off = data_off;
	/* A datagram's prefix replaces its last headers, once the caller has done with them. */
	worker->copy =
		(struct roce_copy){ rte_pktmbuf_mtod(taken, uint8_t *),
				    (const uint8_t *)(uintptr_t)wqe->sges[0].addr, prefix, false };
	return taken;
}

void
roce_recv_deliver_mbuf(struct roce_worker *worker, const struct roce_recv_wqe *wqe,
		       const struct roce_packet *packet, struct ibv_wc *wc)
{
	struct rte_mbuf *mbuf;

	wc->wc_flags |= ROCE_WC_WITH_MBUF;
	if (unlikely(packet->flags & ROCE_F_WRITE))
		return;
	mbuf = take_frame(worker, wqe, packet);
	if (unlikely(mbuf == NULL)) {
		mbuf = mbuf_of(wqe);
		roce_count_add(&worker->counters, ROCE_CNT_RX_MBUF_COPIED, packet->length != 0);
	}
	mbuf->pkt_len = wc->byte_len;
	mbuf->data_len = wc->byte_len;
	wc->wr_id = (uintptr_t)mbuf;
}

void
roce_recv_free_mbuf(struct roce_worker *worker, const struct roce_recv_wqe *wqe)
{
	if ((wqe->flags & ROCE_RECV_OWNS_MBUF) == 0)
		return;
	/* The copy may be into this mbuf. */
	roce_worker_finish_copy(worker);
	rte_pktmbuf_free(mbuf_of(wqe));
}

void
roce_rq_discard(struct roce_worker *worker, struct roce_rq *rq)
{
	while (roce_ring_used(&rq->ring) != 0)
		roce_recv_free_mbuf(worker, roce_ring_at(&rq->ring, rq->ring.tail++));
}

void
roce_qp_discard_requests(struct roce_qp *qp)
{
	while (roce_ring_used(&qp->sq) != 0)
		roce_send_free_mbuf(roce_ring_at(&qp->sq, qp->sq.tail++));
	if (qp->responder.holds_recv)
		roce_recv_free_mbuf(qp->worker, roce_qp_held_recv(qp));
	qp->responder.holds_recv = false;
	roce_rq_discard(qp->worker, &qp->own_rq);
}
