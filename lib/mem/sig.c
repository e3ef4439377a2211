/* SPDX-License-Identifier: BSD-3-Clause */
/* Moving data through a signature region. */

#include <string.h>

#include "mem/sig.h"
#include "mem/sig_field.h"

/* The part of a range that lies in one block. */
struct slice {
	uint64_t block;
	uint64_t data_offset; /* in the data pieces */
	uint32_t data_length;
	uint32_t sig_offset; /* in the block's signature on the wire */
	uint32_t sig_length;
	bool ends_block;
};

/* The first slice of `length` bytes that start `within` bytes into a block. */
static inline struct slice
cut_slice(const struct roce_sig_format *format, uint64_t block, uint32_t within, uint32_t length)
{
	uint32_t end = within + RTE_MIN(length, format->wire_stride - within);
	uint32_t data_start = RTE_MIN(within, format->block_size);
	uint32_t data_length = RTE_MIN(end, format->block_size) - data_start;

	return (struct slice){
		.block = block,
		.data_offset = block * format->data_stride + data_start,
		.data_length = data_length,
		.sig_offset = within - data_start,
		.sig_length = end - within - data_length,
		.ends_block = end == format->wire_stride,
	};
}

/* Where memory keeps a block's signature. */
static struct roce_layout *
stored_signature(struct roce_sig *sig, uint64_t block, uint64_t *offset)
{
	if (sig->meta.count != 0) {
		*offset = block * roce_sig_size(sig->format.memory.type);
		return &sig->meta.layout;
	}
	*offset = block * sig->format.data_stride + sig->format.block_size;
	return &sig->data.layout;
}

static uint64_t
guard_of(struct roce_sig *sig, const struct roce_sig_domain *domain, uint64_t block)
{
	uint64_t offset = block * sig->format.data_stride;
	uint32_t size = sig->format.block_size;
	const uint8_t *data = roce_pieces_span(&sig->data.layout, offset, size);
	uint8_t gathered[ROCE_SIG_MAX_BLOCK];

	if (data == NULL) {
		roce_pieces_read(&sig->data.layout, offset, gathered, size);
		data = gathered;
	}
	return roce_sig_guard(domain, data, size);
}

/* The bits `wanted` of the signature that a block should have. */
static uint64_t
compute(struct roce_sig *sig, const struct roce_sig_domain *domain, uint64_t block, uint64_t wanted)
{
	uint64_t guard = wanted & roce_sig_guard_bits(domain) ? guard_of(sig, domain, block) : 0;

	return guard | roce_sig_tags(domain, block);
}

/* The lowest block is kept, not the earliest, so that resending does not change the answer. */
static __rte_cold void
report(struct roce_sig *sig, uint64_t block, struct roce_sig_status status)
{
	status.block = block;
	status.offset = block * sig->format.wire_stride;
	rte_spinlock_lock(&sig->status_lock);
	if (sig->status.error == ROCE_SIG_OK || block < sig->status.block)
		sig->status = status;
	rte_spinlock_unlock(&sig->status_lock);
}

struct roce_sig_status
roce_sig_take_status(struct roce_sig *sig)
{
	struct roce_sig_status status;

	rte_spinlock_lock(&sig->status_lock);
	status = sig->status;
	sig->status = (struct roce_sig_status){ .error = ROCE_SIG_OK };
	rte_spinlock_unlock(&sig->status_lock);
	return status;
}

static void
check(struct roce_sig *sig, const struct roce_sig_domain *domain, uint64_t block, uint64_t found)
{
	uint64_t computed, wrong;

	if (domain->type == ROCE_SIG_NONE || roce_sig_escapes(domain, found))
		return;
	computed = compute(sig, domain, block, sig->format.check_bits);
	wrong = (computed ^ found) & sig->format.check_bits;
	if (unlikely(wrong != 0))
		report(sig, block, roce_sig_explain(domain, wrong, computed, found));
}

/* A block's signature in the domain it goes to, given the one that it came with. */
static rte_be64_t
sign(struct roce_sig *sig, const struct roce_sig_domain *domain, uint64_t block, uint64_t found)
{
	uint64_t copied = sig->format.copy_bits;

	return rte_cpu_to_be_64((found & copied) |
				(compute(sig, domain, block, ~copied) & ~copied));
}

static void
send_signature(struct roce_sig *sig, const struct slice *slice, uint8_t *to)
{
	const struct roce_sig_format *format = &sig->format;
	rte_be64_t stored = 0, sent;
	uint64_t offset;
	struct roce_layout *layout = stored_signature(sig, slice->block, &offset);

	roce_pieces_read(layout, offset, (uint8_t *)&stored, roce_sig_size(format->memory.type));
	if (slice->ends_block)
		check(sig, &format->memory, slice->block, rte_be_to_cpu_64(stored));
	sent = sign(sig, &format->wire, slice->block, rte_be_to_cpu_64(stored));
	memcpy(to, (uint8_t *)&sent + slice->sig_offset, slice->sig_length);
}

static void
receive_signature(struct roce_sig *sig, const struct slice *slice, const uint8_t *from)
{
	const struct roce_sig_format *format = &sig->format;
	uint64_t received = 0, offset;
	struct roce_layout *layout;
	rte_be64_t stored;

	if (slice->sig_length != 0) {
		rte_be64_t *arriving = &sig->arriving[slice->block];

		memcpy((uint8_t *)arriving + slice->sig_offset, from, slice->sig_length);
		received = rte_be_to_cpu_64(*arriving);
	}
	if (!slice->ends_block)
		return;
	check(sig, &format->wire, slice->block, received);
	stored = sign(sig, &format->memory, slice->block, received);
	layout = stored_signature(sig, slice->block, &offset);
	roce_pieces_write(layout, offset, (uint8_t *)&stored, roce_sig_size(format->memory.type));
}

static void
sig_read(struct roce_layout *layout, uint64_t offset, uint8_t *to, uint32_t length)
{
	struct roce_sig *sig = container_of(layout, struct roce_sig, layout);
	uint64_t block = offset / sig->format.wire_stride;

	for (uint32_t within = offset % sig->format.wire_stride; length != 0; within = 0) {
		struct slice slice = cut_slice(&sig->format, block++, within, length);

		roce_pieces_read(&sig->data.layout, slice.data_offset, to, slice.data_length);
		if (slice.ends_block || slice.sig_length != 0)
			send_signature(sig, &slice, to + slice.data_length);
		to += slice.data_length + slice.sig_length;
		length -= slice.data_length + slice.sig_length;
	}
}

static void
sig_write(struct roce_layout *layout, uint64_t offset, const uint8_t *from, uint32_t length)
{
	struct roce_sig *sig = container_of(layout, struct roce_sig, layout);
	uint64_t block = offset / sig->format.wire_stride;

	for (uint32_t within = offset % sig->format.wire_stride; length != 0; within = 0) {
		struct slice slice = cut_slice(&sig->format, block++, within, length);

		roce_pieces_write(&sig->data.layout, slice.data_offset, from, slice.data_length);
		if (slice.ends_block || slice.sig_length != 0)
			receive_signature(sig, &slice, from + slice.data_length);
		from += slice.data_length + slice.sig_length;
		length -= slice.data_length + slice.sig_length;
	}
}

const struct roce_layout_ops roce_sig_ops = { .read = sig_read, .write = sig_write };
