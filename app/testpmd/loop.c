/* SPDX-License-Identifier: BSD-3-Clause */
#include "loop.h"

#include <poll.h>
#include <signal.h>
#include <time.h>

#include "object.h"
#include "report.h"

/* How long after its last work the loop spins, so that a peer's answer is not slept through. */
#define SPIN_NS 200000
/* Most ports cannot wake a sleeper, so an idle loop looks this often. */
#define NAP_MS 1
#define SETTLE_TURNS 512

static volatile sig_atomic_t caught;

uint64_t
loop_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + now.tv_nsec;
}

static void
on_signal(int number)
{
	caught = number;
}

void
loop_catch_signals(void)
{
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
}

int
loop_signal(void)
{
	return caught;
}

void
loop_resume(void)
{
	if (caught == SIGINT)
		caught = 0;
}

static bool
turn(void)
{
	struct object *object;
	bool busy = false;

	/* Devices are older than what lives on them, so they go first. */
	TAILQ_FOREACH(object, &objects, link)
		if (object->kind->step != NULL)
			busy |= object->kind->step(object);
	return busy;
}

static int
run(bool (*done)(void *state), void *state, uint64_t timeout_ns, int fd)
{
	struct pollfd input = { .fd = fd, .events = POLLIN };
	uint64_t start = loop_now(), worked = start, looked = 0;
	bool late = false;

	fflush(stdout);
	while (done == NULL || !done(state)) {
		uint64_t now = loop_now();
		bool idle = now - worked > SPIN_NS;

		if (caught != 0)
			return FAIL(EINTR, "interrupted");
		if (late)
			return -ETIMEDOUT;
		late = now - start >= timeout_ns;
		if (idle || (fd >= 0 && now - looked > NAP_MS * NS_PER_MS)) {
			looked = now;
			if (poll(&input, 1, idle ? NAP_MS : 0) > 0)
				return 0;
		}
		if (turn())
			worked = loop_now();
	}
	return 0;
}

int
loop_until(bool (*done)(void *state), void *state, uint64_t timeout_ns)
{
	return run(done, state, timeout_ns, -1);
}

int
loop_until_readable(int fd)
{
	return run(NULL, NULL, UINT64_MAX, fd);
}

void
loop_settle(void)
{
	for (unsigned int i = 0; i < SETTLE_TURNS && turn(); i++)
		continue;
}
