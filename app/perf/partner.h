/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef PERF_PARTNER_H
#define PERF_PARTNER_H

#include <stddef.h>

#include <rte_common.h>

/*
 * The partner runs the responding end of a test within one process: on a second lcore, or in
 * turns with the requester on the same one. With more lcores, each further one is a partner too.
 */

/* Keeps what two cores write apart. Two lines, since CPUs prefetch lines in pairs. */
#define APART (2 * RTE_CACHE_LINE_SIZE)

/* One bounded step, to be repeated. */
struct job {
	void (*step)(void *arg);
	void *arg;
};

void partner_start(unsigned int cores);
void partner_stop(void);

/* On return the previous job is no longer running. A job without a step is a rest. */
void partner_assign_nth(unsigned int index, struct job job);

static inline void
partner_assign(struct job job)
{
	partner_assign_nth(0, job);
}

/* The job that the requester must run in its own loop; a rest if there is a second core. */
struct job partner_shared_job(void);

static inline void
job_step(struct job job)
{
	if (job.step != NULL)
		job.step(job.arg);
}

/* A cache line's round trip between the two cores, or 0 if there is only one. */
double partner_distance_ns(void);

/* Lets both cores sleep for a moment, after which a host may place them anew. */
void partner_nap(void);

/* A clock that advances by the time that any core spends on something else. */
double partner_stolen_ns(void);

#endif
