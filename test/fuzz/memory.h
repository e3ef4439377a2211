/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef FUZZ_MEMORY_H
#define FUZZ_MEMORY_H

/*
 * The memory of a device under attack. What no key allows at the moment is poisoned, so ASan stops
 * a read of it as well as a write. What may never change is also compared at the end.
 */

#include "fuzz/tap.h"

#define AREA_SIZE 81920 /* more packets of 256 bytes than a window holds */

/* What a remote request can name. */
enum area_kind {
	AREA_OPEN, /* every right; freed and made again at will */
	AREA_READABLE,
	AREA_WINDOW_1, /* the middle half of a region that has no remote rights */
	AREA_WINDOW_2,
	AREA_FAST_REG,
	AREA_SIGNATURE,
	AREA_FOREIGN, /* every right, but in another domain */
	AREA_PRIVATE, /* local rights only */
	AREA_LOCAL_KEY, /* named by the domain's key for all memory */
	AREA_GONE, /* what AREA_OPEN was before */
	NB_AREAS
};

struct area {
	uint8_t *block; /* guard bytes, AREA_SIZE bytes, guard bytes */
	uint64_t iova;
	uint32_t key;
	struct roce_mr *mr;
	struct roce_mw *mw;
	unsigned int nb_granting; /* posted requests that will make its key valid */
	bool exposed; /* it has been open to writes */
};

struct memory {
	struct roce_dev *dev;
	struct roce_pd *pd, *other_pd;
	struct area areas[NB_AREAS];
};

void memory_open(struct memory *memory, struct roce_ctx *ctx);
void memory_close(struct memory *memory);

/* An area, which is made on first use. */
struct area *memory_area(struct memory *memory, unsigned int kind);

/* Deregisters and frees AREA_OPEN. */
void memory_revoke(struct memory *memory);

/* Makes `wr` bind or register one of the areas that need it, and returns that one. */
struct area *memory_grant(struct memory *memory, unsigned int choice, struct roce_send_wr *wr);

/* Poisons the areas whose keys have become invalid. */
void memory_review(struct memory *memory);

#endif
