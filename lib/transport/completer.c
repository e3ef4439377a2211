/* SPDX-License-Identifier: BSD-3-Clause */
/* The half of an RC requester that takes responses: completion, going back, and giving up. */

#include "queue/complete.h"
#include "transport/hold.h"
#include "transport/payload.h"
#include "transport/recovery.h"
#include "transport/train.h"
#include "transport/window.h"

#define FAR_AHEAD (UINT32_C(1) << 30)
#define ENDLESS_RNR_RETRIES 7
#define RNR_CODE_MASK 0x1f

/* 10 us, then 20, 30, 40, 60, 80, 120 and so on. Code 0 stands for 32. */
static uint64_t
rnr_delay_ns(unsigned int code)
{
	if (code == 0)
		code = 32;
	if (code == 1)
		return 10000;
	return (code % 2 == 0 ? UINT64_C(10000) : UINT64_C(15000)) << code / 2;
}

void
roce_completer_go_back(struct roce_qp *qp, uint32_t lost)
{
	struct roce_requester *requester = &qp->requester;

	requester->next_wqe = qp->sq.tail;
	requester->next_psn = requester->unacked_psn;
	requester->reads_in_flight = 0;
	requester->epoch++;
	roce_repair_abandon(qp);
	if (lost != 0)
		roce_window_note_loss(qp, lost);
	if (roce_window_is_timing(qp)) {
		roce_window_spoil_sample(qp);
		roce_window_end_round(qp, requester->unacked_psn);
	}
	roce_repair_settle(qp);
	roce_requester_attend_at(qp, requester->unacked_psn + 1);
}

void
roce_completer_retry(struct roce_qp *qp)
{
	if (qp->requester.retries_used++ >= qp->params.retry_cnt) {
		roce_worker_count(qp->worker, ROCE_CNT_RETRY_EXCEEDED);
		roce_transport_fail_send(qp, IBV_WC_RETRY_EXC_ERR);
		return;
	}
	roce_completer_go_back(qp, 1);
	qp->requester.waiting_since = qp->worker->now;
	roce_ack_timer_arm(qp);
}

void
roce_completer_recover(struct roce_qp *qp)
{
	if (qp->requester.recovering || qp->requester.rnr_waiting)
		return;
	qp->requester.recovering = true;
	roce_completer_retry(qp);
	if (qp->state != IBV_QPS_ERR)
		roce_repair_greet(qp);
}

/* Progress while a packet is timed, or after any trouble. */
static __rte_noinline void
attend(struct roce_qp *qp)
{
	struct roce_requester *requester = &qp->requester;

	requester->attend_psn = requester->unacked_psn + FAR_AHEAD;
	requester->retries_used = 0;
	requester->rnr_retries_used = 0;
	requester->recovering = false;
	if (requester->rnr_waiting)
		requester->waiting_since = ROCE_NEVER;
	roce_ack_timer_heard(qp);
	/* Responses to the first attempt can overtake a resend. */
	if (roce_before(requester->next_psn, requester->unacked_psn) ||
	    roce_before(requester->next_wqe, qp->sq.tail))
		roce_completer_go_back(qp, 0);
	if (requester->next_psn != requester->highest_psn)
		roce_requester_attend_at(qp, requester->unacked_psn + 1);
	if (requester->responses != NULL)
		roce_qp_owe_errand(qp, ROCE_ERRAND_WISH);
	roce_repair_settle(qp);
	roce_ack_timer_arm(qp);
}

/* Everything before `psn`, which is further than before, has been dealt with. */
static __rte_always_inline void
progress(struct roce_qp *qp, uint32_t psn)
{
	struct roce_requester *requester = &qp->requester;

	requester->unacked_psn = psn;
	requester->waiting_since = psn == requester->highest_psn ? ROCE_NEVER : qp->worker->now;
	if (unlikely(!roce_before(psn, requester->attend_psn)))
		attend(qp);
	if (roce_requester_has_work(qp))
		roce_qp_schedule(qp);
	if (unlikely(requester->draining))
		roce_transport_check_drained(qp);
}

