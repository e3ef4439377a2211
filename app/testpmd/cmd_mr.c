/* SPDX-License-Identifier: BSD-3-Clause */
/* Protection domains, regions, windows and their keys. */

#include "buffer.h"
#include "command.h"
#include "memory.h"
#include "words.h"

/* clang-format off */
#define PARAM_MR { "MR", "a region", OBJECT(&kind_mr) }
#define PARAM_IOVA \
	{ "iova", "the address of its first byte in work requests; by default the real one", HEX }
#define REG_OPTIONS \
	{ "access", "its rights", FLAGS(access_words), .preset = "all" }, PARAM_IOVA, \
	{ "key", "its key; by default a random one", HEX, .max = UINT32_MAX }
/* clang-format on */

static const struct word key_kind_words[] = {
	{ "region", ROCE_KEY_REGION },	     { "local", ROCE_KEY_LOCAL },
	{ "null", ROCE_KEY_NULL },	     { "fast", ROCE_KEY_FAST_REG },
	{ "signature", ROCE_KEY_SIGNATURE }, { "window1", ROCE_KEY_WINDOW_1 },
	{ "window2", ROCE_KEY_WINDOW_2 },    { 0 },
};

static const struct word mw_type_words[] = { { "1", IBV_MW_TYPE_1 },
					     { "2", IBV_MW_TYPE_2 },
					     { 0 } };

static int
say_key(struct roce_dev *dev, uint32_t key)
{
	struct roce_key_attr attr;
	int result = roce_key_query(dev, key, &attr);

	if (result != 0)
		return result;
	say(" key=0x%x kind=%s valid=%s pd=%s iova=0x%" PRIx64 " length=%" PRIu64, key,
	    word_name(key_kind_words, attr.kind), attr.valid ? "yes" : "no",
	    object_name_of(attr.pd), attr.iova, attr.length);
	say_flags("access", access_words, attr.access);
	return 0;
}

static struct object *
with_key(struct object *object, uint32_t key)
{
	object->span.key = key;
	object->span.has_key = true;
	return object;
}

static void
show_pd(struct object *object)
{
	say(" local_key=0x%x", object->span.key);
}

static int
destroy_pd(struct object *object)
{
	return roce_pd_free(object->handle);
}

const struct kind kind_pd = {
	.name = "pd",
	.noun = "a protection domain",
	.show = show_pd,
	.destroy = destroy_pd,
	.freed_with_ctx = true,
};

struct object *
pd_add(const char *name, struct object *ctx)
{
	struct object *pd = object_add(name, &kind_pd, ctx, roce_pd_alloc(ctx->handle));

	return pd != NULL ? with_key(pd, roce_pd_local_key(pd->handle)) : NULL;
}

static int
pd_alloc(const struct args *args)
{
	return object_announce(pd_add(arg(args, "NAME")->text, arg(args, "CTX")->object));
}

static void
show_mr(struct object *object)
{
	say_key(object->dev->handle, roce_mr_key(object->handle));
}

static int
destroy_mr(struct object *object)
{
	return roce_mr_dereg(object->handle);
}

const struct kind kind_mr = {
	.name = "mr",
	.noun = "a region",
	.show = show_mr,
	.destroy = destroy_mr,
	.freed_with_ctx = true,
};

struct object *
mr_add(const char *name, struct object *pd, struct roce_mr *mr)
{
	return mr != NULL ? with_key(object_add(name, &kind_mr, pd, mr), roce_mr_key(mr)) : NULL;
}

void
mr_set_span(struct object *mr, const struct span *memory, uint64_t iova)
{
	mr->span.host = memory->host;
	mr->span.writable = memory->writable;
	mr->span.length = memory->length;
	mr->span.iova = iova;
}

static struct roce_mr_conf
describe_region(const struct args *args, const struct span *memory)
{
	struct roce_mr_conf conf = {
		.addr = memory->host,
		.length = memory->length,
		.iova = arg(args, "iova")->number,
		.access = arg(args, "access")->number,
		.key = arg(args, "key")->number,
	};

	if (!arg_given(args, "iova") && !(conf.access & IBV_ACCESS_ZERO_BASED))
		conf.iova = (uintptr_t)memory->host;
	return conf;
}

