/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TEST_PACKET_H
#define TEST_PACKET_H

/*
 * Builds and reads RoCE frames with zlib's CRC. It shares nothing with lib/wire, on purpose: each
 * checks the other.
 */

#include <roce_common.h>

#define PACKET_MAX_FRAME 9216
#define PSN(value) ((uint32_t)(value)&0xffffff)

/* A BTH opcode is a service plus an operation. RC is 0, so its operations stand alone. */
enum packet_opcode {
	OP_SEND_FIRST,
	OP_SEND_MIDDLE,
	OP_SEND_LAST,
	OP_SEND_LAST_IMM,
	OP_SEND_ONLY,
	OP_SEND_ONLY_IMM,
	OP_WRITE_FIRST,
	OP_WRITE_MIDDLE,
	OP_WRITE_LAST,
	OP_WRITE_LAST_IMM,
	OP_WRITE_ONLY,
	OP_WRITE_ONLY_IMM,
	OP_READ,
	OP_RESPONSE_FIRST,
	OP_RESPONSE_MIDDLE,
	OP_RESPONSE_LAST,
	OP_RESPONSE_ONLY,
	OP_ACK,
	OP_ATOMIC_ACK,
	OP_CMP_SWAP,
	OP_FETCH_ADD,
	OP_SEND_LAST_INV = 0x16,
	OP_SEND_ONLY_INV,
	OP_UC = 0x20,
	OP_UD = 0x60,
	OP_CNP = 0x81,
	OP_PROBE = 0xda,
	OP_REPORT,
	OP_WISH,
};

enum packet_syndrome {
	SYNDROME_ACK = 0x1f,
	SYNDROME_RNR = 0x20, /* plus the timer code */
	SYNDROME_SEQUENCE = 0x60,
	SYNDROME_INVALID,
	SYNDROME_ACCESS,
	SYNDROME_OPERATIONAL,
};

/* The addresses of a frame. */
struct packet_path {
	struct rte_ether_addr source_mac, dest_mac;
	bool has_vlan;
	uint16_t vlan_tci;
	enum roce_net_type net_type;
	union ibv_gid source, dest;
	uint8_t traffic_class, hop_limit;
	uint32_t flow_label;
	uint16_t source_port;
};

/* Every field of a frame, in host order. The opcode decides which are on the wire. */
struct packet {
	struct packet_path path;
	uint8_t opcode;
	bool solicited, mig_req, ack_req;
	uint8_t version;
	uint8_t congestion; /* BTH byte 4 */
	uint8_t reserved; /* the low bits of BTH byte 8 */
	uint16_t pkey;
	uint32_t dest_qp, psn;
	uint32_t qkey, source_qp; /* DETH */
	uint64_t addr; /* RETH, AtomicETH */
	uint32_t rkey, dma_length;
	uint64_t swap_add, compare;
	uint8_t syndrome; /* AETH */
	uint32_t msn;
	uint64_t original; /* AtomicAckETH */
	uint32_t magic, notice_flags, end_psn, answered_psn; /* selective recovery */
	uint32_t immediate; /* ImmDt or IETH */
	const void *payload; /* NULL builds zeros */
	uint32_t length; /* without the pad */
	bool intact; /* set by packet_read(): the ICRC is right and the pad is zeros */
};

/* Writes a frame of at most PACKET_MAX_FRAME bytes and returns its length. */
size_t packet_build(const struct packet *packet, uint8_t *frame);

/* Whether this is a whole RoCE frame. `payload` points into it. */
bool packet_read(struct packet *packet, const uint8_t *frame, size_t length);

/* Makes the IPv4 checksum and the ICRC right again after a frame was edited. */
void packet_seal(uint8_t *frame);

#endif
