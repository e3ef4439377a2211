/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef PERF_RUN_H
#define PERF_RUN_H

#include <stdint.h>

#include <rte_cycles.h>

#include "frames.h"
#include "workload.h"

#define RUN_MAX_LAPS 16384

/* One timed run. Times are in TSC cycles. */
struct run {
	uint64_t duration; /* Set by the caller: when to stop starting operations. */
	uint64_t least; /* Set by the caller: operations to start even if the time is up. */
	uint64_t elapsed;
	double operations; /* That took effect. */
	uint64_t lost;
	struct frames frames;
	/* Round trips: one in `skip_mask + 1` is kept, so that the sample spans the whole run. */
	uint64_t laps_seen;
	uint64_t skip_mask;
	uint64_t lap_start;
	uint32_t nb_laps;
	double laps[RUN_MAX_LAPS];
};

/* A way to move a workload's bytes: RDMA, or the ceiling. */
struct engine {
	void (*open)(struct engine *engine, const struct workload *load);
	/* Gives the sources bytes that no destination has seen. */
	void (*prepare)(struct engine *engine, uint64_t seed);
	/* Moves data until the time is up and every slot has been used. */
	void (*run)(struct engine *engine, struct run *run);
	/* Ends the process unless the last run's data arrived. Counts its frames. */
	void (*verify)(struct engine *engine, struct run *run);
	void (*close)(struct engine *engine);
};

void run_keep_lap(struct run *run, uint64_t cycles);

static inline void
run_add_lap(struct run *run, uint64_t cycles)
{
	if ((run->laps_seen++ & run->skip_mask) == 0)
		run_keep_lap(run, cycles);
}

/*
 * Ends one round trip and starts the next; returns the time. Call it just after transmitting,
 * where reading the clock overlaps the wait.
 */
static inline uint64_t
run_lap(struct run *run)
{
	uint64_t now = rte_rdtsc();

	if (run->lap_start != 0)
		run_add_lap(run, now - run->lap_start);
	run->lap_start = now;
	return now;
}

/* The value that `fraction` of the others are below, or 0 if there is none. It sorts them. */
double quantile(double *values, size_t count, double fraction);

static inline uint64_t
ms_to_cycles(uint64_t ms)
{
	return rte_get_tsc_hz() / MS_PER_S * ms;
}

static inline double
cycles_to_ns(double cycles)
{
	return cycles * NS_PER_S / rte_get_tsc_hz();
}

#endif
