/* SPDX-License-Identifier: BSD-3-Clause */

/* roce-sim [--seed FIRST] [--count RUNS] [--trace] */

#include <err.h>
#include <getopt.h>
#include <inttypes.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>

#include "sim.h"
#include "support/eal.h"

#define DEFAULT_RUNS 1000
#define LONGEST_STEP (50 * VNET_US)
#define LONGEST_STALL VNET_SECOND
#define LONGEST_RUN_CPU_SECONDS 30
#define HEAP_RESERVE (8 * LONGEST_MESSAGE) /* for what follows from work already made up */

struct coverage coverage;

static uint64_t seed = 1, nb_runs = DEFAULT_RUNS;
static bool tracing;

static enum vnet_verdict
watch_wire(struct vnet_frame *frame, void *arg __rte_unused)
{
	const struct packet *p = &frame->packet;

	if (tracing && frame->is_roce)
		printf("%" PRIu64 " node %u to QP %06x: opcode %02x PSN %06x syndrome %02x"
		       " length %u of %u\n",
		       frame->time, frame->from, p->dest_qp, p->opcode, p->psn, p->syndrome,
		       p->length, p->dma_length);
	if (frame->is_roce && world.lose_next_to != NULL &&
	    p->dest_qp == roce_qp_num(world.lose_next_to->qp)) {
		world.lose_next_to = NULL;
		return VNET_DROP;
	}
	return VNET_PASS;
}

static bool
has_memory(void)
{
	for (unsigned int i = 0; i < MAX_NODES; i++)
		if (world.nodes[i].used > HEAP_SIZE - HEAP_RESERVE)
			return false;
	return true;
}

static struct end *
any_end(void)
{
	return &world.ends[below(world.nb_ends)];
}

static void
collect(void)
{
	order_check_last_bytes();
	for (unsigned int i = 0; i < world.net->conf.nb_nodes; i++) {
		check_completions(&world.nodes[i]);
		control_take_events(&world.nodes[i]);
	}
}

/* Returns whether any request has yet to complete. */
static bool
step(bool finishing)
{
	bool pending = false;

	for (struct end *end = world.ends; end < world.ends + world.nb_ends; end++) {
		if (finishing)
			workload_finish(end);
		control_resume(end);
		post_some(end);
		if (end->ledger.nb_reads > 0 && one_in(4))
			order_write_ledger(end);
	}
	vnet_step(world.net, world.net->now + (finishing ? LONGEST_STEP : VNET_US));
	if (one_in(finishing ? 256 : 16))
		control_disturb(any_end());
	collect();
	for (struct end *end = world.ends; end < world.ends + world.nb_ends; end++) {
		if (STAILQ_EMPTY(&end->queue))
			continue;
		pending = true;
		if (world.net->now - world.last_progress > LONGEST_STALL)
			fail_msg("QP %#x makes no progress", roce_qp_num(end->qp));
	}
	return pending;
}

/* An endless loop fails like any other fault, so that its seed is named. */
static void
give_up(int signal_number __rte_unused)
{
	fail_msg("the run does not end");
}

static void
limit_cpu_time(time_t seconds)
{
	const struct itimerval timer = { .it_value.tv_sec = seconds };

	assert_int_equal(setitimer(ITIMER_VIRTUAL, &timer, NULL), 0);
}

static void
run(void)
{
	unsigned int pace;

	limit_cpu_time(LONGEST_RUN_CPU_SECONDS);
	world_build(seed);
	world.net->hook = watch_wire;
	pace = 1 + below(16);
	for (unsigned int i = 0; i < world.scale->nb_actions && has_memory(); i++) {
		workload_add(any_end());
		for (unsigned int count = below(pace); count > 0; count--)
			step(false);
	}
	while (step(true))
		continue;
	vnet_settle(world.net);
	collect();
	misuse_keys();
	check_end_of_run();
	world_destroy();
}

