/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_TRANSPORT_EXECUTE_H
#define ROCE_TRANSPORT_EXECUTE_H

/* Executing an RC or UC request whose turn has come, whether it is alone or in a train. */

#include "queue/complete.h"
#include "transport/payload.h"
#include "transport/transport.h"

/* How a request in sequence ended. Unless it was executed, it has changed no memory. */
enum roce_outcome {
	ROCE_EXECUTED,
	ROCE_NO_RECEIVE,
	ROCE_INVALID_REQUEST, /* an operation that is out of order or not enabled */
	ROCE_INVALID_OPERAND, /* its length or alignment, or one READ too many */
	ROCE_ACCESS_REFUSED,
	ROCE_IMMEDIATE_ACCESS_REFUSED,
	ROCE_RECEIVE_TOO_SMALL,
	ROCE_RECEIVE_KEY_REFUSED,
	ROCE_INVALIDATE_REFUSED,
	ROCE_NO_MEMORY,
};

/* First and Middle carry one MTU, Last 1 to MTU, Only 0 to MTU. */
static __rte_always_inline bool
roce_length_fits_position(const struct roce_qp *qp, const struct roce_packet *packet)
{
	if ((packet->flags & ROCE_F_LAST) == 0)
		return packet->length == roce_qp_mtu(qp);
	return packet->length <= roce_qp_mtu(qp) &&
	       (packet->length != 0 || (packet->flags & ROCE_F_FIRST));
}

static __rte_always_inline enum roce_outcome
roce_execute_send(struct roce_qp *qp, struct roce_key_memo *memo, const struct roce_packet *packet,
		  uint32_t offset)
{
	const struct roce_recv_wqe *wqe = roce_recv_peek(qp);
	struct roce_key_user user = roce_recv_key_user(qp);
	struct roce_sgl_range range;

	if (unlikely(wqe == NULL))
		return ROCE_NO_RECEIVE;
	if (unlikely(!roce_length_fits_position(qp, packet)))
		return ROCE_INVALID_OPERAND;
	if (unlikely(packet->length > wqe->length - offset))
		return ROCE_RECEIVE_TOO_SMALL;
	range = (struct roce_sgl_range){ wqe->sges, offset, packet->length,
					 IBV_ACCESS_LOCAL_WRITE };
	if (packet->length != 0 &&
	    !roce_payload_store(qp->worker, memo, &user, range, packet, wqe->flags != 0))
		return ROCE_RECEIVE_KEY_REFUSED;
	if (unlikely(packet->flags & ROCE_F_IETH) &&
	    !roce_transport_invalidate(qp, rte_be_to_cpu_32(roce_packet_last_word(packet)), true))
		return ROCE_INVALIDATE_REFUSED;

	if (packet->flags & ROCE_F_LAST)
		roce_complete_recv(qp, wqe, packet, offset + packet->length);
	else if (!qp->responder.holds_recv)
		roce_recv_hold(qp, wqe);
	return ROCE_EXECUTED;
}

static __rte_always_inline struct ibv_sge
roce_reth_range(const struct roce_packet *packet)
{
	const struct roce_reth *reth = roce_packet_ext(packet);

	return (struct ibv_sge){ .addr = rte_be_to_cpu_64(reth->address),
				 .length = rte_be_to_cpu_32(reth->length),
				 .lkey = rte_be_to_cpu_32(reth->rkey) };
}

/* An empty range needs neither a key nor an address. */
static __rte_always_inline bool
roce_range_allowed(const struct roce_qp *qp, struct roce_key_memo *memo,
		   const struct ibv_sge *range, uint32_t access)
{
	return range->length == 0 ||
	       roce_sgl_direct_with(memo, &qp->key_user,
				    (struct roce_sgl_range){ range, 0, range->length, access }) !=
		       NULL ||
	       roce_key_check(&qp->key_user, range->lkey, range->addr, range->length, access) !=
		       NULL;
}

