/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_EVENT_H
#define ROCE_EVENT_H

/**
 * @file
 * Asynchronous events.
 *
 * None is ever lost for want of room. One that is raised again before it was polled is reported
 * once, and an object's events go when it is destroyed. Every context gets the port's events.
 */

#include <roce_common.h>

ROCE_API_BEGIN

/** An event and its object. Port and GID events have none. */
struct roce_event {
	enum ibv_event_type type; /**< What happened. */
	union {
		struct roce_qp *qp; /**< IBV_EVENT_QP_*, _COMM_EST and _SQ_DRAINED. */
		struct roce_cq *cq; /**< IBV_EVENT_CQ_ERR. */
		struct roce_srq *srq; /**< IBV_EVENT_SRQ_LIMIT_REACHED. */
	};
};

/** Takes up to @p count of a context's events. It costs one load when there are none. */
unsigned int roce_event_poll(struct roce_ctx *ctx, struct roce_event *events, unsigned int count);

ROCE_API_END

#endif
