/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef SOAK_H
#define SOAK_H

/*
 * The soak: a supervisor, and member processes of which each connects to every other. Member 0 is
 * never killed.
 */

#include <stdatomic.h>
#include <time.h>

#include <rte_cycles.h>

#include <roce.h>

#include "support/prng.h"

#define SOAK_MAX_MEMBERS 8
#define SOAK_MS UINT64_C(1000000)
#define SOAK_PATIENCE (30000 * SOAK_MS) /* Whatever takes longer is a hang. */

enum phase {
	PHASE_RUN,
	PHASE_STOP, /* Close everything and look for leaks. */
	PHASE_ABORT, /* Say what state things are in, and go. */
};

enum tally {
	TALLY_REQUESTS,
	TALLY_BYTES,
	TALLY_CONNECTIONS,
	TALLY_FAULTS, /* Frames lost, reordered, duplicated or corrupted. */
	TALLY_DEATHS_SEEN, /* Connections that failed because the peer was killed. */
	TALLY_STALLS, /* Connections that failed because an end got no CPU. */
	NB_TALLIES
};

/* A member's entry on the board, which outlives its processes. */
struct record {
	/* The supervisor writes this. */
	_Atomic uint32_t life; /* Goes up just before each kill. */
	/* The member writes the rest. */
	_Atomic uint64_t heartbeat;
	_Atomic uint64_t stalled_at; /* When it last found that it had been kept from running. */
	_Atomic uint64_t slowest_notice; /* From a peer's death to the failure of a connection. */
	_Atomic uint64_t rss;
	_Atomic uint64_t tallies[NB_TALLIES];
	_Atomic uint64_t rounds[SOAK_MAX_MEMBERS]; /* Done on its connections to each peer. */
	_Atomic uint32_t serial; /* Of the last connection that it asked for. */
	_Atomic uint32_t ended[SOAK_MAX_MEMBERS][2]; /* The last serial that each end gave up. */
};

/* Memory that all the processes share. No verified data goes through it. */
struct board {
	uint64_t seed;
	uint64_t nb_members;
	uint64_t duty; /* Percent of one core, for all members together. */
	char link[32];
	_Atomic enum phase phase;
	struct record records[SOAK_MAX_MEMBERS];
};

extern struct board *board;

static inline uint64_t
soak_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + now.tv_nsec;
}

static inline uint64_t
soak_now(void)
{
	return soak_clock(CLOCK_MONOTONIC);
}

/* One life of a member. It exits with a failure after saying why, or returns when told to stop. */
void member_run(unsigned int index, uint32_t life);

#endif
