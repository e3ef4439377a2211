/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_MEM_PIECES_H
#define ROCE_MEM_PIECES_H

/* The layout of memory in pieces. Neighbouring pages make one piece, so most lists are short. */

#include <stdbool.h>
#include <sys/uio.h>

#include "mem/layout.h"

struct roce_piece {
	uint64_t end; /* the offset just past it */
	uintptr_t base; /* added to an offset inside it, gives the address */
};

struct roce_pieces {
	struct roce_layout layout;
	struct roce_piece *piece;
	uint32_t count;
	uint32_t capacity;
	uint64_t length;
};

int roce_pieces_init(struct roce_pieces *list, uint32_t capacity);
void roce_pieces_fini(struct roce_pieces *list);

/* Replaces the memory. Once neighbours are joined, the pieces must be within the capacity. */
void roce_pieces_set(struct roce_pieces *list, const struct iovec *pieces, unsigned int count);

/* The offset of an address, if the list holds it. The pieces must be in the order of addresses. */
bool roce_pieces_find(const struct roce_pieces *list, uintptr_t address, uint64_t *offset);

uint64_t roce_iovec_length(const struct iovec *pieces, unsigned int count);

/* How many of the first pieces make a list of at most `max_pages` pages without a gap. */
unsigned int roce_pieces_fit_pages(const struct iovec *pieces, unsigned int count,
				   uint32_t page_size, uint32_t max_pages);

/* The operations of struct roce_layout_ops. */
void roce_pieces_read(struct roce_layout *layout, uint64_t offset, uint8_t *to, uint32_t length);
void roce_pieces_write(struct roce_layout *layout, uint64_t offset, const uint8_t *from,
		       uint32_t length);
uint8_t *roce_pieces_span(struct roce_layout *layout, uint64_t offset, uint32_t length);

#endif
