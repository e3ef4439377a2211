/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_NET_ADDRESS_H
#define ROCE_NET_ADDRESS_H

/* Kinds of address, and the MAC addresses that follow from them. */

#include <limits.h>
#include <netinet/in.h>

#include <roce_addr.h>

#include "wire/gid.h"

#define ROCE_IPV4_SIZE 4
#define ROCE_MAX_VLAN_ID 4094
#define ROCE_EUI64_LOCAL_BIT 0x02

#define ROCE_IPV4_GID(a, b, c, d) ((union ibv_gid){ .raw = { [10] = 0xff, 0xff, a, b, c, d } })
#define ROCE_LINK_GROUP(id) ((union ibv_gid){ .raw = { 0xff, 0x02, [15] = (id) } })
#define ROCE_ALL_HOSTS ROCE_IPV4_GID(224, 0, 0, 1)
#define ROCE_ALL_NODES ROCE_LINK_GROUP(1)

static inline const uint8_t *
roce_gid_ipv4(const union ibv_gid *gid)
{
	return &gid->raw[ROCE_GID_IPV4_OFFSET];
}

static inline union ibv_gid
roce_gid_from_ipv6(const void *address)
{
	union ibv_gid gid;

	memcpy(gid.raw, address, sizeof(gid.raw));
	return gid;
}

static inline unsigned int
roce_gid_bits(const union ibv_gid *gid)
{
	return roce_gid_is_ipv4(gid) ? 32 : 128;
}

static inline bool
roce_gid_same_family(const union ibv_gid *a, const union ibv_gid *b)
{
	return roce_gid_is_ipv4(a) == roce_gid_is_ipv4(b);
}

static inline bool
roce_gid_is_unspecified(const union ibv_gid *gid)
{
	return roce_gid_equal(gid, &(union ibv_gid){ 0 }) ||
	       roce_gid_equal(gid, &ROCE_IPV4_GID(0, 0, 0, 0));
}

static inline bool
roce_gid_is_unicast(const union ibv_gid *gid)
{
	return !roce_gid_is_unspecified(gid) && !roce_gid_is_multicast(gid) &&
	       !roce_gid_equal(gid, &ROCE_IPV4_GID(255, 255, 255, 255));
}

/* 169.254/16 or fe80::/10. */
static inline bool
roce_gid_is_link_local(const union ibv_gid *gid)
{
	if (roce_gid_is_ipv4(gid))
		return roce_gid_ipv4(gid)[0] == 169 && roce_gid_ipv4(gid)[1] == 254;
	return gid->raw[0] == 0xfe && (gid->raw[1] & 0xc0) == 0x80;
}

/* RFC 4291, 2.7.1. */
static inline union ibv_gid
roce_solicited_node(const union ibv_gid *gid)
{
	union ibv_gid group = { .raw = { 0xff, 0x02, [11] = 0x01, 0xff } };

	memcpy(&group.raw[13], &gid->raw[13], 3);
	return group;
}

/* RFC 1112, 6.4 and RFC 2464, 7. */
static inline struct rte_ether_addr
roce_group_mac(const union ibv_gid *group)
{
	const uint8_t *low = roce_gid_ipv4(group);

	if (roce_gid_is_ipv4(group))
		return (struct rte_ether_addr){ { 1, 0, 0x5e, low[1] & 0x7f, low[2], low[3] } };
	return (struct rte_ether_addr){ { 0x33, 0x33, low[0], low[1], low[2], low[3] } };
}

/* The link-local address that RFC 2464, 5 makes of a MAC. */
static inline union ibv_gid
roce_eui64_from_mac(const struct rte_ether_addr *mac)
{
	union ibv_gid gid = { .raw = { 0xfe, 0x80, [11] = 0xff, 0xfe } };

	memcpy(&gid.raw[8], &mac->addr_bytes[0], 3);
	memcpy(&gid.raw[13], &mac->addr_bytes[3], 3);
	gid.raw[8] ^= ROCE_EUI64_LOCAL_BIT;
	return gid;
}

static inline struct rte_ether_addr
roce_eui64_mac(const union ibv_gid *gid)
{
	const uint8_t *id = &gid->raw[8];

	return (struct rte_ether_addr){ { id[0] ^ ROCE_EUI64_LOCAL_BIT, id[1], id[2], id[5], id[6],
					  id[7] } };
}

static inline bool
roce_gid_is_eui64(const union ibv_gid *gid)
{
	struct rte_ether_addr mac = roce_eui64_mac(gid);
	union ibv_gid rebuilt = roce_eui64_from_mac(&mac);

	return roce_gid_equal(gid, &rebuilt) && rte_is_unicast_ether_addr(&mac);
}

/* For a log line: the text lives until the end of the enclosing block. */
#define ROCE_GID_TEXT(gid) roce_gid_format(gid, (char[ROCE_GID_TEXT_SIZE]){ 0 })

static inline bool
roce_gid_in_prefix(const struct roce_gid_attr *local, const union ibv_gid *address)
{
	unsigned int bits =
		sizeof(*address) * CHAR_BIT - roce_gid_bits(&local->gid) + local->prefix_len;
	unsigned int whole = bits / CHAR_BIT, rest = bits % CHAR_BIT;

	if (memcmp(local->gid.raw, address->raw, whole) != 0)
		return false;
	return rest == 0 || (local->gid.raw[whole] ^ address->raw[whole]) >> (CHAR_BIT - rest) == 0;
}

static inline bool
roce_gid_on_link(const struct roce_gid_attr *local, const union ibv_gid *address)
{
	return roce_gid_in_prefix(local, address) || roce_gid_is_link_local(address) ||
	       roce_gid_is_multicast(address);
}

#endif
