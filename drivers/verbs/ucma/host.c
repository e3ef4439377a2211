/* SPDX-License-Identifier: BSD-3-Clause */
/* The host's own addresses, which the members of a local link share as processes share a host. */

#include <ifaddrs.h>

#include <roce_local.h>

#include "ucma/ucma.h"

static bool
is_loopback(const union ibv_gid *gid)
{
	if (roce_gid_is_ipv4(gid))
		return gid->raw[ROCE_GID_IPV4_OFFSET] == IN_LOOPBACKNET;
	return memcmp(gid, &in6addr_loopback, sizeof(*gid)) == 0;
}

static bool
is_address(const struct sockaddr *address, const union ibv_gid *gid)
{
	union ibv_gid other;

	return address != NULL && ucma_gid_from_sockaddr(address, &other) &&
	       roce_gid_equal(gid, &other);
}

bool
ucma_is_host_address(const union ibv_gid *gid)
{
	struct ifaddrs *list;
	bool found = is_loopback(gid);

	if (found || verbs_local_link() == NULL || getifaddrs(&list) != 0)
		return found;
	for (const struct ifaddrs *entry = list; entry != NULL && !found; entry = entry->ifa_next)
		found = is_address(entry->ifa_addr, gid);
	freeifaddrs(list);
	return found;
}

int
ucma_host_publish(const struct ucma_id *id)
{
	struct roce_link *link = verbs_local_link();

	return link != NULL ? roce_local_port_claim(link, id->space, id->source.cm.port) : 0;
}

void
ucma_host_withdraw(const struct ucma_id *id)
{
	struct roce_link *link = verbs_local_link();

	if (link != NULL)
		roce_local_port_release(link, id->space, id->source.cm.port);
}

bool
ucma_host_find(enum roce_cm_space space, uint16_t port, union ibv_gid *gid)
{
	struct roce_link *link = verbs_local_link();

	return link != NULL && roce_local_port_find(link, space, port, gid) == 0;
}
