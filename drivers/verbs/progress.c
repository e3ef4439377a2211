/* SPDX-License-Identifier: BSD-3-Clause */
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/prctl.h>

#include <rte_pause.h>
#include <rte_time.h>

#include "events.h"
#include "progress.h"
#include "queue/worker.h"

#define US UINT64_C(1000)

/* The thread looks in at intervals that double for as long as the program keeps polling. */
#define FIRST_LOOK_NS (50 * US)
#define LAST_LOOK_NS (1000 * US)
#define CORE_LOOK_NS (4 * US) /* with a core of its own */
#define BUSY_EFFORT 8 /* between two looks, and at least one for every EFFORT_NS */
#define EFFORT_NS (8 * US)

/* It spins this long for the next frame, but only once the program has stopped calling. */
#define SPIN_NS (200 * US)
#define QUIET_NS (2000 * US)

#define REPLY_NS (30 * US) /* how long an ACK waits for the reply to a WRITE */
#define SERVICE_POLLS 256 /* idle polls between two turns of the services */
#define EXIT_NS (200000 * US)

/* A run of posts leaves in bursts, but its first at once, unless the last run was long. */
#define PROMPT_POSTS 2
#define POST_BURST 32
#define PENALTY_POSTS 4096 /* that leave at once, after a run was left waiting */

struct verbs_gate verbs_gate;

static struct progress {
	SLIST_HEAD(, verbs_service) services;
	uint32_t idle_polls;
	uint32_t run; /* posts since the last poll */
	uint32_t prompt; /* how many of them leave at once */
	uint32_t unsent; /* of their requests */
	uint32_t penalty;
	bool wrote; /* so the program may be spinning on memory for an answer */
	uint64_t wakes_at; /* while VERBS_ON_LINK */

	/* The thread reads these without the lock. */
	_Atomic uint32_t effort; /* the program's polls and the frames they took */
	_Atomic uint32_t effort_seen;
	atomic_bool stopping;

	struct roce_dev *dev;
	sem_t recall;
	pthread_t thread;
	bool has_core;
} progress;

#define LOAD(field) atomic_load_explicit(&progress.field, memory_order_relaxed)
#define STORE(field, value) atomic_store_explicit(&progress.field, value, memory_order_relaxed)

static void
set_state(enum verbs_thread_state state)
{
	atomic_store_explicit(&verbs_gate.state, state, memory_order_relaxed);
}

void
verbs_gate_shield(void)
{
	int before;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before);
	verbs_gate.holder_is_shielded = before == PTHREAD_CANCEL_ENABLE;
}

/*
 * Taking the lock waits out a holder that has no shield. It may never come free: it is kept after
 * the stop, and the caller may be a signal handler whose own thread has it.
 */
void
verbs_progress_expect_cancel(void)
{
	atomic_store_explicit(&verbs_gate.program_cancels, true, memory_order_relaxed);
	for (int naps = 0; naps < NSEC_PER_SEC / VERBS_LOCK_NAP_NS && !LOAD(stopping); naps++) {
		if (verbs_mutex_retry(&verbs_gate.lock)) {
			verbs_mutex_unlock(&verbs_gate.lock);
			return;
		}
	}
}

uint64_t
verbs_last_poll(void)
{
	return verbs_gate.worker->now;
}

void
verbs_service_add(struct verbs_service *service)
{
	SLIST_INSERT_HEAD(&progress.services, service, link);
}

static __rte_always_inline void
serve(void)
{
	struct verbs_service *service;

	SLIST_FOREACH(service, &progress.services, link)
		if (service->poll != NULL)
			service->poll();
	verbs_events_deliver(verbs_gate.worker);
}

static uint64_t
next_deadline(void)
{
	uint64_t deadline = roce_worker_deadline(verbs_gate.worker);
	struct verbs_service *service;

	SLIST_FOREACH(service, &progress.services, link)
		if (service->deadline != NULL)
			deadline = RTE_MIN(deadline, service->deadline());
	return deadline;
}

