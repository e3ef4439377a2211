/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef FUZZ_FUZZ_H
#define FUZZ_FUZZ_H

/* What every fuzz target shares. A failed cmocka assertion aborts, which libFuzzer reports. */

#include <stdio.h>

#include <rte_mbuf.h>

#include "support/check.h"

#define FUZZ_CAPTURES "test/replay/captures/*.pcap"

/* An entry of a table, chosen by any number. */
#define PICK(table, number) ((table)[(number) % RTE_DIM(table)])

/* libFuzzer's side. */
int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned int seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second,
				 size_t second_size, uint8_t *out, size_t room, unsigned int seed);

/* Each target defines this. It runs if the command line has --seeds=FOLDER. */
void fuzz_write_seeds(void);

/* Ends the seed that is being written, and starts the next. */
void seed_start(void);
void seed_append(const void *bytes, size_t size);

/* Calls `visit` with the path of each file that matches a pattern. */
void seed_each_file(const char *pattern, void (*visit)(const char *path));

/* Calls `visit` with each frame of the Soft-RoCE captures; `first` marks a new file. */
void seed_each_frame(void (*visit)(const uint8_t *frame, size_t length, bool first));

/* Takes the log and other output: stderr with --verbose, or else a stream that discards it. */
FILE *fuzz_sink(void);

/* Moves each segment's data to a heap block of just its size, so that ASan guards it. */
void fuzz_guard_mbuf(struct rte_mbuf *frame);

enum repair {
	REPAIR_LENGTHS = 1, /* the IP and UDP lengths, to end with the frame */
	REPAIR_CHECKSUMS = 2, /* of IPv4, ICMP, ICMPv6 and IGMP, and the ICRC */
};

/* Repairs as much as the frame has headers for. */
void frame_repair(uint8_t *frame, size_t length, unsigned int repairs);

/* How to spoil a frame. Zeros leave it as it is. */
struct damage {
	int8_t growth; /* bytes added at the end, or cut off */
	uint8_t neglect; /* enum repair: what stays broken */
	struct {
		uint8_t at; /* wraps at the frame's length */
		uint8_t bits; /* flipped */
	} flips[4];
};

/* Flips count from `origin`. `frame` has room to grow. Returns the new length. */
size_t frame_damage(uint8_t *frame, size_t length, size_t origin, const struct damage *damage);

#endif
