/* SPDX-License-Identifier: BSD-3-Clause */
#include <err.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include <rte_ethdev.h>

#include <app_eal.h>
#include <impair_option.h>

#include "command.h"
#include "device.h"
#include "input.h"
#include "loop.h"

#define EXIT_USAGE 2
#define EXIT_SIGNAL_BASE 128
#define HELP_COLUMN 25

static const char usage[] =
	"Usage: roce-testpmd [EAL ARGUMENTS --] [OPTIONS]\n"
	"Creates RDMA objects and moves data between them, by command.\n"
	"\n"
	"  -c, --command COMMAND  run a command; may be repeated\n"
	"  -f, --file SCRIPT      run a file of commands, or stdin for -; may be repeated\n"
	"  -i, --interactive      go on to the prompt after those\n"
	"      --workers N        workers of each device (default 1)\n"
	"      --mtu N            largest IP packet of each port; 4200 carries path MTU 4096\n"
	"      --pfc LIST         priority flow control on each port, for priorities such as 3,4\n"
	"      --telemetry        answer dpdk-telemetry.py\n"
	"      --go-back-n        no selective recovery\n"
	"      --no-ecn           do not mark frames as ECN-capable\n";

static const char usage_end[] =
	"  -h, --help             show this; the command 'help' lists the commands\n"
	"      --version          show the version\n"
	"\n"
	"With no EAL arguments, dev0 (192.0.2.1, 2001:db8::1) and dev1 (192.0.2.2, 2001:db8::2)\n"
	"are joined in memory. With them, port N becomes devN, without an address.\n"
	"The first failure of a command from -c, -f or a pipe ends the run with status 1.\n";

static const char welcome[] = "Tab completes, ? explains, 'help' lists the commands. Try:\n"
			      "  traffic start t dev0 dev1 op=write size=64K\n"
			      "  traffic stop t\n";

/* A -c or a -f. */
struct source {
	bool is_file;
	const char *text;
};

struct options {
	struct source *sources;
	unsigned int nb_sources;
	bool interactive;
	bool telemetry;
	const char *workers;
	const char *mtu;
	const char *pfc; /* NULL if not given */
};

/* Returns an exit status, or -1 to go on. */
static int
parse_options(int argc, char **argv, struct options *options)
{
	static const struct option names[] = {
		{ "command", required_argument, NULL, 'c' },
		{ "file", required_argument, NULL, 'f' },
		{ "interactive", no_argument, NULL, 'i' },
		{ "workers", required_argument, NULL, 'w' },
		{ "mtu", required_argument, NULL, 'm' },
		{ "pfc", required_argument, NULL, 'p' },
		{ "telemetry", no_argument, NULL, 't' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'v' },
		{ "go-back-n", no_argument, NULL, 'g' },
		{ "no-ecn", no_argument, NULL, 'e' },
		ROCE_IMPAIR_LONG_OPTIONS('I') /* and the end: */
		{ 0 },
	};
	const char *problem;
	int letter, which;

	while ((letter = getopt_long(argc, argv, "c:f:ih", names, &which)) != -1) {
		switch (letter) {
		case 'c':
		case 'f':
			options->sources[options->nb_sources++] =
				(struct source){ letter == 'f', optarg };
			break;
		case 'i':
			options->interactive = true;
			break;
		case 'w':
			options->workers = optarg;
			break;
		case 'm':
			options->mtu = optarg;
			break;
		case 'p':
			options->pfc = optarg;
			break;
		case 't':
			options->telemetry = true;
			break;
		case 'g':
			device_defaults.features &= ~ROCE_FEATURE_SELECTIVE;
			break;
		case 'e':
			device_defaults.features &= ~ROCE_FEATURE_ECN;
			break;
		case 'I':
			problem = roce_impair_parse(&device_defaults.impair, names[which].name,
						    optarg);
			if (problem == NULL)
				break;
			warnx("--%s '%s' %s", names[which].name, optarg, problem);
			return EXIT_USAGE;
		case 'h':
			fputs(usage, stdout);
			roce_impair_print_usage(stdout, HELP_COLUMN);
			fputs(usage_end, stdout);
			return EXIT_SUCCESS;
		case 'v':
			puts("roce-testpmd " ROCE_VERSION);
			return EXIT_SUCCESS;
		default:
			warnx("EAL arguments go before '--'; see --help");
			return EXIT_USAGE;
		}
	}
	if (optind < argc) {
		warnx("unexpected '%s'; use -c 'COMMAND' or -f SCRIPT", argv[optind]);
		return EXIT_USAGE;
	}
	return -1;
}

