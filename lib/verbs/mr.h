/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_VERBS_MR_H
#define ROCE_VERBS_MR_H

#include "mem/sig.h"
#include "verbs/keyed.h"

struct roce_mr {
	struct roce_keyed keyed;
	union {
		struct roce_mr_conf conf; /* ROCE_KEY_REGION */
		struct roce_pieces pages; /* ROCE_KEY_FAST_REG and ROCE_KEY_MEMPOOL */
		struct roce_sig sig; /* ROCE_KEY_SIGNATURE */
	};
};

/* A region of zeros that is in no domain yet. */
struct roce_mr *roce_mr_new(enum roce_key_kind kind);

/* Enters a new region in its domain. Frees it if that fails, or if `error` says its set-up did. */
struct roce_mr *roce_mr_finish(struct roce_mr *mr, struct roce_pd *pd, uint32_t key, int error);

#endif
