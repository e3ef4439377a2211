/* SPDX-License-Identifier: BSD-3-Clause */
/* librte_cmdline's line editor is used without its parser, whose tokens have a fixed order. */
#define ALLOW_EXPERIMENTAL_API

#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include <cmdline_rdline.h>

#include "command.h"
#include "complete.h"
#include "input.h"
#include "loop.h"

#define PROMPT "roce> "
#define EDITOR_LINE_MAX 512 /* The editor drops what is typed beyond this. */

/* What the editor's completion callback is asked for, and what it answers. */
enum {
	ASKED_BY_TAB = 0
};
enum {
	ANSWER_NOTHING,
	ANSWER_LIST_ITEM,
	ANSWER_INSERT
};

struct prompt {
	struct termios original;
	bool saw_non_ascii; /* The editor drops such bytes. */
	struct candidates candidates;
};

static int
write_char(struct rdline *editor __rte_unused, char c)
{
	return putchar(c);
}

/* Ctrl-C clears the line while editing, and interrupts while a command runs. */
static void
set_terminal(const struct prompt *prompt, bool editing)
{
	struct termios mode = prompt->original;

	mode.c_lflag &= ~(ICANON | ECHO | (editing ? ISIG : 0));
	mode.c_cc[VMIN] = 1;
	mode.c_cc[VTIME] = 0;
	tcsetattr(STDIN_FILENO, TCSANOW, &mode);
}

static void
run_line(struct rdline *editor, const char *buffer, unsigned int size __rte_unused)
{
	struct prompt *prompt = rdline_get_opaque(editor);
	const char *last = rdline_get_history_item(editor, 0);
	char line[EDITOR_LINE_MAX + 1];

	snprintf(line, sizeof(line), "%.*s", (int)strcspn(buffer, "\n"), buffer);
	if (line[0] != '\0' && (last == NULL || strcmp(last, line) != 0))
		rdline_add_history(editor, buffer);
	if (prompt->saw_non_ascii || strlen(line) == EDITOR_LINE_MAX) {
		printf("error: the prompt takes under %d ASCII characters; -c and -f take any\n",
		       EDITOR_LINE_MAX);
		return;
	}
	set_terminal(prompt, false);
	command_run_line(line, NULL, 0);
	set_terminal(prompt, true);
	loop_resume();
}

static size_t
shared_length(const struct candidates *candidates)
{
	const char *first = candidates->list[0].text;
	size_t length = strlen(first);

	for (unsigned int i = 1; i < candidates->count; i++)
		while (strncmp(first, candidates->list[i].text, length) != 0)
			length--;
	return length;
}

/* `state` is 0 for Tab or -1 for '?', and then counts the items listed so far. */
static int
complete(struct rdline *editor, const char *line, char *answer, unsigned int room, int *state)
{
	struct prompt *prompt = rdline_get_opaque(editor);
	struct candidates *candidates = &prompt->candidates;

	if (*state <= 0) {
		size_t shared;

		complete_line(line, candidates);
		shared = candidates->count > 0 ? shared_length(candidates) : 0;
		if (*state == ASKED_BY_TAB && shared > candidates->typed) {
			snprintf(answer, room, "%.*s", (int)(shared - candidates->typed),
				 candidates->list[0].text + candidates->typed);
			return ANSWER_INSERT;
		}
		*state = 0;
	}
	if ((unsigned int)*state == candidates->count)
		return ANSWER_NOTHING;
	snprintf(answer, room, "%s", candidates->list[(*state)++].label);
	return ANSWER_LIST_ITEM;
}

static void
edit(struct prompt *prompt, struct rdline *editor)
{
	unsigned char c;

	rdline_newline(editor, PROMPT);
	while (loop_until_readable(STDIN_FILENO) == 0 && read(STDIN_FILENO, &c, 1) == 1) {
		int outcome = rdline_char_in(editor, c);

		if (quit_requested)
			return;
		if (outcome == RDLINE_RES_EOF)
			break;
		if (outcome == RDLINE_RES_VALIDATED)
			rdline_newline(editor, PROMPT);
		if (outcome == RDLINE_RES_VALIDATED || c == prompt->original.c_cc[VINTR])
			prompt->saw_non_ascii = false;
		else if (c & 0x80)
			prompt->saw_non_ascii = true;
	}
	putchar('\n');
}

int
prompt_run(void)
{
	static struct prompt prompt;
	struct rdline *editor = rdline_new(write_char, run_line, complete, &prompt);

	if (editor == NULL || tcgetattr(STDIN_FILENO, &prompt.original) != 0)
		err(EXIT_FAILURE, "cannot set up the terminal");
	set_terminal(&prompt, true);
	edit(&prompt, editor);
	tcsetattr(STDIN_FILENO, TCSANOW, &prompt.original);
	rdline_free(editor);
	return 0;
}
