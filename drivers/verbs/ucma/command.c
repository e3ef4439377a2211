/* SPDX-License-Identifier: BSD-3-Clause */
/* Decoding what librdmacm writes. */

#include "ucma/ucma.h"

struct command {
	int (*run)(struct ucma_call *call);
	size_t min_in; /* later versions append fields */
	size_t min_out; /* 0 if there is no response */
	size_t id_at;
	bool has_id;
};

#define WHOLE(type) .min_in = sizeof(struct rdma_ucm_##type)
#define UP_TO(type, field) .min_in = offsetof(struct rdma_ucm_##type, field)
#define ON_ID(type) .has_id = true, .id_at = offsetof(struct rdma_ucm_##type, id)
#define NUMBER_OUT .min_out = sizeof(uint32_t)

/*
 * The commands that are missing are those for AF_IB addresses. librdmacm tries one when it starts,
 * and keeps to these once that has failed.
 */
static const struct command commands[] = {
	[RDMA_USER_CM_CMD_CREATE_ID] = { ucma_create_id, WHOLE(create_id), NUMBER_OUT },
	[RDMA_USER_CM_CMD_DESTROY_ID] = { ucma_destroy_id, WHOLE(destroy_id), NUMBER_OUT,
					  ON_ID(destroy_id) },
	[RDMA_USER_CM_CMD_BIND_IP] = { ucma_bind_ip, WHOLE(bind_ip), ON_ID(bind_ip) },
	[RDMA_USER_CM_CMD_RESOLVE_IP] = { ucma_resolve_ip, WHOLE(resolve_ip), ON_ID(resolve_ip) },
	[RDMA_USER_CM_CMD_RESOLVE_ROUTE] = { ucma_resolve_route, WHOLE(resolve_route),
					     ON_ID(resolve_route) },
	[RDMA_USER_CM_CMD_QUERY_ROUTE] = { ucma_query_route, WHOLE(query),
					   offsetof(struct rdma_ucm_query_route_resp, ibdev_index),
					   ON_ID(query) },
	[RDMA_USER_CM_CMD_CONNECT] = { ucma_connect, UP_TO(connect, ece), ON_ID(connect) },
	[RDMA_USER_CM_CMD_LISTEN] = { ucma_listen, WHOLE(listen), ON_ID(listen) },
	[RDMA_USER_CM_CMD_ACCEPT] = { ucma_accept, UP_TO(accept, ece), ON_ID(accept) },
	[RDMA_USER_CM_CMD_REJECT] = { ucma_reject, WHOLE(reject), ON_ID(reject) },
	[RDMA_USER_CM_CMD_DISCONNECT] = { ucma_disconnect, WHOLE(disconnect), ON_ID(disconnect) },
	[RDMA_USER_CM_CMD_INIT_QP_ATTR] = { ucma_init_qp_attr, WHOLE(init_qp_attr),
					    sizeof(struct ib_uverbs_qp_attr), ON_ID(init_qp_attr) },
	[RDMA_USER_CM_CMD_GET_EVENT] = { ucma_get_event, WHOLE(get_event),
					 offsetof(struct rdma_ucm_event_resp, reserved) },
	[RDMA_USER_CM_CMD_SET_OPTION] = { ucma_set_option, WHOLE(set_option), ON_ID(set_option) },
	[RDMA_USER_CM_CMD_NOTIFY] = { ucma_notify, WHOLE(notify), ON_ID(notify) },
	[RDMA_USER_CM_CMD_JOIN_IP_MCAST] = { ucma_join, WHOLE(join_ip_mcast), NUMBER_OUT,
					     ON_ID(join_ip_mcast) },
	[RDMA_USER_CM_CMD_LEAVE_MCAST] = { ucma_leave, WHOLE(destroy_id), NUMBER_OUT },
	[RDMA_USER_CM_CMD_MIGRATE_ID] = { ucma_migrate_id, WHOLE(migrate_id), NUMBER_OUT },
};

static int
run(const struct command *command, struct ucma_call *call, size_t out_size)
{
	/* Of the commands that have a response, only this one does not name it first. */
	uint64_t response =
		command->run == ucma_create_id ? call->in.create_id.response : call->in.response;
	uint32_t handle;
	int error;

	if (command->min_out != 0 && (out_size < command->min_out || response == 0))
		return ROCE_REFUSE(ENOSPC, "rdma_cm: a command has no room for its response");
	if (command->has_id) {
		memcpy(&handle, RTE_PTR_ADD(&call->in, command->id_at), sizeof(handle));
		call->id = ucma_id_find(call->channel, handle);
		if (call->id == NULL)
			return -ENOENT;
	}
	error = command->run(call);
	if (error == 0 && command->min_out != 0)
		memcpy((void *)(uintptr_t)response, &call->out,
		       RTE_MIN(out_size, sizeof(call->out)));
	return error;
}

int
ucma_execute(struct ucma_channel *channel, const void *buffer, size_t size)
{
	struct rdma_ucm_cmd_hdr header;
	struct ucma_call call;

	if (size < sizeof(header))
		return ROCE_REFUSE(EINVAL, "rdma_cm: %zu bytes are too few for a command", size);
	memcpy(&header, buffer, sizeof(header));
	if (header.cmd >= RTE_DIM(commands) || commands[header.cmd].run == NULL)
		return -ENOSYS;
	if (header.in > size - sizeof(header) || header.in < commands[header.cmd].min_in)
		return ROCE_REFUSE(EINVAL, "rdma_cm: command %u is cut short", header.cmd);
	memset(&call, 0, sizeof(call));
	call.channel = channel;
	memcpy(&call.in, RTE_PTR_ADD(buffer, sizeof(header)),
	       RTE_MIN((size_t)header.in, sizeof(call.in)));
	return run(&commands[header.cmd], &call, header.out);
}
