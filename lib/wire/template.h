/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_WIRE_TEMPLATE_H
#define ROCE_WIRE_TEMPLATE_H

/* What all the frames of one path share, laid out and folded into the ICRC once. */

#include <roce_addr.h>

#include "wire/headers.h"

struct roce_template {
	/* Ethernet up to four bytes before the BTH, with zero lengths and destination MAC. */
	uint8_t bytes[64];
	uint32_t icrc_seed; /* XORed into `before_bth`, stands for all constant header bytes */
	uint32_t before_bth; /* the four bytes before the BTH, with a zero UDP length */
	uint32_t ipv4_sum; /* partial checksum, without the length */
	uint8_t net_offset;
	uint8_t bth_offset;
	uint8_t net_type; /* enum roce_net_type */
};

struct roce_template_conf {
	const struct roce_gid_attr *source;
	const struct rte_ether_addr *source_mac;
	const struct ibv_ah_attr *attr; /* dgid, traffic class, hop limit (0: 64), flow label, SL */
	uint32_t port_label; /* gives the UDP source port if the flow label is 0 */
};

void roce_template_init(struct roce_template *template, const struct roce_template_conf *conf);

/* The ICRC does not cover it. */
void roce_template_set_traffic_class(struct roce_template *template, uint8_t traffic_class);

/* The flow label that Linux derives from a connection's two QP numbers. */
uint32_t roce_flow_label(uint32_t local_qpn, uint32_t remote_qpn);

/*
 * What differs from frame to frame. Each field is written whole and read whole, so that the CPU
 * forwards the stores rather than wait for them behind stores to a frame another core has cached.
 */
struct roce_head {
	uint64_t dest_mac; /* in the low 48 bits, first byte lowest; the rest is ignored */
	uint64_t bth; /* BTH bytes 0 to 7 as they lie in memory, with a pad count of 0 */
	rte_be32_t psn; /* BTH bytes 8 to 11 */
	uint32_t ext_len; /* 0 to 28, a multiple of 4 */
	uint64_t ext[4]; /* as they lie in memory; bytes past `ext_len` may hold anything */
};

#endif