void
verbs_gate_leave_sleeper(void)
{
	bool sooner = next_deadline() < progress.wakes_at;
	int error = errno;

	if (sooner)
		set_state(VERBS_AWAKE);
	verbs_gate_unlock();
	if (sooner)
		roce_link_wake(roce_dev_link(progress.dev));
	errno = error;
}

void
verbs_leave(void)
{
	int error = errno;

	roce_worker_flush(verbs_gate.worker);
	serve();
	if (roce_worker_flush(verbs_gate.worker))
		verbs_progress_hand_over();
	verbs_events_deliver(verbs_gate.worker);
	verbs_leave_quickly();
	errno = error;
}

/*
 * What this receives is answered by the next call. If that posts a reply, the ACK follows it, so
 * a peer that polls for its completion receives the reply too, and neither end needs its thread.
 */
bool
verbs_progress_poll(void)
{
	unsigned int work = roce_worker_poll_holding(verbs_gate.worker);

	STORE(effort, LOAD(effort) + 1 + work);
	if (progress.run != 0)
		progress.prompt = progress.run < POST_BURST ? PROMPT_POSTS : 0;
	progress.run = 0;
	progress.unsent = 0;
	if (work == 0 && ++progress.idle_polls % SERVICE_POLLS != 0)
		return false;
	serve();
	return true;
}

void
verbs_progress_posted(unsigned int count, bool wrote)
{
	progress.wrote = wrote;
	progress.unsent += count;
	if (unlikely(progress.penalty != 0))
		progress.penalty--;
	else if (++progress.run > progress.prompt && progress.unsent < POST_BURST &&
		 verbs_gate_state() == VERBS_STANDING_BACK)
		return;
	progress.unsent = 0;
	if (roce_worker_flush(verbs_gate.worker))
		STORE(effort, LOAD(effort) + 1);
	verbs_events_deliver(verbs_gate.worker);
}

void
verbs_progress_hand_over(void)
{
	STORE(effort_seen, LOAD(effort));
	if (verbs_gate_state() == VERBS_STANDING_BACK) {
		set_state(VERBS_AWAKE);
		sem_post(&progress.recall);
	}
}

static struct timespec
time_in(uint64_t ns)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return rte_ns_to_timespec(rte_timespec_to_ns(&now) + ns);
}

static void
stand_back(uint64_t ns)
{
	set_state(VERBS_STANDING_BACK);
	if (progress.has_core) {
		uint64_t until = roce_dev_now(progress.dev) + CORE_LOOK_NS;

		while (sem_trywait(&progress.recall) != 0 && roce_dev_now(progress.dev) < until)
			rte_pause();
	} else {
		const struct timespec until = time_in(ns);

		sem_clockwait(&progress.recall, CLOCK_MONOTONIC, &until);
	}
}

/* The thread's own notes. */
struct watch {
	uint64_t interval; /* of the last time it stood back, or 0 if it has taken over */
	uint64_t last_call;
	uint64_t last_frame;
	uint32_t calls;
};

static bool
program_is_polling(const struct watch *watch)
{
	uint64_t needed = progress.has_core ? 1 : RTE_MAX(BUSY_EFFORT, watch->interval / EFFORT_NS);
	uint32_t effort = LOAD(effort), since = effort - LOAD(effort_seen);

	STORE(effort_seen, effort);
	/* Polls that send large frames are few, but the program is then nearly always in one. */
	return since >= needed || (since != 0 && verbs_mutex_is_held(&verbs_gate.lock));
}

