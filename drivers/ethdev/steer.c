/* SPDX-License-Identifier: BSD-3-Clause */
#include <rte_ethdev.h>
#include <rte_version.h>

#include "common/log.h"
#include "steer.h"
#include "wire/headers.h"

#define HAS_BTH_ITEM (RTE_VERSION >= RTE_VERSION_NUM(23, 7, 0, 0))
/* mlx5 matches a BTH in any group but the first. */
#define BTH_GROUP 1

/* The headers in front of UDP. */
struct shape {
	const char *name;
	enum rte_flow_item_type ip;
	bool tagged;
};

/* `bth` may be NULL. */
static bool
add_rule(struct roce_steering *steering, const struct shape *shape, uint32_t group,
	 const struct rte_flow_item *bth, struct rte_flow_action action)
{
	static const struct rte_flow_item_udp port = { .hdr.dst_port = RTE_BE16(ROCE_UDP_PORT) };
	static const struct rte_flow_item_udp mask = { .hdr.dst_port = UINT16_MAX };
	struct rte_flow_attr attr = { .group = group, .ingress = 1 };
	const struct rte_flow_item pattern[] = {
		{ .type = RTE_FLOW_ITEM_TYPE_ETH },
		{ .type = shape->tagged ? RTE_FLOW_ITEM_TYPE_VLAN : RTE_FLOW_ITEM_TYPE_VOID },
		{ .type = shape->ip },
		{ .type = RTE_FLOW_ITEM_TYPE_UDP, .spec = &port, .mask = &mask },
		bth != NULL ? *bth : (struct rte_flow_item){ .type = RTE_FLOW_ITEM_TYPE_END },
		{ .type = RTE_FLOW_ITEM_TYPE_END },
	};
	const struct rte_flow_action actions[] = { action, { .type = RTE_FLOW_ACTION_TYPE_END } };
	struct rte_flow *rule = NULL;

	/* net_tap cannot mix tagged and untagged rules at a priority; some drivers have only 0. */
	for (; rule == NULL && attr.priority <= shape->tagged; attr.priority++)
		rule = rte_flow_create(steering->port_id, &attr, pattern, actions,
				       &steering->error);
	if (rule != NULL)
		steering->rules[steering->nb_rules++] = rule;
	return rule != NULL;
}

static bool
add_queue_rule(struct roce_steering *steering, const struct shape *shape, uint32_t group,
	       const struct rte_flow_item *bth, uint16_t worker)
{
	const struct rte_flow_action_queue queue = { .index = steering->first_queue + worker };

	return add_rule(steering, shape, group, bth,
			(struct rte_flow_action){ RTE_FLOW_ACTION_TYPE_QUEUE, &queue });
}

#if HAS_BTH_ITEM
/* The low bits of a QP number name its worker. Those that name none go to worker 0. */
static bool
add_qp_rules(struct roce_steering *steering, const struct shape *shape, uint32_t group)
{
	uint8_t nb_values = (uint8_t)rte_align32pow2(steering->nb_queues);
	const struct rte_flow_item_ib_bth mask = { .hdr.dst_qp[2] = nb_values - 1 };

	for (uint8_t value = 0; value < nb_values; value++) {
		const struct rte_flow_item_ib_bth spec = { .hdr.dst_qp[2] = value };
		const struct rte_flow_item bth = { .type = RTE_FLOW_ITEM_TYPE_IB_BTH,
						   .spec = &spec,
						   .mask = &mask };

		if (!add_queue_rule(steering, shape, group, &bth,
				    value < steering->nb_queues ? value : 0))
			return false;
	}
	return true;
}

static bool
by_qp(struct roce_steering *steering, const struct shape *shape)
{
	return add_qp_rules(steering, shape, 0);
}

static bool
by_qp_after_jump(struct roce_steering *steering, const struct shape *shape)
{
	const struct rte_flow_action_jump jump = { .group = BTH_GROUP };

	return add_qp_rules(steering, shape, BTH_GROUP) &&
	       add_rule(steering, shape, 0, NULL,
			(struct rte_flow_action){ RTE_FLOW_ACTION_TYPE_JUMP, &jump });
}
#endif

