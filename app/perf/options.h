/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef PERF_OPTIONS_H
#define PERF_OPTIONS_H

#include <roce.h>
#include <roce_impair.h>

#include "workload.h"

#define MAX_PAIRS 1000

enum mode {
	MODE_SINGLE,
	MODE_VS_RAW,
	MODE_VS_PLAIN,
	MODE_DEMO,
	MODE_BENCH,
	MODE_SERVER,
	MODE_CLIENT,
};

/* How the devices are set up, and what lies between them. All zeros is the plain case. */
struct network {
	uint64_t ipv6;
	uint64_t vlan;
	uint64_t go_back_n;
	uint64_t no_ecn;
	uint64_t workers;
	struct roce_impair_conf impairment;
};

/* Every number and switch is a word, so that one table can set them all. */
struct options {
	enum mode mode;
	struct workload load;
	struct network network;
	uint64_t link; /* enum link_kind. */
	uint64_t cores; /* 0 for two if there are two. */
	uint64_t ms;
	uint64_t pairs;
	uint64_t timeout;
	uint64_t seek_near;
	uint64_t json;
	uint64_t telemetry;
	uint64_t port;
	struct roce_gid_attr server; /* An address that was not given is all zeros. */
	struct roce_gid_attr address;
	struct roce_gid_attr gateway;
};

extern const char *const link_names[];

/* Exits after --help, and on bad input. */
void options_parse(struct options *options, int argc, char **argv);

bool address_is_given(const struct roce_gid_attr *address);

static inline unsigned int
options_timeout_ms(const struct options *options)
{
	return options->timeout * 1000;
}

#endif
