/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_TRANSPORT_TRAIN_H
#define ROCE_TRANSPORT_TRAIN_H

/*
 * Most of what a small frame costs is its headers. Once one has gone the usual way, those that
 * follow it with the same path, opcode and length go as a train, which works the headers out once.
 */

#include "queue/qp.h"
#include "transport/payload.h"

/* Room for a car's gathered payload. */
static inline uint8_t *
roce_car_scratch(struct roce_worker *worker, uint32_t car)
{
	static_assert(ROCE_TRAIN_CARS * ROCE_LARGE_PAYLOAD <= sizeof(worker->tx_scratch),
		      "every car has room");
	return &worker->tx_scratch[car * ROCE_LARGE_PAYLOAD];
}

/* Gathers a request whose entries are all short and plain memory, or else returns NULL. */
static __rte_always_inline const uint8_t *
roce_car_gather(const struct roce_qp *qp, struct roce_key_memo *memo,
		const struct roce_send_wqe *wqe, uint8_t *scratch)
{
	const struct ibv_sge *sge = wqe->sges;

	for (uint8_t *to = scratch, *end = to + wqe->length; to != end; sge++) {
		const struct roce_sgl_range entry = { sge, 0, sge->length, ROCE_ACCESS_LOCAL_READ };
		const uint8_t *from = roce_sgl_direct_with(memo, &qp->key_user, entry);

		if (unlikely(from == NULL || entry.length > ROCE_SHORT_COPY))
			return NULL;
		roce_copy_short(to, from, entry.length);
		to += entry.length;
	}
	return scratch;
}

/* As roce_payload_of(), for the whole of a request. */
static __rte_always_inline const uint8_t *
roce_car_payload(const struct roce_qp *qp, struct roce_key_memo *memo,
		 const struct roce_send_wqe *wqe, uint32_t car)
{
	const struct roce_sgl_range all = { wqe->sges, 0, wqe->length, ROCE_ACCESS_LOCAL_READ };
	const uint8_t *bytes;

	if (wqe->length == 0 || (wqe->flags & IBV_SEND_INLINE))
		return (const uint8_t *)wqe->sges;
	bytes = roce_sgl_direct_with(memo, &qp->key_user, all);
	if (bytes == NULL)
		bytes = roce_car_gather(qp, memo, wqe, roce_car_scratch(qp->worker, car));
	if (unlikely(bytes == NULL))
		bytes = roce_payload_of(qp, wqe, 0, wqe->length, roce_car_scratch(qp->worker, car));
	return bytes;
}

/* Whether frames like the one just sent with this payload may follow it in a train. */
static __rte_always_inline bool
roce_train_may_follow(const struct roce_worker *worker, const struct roce_path *path,
		      uint32_t length)
{
	return length < ROCE_LARGE_PAYLOAD && !(path->hop.local | path->hop.multicast) &&
	       worker->outbox.frame_room >= ROCE_SCRATCH_PAYLOAD + ROCE_LARGE_PAYLOAD;
}

/* Whether one request's frame would differ from the other's in PSN, operands and payload only. */
static __rte_always_inline bool
roce_wqes_alike(const struct roce_send_wqe *a, const struct roce_send_wqe *b)
{
	const struct roce_send_wqe mask = { .length = UINT32_MAX,
					    .opcode = UINT8_MAX,
					    .flags = (uint8_t)~IBV_SEND_SIGNALED,
					    .status = UINT8_MAX };

	return ((a->shape ^ b->shape) & mask.shape) == 0;
}

/* Whether the request at `index` may start a train behind `leader`, which took one frame. */
static __rte_always_inline bool
roce_wqe_may_follow(const struct roce_qp *qp, const struct roce_path *path,
		    const struct roce_send_wqe *leader, uint32_t index)
{
	return roce_wqes_alike(roce_ring_at(&qp->sq, index), leader) &&
	       (leader->flags & (IBV_SEND_FENCE | ROCE_WQE_IN_PLACE)) == 0 &&
	       roce_train_may_follow(qp->worker, path,
				     leader->opcode == ROCE_WR_READ ? 0 : leader->length);
}

/*
 * Builds and queues a frame for each car, whose `frame` it sets. Returns how many: fewer if the
 * pool has run out.
 */
uint32_t roce_train_send(struct roce_worker *worker, const struct roce_path *path,
			 const struct roce_head *leader, uint32_t length, struct roce_car *cars,
			 uint32_t count);

/* Frames that have been admitted, and whose packets are the first one's but for where they lie. */
struct roce_train {
	const struct roce_packet *first;
	const uint8_t *const *bytes;
	struct rte_mbuf **frames; /* a receive may swap one for its own */
	uint32_t count;
};

/* What the packets of one train have in common as they are taken. */
struct roce_ride {
	struct roce_key_memo memo; /* so nothing that invalidates a key may use it */
	uint32_t psn; /* that the packet in hand should have, if each takes one */
	rte_be32_t psn_words; /* those of the packets so far, ORed, for their AckReq bits */
};

/*
 * Gives `take` the packets from `first` up to `end` until it refuses one, and returns that one's
 * index. With `flags` a constant, it makes a copy of `take` for one opcode.
 */
static __rte_always_inline uint32_t
roce_train_take(struct roce_qp *qp, const struct roce_train *train, uint32_t first, uint32_t end,
		uint16_t flags, struct roce_ride *ride,
		bool (*take)(struct roce_qp *qp, const struct roce_packet *packet,
			     struct roce_ride *ride))
{
	const struct roce_packet leader = *train->first;
	const struct roce_train cars = *train;
	struct roce_worker *worker = qp->worker;
	uint32_t n;

	if (leader.length >= ROCE_LARGE_PAYLOAD)
		__builtin_unreachable();
	for (n = first; n < end; n++, ride->psn++) {
		struct roce_packet packet = leader;

		packet.flags = flags;
		roce_packet_move(&packet, cars.bytes[n]);
		if (flags & (ROCE_F_SEND | ROCE_F_IMM))
			worker->frame = cars.frames[n];
		if (unlikely(!take(qp, &packet, ride)))
			break;
		roce_worker_finish_copy(worker);
		if (flags & (ROCE_F_SEND | ROCE_F_IMM))
			cars.frames[n] = worker->frame;
	}
	return n;
}

/*
 * Receives the packets from `first` on as if each had come alone, until the QP stops. Returns the
 * index of the first that it did not.
 */
uint32_t roce_train_receive_rest(struct roce_qp *qp, const struct roce_train *train,
				 uint32_t first);

/*
 * Each takes the packets at the front that succeed in the usual way, and returns how many. What
 * follows from them for the QP, such as an ACK, is done once.
 */
uint32_t roce_responder_receive_train(struct roce_qp *qp, const struct roce_train *train);
uint32_t roce_completer_receive_train(struct roce_qp *qp, const struct roce_train *train);
uint32_t roce_datagram_receive_train(struct roce_qp *qp, const struct roce_train *train);

#endif
