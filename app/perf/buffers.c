/* SPDX-License-Identifier: BSD-3-Clause */
#include "buffers.h"

#include <sys/mman.h>

#include <rte_memory.h>

#include "app_pattern.h"
#include "fail.h"

#define HEADROOM RTE_PGSIZE_4K /* Takes the network header of a UD receive into slot 0. */

void
buffers_alloc(struct buffers *buffers, size_t offset)
{
	size_t half =
		RTE_ALIGN_CEIL(HEADROOM + offset + buffers->slots * buffers->stride, RTE_PGSIZE_4K);

	buffers->length = RTE_ALIGN_CEIL(2 * half, RTE_PGSIZE_2M);
	buffers->memory = aligned_alloc(RTE_PGSIZE_2M, buffers->length);
	if (buffers->memory == NULL)
		FAIL("no memory for %zu bytes of buffers", buffers->length);
	madvise(buffers->memory, buffers->length, MADV_HUGEPAGE);
	buffers->source = RTE_PTR_ADD(buffers->memory, HEADROOM + offset);
	buffers->destination = buffers->source + half;
}

void
buffers_free(struct buffers *buffers)
{
	free(buffers->memory);
}

static uint64_t
pattern_offset(const struct buffers *buffers, size_t slot)
{
	return buffers->alike ? 0 : slot * buffers->size;
}

void
buffers_fill(const struct buffers *buffers, uint64_t seed)
{
	for (size_t slot = 0; slot < buffers->slots; slot++)
		app_pattern_fill(buffers->source + slot * buffers->stride, buffers->size, seed,
				 pattern_offset(buffers, slot));
}

bool
buffers_check(const struct buffers *buffers, uint64_t seed)
{
	for (size_t slot = 0; slot < buffers->slots; slot++) {
		size_t good = app_pattern_check(buffers->destination + slot * buffers->stride,
						buffers->size, seed, pattern_offset(buffers, slot));

		if (good < buffers->size) {
			warnx("byte %zu of buffer %zu is not what was sent", good, slot);
			return false;
		}
	}
	return true;
}
