/* SPDX-License-Identifier: BSD-3-Clause */
/* Hooks that open, write and close. */

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "files/hook.h"
#include "files/tree.h"
#include "ucma/descriptor.h"

HOOK(ssize_t, write, int fd, const void *buffer, size_t size)
{
	if (ucma_owns(fd))
		return hook_result(ucma_write(fd, buffer, size));
	return NEXT(write)(fd, buffer, size);
}

HOOK(int, close, int fd)
{
	if (ucma_owns(fd))
		ucma_release(fd);
	return NEXT(close)(fd);
}

static int
open_text(const char *text, int flags)
{
	const struct iovec line[] = { { (void *)text, strlen(text) }, { "\n", 1 } };
	int fd;

	if ((flags & O_ACCMODE) != O_RDONLY)
		return (int)hook_result(-EACCES);
	fd = memfd_create("sysfs", flags & O_CLOEXEC ? MFD_CLOEXEC : 0);
	if (fd >= 0 && pwritev(fd, line, RTE_DIM(line), 0) < 0) {
		NEXT(close)(fd);
		return -1;
	}
	return fd;
}

/* Folders are read by opendir(), and verbs do not go through their device file. */
static int
open_node(const struct tree_node *node, int flags)
{
	if (node->kind == TREE_TEXT)
		return open_text(node->text, flags);
	return (int)hook_result(strcmp(node->path, UCMA_PATH) == 0 ? ucma_open() : -EOPNOTSUPP);
}

static mode_t
mode_argument(int flags, va_list rest)
{
	return (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
}

/* The arguments are those that the hidden function takes before the mode. */
#define OPEN_WITH_MODE(name, ...)                                              \
	{                                                                      \
		struct tree_node node;                                         \
		va_list rest;                                                  \
		mode_t mode;                                                   \
                                                                               \
		va_start(rest, flags);                                         \
		mode = mode_argument(flags, rest);                             \
		va_end(rest);                                                  \
		return tree_find(path, &node) ? open_node(&node, flags)        \
					      : NEXT(name)(__VA_ARGS__, mode); \
	}

#define HOOK_OPEN(name) \
	HOOK(int, name, const char *path, int flags, ...) OPEN_WITH_MODE(name, path, flags)

#define HOOK_OPENAT(name)                                         \
	HOOK(int, name, int at, const char *path, int flags, ...) \
	OPEN_WITH_MODE(name, at, path, flags)

/* What _FORTIFY_SOURCE makes of an open() whose flags are not a constant. */
#define HOOK_CHECKED_OPEN(name)                                                                    \
	HOOK(int, name, const char *path, int flags)                                               \
	{                                                                                          \
		struct tree_node node;                                                             \
                                                                                                   \
		return tree_find(path, &node) ? open_node(&node, flags) : NEXT(name)(path, flags); \
	}

static FILE *
open_stream(const struct tree_node *node, const char *mode)
{
	int fd = open_node(node, O_CLOEXEC | (mode[0] == 'r' ? O_RDONLY : O_WRONLY));
	FILE *stream = fd < 0 ? NULL : fdopen(fd, mode);

	if (fd >= 0 && stream == NULL)
		hook_close(fd);
	return stream;
}

#define HOOK_FOPEN(name)                                                                           \
	HOOK(FILE *, name, const char *path, const char *mode)                                     \
	{                                                                                          \
		struct tree_node node;                                                             \
                                                                                                   \
		return tree_find(path, &node) ? open_stream(&node, mode) : NEXT(name)(path, mode); \
	}

HOOK_OPEN(open)
HOOK_OPEN(open64)
HOOK_OPENAT(openat)
HOOK_OPENAT(openat64)
HOOK_CHECKED_OPEN(__open_2)
HOOK_CHECKED_OPEN(__open64_2)
HOOK_FOPEN(fopen)
HOOK_FOPEN(fopen64)

/* dlsym() is not safe in a signal handler, where these may be called first. */
RTE_INIT(find_signal_safe_calls)
{
	(void)NEXT(write);
	(void)NEXT(close);
	(void)NEXT(open);
	(void)NEXT(open64);
}