static struct object *
register_span(const struct args *args, const struct span *memory)
{
	struct roce_mr_conf conf = describe_region(args, memory);
	struct object *pd = arg(args, "PD")->object;
	struct object *mr = mr_add(arg(args, "NAME")->text, pd, roce_mr_create(pd->handle, &conf));

	if (mr != NULL)
		mr_set_span(mr, memory, conf.iova);
	return mr;
}

static int
mr_create(const struct args *args)
{
	struct object *mem = mem_add("", arg(args, "PD")->object, arg(args, "SIZE")->number, true);
	struct object *mr = mem != NULL ? register_span(args, &mem->span) : NULL;
	int result = object_announce(mr);

	if (mr != NULL)
		object_adopt(mr, mem);
	else if (mem != NULL)
		object_destroy(mem);
	return result;
}

static int
mr_reg(const struct args *args)
{
	struct span memory;
	int result = buffer_parse_host(arg(args, "BUFFER")->text, &memory);

	return result != 0 ? result : object_announce(register_span(args, &memory));
}

static int
mr_rereg(const struct args *args)
{
	struct object *mr = arg(args, "MR")->object;
	unsigned int changes = args_store(args, NULL);
	struct span memory = mr->span;
	struct roce_mr_conf conf;
	int result = 0;

	if (changes == 0)
		return FAIL(EINVAL, "give memory=, iova=, access= or pd=");
	if (arg_given(args, "memory"))
		result = buffer_parse_host(arg(args, "memory")->text, &memory);
	if (result != 0)
		return result;
	conf = describe_region(args, &memory);
	result = roce_mr_rereg(mr->handle, changes, arg_handle(args, "pd"), &conf);
	if (result != 0)
		return result;
	if (changes & IBV_REREG_MR_CHANGE_TRANSLATION)
		mr_set_span(mr, &memory, conf.iova);
	if (changes & IBV_REREG_MR_CHANGE_PD)
		mr->ctx = arg(args, "pd")->object->ctx;
	return object_announce(mr);
}

static int
mr_null(const struct args *args)
{
	struct object *pd = arg(args, "PD")->object;

	return object_announce(mr_add(arg(args, "NAME")->text, pd, roce_mr_alloc_null(pd->handle)));
}

static int
mr_alloc(const struct args *args)
{
	struct object *pd = arg(args, "PD")->object;

	return object_announce(mr_add(arg(args, "NAME")->text, pd,
				      roce_mr_alloc(pd->handle, arg(args, "pages")->number)));
}

static int
mr_map(const struct args *args)
{
	struct object *mr = arg(args, "MR")->object;
	struct iovec pieces[MAX_BUFFERS];
	int count = buffer_parse_pieces(arg(args, "BUFFERS")->text, pieces);
	struct span memory = { 0 };
	uint64_t iova;
	int mapped;

	if (count < 0)
		return count;
	iova = arg_given(args, "iova") ? arg(args, "iova")->number : (uintptr_t)pieces[0].iov_base;
	mapped = roce_mr_map(mr->handle, pieces, count, arg(args, "page_size")->number, iova);
	if (mapped < 0)
		return mapped;
	for (int i = 0; i < mapped; i++)
		memory.length += pieces[i].iov_len;
	mr_set_span(mr, &memory, iova);
	say("mapped %d of %d pieces, %" PRIu64 " bytes\n", mapped, count, memory.length);
	return 0;
}

static void
show_mw(struct object *object)
{
	say_key(object->dev->handle, roce_mw_key(object->handle));
}

static int
destroy_mw(struct object *object)
{
	roce_mw_free(object->handle);
	return 0;
}

const struct kind kind_mw = {
	.name = "mw",
	.noun = "a window",
	.show = show_mw,
	.destroy = destroy_mw,
	.freed_with_ctx = true,
};

