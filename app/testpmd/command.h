/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TESTPMD_COMMAND_H
#define TESTPMD_COMMAND_H

/* The table of commands. To add a topic, write cmd_TOPIC.c and list it here and in command.c. */

#include "args.h"
#include "report.h"

#define MAX_WORDS 64

/* A list of these ends with an empty one. */
struct command {
	const char *name; /* One word or two. */
	const char *summary;
	/* Returns 0 or a negative errno. */
	int (*run)(const struct args *args);
	const struct param *params;
};

#define NO_PARAMS ((const struct param[]){ { 0 } })

extern const struct command shell_commands[], dev_commands[], counter_commands[], addr_commands[];
extern const struct command mem_commands[], mr_commands[], sig_commands[], cq_commands[],
	qp_commands[];
extern const struct command watch_commands[];
extern const struct command srq_commands[], cm_commands[], post_commands[], traffic_commands[],
	capture_commands[], pcap_commands[], impair_commands[];

/* Set by `quit`. */
extern bool quit_requested;

/* Walks over all commands: NULL gives the first, and the last gives NULL. */
const struct command *command_next(const struct command *command);

/* The command that `words` starts with, or NULL. Advances `words` past its name. */
const struct command *command_find(char ***words);

/* Whether the first word of a command's name is `word`. */
bool command_starts_with(const struct command *command, const char *word);

/* Cuts `line` into words, in place, minding quotes and comments. Ends `words` with NULL. */
int command_split(char *line, char *words[MAX_WORDS + 1]);

int command_run(char **words);

/* Splits a line and runs it. A failure is told on stderr, after `place` and the line if given. */
int command_run_line(const char *line, const char *place, unsigned int number);

/* Prints "name POSITIONAL..." without a newline, and returns its width. */
int command_say_usage(const struct command *command);

#endif
