/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_WRAPPER_H
#define ROCE_WRAPPER_H

/* What links that wrap another have in common: the calls that they pass straight on. */

#include <roce_link.h>

struct roce_wrapper {
	struct roce_link link;
	struct roce_link *inner;
};

/*
 * Returns `size` zeroed bytes that start with a wrapper of `inner`, for free(). A NULL `inner` is
 * passed through with its rte_errno, and on failure `inner` is closed.
 */
void *roce_wrapper_create(struct roce_link *inner, const struct roce_link_ops *ops, size_t size,
			  const char *what);

uint64_t roce_wrapper_now(struct roce_link *link);
void roce_wrapper_random(struct roce_link *link, void *buffer, size_t length);
struct roce_link_state roce_wrapper_state(struct roce_link *link);
int roce_wrapper_set_multicast(struct roce_link *link, const struct rte_ether_addr *addresses,
			       uint32_t count);
void roce_wrapper_wake(struct roce_link *link);

/* For a struct roce_link_ops, which then lacks `rx`, `tx`, `wait` and `close`. */
#define ROCE_WRAPPER_OPS                                                                     \
	.now = roce_wrapper_now, .random = roce_wrapper_random, .state = roce_wrapper_state, \
	.set_multicast = roce_wrapper_set_multicast, .wake = roce_wrapper_wake

#endif
