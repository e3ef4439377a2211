/* SPDX-License-Identifier: BSD-3-Clause */
/* Tells the device's frames from those of the application whose port it shares. */

#include <rte_arp.h>
#include <rte_ip.h>
#include <rte_udp.h>

#include "net/message.h"
#include "wire/fields.h"
#include "wire/parse.h"

/* To the end of a BTH behind a tag and IPv6. */
#define HEAD_SIZE                                                                        \
	(ROCE_MAX_L2_HEADER + sizeof(struct rte_ipv6_hdr) + sizeof(struct rte_udp_hdr) + \
	 sizeof(struct roce_bth))

/* The part of a frame's head that has yet to be read. */
struct head {
	const uint8_t *bytes;
	uint32_t length;
	uint16_t vlan_id;
	union ibv_gid destination;
};

static enum roce_claim
claim_roce(const struct roce_net *net, const struct head *head, uint32_t bth_offset,
	   enum roce_gid_type type, uint32_t *qp_num)
{
	const struct roce_packet packet = { .bth = (const void *)(head->bytes + bth_offset) };

	if (roce_gid_is_multicast(&head->destination))
		return ROCE_CLAIM_GROUP;
	if (roce_net_find_gid(net, &head->destination, head->vlan_id, type) < 0)
		return ROCE_CLAIM_NONE;
	if (head->length >= bth_offset + sizeof(struct roce_bth))
		*qp_num = roce_packet_dest_qp(&packet);
	return ROCE_CLAIM_ALONE;
}

static enum roce_claim
claim_ip(const struct roce_net *net, const struct head *head, uint8_t protocol,
	 uint32_t header_size, uint32_t *qp_num)
{
	bool multicast = roce_gid_is_multicast(&head->destination);

	switch (protocol) {
	case IPPROTO_UDP:
		if (!roce_is_to_roce_port(head->bytes, head->length, header_size))
			return ROCE_CLAIM_NONE;
		return claim_roce(net, head, header_size + sizeof(struct rte_udp_hdr), ROCE_GID_V2,
				  qp_num);
	case IPPROTO_IGMP:
	case IPPROTO_HOPOPTS: /* MLD */
		return multicast ? ROCE_CLAIM_NEWS : ROCE_CLAIM_NONE;
	case IPPROTO_ICMP:
	case IPPROTO_ICMPV6:
		if (net->delegated)
			return ROCE_CLAIM_NONE;
		if (multicast)
			return ROCE_CLAIM_NEWS;
		return roce_local_find(net, &head->destination, head->vlan_id) != NULL
			       ? ROCE_CLAIM_ALONE
			       : ROCE_CLAIM_NONE;
	default:
		return ROCE_CLAIM_NONE;
	}
}

static enum roce_claim
claim_ipv4(const struct roce_net *net, struct head *head, uint32_t *qp_num)
{
	const struct rte_ipv4_hdr *ip = (const void *)head->bytes;

	if (head->length < sizeof(*ip) ||
	    ip->fragment_offset & RTE_BE16(RTE_IPV4_HDR_MF_FLAG | RTE_IPV4_HDR_OFFSET_MASK))
		return ROCE_CLAIM_NONE;
	head->destination = roce_gid_from_ipv4(&ip->dst_addr);
	return claim_ip(net, head, ip->next_proto_id, rte_ipv4_hdr_len(ip), qp_num);
}

/* IPv6, or the GRH of RoCEv1, which has the same layout. */
static enum roce_claim
claim_grh(const struct roce_net *net, struct head *head, bool v1, uint32_t *qp_num)
{
	const struct rte_ipv6_hdr *ip = (const void *)head->bytes;

	if (head->length < sizeof(*ip))
		return ROCE_CLAIM_NONE;
	memcpy(&head->destination, &ip->dst_addr, sizeof(head->destination));
	return v1 ? claim_roce(net, head, sizeof(*ip), ROCE_GID_V1, qp_num)
		  : claim_ip(net, head, ip->proto, sizeof(*ip), qp_num);
}

static enum roce_claim
claim_arp(const struct roce_net *net, const struct head *head)
{
	struct rte_arp_hdr arp;
	union ibv_gid target;

	if (net->delegated || head->length < sizeof(arp))
		return ROCE_CLAIM_NONE;
	memcpy(&arp, head->bytes, sizeof(arp));
	target = roce_gid_from_ipv4(&arp.arp_data.arp_tip);
	if (roce_local_find(net, &target, head->vlan_id) != NULL)
		return ROCE_CLAIM_ALONE;
	return arp.arp_data.arp_sip == arp.arp_data.arp_tip ? ROCE_CLAIM_NEWS : ROCE_CLAIM_NONE;
}

static void
skip(struct head *head, uint32_t size)
{
	head->bytes += size;
	head->length -= size;
}

enum roce_claim
roce_net_claim(const struct roce_net *net, const struct rte_mbuf *frame, uint32_t *qp_num)
{
	struct head head = { .length = RTE_MIN(frame->pkt_len, (uint32_t)HEAD_SIZE) };
	uint8_t joined[HEAD_SIZE];
	rte_be16_t type;

	head.bytes = rte_pktmbuf_read(frame, 0, head.length, joined);
	if (head.bytes == NULL || head.length < ROCE_MAX_L2_HEADER)
		return ROCE_CLAIM_NONE;
	skip(&head, RTE_ETHER_HDR_LEN);
	type = roce_load16(head.bytes - RTE_ETHER_TYPE_LEN);
	if (frame->ol_flags & RTE_MBUF_F_RX_VLAN_STRIPPED) {
		head.vlan_id = frame->vlan_tci & ROCE_VLAN_ID_MASK;
	} else if (type == RTE_BE16(RTE_ETHER_TYPE_VLAN)) {
		head.vlan_id = rte_be_to_cpu_16(roce_load16(head.bytes)) & ROCE_VLAN_ID_MASK;
		skip(&head, RTE_VLAN_HLEN);
		type = roce_load16(head.bytes - RTE_ETHER_TYPE_LEN);
	}
	switch (rte_be_to_cpu_16(type)) {
	case RTE_ETHER_TYPE_IPV4:
		return claim_ipv4(net, &head, qp_num);
	case RTE_ETHER_TYPE_IPV6:
		return claim_grh(net, &head, false, qp_num);
	case ROCE_ETHER_TYPE_V1:
		return claim_grh(net, &head, true, qp_num);
	case RTE_ETHER_TYPE_ARP:
		return claim_arp(net, &head);
	default:
		return ROCE_CLAIM_NONE;
	}
}
