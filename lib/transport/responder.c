/* SPDX-License-Identifier: BSD-3-Clause */
/* Keeps an RC or UC peer's requests in order, and deals with those that cannot be executed. */

#include "transport/control.h"
#include "transport/execute.h"
#include "transport/hold.h"
#include "transport/recovery.h"

static const struct {
	enum roce_counter counter;
	enum roce_syndrome syndrome;
	enum ibv_wc_status receive_status; /* success: the fault is not the receive's */
} faults[] = {
	[ROCE_NO_RECEIVE] = { ROCE_CNT_RX_DROP_NO_RECV, ROCE_SYNDROME_RNR, IBV_WC_SUCCESS },
	[ROCE_INVALID_REQUEST] = { ROCE_CNT_RX_DROP_INVALID, ROCE_SYNDROME_INVALID,
				   IBV_WC_SUCCESS },
	[ROCE_INVALID_OPERAND] = { ROCE_CNT_RX_DROP_INVALID, ROCE_SYNDROME_INVALID,
				   IBV_WC_SUCCESS },
	[ROCE_ACCESS_REFUSED] = { ROCE_CNT_RX_DROP_ACCESS, ROCE_SYNDROME_ACCESS, IBV_WC_SUCCESS },
	[ROCE_IMMEDIATE_ACCESS_REFUSED] = { ROCE_CNT_RX_DROP_ACCESS, ROCE_SYNDROME_ACCESS,
					    IBV_WC_LOC_ACCESS_ERR },
	[ROCE_RECEIVE_TOO_SMALL] = { ROCE_CNT_RX_DROP_INVALID, ROCE_SYNDROME_INVALID,
				     IBV_WC_LOC_LEN_ERR },
	[ROCE_RECEIVE_KEY_REFUSED] = { ROCE_CNT_RX_DROP_ACCESS, ROCE_SYNDROME_OPERATIONAL,
				       IBV_WC_LOC_PROT_ERR },
	[ROCE_INVALIDATE_REFUSED] = { ROCE_CNT_RX_DROP_ACCESS, ROCE_SYNDROME_ACCESS,
				      IBV_WC_MW_BIND_ERR },
	[ROCE_NO_MEMORY] = { ROCE_CNT_RX_DROP_NO_RECV, ROCE_SYNDROME_RNR, IBV_WC_SUCCESS },
};

/* Whether a repeated READ asks for no more than the original did from this PSN on. */
static bool
repeats_read(const struct roce_qp *qp, const struct roce_answer *answer,
	     const struct roce_packet *packet, uint32_t psn)
{
	uint32_t offset = (psn - answer->first_psn) << qp->params.mtu_shift;
	struct ibv_sge asked = roce_reth_range(packet);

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
				       ? roce_qp_packets(qp, roce_reth_range(packet).length)
				       : 1);
		return;
	}
	if (ahead > 0) {
		roce_worker_count(qp->worker, ROCE_CNT_RX_DROP_SEQUENCE);
		if (!responder->nak_sent)
			roce_owe(qp, ROCE_SYNDROME_SEQUENCE);
		responder->nak_sent = true;
		return;
	}
	roce_worker_count(qp->worker, ROCE_CNT_RX_DUPLICATE_REQUEST);
	if (packet->flags & ROCE_F_FETCH) {
		if (!answer_again(qp, packet, responder->expected_psn + ahead))
			roce_worker_count(qp->worker, ROCE_CNT_RX_DROP_STALE);
	} else if (responder->owed_syndrome == 0) {
		roce_owe(qp, ROCE_SYNDROME_ACK);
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
refuse(struct roce_qp *qp, enum roce_outcome outcome)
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
		roce_owe(qp, ROCE_SYNDROME_RNR | qp->params.min_rnr_timer);
	} else {
		responder->fatal_syndrome = faults[outcome].syndrome;
		responder->fatal_status = faults[outcome].receive_status;
		responder->fatal_event = outcome == ROCE_INVALID_REQUEST ? IBV_EVENT_QP_REQ_ERR
									 : IBV_EVENT_QP_ACCESS_ERR;
		roce_owe(qp, responder->fatal_syndrome);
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

__rte_noinline void
roce_responder_receive(struct roce_qp *qp, const struct roce_packet *packet)
{
	struct roce_responder *responder = &qp->responder;
	struct roce_key_memo memo = ROCE_NO_KEY_MEMO;
	int32_t ahead = roce_packet_ahead(packet, responder->expected_psn);
	enum roce_outcome outcome;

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
		outcome = roce_execute_data(qp, &memo, packet);
		if (likely(outcome == ROCE_EXECUTED))
			roce_owe_ack_if_asked(qp, packet->bth->psn);
	} else {
		outcome = roce_execute_fetch(qp, &memo, packet);
	}
	if (unlikely(outcome != ROCE_EXECUTED)) {
		refuse(qp, outcome);
	} else if (unlikely(responder->hold != NULL)) {
		roce_qp_owe_errand(qp, ROCE_ERRAND_REPORT);
		roce_hold_release(qp, &responder->hold, &responder->expected_psn,
				  roce_responder_receive);
	}
}
