/* SPDX-License-Identifier: BSD-3-Clause */
/* The commands that make and end connections. The program's librdmacm moves the QP. */

#include "ucma/ucma.h"

#define MAX_RETRY_COUNT 7
#define MIN_BACKLOG 1024
#define LINUX_RNR_TIMER 0 /* 655 ms */
#define LINGER_MS 1000 /* redial.c says why */

int
ucma_listen(struct ucma_call *call)
{
	static const struct sockaddr_in6 any = { .sin6_family = AF_INET };
	struct ucma_id *id = call->id;
	/* lib/cm rejects what exceeds a backlog, where Linux has the peer try again. */
	struct roce_cm_listen_conf conf = {
		.backlog = RTE_MAX((int)call->in.listen.backlog, MIN_BACKLOG),
		.space = id->space,
		.datagram = id->qp_type == ROCE_QPT_UD,
		.ipv6_only = id->ipv6_only && !id->source.host,
		.linger_ms = LINGER_MS,
		.user = id,
	};
	struct ucma_address local;
	int error = 0;

	if (id->state == UCMA_IDLE && (error = ucma_address_read(&any, &local)) == 0)
		error = ucma_bind(id, &local);
	if (error != 0)
		return error;
	if (id->state != UCMA_BOUND)
		return ROCE_REFUSE(EINVAL, "rdma_cm: the ID listens, or has a destination already");
	error = ucma_port_check_exclusive(id);
	if (error != 0)
		return error;
	local = id->source;
	if (local.host)
		local.cm.gid = (union ibv_gid){ 0 };
	id->native = roce_cm_listen(ucma_cm, &local.cm, &conf);
	if (id->native == NULL)
		return -rte_errno;
	id->state = UCMA_LISTENING;
	return 0;
}

static struct roce_cm_param
read_param(struct ucma_id *id, const struct rdma_ucm_conn_param *in, struct roce_cm_terms *terms)
{
	*terms = (struct roce_cm_terms)ROCE_CM_DEFAULT_TERMS;
	terms->responder_resources = in->responder_resources;
	terms->initiator_depth = in->initiator_depth;
	terms->retry_count = RTE_MIN(in->retry_count, MAX_RETRY_COUNT);
	terms->rnr_retry_count = RTE_MIN(in->rnr_retry_count, MAX_RETRY_COUNT);
	terms->traffic_class = id->tos;
	if (id->has_ack_timeout)
		terms->ack_timeout = id->ack_timeout;
	return (struct roce_cm_param){
		.qp_num = in->qp_num,
		.qp_type = id->qp_type,
		.srq = in->srq,
		.qkey = in->qkey != 0 ? in->qkey : ROCE_CM_UDP_QKEY,
		.private_data = in->private_data,
		.private_len = in->private_data_len,
		.terms = terms,
		.user = id,
		.source = { id->sgid, id->source.cm.port },
		.space = id->space,
	};
}

int
ucma_dial(struct ucma_id *id)
{
	/* A port of the host may have changed hands since the address was resolved. */
	int error = ucma_route(id);
	const struct roce_cm_addr remote = { id->dgid, id->destination.cm.port };
	struct roce_cm_terms terms;
	const struct roce_cm_param param = read_param(id, &id->offer, &terms);
	struct roce_cm_id *native;

	if (error != 0)
		return error;
	native = id->qp_type == ROCE_QPT_UD ? roce_cm_lookup(ucma_cm, &remote, &param)
					    : roce_cm_connect(ucma_cm, &remote, &param);
	if (native == NULL)
		return -rte_errno;
	roce_cm_destroy(id->native);
	id->native = native;
	id->state = UCMA_CONNECTING;
	ucma_watch(id);
	return 0;
}

int
ucma_connect(struct ucma_call *call)
{
	if (call->id->state != UCMA_ROUTE_RESOLVED)
		return ROCE_REFUSE(EINVAL, "rdma_cm: an ID connects once, after resolving a route");
	call->id->offer = call->in.connect.conn_param;
	return ucma_dial(call->id);
}

static int
check_peer(const struct ucma_id *id)
{
	return id->state == UCMA_CONNECTING ? 0
					    : ROCE_REFUSE(EINVAL, "rdma_cm: the ID has no peer");
}

/* Without parameters, it is the connecting end that confirms a response. */
int
ucma_accept(struct ucma_call *call)
{
	const struct rdma_ucm_accept *in = &call->in.accept;
	struct ucma_id *id = call->id;
	struct roce_cm_terms terms;
	struct roce_cm_param param = read_param(id, &in->conn_param, &terms);
	int error = check_peer(id);

	if (error != 0)
		return error;
	if (!in->conn_param.valid)
		return roce_cm_establish(id->native);
	error = roce_cm_accept(id->native, &param);
	if (error == 0)
		id->uid = in->uid;
	return error;
}

