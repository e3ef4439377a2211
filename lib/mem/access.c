/* SPDX-License-Identifier: BSD-3-Clause */
#include <inttypes.h>

#include "common/log.h"
#include "mem/access.h"

/* Hints, which a device is free to ignore. */
#define ACCESS_IGNORED (IBV_ACCESS_HUGETLB | IBV_ACCESS_OPTIONAL_RANGE)
/* IBV_ACCESS_FLUSH_GLOBAL and _PERSISTENT, which rdma-core 44 does not name. */
#define ACCESS_FLUSH (1u << 8 | 1u << 9)

int
roce_access_check_flags(unsigned int access)
{
	unsigned int unknown = access & ~(ROCE_ACCESS_KEPT | ACCESS_IGNORED);

	if (access & IBV_ACCESS_ON_DEMAND)
		return ROCE_REFUSE(EOPNOTSUPP, "access: on-demand paging is not supported");
	if (access & ACCESS_FLUSH)
		return ROCE_REFUSE(EOPNOTSUPP, "access: the FLUSH operation is not supported");
	if (unknown != 0)
		return ROCE_REFUSE(EINVAL, "access: unknown flags %#x", unknown);
	return 0;
}

int
roce_access_check_region(unsigned int access)
{
	if ((access & ROCE_ACCESS_REMOTE_CHANGE) && !(access & IBV_ACCESS_LOCAL_WRITE))
		return ROCE_REFUSE(EINVAL, "access: remote write and atomics need local write");
	return roce_access_check_flags(access);
}

int
roce_access_check_range(const char *name, uint64_t start, uint64_t length)
{
	if (length > UINT64_MAX - start)
		return ROCE_REFUSE(EINVAL, "%s %#" PRIx64 " plus length %" PRIu64 " overflows",
				   name, start, length);
	return 0;
}
