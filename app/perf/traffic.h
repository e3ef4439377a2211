/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef PERF_TRAFFIC_H
#define PERF_TRAFFIC_H

#include "end.h"
#include "partner.h"
#include "run.h"

/* The timed loops. Any error completion ends the process. */

/* Fills a lane's receive queue. */
void traffic_post_recvs(struct end *end, struct lane *lane);

/* Handles a burst of completions, and returns how many. The server's replies start here. */
unsigned int traffic_reap(struct end *end);

/* A run without --latency, which steps `partner` in each turn. It only reads `run`. */
uint64_t traffic_stream(struct end *end, const struct run *run, unsigned int timeout_ms,
			struct job partner);

/* The client's run; returns the number of operations. The caller times it. */
uint64_t traffic_run(struct end *end, struct run *run, unsigned int timeout_ms);

#endif
