/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef FUZZ_CONFINE_H
#define FUZZ_CONFINE_H

/*
 * Keeps roce-testpmd's commands inside the process. This takes the place of loop.c, so that waits
 * are on virtual time and end after a number of polls. The linker's --wrap sends it the calls that
 * open a file, a port or a socket, map memory, or ask for the time or for randomness.
 */

#include <stddef.h>

void confine_start(void);

/* Sets the contents of the one file that commands can read and write. */
void confine_fill_file(const void *bytes, size_t size);

/* Unmaps the memory and removes the file. */
void confine_end(void);

#endif
