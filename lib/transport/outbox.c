/* SPDX-License-Identifier: BSD-3-Clause */
#include "transport/outbox.h"
#include "common/frame.h"
#include "transport/control.h"

/* After this long, frames are dropped rather than held, so that their QPs can time out. */
#define STUCK_NS (500 * UINT64_C(1000000))
#define MAX_PAD 3

void
roce_outbox_init(struct roce_worker *worker)
{
	struct roce_outbox *outbox = &worker->outbox;
	struct rte_mempool *pool = worker->link->pool;
	int room = rte_pktmbuf_data_room_size(pool) - RTE_PKTMBUF_HEADROOM - MAX_PAD -
		   ROCE_ICRC_SIZE - ROCE_BUILD_SLACK;
	/* Spares must not starve the other users of a small pool. */
	uint32_t share = pool->size / (16u * worker->link->nb_queues);

	outbox->frame_room = RTE_MAX(room, 0);
	outbox->data_offset =
		sizeof(struct rte_mbuf) + rte_pktmbuf_priv_size(pool) + RTE_PKTMBUF_HEADROOM;
	outbox->refill = RTE_MAX(RTE_MIN(share, (uint32_t)ROCE_BURST), 1u);
	outbox->reserve = outbox->refill == ROCE_BURST ? ROCE_OUTBOX_LOOKAHEAD : 0;
	outbox->link.stuck_since = ROCE_NEVER;
	outbox->loopback.stuck_since = ROCE_NEVER;
}

void
roce_outbox_fini(struct roce_worker *worker)
{
	struct roce_outbox *outbox = &worker->outbox;

	rte_pktmbuf_free_bulk(outbox->link.frames, outbox->link.count);
	rte_pktmbuf_free_bulk(outbox->loopback.frames, outbox->loopback.count);
	if (outbox->nb_spares != 0)
		rte_mempool_put_bulk(worker->link->pool, (void **)outbox->spares,
				     outbox->nb_spares);
}

bool
roce_outbox_refill(struct roce_worker *worker)
{
	struct roce_outbox *outbox = &worker->outbox;
	struct rte_mempool *pool = worker->link->pool;
	void *fresh[ROCE_BURST];
	uint32_t count = outbox->refill;

	while (count != 0 && rte_mempool_get_bulk(pool, fresh, count) != 0)
		count /= 2;
	/* The ones in hand have been prefetched, so they go first. */
	memmove(&outbox->spares[count], outbox->spares, ROCE_BURST * sizeof(fresh[0]));
	for (uint32_t i = 0; i < count; i++)
		outbox->spares[count - 1 - i] = fresh[i];
	outbox->nb_spares += count;
	return outbox->nb_spares != 0;
}

struct rte_mbuf *
roce_outbox_build_chained(struct roce_worker *worker, const struct roce_template *template,
			  const struct roce_head *head, const uint8_t *payload, uint32_t length)
{
	uint8_t *frame = worker->tx_scratch + ROCE_SCRATCH_PAYLOAD - head->ext_len -
			 sizeof(struct roce_bth) - template->bth_offset;

	length = worker->kernel.build(frame, template, head, payload, length);
	return roce_frame_from_bytes(worker->link->pool, frame, length);
}

void
roce_outbox_loop_back(struct roce_worker *worker, const struct roce_path *path,
		      struct rte_mbuf *frame, uint32_t dest_qp)
{
	if (path->hop.multicast) {
		roce_lane_add(&worker->outbox.link, frame, frame->pkt_len);
		if (!roce_dev_has_groups(worker->dev))
			return;
		frame = rte_pktmbuf_copy(frame, worker->link->pool, 0, UINT32_MAX);
		if (frame == NULL) {
			roce_worker_count(worker, ROCE_CNT_RX_DROP_HANDOFF_FULL);
			return;
		}
	}
	roce_handoff_address(worker->dev, frame, roce_qp_owner(worker, dest_qp));
	roce_lane_add(&worker->outbox.loopback, frame, frame->pkt_len);
}

static void
drop_lane(struct roce_worker *worker, struct roce_lane *lane, enum roce_counter why)
{
	roce_count_add(&worker->counters, why, lane->count);
	rte_pktmbuf_free_bulk(lane->frames, lane->count);
	lane->count = 0;
	lane->bytes = 0;
}

/* Takes the frames that have gone off the front of a lane, and returns their bytes. */
static uint32_t
advance_lane(struct roce_worker *worker, struct roce_lane *lane, uint32_t gone,
	     enum roce_counter stuck)
{
	uint32_t bytes = lane->bytes;

	lane->count -= gone;
	lane->bytes = 0;
	if (gone != 0)
		lane->stuck_since = ROCE_NEVER;
	if (likely(lane->count == 0))
		return bytes;

	for (uint32_t i = 0; i < lane->count; i++) {
		lane->frames[i] = lane->frames[gone + i];
		lane->bytes += lane->frames[i]->pkt_len;
	}
	bytes -= lane->bytes;
	roce_worker_count(worker, ROCE_CNT_TX_LINK_FULL);
	if (lane->stuck_since == ROCE_NEVER)
		lane->stuck_since = worker->now;
	else if (worker->now - lane->stuck_since >= STUCK_NS)
		drop_lane(worker, lane, stuck);
	return bytes;
}

static void
flush_link(struct roce_worker *worker, struct roce_lane *lane)
{
	uint32_t gone;

	if (unlikely(!atomic_load_explicit(&worker->dev->active, memory_order_relaxed))) {
		drop_lane(worker, lane, ROCE_CNT_TX_DROP_PORT_DOWN);
		return;
	}
	gone = worker->link->ops->tx(worker->link, worker->index, lane->frames, lane->count);
	roce_count_add(&worker->counters, ROCE_CNT_TX_FRAMES, gone);
	roce_count_add(&worker->counters, ROCE_CNT_TX_BYTES,
		       advance_lane(worker, lane, gone, ROCE_CNT_TX_DROP_LINK_STUCK));
}

static void
flush_loopback(struct roce_worker *worker, struct roce_lane *lane)
{
	/* Loopback can outrun its receivers, and must leave the port mbufs to receive into. */
	uint32_t share = worker->link->pool->size / (4u * worker->link->nb_queues);
	uint32_t gone = roce_handoff_send(worker->dev, lane->frames, lane->count,
					  RTE_MAX(share, (uint32_t)ROCE_BURST));

	roce_count_add(&worker->counters, ROCE_CNT_TX_LOOPBACK, gone);
	advance_lane(worker, lane, gone, ROCE_CNT_RX_DROP_HANDOFF_FULL);
}

void
roce_outbox_flush(struct roce_worker *worker)
{
	if (worker->outbox.link.count != 0)
		flush_link(worker, &worker->outbox.link);
	if (unlikely(worker->outbox.loopback.count != 0))
		flush_loopback(worker, &worker->outbox.loopback);
}
