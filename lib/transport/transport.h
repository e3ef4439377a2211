/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_TRANSPORT_TRANSPORT_H
#define ROCE_TRANSPORT_TRANSPORT_H

/*
 * The transport's parts, as they call each other and as the poll loop calls them, inside the guard.
 *
 * A `send` call builds at most `budget` frames and returns whether the QP has more to send now.
 * A `receive` call gets a packet whose ICRC, P_Key, transport and addresses have been checked.
 */

#include "queue/qp.h"

/* Sends one burst from the ready QPs, in turn. */
void roce_scheduler_run(struct roce_worker *worker);

/* Has the QP visited again at that time, or sooner. */
void roce_scheduler_wake_at(struct roce_qp *qp, uint64_t time);

enum roce_reach {
	ROCE_REACH_WAIT, /* the QP will be visited again */
	ROCE_REACH_FAILED,
};

/* For a QP that has something to send to a next hop whose MAC word is not known. */
enum roce_reach roce_scheduler_await(struct roce_qp *qp, const struct roce_next_hop *hop,
				     uint64_t mac);

/* RC and UC requests. */
bool roce_requester_send(struct roce_qp *qp, uint64_t mac, int budget);

/* Sends one request packet again, with AckReq. Returns the PSN after it, or `psn` if it cannot. */
uint32_t roce_requester_resend(struct roce_qp *qp, uint64_t mac, uint32_t psn);

/* RC responses. */
void roce_completer_receive(struct roce_qp *qp, const struct roce_packet *packet);

/*
 * The peer has executed everything before `psn`. Returns false if that includes a READ or an atomic
 * whose response has not come: no ACK can stand in for one.
 */
bool roce_completer_acknowledge(struct roce_qp *qp, uint32_t psn);

/* Sending goes on from the oldest unacknowledged PSN, because of `lost` packets that we know of. */
void roce_completer_go_back(struct roce_qp *qp, uint32_t lost);

/* Goes back at the cost of a retry, or fails the QP if it has none left. */
void roce_completer_retry(struct roce_qp *qp);

/* However many frames show a loss, it gets one retry; further ones are the timer's. */
void roce_completer_recover(struct roce_qp *qp);

/* Has the timer fire in time for the next probe or timeout. */
void roce_ack_timer_arm(struct roce_qp *qp);
void roce_ack_timer_fire(struct roce_timer *timer);

/* Something new has reached the peer. */
void roce_ack_timer_heard(struct roce_qp *qp);

bool roce_ack_timer_send_oldest(struct roce_qp *qp, uint64_t mac);

/* RC and UC requests from the peer. */
void roce_responder_receive(struct roce_qp *qp, const struct roce_packet *packet);

/* READ responses and atomic ACKs; then the ACK or NAK that is owed, which may stop the QP. */
bool roce_answers_send(struct roce_qp *qp, uint64_t mac, int budget);
bool roce_ack_send(struct roce_qp *qp, uint64_t mac);

/* Finds the remembered answer that holds `psn`. */
bool roce_answer_find(const struct roce_qp *qp, uint32_t psn, uint32_t *index);

/* Owes an answer again, from `psn` on if it had come further. */
void roce_answer_again(struct roce_qp *qp, uint32_t index, uint32_t psn);

/* Stops a QP that has a fatal NAK to send, or has sent it. */
void roce_responder_stop(struct roce_qp *qp);

/* UD and GSI. */
bool roce_datagram_send(struct roce_qp *qp, int budget);
void roce_datagram_receive(struct roce_qp *qp, const struct roce_packet *packet);

/* Gives a packet to whichever of the three `receive` calls it is for. */
static __rte_always_inline void
roce_transport_receive(struct roce_qp *qp, const struct roce_packet *packet)
{
	if (packet->flags & ROCE_F_DETH)
		roce_datagram_receive(qp, packet);
	else if (packet->flags & ROCE_F_REQUEST)
		roce_responder_receive(qp, packet);
	else
		roce_completer_receive(qp, packet);
}

/* Fails the oldest send and takes the QP to ERR or, if it is unreliable, to SQE. */
void roce_transport_fail_send(struct roce_qp *qp, enum ibv_wc_status status);

/* Raises IBV_EVENT_SQ_DRAINED if the QP is draining and now has. */
void roce_transport_check_drained(struct roce_qp *qp);

/* Stops every QP that uses a CQ that has overflowed. */
void roce_transport_stop_overflowed(struct roce_worker *worker);

/* Invalidates a key, for the QP or for its peer. */
bool roce_transport_invalidate(struct roce_qp *qp, uint32_t key, bool remote);

/* For PSNs and ring indices that run in 32 bits. */
static inline bool
roce_before(uint32_t a, uint32_t b)
{
	return (int32_t)(a - b) < 0;
}

static inline uint32_t
roce_earlier(uint32_t a, uint32_t b)
{
	return roce_before(a, b) ? a : b;
}

static inline uint32_t
roce_later(uint32_t a, uint32_t b)
{
	return roce_before(a, b) ? b : a;
}

/* Has progress that reaches `psn` take the slow path. */
static inline void
roce_requester_attend_at(struct roce_qp *qp, uint32_t psn)
{
	qp->requester.attend_psn = roce_earlier(qp->requester.attend_psn, psn);
}

/* One past the last WQE that the state lets the QP work on. */
static inline uint32_t
roce_requester_end(const struct roce_qp *qp)
{
	return unlikely(qp->state == IBV_QPS_SQD) ? qp->requester.drain_end : qp->sq.head;
}

static inline bool
roce_requester_has_work(const struct roce_qp *qp)
{
	return qp->requester.next_wqe != roce_requester_end(qp);
}

/* The gate: whether the QP is waiting out an RNR NAK or its rate limit. */
static inline bool
roce_requester_gated(struct roce_qp *qp)
{
	if (likely(qp->requester.not_before <= qp->worker->now))
		return false;
	roce_scheduler_wake_at(qp, qp->requester.not_before);
	return true;
}

/*
 * A long READ is asked for in pieces, so that the window bounds its responses, which have no flow
 * control of their own. Returns the end of the piece that holds `psn`.
 */
static inline uint32_t
roce_read_piece_end(const struct roce_send_wqe *wqe, uint32_t psn)
{
	uint32_t piece;

	if (wqe->end_psn - psn == 1)
		return wqe->end_psn;
	piece = UINT32_C(1) << wqe->read.piece_shift[!roce_before(psn, wqe->read.piece_switch)];
	return roce_earlier(wqe->first_psn + ((psn - wqe->first_psn) | (piece - 1)) + 1,
			    wqe->end_psn);
}

static inline struct roce_answer *
roce_answer_at(const struct roce_qp *qp, uint32_t index)
{
	return &qp->answers[index & (qp->params.max_dest_rd_atomic - 1u)];
}

static inline bool
roce_answers_owed(const struct roce_qp *qp)
{
	return qp->responder.answer_owed != qp->responder.answer_head;
}

#endif
