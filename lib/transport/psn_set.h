/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_TRANSPORT_PSN_SET_H
#define ROCE_TRANSPORT_PSN_SET_H

/* Working on a struct roce_psn_set. rte_bitmap has no ranges and does not wrap. */

#include <stdbool.h>

#include <rte_bitops.h>

#include "wire/recovery.h"

static inline uint32_t
roce_psn_slot(uint32_t psn)
{
	return psn % ROCE_PSN_SPAN;
}

static inline bool
roce_psn_set_has(const struct roce_psn_set *set, uint32_t psn)
{
	return set->words[roce_psn_slot(psn) / 64] >> psn % 64 & 1;
}

static inline void
roce_psn_set_add(struct roce_psn_set *set, uint32_t psn)
{
	set->words[roce_psn_slot(psn) / 64] |= UINT64_C(1) << psn % 64;
}

static inline void
roce_psn_set_remove(struct roce_psn_set *set, uint32_t psn)
{
	set->words[roce_psn_slot(psn) / 64] &= ~(UINT64_C(1) << psn % 64);
}

/* `count` PSNs from `first` on, or as many as the span holds. */
static inline void
roce_psn_set_add_range(struct roce_psn_set *set, uint32_t first, uint32_t count)
{
	count = RTE_MIN(count, (uint32_t)ROCE_PSN_SPAN);
	while (count != 0) {
		uint32_t part = RTE_MIN(count, 64 - first % 64);
		uint64_t bits = part < 64 ? (UINT64_C(1) << part) - 1 : UINT64_MAX;

		set->words[roce_psn_slot(first) / 64] |= bits << first % 64;
		first += part;
		count -= part;
	}
}

static inline void
roce_psn_set_keep_range(struct roce_psn_set *set, uint32_t first, uint32_t count)
{
	struct roce_psn_set range = { 0 };

	roce_psn_set_add_range(&range, first, count);
	for (unsigned int i = 0; i < ROCE_PSN_WORDS; i++)
		set->words[i] &= range.words[i];
}

static inline uint32_t
roce_psn_set_count(const struct roce_psn_set *set)
{
	uint32_t count = 0;

	for (unsigned int i = 0; i < ROCE_PSN_WORDS; i++)
		count += __builtin_popcountll(set->words[i]);
	return count;
}

/* The first member from `psn` on and before `end`, or else `end`. */
static inline uint32_t
roce_psn_set_next(const struct roce_psn_set *set, uint32_t psn, uint32_t end)
{
	while ((int32_t)(end - psn) > 0) {
		uint64_t rest = set->words[roce_psn_slot(psn) / 64] >> psn % 64;

		if (rest != 0) {
			psn += rte_bsf64(rest);
			return (int32_t)(end - psn) > 0 ? psn : end;
		}
		psn += 64 - psn % 64;
	}
	return end;
}

#define ROCE_PSN_SET_FOREACH(psn, set, first, end)                              \
	for (uint32_t psn = roce_psn_set_next(set, first, end); (psn) != (end); \
	     (psn) = roce_psn_set_next(set, (psn) + 1, end))

#endif
