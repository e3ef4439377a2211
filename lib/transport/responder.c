/* SPDX-License-Identifier: BSD-3-Clause */
/* Executes an RC or UC peer's requests, in order, and decides what it is owed. */

#include "queue/complete.h"
#include "transport/control.h"
#include "transport/hold.h"
#include "transport/payload.h"
#include "transport/recovery.h"
#include "transport/train.h"

/* How a request in sequence ended. Unless it was executed, it has changed no memory. */
enum outcome {
	EXECUTED,
	NO_RECEIVE,
	INVALID_REQUEST, /* an operation that is out of order or not enabled */
	INVALID_OPERAND, /* its length or alignment, or one READ too many */
	ACCESS_REFUSED,
	IMMEDIATE_ACCESS_REFUSED,
	RECEIVE_TOO_SMALL,
	RECEIVE_KEY_REFUSED,
	INVALIDATE_REFUSED,
	NO_MEMORY,
};

static const struct {
	enum roce_counter counter;
	enum roce_syndrome syndrome;
	enum ibv_wc_status receive_status; /* success: the fault is not the receive's */
} faults[] = {
	[NO_RECEIVE] = { ROCE_CNT_RX_DROP_NO_RECV, ROCE_SYNDROME_RNR, IBV_WC_SUCCESS },
	[INVALID_REQUEST] = { ROCE_CNT_RX_DROP_INVALID, ROCE_SYNDROME_INVALID, IBV_WC_SUCCESS },
	[INVALID_OPERAND] = { ROCE_CNT_RX_DROP_INVALID, ROCE_SYNDROME_INVALID, IBV_WC_SUCCESS },
	[ACCESS_REFUSED] = { ROCE_CNT_RX_DROP_ACCESS, ROCE_SYNDROME_ACCESS, IBV_WC_SUCCESS },
	[IMMEDIATE_ACCESS_REFUSED] = { ROCE_CNT_RX_DROP_ACCESS, ROCE_SYNDROME_ACCESS,
				       IBV_WC_LOC_ACCESS_ERR },
	[RECEIVE_TOO_SMALL] = { ROCE_CNT_RX_DROP_INVALID, ROCE_SYNDROME_INVALID,
				IBV_WC_LOC_LEN_ERR },
	[RECEIVE_KEY_REFUSED] = { ROCE_CNT_RX_DROP_ACCESS, ROCE_SYNDROME_OPERATIONAL,
				  IBV_WC_LOC_PROT_ERR },
	[INVALIDATE_REFUSED] = { ROCE_CNT_RX_DROP_ACCESS, ROCE_SYNDROME_ACCESS,
				 IBV_WC_MW_BIND_ERR },
	[NO_MEMORY] = { ROCE_CNT_RX_DROP_NO_RECV, ROCE_SYNDROME_RNR, IBV_WC_SUCCESS },
};

/* First and Middle carry one MTU, Last 1 to MTU, Only 0 to MTU. */
static __rte_always_inline bool
length_fits_position(const struct roce_qp *qp, const struct roce_packet *packet)
{
	if ((packet->flags & ROCE_F_LAST) == 0)
		return packet->length == roce_qp_mtu(qp);
	return packet->length <= roce_qp_mtu(qp) &&
	       (packet->length != 0 || (packet->flags & ROCE_F_FIRST));
}

static __rte_always_inline enum outcome
execute_send(struct roce_qp *qp, struct roce_key_memo *memo, const struct roce_packet *packet,
	     uint32_t offset)
{
	const struct roce_recv_wqe *wqe = roce_recv_peek(qp);
	struct roce_key_user user = roce_recv_key_user(qp);
	struct roce_sgl_range range;

	if (unlikely(wqe == NULL))
		return NO_RECEIVE;
	if (unlikely(!length_fits_position(qp, packet)))
		return INVALID_OPERAND;
	if (unlikely(packet->length > wqe->length - offset))
		return RECEIVE_TOO_SMALL;
	range = (struct roce_sgl_range){ wqe->sges, offset, packet->length,
					 IBV_ACCESS_LOCAL_WRITE };
	if (packet->length != 0 &&
	    !roce_payload_store(qp->worker, memo, &user, range, packet, wqe->flags != 0))
		return RECEIVE_KEY_REFUSED;
	if (unlikely(packet->flags & ROCE_F_IETH) &&
	    !roce_transport_invalidate(qp, rte_be_to_cpu_32(roce_packet_last_word(packet)), true))
		return INVALIDATE_REFUSED;

	if (packet->flags & ROCE_F_LAST)
		roce_complete_recv(qp, wqe, packet, offset + packet->length);
	else if (!qp->responder.holds_recv)
		roce_recv_hold(qp, wqe);
	return EXECUTED;
}

