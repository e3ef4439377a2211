/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef PERF_CREW_H
#define PERF_CREW_H

#include <stdatomic.h>

#include "control.h"
#include "partner.h"
#include "run.h"

/* One lcore's part: it requests in its own flow, and responds in that or another. */
struct member {
	struct end *requester;
	struct end *responder;
	struct end *served; /* The responder that it runs. */
	const struct run *run;
	unsigned int timeout_ms;
	uint64_t operations;
	atomic_bool done;
} __rte_aligned(APART);

/* The engine for several flows at once within one process: --workers and --bidirectional. */
struct crew {
	struct engine engine;
	const struct control *sides[2];
	union ibv_gid gids[2];
	unsigned int timeout_ms;
	unsigned int size;
	struct frames before;
	struct member members[ROCE_MAX_WORKERS];
};

/* `sides` are on two joined devices, whose addresses are `gids`. */
void crew_init(struct crew *crew, const struct control *const sides[2], const union ibv_gid gids[2],
	       unsigned int timeout_ms);

#endif
