/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef REPLAY_READER_H
#define REPLAY_READER_H

/* Reads a capture file of any link type that can hold RoCE, as Ethernet frames. */

#include <stdio.h>

#include "wire/describe.h"

struct reader_frame {
	unsigned long number; /* from 1, as Wireshark counts */
	uint64_t time; /* nanoseconds */
	const uint8_t *data; /* MAC addresses that the file lacks are zero */
	uint32_t length;
	bool snapped; /* the file holds only its start */
	enum roce_verdict verdict;
	struct roce_packet packet; /* if the verdict is ROCE_FRAME_OK */
	char fault[ROCE_DESCRIPTION_SIZE]; /* empty unless it is a bad RoCE frame */
};

/*
 * Calls `visit` with each frame until that returns an error. Says to `out` why a file cannot be
 * read. Returns 0 or a negative errno, which is -EBADMSG if the file is damaged after its header.
 */
int reader_run(const char *path, FILE *out, int (*visit)(const struct reader_frame *, void *arg),
	       void *arg);

/* Says why the work stops, and yields the negative errno. */
#define REPLAY_FAIL(out, error, format, ...) (fprintf(out, format "\n", ##__VA_ARGS__), -(error))

#endif
