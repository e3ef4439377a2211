/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef VERBS_FRONT_H
#define VERBS_FRONT_H

/* What every libibverbs call does: tell whose object it has, lock, and report as libibverbs. */

#include <stdlib.h>

#include "common/log.h"
#include "runtime.h"

/* The header wraps these in inline functions, which call what this library defines. */
#undef ibv_query_port
#undef ibv_reg_mr
#undef ibv_reg_mr_iova

/* This process's device. The one that a forked child inherited is to it as if unplugged. */
extern struct ibv_device *verbs_device;

/* Whether a device is that one or an inherited one, and so none of the real library's. */
bool verbs_is_ours(const struct ibv_device *device);

/* In a forked child, replaces the device with one that has no contexts. False without memory. */
bool verbs_device_renew(void);

/* The real libibverbs' function of that name, or NULL. */
void *verbs_real(const char *name);

#define VERBS_REAL(function) ((typeof(&(function)))verbs_real(#function))

/* Leaves a call on another device's context to the real library. */
#define VERBS_PASS_FOREIGN(context, function, ...)                \
	do {                                                      \
		if (!verbs_is_ours((context)->device))            \
			return VERBS_REAL(function)(__VA_ARGS__); \
	} while (0)

/* 0, or -EIO for a context that came through fork(). */
static __rte_always_inline int
verbs_check_context(const struct ibv_context *context)
{
	if (unlikely(context->device != verbs_device))
		return ROCE_REFUSE(EIO, "a forked child cannot use its parent's objects");
	return 0;
}

/* verbs_enter(), for a call on a context or on one of its objects. */
static __rte_always_inline int
verbs_enter_context(const struct ibv_context *context)
{
	return verbs_check_context(context) != 0 ? -EIO : verbs_enter();
}

/* A handle ties an object to its address and its context, as the kernel's tie it to a file. */
#define VERBS_HANDLE(object) ((uint32_t)(((uintptr_t)(object) ^ (uintptr_t)(object)->context) >> 4))
#define VERBS_STAMP(object) ((object)->handle = VERBS_HANDLE(object))

/* 0, or -ENOENT for an object that was copied, overwritten or given another context. */
#define VERBS_CHECK(object)                       \
	((object)->handle == VERBS_HANDLE(object) \
		 ? 0                              \
		 : ROCE_REFUSE(ENOENT, "%s is not a live object of its context", #object))

/* VERBS_LOCKED(), for a call on an object that must pass that check. */
#define VERBS_LOCKED_ON(object, call) \
	(VERBS_CHECK(object) != 0 ? -ENOENT : VERBS_LOCKED((object)->context, call))

/* Turns 0 or a negative errno into what most calls return, and sets errno. */
static inline int
verbs_status(int result)
{
	if (likely(result >= 0))
		return 0;
	errno = result == -ENOSPC ? ENOMEM : -result;
	return errno;
}

/* The same for a call that fails with NULL. */
static inline void *
verbs_fail(int result)
{
	verbs_status(result);
	return NULL;
}

/* Makes a call for a context, under the lock. It gives 0 or a negative errno. */
#define VERBS_LOCKED(context, call)                               \
	({                                                        \
		int locked_result = verbs_enter_context(context); \
		if (locked_result == 0) {                         \
			locked_result = (call);                   \
			verbs_leave();                            \
		}                                                 \
		locked_result;                                    \
	})

/* Stores a new native object, and gives 0 or a negative errno. */
#define VERBS_MAKE(field, call) (((field) = (call)) != NULL ? 0 : -rte_errno)

/* Ends a call that creates: `object` is at the start of an allocation, which a failure frees. */
static inline void *
verbs_created(void *object, int result)
{
	if (result == 0)
		return object;
	free(object);
	return verbs_fail(result);
}

/* Ends a call that destroys such an object. */
static inline int
verbs_destroyed(void *object, int result)
{
	if (result == 0)
		free(object);
	return verbs_status(result);
}

#endif
