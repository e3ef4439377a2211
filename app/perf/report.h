/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef PERF_REPORT_H
#define PERF_REPORT_H

#include "sample.h"

#define TITLE_WIDTH 38

/* A workload in a few words, such as "rc write 1M mtu 1024". The next call overwrites it. */
const char *workload_title(const struct workload *load);

/* Opens a JSON object with the members that say what was run. */
void report_json_start(const struct rig *rig, const struct workload *load);

/* The line above a table that says what joins the ends. */
void report_rig(const struct rig *rig);

/* Measures each workload in turn, and prints a table or a line of JSON for each. */
void report_workloads(struct rig *rig, const struct workload *loads, size_t count);

#endif
