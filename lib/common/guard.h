/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_COMMON_GUARD_H
#define ROCE_COMMON_GUARD_H

#include <pthread.h>

#include <rte_rcu_qsbr.h>

/*
 * Guards a device's shared tables. Workers read them with no lock, between roce_guard_enter() and
 * roce_guard_leave(). Writers take the lock, and may wait for the readers while they hold it: so
 * a worker leaves before it takes the lock.
 */
struct roce_guard {
	pthread_mutex_t lock;
	struct rte_rcu_qsbr *readers;
};

int roce_guard_init(struct roce_guard *guard, unsigned int nb_workers);
void roce_guard_fini(struct roce_guard *guard);

static inline void
roce_guard_enter(struct roce_guard *guard, unsigned int worker)
{
	rte_rcu_qsbr_thread_online(guard->readers, worker);
}

static inline void
roce_guard_leave(struct roce_guard *guard, unsigned int worker)
{
	rte_rcu_qsbr_thread_offline(guard->readers, worker);
}

static inline void
roce_guard_lock(struct roce_guard *guard)
{
	pthread_mutex_lock(&guard->lock);
}

static inline void
roce_guard_unlock(struct roce_guard *guard)
{
	pthread_mutex_unlock(&guard->lock);
}

/* Returns once no worker can still see what was unpublished before the call. */
void roce_guard_wait(struct roce_guard *guard);

#endif
