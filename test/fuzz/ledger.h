/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef FUZZ_LEDGER_H
#define FUZZ_LEDGER_H

/*
 * The requests that have been posted. Each has heap blocks of just its size, which are freed when
 * it completes, so ASan stops any access beyond a request's buffers or after its completion.
 */

#include "fuzz/memory.h"

#define MAX_REQUESTS 256
#define REQUEST_SGES 2

struct request {
	uint64_t id;
	const void *queue; /* its QP or SRQ; NULL once it is over */
	bool is_send;
	bool signalled;
	uint32_t length;
	struct area *granted;
	uint16_t nb_sges;
	struct ibv_sge sges[REQUEST_SGES];
	void *blocks[REQUEST_SGES];
};

void ledger_open(void);

/* Checks that no request is left. */
void ledger_close(void);

/* A signalled request, in two pieces unless `split` is 0. NULL if there have been too many. */
struct request *ledger_add(const void *queue, bool is_send, uint32_t key, uint32_t length,
			   uint32_t split);

/* For a request that was not taken. */
void ledger_remove(struct request *request);

/* Checks that a completion is its request's first, in order, and no longer than its buffers. */
void ledger_complete(const struct roce_wc *done);

/* Whether a queue has requests that have not completed. */
bool ledger_is_waiting(const void *queue);

/* Forgets the requests of a queue that has been reset or destroyed. */
void ledger_discard(const void *queue);

/* Completions so far. */
unsigned int ledger_completions(void);

#endif
