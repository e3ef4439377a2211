/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef VERBS_RUNTIME_H
#define VERBS_RUNTIME_H

/* The process's one device, the lock around it, and the thread that keeps it moving. */

#include <stdatomic.h>
#include <sys/queue.h>

#include <roce.h>

#include "settings.h"

/* Marks a definition that takes the place of libibverbs' or the C library's. */
#define VERBS_EXPORT __attribute__((visibility("default")))

#define VERBS_UVERBS_NAME "uverbs0"
#define VERBS_DEV_PATH "/sys/class/infiniband_verbs/" VERBS_UVERBS_NAME
#define VERBS_CLASS_PATH "/sys/class/infiniband" /* holds a folder named as the device */

enum verbs_phase {
	VERBS_UNUSED,
	VERBS_STARTING,
	VERBS_STARTED,
	VERBS_FAILED,
	VERBS_FORKED,
	VERBS_CLOSED
};

extern _Atomic enum verbs_phase verbs_phase;

/* These start nothing, and need no lock. */

static inline bool
verbs_is_started(void)
{
	return atomic_load_explicit(&verbs_phase, memory_order_acquire) == VERBS_STARTED;
}

/* As they were when the library was loaded; NULL if they are invalid. */
const struct verbs_settings *verbs_settings(void);

/* Whether this thread is starting DPDK, whose own drivers must see the real system. */
bool verbs_starting(void);

/*
 * Starts DPDK, the device and the progress thread, the first time. Returns 0 or a negative errno:
 * EIO in a forked child that cannot have a device of its own, and after the exit hooks have run.
 */
int verbs_start(void);

/*
 * verbs_start(), then takes the one lock, which every call into libroce needs. It is not
 * recursive, and libroce calls the C library under it: a hook must not take it for a descriptor
 * or a path that is not its own. On failure the lock is not held.
 */
int verbs_enter(void) __attribute__((warn_unused_result));

/*
 * Sends what is ready, runs the services, delivers events, wakes the progress thread if a deadline
 * has come closer, and releases the lock. It keeps errno.
 */
void verbs_leave(void);

/* These are valid once verbs_start() has succeeded. */

struct roce_dev *verbs_dev(void);
rte_be64_t verbs_guid(void);
struct roce_link *verbs_local_link(void); /* for roce_local_*(); NULL on any other link */

/* These need the lock. */

/* When the device was last polled, on roce_dev_now()'s clock. This reads no clock. */
uint64_t verbs_last_poll(void);

/* Work that rides on the progress loop. Its calls are optional, and run under the lock. */
struct verbs_service {
	/* After each poll that was not idle, in verbs_leave(), and at its deadline. */
	void (*poll)(void);
	uint64_t (*deadline)(void); /* on roce_dev_now()'s clock, or ROCE_NEVER */
	/* At exit. What it posts is sent before the device closes. */
	void (*exit)(void);
	/* In a forked child, which must not call libroce. The service is then no longer added. */
	void (*forked)(void);
	SLIST_ENTRY(verbs_service) link;
};

void verbs_service_add(struct verbs_service *service);

/* One of the program's QPs, or NULL. Its roce_qp_user() is its struct ibv_qp. */
struct roce_qp *verbs_qp_find(uint32_t qp_num);

/* The native objects behind this device's. */
struct roce_qp *verbs_qp_native(struct ibv_qp *qp);
struct roce_ah *verbs_ah_native(struct ibv_ah *ah);

#endif
