/* SPDX-License-Identifier: BSD-3-Clause */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "command.h"
#include "input.h"
#include "loop.h"

#define UTF8_BOM "\xef\xbb\xbf"

/* A pipe may keep us waiting, and peers need answers meanwhile. */
static ssize_t
read_while_polling(void *cookie, char *buffer, size_t size)
{
	const int *fd = cookie;

	if (loop_until_readable(*fd) != 0) {
		errno = EINTR;
		return -1;
	}
	return read(*fd, buffer, size);
}

/* Runs what lies between two LFs, which is several lines if they end in a lone CR. */
static int
run_lines(char *text, const char *place, unsigned int *number)
{
	int result = 0;

	if (strncmp(text, UTF8_BOM, strlen(UTF8_BOM)) == 0)
		text += strlen(UTF8_BOM);
	text[strcspn(text, "\n")] = '\0';
	do
		result = command_run_line(strsep(&text, "\r"), place, ++*number);
	while (result == 0 && !quit_requested && text != NULL && *text != '\0');
	return result;
}

static int
run_stream(FILE *stream, const char *place)
{
	unsigned int number = 0;
	char *text = NULL;
	size_t room = 0;
	int result = 0;

	while (result == 0 && !quit_requested && loop_signal() == 0) {
		ssize_t length = getline(&text, &room, stream);

		if (ferror(stream)) {
			warn("cannot read %s", place);
			result = -EIO;
		} else if (length < 0) {
			break;
		} else if (strlen(text) != (size_t)length) {
			warnx("%s:%u: a NUL byte; save the script as UTF-8 text, not UTF-16", place,
			      number + 1);
			result = -EILSEQ;
		} else {
			result = run_lines(text, place, &number);
		}
	}
	free(text);
	return result;
}

int
script_run(const char *path)
{
	bool is_stdin = strcmp(path, "-") == 0;
	int fd = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY);
	FILE *stream;
	int result;

	if (fd < 0) {
		warn("cannot open %s", path);
		return -ENOENT;
	}
	stream = fopencookie(&fd, "r", (cookie_io_functions_t){ .read = read_while_polling });
	if (stream == NULL)
		err(EXIT_FAILURE, "cannot read %s", path);
	result = run_stream(stream, is_stdin ? "stdin" : path);
	fclose(stream);
	close(fd);
	return result;
}
