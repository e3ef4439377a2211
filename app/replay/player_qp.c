/* SPDX-License-Identifier: BSD-3-Clause */

/* Makes the QPs of a script, and posts to them what the recorded host must have posted. */

#include <stdlib.h>

#include <rte_ip.h>
#include <rte_udp.h>

#include "replay/player_state.h"
#include "wire/gid.h"

#define UNKNOWN_QPN 0xfffffe
#define USUAL_RNR_TIMER 12
#define SOURCE_PORT_LABEL_MASK 0x3fff

static void
copy_route(struct ibv_global_route *route, const struct roce_packet *packet)
{
	const struct rte_ipv4_hdr *ipv4 = (const void *)packet->net;
	const struct rte_ipv6_hdr *ipv6 = (const void *)packet->net;

	if (packet->net_type == ROCE_NET_IPV4) {
		const struct rte_udp_hdr *udp = (const void *)(ipv4 + 1);

		route->traffic_class = ipv4->type_of_service;
		route->hop_limit = ipv4->time_to_live;
		route->flow_label = rte_be_to_cpu_16(udp->src_port) & SOURCE_PORT_LABEL_MASK;
	} else {
		route->traffic_class = rte_be_to_cpu_32(ipv6->vtc_flow) >> RTE_IPV6_HDR_TC_SHIFT;
		route->hop_limit = ipv6->hop_limits;
		route->flow_label = rte_be_to_cpu_32(ipv6->vtc_flow) & RTE_IPV6_HDR_FL_MASK;
	}
}

/* Gives the device the GID and the neighbour that a frame shows, and fills in the way back. */
static int
add_path(struct player *player, const struct script_frame *frame, struct ibv_ah_attr *attr)
{
	const uint16_t vlan_id = frame->packet.vlan & ROCE_VLAN_ID_MASK;
	const struct roce_gid_attr gid = {
		.gid = player->script->host,
		.vlan_id = vlan_id,
		.priority_tag = frame->packet.vlan != 0 && vlan_id == 0,
		.type = frame->packet.net_type == ROCE_NET_V1 ? ROCE_GID_V1 : ROCE_GID_V2,
	};
	const struct roce_neighbour_attr neighbour = { .address = frame->peer,
						       .vlan_id = vlan_id,
						       .mac = player_mac(frame, false) };
	const int index = roce_gid_add(player->dev, &gid);

	if (index < 0)
		return PLAYER_FAIL(player, frame, "take the host's address");
	if (!roce_gid_is_multicast(&frame->peer) && !roce_gid_equal(&frame->peer, &gid.gid) &&
	    roce_neighbour_add(player->dev, &neighbour) != 0)
		return PLAYER_FAIL(player, frame, "add the peer as a neighbour");
	*attr = (struct ibv_ah_attr){
		.grh = { .dgid = frame->peer, .sgid_index = index },
		.sl = (uint16_t)frame->packet.vlan >> ROCE_VLAN_PRIORITY_SHIFT,
		.is_global = 1,
		.port_num = ROCE_PORT_NUM,
	};
	if (!frame->inbound)
		copy_route(&attr->grh, &frame->packet);
	return 0;
}

static uint8_t
rnr_timer(const struct script_qp *qp)
{
	for (const struct script_frame *frame = qp->first; frame != NULL; frame = frame->next) {
		const uint8_t syndrome = *(const uint8_t *)script_ext(frame);

		if (!frame->inbound && script_is(frame, ROCE_F_ACK) &&
		    (syndrome & ROCE_SYNDROME_CLASS) == ROCE_SYNDROME_RNR)
			return syndrome & ROCE_SYNDROME_ACK;
	}
	return USUAL_RNR_TIMER;
}

/* The attributes that each step to INIT, RTR and RTS takes, as in ibv_modify_qp(3). */
static unsigned int
step_mask(enum roce_qp_type type, enum ibv_qp_state state)
{
	const bool connected = type == ROCE_QPT_RC || type == ROCE_QPT_UC;
	unsigned int mask;

	if (state == IBV_QPS_INIT)
		return IBV_QP_PKEY_INDEX | (type == ROCE_QPT_GSI ? 0 : IBV_QP_PORT) |
		       (connected ? IBV_QP_ACCESS_FLAGS : IBV_QP_QKEY);
	if (state == IBV_QPS_RTR) {
		mask = connected ? IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN
				 : 0;
		return type == ROCE_QPT_RC ? mask | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER
					   : mask;
	}
	mask = IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
	return IBV_QP_SQ_PSN | (type == ROCE_QPT_RC ? mask : 0);
}

