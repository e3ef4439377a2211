/* SPDX-License-Identifier: BSD-3-Clause */
/* Sends RC and UC requests as a train, behind one that the requester has sent. */

#include "queue/complete.h"
#include "transport/request.h"
#include "transport/train.h"

static __rte_always_inline uint32_t
load_cars(struct roce_qp *qp, const struct roce_send_wqe *leader, uint32_t index, uint16_t flags,
	  struct roce_car *cars, uint32_t most)
{
	const uint32_t ack_req = qp->transport == ROCE_RC ? ROCE_BTH_ACK_REQ : 0;
	const struct roce_ring sq = qp->sq;
	const struct roce_send_wqe like = { .shape = leader->shape };
	struct roce_key_memo memo = ROCE_NO_KEY_MEMO;
	uint32_t count;

	for (count = 0; count < most; count++) {
		const struct roce_send_wqe *wqe = roce_ring_at(&sq, index + count);
		struct roce_car *car = &cars[count];

		if (!roce_wqes_alike(wqe, &like))
			break;
		if (flags & ROCE_F_FETCH) {
			if (unlikely(!roce_request_allowed(qp, &memo, wqe, IBV_ACCESS_LOCAL_WRITE)))
				break;
			roce_head_set_fetch(&car->head, wqe, 0, wqe->length);
		} else {
			car->payload = roce_car_payload(qp, &memo, wqe, count);
			if (unlikely(car->payload == NULL))
				break;
			roce_head_set_message(&car->head, wqe, flags);
		}
		car->head.psn = rte_cpu_to_be_32((wqe->first_psn & ROCE_24_BITS) | ack_req);
	}
	return count;
}

uint32_t
roce_request_train_send(struct roce_qp *qp, const struct roce_head *head, uint32_t index,
			uint32_t most)
{
	const struct roce_send_wqe *leader = roce_ring_at(&qp->sq, index - 1);
	const uint16_t flags = roce_opcodes[rte_be_to_cpu_64(head->bth) >> 56].flags;
	const bool fetches = flags & ROCE_F_FETCH;
	struct roce_car cars[ROCE_TRAIN_CARS];
	uint32_t sent = 0, count;

	if (fetches)
		most = RTE_MIN(most,
			       (uint32_t)qp->params.max_rd_atomic - qp->requester.reads_in_flight);
	do {
		count = RTE_MIN(most - sent, (uint32_t)RTE_DIM(cars));
		if (fetches)
			count = load_cars(qp, leader, index + sent, ROCE_F_FETCH, cars, count);
		else if ((flags & (ROCE_F_RETH | ROCE_F_IMM | ROCE_F_IETH)) == ROCE_F_RETH)
			count = load_cars(qp, leader, index + sent, ROCE_F_RETH, cars, count);
		else
			count = load_cars(qp, leader, index + sent, flags & ~ROCE_F_FETCH, cars,
					  count);
		count = roce_train_send(qp->worker, &qp->path, head, fetches ? 0 : leader->length,
					cars, count);
		sent += count;
	} while (count == RTE_DIM(cars));
	if (fetches)
		qp->requester.reads_in_flight += sent;
	for (uint32_t i = 0; qp->transport == ROCE_UC && i < sent; i++)
		roce_complete_send(qp, roce_ring_at(&qp->sq, index + i));
	return sent;
}
