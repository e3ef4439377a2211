/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_WIRE_ICRC_VECTOR_H
#define ROCE_WIRE_ICRC_VECTOR_H

/*
 * All that differs between the vector widths. VECTOR_BITS chooses one.
 *
 * load_part()   reads 1 to VECTOR_SIZE bytes, and no others; the rest of the vector is zero.
 * store_part()  writes at least that many bytes, and at most 15 more.
 * copy_part()   copies exactly 0 to VECTOR_SIZE bytes.
 * xor_lanes()   adds up the 128-bit lanes.
 */

#include <immintrin.h>
#include <string.h>

#include <rte_common.h>

#define VECTOR_SIZE (VECTOR_BITS / 8)

#if VECTOR_BITS == 512

typedef __m512i vector;
#define clmul _mm512_clmulepi64_epi128
#define repeat_lane _mm512_broadcast_i32x4

static __rte_always_inline vector
load_part(const uint8_t *from, size_t length)
{
	return _mm512_maskz_loadu_epi8(_bzhi_u64(UINT64_MAX, length), from);
}

static __rte_always_inline void
store_part(uint8_t *to, vector value, size_t length)
{
	_mm512_mask_storeu_epi8(to, _bzhi_u64(UINT64_MAX, length), value);
}

static __rte_always_inline void
copy_part(uint8_t *to, const uint8_t *from, size_t length)
{
	store_part(to, load_part(from, length), length);
}

static __rte_always_inline __m128i
xor_lanes(vector value)
{
	__m256i half = _mm512_castsi512_si256(value) ^ _mm512_extracti64x4_epi64(value, 1);

	return _mm256_castsi256_si128(half) ^ _mm256_extracti128_si256(half, 1);
}

#else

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

static __rte_always_inline __m128i
load_lane_part(const uint8_t *from, size_t length)
{
	if (length == 16)
		return _mm_loadu_si128((const void *)from);
	if (length <= 8)
		return _mm_cvtsi64_si128(load_word_part(from, length));
	return _mm_insert_epi64(_mm_loadl_epi64((const void *)from),
				load_word_part(from + 8, length - 8), 1);
}

/* Copies `size` to twice `size` bytes. */
static __rte_always_inline void
copy_both_ends(uint8_t *to, const uint8_t *from, size_t length, size_t size)
{
	memcpy(to, from, size);
	memcpy(to + length - size, from + length - size, size);
}

static __rte_always_inline void
copy_part(uint8_t *to, const uint8_t *from, size_t length)
{
	if (length >= 16)
		copy_both_ends(to, from, length, 16);
	else if (length >= 8)
		copy_both_ends(to, from, length, 8);
	else if (length >= 4)
		copy_both_ends(to, from, length, 4);
	else if (length >= 2)
		copy_both_ends(to, from, length, 2);
	else if (length == 1)
		*to = *from;
}

#if VECTOR_BITS == 256

typedef __m256i vector;
#define clmul _mm256_clmulepi64_epi128
#define repeat_lane _mm256_broadcastsi128_si256

static __rte_always_inline vector
load_part(const uint8_t *from, size_t length)
{
	if (length <= 16)
		return _mm256_zextsi128_si256(load_lane_part(from, length));
	return _mm256_set_m128i(load_lane_part(from + 16, length - 16), load_lane_part(from, 16));
}

static __rte_always_inline void
store_part(uint8_t *to, vector value, size_t length)
{
	if (length <= 16)
		_mm_storeu_si128((void *)to, _mm256_castsi256_si128(value));
	else
		_mm256_storeu_si256((void *)to, value);
}

static __rte_always_inline __m128i
xor_lanes(vector value)
{
	return _mm256_castsi256_si128(value) ^ _mm256_extracti128_si256(value, 1);
}

#else

typedef __m128i vector;
#define clmul _mm_clmulepi64_si128
#define repeat_lane(lane) (lane)
#define load_part load_lane_part
#define xor_lanes(value) (value)

static __rte_always_inline void
store_part(uint8_t *to, vector value, size_t length __rte_unused)
{
	_mm_storeu_si128((void *)to, value);
}

#endif
#endif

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
