/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The local link between processes that are stopped and killed. A forked child shares the EAL's
 * heap with its parent, so it joins without pools and only sends; an echo is a whole program.
 */
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rte_cycles.h>

#include "../../drivers/local/local.h"
#include "support/check.h"
#include "support/eal.h"
#include "support/echo.h"
#include "support/expect.h"
#include "support/prng.h"

#define NB_KILLS 200
#define NB_VICTIMS 3
#define PORT 7471

static char name[32];
static const struct roce_local_conf conf = { .name = name };
static struct roce_link *ours;
static struct roce_shm_link bare;

static int
join(void **state __rte_unused)
{
	ours = roce_local_open(&conf);
	return ours == NULL ? -1 : 0;
}

static int
leave(void **state __rte_unused)
{
	roce_link_close(ours);
	return 0;
}

/* Returns 0 in a child that is a member through `bare`. */
static pid_t
fork_member(const struct roce_local_conf *as)
{
	pid_t child = echo_fork();

	if (child == 0) {
		roce_local_forget(ours);
		if (roce_shm_join(&bare, as) != 0)
			_exit(1);
	}
	return child;
}

static void
send_bare(uint64_t number, uint32_t size)
{
	static uint8_t bytes[ECHO_MAX_SIZE];
	struct rte_mbuf frame = {
		.buf_addr = bytes, .pkt_len = size, .data_len = (uint16_t)size, .nb_segs = 1
	};

	echo_fill(&bare.link, &ours->mac, number, bytes, size);
	rte_mbuf_refcnt_set(&frame, 2); /* It has no pool to go back to. */
	while (roce_shm_tx(&bare.link, 0, &(struct rte_mbuf *){ &frame }, 1) == 0)
		rte_delay_us_sleep(1);
}

static __rte_noreturn void
report_and_idle(void)
{
	send_bare(bare.address.gid.raw[sizeof(union ibv_gid) - 1], 60);
	for (;;)
		pause();
}

TEST(a_crowd_joins_at_once_and_each_gets_its_own_address)
{
	pid_t children[ROCE_LOCAL_MAX_MEMBERS - 1];
	bool seen[ROCE_LOCAL_MAX_MEMBERS + 1] = { false };
	struct roce_link *late;

	for (size_t i = 0; i < RTE_DIM(children); i++)
		if ((children[i] = fork_member(&conf)) == 0)
			report_and_idle();
	for (size_t i = 0; i < RTE_DIM(children); i++) {
		uint64_t host = echo_check(echo_await(ours));

		assert_in_range(host, 2, ROCE_LOCAL_MAX_MEMBERS);
		assert_false(seen[host]);
		seen[host] = true;
	}
	assert_refused(roce_local_open(&conf), EUSERS);
	echo_kill(children[0]);
	assert_non_null(late = roce_local_open(&conf));
	roce_link_close(late);
	for (size_t i = 1; i < RTE_DIM(children); i++)
		echo_kill(children[i]);
}

/* Sends frames numbered by its process ID, and now and then leaves and joins again. */
static __rte_noreturn void
babble(uint64_t seed)
{
	for (uint64_t number = (uint64_t)getpid() << 32;; number++) {
		send_bare(number, ECHO_MIN_SIZE + prng_below(&seed, ECHO_MAX_SIZE - ECHO_MIN_SIZE));
		if (prng_chance(&seed, 5)) {
			roce_shm_leave(&bare);
			memset(&bare, 0, sizeof(bare));
			if (roce_shm_join(&bare, &conf) != 0)
				_exit(1);
		}
	}
}

TEST(senders_that_are_killed_tear_no_frame)
{
	pid_t victims[NB_VICTIMS] = { 0 };
	uint64_t seed = 1;

	for (unsigned int round = 0; round < NB_KILLS; round++) {
		pid_t *victim = &victims[round % NB_VICTIMS];

		if (*victim != 0)
			echo_kill(*victim);
		if ((*victim = fork_member(&conf)) == 0)
			babble(round);
		/* Every other newcomer, in a dead one's slot, must be heard from. */
		while (round % 2 == 0 && echo_check(echo_await(ours)) >> 32 != (uint64_t)*victim)
			;
		for (uint64_t i = prng_below(&seed, 200); i > 0; i--)
			echo_check(echo_await(ours));
	}
	for (unsigned int i = 0; i < NB_VICTIMS; i++)
		echo_kill(victims[i]);
}

static pid_t
start_echo(struct rte_ether_addr *mac)
{
	pid_t child = echo_spawn(name);
	struct rte_mbuf *frame;

	do {
		frame = echo_await(ours);
		*mac = rte_pktmbuf_mtod(frame, struct rte_ether_hdr *)->src_addr;
	} while (echo_check(frame) != 0);
	return child;
}

