/* SPDX-License-Identifier: BSD-3-Clause */
#include "transport/window.h"
#include "transport/transport.h"

#define LEAST_WINDOW_SHIFT 4 /* a sixteenth of a packet */
#define LONGEST_PAUSE_NS UINT64_C(4000000)
/* Delay up to this, above the least that the path has shown, is not taken for a queue. */
#define QUEUE_ALLOWANCE_NS 25000
#define LONG_PATH_NS 50000

/* Losing more than one packet in this many is congestion, whatever the delay. */
#define HEAVY_LOSS 5
/*
 * So may one in this many be, if the path has had a full queue ever since it was first timed. A few
 * cuts, which the other senders make too, drain the queue and show it.
 */
#define SUSPECT_LOSS 32
#define TRIAL_CUTS 4
#define TRIAL_COST 256 /* rounds */
#define LOSS_HORIZON 255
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
		.bytes = ROCE_WINDOW_PACKETS * roce_qp_mtu(qp),
		.delivered = qp->requester.unacked_psn,
		.least_rtt = UINT32_MAX,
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

	window->rtt = RTE_MIN(elapsed + 1, (uint64_t)UINT32_MAX / 2);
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

	if (total > LOSS_HORIZON) {
		uint32_t kept = delivered + window->lost > LOSS_HORIZON / 2 ? LOSS_HORIZON
									    : LOSS_HORIZON / 2;

		lost = (lost * kept + total / 2) / total;
		total = kept;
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

/* The window after a round with losses, which alone are no reason to shrink it. */
static uint64_t
shrunk(struct roce_window *window, uint32_t delivered)
{
	uint64_t bytes = window->bytes, target = (uint64_t)window->least_rtt + QUEUE_ALLOWANCE_NS;

	if (window->rtt > target) {
		bytes = RTE_MAX(bytes * target / window->rtt, bytes / 2);
	} else if (loses_one_in(window, SUSPECT_LOSS) &&
		   window->trial_debt <= (TRIAL_CUTS - 1) * TRIAL_COST) {
		window->trial_debt += TRIAL_COST;
		bytes /= 2;
	}
	if (loses_one_in(window, HEAVY_LOSS))
		bytes = RTE_MAX(bytes * (delivered + 1) / (delivered + 1 + window->lost),
				bytes / 8);
	return bytes;
}

static uint64_t
grown(const struct roce_window *window, uint32_t mtu, uint32_t delivered)
{
	uint64_t bytes = window->bytes, usual = (uint64_t)ROCE_WINDOW_PACKETS * mtu;
	uint32_t queued = window->rtt - RTE_MIN(window->rtt, window->least_rtt);

	if (bytes < usual) {
		if (queued > QUEUE_ALLOWANCE_NS)
			return bytes + RTE_MIN(mtu / 4, bytes / 8);
		return RTE_MIN(bytes + RTE_MAX(bytes / 8, RTE_MIN(bytes, mtu)), usual);
	}
	/* Beyond the usual size a window only overflows caches, unless the path is long. */
	if (queued > window->least_rtt)
		return RTE_MAX(bytes - bytes / 8, usual);
	if (window->smoothed_rtt < LONG_PATH_NS || queued > window->least_rtt / 4 ||
	    (uint64_t)delivered * mtu < bytes / 2)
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
	window->trial_debt -= window->trial_debt != 0;
	/* The round after a cut still shows what the old window did. */
	if (window->was_cut) {
		window->was_cut = false;
		return;
	}
	if (window->lost != 0)
		bytes = shrunk(window, delivered);
	if (bytes < window->bytes) {
		window->bytes = RTE_MAX(bytes, mtu >> LEAST_WINDOW_SHIFT);
		window->was_cut = roce_window_packets(qp) > 1;
		roce_worker_count(qp->worker, ROCE_CNT_WINDOW_CUT);
	} else {
		window->bytes = grown(window, mtu, delivered);
	}
}

void
roce_window_end_round(struct roce_qp *qp, uint32_t delivered)
{
	struct roce_window *window = &qp->window;
	uint64_t now = qp->worker->now;
	uint32_t count = 0, elapsed = (uint32_t)now - window->round_start;

	if (window->sample != ROCE_SAMPLE_NONE)
		take_sample(window, elapsed);
	if (roce_before(window->delivered, delivered)) {
		count = RTE_MIN(delivered - window->delivered, (uint32_t)UINT16_MAX);
		window->delivered = delivered;
	}
	resize(qp, count);
	window->lost = 0;
	if (window->wary_rounds != 0 && window->bytes >= ROCE_WINDOW_PACKETS * roce_qp_mtu(qp))
		window->wary_rounds--;
	window->next_round = window->wary_rounds != 0 ? 0 : now - elapsed + CALM_PERIOD_NS;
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

uint64_t
roce_window_probe_delay(const struct roce_qp *qp)
{
	const struct roce_window *window = &qp->window;

	if (window->smoothed_rtt == 0)
		return UNTIMED_PROBE_DELAY_NS;
	return RTE_MAX(2 * window->smoothed_rtt,
		       window->wary_rounds != 0 ? LEAST_PROBE_DELAY_NS + 0u : CALM_PERIOD_NS + 0u);
}
