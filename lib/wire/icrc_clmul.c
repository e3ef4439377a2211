/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The ICRC by carry-less multiplication, compiled once for each vector width.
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
	for (; at + LANE_SIZE <= pass.length; at += LANE_SIZE)
		sum ^= take_lane(pass, at, load_lane(pass.data + at));
	if (at < pass.length)
		sum ^= take_lane(pass, at, load_lane_part(pass.data + at, pass.length - at));
	return sum;
}

/* Writes exactly the extension headers, since the payload may be in place behind them. */
static __rte_always_inline __m128i
write_ext(uint8_t *to, const struct roce_head *head, size_t length, const uint8_t *keys)
{
	__m128i sum = { 0 };
	size_t at;

	for (at = 0; at + 8 < sizeof(head->ext) && at + 8 <= length; at += 8) {
		uint64_t word = head->ext[at / 8];

		memcpy(to + at, &word, sizeof(word));
		sum ^= word_share(word, keys + at);
	}
	if (at < length) {
		uint32_t half = head->ext[at / 8];

		memcpy(to + at, &half, sizeof(half));
		sum ^= word_share(half, keys + at);
	}
	return sum;
}

/* Never loads from the frame: its cache lines are likely to be another core's. */
static uint32_t
build(uint8_t *frame, const struct roce_template *template, const struct roce_head *head,
      const uint8_t *payload, uint32_t length)
{
	const uint32_t ext_len = head->ext_len, padded = RTE_ALIGN_CEIL(length, 4);
	const uint32_t covered = ext_len + padded;
	const uint32_t body = template->bth_offset + sizeof(struct roce_bth);
	const uint8_t *keys = keys_for(covered);
	const __m128i seed = _mm_cvtsi32_si128(template->icrc_seed);
	const __m128i congestion_bits = _mm_set_epi32(0, 0xff, 0, 0);
	struct roce_written written;
	__m128i last, sum;
	uint32_t icrc;

	written = roce_write_headers(frame, template, head, covered, padded - length);
	last = ((__m128i)written.last | congestion_bits) ^ seed;
	sum = word_share(written.length_word, keys - written.length_back) ^
	      lane_share(last, keys - LANE_SIZE) ^ write_ext(frame + body, head, ext_len, keys);
	if (length != 0) {
		const struct pass pass = { .data = payload,
					   .keys = keys_for(padded),
					   .length = length,
					   .to = frame + body + ext_len,
					   .mode = STORE_DATA };

		sum ^= rest_share(pass, 0);
	}
	icrc = reduce(sum);
	memcpy(frame + body + covered, &icrc, sizeof(icrc));
	return body + covered + sizeof(icrc);
}

/* Does a copy from `at` on. */
static __rte_always_inline void
finish_copy(struct roce_copy *copy, size_t at)
{
	struct roce_copy own = *copy; /* which the stores below cannot alias */
	const size_t end = roce_copy_unordered(&own);

	for (; at + VECTOR_SIZE < end; at += VECTOR_SIZE) {
		store(own.to + at, load(own.from + at));
		rte_compiler_barrier(); /* or it becomes memcpy, which is slow between cores */
	}
	if (at < end)
		copy_part(own.to + at, own.from + at, end - at);
	roce_copy_end(&own);
	copy->length = 0;
}

static void
copy_out(struct roce_copy *copy)
{
	finish_copy(copy, 0);
}

/* The share of the prefix and the `length` bytes from `net` to the end of the BTH. */
static __rte_always_inline __m128i
headers_share(const struct roce_packet *packet, enum roce_net_type type, size_t length)
{
	static const uint32_t window[8] = { UINT32_MAX, UINT32_MAX, UINT32_MAX, UINT32_MAX };
	const size_t end = ROCE_ICRC_PREFIX + length;
	const uint8_t *start = packet->net - ROCE_ICRC_PREFIX;
	const uint8_t *keys = keys_for(end + packet->covered);
	__m128i sum = { 0 };

#pragma GCC unroll 4
	for (size_t at = 0; at < end; at += LANE_SIZE) {
		/* RoCEv1's last lane would run past the shortest frame's ICRC. */
		__m128i data = end - at == 8 ? _mm_loadl_epi64((const void *)(start + at))
					     : load_lane(start + at);

		if (end - at < LANE_SIZE)
			data &= load_lane((const uint8_t *)window + LANE_SIZE - (end - at));
		sum ^= lane_share(data | load_lane(roce_icrc_masks[type] + at), keys + at);
	}
	return sum;
}

static bool
check(const struct roce_packet *packet, struct roce_copy *copy)
{
	const size_t udp_and_bth = sizeof(struct rte_udp_hdr) + sizeof(struct roce_bth);
	struct pass pass = { .data = (const uint8_t *)(packet->bth + 1),
			     .keys = keys_for(packet->covered),
			     .length = packet->covered,
			     .mode = READ_ONLY };
	size_t fused = 0;
	uint32_t icrc;
	__m128i sum;

	if (likely(packet->net_type == ROCE_NET_IPV4))
		sum = headers_share(packet, ROCE_NET_IPV4,
				    sizeof(struct rte_ipv4_hdr) + udp_and_bth);
	else if (packet->net_type == ROCE_NET_IPV6)
		sum = headers_share(packet, ROCE_NET_IPV6,
				    sizeof(struct rte_ipv6_hdr) + udp_and_bth);
	else
		sum = headers_share(packet, ROCE_NET_V1, ROCE_GRH_SIZE + sizeof(struct roce_bth));
	if (copy->length != 0) {
		fused = RTE_ALIGN_FLOOR(RTE_MIN(pass.length, roce_copy_unordered(copy)), STRIDE);
		if (fused != 0) {
			struct pass both = pass;

			both.to = copy->to;
			both.from = copy->from;
			both.mode = COPY_OTHER;
			sum ^= xor_lanes(strides_share(both, 0, fused));
		}
		finish_copy(copy, fused);
	}
	sum ^= rest_share(pass, fused);
	memcpy(&icrc, pass.data + pass.length, sizeof(icrc));
	return reduce(sum) == icrc;
}

#define KERNEL_(bits) roce_icrc_clmul##bits
#define KERNEL(bits) KERNEL_(bits)

const struct roce_icrc_kernel KERNEL(VECTOR_BITS) = {
	.name = "clmul" RTE_STR(VECTOR_BITS),
	.build = build,
	.check = check,
	.copy = copy_out,
};
