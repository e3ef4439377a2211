/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_QUEUE_STOCK_H
#define ROCE_QUEUE_STOCK_H

/*
 * A worker's bounded supply of blocks of one size. It grows to the most that was ever needed at
 * once, so a worker that loses nothing has none, and one that keeps losing allocates nothing.
 */

#include <stdint.h>
#include <stdlib.h>

#include <rte_common.h>

struct roce_stock {
	void *spare; /* each spare starts with a pointer to the next */
	uint32_t nb_made;
};

/* NULL at the limit. */
static inline void *
roce_stock_take(struct roce_stock *stock, size_t size, uint32_t limit)
{
	void *block = stock->spare;

	if (block != NULL) {
		stock->spare = *(void **)block;
	} else if (stock->nb_made < limit) {
		block = aligned_alloc(RTE_CACHE_LINE_SIZE, RTE_CACHE_LINE_ROUNDUP(size));
		stock->nb_made += block != NULL;
	}
	return block;
}

static inline void
roce_stock_put(struct roce_stock *stock, void *block)
{
	*(void **)block = stock->spare;
	stock->spare = block;
}

/* Every block must have been put back. */
static inline void
roce_stock_fini(struct roce_stock *stock)
{
	while (stock->spare != NULL)
		free(roce_stock_take(stock, 0, 0));
}

#endif
