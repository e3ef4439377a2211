/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_TRANSPORT_BOARD_H
#define ROCE_TRANSPORT_BOARD_H

/*
 * A requester's scoreboard, for requests or for responses: what has arrived beyond a hole, and what
 * has to be sent again. A packet is lost once one that was sent after it has arrived.
 */

#include "transport/psn_set.h"

struct roce_board {
	uint32_t base; /* all before this has arrived */
	uint32_t high; /* all before this has been sent, and has arrived or never will */
	uint32_t wqe; /* responses: the index of the request that they answer */
	uint16_t nb_arrived;
	uint16_t nb_lost;
	uint16_t nb_resent;
	uint16_t next_serial;
	bool silent; /* so long has passed that no resend is still on its way */
	struct roce_psn_set arrived;
	struct roce_psn_set lost; /* and not sent again yet */
	struct roce_psn_set resent;
	/* For each member of `resent`: the first new PSN after it, and its place among resends. */
	uint32_t followed_by[ROCE_PSN_SPAN];
	uint16_t serial[ROCE_PSN_SPAN];
};

void roce_board_init(struct roce_board *board, uint32_t base);

/*
 * Moves on to `base`, takes `arrived` as all that has come after it, and finds the holes before
 * `end`, which lies from `base` to `high`. Returns how many packets were not known to be lost.
 */
uint32_t roce_board_judge(struct roce_board *board, uint32_t base, uint32_t end,
			  const struct roce_psn_set *arrived);

/* The lost ones from `psn` to `end` have been sent or asked for again, before `next_psn`. */
void roce_board_resent(struct roce_board *board, uint32_t psn, uint32_t end, uint32_t next_psn);

#endif
