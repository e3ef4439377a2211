/* SPDX-License-Identifier: BSD-3-Clause */

/* roce-netsim's command line, and its sweeps. */

#include <err.h>
#include <getopt.h>
#include <inttypes.h>

#include <impair_option.h>

#include "app_parse.h"
#include "netsim.h"
#include "support/eal.h"

#define AT(field) offsetof(struct params, field)

/* An option that sets a field of struct params, in place of the layout's value or sweep. */
static const struct setting {
	const char *name;
	size_t offset;
	uint64_t usual, min, max;
	const char *help;
	const char *const *words;
} settings[] = {
	{ "op", AT(op), .help = "write, read or send", .words = op_names },
	{ "recovery", AT(recovery), .help = "selective or go-back-n", .words = recovery_names },
	{ "ecn", AT(ecn), .help = "whether the switch marks: on or off", .words = switch_names },
	{ "loss", AT(loss_ppm), .help = "percent of frames lost, each way" },
	{ "nodes", AT(nodes), 0, 2, VNET_MAX_NODES, .help = "nodes on the switch" },
	{ "size", AT(size), 0, 1, 1 << 26, .help = "bytes of a message" },
	{ "depth", AT(depth), 0, 1, 1024, .help = "messages that a flow keeps outstanding" },
	{ "messages", AT(messages), 0, 0, UINT32_MAX, .help = "of each flow; 0 to run by time" },
	{ "warm-up-us", AT(warm_up_us), 0, 0, UINT32_MAX, .help = "time before measuring" },
	{ "duration-us", AT(duration_us), 10000, 1, UINT32_MAX, .help = "time measured" },
	{ "rate-mbps", AT(rate_mbps), 25000, 10, 1600000, .help = "of every port" },
	{ "delay-us", AT(delay_us), 10, 1, 1000000, .help = "one way" },
	{ "mtu", AT(mtu), 1024, 256, 4096, .help = "the path MTU" },
	{ "buffer", AT(buffer), 512 << 10, 8192, 1 << 30, .help = "bytes of a switch port" },
	{ "tx-queue", AT(tx_queue), 128, 1, 65536, .help = "frames of a node's transmit queue" },
	{ "kmin", AT(kmin), 100000, 0, 1 << 30, .help = "queued bytes where marking starts" },
	{ "kmax", AT(kmax), 400000, 1, 1 << 30, .help = "queued bytes from which all are marked" },
	{ "pmax", AT(pmax), 20, 0, 100, .help = "percent marked just below kmax" },
	{ "timeout", AT(timeout), 14, 0, 31, .help = "the QPs' ACK timeout, 4.096 us x 2^N" },
	{ "pool", AT(pool), 8191, 64, 32768, .help = "mbufs that the nodes share" },
	{ "seed", AT(seed), 1, 0, UINT64_MAX, .help = "of every random choice" },
	{ "sample-us", AT(sample_us), 100, 1, 1000000, .help = "between samples of a series" },
};

enum {
	OPT_CHECK = RTE_DIM(settings) + 'z',
	OPT_CSV,
	OPT_COUNTERS,
	OPT_SERIES,
	OPT_FLOWS,
	OPT_HELP,
};

static const struct option other_options[] = {
	{ "check", no_argument, NULL, OPT_CHECK },
	{ "csv", no_argument, NULL, OPT_CSV },
	{ "counters", no_argument, NULL, OPT_COUNTERS },
	{ "series", required_argument, NULL, OPT_SERIES },
	{ "flows", required_argument, NULL, OPT_FLOWS },
	{ "help", no_argument, NULL, OPT_HELP },
	{ 0 },
};

static struct params chosen, is_chosen;
static struct output output;
static bool checking;

static uint64_t *
field(struct params *params, const struct setting *setting)
{
	return RTE_PTR_ADD(params, setting->offset);
}

static void
print_help(void)
{
	puts("usage: roce-netsim [OPTION]... SCENARIO|LAYOUT...\n\nScenarios and their layouts:");
	for (unsigned int i = 0; i < nb_layouts; i++)
		printf("  %-7s %-12s %s\n", layouts[i].scenario, layouts[i].name,
		       layouts[i].summary);
	puts("\n  --check          exit with 1 if a trial misses its target\n"
	     "  --csv            print CSV, with every counter\n"
	     "  --counters       list the counters that moved under each row\n"
	     "  --series FILE    write the queue and each flow's goodput over time, as CSV\n"
	     "  --flows FILE     write each flow's goodput, as CSV\n\n"
	     "Each of these replaces the layout's own value, or its sweep:");
	for (const struct setting *s = settings; s < settings + RTE_DIM(settings); s++) {
		printf("  --%-14s %s", s->name, s->help);
		if (s->usual != 0)
			printf(" (usually %" PRIu64 ")", s->usual);
		putchar('\n');
	}
}

static uint64_t
parse_loss(const char *text)
{
	struct roce_impair_conf conf = { 0 };
	const char *problem = roce_impair_parse(&conf, "loss", text);

	if (problem != NULL)
		errx(2, "--loss '%s' %s", text, problem);
	return llround(conf.loss_pct * PPM_PER_PERCENT);
}

