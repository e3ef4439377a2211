/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef PERF_REQUESTS_H
#define PERF_REQUESTS_H

#include "end.h"

/* Work requests are built once, before the clock starts. Their `wr_id` is the lane's index. */

void requests_build_sends(struct end *end, struct lane *lane);
void requests_build_recvs(struct end *end, struct lane *lane);
void requests_free(struct lane *lane);

/* Changes what may not repeat, key tags and compared values, in the client's next burst. */
void requests_renew(const struct end *end, struct lane *lane);

/* Aims the server's reply to the message just received at the window that the message names. */
void requests_aim_reply(const struct end *end, struct lane *lane, uint32_t window_key);

/* The requests of a lane's nth operation. */
static inline struct roce_send_wr *
requests_of(const struct end *end, const struct lane *lane, uint64_t n)
{
	return lane->sends + (n & (end->plan.prebuilt - 1)) * end->steps;
}

#endif
