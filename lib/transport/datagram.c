/* SPDX-License-Identifier: BSD-3-Clause */
/* UD and GSI: one packet a message, each with its own address. */

#include "queue/complete.h"
#include "transport/control.h"
#include "transport/in_place.h"
#include "transport/payload.h"
#include "transport/throttle.h"
#include "transport/train.h"
#include "transport/transport.h"

#define USE_OWN_QKEY 0x80000000u
#define VLAN_PRIORITY_SHIFT 13
#define DELIVERED ROCE_NB_COUNTERS

static __rte_always_inline void
set_extensions(struct roce_head *head, const struct roce_qp *qp, const struct roce_send_wqe *wqe)
{
	uint32_t qkey = wqe->ud.qkey & USE_OWN_QKEY ? qp->params.qkey : wqe->ud.qkey;

	head->ext[0] = roce_wire_words(qp->type == ROCE_QPT_GSI ? ROCE_GSI_QKEY : qkey, qp->qp_num);
	head->ext[1] = rte_cpu_to_le_64(rte_le_to_cpu_32(wqe->imm_or_key));
}

static __rte_always_inline void
set_headers(struct roce_head *head, const struct roce_qp *qp, const struct roce_send_wqe *wqe)
{
	uint8_t operation = roce_wr_kinds[wqe->opcode].operation[ROCE_F_ONLY];

	roce_head_set_bth(head, ROCE_UD | operation, wqe->flags & IBV_SEND_SOLICITED,
			  wqe->ud.qp_num, qp->requester.next_psn & ROCE_24_BITS);
	set_extensions(head, qp, wqe);
}

static __rte_always_inline enum ibv_wc_status
check_send(const struct roce_qp *qp, const struct roce_send_wqe *wqe)
{
	if (unlikely(wqe->status != IBV_WC_SUCCESS))
		return wqe->status;
	if (unlikely(atomic_load_explicit(&wqe->ud.ah->serial, memory_order_acquire) !=
			     wqe->ud.ah_serial ||
		     wqe->ud.ah->pd != qp->key_user.pd))
		return IBV_WC_LOC_QP_OP_ERR;
	return IBV_WC_SUCCESS;
}

static __rte_always_inline void
move_on(struct roce_qp *qp, uint32_t count)
{
	qp->requester.next_wqe += count;
	qp->requester.next_psn += count;
	qp->requester.highest_psn = qp->requester.next_psn;
}

/* One peer that does not answer is no reason to stop sending to the others. */
static __rte_noinline bool
skip_unresolved(struct roce_qp *qp, const struct roce_next_hop *hop, uint64_t mac)
{
	if (roce_scheduler_await(qp, hop, mac) == ROCE_REACH_WAIT)
		return false;
	roce_worker_count(qp->worker, ROCE_CNT_UNREACHABLE);
	roce_fail_send(qp, IBV_WC_RETRY_EXC_ERR);
	move_on(qp, 1);
	/* The rest of what is queued for that peer fails without another wait. */
	qp->requester.neighbour_waits = roce_requester_has_work(qp);
	/* That rest may never end, and must not keep the peer from being asked again. */
	if (qp->requester.neighbour_waits != 0)
		roce_next_hop_doubt(qp->worker->dev->net, hop);
	return true;
}

