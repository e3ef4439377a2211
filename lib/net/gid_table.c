/* SPDX-License-Identifier: BSD-3-Clause */
/* The local addresses. */

#include "net/host.h"

static_assert(ROCE_MAX_GIDS == 32, "sets of GIDs are 32-bit masks");

int
roce_net_find_gid(const struct roce_net *net, const union ibv_gid *gid, uint16_t vlan_id,
		  enum roce_gid_type type)
{
	ROCE_FOREACH_BIT(index, roce_live_gids(net)) {
		const struct roce_gid_attr *local = &net->gids[index].attr;

		if (roce_gid_equal(&local->gid, gid) && local->vlan_id == vlan_id &&
		    local->type == type)
			return index;
	}
	return -1;
}

int
roce_net_find_gid_like(const struct roce_net *net, const union ibv_gid *gid, uint16_t vlan_id,
		       enum roce_gid_type type)
{
	int other_family = -1;

	ROCE_FOREACH_BIT(index, roce_live_gids(net)) {
		const struct roce_gid_attr *local = &net->gids[index].attr;

		if (local->vlan_id != vlan_id || local->type != type)
			continue;
		if (roce_gid_same_family(&local->gid, gid))
			return index;
		/* A GRH carries either family: RoCEv1 writes an IPv4 group as ff0e::ffff:group. */
		if (type == ROCE_GID_V1 && other_family < 0)
			other_family = index;
	}
	return other_family;
}

uint32_t
roce_local_siblings(const struct roce_net *net, const union ibv_gid *gid, uint16_t vlan_id)
{
	uint32_t siblings = 0;

	ROCE_FOREACH_BIT(index, roce_live_gids(net)) {
		const struct roce_gid_attr *local = &net->gids[index].attr;

		if (local->vlan_id == vlan_id && roce_gid_same_family(&local->gid, gid))
			siblings |= RTE_BIT32(index);
	}
	return siblings;
}

const struct roce_gid_attr *
roce_local_find(const struct roce_net *net, const union ibv_gid *gid, uint16_t vlan_id)
{
	ROCE_FOREACH_BIT(index, roce_local_siblings(net, gid, vlan_id))
		if (roce_gid_equal(&net->gids[index].attr.gid, gid))
			return &net->gids[index].attr;
	return NULL;
}

static bool
is_empty_entry(const struct roce_net *net, unsigned int index)
{
	return index < ROCE_MAX_GIDS && net->gids[index].references == 0;
}

struct roce_local_address *
roce_local_by_index(struct roce_net *net, unsigned int index)
{
	if (index >= ROCE_MAX_GIDS)
		return ROCE_REFUSE_NULL(EINVAL, "GID index %u is above %u", index,
					ROCE_MAX_GIDS - 1);
	if (is_empty_entry(net, index))
		return ROCE_REFUSE_NULL(EINVAL, "GID index %u has no address", index);
	return &net->gids[index];
}

int
roce_check_host_address(const union ibv_gid *gid, uint16_t vlan_id, const char *what)
{
	if (!roce_gid_is_unicast(gid))
		return ROCE_REFUSE(EINVAL, "%s %s is not a unicast address", what,
				   ROCE_GID_TEXT(gid));
	if (vlan_id > ROCE_MAX_VLAN_ID)
		return ROCE_REFUSE(EINVAL, "vlan_id %u is above %u", vlan_id, ROCE_MAX_VLAN_ID);
	return 0;
}

static int
check_attr(const struct roce_gid_attr *attr)
{
	if (attr->type != ROCE_GID_V2 && attr->type != ROCE_GID_V1)
		return ROCE_REFUSE(EINVAL, "GID type %d is unknown", (int)attr->type);
	if (attr->prefix_len > roce_gid_bits(&attr->gid))
		return ROCE_REFUSE(EINVAL, "prefix_len %u is above %u", attr->prefix_len,
				   roce_gid_bits(&attr->gid));
	return roce_check_host_address(&attr->gid, attr->vlan_id, "GID");
}

int
roce_net_gid_add(struct roce_net *net, const struct roce_gid_attr *attr, bool *changed)
{
	uint32_t live = roce_live_gids(net);
	int index, error;

	*changed = false;
	error = check_attr(attr);
	if (error != 0)
		return error;
	index = roce_net_find_gid(net, &attr->gid, attr->vlan_id, attr->type);
	if (index >= 0) {
		net->gids[index].references++;
		return index;
	}
	if (live == UINT32_MAX)
		return ROCE_REFUSE(ENOSPC, "no room for GID %s: the table holds %u",
				   ROCE_GID_TEXT(&attr->gid), ROCE_MAX_GIDS);
	if (!roce_gid_is_ipv4(&attr->gid)) {
		union ibv_gid group = roce_solicited_node(&attr->gid);

		error = roce_net_join(net, &group);
		if (error != 0)
			return error;
	}
	if (roce_local_siblings(net, &attr->gid, attr->vlan_id) == 0)
		roce_groups_announce(net, &attr->gid);

	index = rte_bsf32(~live);
	net->gids[index] = (struct roce_local_address){ .attr = *attr, .references = 1 };
	atomic_store_explicit(&net->live_gids, live | RTE_BIT32(index), memory_order_release);
	net->unannounced_gids |= RTE_BIT32(index);
	roce_net_wake(net, 0);
	*changed = true;
	return index;
}

int
roce_net_gid_del(struct roce_net *net, unsigned int index, bool *changed)
{
	struct roce_local_address *local = roce_local_by_index(net, index);

	*changed = false;
	if (local == NULL)
		return -rte_errno;
	if (local->references == 1 && local->users > 0)
		return ROCE_REFUSE(EBUSY, "GID index %u is used by %u QPs or AHs", index,
				   local->users);
	if (--local->references > 0)
		return 0;

	atomic_fetch_and(&net->live_gids, ~RTE_BIT32(index));
	/* The next add overwrites the entry. */
	roce_guard_wait(net->guard);
	if (!roce_gid_is_ipv4(&local->attr.gid)) {
		union ibv_gid group = roce_solicited_node(&local->attr.gid);

		roce_net_leave(net, &group);
	}
	*changed = true;
	return 0;
}

int
roce_net_gid_query(struct roce_net *net, unsigned int index, struct roce_gid_attr *attr)
{
	const struct roce_local_address *local;

	/* Programs list the table by trying every index, so this is not worth a log line. */
	if (is_empty_entry(net, index)) {
		rte_errno = ENODATA;
		return -ENODATA;
	}
	local = roce_local_by_index(net, index);
	if (local == NULL)
		return -rte_errno;
	*attr = local->attr;
	return 0;
}
