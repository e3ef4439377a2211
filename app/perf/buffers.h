/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef PERF_BUFFERS_H
#define PERF_BUFFERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The memory of one end: slots that messages leave from, and as many that they land in. */
struct buffers {
	uint8_t *source;
	uint8_t *destination;
	size_t slots;
	size_t size; /* Of a message. */
	size_t stride;
	bool alike; /* Every slot holds the same bytes, as a message may land in any. */
	void *memory;
	size_t length;
};

/* The caller has set `slots`, `size`, `stride` and `alike`. Slot 0 is `offset` into a page. */
void buffers_alloc(struct buffers *buffers, size_t offset);
void buffers_free(struct buffers *buffers);

void buffers_fill(const struct buffers *buffers, uint64_t seed);

/* Whether the destination holds what a peer filled its source with. If not, it says where. */
bool buffers_check(const struct buffers *buffers, uint64_t seed);

#endif
