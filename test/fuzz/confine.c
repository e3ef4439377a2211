/* SPDX-License-Identifier: BSD-3-Clause */
#include "fuzz/confine.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <roce_capture.h>
#include <roce_ethdev.h>

#include "fuzz/fuzz.h"
#include "replay/reader.h"
#include "support/prng.h"
#include "testpmd/command.h"
#include "testpmd/loop.h"

#define TURNS_OF_A_WAIT 24
#define TURNS_OF_AN_INPUT 600
#define BUSY_TURN_NS 1000
#define MAX_MAPPED (4 << 20)

static struct {
	uint64_t now, random;
	unsigned int turns;
	size_t mapped;
	unsigned int nb_mappings;
	struct iovec mappings[64];
	FILE *capture; /* every file name leads to this temporary file */
} cell;

uint64_t
loop_now(void)
{
	return cell.now;
}

static bool
turn(void)
{
	struct object *object;
	bool busy = false;

	cell.turns++;
	cell.now += BUSY_TURN_NS;
	TAILQ_FOREACH(object, &objects, link)
		if (object->kind->step != NULL)
			busy |= object->kind->step(object);
	return busy;
}

int
loop_until(bool (*done)(void *state), void *state, uint64_t timeout_ns)
{
	uint64_t nap = BUSY_TURN_NS;

	for (unsigned int turns = 0; done == NULL || !done(state); turns++) {
		if (cell.turns >= TURNS_OF_AN_INPUT)
			return FAIL(EINTR, "interrupted");
		if (turns == TURNS_OF_A_WAIT)
			return -ETIMEDOUT;
		if (!turn()) {
			nap = RTE_MIN(4 * nap, RTE_MIN(timeout_ns, (uint64_t)NS_PER_S));
			cell.now += nap;
		}
	}
	return 0;
}

void
loop_settle(void)
{
	for (unsigned int i = 0; i < TURNS_OF_A_WAIT && cell.turns < TURNS_OF_AN_INPUT; i++)
		if (!turn())
			break;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
typeof(socket) __wrap_socket;
typeof(mmap) __wrap_mmap, __real_mmap;
typeof(reader_run) __wrap_reader_run, __real_reader_run;
typeof(roce_capture_start) __wrap_roce_capture_start, __real_roce_capture_start;
typeof(roce_ethdev_open) __wrap_roce_ethdev_open;
typeof(roce_link_tsc_now) __wrap_roce_link_tsc_now;
typeof(roce_link_system_random) __wrap_roce_link_system_random;

int
__wrap_socket(int domain __rte_unused, int type __rte_unused, int protocol __rte_unused)
{
	errno = EACCES;
	return -1;
}

struct roce_link *
__wrap_roce_ethdev_open(uint16_t port_id __rte_unused,
			const struct roce_ethdev_conf *conf __rte_unused)
{
	rte_errno = ENODEV;
	return NULL;
}

uint64_t
__wrap_roce_link_tsc_now(struct roce_link *link __rte_unused)
{
	return cell.now;
}

void
__wrap_roce_link_system_random(struct roce_link *link __rte_unused, void *buffer, size_t length)
{
	prng_fill(&cell.random, buffer, length);
}

void *
__wrap_mmap(void *address, size_t size, int rights, int flags, int fd, off_t offset)
{
	if (size > MAX_MAPPED - cell.mapped || cell.nb_mappings == RTE_DIM(cell.mappings)) {
		errno = ENOMEM;
		return MAP_FAILED;
	}
	address = __real_mmap(address, size, rights, flags, fd, offset);
	if (address != MAP_FAILED) {
		cell.mapped += size;
		cell.mappings[cell.nb_mappings++] = (struct iovec){ address, size };
	}
	return address;
}

static const char *
capture_path(void)
{
	static char path[PATH_MAX];

	if (cell.capture == NULL)
		cell.capture = tmpfile();
	assert_non_null(cell.capture);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fileno(cell.capture));
	return path;
}

int
__wrap_roce_capture_start(struct roce_link *link, const char *path __rte_unused)
{
	return __real_roce_capture_start(link, capture_path());
}

int
__wrap_reader_run(const char *path __rte_unused, FILE *out,
		  int (*visit)(const struct reader_frame *, void *arg), void *arg)
{
	return __real_reader_run(capture_path(), out, visit, arg);
}

/* NOLINTEND(bugprone-reserved-identifier) */

/* A new command that takes a file or a port needs a stand-in here before it is fuzzed. */
static void
check_commands(void)
{
	static const char *const covered[] = { "capture start", "pcap check", "pcap replay",
					       "dev open" };

	for (const struct command *command = NULL; (command = command_next(command)) != NULL;) {
		bool is_covered = false;

		for (size_t i = 0; i < RTE_DIM(covered); i++)
			is_covered |= strcmp(command->name, covered[i]) == 0;
		for (const struct param *param = command->params; param->name != NULL; param++)
			if (!is_covered &&
			    (strcasestr(param->name, "file") || strcmp(param->name, "PORT") == 0))
				fail_msg("'%s' is not confined", command->name);
	}
}

void
confine_start(void)
{
	if (cell.now == 0)
		check_commands();
	memset(&cell, 0, sizeof(cell));
	cell.now = NS_PER_S;
}

void
confine_fill_file(const void *bytes, size_t size)
{
	capture_path();
	assert_int_equal(fwrite(bytes, 1, size, cell.capture), size);
	assert_int_equal(fflush(cell.capture), 0);
}

void
confine_end(void)
{
	for (unsigned int i = 0; i < cell.nb_mappings; i++)
		munmap(cell.mappings[i].iov_base, cell.mappings[i].iov_len);
	if (cell.capture != NULL)
		fclose(cell.capture);
}
