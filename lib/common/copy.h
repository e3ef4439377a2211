/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_COMMON_COPY_H
#define ROCE_COMMON_COPY_H

/* Copies too short to be worth a call. */

#include <stdint.h>
#include <string.h>

#include <rte_common.h>

#define ROCE_SHORT_COPY 64

/* Copies `size` to twice `size` bytes. */
static __rte_always_inline void
roce_copy_both_ends(uint8_t *to, const uint8_t *from, size_t length, size_t size)
{
	memcpy(to, from, size);
	memcpy(to + length - size, from + length - size, size);
}

/* Copies exactly 0 to ROCE_SHORT_COPY bytes. */
static __rte_always_inline void
roce_copy_short(uint8_t *to, const uint8_t *from, size_t length)
{
	if (length > 32)
		roce_copy_both_ends(to, from, length, 32);
	else if (length >= 16)
		roce_copy_both_ends(to, from, length, 16);
	else if (length >= 8)
		roce_copy_both_ends(to, from, length, 8);
	else if (length >= 4)
		roce_copy_both_ends(to, from, length, 4);
	else if (length >= 2)
		roce_copy_both_ends(to, from, length, 2);
	else if (length == 1)
		*to = *from;
}

#endif