static __rte_always_inline struct ibv_sge
reth_range(const struct roce_packet *packet)
{
	const struct roce_reth *reth = roce_packet_ext(packet);

	return (struct ibv_sge){ .addr = rte_be_to_cpu_64(reth->address),
				 .length = rte_be_to_cpu_32(reth->length),
				 .lkey = rte_be_to_cpu_32(reth->rkey) };
}

/* An empty range needs neither a key nor an address. */
static __rte_always_inline bool
range_allowed(const struct roce_qp *qp, const struct ibv_sge *range, uint32_t access)
{
	return range->length == 0 || roce_key_check(&qp->key_user, range->lkey, range->addr,
						    range->length, access) != NULL;
}

static __rte_always_inline enum outcome
execute_write(struct roce_qp *qp, struct roce_key_memo *memo, const struct roce_packet *packet,
	      uint32_t offset)
{
	const struct ibv_sge whole =
		packet->flags & ROCE_F_FIRST ? reth_range(packet) : qp->responder.write_target;
	const struct ibv_sge *target = &whole;
	const struct roce_recv_wqe *wqe = NULL;
	uint32_t left;

	if (unlikely((qp->params.access & IBV_ACCESS_REMOTE_WRITE) == 0))
		return INVALID_REQUEST;
	if (packet->flags & ROCE_F_IMM) {
		wqe = roce_recv_peek(qp);
		if (unlikely(wqe == NULL))
			return NO_RECEIVE;
	}
	if ((packet->flags & ROCE_F_ONLY) == ROCE_F_FIRST)
		qp->responder.write_target = whole;
	left = target->length - offset;
	if (unlikely(!length_fits_position(qp, packet)))
		return INVALID_OPERAND;
	if (packet->flags & ROCE_F_LAST) {
		if (unlikely(packet->length != left))
			return INVALID_OPERAND;
	} else if (unlikely(packet->length >= left || left > ROCE_MAX_MSG_SIZE)) {
		return INVALID_OPERAND;
	} else if (offset == 0 && !range_allowed(qp, target, IBV_ACCESS_REMOTE_WRITE)) {
		return ACCESS_REFUSED;
	}
	/* The key is checked again for every packet, so it may be taken away mid-message. */
	if (packet->length != 0 &&
	    !roce_payload_store(qp->worker, memo, &qp->key_user,
				(struct roce_sgl_range){ target, offset, packet->length,
							 IBV_ACCESS_REMOTE_WRITE },
				packet, false))
		return wqe != NULL && qp->transport == ROCE_RC ? IMMEDIATE_ACCESS_REFUSED
							       : ACCESS_REFUSED;
	if (wqe != NULL)
		roce_complete_recv(qp, wqe, packet, target->length);
	return EXECUTED;
}

/* A SEND or WRITE packet. */
static __rte_always_inline enum outcome
execute_data(struct roce_qp *qp, struct roce_key_memo *memo, const struct roce_packet *packet)
{
	struct roce_responder *responder = &qp->responder;
	uint16_t kind = packet->flags & (ROCE_F_SEND | ROCE_F_WRITE);
	uint32_t offset = packet->flags & ROCE_F_FIRST ? 0 : responder->offset;
	enum outcome outcome;

	if (unlikely(responder->message != (packet->flags & ROCE_F_FIRST ? 0 : kind)))
		return INVALID_REQUEST;
	outcome = kind == ROCE_F_SEND ? execute_send(qp, memo, packet, offset)
				      : execute_write(qp, memo, packet, offset);
	if (unlikely(outcome != EXECUTED))
		return outcome;
	responder->ackable_psn = responder->expected_psn++;
	if (packet->flags & ROCE_F_LAST) {
		responder->message = 0;
		responder->msn++;
	} else {
		responder->message = kind;
		responder->offset = offset + packet->length;
	}
	return EXECUTED;
}

