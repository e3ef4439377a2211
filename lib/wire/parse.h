/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_WIRE_PARSE_H
#define ROCE_WIRE_PARSE_H

/*
 * The frame parser. It checks all but the ICRC. Each step sets `*why` when it finds a fault; the
 * data path never reads that, so the compiler drops the texts there.
 */

#include <string.h>

#include <rte_branch_prediction.h>
#include <rte_ip.h>
#include <rte_udp.h>

#include "wire/packet.h"

#define ROCE_PARSE_REQUIRE(condition, verdict, text) \
	do {                                         \
		if (unlikely(!(condition))) {        \
			*why = (text);               \
			return ROCE_FRAME_##verdict; \
		}                                    \
	} while (0)

/* A frame may start at any address, which DPDK's header structs do not all allow for. */
static __rte_always_inline rte_be16_t
roce_load16(const uint8_t *at)
{
	rte_be16_t value;

	memcpy(&value, at, sizeof(value));
	return value;
}

/* `length` runs from the BTH to the end of the ICRC, and lies within the frame. */
static __rte_always_inline enum roce_verdict
roce_parse_transport(const uint8_t *start, uint32_t length, struct roce_packet *packet,
		     const char **why)
{
	const struct roce_bth *bth = (const void *)start;
	struct roce_opcode opcode;
	uint32_t covered, pad;

	ROCE_PARSE_REQUIRE(length >= sizeof(*bth) + ROCE_ICRC_SIZE, TRUNCATED,
			   "too short for a BTH and an ICRC");
	opcode = roce_opcodes[bth->opcode];
	covered = length - sizeof(*bth) - ROCE_ICRC_SIZE;
	pad = (bth->flags & ROCE_BTH_PAD_MASK) >> ROCE_BTH_PAD_SHIFT;
	packet->bth = bth;
	ROCE_PARSE_REQUIRE((bth->flags & ROCE_BTH_VERSION_MASK) == 0, MALFORMED,
			   "the BTH version is not 0");
	ROCE_PARSE_REQUIRE(opcode.flags != 0, OPCODE, "unknown opcode");
	ROCE_PARSE_REQUIRE(covered >= opcode.ext_len + pad, TRUNCATED,
			   "too short for its opcode's headers and its pad count");
	ROCE_PARSE_REQUIRE(covered % 4 == 0, MALFORMED,
			   "the payload is not padded to a multiple of 4 bytes");
	if (opcode.flags & ROCE_F_PAYLOAD)
		ROCE_PARSE_REQUIRE(covered - opcode.ext_len <= ROCE_MAX_PAYLOAD, MALFORMED,
				   "the payload is longer than 4096 bytes");
	else
		ROCE_PARSE_REQUIRE(covered == opcode.ext_len, MALFORMED,
				   "a payload follows an opcode that takes none");
	packet->payload = start + sizeof(*bth) + opcode.ext_len;
	packet->length = covered - opcode.ext_len - pad;
	packet->covered = covered;
	packet->flags = opcode.flags;
	return ROCE_FRAME_OK;
}

/* Whether the UDP header `offset` bytes into the `room` bytes at `net` shows RoCE's port. */
static __rte_always_inline bool
roce_is_to_roce_port(const uint8_t *net, uint32_t room, uint32_t offset)
{
	offset += offsetof(struct rte_udp_hdr, dst_port);
	return room >= offset + sizeof(rte_be16_t) &&
	       roce_load16(net + offset) == RTE_BE16(ROCE_UDP_PORT);
}

/* `length` is what the IP header gives its payload, and lies within the frame. */
static __rte_always_inline enum roce_verdict
roce_parse_udp(const uint8_t *start, uint32_t length, struct roce_packet *packet, const char **why)
{
	const struct rte_udp_hdr *udp = (const void *)start;

	ROCE_PARSE_REQUIRE(length >= sizeof(*udp), MALFORMED,
			   "the IP length leaves no room for a UDP header");
	ROCE_PARSE_REQUIRE(rte_be_to_cpu_16(udp->dgram_len) == length, MALFORMED,
			   "the UDP length disagrees with the IP length");
	return roce_parse_transport(start + sizeof(*udp), length - sizeof(*udp), packet, why);
}

/* Three loads where rte_ipv4_cksum() takes ten. */
static __rte_always_inline bool
roce_ipv4_checksum_is_right(const uint8_t *header)
{
	uint64_t first, second, sum;
	uint32_t third;

	memcpy(&first, header, sizeof(first));
	memcpy(&second, header + 8, sizeof(second));
	memcpy(&third, header + 16, sizeof(third));
	sum = (first >> 32) + (uint32_t)first + (second >> 32) + (uint32_t)second + third;
	return sum % UINT16_MAX == 0;
}

