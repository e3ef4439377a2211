/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_DEVICE_RECEIVE_H
#define ROCE_DEVICE_RECEIVE_H

#include "queue/worker.h"

/* Inside the guard: takes at most a burst of frames to their QPs, and frees them. */
void roce_receive_burst(struct roce_worker *worker, struct rte_mbuf **frames, uint32_t count,
			bool from_link);

#endif
