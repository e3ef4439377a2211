/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef VERBS_GATE_H
#define VERBS_GATE_H

/* Into the device and out again: the part of progress.c that every post and poll has inline. */

#include <rte_lcore.h>

#include "front.h"
#include "lock.h"

enum verbs_thread_state {
	VERBS_AWAKE,
	VERBS_STANDING_BACK,
	VERBS_ON_LINK
};

extern struct verbs_gate {
	struct verbs_mutex lock;
	struct roce_worker *worker;
	unsigned int holder_lcore;
	bool holder_is_shielded; /* from a cancellation that it allows */
	uint32_t calls;

	/* These are read without the lock. */
	_Atomic enum verbs_thread_state state;
	atomic_bool program_cancels;
} verbs_gate;

/* The rare halves of what follows. */
void verbs_gate_shield(void);
void verbs_gate_leave_sleeper(void);

static __rte_always_inline enum verbs_thread_state
verbs_gate_state(void)
{
	return atomic_load_explicit(&verbs_gate.state, memory_order_relaxed);
}

/* Only an lcore has a mempool cache. The pool is ours alone, so the lock's holder can be one. */
static __rte_always_inline void
verbs_gate_borrow_lcore(void)
{
	verbs_gate.holder_lcore = RTE_PER_LCORE(_lcore_id);
	RTE_PER_LCORE(_lcore_id) = 0;
}

static __rte_always_inline void
verbs_gate_unlock(void)
{
	RTE_PER_LCORE(_lcore_id) = verbs_gate.holder_lcore;
	if (unlikely(verbs_gate.holder_is_shielded)) {
		verbs_gate.holder_is_shielded = false;
		verbs_mutex_unlock(&verbs_gate.lock);
		pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
		return;
	}
	verbs_mutex_unlock(&verbs_gate.lock);
}

/* verbs_enter() without the start. */
static __rte_always_inline void
verbs_lock(void)
{
	verbs_mutex_lock(&verbs_gate.lock);
	verbs_gate_borrow_lcore();
	verbs_gate.calls++;
	if (unlikely(atomic_load_explicit(&verbs_gate.program_cancels, memory_order_relaxed)))
		verbs_gate_shield();
}

/* verbs_enter_context() for the data path. */
static __rte_always_inline int
verbs_enter_quickly(const struct ibv_context *context)
{
	if (unlikely(context->device != verbs_device || !verbs_is_started()))
		return verbs_enter_context(context);
	verbs_lock();
	return 0;
}

/* verbs_leave() for the data path, which has made progress and delivered events by itself. */
static __rte_always_inline void
verbs_leave_quickly(void)
{
	if (unlikely(verbs_gate_state() == VERBS_ON_LINK))
		verbs_gate_leave_sleeper();
	else
		verbs_gate_unlock();
}

#endif
