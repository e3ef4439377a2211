/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_VERBS_CHECK_H
#define ROCE_VERBS_CHECK_H

/* Checks and defaults that several kinds of object share. */

#include "common/log.h"
#include "queue/object.h"

#define ROCE_DEFAULT_DEPTH 256

static inline int
roce_check_max(const char *name, uint32_t value, uint32_t max)
{
	if (value > max)
		return ROCE_REFUSE(EINVAL, "%s is %u, above the maximum of %u", name, value, max);
	return 0;
}

/* Checks the depth of a work queue, and replaces 0 by the default. */
static inline int
roce_settle_depth(const char *name, uint32_t *depth)
{
	if (*depth == 0)
		*depth = ROCE_DEFAULT_DEPTH;
	return roce_check_max(name, *depth, ROCE_MAX_WR);
}

/* The same for the SGEs of one request. */
static inline int
roce_settle_sges(const char *name, uint32_t *count)
{
	if (*count == 0)
		*count = 1;
	return roce_check_max(name, *count, ROCE_MAX_SGE);
}

#endif
