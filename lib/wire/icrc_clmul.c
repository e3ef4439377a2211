/* SPDX-License-Identifier: BSD-3-Clause */

/* The kernel that builds and checks frames by shares, compiled once for each vector width. */

#include "common/copy.h"
#include "wire/icrc_share.h"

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

/*
 * Writes up to the end of the BTH and returns the share of that. Never loads from the frame: its
 * cache lines are likely to be another core's.
 */
static __rte_always_inline __m128i
build_headers(uint8_t *frame, const struct roce_template *template, const struct roce_head *head,
	      uint32_t length)
{
	const uint32_t padded = RTE_ALIGN_CEIL(length, 4), covered = head->ext_len + padded;
	const struct roce_written written =
		roce_write_headers(frame, template, head, covered, padded - length);
	const __m128i congestion_bits = _mm_set_epi32(0, 0xff, 0, 0);
	const __m128i last =
		((__m128i)written.last | congestion_bits) ^ _mm_cvtsi32_si128(template->icrc_seed);
	const uint8_t *keys = keys_for(covered);

	return word_share(written.length_word, keys - written.length_back) ^
	       lane_share(last, keys - LANE_SIZE);
}

/* Writes all that follows the BTH, whose share with all before it is `sum`. Returns its length. */
static __rte_always_inline uint32_t
build_body(uint8_t *body, __m128i sum, const struct roce_head *head, size_t ext_len,
	   const uint8_t *payload, size_t length)
{
	const size_t padded = RTE_ALIGN_CEIL(length, 4), covered = ext_len + padded;
	uint32_t icrc;

	sum ^= write_ext(body, head, ext_len, keys_for(covered));
	if (length != 0) {
		const struct pass pass = { .data = payload,
					   .keys = keys_for(padded),
					   .length = length,
					   .to = body + ext_len,
					   .mode = STORE_DATA };

		sum ^= rest_share(pass, 0);
	}
	icrc = reduce(sum);
	memcpy(body + covered, &icrc, sizeof(icrc));
	return covered + sizeof(icrc);
}

static uint32_t
build(uint8_t *frame, const struct roce_template *template, const struct roce_head *head,
      const uint8_t *payload, uint32_t length)
{
	const uint32_t body = template->bth_offset + sizeof(struct roce_bth);
	const uint32_t ext_len = head->ext_len;
	const __m128i sum = build_headers(frame, template, head, length);

	return body + build_body(frame + body, sum, head, ext_len, payload, length);
}

/* A PSN is the second half of the word that ends `covered` bytes before the ICRC. */
static __rte_always_inline __m128i
psn_share(rte_be32_t psn, size_t covered)
{
	return word_share((uint64_t)psn << 32, keys_for(covered) - sizeof(uint64_t));
}

/* Lanes that between them cover `start` to `end`, which are two to four lanes apart. */
struct lanes {
	size_t at[4];
	__m128i value[4];
};

#define FOR_EACH_LANE(i) _Pragma("GCC unroll 4") for (size_t i = 0; i < 4; i++)

static __rte_always_inline struct lanes
take_lanes(const uint8_t *frame, size_t start, size_t end)
{
	struct lanes lanes = {
		.at = { start, start + LANE_SIZE, end - 2 * LANE_SIZE, end - LANE_SIZE },
	};

	FOR_EACH_LANE(i)
		lanes.value[i] = load_lane(frame + lanes.at[i]);
	return lanes;
}

static __rte_always_inline void
build_cars(const uint8_t *headers, size_t body, __m128i common, size_t ext_len, size_t length,
	   const struct roce_car *car, const struct roce_car *end)
{
	const __m128i first = load_lane(headers);
	const struct lanes lanes = take_lanes(headers, LANE_SIZE, body);

	for (; car != end; car++) {
		uint8_t *frame = car->frame;
		const uint8_t *payload = car->payload;
		const rte_be32_t psn = car->head.psn;

		_mm_storeu_si128((void *)frame, first);
		FOR_EACH_LANE(i)
			_mm_storeu_si128((void *)(frame + lanes.at[i]), lanes.value[i]);
		memcpy(frame + body - sizeof(psn), &psn, sizeof(psn));
		build_body(frame + body,
			   common ^ psn_share(psn, ext_len + RTE_ALIGN_CEIL(length, 4)), &car->head,
			   ext_len, payload, length);
		rte_smp_rmb();
	}
}

