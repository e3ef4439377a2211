/* SPDX-License-Identifier: BSD-3-Clause */
/* The life of the process's device: started on first use, left behind by a fork, closed at exit. */

#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include <rte_eal.h>

#include "files/hook.h"
#include "front.h"
#include "progress.h"
#include "setup.h"

_Atomic enum verbs_phase verbs_phase;
static pthread_mutex_t start_lock = PTHREAD_MUTEX_INITIALIZER;
static int start_result;
static __thread bool starting;
static _Atomic pid_t exiting_thread;

static struct verbs_settings settings;
static struct verbs_setup setup;

static void
read_settings(void)
{
	if (verbs_settings_read(&settings) == 0)
		setup.settings = &settings;
}

/* Another library's constructor may ask before ours has run. */
const struct verbs_settings *
verbs_settings(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_settings);
	return setup.settings;
}

bool
verbs_starting(void)
{
	return starting;
}

struct roce_dev *
verbs_dev(void)
{
	return setup.dev;
}

rte_be64_t
verbs_guid(void)
{
	return setup.guid;
}

struct roce_link *
verbs_local_link(void)
{
	return verbs_setup_is_local(&setup) ? setup.medium : NULL;
}

static void *
open_device(void *argument __rte_unused)
{
	starting = true;
	start_result = verbs_setup_open(&setup);
	return NULL;
}

/* The EAL all but spins until its own threads run, which on one real-time CPU they never would. */
static int
create_opener(pthread_t *opener)
{
	pthread_attr_t attr;
	int policy = sched_getscheduler(0), error;

	pthread_attr_init(&attr);
	if (policy == SCHED_FIFO || policy == SCHED_RR) {
		pthread_attr_setinheritsched(&attr, PTHREAD_EXPLICIT_SCHED);
		pthread_attr_setschedpolicy(&attr, SCHED_OTHER);
		pthread_attr_setschedparam(&attr, &(struct sched_param){ 0 });
	}
	error = pthread_create(opener, &attr, open_device, NULL);
	pthread_attr_destroy(&attr);
	return -error;
}

/* The EAL pins the thread that starts it, and the program's signals are for its own threads. */
static int
start_threads(void)
{
	sigset_t all, before;
	pthread_t opener;
	int ret;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	ret = create_opener(&opener);
	if (ret == 0) {
		pthread_join(opener, NULL);
		ret = start_result;
	}
	if (ret == 0) {
		ret = verbs_progress_start(setup.dev, settings.poll_core);
		if (ret < 0)
			verbs_setup_close(&setup);
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return ret;
}

static __rte_noinline int
start(void)
{
	static atomic_flag told = ATOMIC_FLAG_INIT;
	int cancel_state;

	if (verbs_phase == VERBS_FORKED && !atomic_flag_test_and_set(&told))
		ROCE_LOG(ERR, "a child that was forked after the device started cannot use it, "
			      "and gets its own only on the local link, without --ip");
	/* An error would make such a thread, like rping's, call exit() with another status. */
	while (verbs_phase == VERBS_CLOSED && exiting_thread != 0 && exiting_thread != gettid())
		pause();
	if (verbs_phase == VERBS_FORKED || verbs_phase == VERBS_CLOSED)
		return -EIO;
	if (verbs_settings() == NULL)
		return -EINVAL;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_mutex_lock(&start_lock);
	if (verbs_phase == VERBS_UNUSED) {
		verbs_phase = VERBS_STARTING;
		start_result = start_threads();
		verbs_phase = start_result == 0 ? VERBS_STARTED : VERBS_FAILED;
	}
	pthread_mutex_unlock(&start_lock);
	pthread_setcancelstate(cancel_state, NULL);
	return start_result;
}

int
verbs_start(void)
{
	return likely(verbs_is_started()) ? 0 : start();
}

int
verbs_enter(void)
{
	int ret = verbs_start();

	if (likely(ret == 0))
		verbs_lock();
	return ret;
}

/* The lock is kept, so that threads which are still in the library stop there without an error. */
static void
close_device(void)
{
	if (verbs_phase != VERBS_STARTED || !verbs_progress_stop())
		return;
	verbs_phase = VERBS_CLOSED;
	verbs_setup_close(&setup);
}

/* The device lives in the EAL's memory. */
VERBS_EXPORT int
rte_eal_cleanup(void)
{
	int (*real)(void) = (int (*)(void))dlsym(RTLD_NEXT, "rte_eal_cleanup");

	close_device();
	return real();
}

/*
 * System calls under the lock are cancellation points. Disabling cancellation costs two atomic
 * operations in every call, so only a program that cancels pays for it.
 */
HOOK(int, pthread_cancel, pthread_t thread)
{
	verbs_progress_expect_cancel();
	return NEXT(pthread_cancel)(thread);
}

static void
at_exit(int status __rte_unused, void *argument __rte_unused)
{
	exiting_thread = gettid();
	close_device();
}

/*
 * No lock is held across fork(): the child never looks at the device that it inherits, and DPDK's
 * own tables change only while a device starts or closes.
 */
static void
in_child(void)
{
	enum verbs_phase was = verbs_phase;

	if (was == VERBS_STARTING || was == VERBS_STARTED)
		verbs_phase = VERBS_FORKED;
	if (was != VERBS_STARTED)
		return;
	verbs_progress_forked();
	verbs_setup_forget(&setup);
	if (verbs_setup_can_repeat(&setup) && verbs_device_renew()) {
		pthread_mutex_init(&start_lock, NULL);
		verbs_phase = VERBS_UNUSED;
	}
}

/* A handler that on_exit() registers this early runs after every library's destructors. */
RTE_INIT(verbs_load)
{
	verbs_settings();
	on_exit(at_exit, NULL);
	pthread_atfork(NULL, NULL, in_child);
}
