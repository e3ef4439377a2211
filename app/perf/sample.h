/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef PERF_SAMPLE_H
#define PERF_SAMPLE_H

#include "rig.h"

/* How far apart the two cores were. */
enum state {
	STATE_NEAR,
	STATE_FAR,
	STATE_DISTURBED, /* They moved, or other work took their time. */
};

extern const char *const state_names[];

/* The outcome of one timed and verified run. A figure that does not apply is 0. */
struct sample {
	struct workload load;
	double operations;
	uint64_t lost;
	struct frames frames;
	double mops;
	double gbps;
	double rtt_ns; /* The median. */
	double rtt_p99_ns;
	double c2c_ns[2]; /* Before and after. */
	enum state state;
};

/* How to take a sample. */
struct sampling {
	bool plain_network;
	uint64_t seek_near_until; /* Until this TSC time, it waits for the cores to be near. */
};

/* Sets a resolved workload up, warms it up, times it, verifies it and takes it down. */
struct sample sample_take(struct rig *rig, const struct workload *load, struct sampling how);

#endif
