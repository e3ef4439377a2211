/* SPDX-License-Identifier: BSD-3-Clause */
/* Turns an RC or UC send queue into request packets, from any PSN on. */

#include "queue/complete.h"
#include "transport/in_place.h"
#include "transport/payload.h"
#include "transport/request.h"
#include "transport/throttle.h"
#include "transport/train.h"
#include "transport/transport.h"
#include "transport/window.h"

#define ACK_REQUEST_EVERY 16u

/* How an attempt at a WQE ended. */
enum step {
	STEP_DONE, /* go on to the next WQE */
	STEP_YIELD, /* the budget or the pool has run out */
	STEP_WAIT, /* a response or a timer will make the QP ready again */
};

/* One visit to a QP. */
struct turn {
	struct roce_qp *qp;
	struct roce_worker *worker;
	struct roce_head *head;
	uint32_t psn;
	uint32_t window_end;
	uint32_t ack_mask; /* a packet whose number has all these bits asks for an ACK */
	int budget;
	bool paced;
	bool repairs; /* it sends one packet again, out of order */
};

/* A fault is reported in order: until the earlier requests have completed, the QP waits here. */
static __rte_noinline enum step
fail_in_order(struct roce_qp *qp, uint32_t index, enum ibv_wc_status status)
{
	if (qp->sq.tail == index)
		roce_transport_fail_send(qp, status);
	return STEP_WAIT;
}

static enum ibv_wc_status
execute_local(struct roce_qp *qp, const struct roce_send_wqe *wqe)
{
	enum ibv_wc_status status;

	if (wqe->opcode == ROCE_WR_LOCAL_INV)
		return roce_transport_invalidate(qp, wqe->imm_or_key, false) ? IBV_WC_SUCCESS
									     : IBV_WC_MW_BIND_ERR;
	roce_worker_lock(qp->worker);
	if (wqe->opcode == ROCE_WR_BIND_MW)
		status = roce_key_bind(&qp->key_user, &wqe->bind);
	else
		status = roce_key_register(&qp->key_user, &wqe->reg);
	roce_worker_unlock(qp->worker);
	return status;
}

/* A WQE that takes no PSN: a local operation, or one that was posted with a fault. */
static __rte_noinline enum step
run_local(struct roce_qp *qp, struct roce_send_wqe *wqe, uint32_t index)
{
	if (wqe->flags & ROCE_WQE_EXECUTED)
		return STEP_DONE;
	/* An earlier request that has to be sent again may still need the key. */
	if (wqe->opcode == ROCE_WR_LOCAL_INV && qp->sq.tail != index)
		return STEP_WAIT;
	if (wqe->status == IBV_WC_SUCCESS)
		wqe->status = execute_local(qp, wqe);
	if (wqe->status != IBV_WC_SUCCESS)
		return fail_in_order(qp, index, wqe->status);
	wqe->flags |= ROCE_WQE_EXECUTED;
	if (qp->sq.tail == index)
		roce_complete_send(qp, wqe);
	return STEP_DONE;
}

/* Ends the visit early if this packet uses up the rate limit. */
static __rte_always_inline void
charge(struct turn *turn, uint32_t length)
{
	if (unlikely(turn->paced) && roce_requester_pace(turn->qp, length))
		turn->budget = 1;
}

static __rte_always_inline enum step
send_message(struct turn *turn, struct roce_send_wqe *wqe, uint32_t index)
{
	const struct roce_wr_kind *kind = &roce_wr_kinds[wqe->opcode];
	struct roce_qp *qp = turn->qp;

	for (;;) {
		uint32_t packet = turn->psn - wqe->first_psn, next = turn->psn + 1;
		uint32_t offset = packet << qp->params.mtu_shift;
		bool first = packet == 0, last = next == wqe->end_psn, ack_req;
		uint32_t length = last ? wqe->length - offset : roce_qp_mtu(qp);
		uint8_t opcode =
			qp->transport | kind->operation[first * ROCE_F_FIRST | last * ROCE_F_LAST];
		const uint8_t *payload;

		if (unlikely(!roce_before(turn->psn, turn->window_end)))
			return STEP_WAIT;
		payload = roce_payload_of(qp, wqe, offset, length,
					  roce_payload_scratch(turn->worker));
		if (unlikely(payload == NULL) ||
		    (first && !last &&
		     !roce_request_allowed(qp, &ROCE_NO_KEY_MEMO, wqe, ROCE_ACCESS_LOCAL_READ)))
			return fail_in_order(qp, index, IBV_WC_LOC_PROT_ERR);
		charge(turn, length);
		/* Whatever comes before a pause asks for an ACK, or the timer would have to. */
		ack_req = qp->transport == ROCE_RC &&
			  (last || turn->budget == 1 || next == turn->window_end ||
			   (~packet & turn->ack_mask) == 0);
		roce_head_set_bth(turn->head, opcode, last && (wqe->flags & IBV_SEND_SOLICITED),
				  qp->params.dest_qp_num,
				  (turn->psn & ROCE_24_BITS) | (ack_req ? ROCE_BTH_ACK_REQ : 0));
		roce_head_set_message(turn->head, wqe, roce_opcodes[opcode].flags);
		if (unlikely(wqe->flags & ROCE_WQE_IN_PLACE))
			roce_send_in_place(qp, &qp->path, turn->head, wqe);
		else if (!roce_outbox_send(turn->worker, &qp->path, turn->head, payload, length))
			return STEP_YIELD;
		if (unlikely(roce_before(turn->psn, qp->requester.highest_psn)))
			roce_worker_count(turn->worker, ROCE_CNT_TX_RESENT);
		turn->psn = next;
		turn->budget--;
		if (last)
			return STEP_DONE;
		if (turn->budget == 0)
			return STEP_YIELD;
	}
}

