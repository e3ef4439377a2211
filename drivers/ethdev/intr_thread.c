/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The thread takes events in batches, and finds their handlers by descriptor number. If the caller
 * went on in the middle of a batch and reused a number, a new handler would get the old event:
 * net_memif's then blocks the thread for good. An alarm cannot tell where a batch ends. A source of
 * our own can, since it comes once in each.
 */

/* The calls on interrupt handles became stable, unchanged, in DPDK 23.11. */
#define ALLOW_EXPERIMENTAL_API

#include <errno.h>
#include <semaphore.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <rte_interrupts.h>

#include "intr_thread.h"

#define NAP_US 50

struct visit {
	void (*job)(void *argument);
	void *argument;
	struct rte_intr_handle *source;
	bool has_run;
	sem_t ended;
};

static void
on_batch(void *argument)
{
	struct visit *visit = argument;

	if (!visit->has_run) {
		visit->job(visit->argument);
		visit->has_run = true;
		return;
	}
	eventfd_read(rte_intr_fd_get(visit->source), &(eventfd_t){ 0 });
	sem_post(&visit->ended);
}

/* DPDK's own ways to wait for a handler spin, which starves it if the caller is real-time. */
static void
await_end(struct visit *visit)
{
	TEMP_FAILURE_RETRY(sem_wait(&visit->ended));
	while (rte_intr_callback_unregister(visit->source, on_batch, visit) == -EAGAIN)
		usleep(NAP_US);
}

bool
roce_intr_thread_run(void (*job)(void *argument), void *argument)
{
	struct visit visit = { job, argument,
			       rte_intr_instance_alloc(RTE_INTR_INSTANCE_F_PRIVATE) };
	int readable = eventfd(1, EFD_CLOEXEC | EFD_NONBLOCK);

	sem_init(&visit.ended, 0, 0);
	if (readable >= 0 && rte_intr_fd_set(visit.source, readable) == 0 &&
	    rte_intr_type_set(visit.source, RTE_INTR_HANDLE_EXT) == 0 &&
	    rte_intr_callback_register(visit.source, on_batch, &visit) == 0)
		await_end(&visit);
	sem_destroy(&visit.ended);
	rte_intr_instance_free(visit.source);
	if (readable >= 0)
		close(readable);
	return visit.has_run;
}
