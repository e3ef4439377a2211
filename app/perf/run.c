/* SPDX-License-Identifier: BSD-3-Clause */
#include "run.h"

#include <stdlib.h>

void
run_keep_lap(struct run *run, uint64_t cycles)
{
	if (run->nb_laps == RUN_MAX_LAPS) {
		run->nb_laps /= 2;
		for (uint32_t i = 0; i < run->nb_laps; i++)
			run->laps[i] = run->laps[2 * i];
		run->skip_mask = run->skip_mask << 1 | 1;
	}
	run->laps[run->nb_laps++] = cycles;
}

static int
ascending(const void *first, const void *second)
{
	double a = *(const double *)first, b = *(const double *)second;

	return (a > b) - (a < b);
}

double
quantile(double *values, size_t count, double fraction)
{
	double position;
	size_t below;

	if (count == 0)
		return 0;
	qsort(values, count, sizeof(*values), ascending);
	position = fraction * (count - 1);
	below = position;
	if (below + 1 == count)
		return values[below];
	return values[below] + (position - below) * (values[below + 1] - values[below]);
}
