/* SPDX-License-Identifier: BSD-3-Clause */
/* Multicast membership: the MAC filter, and when reports are due. */

#include "net/message.h"

/* The defaults of RFC 3376, 8: a change is reported twice, in case one report is lost. */
#define ROBUSTNESS 2
#define REPEAT_INTERVAL ROCE_SECOND

#define IPV6_SCOPE_MASK 0x0f
#define IPV6_SCOPE_LINK 2

static struct roce_membership *
find_group(struct roce_net *net, const union ibv_gid *address)
{
	for (unsigned int i = 0; i < net->nb_groups; i++)
		if (roce_gid_equal(&net->groups[i].address, address))
			return &net->groups[i];
	return NULL;
}

/* In a full table, a group that has been left gives up its remaining reports. */
static struct roce_membership *
new_group(struct roce_net *net, const union ibv_gid *address)
{
	unsigned int i = 0;

	if (net->nb_groups < ROCE_GROUP_ROOM)
		i = net->nb_groups++;
	else
		while (i < ROCE_GROUP_ROOM && net->groups[i].members > 0)
			i++;
	if (i == ROCE_GROUP_ROOM)
		return ROCE_REFUSE_NULL(ENOSPC, "no room for group %s: the device is in %u",
					ROCE_GID_TEXT(address), ROCE_GROUP_ROOM);
	net->groups[i] = (struct roce_membership){ .address = *address };
	return &net->groups[i];
}

/* Returns the new count. Several groups can share a MAC. */
static unsigned int
add_mac(struct rte_ether_addr *macs, unsigned int count, const union ibv_gid *group)
{
	macs[count] = roce_group_mac(group);
	for (unsigned int i = 0; i < count; i++)
		if (roce_mac_word(&macs[i]) == roce_mac_word(&macs[count]))
			return count;
	return count + 1;
}

static int
set_filter(struct roce_net *net)
{
	struct rte_ether_addr macs[ROCE_GROUP_ROOM + 2];
	unsigned int count = 0;

	if (net->link->ops->set_multicast == NULL)
		return 0;
	/* Queries and announcements come to these two. */
	count = add_mac(macs, count, &ROCE_ALL_HOSTS);
	count = add_mac(macs, count, &ROCE_ALL_NODES);
	for (unsigned int i = 0; i < net->nb_groups; i++)
		if (net->groups[i].members > 0)
			count = add_mac(macs, count, &net->groups[i].address);
	return net->link->ops->set_multicast(net->link, macs, count);
}

static void
report_change(struct roce_net *net, struct roce_membership *group)
{
	group->changes_left = ROBUSTNESS;
	group->change_due = 0;
	roce_net_wake(net, 0);
}

int
roce_net_join(struct roce_net *net, const union ibv_gid *address)
{
	struct roce_membership *group;
	int error;

	if (!roce_gid_is_multicast(address))
		return ROCE_REFUSE(EINVAL, "group %s is not a multicast address",
				   ROCE_GID_TEXT(address));
	group = find_group(net, address);
	if (group == NULL)
		group = new_group(net, address);
	if (group == NULL)
		return -rte_errno;
	if (group->members++ > 0)
		return 0;

	error = set_filter(net);
	if (error != 0) {
		group->members = 0;
		/* A driver may have dropped the old list before it refused the new one. */
		set_filter(net);
		return ROCE_REFUSE(-error, "the link cannot receive group %s: %s",
				   ROCE_GID_TEXT(address), rte_strerror(-error));
	}
	report_change(net, group);
	return 0;
}

void
roce_net_leave(struct roce_net *net, const union ibv_gid *address)
{
	struct roce_membership *group = find_group(net, address);

	if (group == NULL || group->members == 0 || --group->members > 0)
		return;
	/* If this fails, the extra frames are dropped on receipt. */
	set_filter(net);
	group->answer_from = 0;
	report_change(net, group);
}

static bool
is_joined(const struct roce_membership *group, const union ibv_gid *like)
{
	return group->members > 0 && roce_gid_same_family(&group->address, like);
}

void
roce_groups_announce(struct roce_net *net, const union ibv_gid *like)
{
	for (unsigned int i = 0; i < net->nb_groups; i++)
		if (is_joined(&net->groups[i], like))
			report_change(net, &net->groups[i]);
}

void
roce_groups_query(struct roce_net *net, unsigned int index, const union ibv_gid *address,
		  uint64_t max_delay, uint64_t now)
{
	for (unsigned int i = 0; i < net->nb_groups; i++) {
		struct roce_membership *group = &net->groups[i];
		uint64_t due;

		if (!is_joined(group, address) ||
		    !(roce_gid_is_unspecified(address) || roce_gid_equal(&group->address, address)))
			continue;
		/* A random delay keeps the hosts of a network from all answering at once. */
		due = now + max_delay / 1024 * (roce_random32(&net->random) % 1024);
		if (group->answer_from == 0 || due < group->answer_due)
			group->answer_due = due;
		group->answer_from |= RTE_BIT32(index);
		roce_net_wake(net, group->answer_due);
	}
}

/* RFC 3376, 5 and RFC 3810, 6. */
static bool
is_reportable(const union ibv_gid *group)
{
	if (roce_gid_is_ipv4(group))
		return !roce_gid_equal(group, &ROCE_ALL_HOSTS);
	return !roce_gid_equal(group, &ROCE_ALL_NODES) &&
	       (group->raw[1] & IPV6_SCOPE_MASK) >= IPV6_SCOPE_LINK;
}

/* One report on each VLAN where one of `gids` is of the group's family, from its first address. */
static void
report_on_vlans(struct roce_net *net, const union ibv_gid *group, uint32_t gids,
		enum roce_report report, uint64_t now)
{
	if (!is_reportable(group))
		return;
	gids &= roce_live_gids(net);
	ROCE_FOREACH_BIT(index, gids) {
		uint32_t siblings = roce_local_siblings(net, group, net->gids[index].attr.vlan_id);

		if ((siblings & gids) != 0 && rte_bsf32(siblings & gids) == index)
			roce_report_send(net, &net->gids[rte_bsf32(siblings)], group, report, now);
	}
}

static void
run_group(struct roce_net *net, struct roce_membership *group, uint64_t now)
{
	if (group->changes_left > 0 && group->change_due <= now && roce_timer_may_send(net)) {
		report_on_vlans(net, &group->address, UINT32_MAX,
				group->members > 0 ? ROCE_REPORT_JOIN : ROCE_REPORT_LEAVE, now);
		group->changes_left--;
		group->change_due = now + REPEAT_INTERVAL;
	}
	if (group->answer_from != 0 && group->answer_due <= now && roce_timer_may_send(net)) {
		report_on_vlans(net, &group->address, group->answer_from, ROCE_REPORT_ANSWER, now);
		group->answer_from = 0;
	}
	if (group->changes_left > 0)
		roce_net_wake(net, group->change_due);
	if (group->answer_from != 0)
		roce_net_wake(net, group->answer_due);
}

void
roce_groups_run(struct roce_net *net, uint64_t now)
{
	unsigned int kept = 0;

	for (unsigned int i = 0; i < net->nb_groups; i++) {
		struct roce_membership *group = &net->groups[i];

		run_group(net, group, now);
		if (group->members > 0 || group->changes_left > 0)
			net->groups[kept++] = *group;
	}
	net->nb_groups = kept;
}
