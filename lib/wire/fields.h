/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_WIRE_FIELDS_H
#define ROCE_WIRE_FIELDS_H

/* Reading the fields of a parsed packet, and setting those of one to be built. */

#include <string.h>

#include <rte_ip.h>

#include <roce_dev.h>

#include "wire/gid.h"
#include "wire/packet.h"
#include "wire/template.h"

static inline const void *
roce_packet_ext(const struct roce_packet *packet)
{
	return packet->bth + 1;
}

static inline uint32_t
roce_packet_dest_qp(const struct roce_packet *packet)
{
	return rte_be_to_cpu_32(packet->bth->dest_qp) & ROCE_24_BITS;
}

/* How far the packet's PSN is ahead of `reference`. */
static inline int32_t
roce_packet_ahead(const struct roce_packet *packet, uint32_t reference)
{
	return roce_psn_diff(rte_be_to_cpu_32(packet->bth->psn), reference);
}

static inline uint16_t
roce_packet_vlan_id(const struct roce_packet *packet)
{
	return packet->vlan & 0xfff;
}

/* The immediate data, or the key to invalidate. */
static inline rte_be32_t
roce_packet_last_word(const struct roce_packet *packet)
{
	rte_be32_t word;

	memcpy(&word, packet->payload - sizeof(word), sizeof(word));
	return word;
}

/* A GRH has the layout of an IPv6 header. */
static inline union ibv_gid
roce_packet_dest_gid(const struct roce_packet *packet)
{
	union ibv_gid gid;

	if (packet->net_type == ROCE_NET_IPV4)
		return roce_gid_from_ipv4(packet->net + offsetof(struct rte_ipv4_hdr, dst_addr));
	memcpy(&gid, packet->net + offsetof(struct rte_ipv6_hdr, dst_addr), sizeof(gid));
	return gid;
}

/* Two numbers as the eight bytes that they are on the wire. */
static inline uint64_t
roce_wire_words(uint32_t first, uint32_t second)
{
	return rte_cpu_to_be_64((uint64_t)first << 32 | second);
}

/* `psn` may have ROCE_BTH_ACK_REQ added to its low 24 bits. */
static __rte_always_inline void
roce_head_set_bth(struct roce_head *head, uint8_t opcode, bool solicited, uint32_t dest_qp,
		  uint32_t psn)
{
	uint32_t flags = ROCE_BTH_MIG_REQ | (solicited ? ROCE_BTH_SOLICITED : 0);

	head->bth =
		roce_wire_words((uint32_t)opcode << 24 | flags << 16 | ROCE_DEFAULT_PKEY, dest_qp);
	head->psn = rte_cpu_to_be_32(psn);
	head->ext_len = roce_opcodes[opcode].ext_len;
}

static inline void
roce_head_set_cnp(struct roce_head *head, uint32_t dest_qp)
{
	head->bth = roce_wire_words((uint32_t)ROCE_OP_CNP << 24 | ROCE_DEFAULT_PKEY,
				    ROCE_BTH_BECN | dest_qp);
	head->psn = 0;
	head->ext_len = roce_opcodes[ROCE_OP_CNP].ext_len;
	head->ext[0] = 0;
	head->ext[1] = 0;
}

static __rte_always_inline void
roce_head_set_reth(struct roce_head *head, uint64_t address, uint32_t rkey, uint32_t length)
{
	head->ext[0] = rte_cpu_to_be_64(address);
	head->ext[1] = roce_wire_words(rkey, length);
}

static __rte_always_inline void
roce_head_set_atomic(struct roce_head *head, uint64_t address, uint32_t rkey, uint64_t swap_add,
		     uint64_t compare)
{
	roce_head_set_reth(head, address, rkey, swap_add >> 32);
	head->ext[2] = roce_wire_words((uint32_t)swap_add, compare >> 32);
	head->ext[3] = roce_wire_words((uint32_t)compare, 0);
}

/* `original` is only sent in an atomic's ACK. */
static __rte_always_inline void
roce_head_set_aeth(struct roce_head *head, uint8_t syndrome, uint32_t msn, uint64_t original)
{
	head->ext[0] =
		roce_wire_words((uint32_t)syndrome << 24 | (msn & ROCE_24_BITS), original >> 32);
	head->ext[1] = roce_wire_words((uint32_t)original, 0);
}

#endif
