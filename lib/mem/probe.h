/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_MEM_PROBE_H
#define ROCE_MEM_PROBE_H

/* Asks the kernel what the process may do with its memory, so that a worker never faults on it. */

#include <stdbool.h>
#include <stddef.h>
#include <sys/uio.h>

/* Refuses memory that is not all readable, and writable too if `write`. */
int roce_probe(const void *addr, size_t length, bool write);

/* Refuses pieces that are not all readable. Clears `*writable` unless they are all writable. */
int roce_probe_pieces(const struct iovec *pieces, unsigned int count, bool *writable);

#endif
