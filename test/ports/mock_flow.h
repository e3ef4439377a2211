/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TEST_MOCK_FLOW_H
#define TEST_MOCK_FLOW_H

/* A flow driver in software, put in at link time, that steers by the rules which it is given. */

#include <rte_mbuf.h>

/* What the driver can do. With none of it, calls go to the real port. */
enum mock_flow_ability {
	FLOW_QUEUE = 1,
	FLOW_IPV6 = 2,
	FLOW_RSS = 4,
	FLOW_BTH = 8,
	FLOW_BTH_AFTER_JUMP = 16, /* as mlx5 */
};

struct mock_flow {
	unsigned int abilities;
	unsigned int room; /* for rules */
	unsigned int nb_rules;
};

extern struct mock_flow mock_flow;

/* The queue that a frame arrives on: 0 unless a rule says otherwise. */
uint16_t mock_flow_steer(const struct rte_mbuf *frame);

#endif
