/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TEST_AGENDA_H
#define TEST_AGENDA_H

/* A time for each of many slots, and which is the earliest: a tournament tree. */

#include <stdlib.h>

#include <roce_common.h>

#include "support/check.h"

#define AGENDA_SLOT_BITS 10

struct agenda {
	unsigned int nb_slots;
	uint64_t *tree; /* a time above a slot number; 1 is the root, and the leaves come last */
};

/* Every time starts as ROCE_NEVER. */
static inline void
agenda_init(struct agenda *agenda, unsigned int nb_slots)
{
	agenda->nb_slots = nb_slots;
	agenda->tree = reallocarray(NULL, nb_slots, 2 * sizeof(*agenda->tree));
	assert_non_null(agenda->tree);
	memset(agenda->tree, 0xff, nb_slots * (2 * sizeof(*agenda->tree)));
}

static inline void
agenda_fini(struct agenda *agenda)
{
	free(agenda->tree);
}

static inline void
agenda_set(struct agenda *agenda, unsigned int slot, uint64_t time)
{
	uint64_t entry = time == ROCE_NEVER ? UINT64_MAX : time << AGENDA_SLOT_BITS | slot;

	for (unsigned int at = agenda->nb_slots + slot; at > 1; at /= 2) {
		agenda->tree[at] = entry;
		entry = RTE_MIN(entry, agenda->tree[at ^ 1]);
	}
	agenda->tree[1] = entry;
}

static inline uint64_t
agenda_entry_time(uint64_t entry)
{
	return entry == UINT64_MAX ? ROCE_NEVER : entry >> AGENDA_SLOT_BITS;
}

static inline uint64_t
agenda_time(const struct agenda *agenda, unsigned int slot)
{
	return agenda_entry_time(agenda->tree[agenda->nb_slots + slot]);
}

static inline uint64_t
agenda_first_time(const struct agenda *agenda)
{
	return agenda_entry_time(agenda->tree[1]);
}

static inline unsigned int
agenda_first_slot(const struct agenda *agenda)
{
	return agenda->tree[1] & (RTE_BIT32(AGENDA_SLOT_BITS) - 1);
}

#endif
