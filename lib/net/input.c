/* SPDX-License-Identifier: BSD-3-Clause */
/* Unwraps a frame that is not RoCE and hands it to its protocol. */

#include <netinet/icmp6.h>
#include <netinet/igmp.h>
#include <netinet/ip6.h>
#include <netinet/ip_icmp.h>

#include <rte_ip.h>

#include "net/message.h"

#define VLAN_ID_MASK 0x0fff
#define IPV6_EXTENSION_UNIT 8

/* Steps over a header, or returns NULL if the message is shorter than it. */
static const void *
pull(struct roce_message *message, size_t size)
{
	const uint8_t *header = message->body;

	if (message->length < size)
		return NULL;
	message->body += size;
	message->length -= size;
	return header;
}

/* For the headers whose structs are aligned, which a frame need not be. */
static bool
pull_copy(struct roce_message *message, void *copy, size_t size)
{
	const void *header = pull(message, size);

	if (header != NULL)
		memcpy(copy, header, size);
	return header != NULL;
}

static bool
is_for_us(const struct roce_net *net, const struct roce_message *message)
{
	if (roce_gid_is_multicast(&message->destination))
		return roce_local_siblings(net, &message->destination, message->vlan_id) != 0;
	return roce_local_find(net, &message->destination, message->vlan_id) != NULL;
}

static enum roce_counter
control_input(struct roce_net *net, const struct roce_message *message)
{
	if (message->length < ROCE_MIN_CONTROL_SIZE)
		return ROCE_CNT_RX_DROP_TRUNCATED;
	if (roce_gid_is_multicast(&message->source) ||
	    roce_control_checksum(&message->source, &message->destination, message->protocol,
				  message->body, message->length) != 0)
		return ROCE_CNT_RX_DROP_MALFORMED;

	switch (message->protocol << 8 | message->body[0]) {
	case IPPROTO_ICMP << 8 | ICMP_ECHO:
	case IPPROTO_ICMPV6 << 8 | ICMP6_ECHO_REQUEST:
		return net->delegated ? ROCE_CNT_RX_DROP_NOT_OURS : roce_echo_input(net, message);
	case IPPROTO_ICMPV6 << 8 | ND_NEIGHBOR_SOLICIT:
	case IPPROTO_ICMPV6 << 8 | ND_NEIGHBOR_ADVERT:
		return net->delegated ? ROCE_CNT_RX_DROP_NOT_OURS : roce_nd_input(net, message);
	case IPPROTO_IGMP << 8 | IGMP_MEMBERSHIP_QUERY:
	case IPPROTO_ICMPV6 << 8 | MLD_LISTENER_QUERY:
		return roce_query_input(net, message);
	default:
		return ROCE_CNT_RX_DROP_NOT_OURS;
	}
}

static enum roce_counter
ipv4_input(struct roce_net *net, struct roce_message *message)
{
	const struct rte_ipv4_hdr *ip = (const struct rte_ipv4_hdr *)message->body;
	uint32_t header_size, total;

	if (message->length < sizeof(*ip))
		return ROCE_CNT_RX_DROP_TRUNCATED;
	message->source = roce_gid_from_ipv4(&ip->src_addr);
	message->destination = roce_gid_from_ipv4(&ip->dst_addr);
	message->protocol = ip->next_proto_id;
	message->hop_limit = ip->time_to_live;
	message->traffic_class = ip->type_of_service;
	if (!is_for_us(net, message) ||
	    (message->protocol != IPPROTO_ICMP && message->protocol != IPPROTO_IGMP) ||
	    ip->fragment_offset & RTE_BE16(RTE_IPV4_HDR_MF_FLAG | RTE_IPV4_HDR_OFFSET_MASK))
		return ROCE_CNT_RX_DROP_NOT_OURS;

	header_size = rte_ipv4_hdr_len(ip);
	total = rte_be_to_cpu_16(ip->total_length);
	if (ip->version_ihl >> 4 != IPVERSION || header_size < sizeof(*ip) || total < header_size ||
	    total > net->link->mtu)
		return ROCE_CNT_RX_DROP_MALFORMED;
	if (total > message->length)
		return ROCE_CNT_RX_DROP_TRUNCATED;
	if (rte_raw_cksum(ip, header_size) != UINT16_MAX)
		return ROCE_CNT_RX_DROP_MALFORMED;
	message->body += header_size;
	message->length = total - header_size;
	return control_input(net, message);
}