int
ucma_reject(struct ucma_call *call)
{
	const struct rdma_ucm_reject *in = &call->in.reject;

	if (check_peer(call->id) != 0)
		return -EINVAL;
	return roce_cm_reject(call->id->native, in->private_data, in->private_data_len);
}

/* Programs disconnect whatever they have as they clean up, and Linux lets them. */
int
ucma_disconnect(struct ucma_call *call)
{
	const struct ucma_id *id = call->id;

	if (id->state != UCMA_CONNECTING)
		return -EINVAL;
	if (id->qp_type != ROCE_QPT_UD)
		roce_cm_disconnect(id->native);
	return 0;
}

int
ucma_notify(struct ucma_call *call)
{
	if (check_peer(call->id) != 0)
		return -EINVAL;
	if (call->in.notify.event != IBV_EVENT_COMM_EST)
		return ROCE_REFUSE(EINVAL, "rdma_cm: only IBV_EVENT_COMM_EST can be notified");
	return roce_cm_establish(call->id->native);
}

void
ucma_ah_attr_write(const struct ibv_ah_attr *from, struct ib_uverbs_ah_attr *to)
{
	*to = (struct ib_uverbs_ah_attr){
		.grh = { .flow_label = from->grh.flow_label,
			 .sgid_index = from->grh.sgid_index,
			 .hop_limit = from->grh.hop_limit,
			 .traffic_class = from->grh.traffic_class },
		.sl = from->sl,
		.is_global = 1,
		.port_num = ROCE_PORT_NUM,
	};
	memcpy(to->grh.dgid, &from->grh.dgid, sizeof(to->grh.dgid));
}

/*
 * A short RNR timer is much faster, but a peer with few retries counts on Linux's long one. The
 * accepting end readies its QP before it says how many, so it is taken to grant what it was given.
 */
static bool
peer_retries_for_ever(const struct ucma_id *id)
{
	struct roce_cm_info info;

	if (id->offer.valid)
		return id->offer.rnr_retry_count >= MAX_RETRY_COUNT;
	roce_cm_query(id->native, &info);
	return info.terms.rnr_retry_count == MAX_RETRY_COUNT;
}

/* Returns the mask. Until there is a peer, a QP allows no remote access. */
static int
find_qp_attr(const struct ucma_id *id, enum ibv_qp_state state, struct ibv_qp_attr *attr)
{
	const int init = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT;

	if (!id->on_device)
		return ROCE_REFUSE(EINVAL, "rdma_cm: the ID is not bound to a device");
	if (id->qp_type == ROCE_QPT_UD) {
		attr->qkey = ROCE_CM_UDP_QKEY;
		return init | IBV_QP_QKEY;
	}
	if (id->state != UCMA_CONNECTING)
		return init | IBV_QP_ACCESS_FLAGS;
	return roce_cm_qp_attr(id->native, state, attr);
}

int
ucma_init_qp_attr(struct ucma_call *call)
{
	const struct ucma_id *id = call->id;
	struct ibv_qp_attr attr = { 0 };
	int mask = find_qp_attr(id, call->in.init_qp_attr.qp_state, &attr);

	if (mask < 0)
		return mask;
	if ((mask & IBV_QP_MIN_RNR_TIMER) && !peer_retries_for_ever(id))
		attr.min_rnr_timer = LINUX_RNR_TIMER;
	call->out.qp_attr = (struct ib_uverbs_qp_attr){
		.qp_attr_mask = mask,
		.qp_state = call->in.init_qp_attr.qp_state,
		.path_mtu = attr.path_mtu,
		.qkey = attr.qkey,
		.rq_psn = attr.rq_psn,
		.sq_psn = attr.sq_psn,
		.dest_qp_num = attr.dest_qp_num,
		.qp_access_flags = attr.qp_access_flags,
		.max_rd_atomic = attr.max_rd_atomic,
		.max_dest_rd_atomic = attr.max_dest_rd_atomic,
		.min_rnr_timer = attr.min_rnr_timer,
		.port_num = ROCE_PORT_NUM,
		.timeout = id->has_ack_timeout ? id->ack_timeout : attr.timeout,
		.retry_cnt = attr.retry_cnt,
		.rnr_retry = attr.rnr_retry,
	};
	ucma_ah_attr_write(&attr.ah_attr, &call->out.qp_attr.ah_attr);
	return 0;
}
