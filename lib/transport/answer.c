/* SPDX-License-Identifier: BSD-3-Clause */
/* Sends what an RC responder owes: READ responses, atomic results, ACKs and NAKs, in PSN order. */

#include <rte_atomic.h>

#include "transport/payload.h"
#include "transport/recovery.h"
#include "transport/throttle.h"
#include "transport/train.h"

static const uint8_t read_response[4] = {
	[0] = ROCE_OP_READ_RESPONSE_MIDDLE,
	[ROCE_F_FIRST] = ROCE_OP_READ_RESPONSE_FIRST,
	[ROCE_F_LAST] = ROCE_OP_READ_RESPONSE_LAST,
	[ROCE_F_FIRST | ROCE_F_LAST] = ROCE_OP_READ_RESPONSE_ONLY,
};

static bool
send_aeth(struct roce_qp *qp, uint64_t mac, uint32_t psn, uint8_t syndrome)
{
	struct roce_head head = { .dest_mac = mac };

	roce_head_set_bth(&head, ROCE_OP_ACK, false, qp->params.dest_qp_num, psn & ROCE_24_BITS);
	roce_head_set_aeth(&head, syndrome, qp->responder.msn, 0);
	if (!roce_outbox_send(qp->worker, &qp->path, &head, qp->worker->tx_scratch, 0))
		return false;
	if (likely(syndrome == ROCE_SYNDROME_ACK))
		return true;
	if (syndrome < ROCE_SYNDROME_SEQUENCE)
		roce_worker_count(qp->worker, ROCE_CNT_TX_RNR_NAK);
	else if (syndrome == ROCE_SYNDROME_SEQUENCE)
		roce_worker_count(qp->worker, ROCE_CNT_TX_SEQ_NAK);
	else
		roce_worker_count(qp->worker, ROCE_CNT_TX_ERROR_NAK);
	return true;
}

/*
 * The key has been taken away since the READ was accepted. If the READ was answered before, this
 * may be a late duplicate, which must not stop the QP: a peer that does not need the NAK ignores
 * it.
 */
static __rte_noinline bool
refuse_read(struct roce_qp *qp, struct roce_answer *answer, uint64_t mac)
{
	struct roce_responder *responder = &qp->responder;

	if (!send_aeth(qp, mac, answer->next_psn, ROCE_SYNDROME_ACCESS))
		return true;
	if (responder->answer_owed == responder->answer_new) {
		responder->fatal_syndrome = ROCE_SYNDROME_ACCESS;
		responder->fatal_status = IBV_WC_SUCCESS;
		responder->fatal_event = IBV_EVENT_QP_ACCESS_ERR;
		roce_responder_stop(qp);
		return false;
	}
	answer->next_psn = answer->end_psn;
	return true;
}

bool
roce_answer_find(const struct roce_qp *qp, uint32_t psn, uint32_t *index)
{
	for (uint32_t age = 1; age <= qp->responder.nb_answers; age++) {
		const struct roce_answer *answer;

		*index = qp->responder.answer_head - age;
		answer = roce_answer_at(qp, *index);
		if (psn - answer->first_psn < answer->end_psn - answer->first_psn)
			return true;
	}
	return false;
}

void
roce_answer_again(struct roce_qp *qp, uint32_t index, uint32_t psn)
{
	struct roce_answer *answer = roce_answer_at(qp, index);

	if (roce_before(psn, answer->next_psn)) {
		roce_count_add(&qp->worker->counters, ROCE_CNT_TX_RESENT_RESPONSE,
			       answer->next_psn - psn);
		answer->next_psn = psn;
	}
	qp->responder.answer_owed = roce_earlier(qp->responder.answer_owed, index);
	roce_qp_schedule(qp);
}

/* How an attempt at one response ended. */
enum attempt {
	SENT,
	NO_ROOM,
	GATED,
	KEY_GONE,
};

