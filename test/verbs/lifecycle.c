/* SPDX-License-Identifier: BSD-3-Clause */
/* A process's life under roce-run. The argument names the case; a failed check ends it. */

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <rte_common.h>
#include <rte_eal.h>
#include <rte_lcore.h>

#include "rig.h"

#define IDLE_SECONDS 2
#define FORK_ROUNDS 200

struct card {
	union ibv_gid gid;
	uint64_t address;
	uint32_t qp_num;
	uint32_t rkey;
};

static struct rig rig;
static struct ibv_qp *qp;
static struct card peer;
static int talk;

static void
tell(void)
{
	assert_int_equal(write(talk, "", 1), 1);
}

static void
hear(void)
{
	char byte;

	assert_int_equal(read(talk, &byte, 1), 1);
}

static void
reap(pid_t child)
{
	int status;

	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

/* Forks after listing the devices, then connects the two processes. Returns as fork(). */
static pid_t
fork_peer(void)
{
	struct card own;
	int ends[2];
	pid_t child;

	ibv_free_device_list(ibv_get_device_list(NULL));
	assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
	child = fork();
	talk = ends[child == 0];
	close(ends[child != 0]);
	rig_open(&rig);
	qp = rig_qp(&rig, IBV_QPT_RC, NULL, 0);
	own = (struct card){ rig.gid, (uintptr_t)rig.words, qp->qp_num, rig.mr->rkey };
	assert_int_equal(write(talk, &own, sizeof(own)), sizeof(own));
	assert_int_equal(read(talk, &peer, sizeof(peer)), sizeof(peer));
	assert_memory_not_equal(&own.gid, &peer.gid, sizeof(peer.gid));
	rig_connect(qp, &peer.gid, peer.qp_num);
	tell();
	hear();
	return child;
}

static void
write_and_read_back(struct ibv_qp *through, uint64_t address, uint32_t rkey)
{
	rig.words[1]++;
	rig_post(&rig, through, IBV_WR_RDMA_WRITE, 1, address, rkey);
	rig_post(&rig, through, IBV_WR_RDMA_READ, 2, address, rkey);
	rig_complete(&rig, IBV_WC_SUCCESS);
	rig_complete(&rig, IBV_WC_SUCCESS);
	assert_int_equal(rig.words[2], rig.words[1]);
}

static void
talk_to_self(void)
{
	rig_open(&rig);
	qp = rig_qp(&rig, IBV_QPT_RC, NULL, 0);
	rig_connect(qp, &rig.gid, qp->qp_num);
	write_and_read_back(qp, (uintptr_t)rig.words, rig.mr->rkey);
}

static long
cpu_microseconds(void)
{
	return clock() / (CLOCKS_PER_SEC / 1000000);
}

/* The child sleeps in read(), with its memory in use and then idle. */
static void
sleeper(void)
{
	pid_t child = fork_peer();
	long before;

	if (child != 0) {
		write_and_read_back(qp, peer.address, peer.rkey);
		tell();
		sleep(IDLE_SECONDS);
		write_and_read_back(qp, peer.address, peer.rkey);
		tell();
		reap(child);
		return;
	}
	hear();
	before = cpu_microseconds();
	hear();
	printf("%f\n", (double)(cpu_microseconds() - before) / (IDLE_SECONDS * 1e6));
}

/* The child exits on its receive, with the ACK still held back. */
static void
last_ack(void)
{
	pid_t child = fork_peer();

	if (child == 0) {
		struct ibv_wc wc;

		rig_post_recv(&rig, qp, 0);
		for (int i = 0; i < 100000; i++)
			assert_int_equal(ibv_poll_cq(rig.cq, 1, &wc), 0);
		tell();
		rig_complete(&rig, IBV_WC_SUCCESS);
		return;
	}
	hear();
	rig_post(&rig, qp, IBV_WR_SEND, 0, 0, 0);
	reap(child);
	rig_complete(&rig, IBV_WC_SUCCESS);
}

static void
assert_inherited(struct rig *old, struct ibv_qp *old_qp)
{
	struct ibv_send_wr send = { 0 }, *bad_send;
	struct ibv_recv_wr receive = { 0 }, *bad_receive;
	struct ibv_async_event event;
	struct ibv_cq *cq;
	struct ibv_wc wc;
	void *user;

	assert_int_equal(ibv_post_send(old_qp, &send, &bad_send), EIO);
	assert_int_equal(ibv_post_recv(old_qp, &receive, &bad_receive), EIO);
	assert_int_equal(ibv_poll_cq(old->cq, 1, &wc), -EIO);
	assert_int_equal(ibv_start_poll(old->cq_ex, &(struct ibv_poll_cq_attr){ 0 }), EIO);
	assert_int_equal(ibv_req_notify_cq(old->cq, 0), EIO);
	assert_int_equal(ibv_get_cq_event(old->channel, &cq, &user), -1);
	assert_int_equal(ibv_get_async_event(old->context, &event), -1);
	assert_null(ibv_alloc_pd(old->context));
	assert_null(ibv_reg_mr(old->pd, old->words, sizeof(old->words), 0));
	assert_int_equal(ibv_destroy_qp(old_qp), EIO);
	assert_int_equal(ibv_dereg_mr(old->mr), EIO);
	assert_int_equal(ibv_close_device(old->context), -1);
}

/* Parent and child both have traffic at once, and so have the child and its own. */
static void
fork_and_talk(int generations)
{
	struct ibv_qp *old_qp = qp;
	struct rig old = rig;
	pid_t child = fork();

	if (child == 0) {
		talk_to_self();
		assert_memory_not_equal(&rig.gid, &old.gid, sizeof(old.gid));
		assert_inherited(&old, old_qp);
		if (generations > 1)
			fork_and_talk(generations - 1);
	}
	for (int i = 0; i < FORK_ROUNDS; i++)
		write_and_read_back(qp, (uintptr_t)rig.words, rig.mr->rkey);
	if (child == 0)
		exit(EXIT_SUCCESS);
	reap(child);
	write_and_read_back(qp, (uintptr_t)rig.words, rig.mr->rkey);
}

static void
late_fork(void)
{
	talk_to_self();
	fork_and_talk(2);
}

static void
refused_fork(void)
{
	pid_t child;

	talk_to_self();
	child = fork();
	if (child == 0) {
		assert_null(rig_open_device());
		assert_int_equal(errno, EIO);
		assert_inherited(&rig, qp);
		return;
	}
	reap(child);
	write_and_read_back(qp, (uintptr_t)rig.words, rig.mr->rkey);
}

static void
own_eal(void)
{
	char *argv[] = { "lifecycle", "--no-pci",    "--no-huge",      "-m",
			 "128",	      "--no-shconf", "--no-telemetry", "--log-level=warning" };
	unsigned int lcore;

	assert_true(rte_eal_init(RTE_DIM(argv), argv) >= 0);
	lcore = rte_lcore_id();
	talk_to_self();
	assert_int_equal(rte_lcore_id(), lcore);
	assert_int_equal(rte_eal_cleanup(), 0);
	assert_null(rig_open_device());
}

static void
undisturbed(void)
{
	cpu_set_t before, after;
	sigset_t blocked;

	sched_getaffinity(0, sizeof(before), &before);
	talk_to_self();
	sched_getaffinity(0, sizeof(after), &after);
	assert_true(CPU_EQUAL(&before, &after));
	pthread_sigmask(SIG_BLOCK, NULL, &blocked);
	assert_false(sigismember(&blocked, SIGINT));

	/* The signal would end the process if another thread took it. */
	sigaddset(&blocked, SIGUSR1);
	pthread_sigmask(SIG_BLOCK, &blocked, NULL);
	kill(getpid(), SIGUSR1);
	assert_int_equal(sigwaitinfo(&blocked, NULL), SIGUSR1);
}

/* Raising and taking a CQ event both make system calls, at which a thread could be cancelled. */
static void *
use_while_cancelled(void *argument __rte_unused)
{
	struct ibv_cq *cq;
	void *user;

	assert_int_equal(pthread_cancel(pthread_self()), 0);
	for (;;) {
		assert_int_equal(ibv_req_notify_cq(rig.cq, 0), 0);
		rig_post(&rig, qp, IBV_WR_RDMA_WRITE, 1, (uintptr_t)rig.words, rig.mr->rkey);
		rig_complete(&rig, IBV_WC_SUCCESS);
		assert_int_equal(ibv_get_cq_event(rig.channel, &cq, &user), 0);
		pthread_testcancel();
	}
	return NULL;
}

static void
cancelled(void)
{
	pthread_t thread;
	void *result;

	talk_to_self();
	assert_int_equal(pthread_create(&thread, NULL, use_while_cancelled, NULL), 0);
	assert_int_equal(pthread_join(thread, &result), 0);
	assert_ptr_equal(result, PTHREAD_CANCELED);
	talk_to_self();
}

int
main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {
		{ "sleeper", sleeper },	    { "last-ack", last_ack },
		{ "late-fork", late_fork }, { "refused-fork", refused_fork },
		{ "own-eal", own_eal },	    { "undisturbed", undisturbed },
		{ "cancelled", cancelled },
	};

	/* Or cmocka would not say which check failed. */
	setenv("CMOCKA_TEST_ABORT", "1", 1);
	for (size_t i = 0; argc == 2 && i < RTE_DIM(cases); i++) {
		if (strcmp(argv[1], cases[i].name) == 0) {
			cases[i].run();
			return EXIT_SUCCESS;
		}
	}
	return EXIT_FAILURE;
}
