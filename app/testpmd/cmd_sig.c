/* SPDX-License-Identifier: BSD-3-Clause */
/* Signature regions. */

#include <roce_sig.h>

#include "buffer.h"
#include "command.h"
#include "memory.h"

static const struct word type_words[] = {
	{ "none", ROCE_SIG_NONE },
	{ "t10dif", ROCE_SIG_T10DIF },
	{ "t10dif_ip", ROCE_SIG_T10DIF_IP },
	{ "crc32c", ROCE_SIG_CRC32C },
	{ 0 },
};

static const struct word flag_words[] = {
	{ "invert_seed", ROCE_SIG_INVERT_SEED },
	{ "ref_remap", ROCE_SIG_REF_REMAP },
	{ "app_escape", ROCE_SIG_APP_ESCAPE },
	{ "app_ref_escape", ROCE_SIG_APP_REF_ESCAPE },
	{ 0 },
};

static const struct word error_words[] = {
	{ "ok", ROCE_SIG_OK },
	{ "bad_guard", ROCE_SIG_BAD_GUARD },
	{ "bad_app_tag", ROCE_SIG_BAD_APP_TAG },
	{ "bad_ref_tag", ROCE_SIG_BAD_REF_TAG },
	{ 0 },
};

/* clang-format off */
#define CONF(member) FIELD(struct roce_sig_conf, member)
#define DOMAIN_OPTIONS(side, where) \
	{ #side, "the signature " where, CHOICE(type_words), CONF(side.type) }, \
	{ #side "_flags", "its options", FLAGS(flag_words), CONF(side.flags) }, \
	{ #side "_app_tag", "its application tag", HEX, CONF(side.app_tag) }, \
	{ #side "_ref_tag", "its first reference tag", HEX, CONF(side.ref_tag) }
#define PARAM_SIG { "MR", "a signature region", OBJECT(&kind_mr) }
/* clang-format on */

static int
sig_alloc(const struct args *args)
{
	struct object *pd = arg(args, "PD")->object;

	return object_announce(
		mr_add(arg(args, "NAME")->text, pd, roce_sig_alloc(pd->handle, MAX_BUFFERS)));
}

static uint64_t
wire_length(const struct roce_sig_conf *conf)
{
	uint64_t stored = conf->block_size, total = 0;

	if (conf->meta == NULL)
		stored += roce_sig_size(conf->memory.type);
	for (unsigned int i = 0; i < conf->nb_data; i++)
		total += conf->data[i].iov_len;
	return total / stored * (conf->block_size + roce_sig_size(conf->wire.type));
}

static int
sig_map(const struct args *args)
{
	struct iovec data[MAX_BUFFERS], meta[MAX_BUFFERS];
	struct object *mr = arg(args, "MR")->object;
	int nb_data = buffer_parse_pieces(arg(args, "BUFFERS")->text, data);
	int nb_meta = nb_data < 0 ? nb_data : buffer_parse_pieces(arg(args, "meta")->text, meta);
	struct roce_sig_conf conf = { data, nb_meta > 0 ? meta : NULL, .nb_data = nb_data,
				      .nb_meta = nb_meta };
	int result;

	if (nb_meta < 0)
		return nb_meta;
	args_store(args, &conf);
	result = roce_sig_map(mr->handle, &conf);
	if (result != 0)
		return result;
	mr_set_span(mr, &(struct span){ .length = wire_length(&conf) }, conf.iova);
	say("mapped %" PRIu64 " bytes on the wire\n", mr->span.length);
	return 0;
}

static int
sig_status(const struct args *args)
{
	struct roce_sig_status status;
	int result = roce_sig_status(arg_handle(args, "MR"), &status);

	if (result != 0)
		return result;
	say("status=%s", word_name(error_words, status.error));
	if (status.error != ROCE_SIG_OK)
		say(" block=%" PRIu64 " offset=%" PRIu64 " computed=0x%x found=0x%x", status.block,
		    status.offset, status.computed, status.found);
	say("\n");
	if (status.error != arg(args, "status")->number)
		return FAIL(EBADMSG, "expected status=%s", arg(args, "status")->text);
	return 0;
}

const struct command sig_commands[] = {
	{ "sig alloc", "allocate a signature region", sig_alloc, PARAMS(PARAM_NAME, PARAM_PD) },
	{ "sig map", "set its memory and formats, before 'post reg'", sig_map,
	  PARAMS(PARAM_SIG, { "BUFFERS", "whole blocks, in pieces joined by commas", MEMORY },
		 { "meta", "buffers that hold the signatures apart from the data", MEMORY },
		 { "block", "data bytes in a block", NUMBER, CONF(block_size), .min = 1,
		   .preset = "512" },
		 { "iova", "the address of its first byte in work requests", HEX, CONF(iova) },
		 DOMAIN_OPTIONS(memory, "in memory"), DOMAIN_OPTIONS(wire, "on the wire"),
		 { "ignore_mask", "signature bytes not to check", HEX, CONF(ignore_mask) },
		 { "copy_mask", "signature bytes to pass on as they are", HEX, CONF(copy_mask) }) },
	{ "sig status", "show its first bad block, and fail on another status", sig_status,
	  PARAMS(PARAM_SIG, { "status", "what to expect", CHOICE(error_words), .preset = "ok" }) },
	{ 0 },
};
