/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_QUEUE_INQUIRY_H
#define ROCE_QUEUE_INQUIRY_H

/* Has a worker's own thread look at the worker's state for another thread, during a poll. */

#include "queue/worker.h"

struct roce_inquiry {
	/* Runs inside the guard. */
	void (*run)(struct roce_worker *worker, struct roce_inquiry *inquiry);
	atomic_bool done;
};

/*
 * Any thread but the worker's. Returns false if the worker is not polled
 * within a second, or once `cancel` is set.
 */
bool roce_inquiry_ask(struct roce_worker *worker, struct roce_inquiry *inquiry,
		      const atomic_bool *cancel);

/* The worker, once its `shared_deadline` has passed and, for worker 0, lib/net has run. */
void roce_inquiry_serve(struct roce_worker *worker);

#endif
