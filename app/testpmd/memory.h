/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TESTPMD_MEMORY_H
#define TESTPMD_MEMORY_H

#include "object.h"

/* These return as object_add() does. */

/* Zeroed memory that starts on a page. */
struct object *mem_add(const char *name, struct object *parent, uint64_t size, bool writable);
struct object *pd_add(const char *name, struct object *ctx);
struct object *mr_add(const char *name, struct object *pd, struct roce_mr *mr);

/* Updates a region's span after it was mapped. `host` is NULL unless it is one piece. */
void mr_set_span(struct object *mr, const struct span *memory, uint64_t iova);

#endif
