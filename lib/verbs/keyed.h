/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_VERBS_KEYED_H
#define ROCE_VERBS_KEYED_H

/* What regions and windows share: each is an object of a protection domain, with a key. */

#include "mem/entry.h"
#include "queue/object.h"

struct roce_keyed {
	struct roce_key_entry entry;
	struct roce_object object;
	struct roce_pd *pd;
};

static inline struct roce_dev *
roce_keyed_dev(const struct roce_keyed *keyed)
{
	return keyed->object.ctx->dev;
}

/*
 * Enters a region or window, whose kind is set, in its domain under the key `wanted` (0 for a
 * random one). The key is valid at once if the grant has rights.
 */
int roce_keyed_add(struct roce_keyed *keyed, struct roce_pd *pd, enum roce_object_kind kind,
		   uint32_t wanted);

/* Locked: takes it out again, and returns once no worker uses it. */
void roce_keyed_remove(struct roce_keyed *keyed);

#endif
