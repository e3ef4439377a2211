/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef REPLAY_PLAYER_H
#define REPLAY_PLAYER_H

/* Plays a script into a new device, on the capture's own time, and reports what the device does. */

#include "replay/script.h"

struct player_observer {
	/* A frame of the capture is about to reach the device. */
	void (*received)(void *arg, const struct script_frame *frame);
	void (*sent)(void *arg, const struct roce_packet *packet, uint32_t frame_length);
	/* `data` is the request's local memory. */
	void (*completed)(void *arg, const struct ibv_wc *wc, const uint8_t *data);
	void (*event)(void *arg, const struct roce_event *event);
	/* These come at the end. */
	void (*memory)(void *arg, const struct script_range *range, const uint8_t *data);
	void (*counters)(void *arg, const struct roce_counters *counters);
};

struct player_conf {
	const struct player_observer *observer;
	void *arg;
	/* QP attributes, which no capture shows. */
	uint8_t timeout, rnr_retry;
	unsigned long lost_frame; /* the number of a frame that never reached the host, or 0 */
};

/* Says to `out` why it fails. Returns 0 or a negative errno. */
int player_run(const struct script *script, const struct player_conf *conf, FILE *out);

#endif
