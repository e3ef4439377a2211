/* SPDX-License-Identifier: BSD-3-Clause */
/* Plain memory and its contents. */

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include <app_pattern.h>

#include "buffer.h"
#include "command.h"
#include "memory.h"

#define BYTES_PER_ROW 16
#define SHOWN_BY_DEFAULT 256
#define MAX_LITERAL 1024

/* clang-format off */
#define PARAM_BUFFER { "BUFFER", "NAME[+OFFSET][:LENGTH]", MEMORY }
/* clang-format on */

static const struct param content_params[] = {
	PARAM_BUFFER,
	{ "seed", "all of it: the pattern that this number selects", NUMBER },
	{ "skip", "where in that pattern the buffer starts", NUMBER },
	{ "byte", "all of it: this byte", NUMBER, .max = UINT8_MAX },
	{ "text", "its start: this text", TEXT },
	{ "hex", "its start: these bytes, such as 00ff10", TEXT },
	{ "u64", "its start: this number in host order, as atomics see it", NUMBER },
	{ 0 },
};

/* What a buffer is to hold. */
struct content {
	struct span buffer; /* Cut to the length of a literal. */
	enum {
		PATTERN,
		BYTE,
		LITERAL
	} form;
	uint64_t seed, skip;
	uint8_t bytes[MAX_LITERAL];
};

static void
show_mem(struct object *object)
{
	say(" addr=%p length=%" PRIu64 " read_only=%s", object->handle, object->span.length,
	    word_name(switch_words, !object->span.writable));
}

/* The pages go but the mapping stays, since a region or a posted request may still lead here. */
static int
release_mem(struct object *object)
{
	return madvise(object->handle, object->span.length, MADV_DONTNEED) == 0 ? 0 : -errno;
}

const struct kind kind_mem = {
	.name = "mem",
	.noun = "memory",
	.show = show_mem,
	.destroy = release_mem,
};