/* Completes what ends by `psn`, and returns `psn` or the start of an earlier READ or atomic. */
static __rte_always_inline uint32_t
retire_to(struct roce_qp *qp, uint32_t psn)
{
	while (roce_ring_used(&qp->sq) != 0) {
		const struct roce_send_wqe *wqe = roce_ring_at(&qp->sq, qp->sq.tail);

		if (unlikely(wqe->first_psn == wqe->end_psn)) {
			if ((wqe->flags & ROCE_WQE_EXECUTED) == 0)
				break;
		} else if (roce_wr_kinds[wqe->opcode].wire & ROCE_F_FETCH) {
			return wqe->first_psn;
		} else if (roce_before(psn, wqe->end_psn)) {
			break;
		}
		roce_complete_send(qp, wqe);
	}
	return psn;
}

bool
roce_completer_acknowledge(struct roce_qp *qp, uint32_t psn)
{
	uint32_t reached = retire_to(qp, psn);

	if (roce_before(qp->requester.unacked_psn, reached))
		progress(qp, reached);
	return qp->requester.unacked_psn == psn;
}

static void
implied_nak(struct roce_qp *qp)
{
	roce_worker_count(qp->worker, ROCE_CNT_RX_DROP_SEQUENCE);
	if (!qp->requester.recovering)
		roce_worker_count(qp->worker, ROCE_CNT_IMPLIED_NAK);
	roce_completer_recover(qp);
}

/* The peer has sent all responses before `high`, and `packet`, if not NULL, is the last of them. */
static __rte_noinline void
miss_response(struct roce_qp *qp, const struct roce_packet *packet, uint32_t high)
{
	if (!roce_repair_miss_response(qp, packet, high))
		implied_nak(qp);
	else if (packet == NULL)
		roce_worker_count(qp->worker, ROCE_CNT_RX_DROP_SEQUENCE);
}

static void
receive_rnr_nak(struct roce_qp *qp, unsigned int code)
{
	struct roce_requester *requester = &qp->requester;

	roce_worker_count(qp->worker, ROCE_CNT_RX_RNR_NAK);
	if (requester->rnr_waiting)
		return;
	if (qp->params.rnr_retry != ENDLESS_RNR_RETRIES &&
	    requester->rnr_retries_used++ >= qp->params.rnr_retry) {
		roce_worker_count(qp->worker, ROCE_CNT_RNR_RETRY_EXCEEDED);
		roce_transport_fail_send(qp, IBV_WC_RNR_RETRY_EXC_ERR);
		return;
	}
	/* The peer is alive, so losses during a long wait do not add up. */
	requester->retries_used = 0;
	requester->recovering = false;
	requester->rnr_waiting = true;
	requester->waiting_since = ROCE_NEVER;
	requester->not_before =
		RTE_MAX(requester->not_before, qp->worker->now + rnr_delay_ns(code));
	roce_completer_go_back(qp, 0);
}

static enum ibv_wc_status
nak_status(uint8_t syndrome)
{
	switch (syndrome) {
	case ROCE_SYNDROME_INVALID:
		return IBV_WC_REM_INV_REQ_ERR;
	case ROCE_SYNDROME_ACCESS:
		return IBV_WC_REM_ACCESS_ERR;
	case ROCE_SYNDROME_OPERATIONAL:
		return IBV_WC_REM_OP_ERR;
	default:
		return IBV_WC_BAD_RESP_ERR;
	}
}

static __rte_noinline void
receive_nak(struct roce_qp *qp, uint32_t psn, uint8_t syndrome)
{
	bool in_order = roce_completer_acknowledge(qp, psn);
	const struct roce_send_wqe *oldest = roce_ring_at(&qp->sq, qp->sq.tail);

	if (syndrome == ROCE_SYNDROME_SEQUENCE) {
		roce_worker_count(qp->worker, ROCE_CNT_RX_SEQ_NAK);
		roce_completer_recover(qp);
	} else if (!in_order && !roce_before(psn, oldest->end_psn)) {
		implied_nak(qp);
	} else if ((syndrome & ROCE_SYNDROME_CLASS) == ROCE_SYNDROME_RNR) {
		receive_rnr_nak(qp, syndrome & RNR_CODE_MASK);
	} else {
		roce_worker_count(qp->worker, ROCE_CNT_RX_ERROR_NAK);
		roce_transport_fail_send(qp, nak_status(syndrome));
	}
}