static void
build_train(const struct roce_template *template, const struct roce_head *leader, uint32_t length,
	    const struct roce_car *cars, uint32_t count)
{
	const size_t body = template->bth_offset + sizeof(struct roce_bth);
	uint8_t headers[sizeof(template->bytes) + LANE_SIZE];
	struct roce_head head = { leader->dest_mac, leader->bth, 0, leader->ext_len, { 0 } };
	const __m128i common = build_headers(headers, template, &head, length);

#define BUILD_CARS(ext_len, length) \
	build_cars(headers, body, common, ext_len, length, cars, cars + count)
	/* The usual sizes of extension headers get code without their branches. */
	if (head.ext_len == 0)
		BUILD_CARS(0, length);
	else if (head.ext_len == sizeof(struct roce_aeth))
		BUILD_CARS(sizeof(struct roce_aeth), length);
	else if (head.ext_len == sizeof(struct roce_reth) && length == 0)
		BUILD_CARS(sizeof(struct roce_reth), 0);
	else if (head.ext_len == sizeof(struct roce_reth))
		BUILD_CARS(sizeof(struct roce_reth), length);
	else if (head.ext_len == sizeof(struct roce_deth))
		BUILD_CARS(sizeof(struct roce_deth), length);
	else if (head.ext_len == sizeof(struct roce_atomic_eth) && length == 0)
		BUILD_CARS(sizeof(struct roce_atomic_eth), 0);
	else if (head.ext_len == sizeof(struct roce_atomic_ack) && length == 0)
		BUILD_CARS(sizeof(struct roce_atomic_ack), 0);
	else
		BUILD_CARS(head.ext_len, length);
#undef BUILD_CARS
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
		roce_copy_short(own.to + at, own.from + at, end - at);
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

static __rte_always_inline __m128i
any_headers_share(const struct roce_packet *packet)
{
	const size_t udp_and_bth = sizeof(struct rte_udp_hdr) + sizeof(struct roce_bth);

	if (likely(packet->net_type == ROCE_NET_IPV4))
		return headers_share(packet, ROCE_NET_IPV4,
				     sizeof(struct rte_ipv4_hdr) + udp_and_bth);
	if (packet->net_type == ROCE_NET_IPV6)
		return headers_share(packet, ROCE_NET_IPV6,
				     sizeof(struct rte_ipv6_hdr) + udp_and_bth);
	return headers_share(packet, ROCE_NET_V1, ROCE_GRH_SIZE + sizeof(struct roce_bth));
}

/* A pass over the `length` bytes that end at an ICRC. */
static __rte_always_inline struct pass
pass_over(const void *start, size_t length)
{
	return (struct pass){
		.data = start, .keys = keys_for(length), .length = length, .mode = READ_ONLY
	};
}

/* How the ICRC differs from the one that the pass gives. `sum` is the share of all before `at`. */
static __rte_always_inline uint32_t
icrc_difference(struct pass pass, size_t at, __m128i sum)
{
	uint32_t icrc;

	/* Padding is covered, so what is left over after the lanes is whole words. */
	if (pass.length % 4 != 0)
		__builtin_unreachable();
	sum ^= rest_share(pass, at);
	memcpy(&icrc, pass.data + pass.length, sizeof(icrc));
	return reduce(sum) ^ icrc;
}

static bool
check(const struct roce_packet *packet, struct roce_copy *copy)
{
	const struct pass pass = pass_over(packet->bth + 1, packet->covered);
	__m128i sum = any_headers_share(packet);
	size_t fused = 0;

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
	return icrc_difference(pass, fused, sum) == 0;
}

/*
 * The frames agree with the leader before their last `tail` bytes, so those have the same share in
 * all. An ICRC is then right if it differs from that of the tail alone as the leader's does.
 */
static __rte_always_inline uint32_t
check_tails(const struct roce_packet *leader, const uint8_t *const *frames, uint32_t count,
	    size_t tail)
{
	const size_t psn_at = (const uint8_t *)&leader->bth->psn - leader->frame;
	const size_t tail_at = psn_at + sizeof(leader->bth->psn) + leader->covered - tail;
	const struct lanes lanes = take_lanes(leader->frame, ROCE_ETHER_TYPE_OFFSET, psn_at);
	const __m128i nothing = { 0 };
	const uint32_t right =
		icrc_difference(pass_over(leader->frame + tail_at, tail), 0, nothing);

	for (uint32_t n = 0; n < count; n++) {
		const uint8_t *frame = frames[n];
		__m128i differences = { 0 };

		FOR_EACH_LANE(i)
			differences |= load_lane(frame + lanes.at[i]) ^ lanes.value[i];
		if (!_mm_testz_si128(differences, differences) ||
		    icrc_difference(pass_over(frame + tail_at, tail), 0, nothing) != right)
			return n;
	}
	return count;
}

/* A tail starts at the PSN, or so far back in the compared headers that it is whole vectors. */
static uint32_t
check_train(const struct roce_packet *leader, const uint8_t *const *frames, uint32_t count)
{
	const size_t tail = RTE_ALIGN_CEIL(sizeof(leader->bth->psn) + leader->covered, LANE_SIZE);

	if (tail == LANE_SIZE)
		return check_tails(leader, frames, count, LANE_SIZE);
	if (tail == 2 * LANE_SIZE)
		return check_tails(leader, frames, count, 2 * LANE_SIZE);
	if (tail == 3 * LANE_SIZE && VECTOR_SIZE == LANE_SIZE)
		return check_tails(leader, frames, count, 3 * LANE_SIZE);
	if (tail <= WIDE_FROM)
		return check_tails(leader, frames, count, WIDE_FROM);
	return check_tails(leader, frames, count, tail);
}

#define KERNEL_(bits) roce_icrc_clmul##bits
#define KERNEL(bits) KERNEL_(bits)

const struct roce_icrc_kernel KERNEL(VECTOR_BITS) = {
	.name = "clmul" RTE_STR(VECTOR_BITS),
	.build = build,
	.check = check,
	.build_train = build_train,
	.check_train = check_train,
	.copy = copy_out,
};
