/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef PERF_WATCHDOG_H
#define PERF_WATCHDOG_H

#include <roce.h>

#include "run.h"

/* Notices that a device has moved no frame for a while. */
struct watchdog {
	struct roce_worker *worker;
	uint64_t patience; /* TSC cycles. */
	uint64_t next_look;
	uint64_t frames;
};

static inline struct watchdog
watchdog_start(struct roce_worker *worker, unsigned int timeout_ms)
{
	uint64_t patience = ms_to_cycles(timeout_ms);

	return (struct watchdog){ worker, patience, rte_rdtsc() + patience, 0 };
}

static inline uint64_t
worker_counter(const struct roce_worker *worker, enum roce_counter counter)
{
	struct roce_counters counters;

	roce_worker_counters(worker, &counters);
	return counters.value[counter];
}

static inline bool
watchdog_expired(struct watchdog *dog, uint64_t now)
{
	uint64_t before = dog->frames;

	if (now < dog->next_look)
		return false;
	dog->next_look = now + dog->patience;
	dog->frames = worker_counter(dog->worker, ROCE_CNT_RX_FRAMES) +
		      worker_counter(dog->worker, ROCE_CNT_TX_FRAMES);
	return dog->frames == before;
}

#endif
