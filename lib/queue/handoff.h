/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_QUEUE_HANDOFF_H
#define ROCE_QUEUE_HANDOFF_H

/* Passing frames to the worker that owns their QP. */

#include "queue/worker.h"
#include "wire/headers.h"

/* It may be one that the device does not have. */
static inline uint32_t
roce_qp_owner(const struct roce_worker *worker, uint32_t qp_num)
{
	if (unlikely(qp_num == ROCE_GSI_QPN || qp_num == ROCE_MULTICAST_QPN))
		return 0;
	return qp_num & ((UINT32_C(1) << worker->worker_bits) - 1);
}

static inline bool
roce_dev_has_groups(const struct roce_dev *dev)
{
	for (uint16_t i = 0; i < dev->nb_workers; i++)
		if (atomic_load_explicit(&dev->workers[i]->has_groups, memory_order_relaxed))
			return true;
	return false;
}

/* Worker 0 counts the frames for workers that do not exist. */
static inline void
roce_handoff_address(const struct roce_dev *dev, struct rte_mbuf *frame, uint32_t owner)
{
	frame->hash.usr = owner < dev->nb_workers ? owner : 0;
}

/* Passes addressed frames on, in order, until one finds `limit` in its ring. Returns how many. */
static inline uint32_t
roce_handoff_send(const struct roce_dev *dev, struct rte_mbuf **frames, uint32_t count,
		  uint32_t limit)
{
	uint32_t sent = 0;

	while (sent < count) {
		uint32_t owner = frames[sent]->hash.usr, end = sent + 1;
		struct rte_ring *ring = dev->workers[owner]->handoff;
		uint32_t queued = rte_ring_count(ring), room = limit - RTE_MIN(queued, limit);

		while (end < count && frames[end]->hash.usr == owner)
			end++;
		sent += rte_ring_mp_enqueue_burst(ring, (void **)&frames[sent],
						  RTE_MIN(end - sent, room), NULL);
		if (sent != end)
			break;
	}
	if (unlikely(dev->link->ops->wake != NULL) && dev->nb_workers > 1)
		dev->link->ops->wake(dev->link);
	return sent;
}

#endif
