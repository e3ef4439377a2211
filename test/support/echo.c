/* SPDX-License-Identifier: BSD-3-Clause */
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rte_cycles.h>

#include "common/frame.h"
#include "support/check.h"
#include "support/echo.h"
#include "support/prng.h"

#define ETHER_TYPE_ROCE 0x8915
#define NB_WAKES 500

const struct rte_ether_addr echo_broadcast = { { 0xff, 0xff, 0xff, 0xff, 0xff, 0xff } };

void
echo_fill(const struct roce_link *from, const struct rte_ether_addr *to, uint64_t number,
	  uint8_t *bytes, uint32_t size)
{
	const struct rte_ether_hdr header = { .dst_addr = *to,
					      .src_addr = from->mac,
					      .ether_type = RTE_BE16(ETHER_TYPE_ROCE) };

	memcpy(bytes, &header, sizeof(header));
	memcpy(bytes + sizeof(header), &number, sizeof(number));
	number ^= size;
	prng_fill(&number, bytes + ECHO_MIN_SIZE, size - ECHO_MIN_SIZE);
}

void
echo_send_bytes(struct roce_link *link, const void *bytes, uint32_t size)
{
	struct rte_mbuf *frame = roce_frame_from_bytes(link->pool, bytes, size);

	assert_non_null(frame);
	while (link->ops->tx(link, 0, &frame, 1) == 0)
		rte_delay_us_sleep(US_PER_S / MS_PER_S);
}

void
echo_send(struct roce_link *link, const struct rte_ether_addr *to, uint64_t number, uint32_t size)
{
	uint8_t bytes[ECHO_MAX_SIZE];

	echo_fill(link, to, number, bytes, size);
	echo_send_bytes(link, bytes, size);
}

uint64_t
echo_check(struct rte_mbuf *frame)
{
	uint8_t expected[ECHO_MAX_SIZE];
	const uint8_t *bytes;
	uint64_t number, seed;

	assert_non_null(frame);
	assert_in_range(frame->pkt_len, ECHO_MIN_SIZE, ECHO_MAX_SIZE);
	bytes = rte_pktmbuf_mtod(frame, const uint8_t *);
	memcpy(&number, bytes + RTE_ETHER_HDR_LEN, sizeof(number));
	seed = number ^ frame->pkt_len;
	prng_fill(&seed, expected, frame->pkt_len - ECHO_MIN_SIZE);
	assert_int_equal(memcmp(bytes + ECHO_MIN_SIZE, expected, frame->pkt_len - ECHO_MIN_SIZE),
			 0);
	rte_pktmbuf_free(frame);
	return number;
}

struct rte_mbuf *
echo_poll(struct roce_link *link)
{
	struct rte_mbuf *frame;

	return link->ops->rx(link, 0, &frame, 1) == 1 ? frame : NULL;
}

struct rte_mbuf *
echo_await(struct roce_link *link)
{
	struct rte_mbuf *frame;

	while ((frame = echo_poll(link)) == NULL)
		roce_link_wait(link, 0, ROCE_NEVER);
	return frame;
}

static unsigned int wakes_sent, wakes_seen;

static void *
keep_waking(void *link)
{
	for (unsigned int i = 1; i <= NB_WAKES; i++) {
		__atomic_store_n(&wakes_sent, i, __ATOMIC_RELEASE);
		roce_link_wake(link);
		while (__atomic_load_n(&wakes_seen, __ATOMIC_ACQUIRE) != i)
			rte_delay_us_sleep(1);
	}
	return NULL;
}

void
echo_check_waking(struct roce_link *link)
{
	uint64_t deadline = link->ops->now(link) + NS_PER_S / 20;
	unsigned int waits = 0;
	pthread_t waker;

	roce_link_wake(link);
	roce_link_wait(link, 0, ROCE_NEVER);
	roce_link_wait(link, 0, 0);
	/* It sleeps, rather than naps. The two clocks may differ a little. */
	for (; link->ops->now(link) < deadline; waits++)
		roce_link_wait(link, 0, deadline);
	assert_in_range(waits, 0, 10);

	wakes_sent = wakes_seen = 0;
	assert_int_equal(pthread_create(&waker, NULL, keep_waking, link), 0);
	for (unsigned int i = 1; i <= NB_WAKES; i++) {
		while (__atomic_load_n(&wakes_sent, __ATOMIC_ACQUIRE) != i)
			roce_link_wait(link, 0, ROCE_NEVER);
		__atomic_store_n(&wakes_seen, i, __ATOMIC_RELEASE);
	}
	assert_int_equal(pthread_join(waker, NULL), 0);
}

pid_t
echo_fork(void)
{
	pid_t parent = getpid();
	pid_t child = fork();

	assert_int_not_equal(child, -1);
	if (child == 0 && (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent))
		_exit(1);
	return child;
}

pid_t
echo_spawn(const char *argument)
{
	const char *emulator = getenv("MESON_EXE_WRAPPER");
	pid_t child = echo_fork();

	if (child == 0) {
		if (emulator != NULL)
			execlp(emulator, emulator, program_invocation_name, argument, NULL);
		else
			execl("/proc/self/exe", "echo", argument, NULL);
		_exit(1);
	}
	return child;
}

void
echo_serve(struct roce_link *link)
{
	if (link == NULL)
		errx(1, "the echo has no link");
	echo_send(link, &echo_broadcast, 0, ECHO_MIN_SIZE);
	for (;;) {
		struct rte_mbuf *frame = echo_await(link);
		struct rte_ether_hdr header = *rte_pktmbuf_mtod(frame, struct rte_ether_hdr *);
		uint32_t size = frame->pkt_len;
		uint64_t number;

		if (header.ether_type != RTE_BE16(ETHER_TYPE_ROCE)) {
			rte_pktmbuf_free(frame);
			continue;
		}
		number = echo_check(frame);
		if (number != 0)
			echo_send(link, &header.src_addr, number, size);
	}
}

void
echo_kill(pid_t child)
{
	int status;

	assert_int_equal(kill(child, SIGKILL), 0);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}
