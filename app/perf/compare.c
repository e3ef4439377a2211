/* SPDX-License-Identifier: BSD-3-Clause */
#include "compare.h"

#include <stdio.h>
#include <unistd.h>

#include "report.h"

#define SMALL_MESSAGE 256 /* Up to here, messages a second say more than bits. */
#define NB_STATES STATE_DISTURBED /* Those in which pairs are kept. */

enum side {
	SIDE_TEST,
	SIDE_BASELINE,
	NB_SIDES,
};

/* The pairs of samples that were taken in one state. */
struct pairs {
	size_t count;
	double figures[NB_SIDES][MAX_PAIRS];
	double ratios[MAX_PAIRS];
	double c2c_ns[MAX_PAIRS];
};

static const char *const baseline_names[] = {
	[BASELINE_RAW] = "raw", [BASELINE_RC] = "rc", [BASELINE_PLAIN] = "plain"
};

static struct workload
baseline_of(const struct workload *load, enum baseline baseline)
{
	struct workload plain = *load;

	plain.service = SERVICE_RC;
	plain.srq = false;
	plain.guard = GUARD_NONE;
	if (baseline == BASELINE_RC)
		return plain;
	if (baseline == BASELINE_PLAIN)
		return (struct workload){ .op = load->op,
					  .size = load->size,
					  .empty = load->empty,
					  .mtu = load->mtu,
					  .latency = load->latency,
					  .workers = load->workers != 0 };
	return (struct workload){ .op = OP_RAW,
				  .empty = load->size == 0,
				  .footprint = load->footprint,
				  .size = load->size,
				  .mtu = load->mtu,
				  .offset = load->offset,
				  .latency = load->latency };
}

static const char *
unit_of(const struct workload *load)
{
	return load->latency ? "ns" : load->size <= SMALL_MESSAGE ? "Mop/s" : "Gb/s";
}

static double
figure_of(const struct sample *sample)
{
	if (sample->load.latency)
		return sample->rtt_ns;
	return sample->load.size <= SMALL_MESSAGE ? sample->mops : sample->gbps;
}

static void
keep_if_alike(struct pairs by_state[NB_STATES], const struct sample samples[NB_SIDES])
{
	const struct sample *test = &samples[SIDE_TEST], *baseline = &samples[SIDE_BASELINE];
	struct pairs *pairs = by_state + test->state;

	if (test->state == STATE_DISTURBED || baseline->state != test->state)
		return;
	pairs->figures[SIDE_TEST][pairs->count] = figure_of(test);
	pairs->figures[SIDE_BASELINE][pairs->count] = figure_of(baseline);
	pairs->ratios[pairs->count] = figure_of(test) / figure_of(baseline);
	pairs->c2c_ns[pairs->count++] = test->c2c_ns[0];
}

/* A terminal's line is rewritten; a log gets none. An empty title clears it. */
static void
show_progress(const char *title, size_t percent)
{
	if (!isatty(STDERR_FILENO))
		return;
	fputs("\r\033[K", stderr);
	if (*title != '\0')
		fprintf(stderr, "%3zu%% %s", percent, title);
}

static double
median(double *values, size_t count)
{
	return quantile(values, count, 0.5);
}

static void
print_json(const struct rig *rig, const struct comparison *comparison,
	   struct pairs by_state[NB_STATES])
{
	report_json_start(rig, &comparison->load);
	printf(",\"against\":\"%s\",\"unit\":\"%s\",\"target\":%g",
	       baseline_names[comparison->baseline], unit_of(&comparison->load),
	       comparison->target);
	for (enum state state = 0; state < NB_STATES; state++) {
		struct pairs *pairs = &by_state[state];

		/* Taking the medians sorts the figures, which parts the pairs. */
		printf(",\"%s\":{\"samples\":[", state_names[state]);
		for (size_t i = 0; i < pairs->count; i++)
			printf("%s[%.6g,%.6g]", i > 0 ? "," : "", pairs->figures[SIDE_TEST][i],
			       pairs->figures[SIDE_BASELINE][i]);
		printf("],\"pairs\":%zu,\"test\":%.6g,\"baseline\":%.6g,\"ratio\":%.4g,"
		       "\"c2c_ns\":%.0f}",
		       pairs->count, median(pairs->figures[SIDE_TEST], pairs->count),
		       median(pairs->figures[SIDE_BASELINE], pairs->count),
		       median(pairs->ratios, pairs->count), median(pairs->c2c_ns, pairs->count));
	}
	puts("}");
}