static void
take_turn(struct watch *watch)
{
	uint64_t now, deadline;
	unsigned int work;
	bool hold;

	verbs_mutex_lock(&verbs_gate.lock);
	verbs_gate_borrow_lcore();
	set_state(VERBS_AWAKE);
	if (progress.unsent != 0 && watch->interval != 0)
		progress.penalty = PENALTY_POSTS;
	progress.unsent = 0;
	watch->interval = 0;

	hold = progress.wrote;
	work = hold ? roce_worker_poll_holding(verbs_gate.worker)
		    : roce_worker_poll(verbs_gate.worker);
	serve();
	now = roce_dev_now(progress.dev);
	deadline = next_deadline();
	if (watch->calls != verbs_gate.calls)
		watch->last_call = now;
	watch->calls = verbs_gate.calls;
	if (work > 1)
		watch->last_frame = now;

	if (hold && work > 1 && deadline <= now) {
		progress.wrote = false;
		verbs_gate_unlock();
		stand_back(REPLY_NS);
	} else if (work != 0 || deadline <= now || progress.has_core ||
		   (now - watch->last_frame < SPIN_NS && now - watch->last_call > QUIET_NS)) {
		verbs_gate_unlock();
	} else {
		progress.wakes_at = deadline;
		set_state(VERBS_ON_LINK);
		verbs_gate_unlock();
		roce_link_wait(roce_dev_link(progress.dev), 0, deadline);
	}
}

static void *
run_thread(void *argument __rte_unused)
{
	struct watch watch = { 0 };

	prctl(PR_SET_NAME, "roce-progress");
	prctl(PR_SET_TIMERSLACK, US);
	while (!LOAD(stopping)) {
		if (program_is_polling(&watch)) {
			watch.interval =
				RTE_MIN(RTE_MAX(2 * watch.interval, FIRST_LOOK_NS), LAST_LOOK_NS);
			stand_back(watch.interval);
			continue;
		}
		take_turn(&watch);
		/* The lock is not fair: taking it again at once would starve its waiters. */
		if (verbs_mutex_is_wanted(&verbs_gate.lock))
			stand_back(REPLY_NS);
	}
	return NULL;
}

int
verbs_progress_start(struct roce_dev *dev, int core)
{
	pthread_attr_t attr;
	cpu_set_t cpus;
	int error;

	progress.dev = dev;
	progress.prompt = PROMPT_POSTS;
	verbs_gate.worker = roce_dev_worker(dev, 0);
	progress.has_core = core >= 0;
	sem_init(&progress.recall, 0, 0);
	pthread_attr_init(&attr);
	if (progress.has_core) {
		CPU_ZERO(&cpus);
		CPU_SET(core, &cpus);
		pthread_attr_setaffinity_np(&attr, sizeof(cpus), &cpus);
	}
	error = pthread_create(&progress.thread, &attr, run_thread, NULL);
	pthread_attr_destroy(&attr);
	if (error != 0)
		return ROCE_REFUSE(error, "cannot start the progress thread%s: %s",
				   progress.has_core ? " on the CPU of --poll-core" : "",
				   strerror(error));
	return 0;
}

/* A signal handler may call exit() while its own thread has the lock, so nothing waits for ever. */
bool
verbs_progress_stop(void)
{
	struct timespec until = time_in(NSEC_PER_SEC);
	struct verbs_service *service;
	uint64_t end;

	STORE(stopping, true);
	sem_post(&progress.recall);
	roce_link_wake(roce_dev_link(progress.dev));
	if (pthread_clockjoin_np(progress.thread, NULL, CLOCK_MONOTONIC, &until) != 0)
		return false;
	end = roce_dev_now(progress.dev) + NSEC_PER_SEC;
	while (!verbs_mutex_try(&verbs_gate.lock) && !verbs_mutex_retry(&verbs_gate.lock))
		if (roce_dev_now(progress.dev) > end)
			return false;
	verbs_gate_borrow_lcore();
	set_state(VERBS_AWAKE);
	end = roce_dev_now(progress.dev) + EXIT_NS;
	roce_worker_flush(verbs_gate.worker);
	SLIST_FOREACH(service, &progress.services, link)
		if (service->exit != NULL)
			service->exit();
	while (roce_worker_flush(verbs_gate.worker) && roce_dev_now(progress.dev) < end)
		roce_worker_poll(verbs_gate.worker);
	return true;
}

void
verbs_progress_forked(void)
{
	struct verbs_service *service;

	SLIST_FOREACH(service, &progress.services, link)
		if (service->forked != NULL)
			service->forked();
	progress = (struct progress){ 0 };
	verbs_gate = (struct verbs_gate){ 0 };
}
