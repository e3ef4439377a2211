/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef FUZZ_TAP_H
#define FUZZ_TAP_H

/*
 * Two devices on a virtual network, with the fuzzer on the path between them: it sees their RoCE
 * frames, loses some, and sends them later, again or changed. So it reaches every message that the
 * library can send without knowing its format.
 */

#include "fuzz/steps.h"
#include "support/vnet.h"

#define NB_NODES 2
#define TAP_MOMENT (20 * VNET_US) /* a few round trips */

struct tap_scene {
	uint8_t net_type, vlan, two_workers, small_mbufs, small_pool, plain_mbufs, seed;
};

/* How the target takes part. */
struct tap_owner {
	/* Runs after each round of polls, and returns when it next must. */
	uint64_t (*serve)(void);
	/* Sends a frame that the fuzzer has made. */
	void (*inject)(const uint8_t *frame, size_t length);
};

extern struct vnet *network;

void tap_open(const struct tap_scene *scene, const struct tap_owner *owner);

/* Checks that every object has been destroyed and every mbuf is back. */
void tap_close(void);

/* Runs for `duration`, or for less if that takes many polls. */
void tap_run(uint64_t duration);

/* A recent RoCE frame of either device, 0 for the latest; NULL before the first. */
const struct vnet_frame *tap_seen(unsigned int age);

/* Builds and damages a frame, and hands it to the owner. Flips count from its BTH. */
void tap_send(const struct packet *packet, const struct damage *damage);

struct wait_step {
	uint8_t exponent;
};

/* Of the next frames, those whose bits are set. */
struct fate_step {
	uint8_t lost[3];
	uint8_t marked; /* as having met congestion */
};

struct replay_step {
	uint8_t age;
	int8_t psn_offset;
	uint8_t reflect; /* back to its sender, if odd */
	struct damage damage;
};

struct link_step {
	uint8_t node, fault, rx_split;
	uint8_t forget; /* its peer's MAC address, if odd */
};

void tap_wait(const void *bytes);
void tap_fate(const void *bytes);
void tap_replay(const void *bytes);
void tap_link(const void *bytes);

enum {
	STEP_WAIT,
	STEP_FATE,
	STEP_REPLAY,
	STEP_LINK,
	NB_TAP_STEPS
};

/* The start of the target's `step_kinds`. */
#define TAP_STEP_KINDS                                              \
	[STEP_WAIT] = { tap_wait, sizeof(struct wait_step) },       \
	[STEP_FATE] = { tap_fate, sizeof(struct fate_step) },       \
	[STEP_REPLAY] = { tap_replay, sizeof(struct replay_step) }, \
	[STEP_LINK] = { tap_link, sizeof(struct link_step) }

#endif
