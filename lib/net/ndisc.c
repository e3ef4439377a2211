/* SPDX-License-Identifier: BSD-3-Clause */
/* IPv6 neighbour discovery (RFC 4861): solicitations and advertisements. */

#include <netinet/icmp6.h>

#include "net/message.h"

#define ND_HOP_LIMIT 255 /* no router has forwarded it */
#define ND_OPTION_UNIT 8
#define ND_SOLICITED 0x40
#define ND_OVERRIDE 0x20

struct nd_header {
	struct roce_control_header control;
	uint8_t flags;
	uint8_t reserved[3];
	uint8_t target[sizeof(union ibv_gid)];
} __attribute__((packed));

struct nd_mac_option {
	uint8_t type;
	uint8_t units;
	uint8_t mac[RTE_ETHER_ADDR_LEN];
};

/* What a valid message says. */
struct nd_message {
	union ibv_gid target;
	uint8_t flags;
	bool has_mac;
	struct rte_ether_addr mac;
};

static uint8_t
mac_option_of(uint8_t type)
{
	return type == ND_NEIGHBOR_SOLICIT ? ND_OPT_SOURCE_LINKADDR : ND_OPT_TARGET_LINKADDR;
}

static void
nd_send(struct roce_net *net, struct roce_envelope envelope, uint8_t type, uint8_t flags,
	const union ibv_gid *target)
{
	struct {
		struct nd_header header;
		struct nd_mac_option option;
	} body = {
		.header = { .control.type = type, .flags = flags },
		.option = { .type = mac_option_of(type), .units = 1 },
	};

	memcpy(body.header.target, target, sizeof(*target));
	memcpy(body.option.mac, &net->link->mac, RTE_ETHER_ADDR_LEN);
	envelope.protocol = IPPROTO_ICMPV6;
	envelope.hop_limit = ND_HOP_LIMIT;
	envelope.counter = ROCE_CNT_TX_NEIGHBOUR;
	roce_send_ip(net, &envelope, &body, sizeof(body));
}

void
roce_nd_ask(struct roce_net *net, const struct roce_gid_attr *source, const union ibv_gid *target)
{
	struct roce_envelope envelope = { .source = source,
					  .destination = roce_solicited_node(target) };

	nd_send(net, envelope, ND_NEIGHBOR_SOLICIT, 0, target);
}

void
roce_nd_announce(struct roce_net *net, const struct roce_gid_attr *source)
{
	struct roce_envelope envelope = { .source = source, .destination = ROCE_ALL_NODES };

	nd_send(net, envelope, ND_NEIGHBOR_ADVERT, ND_OVERRIDE, &source->gid);
}

/* The checks of 7.1.1 and 7.1.2 that both types share. */
static bool
nd_parse(const struct roce_message *message, struct nd_message *nd)
{
	const struct nd_header *header = (const struct nd_header *)message->body;
	uint32_t offset = sizeof(*header);

	*nd = (struct nd_message){ .target = roce_gid_from_ipv6(header->target),
				   .flags = header->flags };
	while (message->length - offset >= ND_OPTION_UNIT) {
		const struct nd_mac_option *option = (const void *)(message->body + offset);

		offset += option->units * ND_OPTION_UNIT;
		if (option->units == 0 || offset > message->length)
			return false;
		if (option->type == mac_option_of(header->control.type) && option->units == 1) {
			memcpy(&nd->mac, option->mac, sizeof(nd->mac));
			nd->has_mac = true;
		}
	}
	return offset == message->length && message->hop_limit == ND_HOP_LIMIT &&
	       header->control.code == 0 && roce_gid_is_unicast(&nd->target) &&
	       !roce_gid_is_ipv4(&nd->target) && rte_is_unicast_ether_addr(&nd->mac);
}

static enum roce_counter
solicitation_input(struct roce_net *net, const struct roce_message *message,
		   const struct nd_message *nd)
{
	struct roce_envelope reply = {
		.source = roce_local_find(net, &nd->target, message->vlan_id),
		.destination = message->source,
		.mac = nd->has_mac ? &nd->mac : &message->source_mac,
	};

	if (reply.source == NULL)
		return ROCE_CNT_RX_DROP_NOT_OURS;
	/* Duplicate address detection: the asker has no address yet. */
	if (roce_gid_is_unspecified(&message->source)) {
		union ibv_gid group = roce_solicited_node(&nd->target);

		if (nd->has_mac || !roce_gid_equal(&message->destination, &group))
			return ROCE_CNT_RX_DROP_MALFORMED;
		roce_nd_announce(net, reply.source);
		return ROCE_CNT_RX_NEIGHBOUR;
	}
	if (nd->has_mac)
		roce_neighbour_learn(net, &message->source, message->vlan_id, &nd->mac, true,
				     message->now);
	nd_send(net, reply, ND_NEIGHBOR_ADVERT, ND_SOLICITED | ND_OVERRIDE, &nd->target);
	return ROCE_CNT_RX_NEIGHBOUR;
}

/* 7.2.5. */
static enum roce_counter
advertisement_input(struct roce_net *net, const struct roce_message *message,
		    const struct nd_message *nd)
{
	const struct roce_neighbour *neighbour =
		roce_neighbour_find(&net->neighbours, &nd->target, message->vlan_id);
	struct rte_ether_addr mac;
	uint64_t word;
	bool accept;

	if (nd->flags & ND_SOLICITED && roce_gid_is_multicast(&message->destination))
		return ROCE_CNT_RX_DROP_MALFORMED;
	if (neighbour == NULL)
		return ROCE_CNT_RX_DROP_NOT_OURS;

	word = atomic_load(&neighbour->mac);
	mac = nd->has_mac ? nd->mac : roce_mac_of_word(word);
	if (!(word & ROCE_MAC_KNOWN))
		accept = nd->has_mac;
	else if (roce_mac_word(&mac) == word)
		accept = nd->flags & ND_SOLICITED;
	else
		accept = nd->flags & ND_OVERRIDE;
	if (accept)
		roce_neighbour_learn(net, &nd->target, message->vlan_id, &mac, false, message->now);
	return ROCE_CNT_RX_NEIGHBOUR;
}

enum roce_counter
roce_nd_input(struct roce_net *net, const struct roce_message *message)
{
	struct nd_message nd;

	if (message->length < sizeof(struct nd_header))
		return ROCE_CNT_RX_DROP_TRUNCATED;
	if (!nd_parse(message, &nd))
		return ROCE_CNT_RX_DROP_MALFORMED;
	if (message->body[0] == ND_NEIGHBOR_SOLICIT)
		return solicitation_input(net, message, &nd);
	return advertisement_input(net, message, &nd);
}
