/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef VERBS_PROGRESS_H
#define VERBS_PROGRESS_H

/*
 * Who moves the device. The program does, in its calls. A thread stands back while the program
 * polls, and takes over when it stops.
 */

#include "gate.h"

/* Starts the thread, which spins on `core` unless that is -1. Returns 0 or a negative errno. */
int verbs_progress_start(struct roce_dev *dev, int core);

/*
 * Runs the exit hooks, sends what is owed and ends the thread, after which the device may be
 * closed. Returns with the lock held, or false if it was not to be had.
 */
bool verbs_progress_stop(void);

/* In a forked child, runs the fork hooks and forgets the thread, the lock and the services. */
void verbs_progress_forked(void);

/* From now on, no thread can be cancelled while it has the lock. */
void verbs_progress_expect_cancel(void);

/* The rest need the lock. */

/* The program has found a CQ empty. Returns whether anything happened. */
bool verbs_progress_poll(void);

/* It has posted `count` sends, of which the last was or was not a plain WRITE. */
void verbs_progress_posted(unsigned int count, bool wrote);

/* It is about to sleep. */
void verbs_progress_hand_over(void);

#endif
