/* SPDX-License-Identifier: BSD-3-Clause */
/* The requester's part of selective recovery: it finds what is lost, and resends only that. */

#include "transport/board.h"
#include "transport/hold.h"
#include "transport/recovery.h"
#include "transport/window.h"

#define MAX_BOARDS 1024
#define MAX_GREETINGS 32

static struct roce_board *
use_board(struct roce_qp *qp, struct roce_board **board, uint32_t base)
{
	if (*board == NULL) {
		*board = roce_stock_take(&qp->worker->stocks[ROCE_STOCK_BOARD], sizeof(**board),
					 MAX_BOARDS);
		if (*board == NULL)
			return NULL;
		roce_board_init(*board, base);
		(*board)->wqe = qp->sq.tail;
	}
	return *board;
}

static void
drop_board(struct roce_qp *qp, struct roce_board **board)
{
	if (*board != NULL)
		roce_stock_put(&qp->worker->stocks[ROCE_STOCK_BOARD], *board);
	*board = NULL;
}

static void
forget_responses(struct roce_qp *qp)
{
	drop_board(qp, &qp->requester.responses);
	roce_hold_drop(qp->worker, &qp->requester.hold);
}

void
roce_repair_abandon(struct roce_qp *qp)
{
	drop_board(qp, &qp->requester.requests);
	forget_responses(qp);
}

void
roce_repair_greet(struct roce_qp *qp)
{
	if (qp->selective == ROCE_SELECTIVE_OFF ||
	    (qp->selective == ROCE_SELECTIVE_UNKNOWN && qp->requester.greetings == MAX_GREETINGS))
		return;
	qp->requester.greetings += qp->selective == ROCE_SELECTIVE_UNKNOWN;
	roce_qp_owe_errand(qp, ROCE_ERRAND_PROBE);
}

static void
judge(struct roce_qp *qp, struct roce_board *board, uint32_t base, uint32_t end,
      const struct roce_psn_set *arrived)
{
	bool silent = board->silent;
	uint32_t lost = roce_board_judge(board, base, end, arrived);

	/* A READ request is one packet, however many PSNs it takes. */
	if (board == qp->requester.requests && qp->requester.reads_in_flight != 0)
		lost = RTE_MIN(lost, 1u);
	if (lost == 0)
		return;
	roce_window_note_loss(qp, lost);
	if (silent && qp->window.smoothed_rtt != 0)
		roce_window_spoil_sample(qp);
}

static bool
has_news_of(const struct roce_board *board, uint32_t psn)
{
	return board != NULL && !roce_before(psn, board->base) && roce_before(psn, board->high) &&
	       !roce_psn_set_has(&board->resent, psn);
}

/* Packets beyond `unacked_psn` that are known to have arrived. */
static uint32_t
count_arrived(const struct roce_requester *requester)
{
	return (requester->requests != NULL ? requester->requests->nb_arrived : 0) +
	       (requester->hold != NULL ? requester->hold->count : 0);
}

static bool
has_lost(const struct roce_board *board)
{
	return board != NULL && board->nb_lost != 0;
}

void
roce_repair_settle(struct roce_qp *qp)
{
	struct roce_requester *requester = &qp->requester;
	struct roce_board *requests = requester->requests, *responses = requester->responses;
	uint32_t unacked = requester->unacked_psn, timed = qp->window.timed_psn, arrived;

	if (requests != NULL && !roce_before(unacked, requests->high))
		drop_board(qp, &requester->requests);
	else if (requests != NULL && roce_before(requests->base, unacked))
		judge(qp, requests, unacked, requests->high, &requests->arrived);
	if (responses != NULL &&
	    (responses->wqe != qp->sq.tail || !roce_before(unacked, responses->high)))
		forget_responses(qp);

	arrived = count_arrived(requester);
	if (roce_window_is_timing(qp) &&
	    (roce_before(timed, unacked) || has_news_of(requester->requests, timed) ||
	     has_news_of(requester->responses, timed)))
		roce_window_end_round(qp, unacked + arrived);
	requester->allowance = RTE_MIN(roce_window_packets(qp) + arrived, ROCE_MAX_FLIGHT);
	if (has_lost(requester->requests)) {
		requester->allowance = 0;
		roce_qp_owe_errand(qp, ROCE_ERRAND_REQUESTS);
	}
	if (requester->requests != NULL || requester->responses != NULL)
		roce_requester_attend_at(qp, unacked + 1);
	else if (roce_window_is_timing(qp))
		roce_requester_attend_at(qp, timed + 1);
	if (roce_requester_has_work(qp))
		roce_qp_schedule(qp);
}

