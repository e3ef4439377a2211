/* SPDX-License-Identifier: BSD-3-Clause */
/* ARP (RFC 826), with the announcements of RFC 5227. */

#include <rte_arp.h>

#include "net/message.h"

static void
arp_send(struct roce_net *net, const struct roce_gid_attr *source, const union ibv_gid *target,
	 const struct rte_ether_addr *asker)
{
	static const struct rte_ether_addr broadcast = { { 0xff, 0xff, 0xff, 0xff, 0xff, 0xff } };
	struct rte_arp_hdr arp = {
		.arp_hardware = RTE_BE16(RTE_ARP_HRD_ETHER),
		.arp_protocol = RTE_BE16(RTE_ETHER_TYPE_IPV4),
		.arp_hlen = RTE_ETHER_ADDR_LEN,
		.arp_plen = ROCE_IPV4_SIZE,
		.arp_opcode = RTE_BE16(RTE_ARP_OP_REQUEST),
		.arp_data.arp_sha = net->link->mac,
	};

	memcpy(&arp.arp_data.arp_sip, roce_gid_ipv4(&source->gid), ROCE_IPV4_SIZE);
	memcpy(&arp.arp_data.arp_tip, roce_gid_ipv4(target), ROCE_IPV4_SIZE);
	if (asker != NULL) {
		arp.arp_opcode = RTE_BE16(RTE_ARP_OP_REPLY);
		arp.arp_data.arp_tha = *asker;
	}
	roce_send_arp(net, source, asker != NULL ? asker : &broadcast, &arp, sizeof(arp));
}

void
roce_arp_ask(struct roce_net *net, const struct roce_gid_attr *source, const union ibv_gid *target)
{
	arp_send(net, source, target, NULL);
}

enum roce_counter
roce_arp_input(struct roce_net *net, const struct roce_message *message)
{
	const struct roce_gid_attr *local;
	union ibv_gid sender, target;
	struct rte_ether_addr mac;
	struct rte_arp_hdr arp;
	bool request, asks_for_us;

	if (message->length < sizeof(arp))
		return ROCE_CNT_RX_DROP_TRUNCATED;
	memcpy(&arp, message->body, sizeof(arp));
	request = arp.arp_opcode == RTE_BE16(RTE_ARP_OP_REQUEST);
	if (arp.arp_hardware != RTE_BE16(RTE_ARP_HRD_ETHER) ||
	    arp.arp_protocol != RTE_BE16(RTE_ETHER_TYPE_IPV4) ||
	    (!request && arp.arp_opcode != RTE_BE16(RTE_ARP_OP_REPLY)))
		return ROCE_CNT_RX_DROP_NOT_OURS;
	sender = roce_gid_from_ipv4(&arp.arp_data.arp_sip);
	target = roce_gid_from_ipv4(&arp.arp_data.arp_tip);
	mac = arp.arp_data.arp_sha;
	if (arp.arp_hlen != RTE_ETHER_ADDR_LEN || arp.arp_plen != ROCE_IPV4_SIZE ||
	    !rte_is_unicast_ether_addr(&mac))
		return ROCE_CNT_RX_DROP_MALFORMED;

	local = roce_local_find(net, &target, message->vlan_id);
	if (local == NULL &&
	    roce_neighbour_find(&net->neighbours, &sender, message->vlan_id) == NULL)
		return ROCE_CNT_RX_DROP_NOT_OURS;
	/* An announcement asks nothing, and a link may hand our own back to us. */
	asks_for_us = request && local != NULL && !roce_gid_equal(&sender, &target);
	roce_neighbour_learn(net, &sender, message->vlan_id, &mac, asks_for_us, message->now);
	if (asks_for_us)
		arp_send(net, local, &sender, &mac);
	return ROCE_CNT_RX_NEIGHBOUR;
}
