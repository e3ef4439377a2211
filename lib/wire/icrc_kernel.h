/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_WIRE_ICRC_KERNEL_H
#define ROCE_WIRE_ICRC_KERNEL_H

/* What the ICRC kernels share. */

#include <string.h>

#include <rte_ip.h>
#include <rte_udp.h>
#include <rte_vect.h>

#include "common/order.h"
#include "wire/icrc.h"

/*
 * The ICRC starts with eight bytes of ones. Four of them cancel the CRC register's initial ones,
 * which leaves these four, in the place of the end of the link header.
 */
#define ROCE_ICRC_PREFIX 4
#define ROCE_ICRC_MAX_HEADERS 64 /* the prefix, IPv6, UDP and the BTH */

#define ROCE_ETHER_TYPE_OFFSET (2 * RTE_ETHER_ADDR_LEN)

/* By net type, from the prefix to the end of the BTH: the bits that count as ones. */
extern const uint8_t roce_icrc_masks[3][ROCE_ICRC_MAX_HEADERS];

/* The CRC-32, as zlib gives it, of the ICRC's input up to `length` bytes after `net`. */
uint32_t roce_icrc_of_headers(const uint8_t *net, uint32_t length, enum roce_net_type type);

extern const struct roce_icrc_kernel roce_icrc_clmul128, roce_icrc_clmul256, roce_icrc_clmul512;
extern const struct roce_icrc_kernel roce_icrc_isal;

#define ROCE_ICRC_FARTHEST (ROCE_MAX_PAYLOAD + 128) /* the largest payload, and all headers */
#define ROCE_ICRC_KEY_COLUMNS (ROCE_ICRC_FARTHEST / 8 + 8) /* a vector may overhang the end */

extern uint64_t roce_icrc_key_table[2][ROCE_ICRC_KEY_COLUMNS] __attribute__((visibility("hidden")));

/*
 * The multipliers for data that starts `distance` bytes (a multiple of 4) before the ICRC. They
 * lie as the data does: the eight bytes at any offset multiply the eight data bytes at that offset.
 */
static inline uint64_t *
roce_icrc_keys(size_t distance)
{
	return &roce_icrc_key_table[distance / 4 % 2][ROCE_ICRC_FARTHEST / 8 - distance / 8];
}

/* The header fields that vary, for a kernel that must not read them back from the frame. */
struct roce_written {
	rte_v128u32_t last; /* the 16 bytes that end with the BTH */
	uint32_t length_word; /* the aligned word that holds the IP length, with nothing else */
	uint32_t length_back; /* how far it starts before the end of the BTH: a multiple of 8 */
};

/* Writes Ethernet to the end of the BTH, and no further. `covered` includes the pad. */
static __rte_always_inline struct roce_written
roce_write_headers(uint8_t *frame, const struct roce_template *template,
		   const struct roce_head *head, uint32_t covered, uint32_t pad)
{
	const uint32_t transport = sizeof(struct roce_bth) + covered + ROCE_ICRC_SIZE;
	const uint64_t bth = rte_le_to_cpu_64(head->bth) | pad << (8 + ROCE_BTH_PAD_SHIFT);
	const size_t net_offset = template->net_offset, bth_offset = template->bth_offset;
	const uint8_t type = template->net_type;
	rte_be16_t udp_length = rte_cpu_to_be_16(sizeof(struct rte_udp_hdr) + transport);
	uint32_t before_bth = template->before_bth;
	struct roce_written written;
	uint64_t macs;

	memcpy(&macs, template->bytes, sizeof(macs));
	macs |= rte_cpu_to_le_64(head->dest_mac & RTE_LEN2MASK(48, uint64_t));
	if (likely(type == ROCE_NET_IPV4)) {
		struct rte_ipv4_hdr *ip = (void *)(frame + net_offset);
		uint16_t total = sizeof(*ip) + sizeof(struct rte_udp_hdr) + transport;
		uint32_t sum = template->ipv4_sum + total;

		memcpy(frame + 8, template->bytes + 8, 40);
		ip->total_length = rte_cpu_to_be_16(total);
		ip->hdr_checksum = rte_cpu_to_be_16(~(sum + (sum >> 16)));
		written.length_word = rte_bswap32(total);
		written.length_back =
			sizeof(*ip) + sizeof(struct rte_udp_hdr) + sizeof(struct roce_bth);
	} else {
		struct rte_ipv6_hdr *ip = (void *)(frame + net_offset);
		uint16_t payload_len = transport;

		if (type == ROCE_NET_V1)
			udp_length = 0;
		else
			payload_len += sizeof(struct rte_udp_hdr);
		memcpy(frame + 8, template->bytes + 8, sizeof(template->bytes) - 8);
		ip->payload_len = rte_cpu_to_be_16(payload_len);
		written.length_word = rte_bswap16(payload_len);
		written.length_back = bth_offset + sizeof(struct roce_bth) - net_offset -
				      offsetof(struct rte_ipv6_hdr, payload_len);
	}
	before_bth |= rte_cpu_to_le_32(rte_le_to_cpu_16(udp_length));
	written.last = (rte_v128u32_t){ before_bth, rte_cpu_to_le_32(bth),
					rte_cpu_to_le_32(bth >> 32), head->psn };
	memcpy(frame, &macs, sizeof(macs));
	memcpy(frame + bth_offset - sizeof(before_bth), &written.last, sizeof(written.last));
	return written;
}

/* How much of a copy may be stored in any order. */
static __rte_always_inline uint32_t
roce_copy_unordered(const struct roce_copy *copy)
{
	return copy->length - copy->ends_message;
}

/* Ends a copy whose unordered part is done. */
static __rte_always_inline void
roce_copy_end(struct roce_copy *copy)
{
	uint32_t last = copy->length - 1;

	if (copy->ends_message)
		roce_store_last_byte(&copy->to[last], copy->from[last]);
	copy->length = 0;
}

#endif
