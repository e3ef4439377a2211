/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_CM_ADDRESS_H
#define ROCE_CM_ADDRESS_H

/* The rules for addresses and ports, which the RDMA CM front end follows too. */

#include <roce_addr.h>

#include "wire/gid.h"

/* The ports that are picked for a caller who names none: Linux's range. */
#define ROCE_CM_FIRST_FREE_PORT 32768
#define ROCE_CM_NB_FREE_PORTS 28232

/* Whether it stands for every address, or every IPv4 address. */
static inline bool
roce_cm_is_wildcard(const union ibv_gid *gid)
{
	static const union ibv_gid any, any_ipv4 = { .raw = { [10] = 0xff, [11] = 0xff } };

	return roce_gid_equal(gid, &any) || roce_gid_equal(gid, &any_ipv4);
}

/* The first GID with that address, or -1. */
int roce_cm_gid_index(struct roce_dev *dev, const union ibv_gid *gid);

#endif