static __rte_always_inline enum ibv_wc_status
take_read_response(struct roce_qp *qp, struct roce_key_memo *memo, const struct roce_send_wqe *wqe,
		   const struct roce_packet *packet, uint32_t psn)
{
	uint32_t offset = (psn - wqe->first_psn) << qp->params.mtu_shift;
	const struct roce_sgl_range range = { wqe->sges, offset, packet->length,
					      IBV_ACCESS_LOCAL_WRITE };
	bool last = psn + 1 == roce_read_piece_end(wqe, psn);

	/* A READ asked again from its middle may begin with First or with Middle. */
	if (unlikely(packet->length != RTE_MIN(roce_qp_mtu(qp), wqe->length - offset) ||
		     last != ((packet->flags & ROCE_F_LAST) != 0)))
		return IBV_WC_BAD_RESP_ERR;
	if (packet->length != 0 &&
	    !roce_payload_store(qp->worker, memo, &qp->key_user, range, packet, false))
		return IBV_WC_LOC_PROT_ERR;
	if (likely(wqe->opcode != ROCE_WR_READ_INV) || psn + 1 != wqe->end_psn)
		return IBV_WC_SUCCESS;
	return roce_transport_invalidate(qp, wqe->sges[0].lkey, false) ? IBV_WC_SUCCESS
								       : IBV_WC_MW_BIND_ERR;
}

static __rte_always_inline enum ibv_wc_status
take_atomic_ack(struct roce_qp *qp, struct roce_key_memo *memo, const struct roce_send_wqe *wqe,
		const struct roce_packet *packet)
{
	const struct roce_atomic_ack *ack = roce_packet_ext(packet);
	uint64_t original = rte_be_to_cpu_64(ack->original);
	const struct roce_sgl_range range = { wqe->sges, 0, sizeof(original),
					      IBV_ACCESS_LOCAL_WRITE };
	uint8_t *to = roce_sgl_direct_with(memo, &qp->key_user, range);

	if (likely(to != NULL))
		memcpy(to, &original, sizeof(original));
	else if (!roce_sgl_scatter(&qp->key_user, &range, (const uint8_t *)&original))
		return IBV_WC_LOC_PROT_ERR;
	return IBV_WC_SUCCESS;
}

static __rte_always_inline void
receive_answer(struct roce_qp *qp, const struct roce_packet *packet, uint32_t psn)
{
	struct roce_requester *requester = &qp->requester;
	struct roce_key_memo memo = ROCE_NO_KEY_MEMO;
	enum ibv_wc_status status = IBV_WC_BAD_RESP_ERR;
	const struct roce_send_wqe *wqe;
	uint8_t asked;

	if (unlikely(psn != requester->unacked_psn) && !roce_completer_acknowledge(qp, psn)) {
		miss_response(qp, ROCE_PACKET_COPY(packet), psn + 1);
		return;
	}
	wqe = roce_ring_at(&qp->sq, qp->sq.tail);
	asked = roce_wr_kinds[wqe->opcode].wire;
	if (asked == ROCE_F_READ && (packet->flags & ROCE_F_READ_RESPONSE))
		status = take_read_response(qp, &memo, wqe, packet, psn);
	else if (asked == ROCE_F_ATOMIC && (packet->flags & ROCE_F_ATOMIC_ACK))
		status = take_atomic_ack(qp, &memo, wqe, packet);
	if (unlikely(status != IBV_WC_SUCCESS)) {
		roce_transport_fail_send(qp, status);
		return;
	}

	psn++;
	/* After going back, the request has only been counted if it has been sent again. */
	if ((packet->flags & (ROCE_F_LAST | ROCE_F_ATOMIC_ACK)) &&
	    !roce_before(requester->next_psn, psn))
		requester->reads_in_flight--;
	if (psn == wqe->end_psn) {
		roce_complete_send(qp, wqe);
		retire_to(qp, psn);
	}
	progress(qp, psn);
	if (unlikely(requester->hold != NULL))
		roce_hold_release(qp, &requester->hold, &requester->unacked_psn,
				  roce_completer_receive);
}

