/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef PERF_RIG_H
#define PERF_RIG_H

#include "client.h"
#include "options.h"
#include "server.h"

/* The devices and ports of this process. Each engine is set up when it is first needed. */
struct rig {
	const struct options *options;
	unsigned int cores;
	struct roce_dev *server_dev;
	struct roce_dev *client_dev;
	struct engine *raw;
	struct server server;
	struct client client;
};

void rig_open(struct rig *rig, const struct options *options);
void rig_close(struct rig *rig);

/* Fills in a workload's defaults for the rig's ports. Exits if it cannot run. */
struct workload rig_resolve(const struct rig *rig, struct workload load);

/* The engine that runs a workload, with the partner ready to respond to it. */
struct engine *rig_engine(struct rig *rig, const struct workload *load);

#endif
