/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TESTPMD_ARGS_H
#define TESTPMD_ARGS_H

/* Describing a command's parameters, and parsing its words by that description. */

#include "object.h"

#define MAX_PARAMS 32

/* A list of these ends with an empty one. */
struct word {
	const char *name;
	uint64_t value;
};

struct value {
	const char *text; /* NULL if the parameter is absent and has no preset. */
	union {
		uint64_t number;
		struct object *object;
		struct roce_gid_attr address;
		struct rte_ether_addr mac;
	};
};

/* A list of these ends with an empty one. */
struct param {
	/* "NAME" is positional, "[NAME]" may be left out, and "name" is given as name=value. */
	const char *name;
	const char *help;
	int (*parse)(const struct param *param, struct value *value);
	const char *preset; /* Stands for the text if none is given. */
	uint64_t min, max; /* A `max` of 0 allows whatever fits the field. */
	const struct word *words;
	const struct kind *kind; /* Which objects it takes, or with TEXT, completes to. */
	/* Optional: where args_store() puts it, and which bits it then reports. */
	size_t offset, size;
	unsigned int mask;
	bool hex; /* How params_show() prints it. */
};

/* The types of parameters, as initialisers of a struct param. */
#define TEXT .parse = parse_text
#define NUMBER .parse = parse_number /* Decimal or 0x, with an optional K, M or G. */
#define HEX NUMBER, .hex = true
#define SECONDS .parse = parse_seconds /* Gives nanoseconds. */
#define CHOICE(list) .parse = parse_choice, .words = list
#define FLAGS(list) .parse = parse_flags, .words = list /* Joined by commas, or "none". */
#define SWITCH CHOICE(switch_words) /* Its name alone means name=on. */
#define ADDRESS .parse = parse_address
#define NETWORK .parse = parse_network /* An address that may have a prefix length. */
#define MAC .parse = parse_mac
#define NEW_NAME .parse = parse_new_name
#define OBJECT(of_kind) .parse = parse_object, .kind = of_kind /* NULL for any kind. */
#define MEMORY .parse = parse_memory /* Left as text for buffer.h; it completes object names. */
#define REST .parse = parse_rest /* All further words, whatever they are. */

#define FIELD(type, member) \
	.offset = offsetof(type, member), .size = sizeof(typeof(((type *)0)->member))

#define PARAMS(...) ((const struct param[]){ __VA_ARGS__, { 0 } })

/* Parameters that many commands have. */
/* clang-format off */
#define PARAM_NAME { "NAME", "what to call it", NEW_NAME }
#define PARAM_DEV { "DEV", "a device", OBJECT(&kind_dev) }
#define PARAM_CTX { "CTX", "a context, or a device for its own", OBJECT(&kind_ctx) }
#define PARAM_PD { "PD", "a protection domain, or a device for its own", OBJECT(&kind_pd) }
#define PARAM_CQ { "CQ", "a completion queue, or a QP for its own", OBJECT(&kind_cq) }
#define PARAM_QP { "QP", "a queue pair", OBJECT(&kind_qp) }
#define PARAM_TIMEOUT { "timeout", "seconds to wait at most", SECONDS, .preset = "10" }
/* clang-format on */

extern const struct word switch_words[];

int parse_text(const struct param *param, struct value *value);
int parse_number(const struct param *param, struct value *value);
int parse_seconds(const struct param *param, struct value *value);
int parse_choice(const struct param *param, struct value *value);
int parse_flags(const struct param *param, struct value *value);
int parse_address(const struct param *param, struct value *value);
int parse_network(const struct param *param, struct value *value);
int parse_mac(const struct param *param, struct value *value);
int parse_new_name(const struct param *param, struct value *value);
int parse_object(const struct param *param, struct value *value);
int parse_memory(const struct param *param, struct value *value);
int parse_rest(const struct param *param, struct value *value);

/* For a parameter that takes an address or a name. */
bool looks_like_address(const char *text);

/* The name of `value` in `words`, or "unknown". */
const char *word_name(const struct word *words, uint64_t value);

/* Prints " name=a,b,c". */
void say_flags(const char *name, const struct word *words, uint64_t flags);

/* Prints " name=address". */
void say_gid(const char *name, const union ibv_gid *gid);

struct args {
	const struct param *params;
	struct value values[MAX_PARAMS];
	char **rest; /* The words of a REST parameter, ended by NULL. */
};

bool param_is_option(const struct param *param);

/* The option that a word such as "depth=4" or "inline" sets, or NULL. */
const struct param *params_find_option(const struct param *params, const char *word);

/* Which parameter a word is for, or NULL. `position` counts the positional words so far. */
const struct param *params_match(const struct param *params, const char *word,
				 unsigned int *position);

/* Prints " name=value" for each option that has a FIELD in `from`. */
void params_show(const struct param *params, const void *from);

/* `words` ends with NULL, and must outlive `args`. */
int args_parse(struct args *args, const struct param *params, char **words);

/* Makes `to` the arguments for `params`, from the values of the same names in `args`. */
void args_select(const struct args *args, const struct param *params, struct args *to);

/* Copies the values that are present to their FIELDs in `to`, and returns their masks. */
unsigned int args_store(const struct args *args, void *to);

/* The value of a parameter. It is all zeros if it is absent or the command does not have it. */
const struct value *arg(const struct args *args, const char *name);

static inline bool
arg_given(const struct args *args, const char *name)
{
	return arg(args, name)->text != NULL;
}

/* The library's object behind an OBJECT parameter, or NULL if it is absent. */
static inline void *
arg_handle(const struct args *args, const char *name)
{
	return arg_given(args, name) ? arg(args, name)->object->handle : NULL;
}

#endif
