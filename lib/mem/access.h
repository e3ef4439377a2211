/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_MEM_ACCESS_H
#define ROCE_MEM_ACCESS_H

/* The rules for access flags and address ranges, which are those of Linux. */

#include "mem/key.h"

#define ROCE_ACCESS_REMOTE_CHANGE (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)
#define ROCE_ACCESS_REMOTE (ROCE_ACCESS_REMOTE_CHANGE | IBV_ACCESS_REMOTE_READ)
/* The flags that need writable memory. */
#define ROCE_ACCESS_WRITABLE (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND)
/* The flags that a grant keeps. */
#define ROCE_ACCESS_KEPT (ROCE_ACCESS_REMOTE | ROCE_ACCESS_WRITABLE | IBV_ACCESS_ZERO_BASED)

/* Refuses flags that are unknown or not offered. */
int roce_access_check_flags(unsigned int access);

/* The same, and refuses flags that a region cannot have together. */
int roce_access_check_region(unsigned int access);

/* Refuses a range that wraps round. `name` is the argument that gave its start. */
int roce_access_check_range(const char *name, uint64_t start, uint64_t length);

/* Sets the rights and the first address of a region's grant. */
static inline void
roce_access_grant_region(struct roce_grant *grant, unsigned int access, uint64_t iova)
{
	grant->access = (access & ROCE_ACCESS_KEPT) | ROCE_ACCESS_LOCAL_READ;
	grant->iova = access & IBV_ACCESS_ZERO_BASED ? 0 : iova;
}

#endif
