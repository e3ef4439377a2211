/* SPDX-License-Identifier: BSD-3-Clause */
#include <rte_cycles.h>

#include <roce_link.h>

#include "support/check.h"
#include "support/eal.h"

static uint64_t
divided_tsc(void)
{
	return (uint64_t)((__uint128_t)rte_rdtsc() * NS_PER_S / rte_get_tsc_hz());
}

TEST(clock_agrees_with_a_division)
{
	uint64_t before = divided_tsc();
	uint64_t now = roce_link_tsc_now(NULL);
	uint64_t after = divided_tsc();

	/* The multiplier is rounded down, by less than one part in 2^28. */
	assert_in_range(now, before - (before >> 28) - 1, after);
}

TEST(random_fills_exactly_the_buffer)
{
	static uint64_t words[1024];

	roce_link_system_random(NULL, words, sizeof(words) - sizeof(words[0]));
	for (size_t i = 0; i < RTE_DIM(words) - 1; i++) {
		assert_int_not_equal(words[i], 0);
		assert_int_not_equal(words[i], words[i + 1]);
	}
	assert_int_equal(words[RTE_DIM(words) - 1], 0);
}

static void
note_close(struct roce_link *link)
{
	link->nb_queues++;
}

TEST(close_is_optional)
{
	struct roce_link_ops ops = { 0 };
	struct roce_link link = { .ops = &ops };

	roce_link_close(NULL);
	roce_link_close(&link);
	ops.close = note_close;
	roce_link_close(&link);
	assert_int_equal(link.nb_queues, 1);
}

TEST(a_link_that_cannot_sleep_naps)
{
	const struct roce_link_ops ops = { .now = roce_link_tsc_now };
	struct roce_link link = { .ops = &ops };
	uint64_t deadline = roce_link_tsc_now(&link) + NS_PER_S / 100;
	unsigned int naps = 0;

	roce_link_wake(&link);
	roce_link_wait(&link, 0, 0);
	for (; roce_link_tsc_now(&link) < deadline; naps++)
		roce_link_wait(&link, 0, ROCE_NEVER);
	assert_in_range(naps, 0, 400);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(clock_agrees_with_a_division),
		cmocka_unit_test(random_fills_exactly_the_buffer),
		cmocka_unit_test(close_is_optional),
		cmocka_unit_test(a_link_that_cannot_sleep_naps),
	};

	test_eal_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