/* Sends a train of the requests that are like the one just sent, and returns how many. */
static __rte_noinline uint32_t
send_followers(struct roce_qp *qp, const struct roce_head *head, const struct roce_send_wqe *leader,
	       uint32_t most)
{
	const struct roce_ring sq = qp->sq;
	struct roce_key_memo memo = ROCE_NO_KEY_MEMO;
	struct roce_car cars[ROCE_TRAIN_CARS];
	uint32_t count;

	most = RTE_MIN(RTE_MIN(most, roce_requester_end(qp) - sq.tail), (uint32_t)RTE_DIM(cars));
	for (count = 0; count < most; count++) {
		const struct roce_send_wqe *wqe = roce_ring_at(&sq, sq.tail + count);

		if (!roce_wqes_alike(wqe, leader) || wqe->ud.ah != leader->ud.ah ||
		    wqe->ud.ah_serial != leader->ud.ah_serial ||
		    wqe->ud.qp_num != leader->ud.qp_num)
			break;
		cars[count].payload = roce_car_payload(qp, &memo, wqe, count);
		if (unlikely(cars[count].payload == NULL))
			break;
		cars[count].head.psn =
			rte_cpu_to_be_32((qp->requester.next_psn + count) & ROCE_24_BITS);
		set_extensions(&cars[count].head, qp, wqe);
	}
	count = roce_train_send(qp->worker, &leader->ud.ah->path, head, leader->length, cars,
				count);
	move_on(qp, count);
	for (uint32_t i = 0; i < count; i++)
		roce_complete_send(qp, roce_ring_at(&sq, sq.tail + i));
	return count;
}

bool
roce_datagram_send(struct roce_qp *qp, int budget)
{
	struct roce_head head = { 0 };

	if (roce_requester_gated(qp))
		return false;
	for (; budget > 0 && roce_requester_has_work(qp); budget--) {
		struct roce_send_wqe *wqe = roce_ring_at(&qp->sq, qp->sq.tail);
		enum ibv_wc_status status = check_send(qp, wqe);
		const struct roce_path *path = &wqe->ud.ah->path;
		const uint8_t *payload = NULL;

		if (likely(status == IBV_WC_SUCCESS))
			payload = roce_payload_of(qp, wqe, 0, wqe->length,
						  roce_payload_scratch(qp->worker));
		if (unlikely(payload == NULL)) {
			roce_transport_fail_send(
				qp, status != IBV_WC_SUCCESS ? status : IBV_WC_LOC_PROT_ERR);
			return false;
		}
		head.dest_mac = atomic_load_explicit(path->hop.mac, memory_order_relaxed);
		if (unlikely((head.dest_mac & ROCE_MAC_KNOWN) == 0))
			return skip_unresolved(qp, &path->hop, head.dest_mac);
		qp->requester.neighbour_waits = 0;
		roce_next_hop_use(qp->worker->dev->net, &path->hop, qp->worker->now);
		set_headers(&head, qp, wqe);
		if (unlikely(wqe->flags & ROCE_WQE_IN_PLACE))
			roce_send_in_place(qp, path, &head, wqe);
		else if (!roce_outbox_send(qp->worker, path, &head, payload, wqe->length))
			break;
		move_on(qp, 1);
		roce_complete_send(qp, wqe);
		if (unlikely(qp->params.rate_limit != 0)) {
			if (roce_requester_pace(qp, wqe->length))
				break;
			continue;
		}
		while (budget > 1 && roce_requester_has_work(qp) &&
		       roce_wqe_may_follow(qp, path, wqe, qp->sq.tail)) {
			uint32_t sent = send_followers(qp, &head, wqe, budget - 1);

			budget -= (int)sent;
			if (sent < ROCE_TRAIN_CARS)
				break;
		}
	}
	return roce_requester_has_work(qp);
}

/* An IPv4 header takes the second half of the prefix. */
static __rte_always_inline void
write_prefix(uint8_t *to, const struct roce_packet *packet)
{
	const size_t half = sizeof(struct rte_ipv4_hdr);

	if (packet->net_type == ROCE_NET_IPV4) {
		memset(to, 0, half);
		memcpy(to + half, packet->net, half);
	} else {
		memcpy(to, packet->net, ROCE_GRH_SIZE);
	}
}

static __rte_always_inline struct roce_sgl_range
datagram_range(const struct roce_recv_wqe *wqe, const struct roce_packet *packet)
{
	return (struct roce_sgl_range){ wqe->sges, 0, ROCE_GRH_SIZE + packet->length,
					IBV_ACCESS_LOCAL_WRITE };
}

