/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A tick is read as digits of ROCE_WHEEL_SLOT_BITS bits. A timer lies on the level of the highest
 * digit in which its tick differs from the wheel's, in the slot that this digit names. When the
 * wheel reaches the slot, the timer moves down a level or more, or fires from level 0.
 */
#include <rte_common.h>

#include "queue/timer.h"

#define SLOT_MASK ((1u << ROCE_WHEEL_SLOT_BITS) - 1)
#define LAST_TICK (ROCE_NEVER >> ROCE_WHEEL_TICK_BITS)
#define STEPS_PER_RUN 64

struct slot {
	uint64_t first_tick; /* ROCE_NEVER for no slot */
	unsigned int level;
	unsigned int index;
};

void
roce_wheel_init(struct roce_wheel *wheel, uint64_t now)
{
	*wheel = (struct roce_wheel){ .next = ROCE_NEVER, .tick = now >> ROCE_WHEEL_TICK_BITS };
}

static uint64_t
tick_at_or_after(uint64_t time)
{
	if (time == 0)
		return 0;
	return RTE_MIN(((time - 1) >> ROCE_WHEEL_TICK_BITS) + 1, LAST_TICK);
}

void
roce_timer_arm(struct roce_wheel *wheel, struct roce_timer *timer, uint64_t expiry)
{
	uint64_t tick = RTE_MAX(tick_at_or_after(expiry), wheel->tick);
	unsigned int level = (rte_fls_u64((tick ^ wheel->tick) | 1) - 1) / ROCE_WHEEL_SLOT_BITS;
	unsigned int index = tick >> level * ROCE_WHEEL_SLOT_BITS & SLOT_MASK;

	roce_timer_cancel(timer);
	timer->expiry = expiry;
	LIST_INSERT_HEAD(&wheel->slots[level][index], timer, link);
	wheel->occupied[level] |= UINT64_C(1) << index;
	wheel->next = RTE_MIN(wheel->next, tick << ROCE_WHEEL_TICK_BITS);
}

void
roce_timer_cancel(struct roce_timer *timer)
{
	if (roce_timer_armed(timer)) {
		LIST_REMOVE(timer, link);
		timer->link.le_prev = NULL;
	}
}

/* Also clears the marks of slots that have been emptied, which cancelling leaves behind. */
static struct slot
earliest_slot(struct roce_wheel *wheel)
{
	struct slot earliest = { .first_tick = ROCE_NEVER };

	for (unsigned int level = 0; level < ROCE_WHEEL_LEVELS; level++) {
		unsigned int shift = level * ROCE_WHEEL_SLOT_BITS;
		uint64_t *occupied = &wheel->occupied[level];
		struct slot slot = { .level = level };

		while (*occupied != 0 && LIST_EMPTY(&wheel->slots[level][rte_bsf64(*occupied)]))
			*occupied &= *occupied - 1;
		if (*occupied == 0)
			continue;
		slot.index = rte_bsf64(*occupied);
		slot.first_tick = ((wheel->tick >> shift & ~(uint64_t)SLOT_MASK) | slot.index)
				  << shift;
		if (slot.first_tick < earliest.first_tick)
			earliest = slot;
	}
	return earliest;
}

void
roce_wheel_run(struct roce_wheel *wheel, uint64_t now)
{
	uint64_t now_tick = now >> ROCE_WHEEL_TICK_BITS;
	struct slot slot = earliest_slot(wheel);

	for (unsigned int step = 0; step < STEPS_PER_RUN && slot.first_tick <= now_tick; step++) {
		struct roce_timer *timer = LIST_FIRST(&wheel->slots[slot.level][slot.index]);

		wheel->tick = slot.first_tick;
		if (slot.level == 0) {
			roce_timer_cancel(timer);
			timer->fire(timer);
		} else {
			roce_timer_arm(wheel, timer, timer->expiry);
		}
		slot = earliest_slot(wheel);
	}
	if (slot.first_tick > now_tick)
		wheel->tick = RTE_MAX(wheel->tick, now_tick);
	wheel->next = slot.first_tick == ROCE_NEVER ? ROCE_NEVER
						    : slot.first_tick << ROCE_WHEEL_TICK_BITS;
}