static __rte_always_inline enum roce_verdict
roce_parse_ipv4(const uint8_t *net, uint32_t room, struct roce_packet *packet, const char **why)
{
	const struct rte_ipv4_hdr *ip = (const void *)net;
	uint32_t total;

	if (unlikely(room < sizeof(*ip) || ip->next_proto_id != IPPROTO_UDP))
		return ROCE_FRAME_OTHER;
	if (unlikely(ip->version_ihl != RTE_IPV4_VHL_DEF ||
		     (ip->fragment_offset &
		      RTE_BE16(RTE_IPV4_HDR_OFFSET_MASK | RTE_IPV4_HDR_MF_FLAG)))) {
		if ((ip->fragment_offset & RTE_BE16(RTE_IPV4_HDR_OFFSET_MASK)) ||
		    !roce_is_to_roce_port(net, room, rte_ipv4_hdr_len(ip)))
			return ROCE_FRAME_OTHER;
		*why = ip->version_ihl == RTE_IPV4_VHL_DEF
			       ? "an IPv4 fragment"
			       : "the IPv4 header has options or a wrong version";
		return ROCE_FRAME_MALFORMED;
	}
	if (unlikely(!roce_is_to_roce_port(net, room, sizeof(*ip))))
		return ROCE_FRAME_OTHER;
	total = rte_be_to_cpu_16(ip->total_length);
	ROCE_PARSE_REQUIRE(roce_ipv4_checksum_is_right(net), MALFORMED,
			   "wrong IPv4 header checksum");
	ROCE_PARSE_REQUIRE(total <= room, TRUNCATED, "shorter than its IPv4 length");
	ROCE_PARSE_REQUIRE(total >= sizeof(*ip), MALFORMED,
			   "the IPv4 length is less than the header's");
	packet->net_type = ROCE_NET_IPV4;
	return roce_parse_udp(net + sizeof(*ip), total - sizeof(*ip), packet, why);
}

/* IPv6, or the GRH of RoCEv1, which has the same layout. */
static __rte_always_inline enum roce_verdict
roce_parse_grh(const uint8_t *net, uint32_t room, bool v1, struct roce_packet *packet,
	       const char **why)
{
	const struct rte_ipv6_hdr *ip = (const void *)net;
	uint32_t length;

	if (!v1 && (!roce_is_to_roce_port(net, room, sizeof(*ip)) || ip->proto != IPPROTO_UDP))
		return ROCE_FRAME_OTHER;
	ROCE_PARSE_REQUIRE(room >= sizeof(*ip), TRUNCATED, "too short for a GRH");
	ROCE_PARSE_REQUIRE(net[0] >> 4 == 6, MALFORMED, "the IP version is not 6");
	length = rte_be_to_cpu_16(ip->payload_len);
	ROCE_PARSE_REQUIRE(length <= room - sizeof(*ip), TRUNCATED,
			   v1 ? "shorter than its GRH length" : "shorter than its IPv6 length");
	packet->net_type = v1 ? ROCE_NET_V1 : ROCE_NET_IPV6;
	if (!v1)
		return roce_parse_udp(net + sizeof(*ip), length, packet, why);
	ROCE_PARSE_REQUIRE(ip->proto == ROCE_GRH_NEXT_HEADER, MALFORMED,
			   "the GRH's next header is not a BTH");
	return roce_parse_transport(net + sizeof(*ip), length, packet, why);
}

/* As roce_parse(), and sets `*why` unless the verdict is OK or OTHER. */
static __rte_always_inline enum roce_verdict
roce_parse_explained(const uint8_t *frame, uint32_t length, struct roce_packet *packet,
		     const char **why)
{
	uint32_t offset = RTE_ETHER_HDR_LEN;
	rte_be16_t type;

	if (unlikely(length < RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN))
		return ROCE_FRAME_OTHER;
	packet->frame = frame;
	packet->vlan = 0;
	type = roce_load16(frame + offset - RTE_ETHER_TYPE_LEN);
	if (unlikely(type == RTE_BE16(RTE_ETHER_TYPE_VLAN))) {
		packet->vlan = ROCE_TAGGED | rte_be_to_cpu_16(roce_load16(frame + offset));
		offset += RTE_VLAN_HLEN;
		type = roce_load16(frame + offset - RTE_ETHER_TYPE_LEN);
	}
	packet->net = frame + offset;
	if (likely(type == RTE_BE16(RTE_ETHER_TYPE_IPV4)))
		return roce_parse_ipv4(frame + offset, length - offset, packet, why);
	if (type == RTE_BE16(RTE_ETHER_TYPE_IPV6) || type == RTE_BE16(ROCE_ETHER_TYPE_V1))
		return roce_parse_grh(frame + offset, length - offset,
				      type == RTE_BE16(ROCE_ETHER_TYPE_V1), packet, why);
	return ROCE_FRAME_OTHER;
}

/*
 * Fills in `packet`, which is of use only if the verdict is ROCE_FRAME_OK (and its `bth` if it is
 * ROCE_FRAME_OPCODE). Bytes after the ICRC, such as Ethernet padding or an FCS, are ignored.
 */
static __rte_always_inline enum roce_verdict
roce_parse(const uint8_t *frame, uint32_t length, struct roce_packet *packet)
{
	const char *why;

	return roce_parse_explained(frame, length, packet, &why);
}

#endif
