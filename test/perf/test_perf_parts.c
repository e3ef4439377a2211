/* SPDX-License-Identifier: BSD-3-Clause */
/* What a run that goes well cannot show: that wrong data fails, and that the median is right. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include "app_names.h"
#include "app_parse.h"
#include "app_pattern.h"
#include "buffers.h"
#include "run.h"

#include <cmocka.h>

static void
numbers_are_read_whole(void **state __rte_unused)
{
	static const char *const malformed[] = {
		"", " 1", "-1", "+1", "1 ", "0x", "1KB", "K", "1.5"
	};
	uint64_t value;

	assert_int_equal(app_parse_number("010", 0, 10, &value), 0);
	assert_int_equal(value, 10);
	assert_int_equal(app_parse_number("0xfF", 0, 255, &value), 0);
	assert_int_equal(value, 255);
	assert_int_equal(app_parse_size("4g", 0, UINT64_MAX, &value), 0);
	assert_int_equal(value, UINT64_C(4) << 30);
	assert_int_equal(app_parse_number("1K", 0, UINT64_MAX, &value), -EINVAL);
	for (size_t i = 0; i < RTE_DIM(malformed); i++)
		assert_int_equal(app_parse_size(malformed[i], 0, UINT64_MAX, &value), -EINVAL);
	assert_int_equal(app_parse_size("1K", 0, 1023, &value), -ERANGE);
	assert_int_equal(app_parse_size("1K", 1025, 2048, &value), -ERANGE);
	assert_int_equal(app_parse_size("17179869184G", 0, UINT64_MAX, &value), -ERANGE);
	assert_int_equal(app_parse_number("18446744073709551616", 0, UINT64_MAX, &value), -ERANGE);
}

static void
every_value_has_a_name(void **state __rte_unused)
{
	assert_string_equal(app_wc_status_name(IBV_WC_RETRY_EXC_ERR), "RETRY_EXC_ERR");
	assert_string_equal(app_wc_opcode_name(IBV_WC_RECV - 1), "UNKNOWN");
	assert_string_equal(app_event_name(1000), "UNKNOWN");
}

static void
pattern_names_the_first_wrong_byte(void **state __rte_unused)
{
	uint8_t bytes[1500];

	app_pattern_fill(bytes, sizeof(bytes), 7, 3);
	for (size_t i = 0; i < sizeof(bytes); i++) {
		assert_int_equal(app_pattern_check(bytes + i, sizeof(bytes) - i, 7, 3 + i),
				 sizeof(bytes) - i);
		bytes[i] ^= 1;
		assert_int_equal(app_pattern_check(bytes, sizeof(bytes), 7, 3), i);
		bytes[i] ^= 1;
	}
}

static void
stale_or_misplaced_messages_fail(void **state __rte_unused)
{
	struct buffers buffers = { .slots = 4, .size = 100, .stride = 128 };
	const size_t last = 3 * buffers.stride;

	buffers_alloc(&buffers, 5);
	buffers_fill(&buffers, 1);
	memcpy(buffers.destination, buffers.source, last + buffers.size);
	assert_true(buffers_check(&buffers, 1));

	buffers_fill(&buffers, 2);
	memcpy(buffers.destination, buffers.source, last);
	assert_false(buffers_check(&buffers, 2));
	memcpy(buffers.destination + last, buffers.source, buffers.size);
	assert_false(buffers_check(&buffers, 2));
	memcpy(buffers.destination + last, buffers.source + last, buffers.size);
	assert_true(buffers_check(&buffers, 2));
	buffers_free(&buffers);
}

static void
quantiles_interpolate(void **state __rte_unused)
{
	double values[] = { 40, 10, 30, 20 };

	assert_true(quantile(values, 0, 0.5) == 0);
	assert_true(quantile(values, 1, 0.5) == 40);
	assert_true(quantile(values, 3, 0.5) == 30);
	assert_true(quantile(values, 4, 0.5) == 25);
	assert_true(quantile(values, 4, 1) == 40);
}

static void
laps_span_a_long_run(void **state __rte_unused)
{
	const uint64_t laps = 10 * RUN_MAX_LAPS;
	static struct run run;

	for (uint64_t lap = 0; lap < laps; lap++)
		run_add_lap(&run, lap);
	assert_in_range(quantile(run.laps, run.nb_laps, 0.5), laps * 0.499, laps * 0.501);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_are_read_whole),
		cmocka_unit_test(every_value_has_a_name),
		cmocka_unit_test(pattern_names_the_first_wrong_byte),
		cmocka_unit_test(stale_or_misplaced_messages_fail),
		cmocka_unit_test(quantiles_interpolate),
		cmocka_unit_test(laps_span_a_long_run),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
