/* SPDX-License-Identifier: BSD-3-Clause */
/* roce-soak's supervisor: it starts the members, kills them, and sees that all keep going. */

#include <err.h>
#include <getopt.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <app_parse.h>

#include "soak.h"

#define EXIT_USAGE 2
#define NAP_US 10000
#define LAST_WORDS_US 500000
#define REPORT_INTERVAL (10000 * SOAK_MS)
#define LONGEST_ABSENCE (500 * SOAK_MS) /* Longer than it takes to notice a death, or shorter. */
#define LONGEST_INFANCY (300 * SOAK_MS) /* About as long as it takes to start and connect. */

static const char usage[] =
	"Usage: roce-soak [OPTIONS]\n"
	"Runs verified RC traffic between processes on bad links, and kills and restarts them.\n"
	"\n"
	"  --seconds N  how long (default 10)\n"
	"  --seed N     chooses the work, the faults and the victims (default 1)\n"
	"  --members N  processes, 2 to 8 (default 4)\n"
	"  --duty PCT   of one core, for all of them together (default 100)\n"
	"  --calm-ms N  the longest time between a recovery and the next kill (default 2000)\n";

struct board *board;
static uint64_t seconds = 10, calm_ms = 2000;
static uint64_t started, random_state, nb_kills;
static pid_t pids[SOAK_MAX_MEMBERS]; /* 0 while a member has no process. */

static void
read_options(int argc, char **argv)
{
	static const struct option names[] = {
		{ "seconds", required_argument, NULL, 0 },
		{ "seed", required_argument, NULL, 0 },
		{ "members", required_argument, NULL, 0 },
		{ "duty", required_argument, NULL, 0 },
		{ "calm-ms", required_argument, NULL, 0 },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	const struct {
		uint64_t *value, min, max;
	} numbers[] = {
		{ &seconds, 1, UINT32_MAX },
		{ &board->seed, 0, UINT64_MAX },
		{ &board->nb_members, 2, SOAK_MAX_MEMBERS },
		{ &board->duty, 1, UINT64_C(100) * SOAK_MAX_MEMBERS },
		{ &calm_ms, 1, UINT32_MAX },
	};
	int letter, i;

	while ((letter = getopt_long(argc, argv, "", names, &i)) == 0)
		if (app_parse_number(optarg, numbers[i].min, numbers[i].max, numbers[i].value) != 0)
			errx(EXIT_USAGE, "--%s '%s' is not a number from %" PRIu64 " to %" PRIu64,
			     names[i].name, optarg, numbers[i].min, numbers[i].max);
	if (letter != -1 || optind < argc) {
		fputs(usage, letter == 'h' ? stdout : stderr);
		exit(letter == 'h' ? EXIT_SUCCESS : EXIT_USAGE);
	}
}

static uint64_t
total(enum tally tally)
{
	uint64_t sum = 0;

	for (unsigned int i = 0; i < board->nb_members; i++)
		sum += board->records[i].tallies[tally];
	return sum;
}

static void
report(void)
{
	printf("%5" PRIu64 " s: %" PRIu64 " requests, %" PRIu64 " MiB verified, %" PRIu64
	       " faults, %" PRIu64 " connections, %" PRIu64 " kills, peak RSS %" PRIu64 " KiB\n",
	       (soak_now() - started) / NS_PER_S, total(TALLY_REQUESTS), total(TALLY_BYTES) >> 20,
	       total(TALLY_FAULTS), total(TALLY_CONNECTIONS), nb_kills,
	       board->records[0].rss >> 10);
	fflush(stdout);
}

/* The members die with the supervisor. */
static __attribute__((noreturn)) void
give_up(void)
{
	board->phase = PHASE_ABORT;
	usleep(LAST_WORDS_US);
	report();
	errx(EXIT_FAILURE, "failed, with seed %" PRIu64, board->seed);
}

static void
start_member(unsigned int index)
{
	uint32_t life = board->records[index].life;
	pid_t supervisor = getpid();

	pids[index] = fork();
	if (pids[index] < 0)
		err(EXIT_FAILURE, "fork");
	if (pids[index] > 0)
		return;
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != supervisor)
		_exit(EXIT_FAILURE);
	member_run(index, life);
	exit(EXIT_SUCCESS);
}

