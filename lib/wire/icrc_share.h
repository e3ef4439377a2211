/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_WIRE_ICRC_SHARE_H
#define ROCE_WIRE_ICRC_SHARE_H

/*
 * The arithmetic of the ICRC by carry-less multiplication, at one vector width.
 *
 * A CRC is linear, so each piece of a packet adds a share of its own: the piece times a key that
 * depends on its distance from the ICRC. No share waits for another, zeros add nothing, and one
 * Barrett reduction turns the 96-bit sum into the CRC.
 */

#include "wire/icrc_kernel.h"
#include "wire/icrc_vector.h"

#define CHAINS 4 /* enough to hide the multiplier's latency */
#define STRIDE (CHAINS * VECTOR_SIZE)
#define WIDE_FROM 64 /* less is quicker in lanes */
#define FOR_EACH_CHAIN(i) _Pragma("GCC unroll 4") for (size_t i = 0; i < CHAINS; i++)

#define BARRETT_QUOTIENT 0xb4e5b025f7011641 /* x^95 / P */
#define BARRETT_POLYNOMIAL 0x1db710641

static __rte_always_inline const uint8_t *
keys_for(size_t distance)
{
	return (const uint8_t *)roce_icrc_keys(distance);
}

static __rte_always_inline vector
multiply(vector data, vector keys)
{
	return clmul(data, keys, 0x00) ^ clmul(data, keys, 0x11);
}

static __rte_always_inline __m128i
lane_share(__m128i data, const uint8_t *keys)
{
	return _mm_clmulepi64_si128(data, load_lane(keys), 0x00) ^
	       _mm_clmulepi64_si128(data, load_lane(keys), 0x11);
}

static __rte_always_inline __m128i
word_share(uint64_t word, const uint8_t *key)
{
	return _mm_clmulepi64_si128(_mm_cvtsi64_si128(word), _mm_loadl_epi64((const void *)key), 0);
}

static __rte_always_inline uint32_t
reduce(__m128i sum)
{
	const __m128i barrett = _mm_set_epi64x(BARRETT_POLYNOMIAL, BARRETT_QUOTIENT);

	sum ^= _mm_clmulepi64_si128(_mm_clmulepi64_si128(sum, barrett, 0), barrett, 0x10);
	return ~_mm_extract_epi32(sum, 2);
}

/* One pass over `data`. It may store what it reads, or do another copy alongside. */
struct pass {
	const uint8_t *data;
	const uint8_t *keys;
	size_t length;
	uint8_t *to;
	const uint8_t *from;
	enum {
		READ_ONLY,
		STORE_DATA,
		COPY_OTHER
	} mode;
};

static __rte_always_inline vector
take(struct pass pass, size_t at)
{
	vector data = load(pass.data + at);

	if (pass.mode == STORE_DATA) {
		/* Or the compiler may read the application's memory, which can change, twice. */
		asm("" : "+v"(data));
		store(pass.to + at, data);
	} else if (pass.mode == COPY_OTHER) {
		store(pass.to + at, load(pass.from + at));
	}
	return data;
}

/* The share of the bytes from `start` to `end`, a non-zero multiple of STRIDE further on. */
static __rte_always_inline vector
strides_share(struct pass pass, size_t start, size_t end)
{
	/* A key also moves data 8 bytes less than its distance on, and a lane is 16 bytes long. */
	const vector onward = repeat_lane(_mm_loadu_si128((const void *)keys_for(STRIDE + 8)));
	vector chain[CHAINS], sum = { 0 };

	FOR_EACH_CHAIN(i)
		chain[i] = take(pass, start + i * VECTOR_SIZE);
	for (size_t at = start + STRIDE; at < end; at += STRIDE)
		FOR_EACH_CHAIN(i)
			chain[i] = multiply(chain[i], onward) ^ take(pass, at + i * VECTOR_SIZE);
	FOR_EACH_CHAIN(i)
		sum ^= multiply(chain[i], load(pass.keys + end - STRIDE + i * VECTOR_SIZE));
	return sum;
}

static __rte_always_inline __m128i
take_lane(struct pass pass, size_t at, __m128i data)
{
	if (pass.mode == STORE_DATA) {
		asm("" : "+v"(data));
		_mm_storeu_si128((void *)(pass.to + at), data);
	}
	return lane_share(data, pass.keys + at);
}

/* Two lanes. A small frame waits for the multiplier, which takes as long at any width. */
static __rte_always_inline __m128i
take_lane_pair(struct pass pass, size_t at)
{
#if VECTOR_BITS > 128
	const __m256i keys = _mm256_loadu_si256((const void *)(pass.keys + at));
	__m256i data = _mm256_loadu_si256((const void *)(pass.data + at));

	if (pass.mode == STORE_DATA) {
		asm("" : "+v"(data));
		_mm256_storeu_si256((void *)(pass.to + at), data);
	}
	data = _mm256_clmulepi64_epi128(data, keys, 0x00) ^
	       _mm256_clmulepi64_epi128(data, keys, 0x11);
	return _mm256_castsi256_si128(data) ^ _mm256_extracti128_si256(data, 1);
#else
	const __m128i first = take_lane(pass, at, load_lane(pass.data + at));

	return first ^ take_lane(pass, at + LANE_SIZE, load_lane(pass.data + at + LANE_SIZE));
#endif
}

/* The share of all bytes from `at` on. Stored data is padded with zeros to a whole lane. */
static __rte_always_inline __m128i
rest_share(struct pass pass, size_t at)
{
	__m128i sum = { 0 };

	if (pass.length - at >= WIDE_FROM) {
		size_t end = at + RTE_ALIGN_FLOOR(pass.length - at, STRIDE);
		vector wide = { 0 };

		if (end != at)
			wide = strides_share(pass, at, end);
		for (at = end; at + VECTOR_SIZE <= pass.length; at += VECTOR_SIZE)
			wide ^= multiply(take(pass, at), load(pass.keys + at));
		sum = xor_lanes(wide);
	}
	if (at + 2 * LANE_SIZE <= pass.length) {
		sum ^= take_lane_pair(pass, at);
		at += 2 * LANE_SIZE;
	}
	if (at + LANE_SIZE <= pass.length) {
		sum ^= take_lane(pass, at, load_lane(pass.data + at));
		at += LANE_SIZE;
	}
	if (at < pass.length)
		sum ^= take_lane(pass, at, load_lane_part(pass.data + at, pass.length - at));
	return sum;
}

#endif
