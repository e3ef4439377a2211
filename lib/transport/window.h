/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_TRANSPORT_WINDOW_H
#define ROCE_TRANSPORT_WINDOW_H

/*
 * An RC requester's round-trip time and congestion window. One packet at a time is timed, and the
 * window changes when news of it ends the round. doc/congestion.md gives the rules.
 */

#include "queue/qp.h"
#include "wire/recovery.h"

#define ROCE_WINDOW_PACKETS 256u /* at first, and on a short path at most */
#define ROCE_MAX_READ_PIECE 256u
/* A READ that starts within this many PSNs ends within the span of a report. */
#define ROCE_MAX_FLIGHT (ROCE_PSN_SPAN - ROCE_MAX_READ_PIECE)

void roce_window_init(struct roce_qp *qp);

/* A window below one packet is kept by pauses. */
static inline uint32_t
roce_window_packets(const struct roce_qp *qp)
{
	return RTE_MAX(qp->window.bytes >> qp->params.mtu_shift, 1u);
}

void roce_window_start_round(struct roce_qp *qp, uint32_t psn, bool resent);

/* Packets from `psn` on have just been sent. */
static inline void
roce_window_sent(struct roce_qp *qp, uint32_t psn, bool resent)
{
	if (unlikely(qp->worker->now >= qp->window.next_round))
		roce_window_start_round(qp, psn, resent);
}

static inline bool
roce_window_is_timing(const struct roce_qp *qp)
{
	return qp->window.next_round == ROCE_NEVER;
}

/* `delivered` grows by one with each packet that arrives, as a PSN does. */
void roce_window_end_round(struct roce_qp *qp, uint32_t delivered);

/* Whether the path has lost or marked a packet lately. */
static inline bool
roce_window_is_wary(const struct roce_qp *qp)
{
	return qp->window.wary_rounds != 0;
}

/* The round goes on, but its length says nothing about the path. */
static inline void
roce_window_spoil_sample(struct roce_qp *qp)
{
	qp->window.sample = ROCE_SAMPLE_NONE;
}

/* With a count of 0 it only makes the QP expect losses. */
void roce_window_note_loss(struct roce_qp *qp, uint32_t count);

/* The news may be of a probe. If the path has grown longer instead, probes must come later. */
void roce_window_doubt_sample(struct roce_qp *qp);

void roce_window_note_probe(struct roce_qp *qp);

/* A switch has marked packets that the window may have let out. */
void roce_window_note_mark(struct roce_qp *qp);

/* How long a silence is worth a probe. */
uint64_t roce_window_probe_delay(const struct roce_qp *qp);

#endif
