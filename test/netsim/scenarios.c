/* SPDX-License-Identifier: BSD-3-Clause */

/* Who sends what to whom, and what must come of it. */

#include <err.h>

#include "netsim.h"
#include "support/prng.h"

#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)
#define MOUSE_SIZE 64
#define MIN_SHARE 90
#define MIN_JAIN 0.9
#define MAX_ROUND_TRIPS 10

static void
add_many_to_one(struct trial *trial)
{
	for (unsigned int node = 1; node < trial->params.nodes; node++)
		flow_add(trial, node, WATCHED_NODE);
}

static void
add_only_mice(struct trial *trial)
{
	add_many_to_one(trial);
	for (unsigned int i = 0; i < trial->nb_flows; i++)
		trial->flows[i].is_mouse = true;
}

/* Sattolo's shuffle, which leaves no node sending to itself. */
static void
add_permutation(struct trial *trial)
{
	uint64_t random = trial->params.seed;

	for (unsigned int node = 0; node < trial->params.nodes; node++)
		flow_add(trial, node, node);
	for (unsigned int i = trial->nb_flows - 1; i > 0; i--) {
		struct flow *other = &trial->flows[prng_below(&random, i)];

		RTE_SWAP(trial->flows[i].to, other->to);
	}
}

static void
make_mouse(struct flow *flow)
{
	flow->op = TRAFFIC_SEND;
	flow->size = MOUSE_SIZE;
	flow->depth = 1;
	flow->is_mouse = true;
}

static void
add_mouse_beside_bulk(struct trial *trial)
{
	add_many_to_one(trial);
	make_mouse(flow_add(trial, 1, WATCHED_NODE));
}

static void
add_mouse_among_senders(struct trial *trial)
{
	add_many_to_one(trial);
	make_mouse(&trial->flows[0]);
}

/* Each has enough messages outstanding to fill the link alone. */
static void
add_mixed_sizes(struct trial *trial)
{
	static const uint32_t sizes[] = { KIB, 4 * KIB, 64 * KIB, MIB };

	for (unsigned int i = 0; i < RTE_DIM(sizes); i++) {
		struct flow *flow = flow_add(trial, 1, WATCHED_NODE);

		flow->size = sizes[i];
		flow->depth = RTE_MAX(256 * KIB / sizes[i], trial->params.depth);
	}
}

static bool
at_least(const char *what, double value, double least)
{
	if (value < least)
		warnx("%s is %g, below %g", what, value, least);
	return value >= least;
}

static bool
is_prompt(const struct trial *trial, double latency_us)
{
	double round_trips = latency_us / (2.0 * trial->params.delay_us);

	if (round_trips >= MAX_ROUND_TRIPS)
		warnx("small messages take %g round trips, not under %d", round_trips,
		      MAX_ROUND_TRIPS);
	return round_trips < MAX_ROUND_TRIPS;
}

static bool
check_goodput(const struct trial *trial)
{
	uint64_t loss = trial->params.loss_ppm;

	return loss > PPM_PER_PERCENT || at_least("the share of the link", trial->result.share,
						  loss <= PPM_PER_PERCENT / 10 ? 95 : 85);
}

static bool
check_tail(const struct trial *trial)
{
	return is_prompt(trial, trial->result.p999_us);
}

static bool
check_full(const struct trial *trial)
{
	return at_least("the share of the link", trial->result.share, MIN_SHARE);
}

static bool
check_full_and_fair(const struct trial *trial)
{
	bool full = check_full(trial);

	return at_least("Jain's index", trial->result.jain, MIN_JAIN) && full;
}

static bool
check_mice(const struct trial *trial)
{
	bool full = check_full(trial);

	return is_prompt(trial, trial->result.p99_us) && full;
}

/* Go-back-N is there for comparison: it may be slow and give up, but not hang. */
bool
scenario_check(const struct trial *trial)
{
	const struct result *result = &trial->result;

	if (result->nb_unfinished != 0) {
		warnx("a flow hung");
		return false;
	}
	if (trial->params.recovery == RECOVERY_GO_BACK_N)
		return true;
	if (result->nb_failed != 0)
		warnx("a QP failed");
	return (trial->layout->check == NULL || trial->layout->check(trial)) &&
	       result->nb_failed == 0;
}

const struct layout layouts[] = {
	{
		"loss",
		"pair",
		"1 MiB messages over a link that loses frames both ways",
		{ .nodes = 2, .size = MIB, .depth = 4, .messages = 16 },
		{ .ops = 3, .recoveries = 2, .losses = 4 },
		add_many_to_one,
		check_goodput,
	},
	{
		"tail",
		"ping",
		"one small SEND at a time at 1% loss",
		{ .op = TRAFFIC_SEND,
		  .loss_ppm = PPM_PER_PERCENT,
		  .nodes = 2,
		  .size = MOUSE_SIZE,
		  .depth = 1,
		  .messages = 20000 },
		{ .recoveries = 2 },
		add_only_mice,
		check_tail,
	},
	{
		"incast",
		"incast",
		"64 nodes write to one, or are read by it",
		{ .nodes = 65,
		  .size = 64 * KIB,
		  .depth = 4,
		  .warm_up_us = 5000,
		  .duration_us = 25000 },
		{ .ops = 2, .ecns = 2 },
		add_many_to_one,
		check_full_and_fair,
	},
	{
		"scale",
		"permutation",
		"each of 1,000 nodes writes to another",
		{ .ecn = true,
		  .nodes = 1000,
		  .size = 16 * KIB,
		  .depth = 16,
		  .warm_up_us = 1000,
		  .duration_us = 500,
		  .sample_us = 50 },
		{ 0 },
		add_permutation,
		check_full_and_fair,
	},
	{
		"scale",
		"many-to-one",
		"999 nodes write to one",
		{ .nodes = 1000,
		  .size = 16 * KIB,
		  .depth = 2,
		  .warm_up_us = 20000,
		  .duration_us = 80000,
		  .sample_us = 500 },
		{ .ecns = 2 },
		add_many_to_one,
		NULL,
	},
	{
		"mice",
		"same-port",
		"small SENDs leave by the port of a bulk transfer",
		{ .nodes = 2, .size = MIB, .depth = 4, .warm_up_us = 1000, .duration_us = 10000 },
		{ .ops = 2 },
		add_mouse_beside_bulk,
		check_mice,
	},
	{
		"mice",
		"same-switch",
		"small SENDs share a switch port with four bulk senders",
		{ .nodes = 6,
		  .size = 64 * KIB,
		  .depth = 8,
		  .warm_up_us = 5000,
		  .duration_us = 15000 },
		{ .ecns = 2 },
		add_mouse_among_senders,
		check_mice,
	},
	{
		"mice",
		"sizes",
		"four QPs of one port, with messages of 1 KiB to 1 MiB",
		{ .nodes = 2, .depth = 4, .warm_up_us = 1000, .duration_us = 15000 },
		{ 0 },
		add_mixed_sizes,
		check_full_and_fair,
	},
};

const unsigned int nb_layouts = RTE_DIM(layouts);
