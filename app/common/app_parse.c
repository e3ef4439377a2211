/* SPDX-License-Identifier: BSD-3-Clause */
#include "app_parse.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* The nth letter of `units` multiplies by 1024^n. */
static int
parse(const char *text, const char *units, uint64_t min, uint64_t max, uint64_t *value)
{
	unsigned int shift = 0;
	uint64_t number;
	char *end;

	/* strtoull() would also take spaces and signs. */
	if (!isdigit((unsigned char)text[0]))
		return -EINVAL;
	errno = 0;
	number = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
	if (*end != '\0') {
		const char *unit = strchr(units, toupper((unsigned char)*end));

		if (unit == NULL || end[1] != '\0')
			return -EINVAL;
		shift = 10 * (unit - units + 1);
	}
	if (errno == ERANGE || number > max >> shift || number << shift < min)
		return -ERANGE;
	*value = number << shift;
	return 0;
}

int
app_parse_number(const char *text, uint64_t min, uint64_t max, uint64_t *value)
{
	return parse(text, "", min, max, value);
}

int
app_parse_size(const char *text, uint64_t min, uint64_t max, uint64_t *value)
{
	return parse(text, "KMG", min, max, value);
}
