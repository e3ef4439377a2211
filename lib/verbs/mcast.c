/* SPDX-License-Identifier: BSD-3-Clause */
/* Which QPs are in which multicast group. A worker changes its list of groups under the lock. */
#include "common/alloc.h"
#include "verbs/qp.h"
#include "wire/gid.h"

static struct roce_group *
find_group(struct roce_worker *worker, const union ibv_gid *gid)
{
	struct roce_group *group;

	LIST_FOREACH(group, &worker->groups, link)
		if (roce_gid_equal(&group->gid, gid))
			break;
	return group;
}

static struct roce_qp **
find_member(struct roce_group *group, const struct roce_qp *qp)
{
	for (uint32_t i = 0; i < group->nb_qps; i++)
		if (group->qps[i] == qp)
			return &group->qps[i];
	return NULL;
}

/* Locked. */
static bool
any_worker_has(struct roce_dev *dev, const union ibv_gid *gid)
{
	for (uint16_t index = 0; index < dev->nb_workers; index++)
		if (find_group(dev->workers[index], gid) != NULL)
			return true;
	return false;
}

/* Locked. */
static int
join_device(struct roce_dev *dev, const union ibv_gid *gid)
{
	int ret;

	if (any_worker_has(dev, gid))
		return 0;
	if (dev->nb_groups == ROCE_MAX_MCAST_GROUPS)
		return ROCE_REFUSE(ENOSPC, "the device is at its limit of %u multicast groups",
				   ROCE_MAX_MCAST_GROUPS);
	ret = roce_net_join(dev->net, gid);
	dev->nb_groups += ret == 0;
	return ret;
}

static struct roce_group *
join(struct roce_worker *worker, const union ibv_gid *gid)
{
	struct roce_group *group = roce_zalloc(sizeof(*group), "a multicast group");
	struct roce_dev *dev = worker->dev;
	int ret;

	if (group == NULL)
		return NULL;
	group->gid = *gid;
	roce_guard_lock(&dev->guard);
	ret = join_device(dev, gid);
	if (ret == 0)
		LIST_INSERT_HEAD(&worker->groups, group, link);
	roce_guard_unlock(&dev->guard);
	if (ret < 0) {
		free(group);
		rte_errno = -ret;
		return NULL;
	}
	atomic_store(&worker->has_groups, true);
	return group;
}

static void
leave(struct roce_worker *worker, struct roce_group *group)
{
	struct roce_dev *dev = worker->dev;

	roce_guard_lock(&dev->guard);
	LIST_REMOVE(group, link);
	if (!any_worker_has(dev, &group->gid)) {
		roce_net_leave(dev->net, &group->gid);
		dev->nb_groups--;
	}
	roce_guard_unlock(&dev->guard);
	atomic_store(&worker->has_groups, !LIST_EMPTY(&worker->groups));
	free(group);
}

int
roce_mcast_attach(struct roce_qp *qp, const union ibv_gid *gid)
{
	struct roce_group *group = find_group(qp->worker, gid);
	char text[ROCE_GID_TEXT_SIZE];

	if (qp->type != ROCE_QPT_UD)
		return ROCE_REFUSE(EINVAL, "only a UD QP can join a multicast group");
	if (!roce_gid_is_multicast(gid))
		return ROCE_REFUSE(EINVAL, "%s is not a multicast address",
				   roce_gid_format(gid, text));
	if (group == NULL)
		group = join(qp->worker, gid);
	if (group == NULL)
		return -rte_errno;
	if (find_member(group, qp) != NULL)
		return 0;
	if (group->nb_qps == ROCE_MAX_MCAST_QPS)
		return ROCE_REFUSE(ENOSPC, "group %s has %u QPs of this worker already",
				   roce_gid_format(gid, text), ROCE_MAX_MCAST_QPS);
	group->qps[group->nb_qps++] = qp;
	qp->cold.nb_groups++;
	return 0;
}

/* Returns whether the QP was a member. The group goes with its last one. */
static bool
remove_member(struct roce_group *group, struct roce_qp *qp)
{
	struct roce_qp **member = find_member(group, qp);

	if (member == NULL)
		return false;
	*member = group->qps[--group->nb_qps];
	qp->cold.nb_groups--;
	if (group->nb_qps == 0)
		leave(qp->worker, group);
	return true;
}

int
roce_mcast_detach(struct roce_qp *qp, const union ibv_gid *gid)
{
	struct roce_group *group = find_group(qp->worker, gid);
	char text[ROCE_GID_TEXT_SIZE];

	if (group == NULL || !remove_member(group, qp))
		return ROCE_REFUSE(EINVAL, "QP %#x is not in group %s", qp->qp_num,
				   roce_gid_format(gid, text));
	return 0;
}

void
roce_mcast_detach_all(struct roce_qp *qp)
{
	struct roce_group *next = LIST_FIRST(&qp->worker->groups);

	while (qp->cold.nb_groups != 0) {
		struct roce_group *group = next;

		next = LIST_NEXT(group, link);
		remove_member(group, qp);
	}
}