__rte_noinline void
roce_completer_receive(struct roce_qp *qp, const struct roce_packet *packet)
{
	struct roce_requester *requester = &qp->requester;
	uint32_t ahead = roce_packet_ahead(packet, requester->unacked_psn);
	uint32_t psn = requester->unacked_psn + ahead;
	uint8_t syndrome;

	if (unlikely(ahead >= requester->highest_psn - requester->unacked_psn)) {
		roce_worker_count(qp->worker, ROCE_CNT_RX_DROP_STALE);
		return;
	}
	if ((packet->flags & ROCE_F_ACK) == 0) {
		receive_answer(qp, packet, psn);
		return;
	}
	syndrome = *(const uint8_t *)roce_packet_ext(packet);
	if (unlikely(syndrome & ROCE_SYNDROME_CLASS))
		receive_nak(qp, psn, syndrome);
	else if (unlikely(!roce_completer_acknowledge(qp, psn + 1)))
		miss_response(qp, NULL, psn + 1);
}

/* Takes only the whole answer to the oldest request. */
static __rte_always_inline bool
take_answer(struct roce_qp *qp, const struct roce_packet *packet, struct roce_ride *ride)
{
	const struct roce_send_wqe *wqe = roce_ring_at(&qp->sq, qp->sq.tail);

	if (roce_packet_ahead(packet, ride->psn) != 0 || wqe->first_psn != ride->psn ||
	    wqe->end_psn != ride->psn + 1)
		return false;
	if (packet->flags & ROCE_F_READ_RESPONSE) {
		if (wqe->opcode != ROCE_WR_READ ||
		    take_read_response(qp, &ride->memo, wqe, packet, ride->psn) != IBV_WC_SUCCESS)
			return false;
	} else if (roce_wr_kinds[wqe->opcode].wire != ROCE_F_ATOMIC ||
		   take_atomic_ack(qp, &ride->memo, wqe, packet) != IBV_WC_SUCCESS) {
		return false;
	}
	roce_complete_send(qp, wqe);
	return true;
}

static __rte_always_inline uint32_t
take_answers(struct roce_qp *qp, const struct roce_train *train, uint16_t flags)
{
	struct roce_requester *requester = &qp->requester;
	struct roce_ride ride = { ROCE_NO_KEY_MEMO, requester->unacked_psn, 0 };
	uint32_t count = RTE_MIN(train->count, requester->highest_psn - requester->unacked_psn);

	count = roce_train_take(qp, train, 0, count, flags, &ride, take_answer);
	if (likely(count != 0)) {
		requester->reads_in_flight -= count;
		retire_to(qp, ride.psn);
		progress(qp, ride.psn);
	}
	return count;
}

uint32_t
roce_completer_receive_train(struct roce_qp *qp, const struct roce_train *train)
{
	const struct roce_requester *requester = &qp->requester;

	if (unlikely(requester->next_psn != requester->highest_psn || requester->hold != NULL))
		return 0;
	switch (train->first->flags) {
	case ROCE_F_ONLY | ROCE_F_READ_RESPONSE | ROCE_F_AETH:
		return take_answers(qp, train, ROCE_F_ONLY | ROCE_F_READ_RESPONSE | ROCE_F_AETH);
	case ROCE_F_ONLY | ROCE_F_ATOMIC_ACK | ROCE_F_AETH:
		return take_answers(qp, train, ROCE_F_ONLY | ROCE_F_ATOMIC_ACK | ROCE_F_AETH);
	default:
		return 0;
	}
}