static void
note_requests(struct roce_qp *qp, const struct roce_notice *report, bool silent)
{
	struct roce_requester *requester = &qp->requester;
	uint32_t high = roce_earlier(report->end_psn, requester->next_psn);
	struct roce_board *board = requester->requests;
	struct roce_psn_set arrived = report->set;

	if (board != NULL && roce_before(report->psn, board->base))
		return;
	if (board != NULL)
		high = roce_later(high, board->high);
	if (!roce_before(report->psn, high)) {
		drop_board(qp, &requester->requests);
		return;
	}
	board = use_board(qp, &requester->requests, report->psn);
	if (board == NULL) {
		roce_completer_recover(qp);
		return;
	}
	/* Reports may overtake each other. Only one that ends a silence takes a packet back. */
	for (unsigned int i = 0; i < ROCE_PSN_WORDS && !silent; i++)
		arrived.words[i] |= board->arrived.words[i];
	if (roce_before(board->high, high))
		roce_ack_timer_heard(qp);
	board->high = high;
	board->silent = silent;
	judge(qp, board, report->psn, high, &arrived);
}

void
roce_repair_take_report(struct roce_qp *qp, const struct roce_notice *report)
{
	struct roce_requester *requester = &qp->requester;
	/* It answers a probe that followed every resend. */
	bool silent = report->flags == (ROCE_REPORT_PROBED | requester->epoch);
	/* What was answered before we went back has not been asked for again. */
	uint32_t answered = roce_earlier(report->answered_psn, requester->next_psn);

	if (report->psn - requester->unacked_psn > requester->highest_psn - requester->unacked_psn)
		return;
	roce_completer_acknowledge(qp, report->psn);
	if (requester->rnr_waiting)
		return;
	if (roce_before(requester->unacked_psn, answered) &&
	    !roce_before(report->psn, report->answered_psn)) {
		if (roce_repair_miss_response(qp, NULL, answered))
			requester->responses->silent |=
				silent && report->answered_psn == report->psn;
		else
			roce_completer_recover(qp);
	}
	if (qp->state != IBV_QPS_ERR)
		note_requests(qp, report, silent);
	if (qp->state != IBV_QPS_ERR) {
		roce_repair_settle(qp);
		roce_ack_timer_arm(qp);
	}
}

bool
roce_repair_miss_response(struct roce_qp *qp, const struct roce_packet *packet, uint32_t high)
{
	struct roce_requester *requester = &qp->requester;
	const struct roce_send_wqe *oldest = roce_ring_at(&qp->sq, qp->sq.tail);
	struct roce_board *board;

	if (qp->selective != ROCE_SELECTIVE_AGREED)
		return false;
	/* It is from before we went back, and will be asked for again. */
	if (roce_before(requester->next_psn, high)) {
		if (packet != NULL)
			roce_worker_count(qp->worker, ROCE_CNT_RX_DROP_SEQUENCE);
		return true;
	}
	board = use_board(qp, &requester->responses, requester->unacked_psn);
	if (board == NULL)
		return false;
	/* A later READ's responses are of no use, as it will run again after this one. */
	if (packet != NULL && roce_before(oldest->end_psn, high))
		roce_worker_count(qp->worker, ROCE_CNT_RX_DROP_SEQUENCE);
	else if (packet != NULL)
		roce_hold_add(qp->worker, &requester->hold, packet, requester->unacked_psn,
			      high - 1, 1);
	if (packet != NULL)
		roce_ack_timer_heard(qp);
	board->high = roce_later(board->high, high);
	roce_requester_attend_at(qp, requester->unacked_psn + 1);
	roce_qp_owe_errand(qp, ROCE_ERRAND_WISH);
	return true;
}

