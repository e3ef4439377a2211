/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef FUZZ_CM_STEPS_H
#define FUZZ_CM_STEPS_H

/* The input of the CM target. */

#include "cm/mad.h"
#include "fuzz/tap.h"

#define PORT 7174
#define FORGED_SIZE 200 /* after the MAD header: every field, and some private data */

struct scene {
	struct tap_scene tap;
	uint8_t manual; /* a bit a node: its requests wait for a call */
	uint8_t timeout, retries;
};

enum call {
	CONNECT,
	LOOKUP,
	LISTEN,
	ACCEPT,
	REJECT,
	ESTABLISH,
	DISCONNECT,
	DESTROY,
	PEER_DIED,
	SEND,
	NB_CALLS
};

struct call_step {
	uint8_t node, call;
	uint8_t id; /* 0 for the newest */
	uint8_t qp; /* managed RC or UC, or the caller's */
	uint8_t port, host, private_len, repeats, hurry;
	uint8_t depth, mtu, ack_timeout;
};

struct forge_step {
	uint8_t node; /* the receiver, unless it follows a frame that was seen */
	uint8_t message;
	uint8_t method; /* flipped bits */
	uint8_t relation; /* to that frame: none, its answer, or from its sender */
	uint8_t age, stranger, repeats;
	struct damage damage;
	uint8_t body[FORGED_SIZE];
};

enum {
	STEP_CALL = NB_TAP_STEPS,
	STEP_FORGE,
};

#endif
