/* SPDX-License-Identifier: BSD-3-Clause */
/* IDs, their handles and their options. */

#include "common/alloc.h"
#include "ucma/ucma.h"

#define MAX_IDS 65536 /* librdmacm's own table ends here */
#define MAX_ACK_TIMEOUT 31

static struct ucma_id *ids[MAX_IDS];
static uint32_t last_handle;

struct ucma_id *
ucma_id_new(enum roce_cm_space space, enum roce_qp_type qp_type)
{
	struct ucma_id *id;

	for (int tries = 0; ids[last_handle] != NULL; tries++) {
		if (tries == MAX_IDS)
			return ROCE_REFUSE_NULL(ENOMEM, "rdma_cm: all %u IDs are in use", MAX_IDS);
		last_handle = (last_handle + 1) % MAX_IDS;
	}
	id = roce_zalloc(sizeof(*id), "an RDMA CM ID");
	if (id == NULL)
		return NULL;
	id->handle = last_handle;
	id->space = space;
	id->qp_type = qp_type;
	ids[id->handle] = id;
	return id;
}

struct ucma_id *
ucma_id_find(const struct ucma_channel *channel, uint32_t handle)
{
	if (channel == NULL || handle >= MAX_IDS || ids[handle] == NULL ||
	    ids[handle]->channel != channel)
		return ROCE_REFUSE_NULL(ENOENT, "rdma_cm: the channel has no ID %u", handle);
	return ids[handle];
}

void
ucma_id_attach(struct ucma_id *id, struct ucma_channel *channel)
{
	id->channel = channel;
	LIST_INSERT_HEAD(&channel->ids, id, channel_link);
}

void
ucma_id_free(struct ucma_id *id)
{
	while (!LIST_EMPTY(&id->groups))
		ucma_group_free(id, LIST_FIRST(&id->groups));
	if (id->channel != NULL) {
		ucma_events_drop(id, NULL);
		LIST_REMOVE(id, channel_link);
	}
	ucma_redial_cancel(id);
	ucma_watch_cancel(id);
	roce_cm_destroy(id->native);
	ucma_port_release(id);
	ids[id->handle] = NULL;
	free(id);
}

static int
qp_type_of(const struct rdma_ucm_create_id *in)
{
	switch (in->ps) {
	case RDMA_PS_TCP:
		return ROCE_QPT_RC;
	case RDMA_PS_UDP:
	case RDMA_PS_IPOIB:
		return ROCE_QPT_UD;
	case RDMA_PS_IB:
		if (in->qp_type < ROCE_QPT_RC || in->qp_type > ROCE_QPT_UD)
			return ROCE_REFUSE(EINVAL, "rdma_cm: QP type %u is not RC, UC or UD",
					   in->qp_type);
		return in->qp_type;
	default:
		return ROCE_REFUSE(EINVAL, "rdma_cm: 0x%x is not a port space", in->ps);
	}
}

int
ucma_create_id(struct ucma_call *call)
{
	const struct rdma_ucm_create_id *in = &call->in.create_id;
	int qp_type = qp_type_of(in);
	struct ucma_id *id;

	if (qp_type < 0)
		return qp_type;
	id = ucma_id_new(in->ps, qp_type);
	if (id == NULL)
		return -ENOMEM;
	id->uid = in->uid;
	ucma_id_attach(id, call->channel);
	call->out.handle = id->handle;
	return 0;
}

int
ucma_destroy_id(struct ucma_call *call)
{
	call->out.events_reported = call->id->events_reported;
	ucma_id_free(call->id);
	return 0;
}

int
ucma_migrate_id(struct ucma_call *call)
{
	const struct rdma_ucm_migrate_id *in = &call->in.migrate_id;
	struct ucma_id *id = ucma_id_find(ucma_channel_find((int)in->fd), in->id);

	if (id == NULL)
		return -ENOENT;
	ucma_events_move(id, call->channel);
	LIST_REMOVE(id, channel_link);
	ucma_id_attach(id, call->channel);
	call->out.events_reported = id->events_reported;
	return 0;
}

static int
read_option(const struct rdma_ucm_set_option *in, void *value, size_t size)
{
	if (in->optlen != size || in->optval == 0)
		return ROCE_REFUSE(EINVAL, "rdma_cm: option %u takes %zu bytes", in->optname, size);
	memcpy(value, (const void *)(uintptr_t)in->optval, size);
	return 0;
}

static int
set_flag(const struct rdma_ucm_set_option *in, bool *flag, bool in_time)
{
	int value = 0;

	if (read_option(in, &value, sizeof(value)) != 0)
		return -EINVAL;
	if (!in_time)
		return ROCE_REFUSE(EINVAL, "rdma_cm: it is too late to set option %u", in->optname);
	*flag = value != 0;
	return 0;
}

static int
set_ack_timeout(const struct rdma_ucm_set_option *in, struct ucma_id *id)
{
	uint8_t value = 0;

	if (read_option(in, &value, sizeof(value)) != 0)
		return -EINVAL;
	if (id->qp_type != ROCE_QPT_RC || value > MAX_ACK_TIMEOUT)
		return ROCE_REFUSE(EINVAL, "rdma_cm: an ACK timeout is for RC, and goes up to %u",
				   MAX_ACK_TIMEOUT);
	id->ack_timeout = value;
	id->has_ack_timeout = true;
	return 0;
}

int
ucma_set_option(struct ucma_call *call)
{
	const struct rdma_ucm_set_option *in = &call->in.set_option;
	struct ucma_id *id = call->id;

	if (in->level != RDMA_OPTION_ID)
		return ROCE_REFUSE(ENOSYS, "rdma_cm: RoCE has no options of level %u", in->level);
	switch (in->optname) {
	case RDMA_OPTION_ID_TOS:
		return read_option(in, &id->tos, sizeof(id->tos));
	case RDMA_OPTION_ID_REUSEADDR:
		return set_flag(in, &id->reuse_address, id->state != UCMA_LISTENING);
	case RDMA_OPTION_ID_AFONLY:
		return set_flag(in, &id->ipv6_only, id->state <= UCMA_BOUND);
	case RDMA_OPTION_ID_ACK_TIMEOUT:
		return set_ack_timeout(in, id);
	default:
		return ROCE_REFUSE(ENOSYS, "rdma_cm: there is no option %u", in->optname);
	}
}
