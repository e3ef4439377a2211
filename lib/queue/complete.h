/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_QUEUE_COMPLETE_H
#define ROCE_QUEUE_COMPLETE_H

/* Taking work requests off their queues, and turning them into completions. */

#include "queue/mbuf.h"
#include "wire/fields.h"

/* Retires the oldest send, which has succeeded. */
static __rte_always_inline void
roce_complete_send(struct roce_qp *qp, const struct roce_send_wqe *wqe)
{
	struct roce_wc *entry;

	qp->sq.tail++;
	if ((wqe->flags & (IBV_SEND_SIGNALED | ROCE_WQE_OWNS_MBUF)) == 0)
		return;
	roce_send_free_mbuf(wqe);
	if ((wqe->flags & IBV_SEND_SIGNALED) == 0)
		return;
	entry = roce_cq_push(qp->send_cq, qp, false);
	if (likely(entry != NULL))
		entry->wc = (struct ibv_wc){
			.wr_id = wqe->wr_id,
			.opcode = (enum ibv_wc_opcode)roce_wr_kinds[wqe->opcode].wc_opcode,
			.byte_len = wqe->length,
			.qp_num = qp->qp_num,
		};
}

/* The receive that the next message would use, or NULL. */
static __rte_always_inline const struct roce_recv_wqe *
roce_recv_peek(const struct roce_qp *qp)
{
	const struct roce_ring *ring = &qp->rq->ring;

	if (qp->responder.holds_recv)
		return roce_qp_held_recv(qp);
	return roce_ring_used(ring) != 0 ? roce_ring_at(ring, ring->tail) : NULL;
}

void roce_srq_limit_reached(struct roce_srq *srq) __rte_cold;

/* Uses up what roce_recv_peek() gave. It can be read until the next post. */
static __rte_always_inline void
roce_recv_take(struct roce_qp *qp)
{
	struct roce_rq *rq = qp->rq;

	if (qp->responder.holds_recv) {
		qp->responder.holds_recv = false;
		return;
	}
	rq->ring.tail++;
	if (unlikely(roce_ring_used(&rq->ring) < rq->limit))
		roce_srq_limit_reached(roce_qp_srq(qp));
}

/* Takes the receive out of its queue, which other QPs may share, and keeps it for this one. */
void roce_recv_hold(struct roce_qp *qp, const struct roce_recv_wqe *wqe);

/* Completes a receive with the message that `packet` ends. The caller may add to the result. */
static __rte_always_inline struct ibv_wc *
roce_complete_recv(struct roce_qp *qp, const struct roce_recv_wqe *wqe,
		   const struct roce_packet *packet, uint32_t length)
{
	struct roce_wc *entry =
		roce_cq_push(qp->recv_cq, qp, packet->bth->flags & ROCE_BTH_SOLICITED);

	roce_recv_take(qp);
	qp->worker->completed_receive = true;
	if (unlikely(entry == NULL)) {
		roce_recv_free_mbuf(qp->worker, wqe);
		return NULL;
	}
	entry->wc = (struct ibv_wc){
		.wr_id = wqe->wr_id,
		.opcode = packet->flags & ROCE_F_WRITE ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV,
		.byte_len = length,
		.qp_num = qp->qp_num,
		.src_qp = qp->params.dest_qp_num,
	};
	if (packet->flags & ROCE_F_IMM) {
		entry->wc.wc_flags = IBV_WC_WITH_IMM;
		entry->wc.imm_data = roce_packet_last_word(packet);
	} else if (packet->flags & ROCE_F_IETH) {
		entry->wc.wc_flags = IBV_WC_WITH_INV;
		entry->wc.invalidated_rkey = rte_be_to_cpu_32(roce_packet_last_word(packet));
	}
	if (qp->recv_cq->extended) {
		memcpy(&entry->source_mac, packet->frame + RTE_ETHER_ADDR_LEN, RTE_ETHER_ADDR_LEN);
		entry->vlan_tci = (uint16_t)packet->vlan;
		entry->has_vlan = packet->vlan & ROCE_TAGGED;
		entry->net_type = packet->net_type;
	}
	if (unlikely(wqe->flags != 0))
		roce_recv_deliver_mbuf(qp->worker, wqe, ROCE_PACKET_COPY(packet), &entry->wc);
	return &entry->wc;
}

/* Retires the oldest send, or the next receive, with an error. */
void roce_fail_send(struct roce_qp *qp, enum ibv_wc_status status);
void roce_fail_recv(struct roce_qp *qp, enum ibv_wc_status status);

/* Retires all as flushed. An SRQ keeps the receives that this QP has not begun to use. */
void roce_flush_sends(struct roce_qp *qp);
void roce_flush_recvs(struct roce_qp *qp);

#endif
