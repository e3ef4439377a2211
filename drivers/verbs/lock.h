/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef VERBS_LOCK_H
#define VERBS_LOCK_H

/*
 * A sleeping lock whose release is a plain store. A mutex's is an atomic exchange, which waits for
 * the frames just written to reach another core. The price is that a release can miss a waiter
 * that arrives at the same moment, so waiters sleep only briefly.
 */

#include <errno.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <rte_branch_prediction.h>
#include <rte_common.h>

#define VERBS_LOCK_NAP_NS 1000000

struct verbs_mutex {
	atomic_uint held;
	atomic_uint waiters;
};

static inline bool
verbs_mutex_try(struct verbs_mutex *mutex)
{
	return atomic_exchange_explicit(&mutex->held, 1, memory_order_acquire) == 0;
}

static inline bool
verbs_mutex_is_held(const struct verbs_mutex *mutex)
{
	return atomic_load_explicit(&mutex->held, memory_order_relaxed) != 0;
}

static inline bool
verbs_mutex_is_wanted(const struct verbs_mutex *mutex)
{
	return atomic_load_explicit(&mutex->waiters, memory_order_relaxed) != 0;
}

static inline __rte_cold void
verbs_mutex_futex(struct verbs_mutex *mutex, int operation)
{
	int error = errno;

	syscall(SYS_futex, &mutex->held, operation, 1,
		&(struct timespec){ .tv_nsec = VERBS_LOCK_NAP_NS });
	errno = error;
}

/* Sleeps once, until the lock may be free, and tries it. */
static inline bool
verbs_mutex_retry(struct verbs_mutex *mutex)
{
	bool taken;

	mutex->waiters++;
	verbs_mutex_futex(mutex, FUTEX_WAIT_PRIVATE);
	taken = verbs_mutex_try(mutex);
	mutex->waiters--;
	return taken;
}

static inline __rte_cold void
verbs_mutex_await(struct verbs_mutex *mutex)
{
	while (!verbs_mutex_retry(mutex))
		;
}

static inline void
verbs_mutex_lock(struct verbs_mutex *mutex)
{
	if (unlikely(!verbs_mutex_try(mutex)))
		verbs_mutex_await(mutex);
}

static inline void
verbs_mutex_unlock(struct verbs_mutex *mutex)
{
	atomic_store_explicit(&mutex->held, 0, memory_order_release);
	if (unlikely(verbs_mutex_is_wanted(mutex)))
		verbs_mutex_futex(mutex, FUTEX_WAKE_PRIVATE);
}

#endif