static __rte_always_inline enum roce_outcome
roce_execute_write(struct roce_qp *qp, struct roce_key_memo *memo, const struct roce_packet *packet,
		   uint32_t offset)
{
	const struct ibv_sge whole =
		packet->flags & ROCE_F_FIRST ? roce_reth_range(packet) : qp->responder.write_target;
	const struct ibv_sge *target = &whole;
	const struct roce_recv_wqe *wqe = NULL;
	uint32_t left;

	if (unlikely((qp->params.access & IBV_ACCESS_REMOTE_WRITE) == 0))
		return ROCE_INVALID_REQUEST;
	if (packet->flags & ROCE_F_IMM) {
		wqe = roce_recv_peek(qp);
		if (unlikely(wqe == NULL))
			return ROCE_NO_RECEIVE;
	}
	if ((packet->flags & ROCE_F_ONLY) == ROCE_F_FIRST)
		qp->responder.write_target = whole;
	left = target->length - offset;
	if (unlikely(!roce_length_fits_position(qp, packet)))
		return ROCE_INVALID_OPERAND;
	if (packet->flags & ROCE_F_LAST) {
		if (unlikely(packet->length != left))
			return ROCE_INVALID_OPERAND;
	} else if (unlikely(packet->length >= left || left > ROCE_MAX_MSG_SIZE)) {
		return ROCE_INVALID_OPERAND;
	} else if (offset == 0 && !roce_range_allowed(qp, memo, target, IBV_ACCESS_REMOTE_WRITE)) {
		return ROCE_ACCESS_REFUSED;
	}
	/* The key is checked again for every packet, so it may be taken away mid-message. */
	if (packet->length != 0 &&
	    !roce_payload_store(qp->worker, memo, &qp->key_user,
				(struct roce_sgl_range){ target, offset, packet->length,
							 IBV_ACCESS_REMOTE_WRITE },
				packet, false))
		return wqe != NULL && qp->transport == ROCE_RC ? ROCE_IMMEDIATE_ACCESS_REFUSED
							       : ROCE_ACCESS_REFUSED;
	if (wqe != NULL)
		roce_complete_recv(qp, wqe, packet, target->length);
	return ROCE_EXECUTED;
}

/* That many SENDs or WRITEs have each had their last packet executed. */
static __rte_always_inline void
roce_end_messages(struct roce_responder *responder, uint32_t count)
{
	responder->expected_psn += count;
	responder->ackable_psn = responder->expected_psn - 1;
	responder->message = 0;
	responder->msn += count;
}

/* A SEND or WRITE packet. */
static __rte_always_inline enum roce_outcome
roce_execute_data(struct roce_qp *qp, struct roce_key_memo *memo, const struct roce_packet *packet)
{
	struct roce_responder *responder = &qp->responder;
	uint16_t kind = packet->flags & (ROCE_F_SEND | ROCE_F_WRITE);
	uint32_t offset = packet->flags & ROCE_F_FIRST ? 0 : responder->offset;
	enum roce_outcome outcome;

	if (unlikely(responder->message != (packet->flags & ROCE_F_FIRST ? 0 : kind)))
		return ROCE_INVALID_REQUEST;
	outcome = kind == ROCE_F_SEND ? roce_execute_send(qp, memo, packet, offset)
				      : roce_execute_write(qp, memo, packet, offset);
	if (unlikely(outcome != ROCE_EXECUTED))
		return outcome;
	if (packet->flags & ROCE_F_LAST) {
		roce_end_messages(responder, 1);
	} else {
		responder->ackable_psn = responder->expected_psn++;
		responder->message = kind;
		responder->offset = offset + packet->length;
	}
	return ROCE_EXECUTED;
}