static __rte_noinline bool
scatter_datagram(struct roce_qp *qp, const struct roce_recv_wqe *wqe,
		 const struct roce_packet *packet)
{
	const struct roce_key_user user = roce_recv_key_user(qp);
	const struct roce_sgl_range all = datagram_range(wqe, packet);
	uint8_t *scratch = qp->worker->tx_scratch;

	write_prefix(scratch, packet);
	memcpy(scratch + ROCE_GRH_SIZE, packet->payload, packet->length);
	return roce_sgl_scatter(&user, &all, scratch);
}

static __rte_always_inline bool
store_datagram(struct roce_qp *qp, struct roce_key_memo *memo, const struct roce_recv_wqe *wqe,
	       const struct roce_packet *packet)
{
	const struct roce_key_user user = roce_recv_key_user(qp);
	struct roce_worker *worker = qp->worker;
	uint8_t *to = roce_sgl_direct_with(memo, &user, datagram_range(wqe, packet));

	if (unlikely(to == NULL))
		return scatter_datagram(qp, wqe, ROCE_PACKET_COPY(packet));
	write_prefix(to, packet);
	roce_payload_copy(
		worker,
		(struct roce_copy){ to + ROCE_GRH_SIZE, packet->payload, packet->length, true },
		wqe->flags != 0);
	return true;
}

/* Returns DELIVERED, or the counter of a drop, which has changed nothing. */
static __rte_always_inline enum roce_counter
deliver(struct roce_qp *qp, const struct roce_packet *packet, struct roce_key_memo *memo)
{
	const struct roce_deth *deth = roce_packet_ext(packet);
	const struct roce_recv_wqe *wqe = roce_recv_peek(qp);
	uint32_t qkey = qp->type == ROCE_QPT_GSI ? ROCE_GSI_QKEY : qp->params.qkey;
	struct ibv_wc *wc;

	if (unlikely(rte_be_to_cpu_32(deth->qkey) != qkey))
		return ROCE_CNT_RX_DROP_QKEY;
	if (unlikely(wqe == NULL))
		return ROCE_CNT_RX_DROP_NO_RECV;
	if (unlikely(ROCE_GRH_SIZE + packet->length > wqe->length))
		return ROCE_CNT_RX_DROP_INVALID;
	if (unlikely(!store_datagram(qp, memo, wqe, packet)))
		return ROCE_CNT_RX_DROP_ACCESS;
	wc = roce_complete_recv(qp, wqe, packet, ROCE_GRH_SIZE + packet->length);
	if (likely(wc != NULL)) {
		wc->wc_flags |= IBV_WC_GRH;
		wc->src_qp = rte_be_to_cpu_32(deth->source_qp) & ROCE_24_BITS;
		wc->slid = roce_packet_vlan_id(packet);
		wc->sl = (uint16_t)packet->vlan >> VLAN_PRIORITY_SHIFT;
	}
	return DELIVERED;
}

__rte_noinline void
roce_datagram_receive(struct roce_qp *qp, const struct roce_packet *packet)
{
	enum roce_counter drop = deliver(qp, packet, &ROCE_NO_KEY_MEMO);

	if (likely(drop == DELIVERED))
		return;
	roce_worker_count(qp->worker, drop);
	/* Anyone can send to a UD QP, so only a fault of our own stops it, not a long datagram. */
	if (drop == ROCE_CNT_RX_DROP_ACCESS) {
		roce_fail_recv(qp, IBV_WC_LOC_PROT_ERR);
		roce_transport_stop(qp);
	}
}

static __rte_always_inline bool
take_datagram(struct roce_qp *qp, const struct roce_packet *packet, struct roce_ride *ride)
{
	return deliver(qp, packet, &ride->memo) == DELIVERED;
}

uint32_t
roce_datagram_receive_train(struct roce_qp *qp, const struct roce_train *train)
{
	const uint16_t plain = ROCE_F_ONLY | ROCE_F_SEND | ROCE_F_DETH;
	struct roce_ride ride = { .memo = ROCE_NO_KEY_MEMO };

	if (train->first->flags != plain)
		return 0;
	return roce_train_take(qp, train, 0, train->count, plain, &ride, take_datagram);
}