static enum roce_counter
ipv6_input(struct roce_net *net, struct roce_message *message)
{
	const struct rte_ipv6_hdr *ip = pull(message, sizeof(*ip));
	uint32_t first_word, length;

	if (ip == NULL)
		return ROCE_CNT_RX_DROP_TRUNCATED;
	first_word = rte_be_to_cpu_32(ip->vtc_flow);
	length = rte_be_to_cpu_16(ip->payload_len);
	message->source = roce_gid_from_ipv6(&ip->src_addr);
	message->destination = roce_gid_from_ipv6(&ip->dst_addr);
	message->protocol = ip->proto;
	message->hop_limit = ip->hop_limits;
	message->traffic_class = first_word >> RTE_IPV6_HDR_TC_SHIFT;
	if (!is_for_us(net, message))
		return ROCE_CNT_RX_DROP_NOT_OURS;

	/* A mapped address would pass for an IPv4 one in every table. */
	if (first_word >> ROCE_IPV6_VERSION_SHIFT != 6 || sizeof(*ip) + length > net->link->mtu ||
	    roce_gid_is_ipv4(&message->source) || roce_gid_is_ipv4(&message->destination))
		return ROCE_CNT_RX_DROP_MALFORMED;
	if (length > message->length)
		return ROCE_CNT_RX_DROP_TRUNCATED;
	message->length = length;

	if (message->protocol == IPPROTO_HOPOPTS) {
		const struct ip6_hbh *options = pull(message, IPV6_EXTENSION_UNIT);

		if (options == NULL ||
		    pull(message, options->ip6h_len * IPV6_EXTENSION_UNIT) == NULL)
			return ROCE_CNT_RX_DROP_TRUNCATED;
		message->protocol = options->ip6h_nxt;
	}
	if (message->protocol != IPPROTO_ICMPV6)
		return ROCE_CNT_RX_DROP_NOT_OURS;
	return control_input(net, message);
}

static enum roce_counter
ethernet_input(struct roce_net *net, const struct rte_mbuf *frame, struct roce_message *message)
{
	struct rte_ether_hdr ethernet;
	struct rte_vlan_hdr tag;

	if (!pull_copy(message, &ethernet, sizeof(ethernet)))
		return ROCE_CNT_RX_DROP_TRUNCATED;
	if (rte_is_unicast_ether_addr(&ethernet.dst_addr) &&
	    roce_mac_word(&ethernet.dst_addr) != roce_mac_word(&net->link->mac))
		return ROCE_CNT_RX_DROP_NOT_OURS;
	if (!rte_is_unicast_ether_addr(&ethernet.src_addr))
		return ROCE_CNT_RX_DROP_MALFORMED;
	message->source_mac = ethernet.src_addr;

	if (frame->ol_flags & RTE_MBUF_F_RX_VLAN_STRIPPED) {
		message->vlan_id = frame->vlan_tci & VLAN_ID_MASK;
	} else if (ethernet.ether_type == RTE_BE16(RTE_ETHER_TYPE_VLAN)) {
		if (!pull_copy(message, &tag, sizeof(tag)))
			return ROCE_CNT_RX_DROP_TRUNCATED;
		message->vlan_id = rte_be_to_cpu_16(tag.vlan_tci) & VLAN_ID_MASK;
		ethernet.ether_type = tag.eth_proto;
	}

	switch (rte_be_to_cpu_16(ethernet.ether_type)) {
	case RTE_ETHER_TYPE_ARP:
		return net->delegated ? ROCE_CNT_RX_DROP_NOT_OURS : roce_arp_input(net, message);
	case RTE_ETHER_TYPE_IPV4:
		return ipv4_input(net, message);
	case RTE_ETHER_TYPE_IPV6:
		return ipv6_input(net, message);
	default:
		return ROCE_CNT_RX_DROP_NOT_OURS;
	}
}

void
roce_net_input(struct roce_net *net, const struct rte_mbuf *frame, uint64_t now)
{
	uint32_t length = RTE_MIN(frame->pkt_len, (uint32_t)net->link->mtu + ROCE_MAX_L2_HEADER);
	struct roce_message message = {
		.body = rte_pktmbuf_read(frame, 0, length, net->rx_buffer),
		.length = length,
		.now = now,
	};

	roce_count(net->counters, ethernet_input(net, frame, &message));
	if (net->outbox_count > 0)
		roce_net_wake(net, now);
}
