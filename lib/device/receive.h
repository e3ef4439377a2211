/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_DEVICE_RECEIVE_H
#define ROCE_DEVICE_RECEIVE_H

#include <rte_mbuf.h>

#include "queue/worker.h"

/* In frames. Prefetches beyond the CPU's miss buffers are dropped. */
#define ROCE_PREFETCH_AHEAD 10u

/* Guessing where the data lies saves waiting for the mbuf to say so. */
static __rte_always_inline void
roce_prefetch_headers(const struct roce_worker *worker, const struct rte_mbuf *frame)
{
	const char *data = (const char *)frame + worker->outbox.data_offset;

	rte_prefetch0(frame);
	rte_prefetch0(data);
	rte_prefetch0(data + RTE_CACHE_LINE_SIZE);
}

/* Comes before roce_receive_burst(), as early as it can. */
static __rte_always_inline void
roce_prefetch_burst(const struct roce_worker *worker, struct rte_mbuf *const *frames,
		    uint32_t count)
{
	for (uint32_t i = 0; i < RTE_MIN(count, ROCE_PREFETCH_AHEAD); i++)
		roce_prefetch_headers(worker, frames[i]);
}

/* Inside the guard: takes at most a burst of frames to their QPs, and frees them. */
void roce_receive_burst(struct roce_worker *worker, struct rte_mbuf **frames, uint32_t count,
			bool from_link);

#endif
