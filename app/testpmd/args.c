/* SPDX-License-Identifier: BSD-3-Clause */
#include "args.h"

#include <ctype.h>
#include <string.h>

#include <rte_debug.h>

#include "report.h"

bool
param_is_option(const struct param *param)
{
	return islower((unsigned char)param->name[0]);
}

static bool
is_required(const struct param *param)
{
	return isupper((unsigned char)param->name[0]);
}

const struct param *
params_find_option(const struct param *params, const char *word)
{
	size_t length = strcspn(word, "=");

	for (const struct param *param = params; param->name != NULL; param++)
		if (param_is_option(param) && strlen(param->name) == length &&
		    memcmp(param->name, word, length) == 0 &&
		    (word[length] == '=' || param->words == switch_words))
			return param;
	return NULL;
}

const struct param *
params_match(const struct param *params, const char *word, unsigned int *position)
{
	const struct param *option = params_find_option(params, word);
	const struct param *next = &params[*position];
	bool has_value = strchr(word, '=') != NULL;

	/* Positional parameters come first in the list. */
	if (next->name == NULL || param_is_option(next))
		return option;
	if (next->parse == parse_rest)
		return next;
	if (option != NULL && (has_value || !is_required(next)))
		return option;
	if (has_value && next->parse != parse_text)
		return NULL;
	++*position;
	return next;
}

static int
refuse_word(const char *word)
{
	if (strchr(word, '=') != NULL)
		return FAIL(EINVAL, "there is no option '%.*s'; 'help COMMAND' lists them",
			    (int)strcspn(word, "="), word);
	return FAIL(EINVAL, "unexpected '%s'; options are written name=value", word);
}

static int
assign(struct args *args, char **words)
{
	unsigned int position = 0;

	for (; *words != NULL && args->rest == NULL; words++) {
		const struct param *param = params_match(args->params, *words, &position);
		const char *equals = strchr(*words, '=');
		struct value *value;

		if (param == NULL)
			return refuse_word(*words);
		value = &args->values[param - args->params];
		if (value->text != NULL)
			return FAIL(EINVAL, "%s is given twice", param->name);
		if (param_is_option(param))
			value->text = equals != NULL ? equals + 1 : "on";
		else
			value->text = *words;
		if (param->parse == parse_rest)
			args->rest = words;
	}
	return 0;
}

int
args_parse(struct args *args, const struct param *params, char **words)
{
	int result;

	memset(args, 0, sizeof(*args));
	args->params = params;
	result = assign(args, words);
	for (unsigned int i = 0; result == 0 && params[i].name != NULL; i++) {
		struct value *value = &args->values[i];

		RTE_VERIFY(i < MAX_PARAMS);
		if (value->text == NULL)
			value->text = params[i].preset;
		if (value->text != NULL)
			result = params[i].parse(&params[i], value);
		else if (is_required(&params[i]))
			result = FAIL(EINVAL, "%s is missing: %s", params[i].name, params[i].help);
	}
	return result;
}

const struct value *
arg(const struct args *args, const char *name)
{
	static const struct value absent;

	for (unsigned int i = 0; args->params[i].name != NULL; i++)
		if (strcmp(args->params[i].name, name) == 0)
			return &args->values[i];
	return &absent;
}

void
args_select(const struct args *args, const struct param *params, struct args *to)
{
	*to = (struct args){ .params = params };
	for (unsigned int i = 0; params[i].name != NULL; i++)
		to->values[i] = *arg(args, params[i].name);
}

/* An integer field of any width. */
union field {
	uint8_t u8;
	uint16_t u16;
	uint32_t u32;
	uint64_t u64;
};

static void
store_number(void *to, size_t size, uint64_t number)
{
	union field field = size == 1	? (union field){ .u8 = number }
			    : size == 2 ? (union field){ .u16 = number }
			    : size == 4 ? (union field){ .u32 = number }
					: (union field){ .u64 = number };

	memcpy(to, &field, size);
}

static uint64_t
load_number(const void *from, size_t size)
{
	union field field = { .u64 = 0 };

	memcpy(&field, from, size);
	return size == 1 ? field.u8 : size == 2 ? field.u16 : size == 4 ? field.u32 : field.u64;
}

unsigned int
args_store(const struct args *args, void *to)
{
	unsigned int mask = 0;

	for (const struct param *param = args->params; param->name != NULL; param++) {
		const struct value *value = &args->values[param - args->params];
		void *field = RTE_PTR_ADD(to, param->offset);

		if (value->text == NULL)
			continue;
		mask |= param->mask;
		if (param->size == 0)
			continue;
		if (param->parse == parse_address)
			memcpy(field, &value->address.gid, sizeof(union ibv_gid));
		else if (param->parse == parse_mac)
			memcpy(field, &value->mac, sizeof(value->mac));
		else if (param->parse == parse_object)
			memcpy(field, &value->object->handle, sizeof(void *));
		else
			store_number(field, param->size, value->number);
	}
	return mask;
}

static void
show_field(const struct param *param, const void *field)
{
	uint64_t number;

	if (param->parse == parse_address) {
		say_gid(param->name, field);
		return;
	}
	if (param->parse == parse_object) {
		say(" %s=%s", param->name, object_name_of(*(void *const *)field));
		return;
	}
	number = load_number(field, param->size);
	if (param->parse == parse_flags)
		say_flags(param->name, param->words, number);
	else if (param->parse == parse_choice)
		say(" %s=%s", param->name, word_name(param->words, number));
	else
		say(param->hex ? " %s=0x%" PRIx64 : " %s=%" PRIu64, param->name, number);
}

void
params_show(const struct param *params, const void *from)
{
	for (const struct param *param = params; param->name != NULL; param++)
		if (param_is_option(param) && param->size != 0)
			show_field(param, (const char *)from + param->offset);
}
