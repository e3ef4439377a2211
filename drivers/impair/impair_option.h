/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_IMPAIR_OPTION_H
#define ROCE_IMPAIR_OPTION_H

/* The impairment as the tools' users write it. This needs no EAL, and ignores the locale. */

#include <roce_impair.h>

/* X(name, argument, help, ...) for each option. */
#define ROCE_IMPAIR_OPTIONS(X, ...)                                           \
	X("loss", "PCT", "lose this share of the frames sent", __VA_ARGS__)   \
	X("delay-us", "N", "delay each frame by N microseconds", __VA_ARGS__) \
	X("reorder", "PCT", "send this share up to 50 us late", __VA_ARGS__)  \
	X("duplicate", "PCT", "send this share twice", __VA_ARGS__)           \
	X("corrupt", "PCT", "flip a bit in this share", __VA_ARGS__)          \
	X("seed", "N", "choose which frames suffer (default 0)", __VA_ARGS__)

#define ROCE_IMPAIR_NB_OPTIONS 6

#define ROCE_IMPAIR_LONG_OPTION(name, argument, help, value) \
	{ name, required_argument, NULL, value },

/* Entries for getopt_long(), each with its comma, for which it returns `value`. */
#define ROCE_IMPAIR_LONG_OPTIONS(value) ROCE_IMPAIR_OPTIONS(ROCE_IMPAIR_LONG_OPTION, value)

/* Prints a line for each option, with its help starting at `column`. */
void roce_impair_print_usage(FILE *stream, int column);

/*
 * Sets the option called `name`, without its dashes. Returns NULL, or what is wrong, as words that
 * can follow the quoted text: "is not a percentage from 0 to 100".
 */
const char *roce_impair_parse(struct roce_impair_conf *conf, const char *name, const char *text);

/* Whether a link needs wrapping at all. */
static inline bool
roce_impair_is_wanted(const struct roce_impair_conf *conf)
{
	return conf->loss_pct > 0 || conf->reorder_pct > 0 || conf->duplicate_pct > 0 ||
	       conf->corrupt_pct > 0 || conf->delay_ns != 0;
}

#endif
