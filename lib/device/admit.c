/* SPDX-License-Identifier: BSD-3-Clause */
/* The rarer ways in: control packets, multicast and the GSI QPs. */

#include "device/admit.h"
#include "transport/recovery.h"

#define MAD_CLASS_OFFSET 1

enum roce_counter
roce_admit_control(struct roce_qp *qp, const struct roce_packet *packet)
{
	if (packet->flags & ROCE_F_CNP)
		roce_throttle_take_cnp(qp);
	else if ((packet->flags & ROCE_F_RECOVERY) == 0 || !roce_notice_receive(qp, packet))
		return ROCE_CNT_RX_DROP_OPCODE;
	return ROCE_ADMITTED;
}

/* Returns whether any other worker has groups. */
static bool
share_with_workers(struct roce_worker *worker, struct rte_mbuf *frame)
{
	bool shared = false;

	for (uint16_t i = 1; i < worker->dev->nb_workers; i++) {
		struct roce_worker *other = worker->dev->workers[i];

		if (!atomic_load_explicit(&other->has_groups, memory_order_relaxed))
			continue;
		shared = true;
		rte_pktmbuf_refcnt_update(frame, 1);
		if (rte_ring_mp_enqueue(other->handoff, frame) == 0) {
			roce_worker_count(worker, ROCE_CNT_RX_HANDED_OFF);
		} else {
			rte_pktmbuf_refcnt_update(frame, -1);
			roce_worker_count(worker, ROCE_CNT_RX_DROP_HANDOFF_FULL);
		}
	}
	return shared;
}

static enum roce_counter
deliver_multicast(struct roce_worker *worker, const struct roce_packet *packet,
		  struct rte_mbuf *frame)
{
	union ibv_gid gid = roce_packet_dest_gid(packet);
	const struct roce_group *group;
	bool shared;

	if ((packet->flags & ROCE_F_DETH) == 0)
		return ROCE_CNT_RX_DROP_OPCODE;
	if (roce_net_find_gid_like(worker->dev->net, &gid, roce_packet_vlan_id(packet),
				   packet->net_type == ROCE_NET_V1 ? ROCE_GID_V1 : ROCE_GID_V2) < 0)
		return ROCE_CNT_RX_DROP_NOT_OURS;
	shared = worker->index == 0 && share_with_workers(worker, frame);
	LIST_FOREACH(group, &worker->groups, link)
		if (roce_gid_equal(&group->gid, &gid))
			break;
	if (group == NULL)
		return shared ? ROCE_ADMITTED : ROCE_CNT_RX_DROP_NO_QP;
	for (uint32_t i = 0; i < group->nb_qps; i++) {
		roce_worker_finish_copy(worker);
		if (roce_qp_is_receiving(group->qps[i]))
			roce_datagram_receive(group->qps[i], packet);
		else
			roce_worker_count(worker, ROCE_CNT_RX_DROP_QP_STATE);
	}
	return ROCE_ADMITTED;
}

static struct roce_qp *
find_gsi_qp(const struct roce_gsi *gsi, const struct roce_packet *packet)
{
	struct roce_qp *qp = NULL;

	if (packet->length > MAD_CLASS_OFFSET)
		qp = gsi->by_class[packet->payload[MAD_CLASS_OFFSET]];
	if (qp == NULL)
		qp = gsi->by_class[0];
	return qp != NULL ? qp : gsi->fallback;
}

enum roce_counter
roce_admit_special(struct roce_worker *worker, const struct roce_packet *packet,
		   struct rte_mbuf *frame)
{
	uint32_t qp_num = roce_packet_dest_qp(packet);
	struct roce_qp *qp = qp_num == ROCE_GSI_QPN ? find_gsi_qp(&worker->gsi, packet) : NULL;
	enum roce_counter drop;

	if (qp_num == ROCE_MULTICAST_QPN)
		return deliver_multicast(worker, packet, frame);
	if (qp == NULL)
		return roce_is_for_device(worker, packet) ? ROCE_CNT_RX_DROP_NO_QP
							  : ROCE_CNT_RX_DROP_NOT_OURS;
	/* The payload chooses a GSI QP, so its frames make no train. */
	drop = roce_admit_to(qp, packet);
	if (drop != ROCE_LEADS)
		return drop;
	roce_transport_receive(qp, packet);
	return ROCE_ADMITTED;
}
