/* SPDX-License-Identifier: BSD-3-Clause */
#include "transport/window.h"
#include "transport/transport.h"

#define FIRST_WINDOW 32 /* packets; plain RoCE starts at full speed */
#define LEAST_WINDOW_SHIFT 4 /* a sixteenth of a packet */
#define LONGEST_PAUSE_NS UINT64_C(4000000)
#define LEAST_ALLOWANCE_NS 2500
#define MOST_ALLOWANCE_NS 25000
#define LEAST_CUT 4 /* packets, or half the window */
#define SLOW_ROUNDS 24 /* after a cut, as the queue may only look empty */
#define LONGEST_RTT_NS (UINT32_MAX / 2)
#define LONG_PATH_NS 50000

/* Losing more than one packet in this many is congestion, whatever the delay. */
#define HEAVY_LOSS 5
/* So is one in this many on a path so long that it may have had a full queue since first timed. */
#define SUSPECT_LOSS 32
#define HIDDEN_QUEUE_NS 75000
#define LOSS_HORIZON 1024 /* packets */
#define LOSS_EVIDENCE 4

/* A path that has lost nothing for this many rounds is timed seldom and probed late. */
#define WARY_ROUNDS 4096
#define CALM_PERIOD_NS 250000
#define LEAST_PROBE_DELAY_NS 25000
#define UNTIMED_PROBE_DELAY_NS 1000000

void
roce_window_init(struct roce_qp *qp)
{
	qp->window = (struct roce_window){
		.bytes =
			(qp->selective == ROCE_SELECTIVE_OFF ? ROCE_WINDOW_PACKETS : FIRST_WINDOW) *
			roce_qp_mtu(qp),
		.delivered = qp->requester.unacked_psn,
		.least_rtt = UINT32_MAX,
		.since_cut = SLOW_ROUNDS,
	};
}

void
roce_window_start_round(struct roce_qp *qp, uint32_t psn, bool resent)
{
	struct roce_window *window = &qp->window;
	uint64_t now = qp->worker->now;

	window->next_round = ROCE_NEVER;
	window->round_start = (uint32_t)now;
	window->timed_psn = psn;
	window->sample = resent ? ROCE_SAMPLE_AMBIGUOUS : ROCE_SAMPLE_EXACT;
	roce_requester_attend_at(qp, psn + 1);
	if (window->bytes < roce_qp_mtu(qp)) {
		uint64_t pause = (uint64_t)window->smoothed_rtt * roce_qp_mtu(qp) / window->bytes;

		qp->requester.not_before =
			RTE_MAX(qp->requester.not_before, now + RTE_MIN(pause, LONGEST_PAUSE_NS));
	}
}

static void
take_sample(struct roce_window *window, uint64_t elapsed)
{
	uint64_t smoothed = window->smoothed_rtt;

	/* A resend may have been lost again, and the time includes finding that out. */
	if (window->sample == ROCE_SAMPLE_AMBIGUOUS && smoothed != 0)
		elapsed = RTE_MIN(elapsed, window->rtt + window->rtt / 8ull);
	window->rtt = RTE_MIN(elapsed + 1, (uint64_t)LONGEST_RTT_NS);
	if (window->sample == ROCE_SAMPLE_EXACT)
		window->least_rtt = RTE_MIN(window->least_rtt, window->rtt);
	/* A peer that was off its core for a while must not slow the probes for long. */
	if (smoothed == 0 || (window->sample == ROCE_SAMPLE_EXACT && window->rtt < smoothed / 4))
		window->smoothed_rtt = window->rtt;
	else
		window->smoothed_rtt = (7 * smoothed + RTE_MIN(window->rtt, 8 * smoothed)) / 8;
}

static void
tally_losses(struct roce_window *window, uint32_t delivered)
{
	uint32_t lost = window->recent_lost + window->lost;
	uint32_t total = window->recent_total + window->lost + delivered;

	while (total > LOSS_HORIZON) {
		lost /= 2;
		total /= 2;
	}
	window->recent_lost = lost;
	window->recent_total = total;
}

static bool
loses_one_in(const struct roce_window *window, uint32_t count)
{
	return window->recent_lost >= LOSS_EVIDENCE &&
	       window->recent_lost * count > window->recent_total;
}

/*
 * Delay up to this, above the least that the path has shown, is not taken for a queue. It is small
 * on a short path, where a queue only adds to the packets that each loss has the peer hold.
 */
static uint64_t
queue_allowance(const struct roce_window *window)
{
	return RTE_MIN(window->least_rtt * UINT64_C(9) / 8 + LEAST_ALLOWANCE_NS,
		       (uint64_t)MOST_ALLOWANCE_NS);
}

/* The window after a round with losses, which alone are no reason to shrink it. */
static uint64_t
shrunk(const struct roce_window *window, uint32_t mtu, uint32_t delivered)
{
	uint64_t bytes = window->bytes,
		 target = (uint64_t)window->least_rtt + queue_allowance(window);

	if (window->rtt > HIDDEN_QUEUE_NS && loses_one_in(window, SUSPECT_LOSS))
		bytes /= 2;
	else if (window->rtt > target)
		bytes = RTE_MAX(RTE_MIN(bytes * target / window->rtt,
					bytes - RTE_MIN(LEAST_CUT * mtu, bytes)),
				bytes / 2);
	if (loses_one_in(window, HEAVY_LOSS))
		bytes = RTE_MAX(bytes * (delivered + 1) / (delivered + 1 + window->lost),
				bytes / 8);
	/* It takes many senders to need less than two packets each, and that shows by and by. */
	return RTE_MAX(bytes, RTE_MIN(2 * mtu, window->bytes / 2));
}

