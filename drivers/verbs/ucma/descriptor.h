/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef VERBS_UCMA_DESCRIPTOR_H
#define VERBS_UCMA_DESCRIPTOR_H

/* /dev/infiniband/rdma_cm, as the C library's hooks see it. Errors are negative errnos. */

#include <stdbool.h>
#include <sys/types.h>

#define UCMA_PATH "/dev/infiniband/rdma_cm"

/* Opens an event channel, starting the device if need be. */
int ucma_open(void);

/* Whether a descriptor is a channel. For any other, this is one load, and safe in a handler. */
bool ucma_owns(int fd);

/* Carries out one command. */
ssize_t ucma_write(int fd, const void *buffer, size_t size);

/* Destroys a channel and its IDs. The caller closes the descriptor. */
void ucma_release(int fd);

#endif