/*
 * Fits the pieces of a READ to the window. One that has been asked for keeps its size, so the size
 * changes only when no piece of the size before last is awaited.
 */
static __rte_noinline void
size_pieces(const struct roce_qp *qp, struct roce_send_wqe *wqe, uint32_t psn)
{
	uint32_t packets = RTE_MIN(roce_window_packets(qp), ROCE_MAX_READ_PIECE);
	uint8_t shift = rte_fls_u32(qp->params.max_rd_atomic > 1 ? (packets + 1) / 2 : packets) - 1;

	if (roce_before(psn, qp->requester.highest_psn))
		return;
	if (psn != wqe->first_psn) {
		if (shift == wqe->read.piece_shift[1] ||
		    roce_before(qp->requester.unacked_psn, wqe->read.piece_switch))
			return;
		wqe->read.piece_shift[0] = wqe->read.piece_shift[1];
	}
	wqe->read.piece_shift[1] = shift;
	wqe->read.piece_switch = psn;
}

/* A READ or an atomic. */
static __rte_always_inline enum step
send_fetch(struct turn *turn, struct roce_send_wqe *wqe, uint32_t index)
{
	struct roce_qp *qp = turn->qp;
	struct roce_requester *requester = &qp->requester;
	const uint8_t shift = qp->params.mtu_shift;

	if (unlikely(qp->params.max_rd_atomic == 0))
		return fail_in_order(qp, index, IBV_WC_LOC_QP_OP_ERR);
	if (turn->psn == wqe->first_psn &&
	    !roce_request_allowed(qp, &ROCE_NO_KEY_MEMO, wqe, IBV_ACCESS_LOCAL_WRITE))
		return fail_in_order(qp, index, IBV_WC_LOC_PROT_ERR);
	for (;;) {
		uint32_t end;

		if ((requester->reads_in_flight >= qp->params.max_rd_atomic && !turn->repairs) ||
		    !roce_before(turn->psn, turn->window_end))
			return STEP_WAIT;
		if (wqe->end_psn - turn->psn != 1)
			size_pieces(qp, wqe, turn->psn);
		end = roce_read_piece_end(wqe, turn->psn);
		charge(turn, 0);
		roce_head_set_bth(turn->head, roce_wr_kinds[wqe->opcode].operation[0], false,
				  qp->params.dest_qp_num,
				  (turn->psn & ROCE_24_BITS) | ROCE_BTH_ACK_REQ);
		roce_head_set_fetch(turn->head, wqe, (turn->psn - wqe->first_psn) << shift,
				    end == wqe->end_psn ? wqe->length
							: (end - wqe->first_psn) << shift);
		if (!roce_outbox_send(turn->worker, &qp->path, turn->head,
				      (const uint8_t *)wqe->sges, 0))
			return STEP_YIELD;
		if (unlikely(roce_before(turn->psn, requester->highest_psn)))
			roce_worker_count(turn->worker, ROCE_CNT_TX_RESENT);
		requester->reads_in_flight += !turn->repairs;
		turn->psn = end;
		turn->budget--;
		if (end == wqe->end_psn)
			return STEP_DONE;
		if (turn->budget == 0)
			return STEP_YIELD;
	}
}

static __rte_always_inline enum step
run_wqe(struct turn *turn, uint32_t index)
{
	struct roce_qp *qp = turn->qp;
	struct roce_send_wqe *wqe = roce_ring_at(&qp->sq, index);
	enum step step;

	if (unlikely(wqe->flags & IBV_SEND_FENCE) && turn->psn == wqe->first_psn &&
	    qp->requester.reads_in_flight != 0)
		return STEP_WAIT;
	if (unlikely(wqe->first_psn == wqe->end_psn)) {
		turn->budget--;
		turn->worker->outbox.room--;
		return run_local(qp, wqe, index);
	}
	if (roce_wr_kinds[wqe->opcode].wire & ROCE_F_FETCH)
		return send_fetch(turn, wqe, index);
	step = send_message(turn, wqe, index);
	if (qp->transport == ROCE_UC && step == STEP_DONE)
		roce_complete_send(qp, wqe);
	return step;
}