static void
print_row(const struct comparison *comparison, enum state state, struct pairs *pairs)
{
	const struct workload *load = &comparison->load;
	double ratio = median(pairs->ratios, pairs->count);
	bool met = load->latency ? ratio <= comparison->target : ratio >= comparison->target;

	printf("%-*s %-5s %5zu %8.1f %8.1f %-5s %-5s %5.2f", TITLE_WIDTH, workload_title(load),
	       state_names[state], pairs->count, median(pairs->figures[SIDE_TEST], pairs->count),
	       median(pairs->figures[SIDE_BASELINE], pairs->count),
	       baseline_names[comparison->baseline], unit_of(load), ratio);
	if (comparison->target != 0 && state == STATE_NEAR)
		printf("  %s %.2f %s", load->latency ? "<=" : ">=", comparison->target,
		       met ? "met" : "missed");
	putchar('\n');
}

static void
print_rows(const struct comparison *comparison, struct pairs by_state[NB_STATES])
{
	for (enum state state = 0; state < NB_STATES; state++)
		if (by_state[state].count > 0)
			print_row(comparison, state, &by_state[state]);
	if (by_state[STATE_NEAR].count + by_state[STATE_FAR].count == 0)
		printf("%-*s every pair was disturbed: is the machine busy?\n", TITLE_WIDTH,
		       workload_title(&comparison->load));
}

static struct sample
take_side(struct rig *rig, const struct comparison *comparison, enum side side, uint64_t until)
{
	struct sampling how = { .seek_near_until = until };
	struct workload load = comparison->load;

	if (side == SIDE_BASELINE) {
		load = rig_resolve(rig, baseline_of(&load, comparison->baseline));
		how.plain_network = comparison->baseline == BASELINE_PLAIN;
	}
	return sample_take(rig, &load, how);
}

/* The near state may not last for a pair, so each side waits for it and tries again alone. */
static void
seek_near_pairs(struct rig *rig, const struct comparison *comparison,
		struct pairs by_state[NB_STATES])
{
	const uint64_t until = rte_rdtsc() + ms_to_cycles(rig->options->seek_near);
	struct sample samples[NB_SIDES];
	enum side side = SIDE_TEST;

	while (by_state[STATE_NEAR].count < rig->options->pairs && rte_rdtsc() < until) {
		samples[side] = take_side(rig, comparison, side, until);
		if (samples[side].state != STATE_NEAR)
			continue;
		if (side == SIDE_BASELINE)
			keep_if_alike(by_state, samples);
		side = (side + 1) % NB_SIDES;
	}
}

void
compare_workloads(struct rig *rig, const struct comparison *comparisons, size_t count)
{
	static struct pairs by_state[NB_STATES];
	const size_t rounds = rig->options->pairs;

	for (size_t i = 0; i < count; i++) {
		struct comparison comparison = comparisons[i];

		comparison.load = rig_resolve(rig, comparison.load);
		if (i == 0 && !rig->options->json) {
			report_rig(rig);
			printf("%-*s %-5s %5s %8s %14s %-5s %5s  %s\n", TITLE_WIDTH, "test",
			       "state", "pairs", "result", "baseline", "unit", "ratio", "target");
		}
		by_state[STATE_NEAR].count = by_state[STATE_FAR].count = 0;
		for (size_t round = 0; round < rounds; round++) {
			struct sample samples[NB_SIDES] = { 0 };

			show_progress(workload_title(&comparison.load),
				      100 * (i * rounds + round) / (count * rounds));
			/* Each side goes first in every other round. */
			for (size_t turn = round; turn < round + NB_SIDES; turn++)
				samples[turn % NB_SIDES] =
					take_side(rig, &comparison, turn % NB_SIDES, 0);
			keep_if_alike(by_state, samples);
		}
		seek_near_pairs(rig, &comparison, by_state);
		show_progress("", 0);
		if (rig->options->json)
			print_json(rig, &comparison, by_state);
		else
			print_rows(&comparison, by_state);
	}
}