struct object *
mem_add(const char *name, struct object *parent, uint64_t size, bool writable)
{
	void *host = mmap(NULL, size, PROT_READ | (writable ? PROT_WRITE : 0),
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct object *object;

	if (host == MAP_FAILED) {
		rte_errno = errno;
		report_set_cause("cannot allocate %" PRIu64 " bytes", size);
		return NULL;
	}
	object = object_add(name, &kind_mem, parent, host);
	object->span = (struct span){ host, writable, (uintptr_t)host, .length = size };
	return object;
}

static int
mem_alloc(const struct args *args)
{
	return object_announce(mem_add(arg(args, "NAME")->text, NULL, arg(args, "SIZE")->number,
				       !arg(args, "read_only")->number));
}

/* Returns the number of bytes. */
static int
parse_literal(const struct args *args, uint8_t bytes[MAX_LITERAL])
{
	const char *hex = arg(args, "hex")->text;
	const char *text = hex != NULL ? hex : arg(args, "text")->text;
	size_t length;

	if (text == NULL) {
		memcpy(bytes, &arg(args, "u64")->number, sizeof(uint64_t));
		return sizeof(uint64_t);
	}
	length = strlen(text);
	if (length > MAX_LITERAL)
		return FAIL(E2BIG, "text= and hex= take at most %d characters", MAX_LITERAL);
	if (hex == NULL) {
		memcpy(bytes, text, length);
		return length;
	}
	if (length % 2 != 0 || strspn(hex, "0123456789abcdefABCDEF") != length)
		return FAIL(EINVAL, "hex must be pairs of hexadecimal digits, not '%s'", hex);
	for (size_t i = 0; i < length / 2; i++)
		bytes[i] = strtoul((char[]){ hex[2 * i], hex[2 * i + 1], '\0' }, NULL, 16);
	return length / 2;
}

static int
parse_content(const struct args *args, struct content *content)
{
	int forms = arg_given(args, "seed") + arg_given(args, "byte") + arg_given(args, "text") +
		    arg_given(args, "hex") + arg_given(args, "u64");
	int result = buffer_parse_host(arg(args, "BUFFER")->text, &content->buffer);

	if (result != 0)
		return result;
	if (forms != 1)
		return FAIL(EINVAL, "give one of seed=, byte=, text=, hex= and u64=");
	if (arg_given(args, "skip") && !arg_given(args, "seed"))
		return FAIL(EINVAL, "skip= goes with seed=");
	content->form = arg_given(args, "seed")	  ? PATTERN
			: arg_given(args, "byte") ? BYTE
						  : LITERAL;
	content->seed = arg(args, "seed")->number;
	content->skip = arg(args, "skip")->number;
	content->bytes[0] = arg(args, "byte")->number;
	if (content->form != LITERAL)
		return 0;
	result = parse_literal(args, content->bytes);
	if (result < 0)
		return result;
	if ((uint64_t)result > content->buffer.length)
		return FAIL(ERANGE, "%d bytes do not fit a buffer of %" PRIu64, result,
			    content->buffer.length);
	content->buffer.length = result;
	return 0;
}

/* Writes `length` bytes of the content, from `offset` on. */
static void
render(const struct content *content, uint8_t *to, uint64_t offset, size_t length)
{
	if (content->form == PATTERN)
		app_pattern_fill(to, length, content->seed, content->skip + offset);
	else if (content->form == BYTE)
		memset(to, content->bytes[0], length);
	else
		memcpy(to, content->bytes + offset, length);
}

static int
mem_fill(const struct args *args)
{
	struct content content;
	int result = parse_content(args, &content);

	if (result != 0)
		return result;
	if (!content.buffer.writable)
		return FAIL(EACCES, "that memory is read-only");
	render(&content, content.buffer.host, 0, content.buffer.length);
	return 0;
}

static int
compare(const uint8_t *found, const uint8_t *expected, size_t length, uint64_t offset)
{
	size_t i = 0;

	if (memcmp(found, expected, length) == 0)
		return 0;
	while (found[i] == expected[i])
		i++;
	return FAIL(EBADMSG, "byte %" PRIu64 " is 0x%02x, not 0x%02x", offset + i, found[i],
		    expected[i]);
}

static int
mem_verify(const struct args *args)
{
	uint8_t expected[BUFSIZ];
	struct content content;
	int result = parse_content(args, &content);

	for (uint64_t at = 0; result == 0 && at < content.buffer.length; at += sizeof(expected)) {
		size_t length = RTE_MIN(sizeof(expected), content.buffer.length - at);

		render(&content, expected, at, length);
		result = compare(content.buffer.host + at, expected, length, at);
	}
	if (result == 0)
		say("%" PRIu64 " bytes are right\n", content.buffer.length);
	return result;
}

static int
mem_compare(const struct args *args)
{
	struct span buffer, other;
	int result = buffer_parse_host(arg(args, "BUFFER")->text, &buffer);

	if (result == 0)
		result = buffer_parse_host(arg(args, "OTHER")->text, &other);
	if (result != 0)
		return result;
	if (buffer.length != other.length)
		return FAIL(EINVAL, "the lengths differ: %" PRIu64 " and %" PRIu64, buffer.length,
			    other.length);
	result = compare(buffer.host, other.host, buffer.length, 0);
	if (result == 0)
		say("%" PRIu64 " bytes are equal\n", buffer.length);
	return result;
}

static void
show_row(const uint8_t *bytes, size_t length, uint64_t offset)
{
	say("%08" PRIx64 " ", offset);
	for (size_t i = 0; i < length; i++)
		say(" %02x", bytes[i]);
	say("%*s  |", (int)(3 * (BYTES_PER_ROW - length)), "");
	for (size_t i = 0; i < length; i++)
		say("%c", isprint(bytes[i]) ? bytes[i] : '.');
	say("|\n");
}

static int
mem_show(const struct args *args)
{
	const char *text = arg(args, "BUFFER")->text;
	struct span buffer;
	uint64_t shown;
	int result = buffer_parse_host(text, &buffer);

	if (result != 0)
		return result;
	shown = buffer.length;
	if (strchr(text, ':') == NULL)
		shown = RTE_MIN(shown, (uint64_t)SHOWN_BY_DEFAULT);
	for (uint64_t at = 0; at < shown; at += BYTES_PER_ROW)
		show_row(buffer.host + at, RTE_MIN(shown - at, (uint64_t)BYTES_PER_ROW), at);
	if (shown < buffer.length)
		say("(%" PRIu64 " more bytes; add :LENGTH to see them)\n", buffer.length - shown);
	return 0;
}

const struct command mem_commands[] = {
	{ "mem alloc", "allocate zeroed memory without registering it", mem_alloc,
	  PARAMS(PARAM_NAME, { "SIZE", "bytes, such as 4K", NUMBER, .min = 1 },
		 { "read_only", "map it without the right to write", SWITCH }) },
	{ "mem fill", "write to memory", mem_fill, content_params },
	{ "mem verify", "fail unless memory holds what 'mem fill' would write", mem_verify,
	  content_params },
	{ "mem compare", "fail unless two buffers are equal", mem_compare,
	  PARAMS(PARAM_BUFFER, { "OTHER", "a buffer of the same length", MEMORY }) },
	{ "mem show", "print memory", mem_show, PARAMS(PARAM_BUFFER) },
	{ 0 },
};
