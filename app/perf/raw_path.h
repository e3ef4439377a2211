/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef PERF_RAW_PATH_H
#define PERF_RAW_PATH_H

#include <rte_mempool.h>

#include "buffers.h"
#include "partner.h"
#include "run.h"

#define RAW_GRAIN 16 /* A payload is a multiple of this. */
#define RAW_MAX_PAYLOAD 4096

/* Each slot of its buffers is one packet's payload. */
struct raw_end {
	struct rte_mempool *pool;
	uint16_t port;
	bool latency;
	uint32_t packets; /* Of one message. */
	uint64_t psn; /* Frames sent in this run. */
	uint32_t unanswered; /* Packets received. */
	uint32_t owed; /* Packets of a reply still to send. */
	size_t source_at;
	size_t destination_at;
	struct buffers buffers;
} __rte_aligned(APART);

/* The ceiling's data path, built for one vector width. */
struct raw_path {
	void (*init)(void);
	void (*request)(struct raw_end *end, struct run *run);
	void (*respond)(void *end);
};

extern const struct raw_path raw_path_128, raw_path_256, raw_path_512;
/* 256 bits, with AVX-512's three-way logic and 32 registers. */
extern const struct raw_path raw_path_256_ternary;

#endif
