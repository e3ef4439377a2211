/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_WIRE_HEADERS_H
#define ROCE_WIRE_HEADERS_H

/* The InfiniBand transport headers, and PSN arithmetic. */

#include <rte_byteorder.h>
#include <rte_common.h>

#define ROCE_UDP_PORT 4791
#define ROCE_ETHER_TYPE_V1 0x8915
#define ROCE_GRH_NEXT_HEADER 0x1b /* a BTH follows */
#define ROCE_ICRC_SIZE 4
#define ROCE_MAX_PAYLOAD 4096
#define ROCE_MTU_OVERHEAD 96 /* what Linux takes from an interface's MTU to get the path's */
#define ROCE_24_BITS 0xffffffu
#define ROCE_VLAN_ID_MASK 0xfff
#define ROCE_VLAN_PRIORITY_SHIFT 13

/* The low bits of a traffic class. */
#define ROCE_ECN_MASK 3
#define ROCE_ECN_ECT0 2

#define ROCE_BTH_BECN 0x40000000u
#define ROCE_BTH_SOLICITED 0x80
#define ROCE_BTH_MIG_REQ 0x40
#define ROCE_BTH_PAD_SHIFT 4
#define ROCE_BTH_PAD_MASK 0x30
#define ROCE_BTH_VERSION_MASK 0x0f
#define ROCE_BTH_ACK_REQ 0x80000000u

struct roce_bth {
	uint8_t opcode;
	uint8_t flags; /* solicited, MigReq, pad count, version */
	rte_be16_t pkey;
	rte_be32_t dest_qp; /* under FECN and BECN */
	rte_be32_t psn; /* under AckReq */
} __attribute__((packed));

struct roce_reth {
	rte_be64_t address;
	rte_be32_t rkey;
	rte_be32_t length;
} __attribute__((packed));

struct roce_deth {
	rte_be32_t qkey;
	rte_be32_t source_qp;
} __attribute__((packed));

struct roce_atomic_eth {
	rte_be64_t address;
	rte_be32_t rkey;
	rte_be64_t swap_add;
	rte_be64_t compare;
} __attribute__((packed));

struct roce_aeth {
	rte_be32_t syndrome_msn;
} __attribute__((packed));

struct roce_atomic_ack {
	struct roce_aeth aeth;
	rte_be64_t original;
} __attribute__((packed));

enum roce_syndrome {
	ROCE_SYNDROME_CLASS = 0x60, /* mask; the low five bits are a credit count, timer or code */
	ROCE_SYNDROME_ACK = 0x1f, /* with no credit count */
	ROCE_SYNDROME_RNR = 0x20,
	ROCE_SYNDROME_SEQUENCE = 0x60,
	ROCE_SYNDROME_INVALID = 0x61,
	ROCE_SYNDROME_ACCESS = 0x62,
	ROCE_SYNDROME_OPERATIONAL = 0x63,
};

/* How far `psn` is ahead of `reference`, taking the low 24 bits of each. */
static inline int32_t
roce_psn_diff(uint32_t psn, uint32_t reference)
{
	return (int32_t)((psn - reference) << 8) >> 8;
}

#endif
