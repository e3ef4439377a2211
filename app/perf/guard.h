/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef PERF_GUARD_H
#define PERF_GUARD_H

#include "end.h"

/*
 * With --sig, the client's signature region adds a guard to each block that leaves, and the
 * server's checks and strips it. Requests address those regions in bytes of the wire.
 */

/* The bytes on the wire for `length` bytes of memory. */
uint64_t guarded_length(const struct workload *load, uint64_t length);

/* Puts a signature region over the end's buffers, and makes `end->address` name that. */
void guard_open(struct end *end);

/* Makes the region valid, through the first lane. */
void guard_register(struct end *end);

/* Whether every guard so far was right. If not, it names the first bad block. */
bool guard_is_clean(const struct end *end);

#endif
