/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Only the work that no RoCE data path can avoid: build a header, copy the payload in with its
 * CRC, cross the ports, verify the CRC, copy the payload out, and answer every 16th packet.
 */
#include "raw_path.h"

#include <isa-l/crc.h>

#include <rte_ethdev.h>

#include "app_pattern.h"
#include "fail.h"
#include "raw_crc.h"

#define HEADER 54
#define TRAILER 4
#define COVERED_FROM 6 /* The CRC covers the last 48 bytes of the header. */
#define WINDOW 256
#define ACK_EVERY 16
#define ACK_PAYLOAD 16
#define PIPELINE_FROM 128 /* Smaller payloads are verified, then copied. */
#define CLOCK_EVERY 64

union header {
	uint8_t byte[HEADER - COVERED_FROM];
	__m128i block[3];
};

static const union header header_template = {
	.byte = { 2, 0, 0, 0, 0, 1, 0x88, 0xb5, 0x45, [16] = 64, 17, [30] = 0x12, 0xb7, [38] = 0xff,
		  0xff },
};

/* What the ICRC leaves out: the link header, TOS, TTL, both checksums and BTH byte 4. */
static const union header header_mask = {
	.byte = { [0 ... 7] = 0xff,
		  [9] = 0xff,
		  [16] = 0xff,
		  [18 ... 19] = 0xff,
		  [34 ... 35] = 0xff,
		  [40] = 0xff },
};

/* The part of the header that is the same in every packet. */
static __rte_always_inline __m128i
fold_front(__m128i first, __m128i second)
{
	return fold16((first | header_mask.block[0]) ^ _mm_cvtsi32_si128(-1), 3) ^
	       fold16(second | header_mask.block[1], 2);
}

static __rte_always_inline __m128i
fold_header(__m128i front, __m128i third)
{
	return front ^ fold16(third | header_mask.block[2], 1);
}

/* Both ends would agree on a wrong CRC, so it is checked against ISA-L's. */
static void
init(void)
{
	const __m128i *block = header_template.block;
	uint8_t sample[RAW_MAX_PAYLOAD], copied[RAW_MAX_PAYLOAD];
	union header masked;
	uint32_t header_crc;

	fold_keys_init();
	app_pattern_fill(sample, sizeof(sample), 0, 0);
	for (size_t i = 0; i < RTE_DIM(masked.block); i++)
		masked.block[i] = block[i] | header_mask.block[i];
	header_crc = crc32_gzip_refl(0, masked.byte, sizeof(masked));
	for (size_t len = RAW_GRAIN; len <= RAW_MAX_PAYLOAD; len += RAW_GRAIN) {
		struct pass pass = { sample, sample, copied, true };
		uint32_t crc =
			crc_pass(fold_header(fold_front(block[0], block[1]), block[2]), pass, len);

		if (crc != crc32_gzip_refl(header_crc, sample, len))
			FAIL("the ceiling's CRC is wrong at %zu bytes", len);
	}
}

static __rte_always_inline size_t
next_offset(size_t *cursor, size_t len, size_t footprint)
{
	size_t at = *cursor + len > footprint ? 0 : *cursor;

	*cursor = at + len;
	return at;
}

static __rte_always_inline void
transmit_inline(struct raw_end *end, unsigned int count, size_t len)
{
	/* Copies, which stay in registers across the stores below. */
	const size_t footprint = end->buffers.slots * end->buffers.size;
	const uint8_t *source = end->buffers.source;
	const __m128i *block = header_template.block;
	const __m128i front = fold_front(block[0], block[1]);
	size_t cursor = end->source_at;
	uint32_t psn = end->psn;
	struct rte_mbuf *packets[MAX_BURST];

	if (rte_pktmbuf_alloc_bulk(end->pool, packets, count) != 0)
		FAIL("the ceiling ran out of mbufs");
	for (unsigned int i = 0; i < count; i++) {
		uint8_t *frame = rte_pktmbuf_mtod(packets[i], uint8_t *);
		const uint8_t *payload = source + next_offset(&cursor, len, footprint);
		__m128i_u *header = (__m128i_u *)(frame + COVERED_FROM);
		__m128i with_psn = _mm_insert_epi32(block[2], psn++, 3);
		struct pass pass = { payload, payload, frame + HEADER, true };
		uint32_t crc;

		memcpy(frame, "\2\0\0\0\0\2\0", 8);
		header[0] = block[0];
		header[1] = block[1];
		header[2] = with_psn;
		crc = crc_pass(fold_header(front, with_psn), pass, len);
		memcpy(frame + HEADER + len, &crc, TRAILER);
		packets[i]->pkt_len = packets[i]->data_len = HEADER + len + TRAILER;
	}
	end->psn += count;
	end->source_at = cursor;
	/* Only a long message of a ping-pong fills the port, and its peer is then draining it. */
	for (unsigned int sent = 0; sent < count;)
		sent += rte_eth_tx_burst(end->port, 0, packets + sent, count - sent);
}

