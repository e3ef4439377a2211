/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TESTPMD_REPORT_H
#define TESTPMD_REPORT_H

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include <rte_common.h>

/* Where commands print: stdout, unless `expect output` is listening. */
extern FILE *report_stream;

#define say(...) fprintf(report_stream, __VA_ARGS__)

void report_set_cause(const char *format, ...) __rte_format_printf(1, 2);

/* Fails a command with a cause, and yields the negative errno. The library logs its own causes. */
#define FAIL(error, ...) (report_set_cause(__VA_ARGS__), -(error))

/* Describes a failure, and forgets its cause. The text lasts until the next call. */
const char *report_take(int error);

#endif
