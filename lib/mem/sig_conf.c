/* SPDX-License-Identifier: BSD-3-Clause */
/* Setting up the layout of a signature region. */

#include <inttypes.h>
#include <stdlib.h>

#include "common/log.h"
#include "mem/access.h"
#include "mem/sig.h"
#include "mem/sig_field.h"

#define DEFAULT_BLOCK_SIZE 512
#define BLOCK_ALIGN 8

int
roce_sig_init(struct roce_sig *sig, uint32_t max_pieces)
{
	int error = roce_pieces_init(&sig->data, max_pieces);

	sig->layout.ops = &roce_sig_ops;
	rte_spinlock_init(&sig->status_lock);
	return error != 0 ? error : roce_pieces_init(&sig->meta, max_pieces);
}

void
roce_sig_fini(struct roce_sig *sig)
{
	roce_pieces_fini(&sig->data);
	roce_pieces_fini(&sig->meta);
	free(sig->arriving);
}

static int
check_options(const struct roce_sig_conf *conf, uint32_t max_pieces)
{
	int error = roce_sig_domain_check("memory", &conf->memory);

	if (error != 0)
		return error;
	if (conf->block_size % BLOCK_ALIGN != 0 || conf->block_size > ROCE_SIG_MAX_BLOCK)
		return ROCE_REFUSE(EINVAL, "block_size %u is not a multiple of %d up to %d",
				   conf->block_size, BLOCK_ALIGN, ROCE_SIG_MAX_BLOCK);
	if (conf->nb_data > max_pieces || conf->nb_meta > max_pieces)
		return ROCE_REFUSE(EINVAL,
				   "nb_data %u or nb_meta %u is above the region's %u pieces",
				   conf->nb_data, conf->nb_meta, max_pieces);
	if (conf->nb_meta != 0 && conf->memory.type == ROCE_SIG_NONE)
		return ROCE_REFUSE(EINVAL, "meta is given, but the memory domain has no signature");
	if (conf->copy_mask != 0 && !roce_sig_same_format(&conf->memory, &conf->wire))
		return ROCE_REFUSE(EINVAL, "copy_mask needs the same format in both domains");
	return roce_sig_domain_check("wire", &conf->wire);
}

static int
work_out_format(const struct roce_sig_conf *conf, struct roce_sig_format *format)
{
	uint32_t block_size = conf->block_size != 0 ? conf->block_size : DEFAULT_BLOCK_SIZE;
	uint32_t memory_size = roce_sig_size(conf->memory.type);
	uint32_t data_stride = block_size + (conf->nb_meta == 0 ? memory_size : 0);
	uint32_t wire_stride = block_size + roce_sig_size(conf->wire.type);
	uint64_t data_length = roce_iovec_length(conf->data, conf->nb_data);
	uint64_t meta_length = roce_iovec_length(conf->meta, conf->nb_meta);
	uint64_t blocks = data_length / data_stride;

	if (blocks == 0 || data_length % data_stride != 0)
		return ROCE_REFUSE(EINVAL, "data: %" PRIu64 " bytes are not whole blocks of %u",
				   data_length, data_stride);
	if (conf->nb_meta != 0 && meta_length != blocks * memory_size)
		return ROCE_REFUSE(EINVAL, "meta: %" PRIu64 " bytes, but the blocks need %" PRIu64,
				   meta_length, blocks * memory_size);
	*format = (struct roce_sig_format){
		.memory = conf->memory,
		.wire = conf->wire,
		.block_size = block_size,
		.data_stride = data_stride,
		.wire_stride = wire_stride,
		.check_bits = ~roce_sig_widen(conf->ignore_mask),
		.copy_bits = roce_sig_widen(conf->copy_mask) |
			     roce_sig_common_bits(&conf->memory, &conf->wire),
		.length = blocks * wire_stride,
	};
	return roce_access_check_range("iova", conf->iova, format->length);
}

int
roce_sig_configure(struct roce_sig *sig, const struct roce_sig_conf *conf)
{
	struct roce_sig_format format;
	rte_be64_t *arriving = NULL;
	int error = check_options(conf, sig->data.capacity);

	if (error == 0)
		error = work_out_format(conf, &format);
	if (error != 0)
		return error;
	if (conf->wire.type != ROCE_SIG_NONE) {
		arriving = calloc(format.length / format.wire_stride, sizeof(*arriving));
		if (arriving == NULL)
			return ROCE_REFUSE(ENOMEM, "no memory for a region's signatures");
	}
	free(sig->arriving);
	sig->arriving = arriving;
	sig->format = format;
	roce_pieces_set(&sig->data, conf->data, conf->nb_data);
	roce_pieces_set(&sig->meta, conf->meta, conf->nb_meta);
	roce_sig_take_status(sig);
	return 0;
}
