/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_COMMON_FRAME_H
#define ROCE_COMMON_FRAME_H

#include <string.h>

#include <rte_mbuf.h>

/* Copies bytes into as many chained mbufs as they need. Returns NULL if the pool runs out. */
static inline struct rte_mbuf *
roce_frame_from_bytes(struct rte_mempool *pool, const void *bytes, uint32_t length)
{
	struct rte_mbuf *frame = rte_pktmbuf_alloc(pool);

	for (struct rte_mbuf *segment = frame; segment != NULL; segment = segment->next) {
		uint32_t done = frame->pkt_len;
		uint32_t room = rte_pktmbuf_tailroom(segment);
		uint16_t part = RTE_MIN(length - done, room);

		memcpy(rte_pktmbuf_mtod(segment, void *), (const uint8_t *)bytes + done, part);
		segment->data_len = part;
		frame->pkt_len += part;
		if (frame->pkt_len == length)
			return frame;
		segment->next = rte_pktmbuf_alloc(pool);
		frame->nb_segs += segment->next != NULL;
	}
	rte_pktmbuf_free(frame);
	return NULL;
}

#endif
