/* SPDX-License-Identifier: BSD-3-Clause */
#include "command.h"

#include <ctype.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>

static const struct command *const topics[] = {
	/* `show qp` must be tried before `show`. */
	watch_commands, shell_commands,	 dev_commands,	counter_commands, addr_commands,
	mem_commands,	mr_commands,	 sig_commands,	cq_commands,	  qp_commands,
	srq_commands,	cm_commands,	 post_commands, traffic_commands, capture_commands,
	pcap_commands,	impair_commands,
};

bool quit_requested;

const struct command *
command_next(const struct command *command)
{
	bool passed = command == NULL;

	for (size_t i = 0; i < RTE_DIM(topics); i++) {
		for (const struct command *other = topics[i]; other->name != NULL; other++) {
			if (passed)
				return other;
			passed = other == command;
		}
	}
	return NULL;
}

bool
command_starts_with(const struct command *command, const char *word)
{
	size_t length = strcspn(command->name, " ");

	return strlen(word) == length && memcmp(command->name, word, length) == 0;
}

const struct command *
command_find(char ***words)
{
	const struct command *command = NULL;
	char **word = *words;

	while (word[0] != NULL && (command = command_next(command)) != NULL) {
		const char *second = strchr(command->name, ' ');

		if (command_starts_with(command, word[0]) &&
		    (second == NULL || (word[1] != NULL && strcmp(second + 1, word[1]) == 0))) {
			*words += second == NULL ? 1 : 2;
			break;
		}
	}
	return command;
}

int
command_split(char *line, char *words[MAX_WORDS + 1])
{
	for (unsigned int count = 0;; count++) {
		char quote = '\0', *to;

		while (isspace((unsigned char)*line))
			line++;
		words[count] = NULL;
		if (*line == '\0' || *line == '#')
			return 0;
		if (count == MAX_WORDS)
			return FAIL(E2BIG, "more than %d words", MAX_WORDS);
		words[count] = to = line;
		for (; *line != '\0' && (quote != '\0' || !isspace((unsigned char)*line)); line++) {
			if (*line == quote)
				quote = '\0';
			else if (quote == '\0' && (*line == '"' || *line == '\''))
				quote = *line;
			else
				*to++ = *line;
		}
		if (quote != '\0')
			return FAIL(EINVAL, "a %c is not closed", quote);
		if (*line != '\0')
			line++;
		*to = '\0';
	}
}

static int
refuse_command(char **words)
{
	for (const struct command *command = NULL; (command = command_next(command)) != NULL;)
		if (command_starts_with(command, words[0]))
			return FAIL(EINVAL,
				    "there is no command '%s%s%s'; 'help %s' lists those there are",
				    words[0], words[1] ? " " : "", words[1] ? words[1] : "",
				    words[0]);
	return FAIL(EINVAL, "there is no command '%s'; 'help' lists those there are", words[0]);
}

int
command_run(char **words)
{
	const struct command *command = command_find(&words);
	struct args args;
	int result;

	if (command == NULL)
		return words[0] == NULL ? 0 : refuse_command(words);
	result = args_parse(&args, command->params, words);
	return result != 0 ? result : command->run(&args);
}

int
command_run_line(const char *line, const char *place, unsigned int number)
{
	char *words[MAX_WORDS + 1];
	char *copy = strdup(line);
	int result;

	if (copy == NULL)
		err(EXIT_FAILURE, "cannot copy a line");
	result = command_split(copy, words);
	if (result == 0)
		result = command_run(words);
	free(copy);
	fflush(stdout);
	if (result != 0 && place != NULL)
		fprintf(stderr, "%s:%u: %s\n", place, number, line);
	if (result != 0)
		fprintf(stderr, "error: %s\n", report_take(result));
	return result;
}

int
command_say_usage(const struct command *command)
{
	int width = say("%s", command->name);

	for (const struct param *param = command->params; param->name != NULL; param++)
		if (!param_is_option(param))
			width += say(" %s", param->name);
	return width;
}