static __rte_format_printf(1, 2) int run_silently(const char *format, ...)
{
	char line[256];
	va_list arguments;
	int result;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	report_stream = fopencookie(NULL, "w", (cookie_io_functions_t){ 0 });
	if (report_stream == NULL)
		err(EXIT_FAILURE, "cannot set up the devices");
	result = command_run_line(line, NULL, 0);
	fclose(report_stream);
	report_stream = stdout;
	return result;
}

static int
open_pair(const struct options *options)
{
	int result = run_silently("dev pair dev0 dev1 workers='%s' mtu='%s'", options->workers,
				  options->mtu);

	for (int i = 0; i < 2 && result == 0; i++) {
		result = run_silently("gid add dev%d 192.0.2.%d/24", i, i + 1);
		if (result == 0)
			result = run_silently("gid add dev%d 2001:db8::%d/64", i, i + 1);
	}
	return result;
}

static int
open_ports(const struct options *options)
{
	uint16_t port;

	if (rte_eth_dev_count_avail() == 0)
		warnx("DPDK found no port; 'dev pair A B' makes two devices without one");
	RTE_ETH_FOREACH_DEV(port) {
		int result = run_silently("dev open dev%u %u workers='%s' mtu='%s' pfc='%s'", port,
					  port, options->workers, options->mtu,
					  options->pfc != NULL ? options->pfc : "none");

		if (result != 0)
			return result;
	}
	return 0;
}

static int
run(const struct options *options, bool embedded)
{
	int result = embedded ? open_pair(options) : open_ports(options);
	unsigned int nb_commands = 0;

	for (unsigned int i = 0; result == 0 && i < options->nb_sources; i++) {
		const struct source *source = &options->sources[i];

		result = source->is_file ? script_run(source->text)
					 : command_run_line(source->text, "-c", ++nb_commands);
		if (quit_requested || loop_signal() != 0)
			return result;
	}
	if (result != 0 || (options->nb_sources > 0 && !options->interactive))
		return result;
	if (!isatty(STDIN_FILENO))
		return script_run("-");
	command_run_line("show", NULL, 0);
	if (embedded)
		fputs(welcome, stdout);
	return prompt_run();
}

static int
run_and_clean_up(const struct options *options, bool embedded)
{
	int result, cleanup;

	report_stream = stdout;
	loop_catch_signals();
	result = run(options, embedded);
	report_take(0);
	/* Peers may be owed an ACK. */
	loop_settle();
	cleanup = object_destroy_all();
	if ((fflush(stdout) != 0 || ferror(stdout)) && cleanup == 0)
		cleanup = FAIL(EIO, "some of the output could not be written");
	if (cleanup != 0)
		fprintf(stderr, "error: %s\n", report_take(cleanup));
	app_eal_stop();
	if (loop_signal() != 0)
		return EXIT_SIGNAL_BASE + loop_signal();
	return result == 0 && cleanup == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

int
main(int argc, char **argv)
{
	struct app_args args = app_args_split(argc, argv);
	struct options options = { .workers = "1", .mtu = "0" };
	int status;

	options.sources = calloc(argc, sizeof(*options.sources));
	if (options.sources == NULL)
		err(EXIT_FAILURE, "cannot read the options");
	status = parse_options(args.argc, args.argv, &options);
	args.telemetry = options.telemetry;
	if (status < 0 && options.pfc != NULL && args.eal_argc == 1) {
		warnx("--pfc needs a port; EAL arguments such as -a make ports");
		status = EXIT_USAGE;
	}
	if (status < 0 && app_eal_start(&args, 1) != 0)
		status = EXIT_FAILURE;
	if (status < 0)
		status = run_and_clean_up(&options, args.eal_argc == 1);
	free(options.sources);
	return status;
}
