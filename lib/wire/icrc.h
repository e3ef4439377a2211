/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_WIRE_ICRC_H
#define ROCE_WIRE_ICRC_H

/* The kernels that build frames and check them, copying in the same pass. */

#include "wire/packet.h"
#include "wire/template.h"

/* A frame needs this much room after its end: a kernel may store whole vectors. */
#define ROCE_BUILD_SLACK 16

/* A copy out of a frame that has been checked. A length of 0 means none. */
struct roce_copy {
	uint8_t *to;
	const uint8_t *from;
	uint32_t length;
	bool ends_message; /* the last byte is stored last, with release ordering */
};

#define ROCE_TRAIN_CARS 16

/* One of several frames that differ only in their PSN, extension headers and payload bytes. */
struct roce_car {
	struct roce_head head; /* only `psn` and `ext` count */
	const uint8_t *payload;
	uint8_t *frame;
};

struct roce_icrc_kernel {
	const char *name;
	/*
	 * Writes a whole frame and returns its length. The payload is read once, and not past its
	 * end. It may already lie in its place in the frame.
	 */
	uint32_t (*build)(uint8_t *frame, const struct roce_template *template,
			  const struct roce_head *head, const uint8_t *payload, uint32_t length);
	/* Whether the ICRC is right. Either way it does all of `copy` and zeroes its length. */
	bool (*check)(const struct roce_packet *packet, struct roce_copy *copy);
	/* As `build` for each car in turn, with the rest of its head from `leader`. */
	void (*build_train)(const struct roce_template *template, const struct roce_head *leader,
			    uint32_t length, const struct roce_car *cars, uint32_t count);
	/*
	 * Counts the frames, from the first on, that have a right ICRC and, from the EtherType up
	 * to the PSN, the headers of `leader`. Each is at least as long as that, whose own ICRC
	 * must be right.
	 */
	uint32_t (*check_train)(const struct roce_packet *leader, const uint8_t *const *frames,
				uint32_t count);
	/* Does `copy`, which is not empty, and zeroes its length. */
	void (*copy)(struct roce_copy *copy);
};

/* The kernels that this CPU and EAL's SIMD limit allow, fastest first; NULL past the last. */
const struct roce_icrc_kernel *roce_icrc_kernel(unsigned int rank);

/* The ICRC that a packet should have, and the one it has. For diagnosis, not for the data path. */
uint32_t roce_icrc_expected(const struct roce_packet *packet);
uint32_t roce_icrc_found(const struct roce_packet *packet);

#endif
