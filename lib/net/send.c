/* SPDX-License-Identifier: BSD-3-Clause */
/* Wraps a control message in its headers, back to front, and queues it. */

#include <netinet/ip6.h>
#include <stdlib.h>

#include <rte_ip.h>

#include "net/message.h"

#define MIN_FRAME_SIZE (RTE_ETHER_MIN_LEN - RTE_ETHER_CRC_LEN)

uint16_t
roce_control_checksum(const union ibv_gid *source, const union ibv_gid *destination,
		      uint8_t protocol, const void *body, uint32_t length)
{
	uint16_t sums[5] = { rte_raw_cksum(body, length) };

	/* ICMP and IGMP have no pseudo-header. */
	if (protocol == IPPROTO_ICMPV6) {
		sums[1] = rte_raw_cksum(source, sizeof(*source));
		sums[2] = rte_raw_cksum(destination, sizeof(*destination));
		sums[3] = rte_cpu_to_be_16(length);
		sums[4] = rte_cpu_to_be_16(protocol);
	}
	return ~rte_raw_cksum(sums, sizeof(sums));
}

static uint8_t *
prepend(uint8_t *start, const void *header, size_t size)
{
	return memcpy(start - size, header, size);
}

static uint8_t *
prepend_ipv4(uint8_t *start, uint32_t length, const struct roce_envelope *envelope)
{
	static const uint8_t router_alert[] = { IPOPT_RA, 4, 0, 0 }; /* RFC 2113 */
	size_t options = envelope->router_alert ? sizeof(router_alert) : 0;
	size_t size = sizeof(struct rte_ipv4_hdr) + options;
	struct rte_ipv4_hdr ip = {
		.version_ihl = IPVERSION << 4 | size / RTE_IPV4_IHL_MULTIPLIER,
		.type_of_service = envelope->traffic_class,
		.total_length = rte_cpu_to_be_16(size + length),
		.fragment_offset = RTE_BE16(RTE_IPV4_HDR_DF_FLAG),
		.time_to_live = envelope->hop_limit,
		.next_proto_id = envelope->protocol,
	};

	memcpy(&ip.src_addr, roce_gid_ipv4(&envelope->source->gid), ROCE_IPV4_SIZE);
	memcpy(&ip.dst_addr, roce_gid_ipv4(&envelope->destination), ROCE_IPV4_SIZE);
	start = prepend(prepend(start, router_alert, options), &ip, sizeof(ip));
	((struct rte_ipv4_hdr *)start)->hdr_checksum = ~rte_raw_cksum(start, size);
	return start;
}

static uint8_t *
prepend_ipv6(uint8_t *start, uint32_t length, const struct roce_envelope *envelope)
{
	/* RFC 2711; the value 0 means MLD. */
	const uint8_t router_alert[] = { envelope->protocol, 0, IP6OPT_ROUTER_ALERT, 2, 0, 0,
					 IP6OPT_PADN,	     0 };
	size_t options = envelope->router_alert ? sizeof(router_alert) : 0;
	struct rte_ipv6_hdr ip = {
		.vtc_flow = rte_cpu_to_be_32(6 << ROCE_IPV6_VERSION_SHIFT |
					     envelope->traffic_class << RTE_IPV6_HDR_TC_SHIFT),
		.payload_len = rte_cpu_to_be_16(options + length),
		.proto = envelope->router_alert ? IPPROTO_HOPOPTS : envelope->protocol,
		.hop_limits = envelope->hop_limit,
	};

	memcpy(&ip.src_addr, &envelope->source->gid, sizeof(ip.src_addr));
	memcpy(&ip.dst_addr, &envelope->destination, sizeof(ip.dst_addr));
	return prepend(prepend(start, router_alert, options), &ip, sizeof(ip));
}

static uint8_t *
prepend_ethernet(const struct roce_net *net, uint8_t *start, const struct roce_gid_attr *source,
		 const struct rte_ether_addr *mac, uint16_t ether_type)
{
	struct rte_ether_hdr ethernet = { *mac, net->link->mac, rte_cpu_to_be_16(ether_type) };

	if (source->vlan_id != 0 || source->priority_tag) {
		struct rte_vlan_hdr tag = { rte_cpu_to_be_16(source->vlan_id),
					    ethernet.ether_type };

		start = prepend(start, &tag, sizeof(tag));
		ethernet.ether_type = RTE_BE16(RTE_ETHER_TYPE_VLAN);
	}
	return prepend(start, &ethernet, sizeof(ethernet));
}

static void
queue_frame(struct roce_net *net, uint8_t *start, uint8_t *end, enum roce_counter counter)
{
	size_t padded = RTE_MAX(end - start, MIN_FRAME_SIZE);
	struct roce_control_frame *frame = NULL;

	/* A port that pads for us might do it with what the mbuf last held. */
	memset(end, 0, start + padded - end);
	if (net->outbox_count < ROCE_OUTBOX_SIZE)
		frame = malloc(sizeof(*frame) + padded);
	if (frame == NULL) {
		roce_count(net->counters, ROCE_CNT_TX_DROP_CONTROL);
		return;
	}
	*frame = (struct roce_control_frame){ .counter = counter, .length = padded };
	memcpy(frame->bytes, start, padded);
	net->outbox[(net->outbox_head + net->outbox_count++) % ROCE_OUTBOX_SIZE] = frame;
}

void
roce_send_arp(struct roce_net *net, const struct roce_gid_attr *source,
	      const struct rte_ether_addr *mac, const void *body, uint32_t length)
{
	uint8_t *copy = memcpy(roce_send_buffer(net), body, length);

	queue_frame(net, prepend_ethernet(net, copy, source, mac, RTE_ETHER_TYPE_ARP),
		    copy + length, ROCE_CNT_TX_NEIGHBOUR);
}

void
roce_send_ip(struct roce_net *net, const struct roce_envelope *envelope, const void *body,
	     uint32_t length)
{
	uint8_t *copy = memmove(roce_send_buffer(net), body, length);
	struct roce_control_header *header = (struct roce_control_header *)copy;
	struct rte_ether_addr mac =
		envelope->mac != NULL ? *envelope->mac : roce_group_mac(&envelope->destination);
	bool ipv4 = roce_gid_is_ipv4(&envelope->destination);
	uint8_t *start;

	header->checksum = 0;
	header->checksum = roce_control_checksum(&envelope->source->gid, &envelope->destination,
						 envelope->protocol, copy, length);
	start = ipv4 ? prepend_ipv4(copy, length, envelope) : prepend_ipv6(copy, length, envelope);
	start = prepend_ethernet(net, start, envelope->source, &mac,
				 ipv4 ? RTE_ETHER_TYPE_IPV4 : RTE_ETHER_TYPE_IPV6);
	queue_frame(net, start, copy + length, envelope->counter);
}
