/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>
#include <sys/queue.h>

#include <rte_flow.h>
#include <rte_version.h>

#include "mock_flow.h"
#include "support/check.h"
#include "support/packet.h"
#include "wrap.h"

WRAP(rte_flow_create);
WRAP(rte_flow_destroy);

struct rte_flow {
	LIST_ENTRY(rte_flow) link;
	uint32_t group;
	bool tagged, ipv6;
	uint16_t udp_port;
	uint32_t qp, qp_mask;
	uint32_t jump;
	uint16_t nb_queues;
	uint16_t queues[ROCE_MAX_WORKERS];
};

struct mock_flow mock_flow;
static LIST_HEAD(, rte_flow) rules;

/* These two return the abilities that the rule needs. */
static unsigned int
read_item(struct rte_flow *rule, const struct rte_flow_item *item)
{
	const struct rte_flow_item_udp *udp = item->spec, *udp_mask = item->mask;

	switch (item->type) {
	case RTE_FLOW_ITEM_TYPE_VLAN:
		rule->tagged = true;
		return 0;
	case RTE_FLOW_ITEM_TYPE_IPV6:
		rule->ipv6 = true;
		return FLOW_IPV6;
	case RTE_FLOW_ITEM_TYPE_UDP:
		assert_int_equal(udp_mask->hdr.src_port, 0);
		rule->udp_port = rte_be_to_cpu_16(udp->hdr.dst_port & udp_mask->hdr.dst_port);
		return 0;
#if RTE_VERSION >= RTE_VERSION_NUM(23, 7, 0, 0)
	case RTE_FLOW_ITEM_TYPE_IB_BTH:
		for (unsigned int i = 0; i < 3; i++) {
			const struct rte_flow_item_ib_bth *bth = item->spec, *mask = item->mask;

			rule->qp = rule->qp << 8 | bth->hdr.dst_qp[i];
			rule->qp_mask = rule->qp_mask << 8 | mask->hdr.dst_qp[i];
		}
		return rule->group == 0 ? FLOW_BTH : FLOW_BTH_AFTER_JUMP;
#endif
	default:
		assert_null(item->spec);
		return 0;
	}
}

static unsigned int
read_action(struct rte_flow *rule, const struct rte_flow_action *action)
{
	const struct rte_flow_action_rss *rss = action->conf;

	assert_int_equal(action[1].type, RTE_FLOW_ACTION_TYPE_END);
	switch (action->type) {
	case RTE_FLOW_ACTION_TYPE_JUMP:
		rule->jump = ((const struct rte_flow_action_jump *)action->conf)->group;
		return FLOW_BTH_AFTER_JUMP;
	case RTE_FLOW_ACTION_TYPE_RSS:
		rule->nb_queues = rss->queue_num;
		memcpy(rule->queues, rss->queue, rss->queue_num * sizeof(*rss->queue));
		return FLOW_RSS;
	default:
		assert_int_equal(action->type, RTE_FLOW_ACTION_TYPE_QUEUE);
		rule->nb_queues = 1;
		rule->queues[0] = ((const struct rte_flow_action_queue *)action->conf)->index;
		return FLOW_QUEUE;
	}
}

struct rte_flow *
mock_rte_flow_create(uint16_t port_id, const struct rte_flow_attr *attr,
		     const struct rte_flow_item *pattern, const struct rte_flow_action *actions,
		     struct rte_flow_error *error)
{
	struct rte_flow rule = { .group = attr->group }, *kept;
	unsigned int needs;

	if (mock_flow.abilities == 0)
		return real_rte_flow_create(port_id, attr, pattern, actions, error);
	assert_true(attr->ingress);
	needs = read_action(&rule, actions);
	for (; pattern->type != RTE_FLOW_ITEM_TYPE_END; pattern++)
		needs |= read_item(&rule, pattern);
	if ((needs & ~mock_flow.abilities) != 0 || mock_flow.nb_rules == mock_flow.room) {
		rte_flow_error_set(error, ENOTSUP, RTE_FLOW_ERROR_TYPE_UNSPECIFIED, NULL, "mock");
		return NULL;
	}
	kept = malloc(sizeof(*kept));
	assert_non_null(kept);
	*kept = rule;
	LIST_INSERT_HEAD(&rules, kept, link);
	mock_flow.nb_rules++;
	return kept;
}

int
mock_rte_flow_destroy(uint16_t port_id __rte_unused, struct rte_flow *rule,
		      struct rte_flow_error *error __rte_unused)
{
	LIST_REMOVE(rule, link);
	mock_flow.nb_rules--;
	free(rule);
	return 0;
}

static const struct rte_flow *
find_rule(uint32_t group, const struct packet *packet)
{
	const struct rte_flow *rule;

	LIST_FOREACH(rule, &rules, link)
		if (rule->group == group && rule->udp_port == 4791 &&
		    rule->tagged == packet->path.has_vlan &&
		    packet->path.net_type == (rule->ipv6 ? ROCE_NET_IPV6 : ROCE_NET_IPV4) &&
		    (packet->dest_qp & rule->qp_mask) == rule->qp)
			break;
	return rule;
}

uint16_t
mock_flow_steer(const struct rte_mbuf *frame)
{
	uint8_t joined[PACKET_MAX_FRAME];
	const struct rte_flow *rule = NULL;
	struct packet packet;

	if (packet_read(&packet, rte_pktmbuf_read(frame, 0, frame->pkt_len, joined),
			frame->pkt_len))
		rule = find_rule(0, &packet);
	if (rule != NULL && rule->jump != 0)
		rule = find_rule(rule->jump, &packet);
	return rule != NULL ? rule->queues[packet.path.source_port % rule->nb_queues] : 0;
}
