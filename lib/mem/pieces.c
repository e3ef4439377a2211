/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>
#include <string.h>

#include <rte_bitops.h>

#include "common/log.h"
#include "common/order.h"
#include "mem/pieces.h"

static const struct roce_layout_ops pieces_ops = {
	.read = roce_pieces_read,
	.write = roce_pieces_write,
	.span = roce_pieces_span,
};

int
roce_pieces_init(struct roce_pieces *list, uint32_t capacity)
{
	*list = (struct roce_pieces){
		.layout.ops = &pieces_ops,
		.piece = calloc(capacity, sizeof(*list->piece)),
		.capacity = capacity,
	};
	if (list->piece == NULL)
		return ROCE_REFUSE(ENOMEM, "no memory for a list of %u pieces", capacity);
	return 0;
}

void
roce_pieces_fini(struct roce_pieces *list)
{
	free(list->piece);
}

void
roce_pieces_set(struct roce_pieces *list, const struct iovec *pieces, unsigned int count)
{
	list->count = 0;
	list->length = 0;
	for (unsigned int i = 0; i < count; i++) {
		uintptr_t base = (uintptr_t)pieces[i].iov_base - list->length;

		if (pieces[i].iov_len == 0)
			continue;
		if (list->count == 0 || list->piece[list->count - 1].base != base)
			list->count++;
		list->length += pieces[i].iov_len;
		list->piece[list->count - 1] = (struct roce_piece){ list->length, base };
	}
}

uint64_t
roce_iovec_length(const struct iovec *pieces, unsigned int count)
{
	uint64_t length = 0;

	for (unsigned int i = 0; i < count; i++)
		length += pieces[i].iov_len;
	return length;
}

unsigned int
roce_pieces_fit_pages(const struct iovec *pieces, unsigned int count, uint32_t page_size,
		      uint32_t max_pages)
{
	unsigned int shift = rte_bsf32(page_size), i;
	uint64_t pages = 0;
	uintptr_t end = 0;

	for (i = 0; i < count; i++) {
		uintptr_t start = (uintptr_t)pieces[i].iov_base;
		uintptr_t last = start + pieces[i].iov_len - 1;
		bool at_boundary = ((start | end) & (page_size - 1)) == 0;

		if (pieces[i].iov_len == 0)
			continue;
		if (pages != 0 && !at_boundary && start != end)
			break;
		/* A piece that goes on in the middle of a page does not count that page again. */
		pages += (last >> shift) - (start >> shift) + (pages == 0 || at_boundary);
		if (pages > max_pages)
			break;
		end = last + 1;
	}
	return i;
}

static const struct roce_piece *
piece_at(const struct roce_layout *layout, uint64_t offset)
{
	const struct roce_pieces *list = container_of(layout, const struct roce_pieces, layout);
	const struct roce_piece *piece = list->piece;

	for (uint32_t left = list->count; left > 1; left -= left / 2)
		piece += piece[left / 2 - 1].end <= offset ? left / 2 : 0;
	return piece;
}

void
roce_pieces_read(struct roce_layout *layout, uint64_t offset, uint8_t *to, uint32_t length)
{
	for (const struct roce_piece *piece = piece_at(layout, offset); length != 0; piece++) {
		uint32_t part = RTE_MIN(length, piece->end - offset);

		memcpy(to, (const void *)(piece->base + offset), part);
		to += part;
		offset += part;
		length -= part;
	}
}

void
roce_pieces_write(struct roce_layout *layout, uint64_t offset, const uint8_t *from, uint32_t length)
{
	for (const struct roce_piece *piece = piece_at(layout, offset); length != 0; piece++) {
		uint32_t part = RTE_MIN(length, piece->end - offset);
		uint8_t *to = (uint8_t *)(piece->base + offset);

		memcpy(to, from, part - 1);
		roce_store_last_byte(&to[part - 1], from[part - 1]);
		from += part;
		offset += part;
		length -= part;
	}
}

uint8_t *
roce_pieces_span(struct roce_layout *layout, uint64_t offset, uint32_t length)
{
	const struct roce_piece *piece = piece_at(layout, offset);

	return length <= piece->end - offset ? (uint8_t *)(piece->base + offset) : NULL;
}

bool
roce_pieces_find(const struct roce_pieces *list, uintptr_t address, uint64_t *offset)
{
	const struct roce_piece *piece = list->piece;

	for (uint32_t left = list->count; left > 1; left -= left / 2) {
		const struct roce_piece *middle = &piece[left / 2 - 1];

		piece += middle->base + middle->end <= address ? left / 2 : 0;
	}
	*offset = address - piece->base;
	return *offset < piece->end && (piece == list->piece || *offset >= piece[-1].end);
}
