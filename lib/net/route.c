/* SPDX-License-Identifier: BSD-3-Clause */
/* Prefixes, gateways and next hops. */

#include <limits.h>

#include "net/host.h"

/* How good a source is for a destination; each reason outweighs all those before it. */
enum route_merit {
	MERIT_GATEWAY = 1,
	MERIT_V2 = 2,
	MERIT_PREFIX_BIT = 4, /* for each bit, up to 128 */
	MERIT_ON_LINK = 1024,
	MERIT_SAME_SCOPE = 2048,
	MERIT_SELF = 4096,
};

/* 0 if the destination cannot be reached. */
static unsigned int
route_merit(const struct roce_local_address *local, const union ibv_gid *destination)
{
	const struct roce_gid_attr *attr = &local->attr;
	unsigned int merit;

	if (!roce_gid_same_family(&attr->gid, destination))
		return 0;
	if (roce_gid_in_prefix(attr, destination))
		merit = MERIT_ON_LINK + attr->prefix_len * MERIT_PREFIX_BIT;
	else if (roce_gid_on_link(attr, destination))
		merit = MERIT_ON_LINK;
	else if (local->has_gateway)
		merit = MERIT_GATEWAY;
	else
		return 0;
	if (attr->type == ROCE_GID_V2)
		merit += MERIT_V2;
	if (roce_gid_is_link_local(&attr->gid) == roce_gid_is_link_local(destination))
		merit += MERIT_SAME_SCOPE;
	if (roce_gid_equal(&attr->gid, destination))
		merit += MERIT_SELF;
	return merit;
}

int
roce_route_choose(const struct roce_net *net, uint32_t candidates, const union ibv_gid *destination)
{
	unsigned int best_merit = 0;
	int best = -1;

	ROCE_FOREACH_BIT(index, candidates) {
		unsigned int merit = route_merit(&net->gids[index], destination);

		if (merit > best_merit) {
			best_merit = merit;
			best = index;
		}
	}
	return best;
}

static int
check_destination(const union ibv_gid *destination)
{
	if (roce_gid_is_multicast(destination) || roce_gid_is_unicast(destination))
		return 0;
	return ROCE_REFUSE(EINVAL, "destination GID %s is neither a host nor a group",
			   ROCE_GID_TEXT(destination));
}

int
roce_net_route(const struct roce_net *net, const union ibv_gid *destination)
{
	int index, error = check_destination(destination);

	if (error != 0)
		return error;
	index = roce_route_choose(net, roce_live_gids(net), destination);
	if (index < 0)
		return ROCE_REFUSE(ENETUNREACH, "no GID has a route to %s",
				   ROCE_GID_TEXT(destination));
	return index;
}

static int
check_family(const struct roce_gid_attr *local, const union ibv_gid *address, const char *what)
{
	if (roce_gid_same_family(&local->gid, address))
		return 0;
	return ROCE_REFUSE(EINVAL, "%s %s and source GID %s are of different families", what,
			   ROCE_GID_TEXT(address), ROCE_GID_TEXT(&local->gid));
}

static int
check_gateway(const struct roce_net *net, const struct roce_gid_attr *local,
	      const union ibv_gid *gateway)
{
	if (roce_check_host_address(gateway, local->vlan_id, "gateway") != 0 ||
	    check_family(local, gateway, "gateway") != 0)
		return -rte_errno;
	if (local->type == ROCE_GID_V1)
		return ROCE_REFUSE(EINVAL, "GID %s is RoCEv1, which a gateway does not forward",
				   ROCE_GID_TEXT(&local->gid));
	if (local->prefix_len == 0)
		return ROCE_REFUSE(EINVAL, "GID %s has no prefix length, so it uses no gateway",
				   ROCE_GID_TEXT(&local->gid));
	if (roce_local_find(net, gateway, local->vlan_id) != NULL)
		return ROCE_REFUSE(EINVAL, "gateway %s is an address of this device",
				   ROCE_GID_TEXT(gateway));
	if (!roce_gid_on_link(local, gateway))
		return ROCE_REFUSE(ENETUNREACH, "gateway %s is outside %s/%u",
				   ROCE_GID_TEXT(gateway), ROCE_GID_TEXT(&local->gid),
				   local->prefix_len);
	return 0;
}

int
roce_net_gateway_set(struct roce_net *net, unsigned int index, const union ibv_gid *gateway)
{
	struct roce_local_address *local = roce_local_by_index(net, index);

	if (local == NULL)
		return -rte_errno;
	if (gateway != NULL) {
		if (check_gateway(net, &local->attr, gateway) != 0)
			return -rte_errno;
		local->gateway = *gateway;
	}
	local->has_gateway = gateway != NULL;
	return 0;
}

/* The neighbour that takes frames for a destination on another device, with a user counted. */
static struct roce_neighbour *
get_neighbour(struct roce_net *net, const struct roce_local_address *local,
	      const union ibv_gid *destination)
{
	const struct roce_gid_attr *attr = &local->attr;
	bool multicast = roce_gid_is_multicast(destination);

	/* A GRH carries either family, so they may differ where nothing has to be resolved. */
	if (attr->type == ROCE_GID_V1 && (multicast || roce_gid_is_eui64(destination)))
		return roce_neighbour_get(net, destination, attr->vlan_id, true);
	if (check_family(attr, destination, "destination GID") != 0)
		return NULL;
	if (roce_gid_on_link(attr, destination))
		return roce_neighbour_get(net, destination, attr->vlan_id, multicast);
	if (local->has_gateway)
		return roce_neighbour_get(net, &local->gateway, attr->vlan_id, false);
	return ROCE_REFUSE_NULL(ENETUNREACH, "no route to %s: it is outside %s/%u, with no gateway",
				ROCE_GID_TEXT(destination), ROCE_GID_TEXT(&attr->gid),
				attr->prefix_len);
}

int
roce_next_hop_get(struct roce_net *net, unsigned int gid_index, const union ibv_gid *destination,
		  struct roce_next_hop *hop, struct roce_gid_attr *source)
{
	static const _Atomic uint64_t never = ROCE_NEVER;
	struct roce_local_address *local = roce_local_by_index(net, gid_index);
	struct roce_neighbour *neighbour = NULL;

	if (local == NULL || check_destination(destination) != 0)
		return -rte_errno;
	if (!roce_gid_same_family(&local->attr.gid, destination) ||
	    roce_local_find(net, destination, local->attr.vlan_id) == NULL) {
		neighbour = get_neighbour(net, local, destination);
		if (neighbour == NULL)
			return -rte_errno;
	}
	local->users++;
	*source = local->attr;
	*hop = (struct roce_next_hop){
		.mac = neighbour != NULL ? &neighbour->mac : &net->own_mac,
		.confirm_at = neighbour != NULL ? &neighbour->confirm_at : &never,
		.neighbour = neighbour,
		.gid_index = gid_index,
		.local = neighbour == NULL,
		.multicast = roce_gid_is_multicast(destination),
	};
	return 0;
}

void
roce_next_hop_put(struct roce_net *net, struct roce_next_hop *hop)
{
	net->gids[hop->gid_index].users--;
	if (hop->neighbour != NULL)
		roce_neighbour_put(net, hop->neighbour);
}
