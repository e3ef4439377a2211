/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef VERBS_FILES_HOOK_H
#define VERBS_FILES_HOOK_H

/* Taking the place of the C library's functions. */

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "runtime.h"

_Static_assert(sizeof(long) == sizeof(off64_t), "a call and its 64-bit twin must take one layout");

/*
 * Begins the definition of a hook. Its C name differs from its symbol, because the C library's
 * headers rename and wrap these functions.
 */
#define HOOK(type, name, ...)                                      \
	VERBS_EXPORT type hook_##name(__VA_ARGS__) __asm__(#name); \
	static void *_Atomic next_##name;                          \
	type hook_##name(__VA_ARGS__)

/* The function that a hook hides. */
#define NEXT(name) ((__typeof__(hook_##name) *)hook_next(&next_##name, #name))

static inline void *
hook_next(void *_Atomic *cache, const char *name)
{
	void *function = atomic_load_explicit(cache, memory_order_relaxed);

	if (function == NULL) {
		function = dlsym(RTLD_NEXT, name);
		atomic_store_explicit(cache, function, memory_order_relaxed);
	}
	return function;
}

/* From a result or a negative errno to the C library's convention. */
static inline ssize_t
hook_result(ssize_t result)
{
	if (result >= 0)
		return result;
	errno = (int)-result;
	return -1;
}

#endif
