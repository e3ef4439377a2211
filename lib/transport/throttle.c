/* SPDX-License-Identifier: BSD-3-Clause */
#include "transport/throttle.h"
#include "transport/outbox.h"
#include "transport/transport.h"
#include "transport/window.h"

#define PACED_HEADER_BYTES 62
/* A paced QP that is visited late may catch up by this much. */
#define PACING_CREDIT_NS 20000

#define CNP_PERIOD_NS 50000
#define CNP_TRAFFIC_CLASS (48 << 2 | ROCE_ECN_ECT0)

/* Rates are in kb/s. */
#define UNKNOWN_LINE_RATE 100000000u
#define LEAST_RATE 10000u
#define ADDITIVE_STEP 40000u
#define ALPHA_ONE 32768u
#define ALPHA_GAIN 16
#define STEP_PERIOD_NS 55000
#define FAST_RECOVERY_STEPS 5
/* So many steps without a notification reach any line rate. */
#define MAX_STEPS 250

static uint64_t
frame_ns(uint32_t payload, uint32_t rate)
{
	return (payload + PACED_HEADER_BYTES) * UINT64_C(8000000) / rate;
}

static void
push_gate(uint64_t *gate, uint64_t now, uint64_t duration)
{
	if (*gate + PACING_CREDIT_NS < now)
		*gate = now - PACING_CREDIT_NS;
	*gate += duration;
}

static uint32_t
line_rate(const struct roce_qp *qp)
{
	uint64_t mbps = atomic_load_explicit(&qp->worker->dev->speed_mbps, memory_order_relaxed);

	return mbps != 0 ? RTE_MIN(mbps * 1000, (uint64_t)UINT32_MAX / 4) : UNKNOWN_LINE_RATE;
}

/* Takes the steps up that are due. A slow QP takes one a packet, as it hears no more often. */
static void
speed_up(struct roce_qp *qp)
{
	struct roce_throttle *throttle = &qp->throttle;

	while (throttle->rate != 0 && throttle->next_step <= qp->worker->now) {
		throttle->alpha -= throttle->alpha / ALPHA_GAIN;
		if (++throttle->steps > FAST_RECOVERY_STEPS)
			throttle->target += RTE_MIN(ADDITIVE_STEP, throttle->target / 8);
		if (throttle->steps > 2 * FAST_RECOVERY_STEPS)
			throttle->target += throttle->target / 16;
		throttle->rate += (throttle->target - throttle->rate) / 2;
		throttle->next_step += RTE_MAX(frame_ns(roce_qp_mtu(qp), throttle->rate),
					       (uint64_t)STEP_PERIOD_NS);
		if (throttle->rate >= line_rate(qp) || throttle->steps == MAX_STEPS)
			throttle->rate = 0;
	}
}

void
roce_throttle_charge(struct roce_qp *qp, uint32_t payload)
{
	struct roce_throttle *throttle = &qp->throttle;

	speed_up(qp);
	if (throttle->rate != 0)
		push_gate(&throttle->gate, qp->worker->now, frame_ns(payload, throttle->rate));
}

bool
roce_requester_pace(struct roce_qp *qp, uint32_t payload)
{
	uint64_t *gate = &qp->requester.not_before, now = qp->worker->now;

	if (qp->params.rate_limit != 0)
		push_gate(gate, now, frame_ns(payload, qp->params.rate_limit));
	roce_throttle_charge(qp, payload);
	*gate = RTE_MAX(*gate, qp->throttle.gate);
	return *gate > now;
}

void
roce_throttle_take_cnp(struct roce_qp *qp)
{
	struct roce_throttle *throttle = &qp->throttle;
	uint64_t now = qp->worker->now;

	roce_worker_count(qp->worker, ROCE_CNT_RX_CNP);
	roce_window_note_mark(qp);
	speed_up(qp);
	if (throttle->rate == 0) {
		throttle->rate = RTE_MAX(line_rate(qp), LEAST_RATE);
		throttle->alpha = ALPHA_ONE;
		throttle->target = throttle->rate;
	} else if (throttle->steps == 0 &&
		   now + STEP_PERIOD_NS < throttle->next_step + CNP_PERIOD_NS / 2) {
		/* Notifications that a queue has bunched up, or a flood, count as one. */
		return;
	}
	/* Notifications in a row are of one congestion, which the target is from before. */
	if (throttle->steps != 0)
		throttle->target = throttle->rate;
	throttle->rate -= (uint64_t)throttle->rate * throttle->alpha / (2 * ALPHA_ONE);
	throttle->rate = RTE_MAX(throttle->rate, LEAST_RATE);
	throttle->alpha += (ALPHA_ONE - throttle->alpha) / ALPHA_GAIN;
	throttle->steps = 0;
	throttle->next_step = now + STEP_PERIOD_NS;
}

void
roce_throttle_take_mark(struct roce_qp *qp, bool on_response)
{
	if (on_response)
		roce_window_note_mark(qp);
	roce_worker_count(qp->worker, ROCE_CNT_RX_ECN_MARKED);
	if ((uint32_t)qp->worker->now - qp->throttle.cnp_sent_at >= CNP_PERIOD_NS)
		roce_qp_owe_errand(qp, ROCE_ERRAND_CNP);
}

bool
roce_cnp_send(struct roce_qp *qp, uint64_t mac)
{
	struct roce_head head = { .dest_mac = mac };
	struct roce_path path = qp->path;

	roce_template_set_traffic_class(&path.template, CNP_TRAFFIC_CLASS);
	roce_head_set_cnp(&head, qp->params.dest_qp_num);
	if (!roce_outbox_send(qp->worker, &path, &head, qp->worker->tx_scratch, 0))
		return false;
	qp->throttle.cnp_sent_at = (uint32_t)qp->worker->now;
	roce_worker_count(qp->worker, ROCE_CNT_TX_CNP);
	return true;
}