static uint64_t
parse_setting(const struct setting *setting, const char *text)
{
	uint64_t value;

	if (setting->offset == AT(loss_ppm))
		return parse_loss(text);
	if (setting->words != NULL) {
		for (value = 0; setting->words[value] != NULL; value++)
			if (strcmp(text, setting->words[value]) == 0)
				return value;
		errx(2, "--%s cannot be '%s' (%s)", setting->name, text, setting->help);
	}
	if (app_parse_size(text, setting->min, setting->max, &value) < 0)
		errx(2, "--%s needs a number from %" PRIu64 " to %" PRIu64 ", not '%s'",
		     setting->name, setting->min, setting->max, text);
	if (setting->offset == AT(mtu) && !rte_is_power_of_2(value))
		errx(2, "--mtu needs a power of two, not '%s'", text);
	return value;
}

static FILE *
create_file(const char *path)
{
	FILE *file = fopen(path, "w");

	if (file == NULL)
		err(2, "cannot write %s", path);
	return file;
}

static void
close_file(FILE *file, const char *what)
{
	if (file != NULL && (ferror(file) || fclose(file) != 0))
		err(1, "cannot write %s", what);
}

static void
parse_options(int argc, char **argv)
{
	struct option options[RTE_DIM(settings) + RTE_DIM(other_options)];
	int option, index;

	for (unsigned int i = 0; i < RTE_DIM(settings); i++)
		options[i] = (struct option){ settings[i].name, required_argument, NULL, 'z' + i };
	memcpy(&options[RTE_DIM(settings)], other_options, sizeof(other_options));
	while ((option = getopt_long(argc, argv, "", options, &index)) != -1) {
		switch (option) {
		case OPT_CHECK:
			checking = true;
			break;
		case OPT_CSV:
			output.csv = true;
			break;
		case OPT_COUNTERS:
			output.counters = true;
			break;
		case OPT_SERIES:
			output.series = create_file(optarg);
			break;
		case OPT_FLOWS:
			output.flows = create_file(optarg);
			break;
		case OPT_HELP:
			print_help();
			exit(0);
		case '?':
			errx(2, "see --help");
		default:
			*field(&chosen, &settings[index]) = parse_setting(&settings[index], optarg);
			*field(&is_chosen, &settings[index]) = true;
		}
	}
}

static struct params
params_of(const struct layout *layout)
{
	struct params params = layout->params;

	if (is_chosen.duration_us)
		params.messages = 0;
	for (const struct setting *s = settings; s < settings + RTE_DIM(settings); s++) {
		if (*field(&is_chosen, s))
			*field(&params, s) = *field(&chosen, s);
		else if (*field(&params, s) == 0)
			*field(&params, s) = s->usual;
	}
	return params;
}

/* Takes one digit off a combination's number, if this value is swept. */
static void
sweep(uint64_t *value, bool fixed, unsigned int count, unsigned int *combination)
{
	if (fixed || count == 0)
		return;
	*value = *combination % count;
	*combination /= count;
}

/* Returns false past the last combination. */
static bool
combine(struct params *params, struct sweep counts, unsigned int combination)
{
	static const uint64_t losses_ppm[] = { 0, 1000, 10000, 100000 };
	uint64_t loss = RTE_DIM(losses_ppm);

	sweep(&loss, is_chosen.loss_ppm, counts.losses, &combination);
	if (loss < RTE_DIM(losses_ppm))
		params->loss_ppm = losses_ppm[loss];
	sweep(&params->ecn, is_chosen.ecn, counts.ecns, &combination);
	sweep(&params->recovery, is_chosen.recovery, counts.recoveries, &combination);
	sweep(&params->op, is_chosen.op, counts.ops, &combination);
	return combination == 0;
}

static bool
run_layout(const struct layout *layout)
{
	struct params params = params_of(layout);
	bool passed = true;

	for (unsigned int i = 0; combine(&params, layout->sweep, i); i++) {
		struct trial trial = { .layout = layout, .params = params };

		trial_run(&trial, &output);
		if (checking && !scenario_check(&trial))
			passed = false;
	}
	return passed;
}

static bool
is_called(const struct layout *layout, const char *name)
{
	return strcmp(name, layout->scenario) == 0 || strcmp(name, layout->name) == 0;
}

static void
check_name(const char *name)
{
	for (unsigned int i = 0; i < nb_layouts; i++)
		if (is_called(&layouts[i], name))
			return;
	errx(2, "there is no scenario or layout '%s': see --help", name);
}

int
main(int argc, char **argv)
{
	bool passed = true;

	parse_options(argc, argv);
	if (optind == argc)
		errx(2, "name a scenario: see --help");
	argv += optind;
	for (char **name = argv; *name != NULL; name++)
		check_name(*name);
	/* Outside a test case, cmocka would otherwise exit without its message. */
	setenv("CMOCKA_TEST_ABORT", "1", 1);
	test_eal_init();
	report_headings(&output);
	for (char **name = argv; *name != NULL; name++)
		for (unsigned int i = 0; i < nb_layouts; i++)
			if (is_called(&layouts[i], *name))
				passed &= run_layout(&layouts[i]);
	close_file(output.series, "the series");
	close_file(output.flows, "the flows");
	return !passed;
}
