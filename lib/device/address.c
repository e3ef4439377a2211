/* SPDX-License-Identifier: BSD-3-Clause */
/* The public calls on GIDs, gateways and neighbours: lib/net's, under the lock. */

#include <roce_addr.h>

#include "queue/object.h"

static void
unlock_gids(struct roce_dev *dev, bool changed)
{
	if (changed)
		roce_event_raise_port(dev, IBV_EVENT_GID_CHANGE);
	roce_guard_unlock(&dev->guard);
}

int
roce_gid_add(struct roce_dev *dev, const struct roce_gid_attr *attr)
{
	bool changed;
	int index;

	roce_guard_lock(&dev->guard);
	index = roce_net_gid_add(dev->net, attr, &changed);
	unlock_gids(dev, changed);
	return index;
}

int
roce_gid_del(struct roce_dev *dev, unsigned int index)
{
	bool changed;
	int error;

	roce_guard_lock(&dev->guard);
	error = roce_net_gid_del(dev->net, index, &changed);
	unlock_gids(dev, changed);
	return error;
}

int
roce_gid_query(struct roce_dev *dev, unsigned int index, struct roce_gid_attr *attr)
{
	int error;

	roce_guard_lock(&dev->guard);
	error = roce_net_gid_query(dev->net, index, attr);
	roce_guard_unlock(&dev->guard);
	return error;
}

int
roce_gateway_set(struct roce_dev *dev, unsigned int index, const union ibv_gid *gateway)
{
	int error;

	roce_guard_lock(&dev->guard);
	error = roce_net_gateway_set(dev->net, index, gateway);
	roce_guard_unlock(&dev->guard);
	return error;
}

int
roce_route_lookup(struct roce_dev *dev, const union ibv_gid *destination)
{
	int index;

	roce_guard_lock(&dev->guard);
	index = roce_net_route(dev->net, destination);
	roce_guard_unlock(&dev->guard);
	return index;
}

int
roce_neighbour_add(struct roce_dev *dev, const struct roce_neighbour_attr *attr)
{
	int error;

	roce_guard_lock(&dev->guard);
	error = roce_net_neighbour_add(dev->net, attr);
	roce_guard_unlock(&dev->guard);
	return error;
}

int
roce_neighbour_del(struct roce_dev *dev, const union ibv_gid *address, uint16_t vlan_id)
{
	int error;

	roce_guard_lock(&dev->guard);
	error = roce_net_neighbour_del(dev->net, address, vlan_id);
	roce_guard_unlock(&dev->guard);
	return error;
}

unsigned int
roce_neighbour_list(struct roce_dev *dev, struct roce_neighbour_attr *list, unsigned int room)
{
	unsigned int count;

	roce_guard_lock(&dev->guard);
	count = roce_net_neighbour_list(dev->net, list, room);
	roce_guard_unlock(&dev->guard);
	return count;
}

void
roce_neighbour_delegate(struct roce_dev *dev)
{
	roce_guard_lock(&dev->guard);
	roce_net_delegate(dev->net);
	roce_guard_unlock(&dev->guard);
}

unsigned int
roce_neighbour_wanted(struct roce_dev *dev, struct roce_neighbour_attr *list, unsigned int room)
{
	unsigned int count;

	if (!roce_net_wants_neighbours(dev->net))
		return 0;
	roce_guard_lock(&dev->guard);
	count = roce_net_neighbour_wanted(dev->net, list, room);
	roce_guard_unlock(&dev->guard);
	return count;
}
