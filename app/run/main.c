/* SPDX-License-Identifier: BSD-3-Clause */
/* roce-run: starts an unmodified libibverbs program with the front end preloaded. */

#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "settings.h"

/* As env(1) has them. */
#define EXIT_OWN_FAILURE 125
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

#define OPTION_WIDTH 16

static void
usage(FILE *out)
{
	fputs("usage: roce-run [OPTION...] PROGRAM [ARGUMENT...]\n\n"
	      "Runs a libibverbs program on a software RoCE device. With no options the device is\n"
	      "on your local link, at the next free address from 192.0.2.1.\n\n",
	      out);
	for (int i = 0; i < VERBS_NB_OPTIONS; i++) {
		const struct verbs_option_info *option = &verbs_options[i];

		fprintf(out, "  --%s %-*s%s\n", option->name,
			OPTION_WIDTH - (int)strlen(option->name),
			option->argument != NULL ? option->argument : "", option->help);
	}
	fputs("  --help, --version\n", out);
}

/* Sets a variable to `first`, then `separator` and `second` unless that is NULL. */
static void
set_variable(const char *name, const char *first, char separator, const char *second)
{
	char *joined = NULL;

	if ((second != NULL && asprintf(&joined, "%s%c%s", first, separator, second) < 0) ||
	    setenv(name, joined != NULL ? joined : first, 1) != 0)
		err(EXIT_OWN_FAILURE, "cannot set %s", name);
	free(joined);
}

static void
set_option(enum verbs_option id, const char *value)
{
	const struct verbs_option_info *option = &verbs_options[id];
	const struct verbs_variable variable = verbs_variable_of(id);
	const char *earlier = getenv(variable.name);
	char folder[PATH_MAX];

	if (earlier != NULL && !option->repeats)
		errx(EXIT_OWN_FAILURE, "--%s is given twice", option->name);
	if (earlier != NULL) {
		set_variable(variable.name, earlier, ',', value);
	} else if (id == VERBS_OPT_CAPTURE && value[0] != '/') {
		/* The program may change folder before it opens the device. */
		if (getcwd(folder, sizeof(folder)) == NULL)
			err(EXIT_OWN_FAILURE, "cannot find the current folder");
		set_variable(variable.name, folder, '/', value);
	} else {
		set_variable(variable.name, value, 0, NULL);
	}
}

static void
read_options(int argc, char **argv)
{
	struct option options[VERBS_NB_OPTIONS + 3] = {
		[VERBS_NB_OPTIONS] = { "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
	};
	int id;

	for (id = 0; id < VERBS_NB_OPTIONS; id++) {
		options[id] = (struct option){ verbs_options[id].name,
					       verbs_options[id].argument != NULL, NULL, id };
		unsetenv(verbs_variable_of(id).name);
	}
	while ((id = getopt_long(argc, argv, "+h", options, NULL)) != -1) {
		switch (id) {
		case 'h':
			usage(stdout);
			exit(EXIT_SUCCESS);
		case 'V':
			puts("roce-run " ROCE_VERSION);
			exit(EXIT_SUCCESS);
		case '?':
			errx(EXIT_OWN_FAILURE, "try --help");
		default:
			set_option(id, optarg != NULL ? optarg : "1");
		}
	}
}

/* The front end is found from where this program is: in the build folder, or as installed. */
static void
find_front_end(char path[PATH_MAX])
{
	static const char *const places[] = { FRONT_END_BUILT, FRONT_END_INSTALLED };
	char self[PATH_MAX], candidate[2 * PATH_MAX];
	const char *folder;

	if (realpath("/proc/self/exe", self) == NULL)
		err(EXIT_OWN_FAILURE, "/proc/self/exe");
	folder = dirname(self);
	for (size_t i = 0; i < RTE_DIM(places); i++) {
		snprintf(candidate, sizeof(candidate), "%s/%s", folder, places[i]);
		if (realpath(candidate, path) != NULL)
			return;
	}
	err(EXIT_OWN_FAILURE, "%s", candidate);
}

static void
preload(void)
{
	const char *others = getenv("LD_PRELOAD");
	char path[PATH_MAX];

	find_front_end(path);
	if (strpbrk(path, " :") != NULL)
		errx(EXIT_OWN_FAILURE, "cannot preload '%s': it has a space or a colon", path);
	/* Last, because a sanitizer or rsockets' preload must come first. */
	if (others == NULL)
		set_variable("LD_PRELOAD", path, 0, NULL);
	else if (strstr(others, path) == NULL)
		set_variable("LD_PRELOAD", others, ':', path);
}

int
main(int argc, char **argv)
{
	struct verbs_settings settings;

	read_options(argc, argv);
	if (optind == argc) {
		usage(stderr);
		return EXIT_OWN_FAILURE;
	}
	if (verbs_settings_read(&settings) < 0)
		return EXIT_OWN_FAILURE;
	preload();
	execvp(argv[optind], argv + optind);
	err(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "%s", argv[optind]);
}
