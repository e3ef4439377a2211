/* SPDX-License-Identifier: BSD-3-Clause */
#include "options.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>

#include <impair_option.h>

#include "app_parse.h"
#include "fail.h"
#include "ports.h"

#define USAGE_ERROR(...) errx(EXIT_USAGE, __VA_ARGS__)

#define IN(mode) (1U << MODE_##mode)
#define COMPARING (IN(VS_RAW) | IN(VS_PLAIN) | IN(BENCH))
#define ONE_TEST_HERE (IN(SINGLE) | IN(VS_RAW) | IN(VS_PLAIN))
#define ONE_TEST (ONE_TEST_HERE | IN(CLIENT))
#define ONE_PROCESS (ONE_TEST_HERE | IN(DEMO) | IN(BENCH))
#define OWN_PORT (IN(SERVER) | IN(CLIENT))
#define MEASURING (ONE_PROCESS | IN(CLIENT))
#define ALWAYS (ONE_PROCESS | OWN_PORT)

#define FIELD(name) .field = offsetof(struct options, name)
#define SWITCH(name) .kind = KIND_SWITCH, FIELD(name)
#define NUMBER(name, low, high) .kind = KIND_NUMBER, FIELD(name), .min = (low), .max = (high)
#define CHOICE(name, list) .kind = KIND_CHOICE, FIELD(name), .choices = (list)
#define ADDRESS(name) .kind = KIND_ADDRESS, FIELD(name)
#define IMPAIRMENT(name, word, help, modes) \
	{ name, help, modes, .kind = KIND_IMPAIRMENT, .argument = (word) },

enum kind {
	KIND_NONE,
	KIND_SWITCH,
	KIND_NUMBER,
	KIND_CHOICE,
	KIND_ADDRESS,
	KIND_IMPAIRMENT,
	KIND_HELP,
	KIND_VERSION,
};

struct setting {
	const char *name;
	const char *help;
	unsigned int modes; /* Where it applies. */
	enum mode selects; /* Unless it is MODE_SINGLE. */
	enum kind kind;
	size_t field;
	uint64_t min, max;
	const char *const *choices;
	const char *argument;
};

const char *const link_names[] = {
	[LINK_RING] = "ring", [LINK_MEMIF] = "memif", [LINK_LOCAL] = "local", NULL
};

