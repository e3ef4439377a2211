/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_ETHDEV_INTR_THREAD_H
#define ROCE_ETHDEV_INTR_THREAD_H

/*
 * Runs a job on DPDK's interrupt thread, where it cannot overlap a driver's handler. Returns once
 * that thread holds no event for a descriptor that the job closed. Returns false, without running
 * the job, for want of memory or a descriptor.
 */

#include <stdbool.h>

bool roce_intr_thread_run(void (*job)(void *argument), void *argument);

#endif
