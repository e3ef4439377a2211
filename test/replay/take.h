/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TEST_REPLAY_TAKE_H
#define TEST_REPLAY_TAKE_H

/* One side of a capture, played into a device, and all that the device did. */

#include "replay/player.h"
#include "support/check.h"
#include "support/packet.h"

#define TAKE_MAX_FRAMES 256
#define TAKE_MAX_COMPLETIONS 64
#define TAKE_MAX_BYTES 65536

/* What the file cannot tell, and where the device is right to differ from the recorded host. */
struct take_conf {
	uint8_t timeout; /* 0 for 18 */
	uint8_t rnr_retry; /* 0 for 7 */
	unsigned long lost_frame; /* it is in the file, but never reached the host */
	unsigned int unseen; /* the host's nth frame was lost before the point of capture */
	uint8_t syndrome; /* the device's fatal NAK, if not the recorded one */
};

struct take_completion {
	struct ibv_wc wc;
	uint8_t *data; /* `byte_len` bytes, if the request brought any in */
};

struct take {
	struct script script;
	struct take_conf conf;
	struct packet sent[TAKE_MAX_FRAMES];
	struct take_completion completions[TAKE_MAX_COMPLETIONS];
	unsigned int nb_sent, nb_completions, nb_regions;
	uint8_t memory[TAKE_MAX_BYTES]; /* of the last region, at the end */
	uint32_t memory_length, key;
	struct roce_counters counters;
};

struct take *take_play(const char *path, const char *host, struct take_conf conf);
void take_free(struct take *take);

/* Checks that the device sent what the recorded host sent. */
void take_expect_recorded_frames(const struct take *take);

#endif