int
player_qp_open(struct player *player, const struct script_qp *qp)
{
	const struct roce_deth *deth = script_ext(qp->request_in ?: qp->first);
	const struct roce_qp_conf conf = {
		.type = qp->type,
		.send_cq = player->cq,
		/* One more for a window's bind. */
		.cap = { .max_send_wr = RTE_MIN(qp->nb_requests + 1, (size_t)ROCE_MAX_WR),
			 .max_recv_wr = 1 },
		.qp_num = qp->type == ROCE_QPT_GSI ? 0 : qp->local_qpn,
	};
	struct ibv_qp_attr attr = {
		.port_num = ROCE_PORT_NUM,
		.qp_access_flags =
			IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC,
		.qkey = script_is(qp->first, ROCE_F_DETH) ? rte_be_to_cpu_32(deth->qkey) : 0,
		.path_mtu = IBV_MTU_256 + rte_log2_u32(qp->mtu / 256),
		.dest_qp_num = qp->remote_qpn ?: UNKNOWN_QPN,
		.rq_psn = qp->request_in != NULL ? script_psn(qp->request_in) : 0,
		.sq_psn = qp->request_out != NULL ? script_psn(qp->request_out) : 0,
		.max_rd_atomic = ROCE_MAX_RD_ATOMIC,
		.max_dest_rd_atomic = ROCE_MAX_RD_ATOMIC,
		.min_rnr_timer = rnr_timer(qp),
		.timeout = player->conf->timeout,
		.retry_cnt = 7,
		.rnr_retry = player->conf->rnr_retry,
	};
	struct player_qp *own = player_qp(player, qp);
	int status = add_path(player, qp->first_sent ?: qp->first, &attr.ah_attr);

	if (status != 0)
		return status;
	own->qp = roce_qp_create(player->pd, &conf);
	if (own->qp == NULL)
		return PLAYER_FAIL(player, qp->first, "create its QP");
	for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++)
		if (roce_qp_modify(own->qp, &attr,
				   IBV_QP_STATE | step_mask(qp->type, attr.qp_state)) != 0)
			return PLAYER_FAIL(player, qp->first, "connect its QP");
	return 0;
}

int
player_post_request(struct player *player, const struct script_request *request)
{
	const struct script_frame *first = request->first;
	const struct ibv_sge sge = { (uintptr_t)request->data, request->length,
				     roce_pd_local_key(player->pd) };
	struct roce_send_wr wr = request->wr;
	struct roce_ah *ah = NULL;
	int status = 0;

	wr.wr_id = request - player->script->requests;
	wr.sg_list = &sge;
	wr.num_sge = request->length != 0;
	if (script_is(first, ROCE_F_DETH)) {
		struct ibv_ah_attr attr;

		status = add_path(player, first, &attr);
		if (status != 0)
			return status;
		wr.ud.ah = ah = roce_ah_create(player->pd, &attr);
		if (ah == NULL)
			return PLAYER_FAIL(player, first, "create its address handle");
	}
	if (roce_post_send(player_qp(player, first->qp)->qp, &wr, 1) != 1)
		status = PLAYER_FAIL(player, first, "post its work request");
	player_settle(player);
	if (ah != NULL)
		roce_ah_destroy(ah);
	return status;
}

/* Room for the message that `first` starts or, if its end was lost, for the one that follows. */
static uint32_t
receive_size(const struct script_frame *first)
{
	int32_t last = 0;

	for (const struct script_frame *frame = first; frame != NULL; frame = frame->next) {
		if (!frame->inbound || !script_is(frame, ROCE_F_SEND))
			continue;
		last = RTE_MAX(last, script_ahead(frame, first));
		if (script_is(frame, ROCE_F_LAST) && script_ahead(frame, first) >= 0)
			break;
	}
	return RTE_MIN((uint64_t)(last + 1) * first->qp->mtu + ROCE_GRH_SIZE, SCRIPT_MAX_BYTES);
}

/* Posts a receive if the frame needs one, unless the recorded host's answer shows it had none. */
int
player_prepare_receive(struct player *player, const struct script_frame *frame)
{
	struct player_qp *own = player_qp(player, frame->qp);
	struct ibv_sge sge = { .lkey = roce_pd_local_key(player->pd) };
	struct roce_recv_wr wr = { PLAYER_RECEIVE_ID | (own - player->qps), &sge, 1 };
	uint8_t syndrome;

	if (own->receive != NULL || !(script_is(frame, ROCE_F_SEND | ROCE_F_FIRST) ||
				      script_is(frame, ROCE_F_WRITE | ROCE_F_IMM)))
		return 0;
	syndrome = script_syndrome(frame);
	if ((syndrome & ROCE_SYNDROME_CLASS) == ROCE_SYNDROME_RNR)
		return 0;
	/* Either is how a responder refuses a SEND that is too long for its receive. */
	if (syndrome == ROCE_SYNDROME_INVALID || syndrome == ROCE_SYNDROME_OPERATIONAL)
		sge.length = frame->packet.length / 2;
	else
		sge.length = receive_size(frame);
	own->receive = calloc(1, sge.length + 1);
	if (own->receive == NULL)
		return REPLAY_FAIL(player->out, ENOMEM, "frame %lu: no memory for its receive",
				   frame->number);
	sge.addr = (uintptr_t)own->receive;
	if (roce_post_recv(own->qp, &wr, 1) != 1)
		return PLAYER_FAIL(player, frame, "post its receive");
	return 0;
}
