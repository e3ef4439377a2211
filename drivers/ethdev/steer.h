/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_ETHDEV_STEER_H
#define ROCE_ETHDEV_STEER_H

/* The flow rules that bring RoCEv2 to the workers' queues. */

#include <rte_flow.h>

#include <roce_common.h>

/* IPv4 and IPv6, with and without a tag; for each a jump, and a rule for each worker. */
#define ROCE_MAX_RULES (4 * (1 + ROCE_MAX_WORKERS))

struct roce_steering {
	uint16_t port_id;
	uint16_t first_queue;
	uint16_t nb_queues;
	uint16_t nb_rules;
	struct rte_flow *rules[ROCE_MAX_RULES];
	struct rte_flow_error error; /* Of the last rule that was refused. */
};

/* Steers as finely as the port can. If it takes no rule for IPv4, refuses with ENOTSUP. */
int roce_steering_add(struct roce_steering *steering, uint16_t port_id, uint16_t first_queue,
		      uint16_t nb_queues);

/* All zeros have nothing to remove. */
void roce_steering_remove(struct roce_steering *steering);

#endif