static bool
by_hash(struct roce_steering *steering, const struct shape *shape)
{
	uint16_t queues[ROCE_MAX_WORKERS];
	const struct rte_flow_action_rss rss = {
		.types = shape->ip == RTE_FLOW_ITEM_TYPE_IPV4 ? RTE_ETH_RSS_NONFRAG_IPV4_UDP
							      : RTE_ETH_RSS_NONFRAG_IPV6_UDP,
		.queue_num = steering->nb_queues,
		.queue = queues,
	};

	for (uint16_t i = 0; i < steering->nb_queues; i++)
		queues[i] = steering->first_queue + i;
	return add_rule(steering, shape, 0, NULL,
			(struct rte_flow_action){ RTE_FLOW_ACTION_TYPE_RSS, &rss });
}

static bool
to_first_worker(struct roce_steering *steering, const struct shape *shape)
{
	return add_queue_rule(steering, shape, 0, NULL, 0);
}

static void
keep_rules(struct roce_steering *steering, uint16_t count)
{
	while (steering->nb_rules > count) {
		struct rte_flow *rule = steering->rules[--steering->nb_rules];

		if (rte_flow_destroy(steering->port_id, rule, NULL) != 0)
			ROCE_LOG(WARNING, "port %u keeps a flow rule: %s", steering->port_id,
				 rte_strerror(rte_errno));
	}
}

static bool
steer(struct roce_steering *steering, const struct shape *shape)
{
	/* Best first. The later a way, the more frames cross from one worker to another. */
	static const struct way {
		bool (*add)(struct roce_steering *steering, const struct shape *shape);
		const char *name;
	} ways[] = {
#if HAS_BTH_ITEM
		{ by_qp, "by QP number" },
		{ by_qp_after_jump, "by QP number, in flow group 1" },
#endif
		{ by_hash, "by RSS" },
		{ to_first_worker, "to the first worker's queue" },
	};
	uint16_t before = steering->nb_rules;

	for (size_t i = steering->nb_queues > 1 ? 0 : RTE_DIM(ways) - 1; i < RTE_DIM(ways); i++) {
		if (ways[i].add(steering, shape)) {
			ROCE_LOG(INFO, "port %u steers %s %s", steering->port_id, shape->name,
				 ways[i].name);
			return true;
		}
		keep_rules(steering, before);
	}
	return false;
}

static const char *
reason(const struct roce_steering *steering)
{
	return steering->error.message != NULL ? steering->error.message : "no reason given";
}

int
roce_steering_add(struct roce_steering *steering, uint16_t port_id, uint16_t first_queue,
		  uint16_t nb_queues)
{
	static const struct shape shapes[] = {
		{ "IPv4", RTE_FLOW_ITEM_TYPE_IPV4, false },
		{ "IPv6", RTE_FLOW_ITEM_TYPE_IPV6, false },
		{ "tagged IPv4", RTE_FLOW_ITEM_TYPE_IPV4, true },
		{ "tagged IPv6", RTE_FLOW_ITEM_TYPE_IPV6, true },
	};

	*steering = (struct roce_steering){ .port_id = port_id,
					    .first_queue = first_queue,
					    .nb_queues = nb_queues };
	if (!steer(steering, &shapes[0]))
		return ROCE_REFUSE(
			ENOTSUP,
			"port %u takes no flow rule for UDP port %d (%s); use "
			"ROCE_SHARE_QUEUES_UNSTEERED, and pass its bursts to roce_share_rx()",
			port_id, ROCE_UDP_PORT, reason(steering));
	for (size_t i = 1; i < RTE_DIM(shapes); i++)
		if (!steer(steering, &shapes[i]))
			ROCE_LOG(NOTICE,
				 "port %u takes no flow rule for %s (%s): that may need "
				 "roce_share_rx()",
				 port_id, shapes[i].name, reason(steering));
	return 0;
}

void
roce_steering_remove(struct roce_steering *steering)
{
	keep_rules(steering, 0);
}
