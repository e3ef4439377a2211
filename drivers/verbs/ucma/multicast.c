/* SPDX-License-Identifier: BSD-3-Clause */
/* Multicast joins. A join only names the group: attaching a QP is what joins it on the link. */

#include "common/alloc.h"
#include "ucma/ucma.h"

static int
check_join(const struct ucma_id *id, const union ibv_gid *group)
{
	char text[ROCE_GID_TEXT_SIZE];

	if (id->qp_type != ROCE_QPT_UD || !id->on_device ||
	    (id->state != UCMA_BOUND && id->state != UCMA_ADDR_RESOLVED))
		return ROCE_REFUSE(EINVAL, "rdma_cm: a join needs a UD ID with a source address");
	if (!roce_gid_is_multicast(group))
		return ROCE_REFUSE(EINVAL, "rdma_cm: %s is not a multicast address",
				   roce_gid_format(group, text));
	return 0;
}

int
ucma_join(struct ucma_call *call)
{
	static uint32_t last_handle;
	struct ucma_id *id = call->id;
	struct ibv_ah_attr path = { .grh = { .sgid_index = id->sgid_index,
					     .hop_limit = IPDEFTTL,
					     .traffic_class = id->tos } };
	struct ucma_address address;
	struct ucma_group *group;
	struct ucma_event *event;
	int error = ucma_address_read(&call->in.join.addr, &address);

	if (error == 0)
		error = check_join(id, &address.cm.gid);
	if (error != 0)
		return error;
	group = roce_zalloc(sizeof(*group), "a multicast join");
	event = group != NULL ? ucma_event_add(id, UCMA_EVENT_MULTICAST_JOIN, 0) : NULL;
	if (event == NULL) {
		free(group);
		return -ENOMEM;
	}
	group->handle = ++last_handle;
	LIST_INSERT_HEAD(&id->groups, group, link);

	path.grh.dgid = address.cm.gid;
	event->group = group;
	event->body.uid = call->in.join.uid;
	event->body.id = group->handle;
	event->body.param.ud.qp_num = ROCE_MULTICAST_QPN;
	event->body.param.ud.qkey = ROCE_CM_UDP_QKEY;
	ucma_ah_attr_write(&path, &event->body.param.ud.ah_attr);
	call->out.handle = group->handle;
	return 0;
}

void
ucma_group_free(struct ucma_id *id, struct ucma_group *group)
{
	ucma_events_drop(id, group);
	LIST_REMOVE(group, link);
	free(group);
}

int
ucma_leave(struct ucma_call *call)
{
	uint32_t handle = call->in.destroy_id.id;
	struct ucma_group *group;
	struct ucma_id *id;

	LIST_FOREACH(id, &call->channel->ids, channel_link) {
		LIST_FOREACH(group, &id->groups, link) {
			if (group->handle != handle)
				continue;
			call->out.events_reported = group->events_reported;
			ucma_group_free(id, group);
			return 0;
		}
	}
	return ROCE_REFUSE(ENOENT, "rdma_cm: the channel has no multicast join %u", handle);
}
