/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_COMMON_ALLOC_H
#define ROCE_COMMON_ALLOC_H

#include <stdlib.h>
#include <string.h>

#include "common/log.h"

/*
 * Memory on its own cache lines, for free(). It comes from libc because no device reads it
 * and the EAL heap is only 64 MB without hugepages.
 */
static inline void *
roce_alloc(size_t size, const char *what)
{
	size_t rounded = RTE_ALIGN_CEIL(size, (size_t)RTE_CACHE_LINE_SIZE);
	void *memory = aligned_alloc(RTE_CACHE_LINE_SIZE, rounded);

	if (memory == NULL)
		return ROCE_REFUSE_NULL(ENOMEM, "no memory for %s (%zu bytes)", what, size);
	return memory;
}

/* The same, zeroed. */
static inline void *
roce_zalloc(size_t size, const char *what)
{
	void *memory = roce_alloc(size, what);

	return memory == NULL ? NULL : memset(memory, 0, size);
}

#endif
