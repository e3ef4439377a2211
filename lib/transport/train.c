/* SPDX-License-Identifier: BSD-3-Clause */
#include "transport/train.h"
#include "transport/transport.h"

uint32_t
roce_train_send(struct roce_worker *worker, const struct roce_path *path,
		const struct roce_head *leader, uint32_t length, struct roce_car *cars,
		uint32_t count)
{
	struct roce_outbox *outbox = &worker->outbox;
	const uint32_t frame_length = path->template.bth_offset + sizeof(struct roce_bth) +
				      leader->ext_len + RTE_ALIGN_CEIL(length, 4) + ROCE_ICRC_SIZE;
	struct rte_mbuf **queued = &outbox->link.frames[outbox->link.count];
	const size_t data_offset = outbox->data_offset;
	uint32_t nb_spares;

	if (count == 0)
		return 0;
	if (outbox->nb_spares < count + outbox->reserve)
		roce_outbox_refill(worker);
	nb_spares = outbox->nb_spares;
	count = RTE_MIN(count, nb_spares);
	for (uint32_t i = 0; i < count; i++) {
		struct rte_mbuf *frame = outbox->spares[--nb_spares];

		if (likely(nb_spares >= ROCE_OUTBOX_LOOKAHEAD))
			roce_spare_prefetch(outbox->spares[nb_spares - ROCE_OUTBOX_LOOKAHEAD],
					    data_offset);
		cars[i].frame = (uint8_t *)frame->buf_addr + RTE_PKTMBUF_HEADROOM;
		frame->data_off = RTE_PKTMBUF_HEADROOM;
		roce_frame_set_length(frame, frame_length);
		queued[i] = frame;
	}
	outbox->nb_spares = nb_spares;
	outbox->link.count += count;
	outbox->link.bytes += count * frame_length;
	outbox->room -= (int)count;
	worker->kernel.build_train(&path->template, leader, length, cars, count);
	return count;
}

static bool
receive_alone(struct roce_qp *qp, const struct roce_packet *packet,
	      struct roce_ride *ride __rte_unused)
{
	if (qp->state == IBV_QPS_ERR)
		return false;
	roce_transport_receive(qp, packet);
	return true;
}

uint32_t
roce_train_receive_rest(struct roce_qp *qp, const struct roce_train *train, uint32_t first)
{
	return roce_train_take(qp, train, first, train->count, train->first->flags,
			       &(struct roce_ride){ 0 }, receive_alone);
}
