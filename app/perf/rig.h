/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef PERF_RIG_H
#define PERF_RIG_H

#include "bed.h"

/* The devices and ports of this process. Each engine is set up when it is first needed. */
struct rig {
	const struct options *options;
	unsigned int cores;
	struct engine *raw;
	struct bed bed; /* On the network that the options describe. */
	struct bed plain_bed; /* On the default network, for the baseline of --vs-plain. */
};

void rig_open(struct rig *rig, const struct options *options);
void rig_close(struct rig *rig);

/* Fills in a workload's defaults for the rig's ports. Exits if it cannot run. */
struct workload rig_resolve(const struct rig *rig, struct workload load);

/* The engine that runs a workload, with the partner ready to respond to it. */
struct engine *rig_engine(struct rig *rig, const struct workload *load, bool plain_network);

#endif
