/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef PERF_OBJECTS_H
#define PERF_OBJECTS_H

#include <roce.h>

#include "buffers.h"
#include "run.h"

/* The engine of --op create and --op register, which makes objects and destroys them again. */
struct objects {
	struct engine engine;
	struct roce_dev *dev;
	struct roce_ctx *ctx;
	struct roce_pd *pd;
	struct roce_cq *cq;
	struct workload load;
	struct buffers buffers;
	void **held;
	uint32_t before; /* How many of their kind the device had. */
};

void objects_init(struct objects *objects, struct roce_dev *dev);

#endif
