/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_WIRE_ICRC_VECTOR_H
#define ROCE_WIRE_ICRC_VECTOR_H

/*
 * Vectors of VECTOR_BITS, and the 128-bit lanes that deal with what is left over. Masked loads and
 * stores would be shorter, but they fetch the cache lines under their masked-off bytes, which
 * between cores nearly halves the rate of small packets.
 */

#include <immintrin.h>
#include <string.h>

#include <rte_common.h>

#define VECTOR_SIZE (VECTOR_BITS / 8)
#define LANE_SIZE 16

#if VECTOR_BITS == 512

typedef __m512i vector;
#define clmul _mm512_clmulepi64_epi128
#define repeat_lane _mm512_broadcast_i32x4

static __rte_always_inline __m128i
xor_lanes(vector value)
{
	__m256i half = _mm512_castsi512_si256(value) ^ _mm512_extracti64x4_epi64(value, 1);

	return _mm256_castsi256_si128(half) ^ _mm256_extracti128_si256(half, 1);
}

#elif VECTOR_BITS == 256

typedef __m256i vector;
#define clmul _mm256_clmulepi64_epi128
#define repeat_lane _mm256_broadcastsi128_si256

static __rte_always_inline __m128i
xor_lanes(vector value)
{
	return _mm256_castsi256_si128(value) ^ _mm256_extracti128_si256(value, 1);
}

#else

typedef __m128i vector;
#define clmul _mm_clmulepi64_si128
#define repeat_lane(lane) (lane)
#define xor_lanes(value) (value)

#endif

static __rte_always_inline __m128i
load_lane(const void *from)
{
	return _mm_loadu_si128(from);
}

/* 1 to 8 bytes. Where two loads overlap, only the first one's bytes are kept. */
static __rte_always_inline uint64_t
load_word_part(const uint8_t *from, size_t length)
{
	uint64_t word = 0;
	uint32_t low, high;

	if (length < sizeof(low)) {
		while (length-- > 0)
			word = word << 8 | from[length];
		return word;
	}
	memcpy(&low, from, sizeof(low));
	memcpy(&high, from + length - sizeof(high), sizeof(high));
	return low | (uint64_t)high >> 8 * (8 - length) << 32;
}

/* Reads 1 to 15 bytes, and no others; the rest of the lane is zero. */
static __rte_always_inline __m128i
load_lane_part(const uint8_t *from, size_t length)
{
	if (length <= 8)
		return _mm_cvtsi64_si128(load_word_part(from, length));
	return _mm_insert_epi64(_mm_loadl_epi64((const void *)from),
				load_word_part(from + 8, length - 8), 1);
}

typedef vector unaligned_vector __attribute__((aligned(1), may_alias));

static __rte_always_inline vector
load(const void *from)
{
	return *(const unaligned_vector *)from;
}

static __rte_always_inline void
store(void *to, vector value)
{
	*(unaligned_vector *)to = value;
}

#endif
