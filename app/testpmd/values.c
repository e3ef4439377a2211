/* SPDX-License-Identifier: BSD-3-Clause */
/* The types of parameters: from text, and back. */

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include <app_parse.h>

#include "args.h"
#include "loop.h"
#include "report.h"

#define MAX_SECONDS 1e9

const struct word switch_words[] = { { "on", true }, { "off", false }, { 0 } };

int
parse_text(const struct param *param __rte_unused, struct value *value __rte_unused)
{
	return 0;
}

int
parse_memory(const struct param *param, struct value *value)
{
	return value->text[0] != '\0' ? 0 : FAIL(EINVAL, "%s is empty", param->name);
}

int
parse_rest(const struct param *param, struct value *value)
{
	return parse_text(param, value);
}

int
parse_number(const struct param *param, struct value *value)
{
	uint64_t max = param->max;
	int result;

	if (max == 0)
		max = param->size != 0 ? UINT64_MAX >> (64 - 8 * param->size) : UINT64_MAX;
	result = app_parse_size(value->text, param->min, max, &value->number);
	if (result == -ERANGE)
		return FAIL(ERANGE, "%s must be from %" PRIu64 " to %" PRIu64 ", not %s",
			    param->name, param->min, max, value->text);
	if (result != 0)
		return FAIL(EINVAL, "%s must be a number such as 100, 0x64 or 4K, not '%s'",
			    param->name, value->text);
	return 0;
}

int
parse_seconds(const struct param *param, struct value *value)
{
	char *unit;
	double seconds = strtod(value->text, &unit);
	bool milli = strcmp(unit, "ms") == 0;

	if (unit == value->text || !(seconds >= 0 && seconds <= MAX_SECONDS) ||
	    !(milli || *unit == '\0' || strcmp(unit, "s") == 0))
		return FAIL(EINVAL, "%s must be a time such as 2, 0.5 or 20ms, not '%s'",
			    param->name, value->text);
	value->number = seconds * (milli ? NS_PER_MS : NS_PER_S);
	return 0;
}

static int
find_word(const struct param *param, const char *text, size_t length, uint64_t *value)
{
	char list[768] = "";

	for (const struct word *word = param->words; word->name != NULL; word++) {
		size_t used = strlen(list);

		if (strlen(word->name) == length && strncasecmp(word->name, text, length) == 0) {
			*value |= word->value;
			return 0;
		}
		snprintf(list + used, sizeof(list) - used, "%s%s", used ? ", " : "", word->name);
	}
	return FAIL(EINVAL, "%s cannot be '%.*s'; choose from %s", param->name, (int)length, text,
		    list);
}

int
parse_choice(const struct param *param, struct value *value)
{
	return find_word(param, value->text, strlen(value->text), &value->number);
}

int
parse_flags(const struct param *param, struct value *value)
{
	if (strcasecmp(value->text, "none") == 0)
		return 0;
	for (const char *text = value->text;; text++) {
		size_t length = strcspn(text, ",");
		int result = find_word(param, text, length, &value->number);

		text += length;
		if (result != 0 || *text == '\0')
			return result;
	}
}

int
parse_network(const struct param *param, struct value *value)
{
	if (roce_gid_parse(value->text, &value->address) != 0)
		return FAIL(EINVAL, "%s must be an IPv4 or IPv6 address, not '%s'", param->name,
			    value->text);
	return 0;
}

int
parse_address(const struct param *param, struct value *value)
{
	if (strchr(value->text, '/') != NULL)
		return FAIL(EINVAL, "%s takes no prefix length: '%s'", param->name, value->text);
	return parse_network(param, value);
}

bool
looks_like_address(const char *text)
{
	return strpbrk(text, ".:") != NULL;
}

int
parse_mac(const struct param *param, struct value *value)
{
	if (rte_ether_unformat_addr(value->text, &value->mac) != 0)
		return FAIL(EINVAL, "%s must be a MAC address such as 02:00:00:00:00:01, not '%s'",
			    param->name, value->text);
	return 0;
}

int
parse_new_name(const struct param *param __rte_unused, struct value *value)
{
	return object_check_name(value->text);
}

int
parse_object(const struct param *param, struct value *value)
{
	return object_lookup(value->text, param->kind, &value->object);
}

const char *
word_name(const struct word *words, uint64_t value)
{
	for (; words->name != NULL; words++)
		if (words->value == value)
			return words->name;
	return "unknown";
}

void
say_flags(const char *name, const struct word *words, uint64_t flags)
{
	const char *separator = "";

	say(" %s=%s", name, flags == 0 ? "none" : "");
	for (; words->name != NULL; words++) {
		if ((flags & words->value) == words->value) {
			say("%s%s", separator, words->name);
			flags &= ~words->value;
			separator = ",";
		}
	}
	if (flags != 0)
		say("%s0x%" PRIx64, separator, flags);
}

void
say_gid(const char *name, const union ibv_gid *gid)
{
	char text[ROCE_GID_TEXT_SIZE];

	say(" %s=%s", name, roce_gid_format(gid, text));
}