static int
mw_alloc(const struct args *args)
{
	struct object *pd = arg(args, "PD")->object;
	struct object *mw = object_add(arg(args, "NAME")->text, &kind_mw, pd,
				       roce_mw_alloc(pd->handle, arg(args, "type")->number));

	return object_announce(mw != NULL ? with_key(mw, roce_mw_key(mw->handle)) : NULL);
}

static void
show_saved_key(struct object *object)
{
	say(" key=0x%x iova=0x%" PRIx64 " length=%" PRIu64, object->span.key, object->span.iova,
	    object->span.length);
}

static int
forget_key(struct object *object __rte_unused)
{
	return 0;
}

const struct kind kind_key = {
	.name = "key",
	.noun = "a saved key",
	.show = show_saved_key,
	.destroy = forget_key,
};

static int
key_save(const struct args *args)
{
	struct object *object;
	struct span span;
	int result = buffer_parse_keyed(arg(args, "BUFFER")->text, &span);

	if (result != 0)
		return result;
	object = object_add_plain(arg(args, "NAME")->text, &kind_key, NULL);
	object->span = span;
	return object_announce(object);
}

static int
key_query(const struct args *args)
{
	int result = say_key(arg_handle(args, "DEV"), arg(args, "KEY")->number);

	if (result == 0)
		say("\n");
	return result;
}

const struct command mr_commands[] = {
	{ "pd alloc", "allocate a protection domain", pd_alloc, PARAMS(PARAM_NAME, PARAM_CTX) },
	{ "mr create", "allocate zeroed memory and register it", mr_create,
	  PARAMS(PARAM_NAME, PARAM_PD, { "SIZE", "bytes, such as 4K", NUMBER, .min = 1 },
		 REG_OPTIONS) },
	{ "mr reg", "register existing memory", mr_reg,
	  PARAMS(PARAM_NAME, PARAM_PD, { "BUFFER", "NAME[+OFFSET][:LENGTH]", MEMORY },
		 REG_OPTIONS) },
	{ "mr rereg", "change a region and keep its key", mr_rereg,
	  PARAMS(PARAM_MR,
		 { "memory", "its new memory", MEMORY, .mask = IBV_REREG_MR_CHANGE_TRANSLATION },
		 { "iova", "its new first address", HEX, .mask = IBV_REREG_MR_CHANGE_TRANSLATION },
		 { "access", "its new rights", FLAGS(access_words),
		   .mask = IBV_REREG_MR_CHANGE_ACCESS },
		 { "pd", "its new domain", OBJECT(&kind_pd), .mask = IBV_REREG_MR_CHANGE_PD }) },
	{ "mr null", "create a region that discards writes and reads as zeros", mr_null,
	  PARAMS(PARAM_NAME, PARAM_PD) },
	{ "mr alloc", "allocate a region for fast registration", mr_alloc,
	  PARAMS(PARAM_NAME, PARAM_PD,
		 { "pages", "most pages", NUMBER, .max = UINT32_MAX, .preset = "256" }) },
	{ "mr map", "set the memory of such a region, before 'post reg'", mr_map,
	  PARAMS(PARAM_MR, { "BUFFERS", "its pieces, joined by commas", MEMORY }, PARAM_IOVA,
		 { "page_size", "bytes of a page", NUMBER, .max = UINT32_MAX, .preset = "4K" }) },
	{ "mw alloc", "allocate a window, for 'post bind'", mw_alloc,
	  PARAMS(PARAM_NAME, PARAM_PD,
		 { "type", "its type", CHOICE(mw_type_words), .preset = "2" }) },
	{ "key query", "show what a key grants", key_query,
	  PARAMS(PARAM_DEV, { "KEY", "a number, or what has the key", KEY }) },
	{ "key save", "remember an address and key as they are now", key_save,
	  PARAMS(PARAM_NAME, { "BUFFER", "a region or window, or ADDRESS:LENGTH@KEY", MEMORY }) },
	{ 0 },
};