static void
check_coverage(void)
{
	static const enum roce_counter counters[] = {
		ROCE_CNT_RX_HANDED_OFF, ROCE_CNT_TX_LOOPBACK,  ROCE_CNT_RX_DUPLICATE_REQUEST,
		ROCE_CNT_RX_SEQ_NAK,	ROCE_CNT_RX_RNR_NAK,   ROCE_CNT_IMPLIED_NAK,
		ROCE_CNT_ACK_TIMEOUT,	ROCE_CNT_TX_LINK_FULL, ROCE_CNT_RX_DROP_ICRC,
		ROCE_CNT_RX_DROP_STALE, ROCE_CNT_TX_NO_MBUF,   ROCE_CNT_RX_HELD,
		ROCE_CNT_TAIL_PROBE,	ROCE_CNT_RX_RECOVERY,  ROCE_CNT_TX_RESENT_RESPONSE,
		ROCE_CNT_RX_CNP,	ROCE_CNT_WINDOW_CUT,
	};

	for (unsigned int i = 0; i < RTE_DIM(counters); i++)
		if (coverage.counters.value[counters[i]] == 0)
			fail_msg("no run moved %s", roce_counter_name(counters[i]));
	for (unsigned int opcode = 0; opcode < RTE_DIM(coverage.opcodes); opcode++)
		if (opcode <= ROCE_WR_SEND_INV || opcode >= ROCE_WR_READ_INV)
			assert_true(coverage.opcodes[opcode] > 0);
	for (unsigned int kind = 0; kind < NB_VIEW_KINDS; kind++)
		assert_true(coverage.views[kind] > 0);
	for (unsigned int type = 0; type < NB_TYPES; type++)
		assert_true(coverage.receives[type] > 0);
	assert_true(coverage.drains > 0 && coverage.limits > 0 && coverage.refusals > 0);
	assert_true(coverage.revocations > 0 && coverage.last_bytes > 0);
	assert_true(coverage.ledger_reads > 0 && coverage.switch_drops > 0);
}

static bool running;

TEST(simulate)
{
	running = true;
	for (uint64_t i = 0; i < nb_runs; i++, seed++)
		run();
	running = false;
	printf("%" PRIu64 " runs, %" PRIu64 " frames, %" PRIu64 " bytes checked\n", nb_runs,
	       coverage.counters.value[ROCE_CNT_TX_FRAMES], coverage.bytes);
	if (nb_runs >= DEFAULT_RUNS)
		check_coverage();
}

static uint64_t
number(const char *option)
{
	uint64_t value;
	char *rest;

	errno = 0;
	value = strtoull(optarg, &rest, 0);
	if (errno != 0 || rest == optarg || *rest != '\0' || strchr(optarg, '-') != NULL)
		errx(2, "--%s needs a whole number, not '%s'", option, optarg);
	return value;
}

int
main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "seed", required_argument, NULL, 's' },
		{ "count", required_argument, NULL, 'c' },
		{ "trace", no_argument, NULL, 't' },
		{ 0 },
	};
	const struct CMUnitTest tests[] = { cmocka_unit_test(simulate) };
	int option, failures;

	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1 && option != '?') {
		if (option == 's')
			seed = number("seed");
		else if (option == 'c')
			nb_runs = number("count");
		else
			tracing = true;
	}
	if (option == '?' || optind != argc)
		errx(2, "usage: roce-sim [--seed FIRST] [--count RUNS] [--trace]");
	/* Memory that went back to the kernel would have to be faulted in again by each run. */
	mallopt(M_MMAP_THRESHOLD, HEAP_SIZE);
	mallopt(M_TRIM_THRESHOLD, INT_MAX);
	sigaction(SIGVTALRM, &(struct sigaction){ .sa_handler = give_up }, NULL);
	memory_init();
	test_eal_init();
	failures = cmocka_run_group_tests(tests, NULL, NULL);
	if (running)
		warnx("to see the run that failed: --seed %" PRIu64 " --count 1 --trace", seed);
	return failures;
}