static uint64_t
grown(const struct roce_window *window, uint32_t mtu, uint32_t delivered)
{
	uint64_t bytes = window->bytes, usual = (uint64_t)ROCE_WINDOW_PACKETS * mtu;
	uint32_t queued = window->rtt - RTE_MIN(window->rtt, window->least_rtt);
	bool used = (uint64_t)(delivered + 1) * mtu >= bytes / 2;

	if (bytes < usual) {
		if (!used)
			return bytes;
		if (window->wary_rounds == 0)
			return RTE_MIN(2 * bytes, usual);
		if (queued > queue_allowance(window) || window->since_cut < SLOW_ROUNDS)
			return bytes + RTE_MIN(mtu / 2, bytes / 4);
		return RTE_MIN(bytes + RTE_MAX(bytes / 8, RTE_MIN(bytes, mtu)), usual);
	}
	/* Beyond the usual size a window only overflows caches, unless the path is long. */
	if (queued > window->least_rtt)
		return RTE_MAX(bytes - bytes / 8, usual);
	if (window->smoothed_rtt < LONG_PATH_NS || queued > window->least_rtt / 4 || !used)
		return bytes;
	return RTE_MIN(bytes + bytes / 4, (uint64_t)ROCE_MAX_FLIGHT * mtu);
}

static void
resize(struct roce_qp *qp, uint32_t delivered)
{
	struct roce_window *window = &qp->window;
	uint32_t mtu = roce_qp_mtu(qp);
	uint64_t bytes = window->bytes;

	tally_losses(window, delivered);
	/* The round after a cut still shows what the old window did. */
	window->since_cut += window->since_cut < SLOW_ROUNDS;
	if (window->since_cut == 1 && roce_window_packets(qp) > 1)
		return;
	if (window->lost != 0)
		bytes = shrunk(window, mtu, delivered);
	if (window->marked)
		bytes = RTE_MIN(bytes, window->bytes - window->bytes / 4);
	if (bytes < window->bytes) {
		window->bytes = RTE_MAX(bytes, mtu >> LEAST_WINDOW_SHIFT);
		window->since_cut = 0;
		roce_worker_count(qp->worker, ROCE_CNT_WINDOW_CUT);
	} else {
		/* The first rounds end before most of their packets have arrived. */
		if (window->wary_rounds == 0)
			delivered += qp->requester.next_psn - qp->requester.unacked_psn;
		window->bytes = grown(window, mtu, delivered);
	}
}

void
roce_window_end_round(struct roce_qp *qp, uint32_t delivered)
{
	struct roce_window *window = &qp->window;
	uint64_t now = qp->worker->now;
	uint32_t before = window->bytes, count = 0, elapsed = (uint32_t)now - window->round_start;

	/* News that comes much too soon is of the first attempt. */
	if (window->sample == ROCE_SAMPLE_EXACT ||
	    (window->sample == ROCE_SAMPLE_AMBIGUOUS && elapsed > window->rtt / 4))
		take_sample(window, elapsed);
	if (roce_before(window->delivered, delivered)) {
		count = RTE_MIN(delivered - window->delivered, (uint32_t)UINT16_MAX);
		window->delivered = delivered;
	}
	resize(qp, count);
	window->lost = 0;
	window->marked = false;
	if (window->wary_rounds != 0 && window->bytes >= roce_qp_mtu(qp))
		window->wary_rounds--;
	window->next_round = window->wary_rounds != 0 || window->bytes > before
				     ? 0
				     : now - elapsed + CALM_PERIOD_NS;
}

void
roce_window_note_loss(struct roce_qp *qp, uint32_t count)
{
	struct roce_window *window = &qp->window;

	window->lost = RTE_MIN(window->lost + count, (uint32_t)UINT16_MAX);
	window->wary_rounds = WARY_ROUNDS;
	if (!roce_window_is_timing(qp))
		window->next_round = 0;
}

void
roce_window_doubt_sample(struct roce_qp *qp)
{
	struct roce_window *window = &qp->window;

	roce_window_spoil_sample(qp);
	window->smoothed_rtt =
		RTE_MIN(window->smoothed_rtt + window->smoothed_rtt / 4, LONGEST_RTT_NS);
}

void
roce_window_note_probe(struct roce_qp *qp)
{
	/* With no sample yet, nothing will tell which of the two the peer has answered. */
	if (qp->window.smoothed_rtt == 0) {
		qp->window.round_start = (uint32_t)qp->worker->now;
		qp->window.sample = ROCE_SAMPLE_AMBIGUOUS;
	}
}

void
roce_window_note_mark(struct roce_qp *qp)
{
	if (qp->transport != ROCE_RC || qp->requester.next_psn == qp->requester.unacked_psn)
		return;
	qp->window.marked = true;
	roce_window_note_loss(qp, 0);
}

uint64_t
roce_window_probe_delay(const struct roce_qp *qp)
{
	const struct roce_window *window = &qp->window;

	if (window->smoothed_rtt == 0)
		return UNTIMED_PROBE_DELAY_NS;
	return RTE_MAX(2 * window->smoothed_rtt,
		       window->wary_rounds != 0 ? LEAST_PROBE_DELAY_NS + 0u : CALM_PERIOD_NS + 0u);
}
