/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_DEVICE_ADMIT_H
#define ROCE_DEVICE_ADMIT_H

/* Admission: which packets reach which QP. Each step returns the counter of a drop, or as below. */

#include "transport/throttle.h"
#include "transport/transport.h"
#include "wire/fields.h"

/* What becomes of a frame that moves no counter. */
#define ROCE_ADMITTED ROCE_NB_COUNTERS
#define ROCE_LEADS (ROCE_ADMITTED + 1) /* it has yet to be executed, and a train may follow it */

#define ROCE_PKEY_MEMBERSHIP 0x8000

/* For an opcode that is not of the QP's transport. */
enum roce_counter roce_admit_control(struct roce_qp *qp, const struct roce_packet *packet);

/* For a QP number that is not in the table. */
enum roce_counter roce_admit_special(struct roce_worker *worker, const struct roce_packet *packet,
				     struct rte_mbuf *frame);

static inline bool
roce_is_for_device(const struct roce_worker *worker, const struct roce_packet *packet)
{
	union ibv_gid gid = roce_packet_dest_gid(packet);

	return roce_net_find_gid(worker->dev->net, &gid, roce_packet_vlan_id(packet),
				 packet->net_type == ROCE_NET_V1 ? ROCE_GID_V1 : ROCE_GID_V2) >= 0;
}

static __rte_always_inline bool
roce_qp_is_receiving(const struct roce_qp *qp)
{
	return qp->state >= IBV_QPS_RTR && qp->state <= IBV_QPS_SQE;
}

static __rte_always_inline bool
roce_is_on_path(const struct roce_path *path, const struct roce_packet *packet)
{
	if (packet->net_type != path->template.net_type ||
	    roce_packet_vlan_id(packet) != path->vlan_id)
		return false;
	if (packet->net_type == ROCE_NET_IPV4)
		return memcmp(packet->net + offsetof(struct rte_ipv4_hdr, src_addr),
			      path->reply_addresses, 2 * sizeof(rte_be32_t)) == 0;
	return memcmp(packet->net + offsetof(struct rte_ipv6_hdr, src_addr), path->reply_addresses,
		      2 * sizeof(union ibv_gid)) == 0;
}

/* Fewer ACKs would not help a congested port, and RoCEv1 has no ECN. */
static __rte_always_inline bool
roce_asks_for_cnp(const struct roce_path *path, const struct roce_packet *packet)
{
	return unlikely((~packet->net[1] & path->ecn_bits) == 0) &&
	       (packet->flags & ROCE_F_ACK) == 0 && packet->net_type != ROCE_NET_V1;
}

static __rte_always_inline enum roce_counter
roce_admit_connected(struct roce_qp *qp, const struct roce_packet *packet)
{
	if (unlikely(!roce_is_on_path(&qp->path, packet)))
		return ROCE_CNT_RX_DROP_WRONG_PEER;
	if (unlikely((packet->bth->opcode & ROCE_TRANSPORT_MASK) != qp->transport))
		return roce_admit_control(qp, packet);
	if (unlikely(qp->state == IBV_QPS_RTR)) {
		if (packet->flags & ROCE_F_RESPONSE)
			return ROCE_CNT_RX_DROP_QP_STATE;
		if (!qp->responder.established)
			roce_qp_raise(qp, IBV_EVENT_COMM_EST);
		qp->responder.established = true;
	}
	if (!roce_asks_for_cnp(&qp->path, packet))
		return ROCE_LEADS;
	roce_throttle_take_mark(qp, packet->flags & ROCE_F_RESPONSE);
	roce_transport_receive(qp, packet);
	return ROCE_ADMITTED;
}

static __rte_always_inline enum roce_counter
roce_admit_to(struct roce_qp *qp, const struct roce_packet *packet)
{
	if (unlikely(!roce_qp_is_receiving(qp)))
		return ROCE_CNT_RX_DROP_QP_STATE;
	if (qp->transport != ROCE_UD)
		return roce_admit_connected(qp, packet);
	if (unlikely((packet->flags & ROCE_F_DETH) == 0))
		return ROCE_CNT_RX_DROP_OPCODE;
	if (unlikely(!roce_is_for_device(qp->worker, packet)))
		return ROCE_CNT_RX_DROP_NOT_OURS;
	return ROCE_LEADS;
}

/* `qp` is NULL if the table has none of that number. */
static __rte_always_inline enum roce_counter
roce_admit(struct roce_worker *worker, struct roce_qp *qp, const struct roce_packet *packet,
	   struct rte_mbuf *frame)
{
	if (unlikely(!worker->kernel.check(packet, &worker->copy)))
		return ROCE_CNT_RX_DROP_ICRC;
	/* We are a full member, so the sender need not be. */
	if (unlikely((packet->bth->pkey | RTE_BE16(ROCE_PKEY_MEMBERSHIP)) !=
		     RTE_BE16(ROCE_DEFAULT_PKEY)))
		return ROCE_CNT_RX_DROP_PKEY;
	if (unlikely(qp == NULL))
		return roce_admit_special(worker, packet, frame);
	return roce_admit_to(qp, packet);
}

#endif
