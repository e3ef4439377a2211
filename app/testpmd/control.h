/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TESTPMD_CONTROL_H
#define TESTPMD_CONTROL_H

/* The datagrams with which one process starts and stops a flow's target in another. */

#include "flow.h"

#define CONTROL_QPN 0x70 /* Where `traffic serve` listens. */

enum control_verb {
	CONTROL_START,
	CONTROL_STOP
};

/* A request, or the reply to it. */
struct control_message {
	enum control_verb verb;
	uint64_t flow_id;
	struct flow_plan plan;
	struct flow_end end; /* The sender's. */
	int error; /* Reply: a positive errno, or 0. */
	struct flow_tally tally; /* Reply to a stop. */
};

/* Turns a request into its reply. */
typedef void control_answer_t(void *state, const union ibv_gid *peer,
			      struct control_message *message);

struct control;

/* Opens a UD QP of that number, or of any for 0. Fails with NULL and rte_errno. */
struct control *control_open(struct roce_dev *dev, uint32_t qp_num);
void control_close(struct control *control);

/* Answers the requests that have arrived. Returns whether there was anything to do. */
bool control_serve(struct control *control, control_answer_t *answer, void *state);

/* Whether all replies have left. */
bool control_is_idle(const struct control *control);

/* Sends a request until its reply comes, which replaces it. Returns as loop_until() does. */
int control_ask(struct roce_dev *dev, const union ibv_gid *peer, struct control_message *message,
		uint64_t timeout_ns);

#endif
