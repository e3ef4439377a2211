/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TEST_PRNG_H
#define TEST_PRNG_H

/* SplitMix64. Unlike rte_rand() its state is the caller's, so streams do not disturb each other. */

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "common/prng.h"

static inline uint64_t
prng_next(uint64_t *state)
{
	return roce_prng_next(state);
}

static inline uint64_t
prng_below(uint64_t *state, uint64_t bound)
{
	return prng_next(state) % bound;
}

static inline bool
prng_chance(uint64_t *state, unsigned int per_mille)
{
	return per_mille != 0 && prng_below(state, 1000) < per_mille;
}

static inline void
prng_fill(uint64_t *state, void *buffer, size_t length)
{
	for (size_t done = 0; done < length; done += sizeof(uint64_t)) {
		uint64_t word = prng_next(state);
		size_t left = length - done;

		memcpy((char *)buffer + done, &word, left < sizeof(word) ? left : sizeof(word));
	}
}

#endif