static __rte_always_inline enum outcome
execute_atomic(struct roce_qp *qp, const struct roce_packet *packet, uint64_t *original)
{
	const struct roce_atomic_eth *eth = roce_packet_ext(packet);
	const struct ibv_sge sge = { rte_be_to_cpu_64(eth->address), sizeof(uint64_t),
				     rte_be_to_cpu_32(eth->rkey) };
	const struct roce_sgl_range range = { &sge, 0, sge.length, IBV_ACCESS_REMOTE_ATOMIC };
	uint64_t operand = rte_be_to_cpu_64(eth->swap_add);
	void *word;

	if (unlikely(sge.addr % sizeof(uint64_t) != 0))
		return INVALID_OPERAND;
	word = roce_sgl_direct(&qp->key_user, range);
	if (unlikely(word == NULL))
		word = roce_sgl_span(&qp->key_user, &range);
	if (unlikely(word == NULL))
		return ACCESS_REFUSED;
	/* An IOVA can be aligned where its memory is not. */
	if (unlikely((uintptr_t)word % sizeof(uint64_t) != 0))
		return INVALID_OPERAND;
	if (packet->bth->opcode == ROCE_OP_FETCH_ADD) {
		*original = __atomic_fetch_add((uint64_t *)word, operand, __ATOMIC_SEQ_CST);
	} else {
		*original = rte_be_to_cpu_64(eth->compare);
		__atomic_compare_exchange_n((uint64_t *)word, original, operand, false,
					    __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
	}
	return EXECUTED;
}

/* A READ or an atomic: its answer takes the place of the oldest one. */
static __rte_always_inline enum outcome
execute_fetch(struct roce_qp *qp, const struct roce_packet *packet)
{
	struct roce_responder *responder = &qp->responder;
	uint32_t depth = qp->params.max_dest_rd_atomic, psn = responder->expected_psn;
	bool atomic = packet->flags & ROCE_F_ATOMIC;
	struct ibv_sge source = { 0 };
	uint64_t original = 0;

	if (unlikely(responder->message != 0 ||
		     (qp->params.access &
		      (atomic ? IBV_ACCESS_REMOTE_ATOMIC : IBV_ACCESS_REMOTE_READ)) == 0))
		return INVALID_REQUEST;
	if (unlikely(responder->answer_head - responder->answer_new >= depth))
		return INVALID_OPERAND;
	/* Made on first use, since it is several times the size of a QP that never needs it. */
	if (unlikely(qp->answers == NULL))
		qp->answers = malloc(depth * sizeof(*qp->answers));
	if (unlikely(qp->answers == NULL))
		return NO_MEMORY;
	if (atomic) {
		enum outcome outcome = execute_atomic(qp, packet, &original);

		if (unlikely(outcome != EXECUTED))
			return outcome;
	} else {
		source = reth_range(packet);
		if (unlikely(source.length > ROCE_MAX_MSG_SIZE))
			return INVALID_OPERAND;
		if (unlikely(!range_allowed(qp, &source, IBV_ACCESS_REMOTE_READ)))
			return ACCESS_REFUSED;
	}

	responder->expected_psn += roce_qp_packets(qp, source.length);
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
	if (unlikely(responder->nb_answers < depth))
		responder->nb_answers++;
	/* The peer has had the answer that was replaced, whatever a late duplicate said. */
	if (unlikely(responder->answer_head - responder->answer_owed > depth))
		responder->answer_owed++;
	/* The answer acknowledges all before it. */
	responder->owed_syndrome = 0;
	roce_qp_schedule(qp);
	return EXECUTED;
}

static __rte_always_inline void
owe(struct roce_qp *qp, uint8_t syndrome)
{
	qp->responder.owed_syndrome = syndrome;
	roce_qp_schedule(qp);
}

/* Whether a repeated READ asks for no more than the original did from this PSN on. */
static bool
repeats_read(const struct roce_qp *qp, const struct roce_answer *answer,
	     const struct roce_packet *packet, uint32_t psn)
{
	uint32_t offset = (psn - answer->first_psn) << qp->params.mtu_shift;
	struct ibv_sge asked = reth_range(packet);

	if (asked.length > answer->length - offset)
		return false;
	return answer->length == 0 ||
	       (asked.lkey == answer->rkey && asked.addr == answer->address_or_result + offset);
}

static bool
answer_again(struct roce_qp *qp, const struct roce_packet *packet, uint32_t psn)
{
	const struct roce_answer *answer;
	uint32_t index;

	if (!roce_answer_find(qp, psn, &index))
		return false;
	answer = roce_answer_at(qp, index);
	if (answer->atomic != ((packet->flags & ROCE_F_ATOMIC) != 0) ||
	    (!answer->atomic && !repeats_read(qp, answer, packet, psn)))
		return false;
	roce_answer_again(qp, index, psn);
	return true;
}

static __rte_noinline void
receive_out_of_order(struct roce_qp *qp, const struct roce_packet *packet, int32_t ahead)
{
	struct roce_responder *responder = &qp->responder;

	if (ahead > 0 && qp->selective == ROCE_SELECTIVE_AGREED && !responder->nak_sent) {
		roce_gaps_hold(qp, packet, responder->expected_psn + ahead,
			       packet->flags & ROCE_F_READ
				       ? roce_qp_packets(qp, reth_range(packet).length)
				       : 1);
		return;
	}
	if (ahead > 0) {
		roce_worker_count(qp->worker, ROCE_CNT_RX_DROP_SEQUENCE);
		if (!responder->nak_sent)
			owe(qp, ROCE_SYNDROME_SEQUENCE);
		responder->nak_sent = true;
		return;
	}
	roce_worker_count(qp->worker, ROCE_CNT_RX_DUPLICATE_REQUEST);
	if (packet->flags & ROCE_F_FETCH) {
		if (!answer_again(qp, packet, responder->expected_psn + ahead))
			roce_worker_count(qp->worker, ROCE_CNT_RX_DROP_STALE);
	} else if (responder->owed_syndrome == 0) {
		owe(qp, ROCE_SYNDROME_ACK);
	}
}

void
roce_responder_stop(struct roce_qp *qp)
{
	struct roce_responder *responder = &qp->responder;

	if (responder->fatal_status != IBV_WC_SUCCESS)
		roce_fail_recv(qp, responder->fatal_status);
	else if (responder->holds_recv && responder->fatal_syndrome == ROCE_SYNDROME_INVALID)
		roce_fail_recv(qp, IBV_WC_REM_INV_REQ_ERR);
	else
		roce_qp_raise(qp, responder->fatal_event);
	responder->owed_syndrome = 0;
	roce_transport_stop(qp);
}

static __rte_noinline void
refuse(struct roce_qp *qp, enum outcome outcome)
{
	struct roce_responder *responder = &qp->responder;

	roce_worker_count(qp->worker, faults[outcome].counter);
	/* The NAK has the peer go back, or stop. */
	roce_hold_drop(qp->worker, &responder->hold);
	responder->seen_psn = responder->expected_psn;
	if (qp->transport == ROCE_UC) {
		/* The message is lost. Only a fault of our own receive stops the QP. */
		responder->message = 0;
		responder->fatal_status = faults[outcome].receive_status;
		if (responder->fatal_status != IBV_WC_SUCCESS)
			roce_responder_stop(qp);
	} else if (faults[outcome].syndrome == ROCE_SYNDROME_RNR) {
		responder->nak_sent = true;
		owe(qp, ROCE_SYNDROME_RNR | qp->params.min_rnr_timer);
	} else {
		responder->fatal_syndrome = faults[outcome].syndrome;
		responder->fatal_status = faults[outcome].receive_status;
		responder->fatal_event =
			outcome == INVALID_REQUEST ? IBV_EVENT_QP_REQ_ERR : IBV_EVENT_QP_ACCESS_ERR;
		owe(qp, responder->fatal_syndrome);
	}
}

/* On UC the start of any message sets the PSN. Returns whether the packet is of use. */
static __rte_always_inline bool
resynchronise(struct roce_qp *qp, const struct roce_packet *packet, int32_t ahead)
{
	struct roce_responder *responder = &qp->responder;

	if (packet->flags & ROCE_F_FIRST) {
		responder->expected_psn += ahead;
		responder->message = 0;
		return true;
	}
	if (ahead == 0 && responder->message != 0)
		return true;
	responder->message = 0;
	roce_worker_count(qp->worker, ROCE_CNT_RX_DROP_SEQUENCE);
	return false;
}

static __rte_always_inline void
receive(struct roce_qp *qp, const struct roce_packet *packet, struct roce_key_memo *memo)
{
	struct roce_responder *responder = &qp->responder;
	int32_t ahead = roce_packet_ahead(packet, responder->expected_psn);
	enum outcome outcome;

	if (qp->transport == ROCE_UC) {
		if (!resynchronise(qp, packet, ahead))
			return;
	} else if (unlikely(responder->fatal_syndrome != 0)) {
		roce_worker_count(qp->worker, ROCE_CNT_RX_DROP_QP_STATE);
		return;
	} else if (unlikely(ahead != 0)) {
		receive_out_of_order(qp, ROCE_PACKET_COPY(packet), ahead);
		return;
	} else if (unlikely(responder->nak_sent)) {
		/* A NAK that has not left yet would now name the wrong PSN. */
		responder->nak_sent = false;
		if (responder->owed_syndrome != 0)
			responder->owed_syndrome = ROCE_SYNDROME_ACK;
	}

	if (packet->flags & (ROCE_F_SEND | ROCE_F_WRITE)) {
		outcome = execute_data(qp, memo, packet);
		if (likely(outcome == EXECUTED) && qp->transport == ROCE_RC &&
		    (packet->bth->psn & RTE_BE32(ROCE_BTH_ACK_REQ)))
			owe(qp, ROCE_SYNDROME_ACK);
	} else {
		outcome = execute_fetch(qp, packet);
	}
	if (unlikely(outcome != EXECUTED)) {
		refuse(qp, outcome);
	} else if (unlikely(responder->hold != NULL)) {
		roce_qp_owe_errand(qp, ROCE_ERRAND_REPORT);
		roce_hold_release(qp, &responder->hold, &responder->expected_psn,
				  roce_responder_receive);
		*memo = ROCE_NO_KEY_MEMO;
	}
}

__rte_noinline void
roce_responder_receive(struct roce_qp *qp, const struct roce_packet *packet)
{
	receive(qp, packet, &ROCE_NO_KEY_MEMO);
}

uint32_t
roce_responder_receive_train(struct roce_qp *qp, const struct roce_train *train)
{
	switch (train->first->flags) {
	case ROCE_F_ONLY | ROCE_F_WRITE | ROCE_F_RETH:
		return roce_train_receive(qp, train, ROCE_F_ONLY | ROCE_F_WRITE | ROCE_F_RETH,
					  receive);
	case ROCE_F_ONLY | ROCE_F_SEND:
		return roce_train_receive(qp, train, ROCE_F_ONLY | ROCE_F_SEND, receive);
	case ROCE_F_ONLY | ROCE_F_READ | ROCE_F_RETH:
		return roce_train_receive(qp, train, ROCE_F_ONLY | ROCE_F_READ | ROCE_F_RETH,
					  receive);
	case ROCE_F_ONLY | ROCE_F_ATOMIC:
		return roce_train_receive(qp, train, ROCE_F_ONLY | ROCE_F_ATOMIC, receive);
	default:
		return roce_train_receive_any(qp, train);
	}
}
