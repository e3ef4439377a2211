/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_COMMON_PRNG_H
#define ROCE_COMMON_PRNG_H

#include <stdint.h>

/* SplitMix64, for what a seed must repeat. It is predictable: secrets come from common/random.h. */
static inline uint64_t
roce_prng_next(uint64_t *state)
{
	uint64_t z = *state += UINT64_C(0x9e3779b97f4a7c15);

	z = (z ^ z >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	z = (z ^ z >> 27) * UINT64_C(0x94d049bb133111eb);
	return z ^ z >> 31;
}

#endif
