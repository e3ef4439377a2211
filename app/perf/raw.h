/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef PERF_RAW_H
#define PERF_RAW_H

#include "ports.h"
#include "run.h"

/* The protocol-free ceiling, on a pair of ports of its own. */
struct engine *raw_create(enum link_kind link, unsigned int timeout_ms);
void raw_destroy(struct engine *engine);

#endif
