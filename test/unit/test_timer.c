/* SPDX-License-Identifier: BSD-3-Clause */
#include <rte_common.h>

#include "queue/timer.h"
#include "support/check.h"
#include "support/prng.h"

#define TICK (UINT64_C(1) << ROCE_WHEEL_TICK_BITS)
#define NB_TIMERS 200

/* A timer beside the model's view of it. */
struct probe {
	struct roce_timer timer;
	uint64_t due; /* ROCE_NEVER while it is not armed */
	uint64_t armed_at;
};

static struct roce_wheel wheel;
static struct probe probes[NB_TIMERS];
static uint64_t now, seed, nb_fired;

/* As likely to be about a microsecond as about an hour. */
static uint64_t
any_span(void)
{
	return prng_below(&seed, UINT64_C(1) << prng_below(&seed, 44));
}

static void
arm(struct probe *probe, uint64_t due)
{
	probe->due = due;
	probe->armed_at = now;
	roce_timer_arm(&wheel, &probe->timer, due);
}

static void
meddle(void)
{
	struct probe *probe = &probes[prng_below(&seed, NB_TIMERS)];

	if (prng_chance(&seed, 200)) {
		roce_timer_cancel(&probe->timer);
		probe->due = ROCE_NEVER;
	} else {
		arm(probe, prng_chance(&seed, 50) ? now / 2 : now + any_span());
	}
}

static void
note_firing(struct roce_timer *timer)
{
	struct probe *probe = container_of(timer, struct probe, timer);

	assert_false(roce_timer_armed(timer));
	assert_true(probe->due <= now);
	probe->due = ROCE_NEVER;
	nb_fired++;
}

static void
fire_and_meddle(struct roce_timer *timer)
{
	note_firing(timer);
	if (prng_chance(&seed, 500))
		meddle();
}

static void
start(uint64_t time, void (*fire)(struct roce_timer *))
{
	now = time;
	nb_fired = 0;
	roce_wheel_init(&wheel, now);
	for (unsigned int i = 0; i < NB_TIMERS; i++)
		probes[i] = (struct probe){ .timer.fire = fire, .due = ROCE_NEVER };
}

static void
run_all_due(void)
{
	while (wheel.next <= now)
		roce_wheel_run(&wheel, now);
}

/* A caller that sleeps until `next` misses no timer by a tick or more. */
static void
check_against_model(void)
{
	for (unsigned int i = 0; i < NB_TIMERS; i++) {
		const struct probe *probe = &probes[i];

		assert_int_equal(roce_timer_armed(&probe->timer), probe->due != ROCE_NEVER);
		if (probe->due != ROCE_NEVER)
			assert_true(wheel.next < RTE_MAX(probe->due, probe->armed_at) + TICK);
	}
}

TEST(random_use_agrees_with_a_model)
{
	static const uint64_t origins[] = { 0, 12345, (UINT64_C(1) << 40) - 5000,
					    (UINT64_C(1) << 63) - (UINT64_C(1) << 45) };

	for (size_t origin = 0; origin < RTE_DIM(origins); origin++) {
		start(origins[origin], fire_and_meddle);
		for (unsigned int round = 0; round < 10000; round++) {
			for (uint64_t changes = prng_below(&seed, 6); changes > 0; changes--)
				meddle();
			check_against_model();
			if (prng_chance(&seed, 500) && wheel.next != ROCE_NEVER)
				now = RTE_MAX(now, wheel.next);
			else
				now += any_span() >> 8;
			if (prng_chance(&seed, 500))
				run_all_due();
			else
				roce_wheel_run(&wheel, now);
			check_against_model();
		}
		assert_true(nb_fired > 5000);
	}
}

TEST(one_run_does_bounded_work)
{
	start(0, note_firing);
	for (unsigned int i = 0; i < NB_TIMERS; i++)
		arm(&probes[i], 10 * TICK);
	now = 10 * TICK;
	roce_wheel_run(&wheel, now);
	assert_in_range(nb_fired, 1, NB_TIMERS / 2);
	run_all_due();
	assert_int_equal(nb_fired, NB_TIMERS);
	assert_int_equal(wheel.next, ROCE_NEVER);
}

TEST(a_cancelled_timer_costs_one_wake_up_at_most)
{
	start(0, note_firing);
	for (unsigned int i = 0; i < 50; i++) {
		arm(&probes[i], UINT64_C(1) << i);
		roce_timer_cancel(&probes[i].timer);
		roce_timer_cancel(&probes[i].timer);
	}
	roce_wheel_run(&wheel, wheel.next);
	assert_int_equal(wheel.next, ROCE_NEVER);
	assert_int_equal(nb_fired, 0);
}

TEST(the_end_of_time_does_not_wrap)
{
	start(1, note_firing);
	arm(&probes[0], ROCE_NEVER - 1);
	now = ROCE_NEVER - 2 * TICK;
	run_all_due();
	assert_true(roce_timer_armed(&probes[0].timer));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_use_agrees_with_a_model),
		cmocka_unit_test(one_run_does_bounded_work),
		cmocka_unit_test(a_cancelled_timer_costs_one_wake_up_at_most),
		cmocka_unit_test(the_end_of_time_does_not_wrap),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
