/* SPDX-License-Identifier: BSD-3-Clause */
#include "buffer.h"

#include <ctype.h>
#include <string.h>

#include "report.h"

#define BUFFER_TEXT_SIZE 160

int
parse_key(const struct param *param, struct value *value)
{
	struct object *object;
	int result;

	if (isdigit((unsigned char)value->text[0]))
		return parse_number(&(struct param){ param->name, .max = UINT32_MAX }, value);
	result = object_lookup(value->text, NULL, &object);
	if (result != 0)
		return result;
	if (object_as(object, &kind_pd) != NULL)
		object = object_as(object, &kind_pd);
	if (!object->span.has_key)
		return FAIL(EINVAL, "'%s' is %s, which has no key", object->name,
			    object->kind->noun);
	value->number = object->span.key;
	return 0;
}

/* Cuts what follows `mark` off `text`, and parses it if it is there. */
static int
cut_suffix(char *text, char mark, const struct param *param, struct value *value)
{
	char *found = strchr(text, mark);

	if (found == NULL)
		return 0;
	*found = '\0';
	value->text = found + 1;
	return param->parse(param, value);
}

static int
parse_base(const char *text, struct span *span)
{
	struct value address = { .text = text };
	struct object *object;
	int result;

	if (isdigit((unsigned char)text[0])) {
		result = parse_number(&(struct param){ .name = "an address" }, &address);
		*span = (struct span){ .iova = address.number };
		return result;
	}
	result = object_lookup(text, NULL, &object);
	if (result != 0)
		return result;
	*span = object->span;
	if (span->host == NULL && !span->has_key)
		return FAIL(EINVAL, "'%s' is %s, not memory", text, object->kind->noun);
	return 0;
}

/* Parses the first `length` characters of `text`. */
static int
parse_buffer(const char *text, int length, struct span *span)
{
	struct value key = { 0 }, size = { 0 }, offset = { 0 };
	char name[BUFFER_TEXT_SIZE];
	uint64_t left;
	int result;

	if (snprintf(name, sizeof(name), "%.*s", length, text) >= (int)sizeof(name))
		return FAIL(EINVAL, "'%.*s' is too long to be a buffer", length, text);
	result = cut_suffix(name, '@', &(struct param){ "a key", KEY }, &key);
	if (result == 0)
		result = cut_suffix(name, ':', &(struct param){ "a length", NUMBER }, &size);
	if (result == 0)
		result = cut_suffix(name, '+', &(struct param){ "an offset", NUMBER }, &offset);
	if (result == 0)
		result = parse_base(name, span);
	if (result != 0)
		return result;

	left = span->length - RTE_MIN(offset.number, span->length);
	if (offset.number > span->length || size.number > left)
		span->host = NULL;
	else if (span->host != NULL)
		span->host += offset.number;
	span->iova += offset.number;
	span->length = size.text != NULL ? size.number : left;
	if (key.text != NULL) {
		span->key = key.number;
		span->has_key = true;
	}
	return 0;
}

static int
need_key(const char *text, int length, const struct span *span)
{
	if (!span->has_key)
		return FAIL(EINVAL, "'%.*s' has no key; register it, or add @KEY", length, text);
	return 0;
}

static int
need_host(const char *text, int length, const struct span *span)
{
	if (span->host == NULL)
		return FAIL(ERANGE, "'%.*s' does not lie within one piece of local memory", length,
			    text);
	return 0;
}

int
buffer_parse_keyed(const char *text, struct span *span)
{
	int result = parse_buffer(text, strlen(text), span);

	return result != 0 ? result : need_key(text, strlen(text), span);
}

int
buffer_parse_host(const char *text, struct span *span)
{
	int result = parse_buffer(text, strlen(text), span);

	return result != 0 ? result : need_host(text, strlen(text), span);
}

static bool
is_local_key(uint32_t key)
{
	const struct object *object;

	TAILQ_FOREACH(object, &objects, link)
		if (object->kind == &kind_pd && object->span.key == key)
			return true;
	return false;
}

/* The library cannot check memory that is named by its virtual address, so that is done here. */
static int
parse_entry(const char *text, int length, bool by_host, struct span *span)
{
	int result = parse_buffer(text, length, span);

	if (result == 0 && !by_host)
		result = need_key(text, length, span);
	if (result != 0 || (!by_host && !is_local_key(span->key)))
		return result;
	span->iova = (uintptr_t)span->host;
	result = need_host(text, length, span);
	if (result == 0 && !by_host && !span->writable)
		return FAIL(EACCES, "'%.*s' is read-only, so it needs a region", length, text);
	return result;
}

static int
parse_list(const char *text, bool by_host, struct span spans[MAX_BUFFERS])
{
	int count = 0;

	while (text != NULL) {
		int length = strcspn(text, ",");
		int result;

		if (count == MAX_BUFFERS)
			return FAIL(E2BIG, "more than %d buffers", MAX_BUFFERS);
		result = parse_entry(text, length, by_host, &spans[count++]);
		if (result != 0)
			return result;
		text = text[length] == ',' ? text + length + 1 : NULL;
	}
	return count;
}

int
buffer_parse_sges(const char *text, bool is_inline, struct ibv_sge sges[MAX_BUFFERS])
{
	struct span spans[MAX_BUFFERS];
	int count = parse_list(text, is_inline, spans);

	for (int i = 0; i < count; i++) {
		if (spans[i].length > UINT32_MAX)
			return FAIL(ERANGE, "a buffer of a work request must be under 4G");
		sges[i] = (struct ibv_sge){ spans[i].iova, spans[i].length, spans[i].key };
	}
	return count;
}

int
buffer_parse_pieces(const char *text, struct iovec pieces[MAX_BUFFERS])
{
	struct span spans[MAX_BUFFERS];
	int count = parse_list(text, true, spans);

	for (int i = 0; i < count; i++)
		pieces[i] = (struct iovec){ spans[i].host, spans[i].length };
	return count;
}
