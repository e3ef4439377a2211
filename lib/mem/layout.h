/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_MEM_LAYOUT_H
#define ROCE_MEM_LAYOUT_H

/* Memory that is not one plain piece: a page list, the null region or a signature region. */

#include <stdint.h>

struct roce_layout;

/* Workers call these inside the guard, with a range that the key check has allowed. */
struct roce_layout_ops {
	void (*read)(struct roce_layout *layout, uint64_t offset, uint8_t *to, uint32_t length);
	/* Stores the last byte last, with release ordering. */
	void (*write)(struct roce_layout *layout, uint64_t offset, const uint8_t *from,
		      uint32_t length);
	/* Optional: the memory of the range if that is plain and in one piece, otherwise NULL. */
	uint8_t *(*span)(struct roce_layout *layout, uint64_t offset, uint32_t length);
};

struct roce_layout {
	const struct roce_layout_ops *ops;
};

/* Reads as zeros and discards what is written. */
extern struct roce_layout roce_null_layout;

#endif
