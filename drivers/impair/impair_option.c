/* SPDX-License-Identifier: BSD-3-Clause */
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "impair_option.h"

#define NS_PER_US 1000
#define MAX_DIGITS 15 /* A double holds so many exactly. */

/* Digits with at most one point. strtod() would follow the locale of a program under roce-run. */
static bool
parse_decimal(const char *text, double max, double *value)
{
	const char *point = strchr(text, '.');
	double number = 0, scale = 1;
	unsigned int nb_digits = 0;

	for (const char *at = text; *at != '\0'; at++) {
		if (at == point)
			continue;
		if (!isdigit((unsigned char)*at))
			return false;
		if (point != NULL && at > point) {
			if (at - point > MAX_DIGITS)
				continue;
			scale *= 10;
		}
		number = number * 10 + (*at - '0');
		nb_digits++;
	}
	if (nb_digits == 0 || number / scale > max)
		return false;
	*value = number / scale;
	return true;
}

static const char *
parse_percentage(const char *text, double *value)
{
	return parse_decimal(text, 100, value) ? NULL : "is not a percentage from 0 to 100";
}

static const char *
parse_delay(const char *text, uint64_t *ns)
{
	double us;

	if (!parse_decimal(text, (double)ROCE_IMPAIR_MAX_DELAY_NS / NS_PER_US, &us))
		return "is not a number of microseconds from 0 to 10000000";
	*ns = (uint64_t)(us * NS_PER_US + 0.5);
	return NULL;
}

static const char *
parse_seed(const char *text, uint64_t *seed)
{
	uint64_t number;
	char *end;

	errno = 0;
	number = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
	if (!isdigit((unsigned char)text[0]) || *end != '\0' || errno != 0)
		return "is not a whole number of at most 64 bits";
	*seed = number;
	return NULL;
}

const char *
roce_impair_parse(struct roce_impair_conf *conf, const char *name, const char *text)
{
	if (strcmp(name, "loss") == 0)
		return parse_percentage(text, &conf->loss_pct);
	if (strcmp(name, "delay-us") == 0)
		return parse_delay(text, &conf->delay_ns);
	if (strcmp(name, "reorder") == 0)
		return parse_percentage(text, &conf->reorder_pct);
	if (strcmp(name, "duplicate") == 0)
		return parse_percentage(text, &conf->duplicate_pct);
	if (strcmp(name, "corrupt") == 0)
		return parse_percentage(text, &conf->corrupt_pct);
	if (strcmp(name, "seed") == 0)
		return parse_seed(text, &conf->seed);
	return "is for no known impairment";
}

#define PRINT_OPTION(name, argument, help, stream, column) \
	fprintf(stream, "%-*s%s\n", column, "      --" name " " argument, help);

void
roce_impair_print_usage(FILE *stream, int column)
{
	ROCE_IMPAIR_OPTIONS(PRINT_OPTION, stream, column)
}
