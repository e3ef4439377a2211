/* SPDX-License-Identifier: BSD-3-Clause */
/* Hooks that ask what a file is. Programs built before glibc 2.33 call the __xstat forms. */

#include <fcntl.h>
#include <sys/stat.h>

#include "files/hook.h"
#include "files/tree.h"
#include "ucma/descriptor.h"

#define HOOK_STAT(name)                                         \
	HOOK(int, name, const char *path, struct stat *status)  \
	{                                                       \
		return NEXT(name)(tree_stand_in(path), status); \
	}

#define HOOK_XSTAT(name)                                                    \
	HOOK(int, name, int version, const char *path, struct stat *status) \
	{                                                                   \
		return NEXT(name)(version, tree_stand_in(path), status);    \
	}

#define HOOK_STATAT(name)                                                         \
	HOOK(int, name, int at, const char *path, struct stat *status, int flags) \
	{                                                                         \
		return NEXT(name)(at, tree_stand_in(path), status, flags);        \
	}

HOOK_STAT(stat)
HOOK_STAT(stat64)
HOOK_STAT(lstat)
HOOK_STAT(lstat64)
HOOK_XSTAT(__xstat)
HOOK_XSTAT(__xstat64)
HOOK_XSTAT(__lxstat)
HOOK_XSTAT(__lxstat64)
HOOK_STATAT(fstatat)
HOOK_STATAT(fstatat64)

HOOK(int, statx, int at, const char *path, int flags, unsigned int mask, struct statx *status)
{
	return NEXT(statx)(at, tree_stand_in(path), flags, mask, status);
}

HOOK(int, access, const char *path, int mode)
{
	return NEXT(access)(tree_stand_in(path), mode);
}

/* librdmacm wants a character device and, where the kernel has its own, the same number. */
static int
disguise(int result, int fd, struct stat *status)
{
	struct stat kernel;

	if (result == 0 && ucma_owns(fd)) {
		status->st_mode = S_IFCHR | DEFFILEMODE;
		status->st_rdev = NEXT(stat)(UCMA_PATH, &kernel) == 0 ? kernel.st_rdev : 0;
	}
	return result;
}

#define HOOK_FSTAT(name)                                             \
	HOOK(int, name, int fd, struct stat *status)                 \
	{                                                            \
		return disguise(NEXT(name)(fd, status), fd, status); \
	}

#define HOOK_FXSTAT(name)                                                     \
	HOOK(int, name, int version, int fd, struct stat *status)             \
	{                                                                     \
		return disguise(NEXT(name)(version, fd, status), fd, status); \
	}

HOOK_FSTAT(fstat)
HOOK_FSTAT(fstat64)
HOOK_FXSTAT(__fxstat)
HOOK_FXSTAT(__fxstat64)
