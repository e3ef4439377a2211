/* SPDX-License-Identifier: BSD-3-Clause */
/* The responder's part of selective recovery: it holds, reports and answers again. */

#include "transport/hold.h"
#include "transport/recovery.h"
#include "wire/fields.h"

#define MAX_WISHES 4096

/* One past the last request that the peer is known to have sent. */
static uint32_t
seen_end(const struct roce_responder *responder)
{
	return responder->seen_psn - responder->expected_psn <= ROCE_PSN_SPAN
		       ? responder->seen_psn
		       : responder->expected_psn;
}

static void
see_to(struct roce_responder *responder, uint32_t end)
{
	uint32_t limit = responder->expected_psn + ROCE_PSN_SPAN;

	if (roce_before(seen_end(responder), end))
		responder->seen_psn = roce_before(end, limit) ? end : limit;
}

void
roce_gaps_hold(struct roce_qp *qp, const struct roce_packet *packet, uint32_t psn, uint32_t count)
{
	struct roce_responder *responder = &qp->responder;

	/* A hole that opens or shrinks is reported at once, and the rest when the peer asks. */
	if (psn != seen_end(responder) || (packet->bth->psn & RTE_BE32(ROCE_BTH_ACK_REQ)))
		roce_qp_owe_errand(qp, ROCE_ERRAND_REPORT);
	see_to(responder, psn + count);
	roce_hold_add(qp->worker, &responder->hold, packet, responder->expected_psn, psn, count);
}

void
roce_gaps_take_probe(struct roce_qp *qp, const struct roce_notice *probe)
{
	struct roce_responder *responder = &qp->responder;

	/* A peer that has gone back has yet to send again what we saw before. */
	responder->seen_psn = responder->expected_psn;
	see_to(responder, probe->end_psn);
	responder->probed = true;
	responder->probe_epoch = probe->flags & ROCE_NOTICE_EPOCH;
	responder->nak_sent = false;
	/* The report says more than the NAK. An ACK could name a PSN from before the wrap. */
	if (responder->owed_syndrome == ROCE_SYNDROME_SEQUENCE)
		responder->owed_syndrome = 0;
	roce_qp_owe_errand(qp, ROCE_ERRAND_REPORT);
}

void
roce_gaps_drop_wish(struct roce_qp *qp)
{
	if (qp->responder.wish != NULL)
		roce_stock_put(&qp->worker->stocks[ROCE_STOCK_WISH], qp->responder.wish);
	qp->responder.wish = NULL;
}

/* Returns false if there is no room for it. */
static bool
keep_wish(struct roce_qp *qp, const struct roce_notice *notice)
{
	struct roce_wish *wish = qp->responder.wish;
	struct roce_psn_set wanted = notice->set;

	if (wish == NULL) {
		wish = roce_stock_take(&qp->worker->stocks[ROCE_STOCK_WISH], sizeof(*wish),
				       MAX_WISHES);
		if (wish == NULL)
			return false;
		*wish = (struct roce_wish){ .base = notice->psn };
		qp->responder.wish = wish;
	}
	roce_psn_set_keep_range(&wanted, notice->psn, notice->end_psn - notice->psn);
	for (unsigned int i = 0; i < ROCE_PSN_WORDS; i++)
		wish->wanted.words[i] |= wanted.words[i];
	wish->base = notice->psn;
	return true;
}

/*
 * Part of a READ runs again, so every later one has to, or a program that reads data and then its
 * version could get data that is newer than the version.
 */
void
roce_gaps_take_wish(struct roce_qp *qp, const struct roce_notice *wish)
{
	struct roce_responder *responder = &qp->responder;
	uint32_t index, rerun_from = wish->end_psn;

	if (!roce_answer_find(qp, wish->psn, &index) || !roce_before(wish->psn, wish->end_psn)) {
		roce_worker_count(qp->worker, ROCE_CNT_RX_DROP_STALE);
		return;
	}
	if (!keep_wish(qp, wish))
		rerun_from = wish->psn;
	for (uint32_t later = index; later != responder->answer_head; later++) {
		struct roce_answer *answer = roce_answer_at(qp, later);

		/* The peer will ask for these again as its window lets it. */
		if (!roce_before(answer->first_psn, wish->answered_psn)) {
			answer->next_psn = answer->end_psn;
			continue;
		}
		roce_answer_again(qp, later,
				  roce_before(answer->first_psn, rerun_from) ? rerun_from
									     : answer->first_psn);
	}
	/* The peer could do nothing with the ACKs for what follows the READ. */
	if (responder->owed_syndrome == 0 &&
	    responder->ackable_psn - wish->psn < responder->expected_psn - wish->psn)
		responder->owed_syndrome = ROCE_SYNDROME_ACK;
}

static uint32_t
answered_end(const struct roce_qp *qp)
{
	const struct roce_responder *responder = &qp->responder;

	if (responder->wish != NULL)
		return responder->wish->base;
	for (uint32_t index = responder->answer_owed; index != responder->answer_head; index++) {
		const struct roce_answer *answer = roce_answer_at(qp, index);

		if (answer->next_psn != answer->end_psn)
			return answer->next_psn;
	}
	return responder->expected_psn;
}

bool
roce_gaps_send_report(struct roce_qp *qp, uint64_t mac)
{
	struct roce_responder *responder = &qp->responder;
	struct roce_notice report = {
		.psn = responder->expected_psn,
		.end_psn = seen_end(responder),
		.answered_psn = answered_end(qp),
		.flags = responder->probed ? ROCE_REPORT_PROBED | responder->probe_epoch : 0,
	};

	if (responder->hold != NULL)
		report.set = responder->hold->covered;
	if (!roce_notice_send(qp, mac, ROCE_OP_REPORT, &report))
		return false;
	responder->probed = false;
	return true;
}
