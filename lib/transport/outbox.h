/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_TRANSPORT_OUTBOX_H
#define ROCE_TRANSPORT_OUTBOX_H

/* Building frames into mbufs and handing them on in bursts. */

#include "queue/handoff.h"
#include "queue/path.h"
#include "wire/fields.h"

/* Where gathered payload goes in `tx_scratch`: any headers fit in front of it. */
#define ROCE_SCRATCH_PAYLOAD 128
#define ROCE_OUTBOX_LOOKAHEAD 8
/* From this size a payload is worth aligning, and prefetching as a whole. */
#define ROCE_LARGE_PAYLOAD 256

static inline bool
roce_outbox_empty(const struct roce_outbox *outbox)
{
	return (outbox->link.count | outbox->loopback.count) == 0;
}

/* Hands on what the link and the other workers will take. */
void roce_outbox_flush(struct roce_worker *worker);

/* Starts a burst: sets `room`, which is 0 while frames of the last burst are waiting. */
static inline void
roce_outbox_open(struct roce_worker *worker)
{
	struct roce_outbox *outbox = &worker->outbox;

	if (unlikely(!roce_outbox_empty(outbox)))
		roce_outbox_flush(worker);
	outbox->room = roce_outbox_empty(outbox) ? ROCE_BURST : 0;
}

/* For a frame outside the scheduler's bursts: whether it fits, beside the rest of a burst. */
static inline bool
roce_outbox_make_room(struct roce_worker *worker)
{
	const struct roce_outbox *outbox = &worker->outbox;

	if (outbox->link.count + outbox->loopback.count >= ROCE_BURST)
		roce_outbox_flush(worker);
	return outbox->link.count + outbox->loopback.count < ROCE_BURST + ROCE_BURST / 2;
}

static __rte_always_inline void
roce_lane_add(struct roce_lane *lane, struct rte_mbuf *frame, uint32_t length)
{
	lane->frames[lane->count++] = frame;
	lane->bytes += length;
}

/* Whether a spare is now in hand. */
bool roce_outbox_refill(struct roce_worker *worker);

struct rte_mbuf *roce_outbox_build_chained(struct roce_worker *worker,
					   const struct roce_template *template,
					   const struct roce_head *head, const uint8_t *payload,
					   uint32_t length);

/* The last core to hold a spare's lines was probably the one that received it. */
static __rte_always_inline void
roce_spare_prefetch(const struct rte_mbuf *spare, size_t data_offset)
{
	__builtin_prefetch(spare, 1);
	__builtin_prefetch((const char *)spare + data_offset, 1);
	__builtin_prefetch((const char *)spare + data_offset + RTE_CACHE_LINE_SIZE, 1);
}

static __rte_always_inline void
roce_outbox_prefetch(const struct roce_outbox *outbox, uint32_t length)
{
	const char *spare;

	if (unlikely(outbox->nb_spares < ROCE_OUTBOX_LOOKAHEAD))
		return;
	roce_spare_prefetch(outbox->spares[outbox->nb_spares - ROCE_OUTBOX_LOOKAHEAD],
			    outbox->data_offset);
	if (length < ROCE_LARGE_PAYLOAD)
		return;
	spare = (const char *)outbox->spares[outbox->nb_spares - 1] + outbox->data_offset;
	for (uint32_t at = 2 * RTE_CACHE_LINE_SIZE; at <= length + RTE_CACHE_LINE_SIZE;
	     at += RTE_CACHE_LINE_SIZE)
		__builtin_prefetch(spare + at, 1);
}

/* Not rte_pktmbuf_reset(): a raw mbuf's second cache line is right, and can stay shared. */
static __rte_always_inline void
roce_frame_set_length(struct rte_mbuf *frame, uint32_t length)
{
	frame->ol_flags &= RTE_MBUF_F_EXTERNAL;
	frame->packet_type = 0;
	frame->pkt_len = length;
	frame->data_len = length;
}

/* Returns NULL if the pool is empty. */
static __rte_always_inline struct rte_mbuf *
roce_outbox_build(struct roce_worker *worker, const struct roce_template *template,
		  const struct roce_head *head, const uint8_t *payload, uint32_t length)
{
	struct roce_outbox *outbox = &worker->outbox;
	uint32_t headers = template->bth_offset + sizeof(struct roce_bth) + head->ext_len;
	uint32_t data_off = RTE_PKTMBUF_HEADROOM;
	struct rte_mbuf *frame;

	if (unlikely(headers + length > outbox->frame_room))
		return roce_outbox_build_chained(worker, template, head, payload, length);
	if (unlikely(outbox->nb_spares <= outbox->reserve) && !roce_outbox_refill(worker))
		return NULL;
	frame = outbox->spares[--outbox->nb_spares];
	roce_outbox_prefetch(outbox, length);
	if (length >= ROCE_LARGE_PAYLOAD && RTE_PKTMBUF_HEADROOM >= RTE_CACHE_LINE_SIZE)
		data_off -= headers % RTE_CACHE_LINE_SIZE;
	length = worker->kernel.build((uint8_t *)frame->buf_addr + data_off, template, head,
				      payload, length);
	frame->data_off = data_off;
	roce_frame_set_length(frame, length);
	return frame;
}

/* Queues a frame that is for this device, or for a group that this device may be in. */
void roce_outbox_loop_back(struct roce_worker *worker, const struct roce_path *path,
			   struct rte_mbuf *frame, uint32_t dest_qp);

static __rte_always_inline void
roce_outbox_add(struct roce_worker *worker, const struct roce_path *path,
		const struct roce_head *head, struct rte_mbuf *frame)
{
	worker->outbox.room--;
	if (unlikely(path->hop.local | path->hop.multicast))
		roce_outbox_loop_back(worker, path, frame,
				      rte_be_to_cpu_64(head->bth) & ROCE_24_BITS);
	else
		roce_lane_add(&worker->outbox.link, frame, frame->pkt_len);
}

/* Builds and queues one frame. If the pool is empty, ends the burst and returns false. */
static __rte_always_inline bool
roce_outbox_send(struct roce_worker *worker, const struct roce_path *path,
		 const struct roce_head *head, const uint8_t *payload, uint32_t length)
{
	struct rte_mbuf *frame = roce_outbox_build(worker, &path->template, head, payload, length);

	if (unlikely(frame == NULL)) {
		roce_worker_count(worker, ROCE_CNT_TX_NO_MBUF);
		worker->outbox.room = 0;
		return false;
	}
	roce_outbox_add(worker, path, head, frame);
	return true;
}

#endif