static __rte_always_inline enum roce_outcome
roce_execute_atomic(struct roce_qp *qp, struct roce_key_memo *memo,
		    const struct roce_packet *packet, uint64_t *original)
{
	const struct roce_atomic_eth *eth = roce_packet_ext(packet);
	const struct ibv_sge sge = { rte_be_to_cpu_64(eth->address), sizeof(uint64_t),
				     rte_be_to_cpu_32(eth->rkey) };
	const struct roce_sgl_range range = { &sge, 0, sge.length, IBV_ACCESS_REMOTE_ATOMIC };
	uint64_t operand = rte_be_to_cpu_64(eth->swap_add);
	void *word;

	if (unlikely(sge.addr % sizeof(uint64_t) != 0))
		return ROCE_INVALID_OPERAND;
	word = roce_sgl_direct_with(memo, &qp->key_user, range);
	if (unlikely(word == NULL))
		word = roce_sgl_span(&qp->key_user, &range);
	if (unlikely(word == NULL))
		return ROCE_ACCESS_REFUSED;
	/* An IOVA can be aligned where its memory is not. */
	if (unlikely((uintptr_t)word % sizeof(uint64_t) != 0))
		return ROCE_INVALID_OPERAND;
	if (packet->bth->opcode == ROCE_OP_FETCH_ADD) {
		*original = __atomic_fetch_add((uint64_t *)word, operand, __ATOMIC_SEQ_CST);
	} else {
		*original = rte_be_to_cpu_64(eth->compare);
		__atomic_compare_exchange_n((uint64_t *)word, original, operand, false,
					    __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
	}
	return ROCE_EXECUTED;
}

/* What decides a READ or an atomic before its operands do. */
static __rte_always_inline enum roce_outcome
roce_admit_fetch(struct roce_qp *qp, uint16_t flags)
{
	const struct roce_responder *responder = &qp->responder;
	uint32_t depth = qp->params.max_dest_rd_atomic;

	if (unlikely(responder->message != 0 ||
		     (qp->params.access & (flags & ROCE_F_ATOMIC ? IBV_ACCESS_REMOTE_ATOMIC
								 : IBV_ACCESS_REMOTE_READ)) == 0))
		return ROCE_INVALID_REQUEST;
	if (unlikely(responder->answer_head - responder->answer_new >= depth))
		return ROCE_INVALID_OPERAND;
	/* Made on first use, since it is several times the size of a QP that never needs it. */
	if (unlikely(qp->answers == NULL))
		qp->answers = malloc(depth * sizeof(*qp->answers));
	return likely(qp->answers != NULL) ? ROCE_EXECUTED : ROCE_NO_MEMORY;
}

/* The answer takes the place of the oldest one. */
static __rte_always_inline enum roce_outcome
roce_answer_fetch(struct roce_qp *qp, struct roce_key_memo *memo, const struct roce_packet *packet)
{
	struct roce_responder *responder = &qp->responder;
	const uint32_t psn = responder->expected_psn;
	bool atomic = packet->flags & ROCE_F_ATOMIC;
	struct ibv_sge source = { 0 };
	uint64_t original = 0;

	if (atomic) {
		enum roce_outcome outcome = roce_execute_atomic(qp, memo, packet, &original);

		if (unlikely(outcome != ROCE_EXECUTED))
			return outcome;
	} else {
		source = roce_reth_range(packet);
		if (unlikely(source.length > ROCE_MAX_MSG_SIZE))
			return ROCE_INVALID_OPERAND;
		if (unlikely(!roce_range_allowed(qp, memo, &source, IBV_ACCESS_REMOTE_READ)))
			return ROCE_ACCESS_REFUSED;
	}
	responder->expected_psn = psn + roce_qp_packets(qp, source.length);
	*roce_answer_at(qp, responder->answer_head++) = (struct roce_answer){
		.address_or_result = atomic ? original : source.addr,
		.rkey = source.lkey,
		.length = source.length,
		.first_psn = psn,
		.end_psn = responder->expected_psn,
		.next_psn = psn,
		.msn = ++responder->msn & ROCE_24_BITS,
		.atomic = atomic,
	};
	return ROCE_EXECUTED;
}

/* That many answers have been added. */
static __rte_always_inline void
roce_owe_answers(struct roce_qp *qp, uint32_t count)
{
	struct roce_responder *responder = &qp->responder;
	uint32_t depth = qp->params.max_dest_rd_atomic;

	responder->nb_answers = RTE_MIN(responder->nb_answers + count, depth);
	/* The peer has had the answers that were replaced, whatever a late duplicate said. */
	if (unlikely(responder->answer_head - responder->answer_owed > depth))
		responder->answer_owed = responder->answer_head - depth;
	/* An answer acknowledges all before it. */
	responder->owed_syndrome = 0;
	roce_qp_schedule(qp);
}

/* A READ or an atomic. */
static __rte_always_inline enum roce_outcome
roce_execute_fetch(struct roce_qp *qp, struct roce_key_memo *memo, const struct roce_packet *packet)
{
	enum roce_outcome outcome = roce_admit_fetch(qp, packet->flags);

	if (likely(outcome == ROCE_EXECUTED))
		outcome = roce_answer_fetch(qp, memo, packet);
	if (likely(outcome == ROCE_EXECUTED))
		roce_owe_answers(qp, 1);
	return outcome;
}

static __rte_always_inline void
roce_owe(struct roce_qp *qp, uint8_t syndrome)
{
	qp->responder.owed_syndrome = syndrome;
	roce_qp_schedule(qp);
}

static __rte_always_inline void
roce_owe_ack_if_asked(struct roce_qp *qp, rte_be32_t psn_word)
{
	if (qp->transport == ROCE_RC && (psn_word & RTE_BE32(ROCE_BTH_ACK_REQ)))
		roce_owe(qp, ROCE_SYNDROME_ACK);
}

#endif