static void
bury(unsigned int index, int status, bool expected)
{
	pids[index] = 0;
	if (expected)
		return;
	if (WIFSIGNALED(status))
		warnx("member %u died: %s", index, strsignal(WTERMSIG(status)));
	else if (board->phase != PHASE_ABORT)
		warnx("member %u exited with status %d", index, WEXITSTATUS(status));
	give_up();
}

static void
kill_member(unsigned int index)
{
	int status;

	board->records[index].life++;
	if (kill(pids[index], SIGKILL) != 0 || waitpid(pids[index], &status, 0) < 0)
		err(EXIT_FAILURE, "cannot kill member %u", index);
	bury(index, status, WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
	nb_kills++;
}

/* Naps, and returns how many members are left. */
static unsigned int
watch(void)
{
	static uint64_t nb_reports;
	unsigned int alive = 0;
	int status;

	usleep(NAP_US);
	for (unsigned int i = 0; i < board->nb_members; i++) {
		if (pids[i] != 0 && waitpid(pids[i], &status, WNOHANG) > 0)
			bury(i, status, status == 0 && board->phase == PHASE_STOP);
		alive += pids[i] != 0;
	}
	if (board->phase == PHASE_ABORT)
		give_up();
	if ((soak_now() - started) / REPORT_INTERVAL > nb_reports) {
		nb_reports++;
		report();
	}
	return alive;
}

static void
watch_for_up_to(uint64_t longest)
{
	uint64_t end = soak_now() + prng_below(&random_state, longest);

	while (soak_now() < RTE_MIN(end, started + seconds * NS_PER_S))
		watch();
}

/* Every member must get on with every other, or a later kill could hide a hang. */
static void
call_the_roll(void)
{
	uint64_t goal[SOAK_MAX_MEMBERS][SOAK_MAX_MEMBERS], start = soak_now();
	unsigned int count = board->nb_members;

	/* Two, since a dead peer may have done its part of one. */
	for (unsigned int i = 0; i < count * count; i++)
		goal[i / count][i % count] = board->records[i / count].rounds[i % count] + 2;
	for (unsigned int i = 0; i < count * count; i++) {
		unsigned int from = i / count, to = i % count;

		while (from != to && board->records[from].rounds[to] < goal[from][to]) {
			watch();
			if (soak_now() - start > SOAK_PATIENCE) {
				warnx("a hang: member %u gets nowhere with member %u", from, to);
				give_up();
			}
		}
	}
}

static void
kill_and_restart(void)
{
	unsigned int victim = 1 + prng_below(&random_state, board->nb_members - 1);

	for (;;) {
		kill_member(victim);
		watch_for_up_to(LONGEST_ABSENCE);
		start_member(victim);
		if (!prng_chance(&random_state, 250))
			return;
		watch_for_up_to(LONGEST_INFANCY);
	}
}

static void
stop_members(void)
{
	uint64_t start = soak_now();

	board->phase = PHASE_STOP;
	while (watch() > 0) {
		if (soak_now() - start > 2 * SOAK_PATIENCE) {
			warnx("a hang: a member does not stop");
			give_up();
		}
	}
}

int
main(int argc, char **argv)
{
	const struct record *survivor;

	board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	if (board == MAP_FAILED)
		err(EXIT_FAILURE, "mmap");
	*board = (struct board){ .seed = 1, .nb_members = 4, .duty = 100 };
	snprintf(board->link, sizeof(board->link), "soak-%d", getpid());
	read_options(argc, argv);
	random_state = board->seed;
	started = soak_now();
	for (unsigned int i = 0; i < board->nb_members; i++)
		start_member(i);
	call_the_roll();
	do {
		kill_and_restart();
		call_the_roll();
		watch_for_up_to(calm_ms * SOAK_MS);
		call_the_roll();
	} while (soak_now() - started < seconds * NS_PER_S);
	stop_members();
	report();
	survivor = &board->records[0];
	printf("member 0 saw %" PRIu64 " connections fail with their peer, each within %" PRIu64
	       " ms\n%" PRIu64 " connections timed out while an end had no CPU\n"
	       "passed: no wrong byte, hang or leak\n",
	       survivor->tallies[TALLY_DEATHS_SEEN], survivor->slowest_notice / SOAK_MS,
	       total(TALLY_STALLS));
	return EXIT_SUCCESS;
}
