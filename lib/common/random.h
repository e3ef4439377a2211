/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_COMMON_RANDOM_H
#define ROCE_COMMON_RANDOM_H

#include <roce_link.h>

/* The link's random bytes, fetched in batches. Its user serialises access. */
struct roce_random {
	struct roce_link *link;
	unsigned int left;
	uint32_t words[64];
};

static inline uint32_t
roce_random32(struct roce_random *random)
{
	if (random->left == 0) {
		random->link->ops->random(random->link, random->words, sizeof(random->words));
		random->left = RTE_DIM(random->words);
	}
	return random->words[--random->left];
}

#endif
