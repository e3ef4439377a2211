/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_QUEUE_TIMER_H
#define ROCE_QUEUE_TIMER_H

/* A hierarchical timer wheel on the link's clock, which rte_timer cannot follow. */

#include <sys/queue.h>

#include <roce_common.h>

#define ROCE_WHEEL_TICK_BITS 10
#define ROCE_WHEEL_SLOT_BITS 6
#define ROCE_WHEEL_LEVELS 9 /* enough for every 64-bit time */

struct roce_timer {
	LIST_ENTRY(roce_timer) link;
	uint64_t expiry;
	void (*fire)(struct roce_timer *timer); /* it is disarmed first, and may arm itself again */
};

struct roce_wheel {
	uint64_t next; /* no timer fires before this; ROCE_NEVER if none is armed */
	uint64_t tick; /* how far the wheel has turned */
	uint64_t occupied[ROCE_WHEEL_LEVELS];
	LIST_HEAD(, roce_timer) slots[ROCE_WHEEL_LEVELS][1 << ROCE_WHEEL_SLOT_BITS];
};

static inline bool
roce_timer_armed(const struct roce_timer *timer)
{
	return timer->link.le_prev != NULL;
}

void roce_wheel_init(struct roce_wheel *wheel, uint64_t now);

/* Arms or moves a timer. It never fires early, and at most one tick late. */
void roce_timer_arm(struct roce_wheel *wheel, struct roce_timer *timer, uint64_t expiry);

/* Harmless if it is not armed. */
void roce_timer_cancel(struct roce_timer *timer);

/* Fires due timers, doing a bounded amount of work: `next` stays due while there is more. */
void roce_wheel_run(struct roce_wheel *wheel, uint64_t now);

#endif
