/* SPDX-License-Identifier: BSD-3-Clause */
#include "partner.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

#include <rte_launch.h>
#include <rte_lcore.h>
#include <rte_pause.h>

#include <roce_common.h>

#include "fail.h"
#include "run.h"

#define PROBE_ATTEMPTS 4
#define PROBE_BOUNCES 100
#define NAP_US 1000

struct partner {
	struct job job;
	bool quit;
	clockid_t cpu_clock;
	atomic_uint assigned; /* Counts the changes of `job` and `quit`. */
	atomic_uint accepted;
} __rte_aligned(APART);

static struct partner partners[ROCE_MAX_WORKERS - 1];
static unsigned int nb_cores; /* Of the partners. */
static struct {
	atomic_uint ball; /* Odd: the partner's turn. */
} __rte_aligned(APART) court;

static int
partner_main(void *arg)
{
	struct partner *self = arg;

	pthread_getcpuclockid(pthread_self(), &self->cpu_clock);
	for (;;) {
		unsigned int assignment = atomic_load(&self->assigned);
		struct job job = self->job;
		bool quit = self->quit;

		atomic_store(&self->accepted, assignment);
		if (quit)
			return 0;
		while (atomic_load_explicit(&self->assigned, memory_order_relaxed) == assignment)
			job_step(job);
	}
}

static void
await_acceptance(const struct partner *partner)
{
	while (nb_cores > 0 && atomic_load(&partner->accepted) != atomic_load(&partner->assigned))
		rte_pause();
}

void
partner_start(unsigned int cores)
{
	unsigned int lcore = -1;

	nb_cores = cores - 1;
	for (struct partner *partner = partners; partner != partners + nb_cores; partner++) {
		lcore = rte_get_next_lcore(lcore, true, false);
		atomic_fetch_add(&partner->assigned, 1);
		must(rte_eal_remote_launch(partner_main, partner, lcore), "start a core");
		await_acceptance(partner);
	}
}

void
partner_assign_nth(unsigned int index, struct job job)
{
	partners[index].job = job;
	atomic_fetch_add(&partners[index].assigned, 1);
	await_acceptance(&partners[index]);
}

void
partner_stop(void)
{
	for (unsigned int i = 0; i < nb_cores; i++) {
		partners[i].quit = true;
		partner_assign_nth(i, (struct job){ 0 });
	}
	rte_eal_mp_wait_lcore();
}

struct job
partner_shared_job(void)
{
	return nb_cores > 0 ? (struct job){ 0 } : partners[0].job;
}

static void
return_ball(void *unused __rte_unused)
{
	unsigned int ball = atomic_load_explicit(&court.ball, memory_order_relaxed);

	if (ball & 1)
		atomic_store_explicit(&court.ball, ball + 1, memory_order_relaxed);
}

static void
serve_ball(void)
{
	unsigned int served = atomic_load_explicit(&court.ball, memory_order_relaxed) + 1;

	atomic_store_explicit(&court.ball, served, memory_order_relaxed);
	while (atomic_load_explicit(&court.ball, memory_order_relaxed) == served)
		;
}

double
partner_distance_ns(void)
{
	struct job interrupted = partners[0].job;
	uint64_t best = UINT64_MAX;

	if (nb_cores == 0)
		return 0;
	partner_assign((struct job){ return_ball, NULL });
	for (int attempt = 0; attempt < PROBE_ATTEMPTS; attempt++) {
		uint64_t start = rte_rdtsc();

		for (int i = 0; i < PROBE_BOUNCES; i++)
			serve_ball();
		best = RTE_MIN(best, rte_rdtsc() - start);
	}
	partner_assign(interrupted);
	return cycles_to_ns(best) / PROBE_BOUNCES;
}

static void
nap(void *unused __rte_unused)
{
	rte_delay_us_sleep(NAP_US);
}

void
partner_nap(void)
{
	struct job interrupted = partners[0].job;

	partner_assign((struct job){ nap, NULL });
	nap(NULL);
	partner_assign(interrupted);
}

static double
off_cpu_ns(clockid_t cpu_clock)
{
	struct timespec wall, cpu;

	clock_gettime(cpu_clock, &cpu);
	clock_gettime(CLOCK_MONOTONIC, &wall);
	return (double)(wall.tv_sec - cpu.tv_sec) * NS_PER_S + (double)(wall.tv_nsec - cpu.tv_nsec);
}

double
partner_stolen_ns(void)
{
	double stolen = off_cpu_ns(CLOCK_THREAD_CPUTIME_ID);

	for (unsigned int i = 0; i < nb_cores; i++)
		stolen += off_cpu_ns(partners[i].cpu_clock);
	return stolen;
}
