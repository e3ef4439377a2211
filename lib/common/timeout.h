/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_COMMON_TIMEOUT_H
#define ROCE_COMMON_TIMEOUT_H

#include <time.h>

#include <rte_cycles.h>

#include <roce_link.h>

/* The time left until a deadline, as system calls want it: `timeout`, or NULL for ROCE_NEVER. */
static inline const struct timespec *
roce_timeout(struct roce_link *link, uint64_t deadline, struct timespec *timeout)
{
	uint64_t now = link->ops->now(link);
	uint64_t left = deadline > now ? deadline - now : 0;

	timeout->tv_sec = (time_t)(left / NS_PER_S);
	timeout->tv_nsec = (long)(left % NS_PER_S);
	return deadline == ROCE_NEVER ? NULL : timeout;
}

#endif
