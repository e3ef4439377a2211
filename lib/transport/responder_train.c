/* SPDX-License-Identifier: BSD-3-Clause */
/* Executes a train of RC or UC requests, while nothing is out of the ordinary. */

#include "transport/execute.h"
#include "transport/train.h"

static __rte_always_inline bool
take_message(struct roce_qp *qp, const struct roce_packet *packet, struct roce_ride *ride)
{
	const rte_be32_t psn_word = packet->bth->psn;

	if (roce_packet_ahead(packet, ride->psn) != 0 ||
	    (packet->flags & ROCE_F_SEND
		     ? roce_execute_send(qp, &ride->memo, packet, 0)
		     : roce_execute_write(qp, &ride->memo, packet, 0)) != ROCE_EXECUTED)
		return false;
	ride->psn_words |= psn_word;
	return true;
}

static __rte_always_inline uint32_t
take_messages(struct roce_qp *qp, const struct roce_train *train, uint16_t flags)
{
	struct roce_ride ride = { ROCE_NO_KEY_MEMO, qp->responder.expected_psn, 0 };
	uint32_t count = roce_train_take(qp, train, 0, train->count, flags, &ride, take_message);

	if (likely(count != 0)) {
		roce_end_messages(&qp->responder, count);
		roce_owe_ack_if_asked(qp, ride.psn_words);
	}
	return count;
}

static __rte_always_inline bool
take_fetch(struct roce_qp *qp, const struct roce_packet *packet, struct roce_ride *ride)
{
	return roce_packet_ahead(packet, qp->responder.expected_psn) == 0 &&
	       roce_answer_fetch(qp, &ride->memo, packet) == ROCE_EXECUTED;
}

static __rte_always_inline uint32_t
take_fetches(struct roce_qp *qp, const struct roce_train *train, uint16_t flags)
{
	const struct roce_responder *responder = &qp->responder;
	struct roce_ride ride = { .memo = ROCE_NO_KEY_MEMO };
	uint32_t count;

	if (unlikely(roce_admit_fetch(qp, flags) != ROCE_EXECUTED))
		return 0;
	count = qp->params.max_dest_rd_atomic - (responder->answer_head - responder->answer_new);
	count = roce_train_take(qp, train, 0, RTE_MIN(count, train->count), flags, &ride,
				take_fetch);
	if (likely(count != 0))
		roce_owe_answers(qp, count);
	return count;
}

uint32_t
roce_responder_receive_train(struct roce_qp *qp, const struct roce_train *train)
{
	const struct roce_responder *responder = &qp->responder;

	if (unlikely(responder->message != 0 || responder->fatal_syndrome != 0 ||
		     responder->nak_sent || responder->hold != NULL))
		return 0;
	switch (train->first->flags) {
	case ROCE_F_ONLY | ROCE_F_WRITE | ROCE_F_RETH:
		return take_messages(qp, train, ROCE_F_ONLY | ROCE_F_WRITE | ROCE_F_RETH);
	case ROCE_F_ONLY | ROCE_F_SEND:
		return take_messages(qp, train, ROCE_F_ONLY | ROCE_F_SEND);
	case ROCE_F_ONLY | ROCE_F_READ | ROCE_F_RETH:
		return take_fetches(qp, train, ROCE_F_ONLY | ROCE_F_READ | ROCE_F_RETH);
	case ROCE_F_ONLY | ROCE_F_ATOMIC:
		return take_fetches(qp, train, ROCE_F_ONLY | ROCE_F_ATOMIC);
	default:
		return 0;
	}
}