static __rte_always_inline enum attempt
send_response(struct roce_qp *qp, struct roce_head *head, const struct roce_answer *answer,
	      uint32_t psn, int *budget)
{
	struct roce_worker *worker = qp->worker;
	const struct ibv_sge source = { answer->address_or_result, answer->length, answer->rkey };
	uint32_t offset = (psn - answer->first_psn) << qp->params.mtu_shift;
	bool first = psn == answer->first_psn, last = psn + 1 == answer->end_psn;
	uint32_t length = last ? source.length - offset : roce_qp_mtu(qp);
	uint8_t opcode = read_response[first * ROCE_F_FIRST | last * ROCE_F_LAST];
	const uint8_t *payload = worker->tx_scratch;

	if ((*budget)-- == 0)
		return NO_ROOM;
	if (unlikely(roce_throttle_is_on(qp))) {
		if (qp->throttle.gate > worker->now) {
			roce_scheduler_wake_at(qp, qp->throttle.gate);
			return GATED;
		}
		roce_throttle_charge(qp, length);
	}
	if (length != 0) {
		payload = roce_payload_fetch(
			qp,
			(struct roce_sgl_range){ &source, offset, length, IBV_ACCESS_REMOTE_READ },
			roce_payload_scratch(worker));
		if (unlikely(payload == NULL))
			return KEY_GONE;
	}
	roce_head_set_bth(head, answer->atomic ? ROCE_OP_ATOMIC_ACK : opcode, false,
			  qp->params.dest_qp_num, psn & ROCE_24_BITS);
	roce_head_set_aeth(head, ROCE_SYNDROME_ACK, answer->msn, answer->address_or_result);
	return roce_outbox_send(worker, &qp->path, head, payload, length) ? SENT : NO_ROOM;
}

/* The responses that the peer has wished for, as far as they had been sent before. */
static __rte_noinline enum attempt
grant_wish(struct roce_qp *qp, uint64_t mac, int *budget)
{
	struct roce_wish *wish = qp->responder.wish;
	struct roce_head head = { .dest_mac = mac };
	uint32_t index, end = wish->base + ROCE_PSN_SPAN;

	ROCE_PSN_SET_FOREACH(psn, &wish->wanted, wish->base, end) {
		if (roce_answer_find(qp, psn, &index) &&
		    roce_before(psn, roce_answer_at(qp, index)->next_psn)) {
			enum attempt attempt =
				send_response(qp, &head, roce_answer_at(qp, index), psn, budget);

			if (attempt == KEY_GONE) {
				if (!send_aeth(qp, mac, psn, ROCE_SYNDROME_ACCESS))
					return NO_ROOM;
				break;
			}
			if (attempt != SENT)
				return attempt;
			roce_worker_count(qp->worker, ROCE_CNT_TX_RESENT_RESPONSE);
		}
		roce_psn_set_remove(&wish->wanted, psn);
	}
	roce_gaps_drop_wish(qp);
	return SENT;
}

/* Whether an answer that has not begun is one frame like `leader`'s. */
static __rte_always_inline bool
may_follow(const struct roce_answer *answer, const struct roce_answer *leader)
{
	return answer->length == leader->length && answer->atomic == leader->atomic &&
	       answer->next_psn == answer->first_psn;
}

/*
 * Sends up to `most` answers that are like the oldest one owed, which has just been sent, and makes
 * the last of them the oldest. Memory that would have to be gathered ends the train, as it would be
 * read before that of earlier READs.
 */