static const struct setting settings[] = {
	{ "op", "the operation (write)", ONE_TEST, CHOICE(load.op, op_names) },
	{ "qp", "the QP type (rc)", ONE_TEST, CHOICE(load.service, service_names) },
	{ "size", "bytes of a message; K, M and G multiply (64K)", ONE_TEST,
	  NUMBER(load.size, 0, ROCE_MAX_MSG_SIZE) },
	{ "mtu", "the path MTU, 256 to 4096 (the port's)", ONE_TEST | IN(SERVER),
	  NUMBER(load.mtu, 256, 4096) },
	{ "latency", "time round trips, one at a time", ONE_TEST, SWITCH(load.latency) },
	{ "depth", "operations in flight on a QP (up to 256)", ONE_TEST,
	  NUMBER(load.depth, 1, MAX_DEPTH) },
	{ "qps", "QPs that take turns (1)", ONE_TEST, NUMBER(load.qps, 1, MAX_QPS) },
	{ "sges", "SGEs of a message (1)", ONE_TEST, NUMBER(load.sges, 1, ROCE_MAX_SGE) },
	{ "offset", "bytes from a page boundary to the buffers (0)", ONE_TEST,
	  NUMBER(load.offset, 0, MAX_OFFSET) },
	{ "footprint", "bytes of buffers that messages rotate through (up to 1M)", ONE_TEST,
	  NUMBER(load.footprint, 1, MAX_FOOTPRINT) },
	{ "objects", "QPs or regions that create and register hold (1000)", ONE_TEST_HERE,
	  NUMBER(load.objects, 1, MAX_OBJECTS) },
	{ "rate-limit", "megabits a second that a QP may send (no limit)", ONE_TEST,
	  NUMBER(load.rate_limit, 1, MAX_RATE_LIMIT) },
	{ "ack-timeout", "resend after 4.096 us times 2^N (to suit the link)", ONE_TEST,
	  NUMBER(load.ack_timeout, 1, MAX_ACK_TIMEOUT) },
	{ "workers", "cores that each run both ends of a flow", ONE_TEST_HERE,
	  NUMBER(load.workers, 1, ROCE_MAX_WORKERS) },
	{ "bidirectional", "run a flow each way", ONE_TEST_HERE, SWITCH(load.bidirectional) },
	{ "srq", "receive from a shared queue", ONE_TEST, SWITCH(load.srq) },
	{ "cm", "connect the QPs through the connection manager", ONE_TEST, SWITCH(load.cm) },
	{ "sig", "guard each 512 bytes on the wire (none)", ONE_TEST,
	  CHOICE(load.guard, guard_names) },
	{ "link", "the ports that join the two ends (ring)", ONE_PROCESS,
	  CHOICE(link, link_names) },
	{ "cores", "1: both ends on one core; 2: one each (2)", ONE_PROCESS, NUMBER(cores, 1, 2) },
	{ "ipv6", "join the two ends by IPv6", ONE_PROCESS, SWITCH(network.ipv6) },
	{ "vlan", "the VLAN ID (none)", ALWAYS, NUMBER(network.vlan, 1, 4094) },
	{ "go-back-n", "recover from loss as a standard peer does", ALWAYS,
	  SWITCH(network.go_back_n) },
	{ "no-ecn", "do not mark frames as ECN-capable", ALWAYS, SWITCH(network.no_ecn) },
	{ "ms", "milliseconds of one timed run (500)", MEASURING, NUMBER(ms, 1, 3600000) },
	{ "json", "print one line of JSON for each result", MEASURING, SWITCH(json) },
	{ "timeout", "seconds to wait for a silent peer (10)", ALWAYS, NUMBER(timeout, 1, 3600) },
	{ "demo", "run each operation briefly", IN(DEMO), .selects = MODE_DEMO },
	{ "bench", "compare a set of tests with their baselines", IN(BENCH),
	  .selects = MODE_BENCH },
	{ "vs-raw", "compare this test with the ceiling", IN(VS_RAW), .selects = MODE_VS_RAW },
	{ "vs-plain", "compare this test with its plain case", IN(VS_PLAIN),
	  .selects = MODE_VS_PLAIN },
	{ "pairs", "pairs of samples in a comparison (21)", COMPARING,
	  NUMBER(pairs, 1, MAX_PAIRS) },
	{ "seek-near", "then try for as many near pairs, for N ms (0)", COMPARING,
	  NUMBER(seek_near, 0, 3600000) },
	{ "server", "serve one client on a port", IN(SERVER), .selects = MODE_SERVER },
	{ "client", "test against the server at this address", IN(CLIENT), .selects = MODE_CLIENT,
	  ADDRESS(server) },
	{ "address", "this end's address, with its /PREFIX", OWN_PORT, ADDRESS(address) },
	{ "gateway", "the router to other networks (none)", OWN_PORT, ADDRESS(gateway) },
	{ "port", "the DPDK port (0)", OWN_PORT, NUMBER(port, 0, RTE_MAX_ETHPORTS - 1) },
	{ "telemetry", "answer dpdk-telemetry.py", ALWAYS, SWITCH(telemetry) },
	{ "help", "print this", ALWAYS, .kind = KIND_HELP },
	{ "version", "print the version", ALWAYS, .kind = KIND_VERSION },
	ROCE_IMPAIR_OPTIONS(IMPAIRMENT, ALWAYS)
};

/* What follows the option's name; empty if nothing does. */
static const char *
argument_of(const struct setting *setting)
{
	static char text[128];
	int length = 0;

	if (setting->argument != NULL)
		return setting->argument;
	if (setting->kind != KIND_CHOICE)
		return setting->kind == KIND_NUMBER    ? "N"
		       : setting->kind == KIND_ADDRESS ? "ADDRESS"
						       : "";
	for (const char *const *choice = setting->choices; *choice != NULL; choice++)
		length += sprintf(text + length, "%s%s", length > 0 ? "|" : "", *choice);
	return text;
}

static void
print_help(void)
{
	const int column = 27;

	puts("Usage: roce-perf [EAL ARGUMENTS --] [OPTIONS]\n\n"
	     "Times RDMA operations and verifies the bytes that they move. Without --server or\n"
	     "--client, both ends run in this process. Defaults are in parentheses.\n");
	for (size_t i = 0; i < RTE_DIM(settings); i++) {
		int width = printf("  --%s %s", settings[i].name, argument_of(&settings[i]));

		if (width >= column) {
			putchar('\n');
			width = 0;
		}
		printf("%*s%s\n", column - width, "", settings[i].help);
	}
}

static uint64_t
parse_choice(const struct setting *setting, const char *text)
{
	for (uint64_t i = 0; setting->choices[i] != NULL; i++)
		if (strcmp(setting->choices[i], text) == 0)
			return i;
	USAGE_ERROR("--%s takes %s, not '%s'", setting->name, argument_of(setting), text);
}

