/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_STALL_H
#define ROCE_STALL_H

/**
 * @file
 * What a queue pair is waiting for.
 */

#include <roce_common.h>

ROCE_API_BEGIN

/** Why a QP is not sending. */
enum roce_stall {
	ROCE_STALL_NONE, /**< It is not stalled: the next poll of its worker sends. */
	ROCE_STALL_IDLE, /**< Nothing to send, and a receive is posted. */
	ROCE_STALL_NO_RECEIVE, /**< Nothing to send, and no receive is posted. */
	ROCE_STALL_STATE, /**< It is not in RTS, and has nothing left that it may send. */
	ROCE_STALL_PORT_DOWN, /**< The port or its link is down. */
	ROCE_STALL_NEIGHBOUR, /**< The next hop has not answered ARP or ND. */
	ROCE_STALL_RNR, /**< The peer had no receive, and asked for a pause. */
	ROCE_STALL_RATE_LIMIT, /**< It pauses to keep to its `rate_limit`. */
	ROCE_STALL_CONGESTION, /**< It pauses because of congestion notifications or losses. */
	ROCE_STALL_WINDOW, /**< Its window is full. */
	ROCE_STALL_READ_DEPTH, /**< `max_rd_atomic` READs and atomics are unanswered. */
	ROCE_STALL_FENCE, /**< The next request must wait for earlier ones to complete. */
	ROCE_STALL_ACK, /**< All is sent, and some of it is unacknowledged. */
	ROCE_STALL_LINK_FULL, /**< The link, or another worker, has not taken the last frames. */
	ROCE_STALL_NO_MBUF, /**< The mempool is empty. */
};

/** A QP's progress. */
struct roce_qp_progress {
	enum roce_stall stall; /**< What it is waiting for. */
	uint32_t sends; /**< Send requests that have not completed. */
	uint32_t receives; /**< Receives that are posted, to it or to its SRQ. */
	uint32_t window; /**< RC: packets that may be unacknowledged. */
	uint32_t in_flight; /**< RC: packets that are, with the responses that READs await. */
	uint8_t reads_in_flight; /**< READ requests and atomics that are unanswered. */
	uint8_t retries_used; /**< Of `retry_cnt`, since the last progress. */
	uint8_t rnr_retries_used; /**< Of `rnr_retry`. Endless retries are not counted. */
	bool selective; /**< The peer has agreed to selective recovery. */
	uint64_t rtt_ns; /**< The smoothed round-trip time, or 0 before it has been measured. */
	uint64_t wait_ns; /**< What is left of a pause. */
	uint64_t congestion_rate; /**< The rate that notifications have set, in kb/s, or 0. */
	uint64_t reserved[4]; /**< Zeros. */
};

/** Finds out what a QP is waiting for. It changes nothing. *Owner.* */
void roce_qp_progress(const struct roce_qp *qp, struct roce_qp_progress *progress);

/** A reason's name, such as "read_depth"; NULL past the last one. */
const char *roce_stall_name(enum roce_stall stall);

/** A reason in a few words; NULL past the last one. */
const char *roce_stall_meaning(enum roce_stall stall);

ROCE_API_END

#endif
