/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <rte_lcore.h>

#include <roce_capture.h>

#include "support/eal.h"
#include "threads/crew.h"
#include "threads/wire.h"

#define POOL_SIZE 8191
#define POOL_CACHE 64
#define PATIENCE_SECONDS 240

static time_t give_up_at;

void
crew_fail(const char *what, const char *file, int line)
{
	fprintf(stderr, "%s:%d: required %s\n", file, line, what);
	abort();
}

static void
open_node(struct crew *crew, unsigned int side, struct roce_link *link, uint64_t *seed)
{
	const struct roce_dev_conf conf = { .address = side ? "192.0.2.2/24" : "192.0.2.1/24" };
	const struct roce_cm_conf cm_conf = { .max_ids = 1024, .max_peers = 65536 };
	struct node *node = &crew->nodes[side];

	node->crew = crew;
	node->peer = &crew->nodes[!side];
	node->dev = roce_dev_open(roce_capture_wrap(link), &conf);
	require(node->dev != NULL && roce_gid_query(node->dev, 0, &node->address) == 0);
	node->ctx = roce_ctx_open(node->dev);
	node->pd = roce_pd_alloc(node->ctx);
	node->sum_mr = roce_mr_reg(node->pd, &node->sum, sizeof(node->sum), CREW_ACCESS);
	node->cm = roce_cm_open(node->dev, &cm_conf);
	require(roce_cm_listen(node->cm, &(struct roce_cm_addr){ .port = CREW_PORT }, NULL));
	for (uint16_t index = 0; index <= CREW_WORKERS; index++)
		node->lcores[index] = (struct lcore){
			.node = node,
			.worker = index < CREW_WORKERS ? roce_dev_worker(node->dev, index) : NULL,
			.index = index,
			.id = side * (CREW_WORKERS + 1) + index,
			.seed = prng_next(seed),
		};
}

struct crew *
crew_open(uint64_t seed)
{
	struct crew *crew = calloc(1, sizeof(*crew));
	struct roce_link *links[2];

	test_eal_init();
	crew->pool = rte_pktmbuf_pool_create("crew", POOL_SIZE, POOL_CACHE, 0,
					     RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY);
	require(crew->pool != NULL);
	wire_open(crew->pool, CREW_WORKERS, links);
	for (unsigned int side = 0; side < 2; side++)
		open_node(crew, side, links[side], &seed);
	return crew;
}

void
crew_close(struct crew *crew)
{
	for (unsigned int side = 0; side < 2; side++) {
		struct node *node = &crew->nodes[side];
		struct roce_dev_attr attr;

		roce_cm_close(node->cm);
		require(roce_mr_dereg(node->sum_mr) == 0 && roce_pd_free(node->pd) == 0);
		roce_dev_query(node->dev, &attr);
		require(memcmp(&attr.in_use, &(struct roce_limits){ .max_ctx = 1 },
			       sizeof(attr.in_use)) == 0);
		roce_dev_close(node->dev);
	}
	require(rte_mempool_in_use_count(crew->pool) == 0);
	rte_mempool_free(crew->pool);
	free(crew);
}

static unsigned int
answer_calls(struct lcore *self)
{
	unsigned int answered = 0;

	for (struct call *call = self->calls; call < self->calls + CREW_SIZE; call++) {
		if (atomic_load_explicit(&call->state, memory_order_relaxed) != CALL_POSTED)
			continue;
		atomic_exchange_explicit(&call->state, CALL_RUNNING, memory_order_acquire);
		call->job(self, call->argument);
		atomic_store_explicit(&call->state, CALL_DONE, memory_order_release);
		answered++;
	}
	return answered;
}

void
lcore_serve(struct lcore *self)
{
	unsigned int work = answer_calls(self);
	struct roce_cm_event event;

	if (self->worker != NULL)
		work += roce_worker_poll(self->worker);
	while (self->index == 0 && roce_cm_poll(self->node->cm, &event, 1) != 0)
		connection_note_event(&event);
	require(time(NULL) < give_up_at);
	/* There are more threads than CPUs. */
	if (work == 0)
		nanosleep(&(struct timespec){ .tv_nsec = 1 }, NULL);
}

void
lcore_start(struct lcore *self, struct lcore *other, crew_job *job, void *argument)
{
	struct call *call = &other->calls[self->id];

	call->job = job;
	call->argument = argument;
	atomic_store_explicit(&call->state, CALL_POSTED, memory_order_release);
}

void
lcore_finish(struct lcore *self, struct lcore *other)
{
	while (atomic_load_explicit(&other->calls[self->id].state, memory_order_acquire) !=
	       CALL_DONE)
		lcore_serve(self);
}

void
lcore_call(struct lcore *self, struct lcore *other, crew_job *job, void *argument)
{
	lcore_start(self, other, job, argument);
	lcore_finish(self, other);
}

struct ibv_wc
lcore_await(struct lcore *self, struct roce_cq *cq)
{
	struct ibv_wc wc;

	while (roce_cq_poll(cq, &wc, 1) == 0)
		lcore_serve(self);
	return wc;
}

static void *
run_lcore(void *argument)
{
	struct lcore *self = argument;
	struct crew *crew = self->node->crew;

	/* Worker 1 goes without a mempool cache. */
	require(self->index == 1 || rte_thread_register() == 0);
	if (self->worker != NULL) {
		crew->script(self, NULL);
		atomic_fetch_sub_explicit(&crew->nb_busy, 1, memory_order_relaxed);
	}
	while (atomic_load_explicit(&crew->nb_busy, memory_order_relaxed) != 0) {
		if (self->worker == NULL)
			chore_run(self);
		lcore_serve(self);
	}
	return NULL;
}

static struct lcore *
lcore_by_id(struct crew *crew, unsigned int id)
{
	return &crew->nodes[id / (CREW_WORKERS + 1)].lcores[id % (CREW_WORKERS + 1)];
}

void
crew_run(struct crew *crew, crew_job *script)
{
	give_up_at = time(NULL) + PATIENCE_SECONDS;
	crew->script = script;
	crew->nb_busy = 2 * CREW_WORKERS;
	for (unsigned int id = 0; id < CREW_SIZE; id++) {
		struct lcore *lcore = lcore_by_id(crew, id);

		require(pthread_create(&lcore->thread, NULL, run_lcore, lcore) == 0);
	}
	for (unsigned int id = 0; id < CREW_SIZE; id++)
		require(pthread_join(lcore_by_id(crew, id)->thread, NULL) == 0);
}