/* The WQE before `index` has just been sent. Returns how many more went behind it as a train. */
static __rte_always_inline uint32_t
follow(struct turn *turn, uint32_t index, uint32_t end)
{
	struct roce_qp *qp = turn->qp;
	const struct roce_send_wqe *leader = roce_ring_at(&qp->sq, index - 1);
	uint32_t most, sent;

	if (index == end || leader->end_psn - leader->first_psn != 1 ||
	    !roce_wqe_may_follow(qp, &qp->path, leader, index) || turn->paced ||
	    roce_before(turn->psn, qp->requester.highest_psn))
		return 0;
	most = RTE_MIN(RTE_MIN(end - index, (uint32_t)turn->budget), turn->window_end - turn->psn);
	sent = roce_request_train_send(qp, turn->head, index, most);
	turn->psn += sent;
	turn->budget -= (int)sent;
	return sent;
}

/* The index of the WQE that holds a PSN which has been sent and not acknowledged. */
static uint32_t
find_wqe(const struct roce_qp *qp, uint32_t psn)
{
	uint32_t low = qp->sq.tail, high = qp->sq.head;

	while (low != high) {
		uint32_t middle = low + (high - low) / 2;
		const struct roce_send_wqe *wqe = roce_ring_at(&qp->sq, middle);

		if (roce_before(psn, wqe->end_psn))
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

uint32_t
roce_requester_resend(struct roce_qp *qp, uint64_t mac, uint32_t psn)
{
	uint32_t index = find_wqe(qp, psn);
	struct roce_send_wqe *wqe = roce_ring_at(&qp->sq, index);
	struct roce_head head = { .dest_mac = mac };
	struct turn turn = {
		.qp = qp,
		.worker = qp->worker,
		.head = &head,
		.psn = psn,
		.window_end = psn + 1,
		.budget = 1,
		.paced = roce_requester_is_paced(qp),
		.repairs = true,
	};

	if (roce_wr_kinds[wqe->opcode].wire & ROCE_F_FETCH)
		send_fetch(&turn, wqe, index);
	else
		send_message(&turn, wqe, index);
	qp->requester.active_at = qp->worker->now;
	return turn.psn;
}

/* A small window needs several ACKs too, or the loss of one would stop it. */
static __rte_always_inline uint32_t
ack_mask(const struct roce_qp *qp)
{
	uint32_t quarter = qp->window.bytes >> qp->params.mtu_shift >> 2;

	return likely(quarter >= ACK_REQUEST_EVERY) ? ACK_REQUEST_EVERY - 1
						    : rte_combine32ms1b(quarter) >> 1;
}

/* RC: the packets from `first` on have left. */
static __rte_always_inline void
await_responses(struct roce_qp *qp, uint32_t first, bool resent)
{
	struct roce_requester *requester = &qp->requester;

	requester->active_at = qp->worker->now;
	/* A retry's time runs from when it leaves. */
	if (first == requester->unacked_psn || requester->waiting_since == ROCE_NEVER)
		requester->waiting_since = qp->worker->now;
	if (unlikely(!roce_timer_armed(&qp->ack_timer)))
		roce_ack_timer_arm(qp);
	roce_window_sent(qp, first, resent);
}

bool
roce_requester_send(struct roce_qp *qp, uint64_t mac, int budget)
{
	struct roce_requester *requester = &qp->requester;
	uint32_t index = requester->next_wqe, end = roce_requester_end(qp);
	struct roce_head head = { .dest_mac = mac };
	struct turn turn = {
		.qp = qp,
		.worker = qp->worker,
		.head = &head,
		.psn = requester->next_psn,
		.window_end = requester->unacked_psn + requester->allowance,
		.ack_mask = ack_mask(qp),
		.budget = budget,
		.paced = roce_requester_is_paced(qp),
	};
	enum step step = STEP_YIELD;

	if (roce_requester_gated(qp))
		return false;
	requester->rnr_waiting = false;
	while (index != end && turn.budget > 0 && (step = run_wqe(&turn, index)) == STEP_DONE)
		index += 1 + follow(&turn, index + 1, end);
	if (unlikely(qp->state == IBV_QPS_ERR))
		return false;

	if (qp->transport == ROCE_RC && turn.psn != requester->next_psn)
		await_responses(qp, requester->next_psn,
				requester->next_psn != requester->highest_psn);
	if (roce_before(requester->highest_psn, turn.psn))
		requester->highest_psn = turn.psn;
	if (unlikely(qp->state == IBV_QPS_SQE)) {
		roce_flush_sends(qp);
		return false;
	}
	requester->next_wqe = index;
	requester->next_psn = turn.psn;
	if (qp->transport == ROCE_UC) {
		requester->unacked_psn = turn.psn;
		roce_next_hop_use(qp->worker->dev->net, &qp->path.hop, qp->worker->now);
	}
	if (unlikely(requester->draining))
		roce_transport_check_drained(qp);
	return index != end && step != STEP_WAIT;
}
