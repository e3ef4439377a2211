/* SPDX-License-Identifier: BSD-3-Clause */
#include <sched.h>

#include "common/alloc.h"
#include "common/guard.h"

/* Longer than a poll takes. */
#define SPINS_BEFORE_YIELD 1000

int
roce_guard_init(struct roce_guard *guard, unsigned int nb_workers)
{
	guard->readers = roce_zalloc(rte_rcu_qsbr_get_memsize(nb_workers), "RCU state");
	if (guard->readers == NULL)
		return -ENOMEM;
	rte_rcu_qsbr_init(guard->readers, nb_workers);
	for (unsigned int worker = 0; worker < nb_workers; worker++)
		rte_rcu_qsbr_thread_register(guard->readers, worker);
	pthread_mutex_init(&guard->lock, NULL);
	return 0;
}

void
roce_guard_fini(struct roce_guard *guard)
{
	if (guard->readers != NULL)
		pthread_mutex_destroy(&guard->lock);
	free(guard->readers);
}

void
roce_guard_wait(struct roce_guard *guard)
{
	uint64_t token;

	/* Pairs with the fence of a worker coming online: one of the two sees the other's store. */
	rte_atomic_thread_fence(__ATOMIC_SEQ_CST);
	token = rte_rcu_qsbr_start(guard->readers);
	/* rte_rcu_qsbr_synchronize() would spin away the CPU that a preempted worker needs. */
	for (unsigned int spins = 0; !rte_rcu_qsbr_check(guard->readers, token, false); spins++) {
		if (spins < SPINS_BEFORE_YIELD)
			rte_pause();
		else
			sched_yield();
	}
}
