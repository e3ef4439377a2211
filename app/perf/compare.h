/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef PERF_COMPARE_H
#define PERF_COMPARE_H

#include "rig.h"

enum baseline {
	BASELINE_RAW,
	BASELINE_RC, /* The same test on plain RC QPs. */
	BASELINE_PLAIN, /* The same operation and size, with all else at its default. */
};

struct comparison {
	struct workload load;
	enum baseline baseline;
	double target; /* The least ratio of rates, or the greatest of round trips; 0 for none. */
};

/* Takes alternate samples of each workload and its baseline, and prints their median ratio. */
void compare_workloads(struct rig *rig, const struct comparison *comparisons, size_t count);

#endif
