/* SPDX-License-Identifier: BSD-3-Clause */
#include "partner.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

#include <rte_launch.h>
#include <rte_lcore.h>
#include <rte_pause.h>

#include "fail.h"
#include "run.h"

#define PROBE_ATTEMPTS 4
#define PROBE_BOUNCES 100

static struct {
	struct job job;
	bool has_core;
	bool quit;
	clockid_t cpu_clock;
	atomic_uint assigned; /* Counts the changes of `job` and `quit`. */
	atomic_uint accepted;
	atomic_uint ball __rte_aligned(APART); /* Odd: the partner's turn. */
} partner;

static int
partner_main(void *unused __rte_unused)
{
	pthread_getcpuclockid(pthread_self(), &partner.cpu_clock);
	for (;;) {
		unsigned int assignment = atomic_load(&partner.assigned);
		struct job job = partner.job;
		bool quit = partner.quit;

		atomic_store(&partner.accepted, assignment);
		if (quit)
			return 0;
		while (atomic_load_explicit(&partner.assigned, memory_order_relaxed) == assignment)
			job_step(job);
	}
}

static void
await_acceptance(void)
{
	while (partner.has_core && atomic_load(&partner.accepted) != atomic_load(&partner.assigned))
		rte_pause();
}

void
partner_start(unsigned int cores)
{
	partner.has_core = cores > 1;
	atomic_fetch_add(&partner.assigned, 1);
	if (partner.has_core)
		must(rte_eal_remote_launch(partner_main, NULL, rte_get_next_lcore(-1, true, false)),
		     "start the second core");
	await_acceptance();
}

void
partner_assign(struct job job)
{
	partner.job = job;
	atomic_fetch_add(&partner.assigned, 1);
	await_acceptance();
}

void
partner_stop(void)
{
	partner.quit = true;
	partner_assign((struct job){ 0 });
	rte_eal_mp_wait_lcore();
}

struct job
partner_shared_job(void)
{
	return partner.has_core ? (struct job){ 0 } : partner.job;
}

static void
return_ball(void *unused __rte_unused)
{
	unsigned int ball = atomic_load_explicit(&partner.ball, memory_order_relaxed);

	if (ball & 1)
		atomic_store_explicit(&partner.ball, ball + 1, memory_order_relaxed);
}

static void
serve_ball(void)
{
	unsigned int served = atomic_load_explicit(&partner.ball, memory_order_relaxed) + 1;

	atomic_store_explicit(&partner.ball, served, memory_order_relaxed);
	while (atomic_load_explicit(&partner.ball, memory_order_relaxed) == served)
		;
}

double
partner_distance_ns(void)
{
	struct job interrupted = partner.job;
	uint64_t best = UINT64_MAX;

	if (!partner.has_core)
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
	return off_cpu_ns(CLOCK_THREAD_CPUTIME_ID) +
	       (partner.has_core ? off_cpu_ns(partner.cpu_clock) : 0);
}
