/* SPDX-License-Identifier: BSD-3-Clause */
/* What the kernel knows of an interface's addresses and routers. */
#include <ifaddrs.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>

#include <roce_iface.h>

#include "common/log.h"
#include "wire/gid.h"

#define HEX 16

enum rank {
	IPV4,
	IPV6,
	IPV6_LINK_LOCAL,
	NB_RANKS
};

static enum rank
rank_of(const struct sockaddr *address)
{
	const struct sockaddr_in6 *ipv6 = (const struct sockaddr_in6 *)address;

	if (address != NULL && address->sa_family == AF_INET)
		return IPV4;
	if (address != NULL && address->sa_family == AF_INET6)
		return IN6_IS_ADDR_LINKLOCAL(&ipv6->sin6_addr) ? IPV6_LINK_LOCAL : IPV6;
	return NB_RANKS;
}

static union ibv_gid
gid_of(const struct sockaddr *address, enum rank rank)
{
	union ibv_gid gid;

	if (rank == IPV4)
		return roce_gid_from_ipv4(&((const struct sockaddr_in *)address)->sin_addr);
	memcpy(&gid, &((const struct sockaddr_in6 *)address)->sin6_addr, sizeof(gid));
	return gid;
}

static struct roce_gid_attr
attr_of(const struct ifaddrs *entry, enum rank rank)
{
	struct roce_gid_attr attr = { .gid = gid_of(entry->ifa_addr, rank) };
	union ibv_gid mask = gid_of(entry->ifa_netmask, rank);

	for (size_t i = rank == IPV4 ? ROCE_GID_IPV4_OFFSET : 0; i < sizeof(mask); i++)
		attr.prefix_len += __builtin_popcount(mask.raw[i]);
	return attr;
}

/* An IPv4 address may be listed under a label, such as "eth0:1". */
static bool
is_of(const struct ifaddrs *entry, const char *name)
{
	size_t length = strcspn(entry->ifa_name, ":");

	return length == strlen(name) && memcmp(entry->ifa_name, name, length) == 0;
}

int
roce_iface_addresses(const char *name, struct roce_gid_attr *list, unsigned int room)
{
	struct ifaddrs *all;
	unsigned int count = 0;

	if (getifaddrs(&all) != 0)
		return ROCE_REFUSE(EIO, "cannot list the interfaces: %s", rte_strerror(errno));
	for (enum rank rank = IPV4; rank < NB_RANKS; rank++)
		for (const struct ifaddrs *entry = all; entry != NULL; entry = entry->ifa_next)
			if (count < room && rank_of(entry->ifa_addr) == rank && is_of(entry, name))
				list[count++] = attr_of(entry, rank);
	freeifaddrs(all);
	if (count == 0)
		return ROCE_REFUSE(EADDRNOTAVAIL, "there is no interface %s with an address", name);
	return (int)count;
}

/* A default route, as text from a line of the kernel's table. */
struct route {
	char iface[17];
	char router[33];
	char metric[11];
};

static bool
read_ipv4_route(const char *line, struct route *route, union ibv_gid *router)
{
	char mask[9];
	uint32_t address;

	if (sscanf(line, "%16s %*s %8s %*s %*s %*s %10s %8s", route->iface, route->router,
		   route->metric, mask) != 4)
		return false;
	address = (uint32_t)strtoul(route->router, NULL, HEX);
	*router = roce_gid_from_ipv4(&address);
	return strcmp(mask, "00000000") == 0 && address != 0;
}

static bool
read_ipv6_route(const char *line, struct route *route, union ibv_gid *router)
{
	char prefix[3];

	if (sscanf(line, "%*s %2s %*s %*s %32s %8s %*s %*s %*s %16s", prefix, route->router,
		   route->metric, route->iface) != 4)
		return false;
	router->global.interface_id = rte_cpu_to_be_64(strtoull(route->router + HEX, NULL, HEX));
	route->router[HEX] = '\0';
	router->global.subnet_prefix = rte_cpu_to_be_64(strtoull(route->router, NULL, HEX));
	return strcmp(prefix, "00") == 0 &&
	       (router->global.subnet_prefix | router->global.interface_id) != 0;
}

int
roce_iface_gateway(const char *name, const union ibv_gid *address, union ibv_gid *gateway)
{
	bool ipv4 = roce_gid_is_ipv4(address);
	FILE *table = fopen(
		ipv4 ? "/proc/thread-self/net/route" : "/proc/thread-self/net/ipv6_route", "re");
	uint64_t best = UINT64_MAX;
	char line[256];

	if (table == NULL)
		return -ENOENT;
	while (fgets(line, sizeof(line), table) != NULL) {
		struct route route = { 0 };
		union ibv_gid router;
		uint64_t metric;

		if (!(ipv4 ? read_ipv4_route : read_ipv6_route)(line, &route, &router) ||
		    strcmp(route.iface, name) != 0)
			continue;
		metric = strtoull(route.metric, NULL, ipv4 ? 10 : HEX);
		if (metric < best) {
			best = metric;
			*gateway = router;
		}
	}
	fclose(table);
	return best != UINT64_MAX ? 0 : -ENOENT;
}
