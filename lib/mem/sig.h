/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_MEM_SIG_H
#define ROCE_MEM_SIG_H

/*
 * The layout of a signature region. Offsets count bytes on the wire.
 *
 * A block's guard is computed from memory when the block's last byte moves, so no running sum is
 * kept: packets may cut blocks anywhere and come again, and several workers may share a region.
 */

#include <rte_byteorder.h>
#include <rte_spinlock.h>

#include <roce_sig.h>

#include "mem/pieces.h"

/* What a configuration comes to. */
struct roce_sig_format {
	struct roce_sig_domain memory;
	struct roce_sig_domain wire;
	uint32_t block_size;
	uint32_t data_stride; /* from one block to the next in the data pieces */
	uint32_t wire_stride;
	uint64_t check_bits;
	uint64_t copy_bits;
	uint64_t length; /* of the region */
};

struct roce_sig {
	struct roce_layout layout;
	struct roce_sig_format format;
	struct roce_pieces data;
	struct roce_pieces meta; /* empty if memory's signatures lie between the blocks */
	rte_be64_t *arriving; /* each block's wire signature, which may come in parts */
	rte_spinlock_t status_lock;
	struct roce_sig_status status;
};

int roce_sig_init(struct roce_sig *sig, uint32_t max_pieces);

/* Also after a failed roce_sig_init(), given that `sig` started as zeros. */
void roce_sig_fini(struct roce_sig *sig);

/* Changes nothing if it refuses. No worker may be using the layout, and the memory is probed. */
int roce_sig_configure(struct roce_sig *sig, const struct roce_sig_conf *conf);

/* Any thread. */
struct roce_sig_status roce_sig_take_status(struct roce_sig *sig);

extern const struct roce_layout_ops roce_sig_ops;

#endif
