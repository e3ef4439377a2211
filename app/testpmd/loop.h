/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TESTPMD_LOOP_H
#define TESTPMD_LOOP_H

/* Waiting. There is one thread, so whatever waits must poll the devices meanwhile. */

#include <stdbool.h>
#include <stdint.h>

#include <rte_cycles.h>

#define NS_PER_MS (NS_PER_S / MS_PER_S)

/* Monotonic nanoseconds. */
uint64_t loop_now(void);

/* Makes SIGINT and SIGTERM end the wait in progress, and every later one, with -EINTR. */
void loop_catch_signals(void);

/* The signal that arrived, or 0. */
int loop_signal(void);

/* Lets waits work again after a SIGINT. */
void loop_resume(void);

/*
 * Polls the devices until `done` returns true (NULL never does). It is asked before the first poll.
 * Returns 0, -ETIMEDOUT or -EINTR.
 */
int loop_until(bool (*done)(void *state), void *state, uint64_t timeout_ns);

/* Polls the devices until `fd` can be read. Returns 0 or -EINTR. */
int loop_until_readable(int fd);

/* Polls until no device has work, but only briefly if they always have. */
void loop_settle(void);

#endif