/* Sending goes on from the end of the oldest request, a READ or an atomic. */
static void
take_back_after(struct roce_qp *qp, const struct roce_send_wqe *oldest)
{
	struct roce_requester *requester = &qp->requester;

	requester->next_wqe = qp->sq.tail + 1;
	requester->next_psn = oldest->end_psn;
	requester->reads_in_flight = 0;
	for (uint32_t psn = requester->unacked_psn; psn != oldest->end_psn;
	     psn = roce_read_piece_end(oldest, psn))
		requester->reads_in_flight++;
	drop_board(qp, &requester->requests);
	roce_repair_settle(qp);
}

/* Judges the responses that have come since the last visit, and asks for the missing ones. */
bool
roce_repair_send_wish(struct roce_qp *qp, uint64_t mac)
{
	static const struct roce_psn_set nothing;
	struct roce_requester *requester = &qp->requester;
	struct roce_board *board = requester->responses;
	const struct roce_send_wqe *oldest = roce_ring_at(&qp->sq, qp->sq.tail);
	struct roce_notice wish = { .psn = requester->unacked_psn };
	uint32_t end, room, last = wish.psn;

	if (board == NULL)
		return true;
	wish.end_psn = oldest->end_psn;
	end = roce_earlier(board->high, wish.end_psn);
	judge(qp, board, wish.psn, end,
	      requester->hold != NULL ? &requester->hold->present : &nothing);
	roce_repair_settle(qp);
	roce_ack_timer_arm(qp);
	room = roce_window_packets(qp);
	if (!has_lost(requester->responses) || board->nb_resent >= room)
		return true;
	/* What follows the READ would run again all at once, and the window has shrunk since. */
	if (roce_before(wish.end_psn + 2 * room, requester->next_psn))
		take_back_after(qp, oldest);
	wish.answered_psn = requester->next_psn;
	room -= board->nb_resent;
	ROCE_PSN_SET_FOREACH(psn, &board->lost, wish.psn, end) {
		roce_psn_set_add(&wish.set, psn);
		last = psn;
		if (--room == 0)
			break;
	}
	if (!roce_notice_send(qp, mac, ROCE_OP_WISH, &wish))
		return false;
	roce_board_resent(board, wish.psn, last + 1, roce_later(requester->next_psn, board->high));
	roce_window_sent(qp, last, true);
	requester->epoch++;
	requester->active_at = qp->worker->now;
	return true;
}

/* It tells the peer what has been sent, and has it report. */
bool
roce_repair_send_probe(struct roce_qp *qp, uint64_t mac)
{
	const struct roce_notice probe = { .psn = qp->requester.unacked_psn,
					   .end_psn = qp->requester.next_psn,
					   .flags = qp->requester.epoch };

	return roce_notice_send(qp, mac, ROCE_OP_PROBE, &probe);
}

bool
roce_repair_send_requests(struct roce_qp *qp, uint64_t mac)
{
	struct roce_requester *requester = &qp->requester;
	struct roce_board *board = requester->requests;
	bool resent = false;

	while (has_lost(board)) {
		uint32_t psn = roce_psn_set_next(&board->lost, board->base, board->high), end;
		uint32_t flight = requester->next_psn - requester->unacked_psn - board->nb_arrived -
				  board->nb_lost;

		/* News of the packets in flight, or a probe, brings the QP back. */
		if (board->nb_resent != 0 && flight >= roce_window_packets(qp)) {
			/* No new packet follows that would show whether those are lost too. */
			if (resent && board->high != requester->next_psn)
				roce_repair_send_probe(qp, mac);
			return true;
		}
		if (qp->worker->outbox.room <= 0 || roce_requester_gated(qp))
			return false;
		end = roce_requester_resend(qp, mac, psn);
		if (end == psn)
			return qp->worker->outbox.room > 0;
		roce_board_resent(board, psn, end, requester->next_psn);
		roce_window_sent(qp, psn, true);
		requester->epoch++;
		resent = true;
	}
	roce_repair_settle(qp);
	return true;
}