/* No unverified byte lands: packet i is checked in the loop that copies packet i - 1. */
static __rte_always_inline unsigned int
receive_inline(struct raw_end *end, size_t len)
{
	struct rte_mbuf *packets[MAX_BURST];
	unsigned int count = rte_eth_rx_burst(end->port, 0, packets, MAX_BURST);
	const size_t footprint = end->buffers.slots * end->buffers.size;
	uint8_t *destination = end->buffers.destination, *target = NULL;
	size_t cursor = end->destination_at;
	const uint8_t *verified = NULL;

	if (count == 0)
		return 0;
	for (unsigned int i = 0; i < count; i++) {
		const uint8_t *frame = rte_pktmbuf_mtod(packets[i], uint8_t *);
		const uint8_t *payload = frame + HEADER;
		const __m128i_u *header = (const __m128i_u *)(frame + COVERED_FROM);
		__m128i head = fold_header(fold_front(header[0], header[1]), header[2]);
		uint32_t crc;

		if (verified != NULL)
			crc = crc_pass(head, (struct pass){ payload, verified, target, true }, len);
		else
			crc = crc_pass(head, (struct pass){ .data = payload }, len);
		if (packets[i]->pkt_len != HEADER + len + TRAILER ||
		    memcmp(&crc, payload + len, TRAILER) != 0)
			FAIL("the ceiling received a damaged frame");
		target = destination + next_offset(&cursor, len, footprint);
		if (len >= PIPELINE_FROM)
			verified = payload;
		else
			copy_pass(target, payload, len);
	}
	if (verified != NULL)
		copy_pass(target, verified, len);
	end->destination_at = cursor;
	rte_pktmbuf_free_bulk(packets, count);
	return count;
}

/* A small packet costs little but its branches, so each small length gets code of its own. */
#define RETURN_FOR_LENGTH(len, function, ...)      \
	switch (len) {                             \
	case 16:                                   \
		return function(__VA_ARGS__, 16);  \
	case 32:                                   \
		return function(__VA_ARGS__, 32);  \
	case 48:                                   \
		return function(__VA_ARGS__, 48);  \
	case 64:                                   \
		return function(__VA_ARGS__, 64);  \
	case 80:                                   \
		return function(__VA_ARGS__, 80);  \
	case 96:                                   \
		return function(__VA_ARGS__, 96);  \
	case 112:                                  \
		return function(__VA_ARGS__, 112); \
	case 128:                                  \
		return function(__VA_ARGS__, 128); \
	default:                                   \
		return function(__VA_ARGS__, len); \
	}

static void
transmit(struct raw_end *end, unsigned int count, size_t len)
{
	RETURN_FOR_LENGTH(len, transmit_inline, end, count);
}

static unsigned int
receive(struct raw_end *end, size_t len)
{
	RETURN_FOR_LENGTH(len, receive_inline, end);
}

/* One burst at most, so that a peer on the same core gets its turn. */
static void
transmit_owed(struct raw_end *end)
{
	unsigned int count = RTE_MIN(end->owed, (uint32_t)MAX_BURST);

	if (count > 0) {
		transmit(end, count, end->buffers.size);
		end->owed -= count;
	}
}

static void
respond(void *arg)
{
	struct raw_end *end = arg;

	end->unanswered += receive(end, end->buffers.size);
	if (end->latency) {
		if (end->unanswered == end->packets) {
			end->owed = end->packets;
			end->unanswered = 0;
		}
		transmit_owed(end);
	} else if (end->unanswered >= ACK_EVERY) {
		transmit(end, end->unanswered / ACK_EVERY, ACK_PAYLOAD);
		end->unanswered %= ACK_EVERY;
	}
}

/* These two return the packets that were sent and answered. */

static uint64_t
stream(struct raw_end *end, uint64_t stop)
{
	const struct job partner = partner_shared_job();
	uint64_t sent = 0, done = 0;
	bool running = true;

	for (unsigned int turn = 1; running || done < sent; turn++) {
		if (turn % CLOCK_EVERY == 0)
			running = sent < end->buffers.slots || rte_rdtsc() < stop;
		if (running && sent - done + MAX_BURST <= WINDOW) {
			transmit(end, MAX_BURST, end->buffers.size);
			sent += MAX_BURST;
		}
		job_step(partner);
		done += receive(end, ACK_PAYLOAD) * ACK_EVERY;
	}
	return done;
}

static uint64_t
ping_pong(struct raw_end *end, uint64_t stop, struct run *run)
{
	const struct job partner = partner_shared_job();
	uint64_t sent = 0, done = 0, now;

	do {
		end->owed = end->packets;
		sent += end->packets;
		transmit_owed(end);
		now = run_lap(run);
		while (done < sent) {
			job_step(partner);
			done += receive(end, end->buffers.size);
			transmit_owed(end);
		}
	} while (now < stop || sent < end->buffers.slots || run->nb_laps == 0);
	return done;
}

static void
request(struct raw_end *end, struct run *run)
{
	uint64_t start = rte_rdtsc(), stop = start + run->duration;
	uint64_t packets = end->latency ? ping_pong(end, stop, run) : stream(end, stop);

	run->elapsed = rte_rdtsc() - start;
	run->operations = (double)packets / end->packets;
}

const struct raw_path RAW_PATH = { init, request, respond };
