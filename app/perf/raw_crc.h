/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef PERF_RAW_CRC_H
#define PERF_RAW_CRC_H

/*
 * The ceiling's CRC-32, by carry-less folding on vectors of RAW_WIDTH bits. It shares no code with
 * the library's, so that the yardstick does not move with what it measures.
 */

#include <immintrin.h>
#include <stdbool.h>
#include <stdint.h>

#include <rte_common.h>

static __m128i fold_key[17]; /* [n] moves a remainder forward by n * 16 bytes. */

static __rte_always_inline __m128i
fold16(__m128i x, int blocks)
{
	return _mm_clmulepi64_si128(x, fold_key[blocks], 0) ^
	       _mm_clmulepi64_si128(x, fold_key[blocks], 0x11);
}

#if RAW_WIDTH == 512
#define VECTOR __m512i
#define UNALIGNED_VECTOR __m512i_u
#define CLMUL _mm512_clmulepi64_epi128
#define WIDEN _mm512_zextsi128_si512
#define LANE _mm512_extracti32x4_epi32
#define NARROW(v) \
	(fold16(LANE(v, 0), 3) ^ fold16(LANE(v, 1), 2) ^ fold16(LANE(v, 2), 1) ^ LANE(v, 3))
#define VECTOR_KEY(vectors) _mm512_broadcast_i32x4(fold_key[4 * (vectors)])
#elif RAW_WIDTH == 256
#define VECTOR __m256i
#define UNALIGNED_VECTOR __m256i_u
#define CLMUL _mm256_clmulepi64_epi128
#define WIDEN _mm256_zextsi128_si256
#define NARROW(v) (fold16(_mm256_castsi256_si128(v), 1) ^ _mm256_extracti128_si256(v, 1))
#define VECTOR_KEY(vectors) _mm256_broadcastsi128_si256(fold_key[2 * (vectors)])
#else
#define VECTOR __m128i
#define UNALIGNED_VECTOR __m128i_u
#define CLMUL _mm_clmulepi64_si128
#define WIDEN(x) (x)
#define NARROW(v) (v)
#define VECTOR_KEY(vectors) fold_key[vectors]
#endif

/* Blocks of 16 bytes that do not fill a vector. Bounding their loops lets them unroll. */
#define MAX_TAIL_BLOCKS (RAW_WIDTH / 128 - 1)

static __rte_always_inline VECTOR
fold(VECTOR v, VECTOR key)
{
	return CLMUL(v, key, 0) ^ CLMUL(v, key, 0x11);
}

static inline uint64_t
x_power_mod_poly(int n)
{
	uint32_t remainder = 0x80000000;

	while (n-- > 0)
		remainder = remainder >> 1 ^ (remainder & 1 ? 0xedb88320 : 0);
	return (uint64_t)remainder << 1;
}

static inline void
fold_keys_init(void)
{
	for (int n = 1; n < (int)RTE_DIM(fold_key); n++)
		fold_key[n] = _mm_set_epi64x(x_power_mod_poly(n * 128 - 32),
					     x_power_mod_poly(n * 128 + 32));
}

/* One pass takes the CRC of `data` and, if `copy`, moves as many bytes `from` -> `to`. */
struct pass {
	const uint8_t *data;
	const uint8_t *from;
	uint8_t *to;
	bool copy;
};

#define TAKE(type, pass, at)                                                               \
	({                                                                                 \
		type taken = *(const type *)((pass).data + (at));                          \
		if ((pass).copy)                                                           \
			*(type *)((pass).to + (at)) = *(const type *)((pass).from + (at)); \
		taken;                                                                     \
	})

/* `len` is a non-zero multiple of 16, and `head` the folded bytes that come before. */
static __rte_always_inline uint32_t
crc_pass(__m128i head, struct pass pass, size_t len)
{
	const __m128i barrett = _mm_set_epi64x(0x1db710641, 0xb4e5b025f7011641);
	const size_t step = sizeof(VECTOR);
	size_t at = step;
	__m128i x;

	if (len < step) {
		x = head ^ TAKE(__m128i_u, pass, 0);
		at = sizeof(x);
	} else {
		VECTOR a = WIDEN(head) ^ TAKE(UNALIGNED_VECTOR, pass, 0);

		if (len >= 4 * step) { /* Four chains hide the multiplier's latency. */
			VECTOR b = TAKE(UNALIGNED_VECTOR, pass, step);
			VECTOR c = TAKE(UNALIGNED_VECTOR, pass, 2 * step);
			VECTOR d = TAKE(UNALIGNED_VECTOR, pass, 3 * step);
			VECTOR key = VECTOR_KEY(4);

			for (at = 4 * step; at + 4 * step <= len; at += 4 * step) {
				a = fold(a, key) ^ TAKE(UNALIGNED_VECTOR, pass, at);
				b = fold(b, key) ^ TAKE(UNALIGNED_VECTOR, pass, at + step);
				c = fold(c, key) ^ TAKE(UNALIGNED_VECTOR, pass, at + 2 * step);
				d = fold(d, key) ^ TAKE(UNALIGNED_VECTOR, pass, at + 3 * step);
			}
			a = fold(a, VECTOR_KEY(3)) ^ fold(b, VECTOR_KEY(2)) ^
			    fold(c, VECTOR_KEY(1)) ^ d;
		}
		for (; at + step <= len; at += step)
			a = fold(a, VECTOR_KEY(1)) ^ TAKE(UNALIGNED_VECTOR, pass, at);
		x = NARROW(a);
	}
	for (int i = 0; i < MAX_TAIL_BLOCKS && at < len; i++, at += sizeof(x))
		x = fold16(x, 1) ^ TAKE(__m128i_u, pass, at);
	/* 128 bits to 96, then a Barrett reduction to 32. */
	x = _mm_clmulepi64_si128(x, _mm_set_epi64x(0, 0xccaa009e), 0) ^ _mm_srli_si128(x, 8);
	x ^= _mm_clmulepi64_si128(_mm_clmulepi64_si128(x, barrett, 0), barrett, 0x10);
	return ~_mm_extract_epi32(x, 2);
}

static __rte_always_inline void
copy_pass(uint8_t *to, const uint8_t *from, size_t len)
{
	size_t at = 0;

	/* Without the barrier, the loop becomes a slower call to memcpy(). */
	for (; at + sizeof(VECTOR) <= len; at += sizeof(VECTOR)) {
		*(UNALIGNED_VECTOR *)(to + at) = *(const UNALIGNED_VECTOR *)(from + at);
		rte_compiler_barrier();
	}
	for (int i = 0; i < MAX_TAIL_BLOCKS && at < len; i++, at += sizeof(__m128i))
		*(__m128i_u *)(to + at) = *(const __m128i_u *)(from + at);
}

#endif
