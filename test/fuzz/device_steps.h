/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef FUZZ_DEVICE_STEPS_H
#define FUZZ_DEVICE_STEPS_H

/* The input of the device target. */

#include "fuzz/ends.h"

struct scene {
	struct tap_scene tap;
	uint8_t features_off; /* two bits a node */
	struct pair_shape pair;
};

struct pair_step {
	uint8_t end;
	struct pair_shape shape;
};

struct state_step {
	uint8_t end, state;
};

#define LONG_MESSAGES 96 /* the 32 values of `mtus` from here stand for 10 to 320 */

/* So many MTUs and bytes. */
struct length {
	uint8_t mtus;
	int8_t bytes;
};

/* An offset into an area, or near its end, or near the end of the address space. */
struct place {
	uint8_t area, anchor;
	int8_t offset;
	uint8_t key_tag; /* added to the right one */
};

#define GRANT 10 /* the `operation` that binds a window or registers a region */

struct send_step {
	uint8_t end, operation, flags, split, repeats;
	struct length length;
	struct place place;
	uint8_t local; /* above LOCAL_AREAS, the buffer is an area's and not its own */
};

#define LOCAL_AREAS 192

#define RECV_MTUS 6

struct recv_step {
	uint8_t end, split, repeats, bad_key;
	struct length shortfall; /* from RECV_MTUS */
};

struct forge_step {
	uint8_t end, opcode;
	uint8_t transport; /* 0 for the QP's */
	int8_t psn_offset;
	uint8_t psn_anchor, flags, syndrome, path;
	uint8_t repeats; /* with the PSNs that follow */
	struct length length, dma_length;
	struct place place;
	uint8_t payload[16];
	struct damage damage;
};

enum forge_flag {
	NO_ACK_REQUEST = 1,
	SOLICITED = 2,
	CONGESTED = 4,
	HUGE_DMA_LENGTH = 8,
	IN_BURST = 16, /* it waits for the frames that follow */
};

/* A message of selective recovery. Its PSNs count from the one that the QP waits for. */
struct notice_step {
	uint8_t end, opcode, epoch;
	uint8_t flags; /* IN_BURST, and 1 if it answers a probe */
	int8_t psn, end_psn, answered_psn;
	uint8_t scale; /* two bits for each of those three: times 1, 16, 1024 or 65536 */
	uint8_t fill; /* of the set */
	uint8_t members[4]; /* flipped in it, from `psn` on */
	struct damage damage;
};

enum {
	STEP_PAIR = NB_TAP_STEPS,
	STEP_STATE,
	STEP_REVOKE,
	STEP_SEND,
	STEP_RECV,
	STEP_FORGE,
	STEP_NOTICE,
};

#endif
