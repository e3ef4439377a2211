/* SPDX-License-Identifier: BSD-3-Clause */
/* Commands about the shell itself, and those that work on any object. */

#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "loop.h"
#include "words.h"

#define USAGE_WIDTH 36

static void
explain_param(const struct param *param)
{
	bool takes_value = param_is_option(param) && param->words != switch_words;
	int width = say("  %s%s", param->name, takes_value ? "=" : "");

	say("%*s %s", RTE_MAX(20 - width, 0), "", param->help);
	if (param->words != NULL && param->words != switch_words && param->words != errno_words) {
		say(param->parse == parse_flags ? "; none, or a list of" : "; one of");
		for (const struct word *word = param->words; word->name != NULL; word++)
			say(" %s", word->name);
	}
	if (param->preset != NULL)
		say(" (default %s)", param->preset);
	say("\n");
}

static int
help(const struct args *args)
{
	char **words = args->rest;
	const struct command *command = words != NULL ? command_find(&words) : NULL;
	bool any = false;

	if (command != NULL) {
		command_say_usage(command);
		say("\n  %s\n", command->summary);
		for (const struct param *param = command->params; param->name != NULL; param++)
			explain_param(param);
		return 0;
	}
	while ((command = command_next(command)) != NULL) {
		if (words == NULL || command_starts_with(command, words[0])) {
			int width = command_say_usage(command);

			say("%*s  %s\n", RTE_MAX(USAGE_WIDTH - width, 0), "", command->summary);
			any = true;
		}
	}
	if (words != NULL && !any)
		return FAIL(EINVAL, "no command starts with '%s'", words[0]);
	say("'help COMMAND' explains a command and its options.\n");
	return 0;
}

static int
quit(const struct args *args __rte_unused)
{
	quit_requested = true;
	return 0;
}

static int
echo(const struct args *args)
{
	for (char **word = args->rest; word != NULL && *word != NULL; word++)
		say("%s%s", word == args->rest ? "" : " ", *word);
	say("\n");
	return 0;
}

static int
sleep_polling(const struct args *args)
{
	int result = loop_until(NULL, NULL, arg(args, "SECONDS")->number);

	return result == -ETIMEDOUT ? 0 : result;
}

static int
show(const struct args *args)
{
	struct object *object;

	if (arg_given(args, "[NAME]"))
		return object_announce(arg(args, "[NAME]")->object);
	TAILQ_FOREACH(object, &objects, link)
		if (object->whole == NULL)
			object_show(object);
	return 0;
}

static int
destroy(const struct args *args)
{
	return object_destroy(arg(args, "NAME")->object);
}

static int
expect_error(const struct args *args)
{
	const struct value *expected = arg(args, "ERRNO");
	int result = command_run(args->rest);
	const char *failure;

	if (result == 0)
		return FAIL(EPROTO, "expected %s, but the command worked", expected->text);
	failure = report_take(result);
	if ((uint64_t)-result != expected->number)
		return FAIL(EPROTO, "expected %s, but got: %s", expected->text, failure);
	say("failed as expected: %s\n", failure);
	return 0;
}

static int
expect_output(const struct args *args)
{
	const char *expected = arg(args, "TEXT")->text;
	FILE *outer = report_stream, *inner;
	char *output;
	size_t length;
	int result;

	inner = open_memstream(&output, &length);
	if (inner == NULL)
		return -errno;
	report_stream = inner;
	result = command_run(args->rest);
	report_stream = outer;
	fclose(inner);
	say("%s", output);
	if (result == 0 && strstr(output, expected) == NULL)
		result = FAIL(EPROTO, "the command did not print '%s'", expected);
	free(output);
	return result;
}

const struct command shell_commands[] = {
	{ "help", "list the commands, or explain one", help,
	  PARAMS({ "[COMMAND]", "a command, or its first word", REST }) },
	{ "quit", "leave", quit, NO_PARAMS },
	{ "echo", "print the words", echo, PARAMS({ "[WORDS]", "what to print", REST }) },
	{ "sleep", "let the devices work for a time", sleep_polling,
	  PARAMS({ "SECONDS", "such as 2, 0.5 or 20ms", SECONDS }) },
	{ "show", "show an object, or all of them", show,
	  PARAMS({ "[NAME]", "any object", OBJECT(NULL) }) },
	{ "destroy", "destroy an object; a device or context takes its contents along", destroy,
	  PARAMS({ "NAME", "any object", OBJECT(NULL) }) },
	{ "expect error", "run a command that must fail", expect_error,
	  PARAMS({ "ERRNO", "how it must fail, such as EBUSY", CHOICE(errno_words) },
		 { "COMMAND", "the command", REST }) },
	{ "expect output", "run a command that must print a text", expect_output,
	  PARAMS({ "TEXT", "what its output must contain", TEXT },
		 { "COMMAND", "the command", REST }) },
	{ 0 },
};
