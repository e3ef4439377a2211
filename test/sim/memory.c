/* SPDX-License-Identifier: BSD-3-Clause */

/* Each node's heap, and the shadow that says what it must come to hold. */

#include <stdlib.h>

#include <isa-l/crc.h>

#include "sim.h"

#define GUARD 8 /* bytes around a piece that a completion's check includes */
#define NOISE_SIZE 32768

/* Copying from random places in this is much faster than drawing every byte. */
static uint8_t noise[2 * NOISE_SIZE];

void
memory_init(void)
{
	uint64_t random = 0;

	prng_fill(&random, noise, sizeof(noise));
}

void *
zalloc(size_t size)
{
	void *memory = calloc(1, size ?: 1);

	assert_non_null(memory);
	return memory;
}

static void
randomise(const struct node *node, size_t offset, size_t length)
{
	for (size_t done = 0; done < length; done += NOISE_SIZE)
		memcpy(node->heap + offset + done, noise + prng_below(&world.content, NOISE_SIZE),
		       RTE_MIN(length - done, (size_t)NOISE_SIZE));
	memcpy(node->shadow + offset, node->heap + offset, length);
}

size_t
heap_alloc(struct node *node, size_t length, size_t align)
{
	size_t start = node->used, offset = RTE_ALIGN_CEIL(start + GUARD + below(64), align);

	node->used = offset + length + GUARD;
	assert_true(node->used <= HEAP_SIZE);
	randomise(node, start, node->used - start);
	return offset;
}

void
heap_check(const struct node *node, size_t offset, size_t length)
{
	size_t at = offset;

	if (memcmp(node->heap + offset, node->shadow + offset, length) == 0)
		return;
	while (node->heap[at] == node->shadow[at])
		at++;
	fail_msg("node %u, byte %zu of the %zu at %zu: %#x, not %#x", node->index, at - offset,
		 length, offset, node->heap[at], node->shadow[at]);
}

struct span
span_alloc(struct node *node, uint32_t length, unsigned int nb_pieces)
{
	struct span span = { .node = node, .length = length, .nb_pieces = nb_pieces };

	for (unsigned int i = 0; i < nb_pieces; i++) {
		uint32_t size = i + 1 == nb_pieces ? length : one_in(8) ? 0 : below(length + 1);

		span.pieces[i] = (struct piece){ heap_alloc(node, size, 1), size };
		length -= size;
	}
	return span;
}

static size_t
block_offset(const struct span *span, uint32_t index)
{
	return span->pieces[0].offset +
	       (size_t)index * (span->block + roce_sig_size(span->signature.type));
}

/* Copies the span out of `memory`: its node's heap or shadow. */
void
span_read(const struct span *span, const uint8_t *memory, uint8_t *bytes)
{
	if (span->block != 0) {
		for (uint32_t i = 0; i < span->length / span->block; i++)
			memcpy(bytes + i * span->block, memory + block_offset(span, i),
			       span->block);
		return;
	}
	for (unsigned int i = 0; i < span->nb_pieces; i++) {
		const struct piece *piece = &span->pieces[i];

		if (piece->offset == NOWHERE)
			memset(bytes, 0, piece->length);
		else
			memcpy(bytes, memory + piece->offset, piece->length);
		bytes += piece->length;
	}
}

static void
sign(const struct span *span, uint8_t *block, uint32_t index)
{
	const struct roce_sig_domain *domain = &span->signature;

	if (domain->type == ROCE_SIG_CRC32C) {
		rte_le32_t crc = rte_cpu_to_le_32(~crc32_iscsi(block, span->block, UINT32_MAX));

		memcpy(block + span->block, &crc, sizeof(crc));
	} else if (domain->type == ROCE_SIG_T10DIF) {
		rte_be64_t dif = rte_cpu_to_be_64(
			(uint64_t)crc16_t10dif(0, block, span->block) << 48 |
			(uint64_t)domain->app_tag << 32 | (domain->ref_tag + index));

		memcpy(block + span->block, &dif, sizeof(dif));
	}
}

/* Records that the span is to start with these bytes. */
void
span_expect(const struct span *span, const uint8_t *bytes, uint32_t length)
{
	if (span->block != 0) {
		for (uint32_t i = 0; i < length / span->block; i++) {
			uint8_t *block = span->node->shadow + block_offset(span, i);

			memcpy(block, bytes + i * span->block, span->block);
			sign(span, block, i);
		}
		return;
	}
	for (unsigned int i = 0; i < span->nb_pieces; i++) {
		const struct piece *piece = &span->pieces[i];
		uint32_t size = RTE_MIN(piece->length, length);

		if (piece->offset != NOWHERE)
			memcpy(span->node->shadow + piece->offset, bytes, size);
		bytes += size;
		length -= size;
	}
}

#define FOREACH_REAL_PIECE(piece, span)                           \
	for (const struct piece *piece = (span)->pieces;          \
	     piece < (span)->pieces + (span)->nb_pieces; piece++) \
		if (piece->offset != NOWHERE)

/* Records that whatever the span holds now is right. */
void
span_accept(const struct span *span)
{
	FOREACH_REAL_PIECE(piece, span)
	memcpy(span->node->shadow + piece->offset, span->node->heap + piece->offset, piece->length);
}

void
span_scribble(const struct span *span)
{
	FOREACH_REAL_PIECE(piece, span)
	randomise(span->node, piece->offset, piece->length);
}

void
span_check(const struct span *span)
{
	FOREACH_REAL_PIECE(piece, span)
	heap_check(span->node, piece->offset - GUARD, piece->length + 2 * GUARD);
}
