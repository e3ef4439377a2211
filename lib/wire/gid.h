/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_WIRE_GID_H
#define ROCE_WIRE_GID_H

#include <string.h>

#include <roce_common.h>

#define ROCE_GID_IPV4_OFFSET 12

static inline bool
roce_gid_equal(const union ibv_gid *a, const union ibv_gid *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}

static inline bool
roce_gid_is_ipv4(const union ibv_gid *gid)
{
	static const uint8_t prefix[ROCE_GID_IPV4_OFFSET] = { [10] = 0xff, [11] = 0xff };

	return memcmp(gid->raw, prefix, sizeof(prefix)) == 0;
}

/* `address` is four bytes in network order. */
static inline union ibv_gid
roce_gid_from_ipv4(const void *address)
{
	union ibv_gid gid = { .raw = { [10] = 0xff, [11] = 0xff } };

	memcpy(&gid.raw[ROCE_GID_IPV4_OFFSET], address, 4);
	return gid;
}

static inline bool
roce_gid_is_multicast(const union ibv_gid *gid)
{
	if (roce_gid_is_ipv4(gid))
		return gid->raw[ROCE_GID_IPV4_OFFSET] >> 4 == 0xe;
	return gid->raw[0] == 0xff;
}

#endif
