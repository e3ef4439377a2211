/* SPDX-License-Identifier: BSD-3-Clause */
#include <rte_cycles.h>

#include "queue/inquiry.h"

#define NAP_US 100

static bool
replace(struct roce_worker *worker, struct roce_inquiry *old, struct roce_inquiry *successor)
{
	return atomic_compare_exchange_strong(&worker->inquiry, &old, successor);
}

bool
roce_inquiry_ask(struct roce_worker *worker, struct roce_inquiry *inquiry,
		 const atomic_bool *cancel)
{
	/* Real time, since the link's clock may stand still along with the worker. */
	const uint64_t give_up = rte_get_timer_cycles() + rte_get_timer_hz();
	bool posted = false;

	inquiry->done = false;
	while (!inquiry->done) {
		bool late = *cancel || rte_get_timer_cycles() > give_up;

		/* One that can no longer be taken back is about to be done. */
		if (late && (!posted || replace(worker, inquiry, NULL)))
			return false;
		if (!posted && replace(worker, NULL, inquiry)) {
			posted = true;
			*worker->shared_deadline = 0;
			roce_link_wake(worker->link);
		}
		rte_delay_us_sleep(NAP_US);
	}
	return true;
}

void
roce_inquiry_serve(struct roce_worker *worker)
{
	struct roce_inquiry *inquiry;

	/* First, so that an inquiry which comes just too late has the worker look again. */
	worker->inquiry_deadline = ROCE_NEVER;
	inquiry = atomic_exchange(&worker->inquiry, NULL);
	if (inquiry != NULL) {
		inquiry->run(worker, inquiry);
		inquiry->done = true;
	}
}
