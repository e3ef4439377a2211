/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef PERF_FAIL_H
#define PERF_FAIL_H

#include <err.h>
#include <stdlib.h>

#include <rte_errno.h>

/* A benchmark has nothing to recover for, so the first failure ends the process. */

#define EXIT_USAGE 2

#define FAIL(...) errx(EXIT_FAILURE, __VA_ARGS__)

/* For a call that returns a negative errno. `action` follows the word "cannot". */
static inline int
must(int result, const char *action)
{
	if (result < 0)
		FAIL("cannot %s: %s", action, rte_strerror(-result));
	return result;
}

/* For a call that returns NULL and sets rte_errno. */
static inline void *
must_have(void *object, const char *action)
{
	if (object == NULL)
		FAIL("cannot %s: %s", action, rte_strerror(rte_errno));
	return object;
}

#endif
