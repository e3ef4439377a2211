/* SPDX-License-Identifier: BSD-3-Clause */
#include "words.h"

#include <string.h>

#include <app_names.h>

/* Above every value of the enums that are listed here, and of errno. */
#define VALUE_LIMIT 256

const struct word access_words[] = {
	{ "all", IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |
			 IBV_ACCESS_REMOTE_ATOMIC },
	{ "local_write", IBV_ACCESS_LOCAL_WRITE },
	{ "write", IBV_ACCESS_REMOTE_WRITE },
	{ "read", IBV_ACCESS_REMOTE_READ },
	{ "atomic", IBV_ACCESS_REMOTE_ATOMIC },
	{ "bind", IBV_ACCESS_MW_BIND },
	{ "zero_based", IBV_ACCESS_ZERO_BASED },
	{ 0 },
};

const struct word mtu_words[] = {
	{ "256", IBV_MTU_256 },	  { "512", IBV_MTU_512 },   { "1024", IBV_MTU_1024 },
	{ "2048", IBV_MTU_2048 }, { "4096", IBV_MTU_4096 }, { 0 },
};

const struct word qp_type_words[] = {
	{ "rc", ROCE_QPT_RC },
	{ "uc", ROCE_QPT_UC },
	{ "ud", ROCE_QPT_UD },
	{ "gsi", ROCE_QPT_GSI },
	{ 0 },
};

struct word status_words[VALUE_LIMIT + 1], opcode_words[VALUE_LIMIT + 1];
struct word event_words[VALUE_LIMIT + 1], errno_words[VALUE_LIMIT + 1];

static void
append(struct word *words, const char *name, unsigned int value)
{
	if (name == NULL || strcmp(name, "UNKNOWN") == 0)
		return;
	while (words->name != NULL)
		words++;
	*words = (struct word){ name, value };
}

RTE_INIT(list_words)
{
	for (unsigned int value = 0; value < VALUE_LIMIT; value++) {
		append(status_words, app_wc_status_name(value), value);
		append(opcode_words, app_wc_opcode_name(value), value);
		append(event_words, app_event_name(value), value);
		append(errno_words, value != 0 ? strerrorname_np(value) : NULL, value);
	}
}
