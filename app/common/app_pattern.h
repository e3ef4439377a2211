/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef APP_PATTERN_H
#define APP_PATTERN_H

#include <stddef.h>
#include <stdint.h>

/*
 * An endless run of bytes that depends only on a seed, so data that is stale, shifted or another
 * sender's does not pass for it. `offset` is where in that run the buffer starts.
 */
void app_pattern_fill(void *buffer, size_t length, uint64_t seed, uint64_t offset);

/* Returns the index of the first byte that is not the pattern's, or `length` if all are. */
size_t app_pattern_check(const void *buffer, size_t length, uint64_t seed, uint64_t offset);

#endif