static __rte_noinline uint32_t
send_followers(struct roce_qp *qp, const struct roce_head *head, uint32_t most)
{
	struct roce_responder *responder = &qp->responder;
	const struct roce_answer leader = *roce_answer_at(qp, responder->answer_owed);
	const uint32_t first = responder->answer_owed + 1;
	struct roce_key_memo memo = ROCE_NO_KEY_MEMO;
	struct roce_car cars[ROCE_TRAIN_CARS];
	uint32_t count;

	most = RTE_MIN(RTE_MIN(most, responder->answer_head - first), (uint32_t)RTE_DIM(cars));
	for (count = 0; count < most; count++) {
		const struct roce_answer *answer = roce_answer_at(qp, first + count);
		const struct ibv_sge source = { answer->address_or_result, answer->length,
						answer->rkey };
		struct roce_car *car = &cars[count];

		if (!may_follow(answer, &leader))
			break;
		if (leader.length != 0) {
			car->payload = roce_sgl_direct_with(
				&memo, &qp->key_user,
				(struct roce_sgl_range){ &source, 0, source.length,
							 IBV_ACCESS_REMOTE_READ });
			if (unlikely(car->payload == NULL))
				break;
		}
		car->head.psn = rte_cpu_to_be_32(answer->first_psn & ROCE_24_BITS);
		roce_head_set_aeth(&car->head, ROCE_SYNDROME_ACK, answer->msn,
				   answer->address_or_result);
	}
	count = roce_train_send(qp->worker, &qp->path, head, leader.length, cars, count);
	for (uint32_t i = 0; i < count; i++)
		roce_answer_at(qp, first + i)->next_psn++;
	responder->answer_owed += count;
	return count;
}

/* The oldest answer owed has just been sent whole. Returns the budget that is left. */
static __rte_always_inline int
follow(struct roce_qp *qp, const struct roce_head *head, const struct roce_answer *leader,
       int budget)
{
	const struct roce_responder *responder = &qp->responder;
	uint32_t sent = ROCE_TRAIN_CARS;

	while (sent == ROCE_TRAIN_CARS && responder->answer_owed + 1 != responder->answer_head &&
	       may_follow(roce_answer_at(qp, responder->answer_owed + 1), leader) &&
	       roce_train_may_follow(qp->worker, &qp->path, leader->length) &&
	       !roce_throttle_is_on(qp)) {
		sent = send_followers(qp, head, budget);
		budget -= (int)sent;
	}
	return budget;
}

bool
roce_answers_send(struct roce_qp *qp, uint64_t mac, int budget)
{
	struct roce_responder *responder = &qp->responder;
	struct roce_head head = { .dest_mac = mac };
	enum attempt attempt;

	if (unlikely(responder->wish != NULL)) {
		int left = budget;

		attempt = grant_wish(qp, mac, &left);
		if (attempt != SENT)
			return attempt == NO_ROOM;
		budget = left;
	}
	for (; responder->answer_owed != responder->answer_head; responder->answer_owed++) {
		struct roce_answer *answer = roce_answer_at(qp, responder->answer_owed);
		const bool leads = answer->next_psn == answer->first_psn;

		for (; answer->next_psn != answer->end_psn; answer->next_psn++) {
			attempt = send_response(qp, &head, answer, answer->next_psn, &budget);
			if (unlikely(attempt == KEY_GONE))
				return refuse_read(qp, answer, mac);
			if (attempt != SENT)
				return attempt == NO_ROOM;
		}
		/* "Read the data, then its version" needs one READ's loads before the next's. */
		rte_smp_rmb();
		if (leads)
			budget = follow(qp, &head, answer, budget);
		responder->answer_new =
			roce_later(responder->answer_new, responder->answer_owed + 1);
	}
	return false;
}

bool
roce_ack_send(struct roce_qp *qp, uint64_t mac)
{
	struct roce_responder *responder = &qp->responder;
	uint8_t syndrome = responder->owed_syndrome;

	/* An ACK with a READ's or an atomic's PSN would have Soft-RoCE complete it with no data. */
	if (!send_aeth(qp, mac,
		       syndrome == ROCE_SYNDROME_ACK ? responder->ackable_psn
						     : responder->expected_psn,
		       syndrome))
		return true;
	responder->owed_syndrome = 0;
	if (unlikely(responder->fatal_syndrome != 0))
		roce_responder_stop(qp);
	return false;
}