static void
apply(struct options *options, const struct setting *setting, const char *text)
{
	void *field = RTE_PTR_ADD(options, setting->field);
	const char *problem;

	if (setting->selects != MODE_SINGLE)
		options->mode = setting->selects;
	switch (setting->kind) {
	case KIND_NONE:
		break;
	case KIND_SWITCH:
		*(uint64_t *)field = true;
		break;
	case KIND_NUMBER:
		if (app_parse_size(text, setting->min, setting->max, field) != 0)
			USAGE_ERROR("--%s takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'",
				    setting->name, setting->min, setting->max, text);
		break;
	case KIND_CHOICE:
		*(uint64_t *)field = parse_choice(setting, text);
		break;
	case KIND_ADDRESS:
		if (roce_gid_parse(text, field) != 0)
			USAGE_ERROR("--%s takes an IPv4 or IPv6 address, not '%s'", setting->name,
				    text);
		break;
	case KIND_IMPAIRMENT:
		problem = roce_impair_parse(&options->network.impairment, setting->name, text);
		if (problem != NULL)
			USAGE_ERROR("--%s '%s' %s", setting->name, text, problem);
		break;
	case KIND_HELP:
		print_help();
		exit(EXIT_SUCCESS);
	case KIND_VERSION:
		puts("roce-perf " ROCE_VERSION);
		exit(EXIT_SUCCESS);
	}
}

static void
refuse_misplaced(const struct setting *setting, enum mode mode)
{
	for (size_t i = 0; i < RTE_DIM(settings) && mode != MODE_SINGLE; i++)
		if (settings[i].selects == mode)
			USAGE_ERROR("--%s does not go with --%s", setting->name, settings[i].name);
	USAGE_ERROR("--%s needs %s", setting->name,
		    setting->modes == OWN_PORT ? "--server or --client"
					       : "--bench or --vs-raw or --vs-plain");
}

bool
address_is_given(const struct roce_gid_attr *address)
{
	return address->gid.global.subnet_prefix != 0 || address->gid.global.interface_id != 0;
}

static void
choose_cores(struct options *options)
{
	const struct workload *load = &options->load;
	uint64_t needed = load->workers != 0 ? load->workers : 2;

	if (!workload_has_crew(load))
		return;
	if (options->cores != 0 && options->cores != needed)
		USAGE_ERROR(
			"--workers and --bidirectional choose the cores, so they take no --cores");
	if (load->workers > 1 && options->link != LINK_RING)
		USAGE_ERROR("--workers needs a queue for each: --link ring");
	options->cores = needed;
	options->network.workers = load->workers;
}

static void
finish(struct options *options)
{
	bool compares = 1U << options->mode & COMPARING;

	if ((1U << options->mode & OWN_PORT) && !address_is_given(&options->address))
		USAGE_ERROR("--server and --client need --address, the address of this end");
	if (options->load.op == OP_RAW && options->link == LINK_LOCAL)
		USAGE_ERROR("--op raw needs ports: --link ring or memif");
	if (options->load.op == OP_RAW && options->mode != MODE_SINGLE)
		USAGE_ERROR("--op raw does not go with --client, --vs-raw or --vs-plain");
	if (options->load.op == OP_RAW && roce_impair_is_wanted(&options->network.impairment))
		USAGE_ERROR("--op raw recovers from nothing, so its link cannot be impaired");
	if (options->load.mtu != 0 && !rte_is_power_of_2(options->load.mtu))
		USAGE_ERROR("--mtu takes 256, 512, 1024, 2048 or 4096");
	choose_cores(options);
	if (options->ms == 0)
		options->ms = compares ? 10 : options->mode == MODE_DEMO ? 100 : 500;
}

void
options_parse(struct options *options, int argc, char **argv)
{
	struct option known[RTE_DIM(settings) + 1] = { 0 };
	bool given[RTE_DIM(settings)] = { 0 };
	int found;

	*options = (struct options){ .pairs = 21, .timeout = 10 };
	for (size_t i = 0; i < RTE_DIM(settings); i++)
		known[i] = (struct option){ settings[i].name, *argument_of(&settings[i]) != '\0',
					    NULL, i };
	while ((found = getopt_long(argc, argv, "", known, NULL)) != -1) {
		if (found == '?')
			USAGE_ERROR("try --help; EAL arguments go before --");
		apply(options, &settings[found], optarg);
		given[found] = true;
		if (settings[found].field == offsetof(struct options, load.size))
			options->load.empty = options->load.size == 0;
	}
	if (optind < argc)
		USAGE_ERROR("unexpected argument '%s'; try --help", argv[optind]);
	for (size_t i = 0; i < RTE_DIM(settings); i++)
		if (given[i] && !(settings[i].modes & 1U << options->mode))
			refuse_misplaced(&settings[i], options->mode);
	finish(options);
}
