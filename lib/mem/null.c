/* SPDX-License-Identifier: BSD-3-Clause */
#include <string.h>

#include <rte_common.h>

#include "mem/layout.h"

static void
read_zeros(struct roce_layout *layout __rte_unused, uint64_t offset __rte_unused, uint8_t *to,
	   uint32_t length)
{
	memset(to, 0, length);
}

static void
discard(struct roce_layout *layout __rte_unused, uint64_t offset __rte_unused,
	const uint8_t *from __rte_unused, uint32_t length __rte_unused)
{
}

static const struct roce_layout_ops null_ops = { .read = read_zeros, .write = discard };

struct roce_layout roce_null_layout = { .ops = &null_ops };
