/* SPDX-License-Identifier: BSD-3-Clause */
#include "fuzz/ledger.h"

#include <stdlib.h>

static struct request requests[MAX_REQUESTS];
static unsigned int nb_requests, nb_completions;

void
ledger_open(void)
{
	nb_requests = nb_completions = 0;
}

void
ledger_close(void)
{
	for (unsigned int i = 0; i < nb_requests; i++)
		assert_null(requests[i].queue);
}

struct request *
ledger_add(const void *queue, bool is_send, uint32_t key, uint32_t length, uint32_t split)
{
	const uint32_t first = split != 0 && split < length ? split : length;
	const uint32_t sizes[REQUEST_SGES] = { first, length - first };
	struct request *request;

	if (nb_requests == MAX_REQUESTS)
		return NULL;
	request = &requests[nb_requests];
	*request = (struct request){ nb_requests++, queue, is_send, true, .length = length };
	for (unsigned int i = 0; i < REQUEST_SGES && sizes[i] != 0; i++) {
		request->blocks[i] = calloc(1, sizes[i]);
		assert_non_null(request->blocks[i]);
		request->sges[request->nb_sges++] =
			(struct ibv_sge){ (uintptr_t)request->blocks[i], sizes[i], key };
	}
	return request;
}

void
ledger_remove(struct request *request)
{
	for (unsigned int i = 0; i < REQUEST_SGES; i++)
		free(request->blocks[i]);
	if (request->granted != NULL)
		request->granted->nb_granting--;
	request->queue = NULL;
}

void
ledger_complete(const struct roce_wc *done)
{
	const struct ibv_wc *wc = &done->wc;
	struct request *request;

	assert_true(wc->wr_id < nb_requests);
	request = &requests[wc->wr_id];
	assert_non_null(request->queue);
	if (wc->status == IBV_WC_SUCCESS) {
		assert_true(request->signalled);
		assert_int_equal(request->is_send, (wc->opcode & IBV_WC_RECV) == 0);
		assert_true(wc->opcode != IBV_WC_RECV || wc->byte_len <= request->length);
	}
	/* The QPs of an SRQ overtake each other. */
	for (struct request *older = requests; older < request; older++) {
		if (request->queue == done->qp && older->queue == done->qp &&
		    older->is_send == request->is_send) {
			assert_false(older->signalled);
			ledger_remove(older);
		}
	}
	ledger_remove(request);
	nb_completions++;
}

bool
ledger_is_waiting(const void *queue)
{
	for (unsigned int i = 0; i < nb_requests; i++)
		if (requests[i].queue == queue && requests[i].signalled)
			return true;
	return false;
}

void
ledger_discard(const void *queue)
{
	for (unsigned int i = 0; i < nb_requests; i++)
		if (requests[i].queue == queue)
			ledger_remove(&requests[i]);
}

unsigned int
ledger_completions(void)
{
	return nb_completions;
}
