/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef VERBS_BELL_H
#define VERBS_BELL_H

/* A descriptor that is readable for as long as a queue of events is not empty. */

#include <stdbool.h>

struct verbs_bell {
	int fd; /* the program's end */
	int rope;
	bool ringing;
};

int verbs_bell_open(struct verbs_bell *bell);
void verbs_bell_close(struct verbs_bell *bell);

/* Needs the lock. */
void verbs_bell_set(struct verbs_bell *bell, bool ringing);

/* Waits as read(2) would: O_NONBLOCK and SA_RESTART apply. Returns 0 or a negative errno. */
int verbs_bell_wait(const struct verbs_bell *bell);

#endif
