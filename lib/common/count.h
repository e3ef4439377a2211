/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_COMMON_COUNT_H
#define ROCE_COMMON_COUNT_H

#include <roce_counters.h>

/* One thread writes a worker's counters and any may read them, so no locked add is needed. */
static inline void
roce_count_add(struct roce_counters *counters, enum roce_counter counter, uint64_t amount)
{
	uint64_t *value = &counters->value[counter];

	__atomic_store_n(value, *value + amount, __ATOMIC_RELAXED);
}

static inline void
roce_count(struct roce_counters *counters, enum roce_counter counter)
{
	roce_count_add(counters, counter, 1);
}

#endif