/* Both sides sleep for every frame. */
static void
ping(const struct rte_ether_addr *mac, unsigned int count)
{
	for (unsigned int i = 1; i <= count; i++) {
		echo_send(ours, mac, i, ECHO_MIN_SIZE + i);
		assert_int_equal(echo_check(echo_await(ours)), i);
	}
}

TEST(a_receiver_is_killed_and_another_takes_its_place)
{
	struct rte_ether_addr first, mac;
	pid_t child = start_echo(&first);

	for (unsigned int round = 0; round < 3; round++) {
		ping(&first, 300);
		/* The first dies in its sleep, the others at work. */
		for (unsigned int i = 0; i < 50 * round; i++)
			echo_send(ours, &first, 1, ECHO_MAX_SIZE);
		echo_kill(child);
		child = start_echo(&mac);
		assert_memory_equal(&mac, &first, sizeof(mac));
	}
	ping(&first, 300);
	echo_kill(child);
}

TEST(a_stopped_peer_stalls_nobody_else)
{
	struct rte_ether_addr stopped_mac, running_mac;
	pid_t stopped = start_echo(&stopped_mac);
	pid_t running = start_echo(&running_mac);

	assert_int_equal(kill(stopped, SIGSTOP), 0);
	assert_int_equal(waitpid(stopped, NULL, WUNTRACED), stopped);
	for (unsigned int i = 0; i < 300; i++) {
		echo_send(ours, &stopped_mac, 77, ECHO_MAX_SIZE);
		ping(&running_mac, 1);
	}
	assert_int_not_equal(roce_local_drops(ours).slow_peer, 0);
	assert_int_equal(kill(stopped, SIGCONT), 0);
	assert_int_equal(echo_check(echo_await(ours)), 77);
	echo_kill(stopped);
	echo_kill(running);
}

TEST(a_claim_dies_with_its_process_though_a_child_lives_on)
{
	union ibv_gid found;
	char byte = 0;
	int line[2];
	pid_t child;

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, line), 0);
	child = fork_member(&conf);
	if (child == 0) {
		close(line[0]);
		roce_local_port_claim(&bare.link, 0, PORT);
		if (fork() != 0)
			report_and_idle();
		roce_local_forget(&bare.link);
		_exit(write(line[1], &byte, 1) == 1 ? (int)read(line[1], &byte, 1) : 1);
	}
	assert_int_equal(read(line[0], &byte, 1), 1);
	assert_int_equal(roce_local_port_find(ours, 0, PORT, &found), 0);
	assert_int_equal(found.raw[sizeof(found) - 1], echo_check(echo_await(ours)));
	echo_kill(child);
	assert_int_equal(roce_local_port_find(ours, 0, PORT, &found), -ENOENT);
	assert_int_equal(roce_local_port_claim(ours, 0, PORT), 0);
	assert_int_equal(close(line[0]) | close(line[1]), 0);
}

TEST(the_next_to_join_any_link_removes_an_abandoned_file)
{
	char other[sizeof(name) + 1], path[96];
	pid_t child;

	snprintf(other, sizeof(other), "%sb", name);
	snprintf(path, sizeof(path), "/dev/shm/roce-link-%u-%s", geteuid(), other);
	child = fork_member(&(struct roce_local_conf){ .name = other });
	if (child == 0)
		_exit(raise(SIGSTOP));
	assert_int_equal(waitpid(child, NULL, WUNTRACED), child);
	roce_link_close(roce_local_open(&conf));
	assert_int_equal(access(path, F_OK), 0);
	echo_kill(child);
	/* Any other program's sweep may be at its door just now. */
	while (access(path, F_OK) == 0)
		roce_link_close(roce_local_open(&conf));
}

#define LOCAL_TEST(test) cmocka_unit_test_setup_teardown(test, join, leave)

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		LOCAL_TEST(a_crowd_joins_at_once_and_each_gets_its_own_address),
		LOCAL_TEST(senders_that_are_killed_tear_no_frame),
		LOCAL_TEST(a_receiver_is_killed_and_another_takes_its_place),
		LOCAL_TEST(a_stopped_peer_stalls_nobody_else),
		LOCAL_TEST(a_claim_dies_with_its_process_though_a_child_lives_on),
		LOCAL_TEST(the_next_to_join_any_link_removes_an_abandoned_file),
	};

	test_eal_init();
	if (argc > 1)
		echo_serve(roce_local_open(&(struct roce_local_conf){ .name = argv[1] }));
	snprintf(name, sizeof(name), "test-%d", getpid());
	return cmocka_run_group_tests(tests, NULL, NULL);
}
