/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TEST_ECHO_H
#define TEST_ECHO_H

/* Numbered frames on a real link, and processes that send them back. */

#include <sys/types.h>

#include <roce_link.h>

#define ECHO_MIN_SIZE 22 /* An Ethernet header and a number. */
#define ECHO_MAX_SIZE 4218

/* Writes a frame whose bytes follow from its number. */
void echo_fill(const struct roce_link *from, const struct rte_ether_addr *to, uint64_t number,
	       uint8_t *bytes, uint32_t size);

/* These two return once the link has taken the frame. */
void echo_send_bytes(struct roce_link *link, const void *bytes, uint32_t size);
void echo_send(struct roce_link *link, const struct rte_ether_addr *to, uint64_t number,
	       uint32_t size);

/* Checks every byte of a frame, frees it and returns its number. */
uint64_t echo_check(struct rte_mbuf *frame);

/* A frame, or NULL if none is waiting. */
struct rte_mbuf *echo_poll(struct roce_link *link);

/* Sleeps until a frame comes. A lost wake-up hangs it, which the test's time limit catches. */
struct rte_mbuf *echo_await(struct roce_link *link);

/* Checks that a link's wait ends for a deadline, an earlier wake, and a wake from a thread. */
void echo_check_waking(struct roce_link *link);

/* Runs this program again with one argument. Until echo_kill(), it ends only with its parent. */
pid_t echo_spawn(const char *argument);

/* fork(), for a child that ends with its parent. */
pid_t echo_fork(void);

/* What such a process does: says hello to all with number 0, then returns every frame. */
void echo_serve(struct roce_link *link) __rte_noreturn;

/* Kills a child, and checks that nothing else had ended it. */
void echo_kill(pid_t child);

extern const struct rte_ether_addr echo_broadcast;

#endif
