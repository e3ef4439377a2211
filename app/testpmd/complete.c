/* SPDX-License-Identifier: BSD-3-Clause */
#include "complete.h"

#include <string.h>
#include <strings.h>

#include "command.h"

#define LINE_SIZE 1024

struct search {
	const char *prefix;
	struct candidates *found;
};

static void
add(struct search *search, const char *word, const char *ending, const char *name, const char *help)
{
	struct candidates *found = search->found;
	struct candidate *candidate = &found->list[found->count];

	if (found->count == MAX_CANDIDATES)
		return;
	snprintf(candidate->text, sizeof(candidate->text), "%s%s", word, ending);
	snprintf(candidate->label, sizeof(candidate->label), "%-20s %s", name, help);
	/* Commands that share a first word are neighbours. */
	if (found->count == 0 || strcmp(candidate->text, candidate[-1].text) != 0)
		found->count++;
	found->typed = strlen(search->prefix);
}

static void
offer(struct search *search, const char *word, const char *ending, const char *help)
{
	if (strncasecmp(word, search->prefix, strlen(search->prefix)) == 0)
		add(search, word, ending, word, help);
}

static void
offer_commands(struct search *search, char **words)
{
	for (const struct command *command = NULL; (command = command_next(command)) != NULL;) {
		const char *second = strchr(command->name, ' ');
		char first[NAME_SIZE];

		snprintf(first, sizeof(first), "%.*s", (int)strcspn(command->name, " "),
			 command->name);
		if (words[0] == NULL)
			offer(search, first, " ", second == NULL ? command->summary : "...");
		else if (words[1] == NULL && second != NULL && strcmp(first, words[0]) == 0)
			offer(search, second + 1, " ", command->summary);
	}
}

static void
offer_values(struct search *search, const struct param *param)
{
	const char *comma = strrchr(search->prefix, ',');
	bool is_memory = param->parse == parse_memory;
	bool is_list = is_memory || param->parse == parse_flags;
	struct object *object;

	if (is_list && comma != NULL)
		search->prefix = comma + 1;
	for (const struct word *word = param->words; word != NULL && word->name != NULL; word++)
		offer(search, word->name, is_list ? "" : " ", "");
	TAILQ_FOREACH(object, &objects, link) {
		/* A part is found by the name of its whole, which is shorter. */
		if (object->whole != NULL && strchr(search->prefix, '.') == NULL)
			continue;
		if (is_memory ? object->span.has_key || object->span.host != NULL
			      : (param->parse == parse_object || param->kind != NULL) &&
					object_as(object, param->kind))
			offer(search, object->name, is_list ? "" : " ", object->kind->noun);
	}
	if (search->found->count == 0 && search->prefix[0] == '\0')
		add(search, "", "", param->name, param->help);
}

static void
offer_words(struct search *search, char **words)
{
	const struct command *command = command_find(&words);
	const char *equals = strchr(search->prefix, '=');
	const struct param *params, *next;
	unsigned int position = 0;

	if (command == NULL) {
		offer_commands(search, words);
		return;
	}
	params = command->params;
	for (; *words != NULL && params[position].parse != parse_rest; words++)
		params_match(params, *words, &position);
	next = &params[position];
	if (next->parse == parse_rest) {
		offer_words(search, words);
	} else if (equals != NULL) {
		const struct param *option = params_find_option(params, search->prefix);

		search->prefix = equals + 1;
		if (option != NULL)
			offer_values(search, option);
	} else if (next->name != NULL) {
		if (!param_is_option(next))
			offer_values(search, next);
		/* Options are offered once nothing is missing. */
		if (param_is_option(next) || next->name[0] == '[')
			for (; next->name != NULL; next++)
				if (param_is_option(next))
					offer(search, next->name,
					      next->words == switch_words ? " " : "=", next->help);
	}
}

void
complete_line(const char *line, struct candidates *candidates)
{
	const char *space = strrchr(line, ' ');
	struct search search = { space != NULL ? space + 1 : line, candidates };
	char whole_words[LINE_SIZE], *words[MAX_WORDS + 1];

	candidates->count = 0;
	snprintf(whole_words, sizeof(whole_words), "%.*s", (int)(search.prefix - line), line);
	if (command_split(whole_words, words) == 0)
		offer_words(&search, words);
	else
		report_take(0);
}
