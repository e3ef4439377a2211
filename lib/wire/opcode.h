/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_WIRE_OPCODE_H
#define ROCE_WIRE_OPCODE_H

/* BTH opcodes: a transport in the top three bits and an operation in the rest. */

#include <stdint.h>

enum roce_transport {
	ROCE_RC = 0x00,
	ROCE_UC = 0x20,
	ROCE_UD = 0x60,
	ROCE_TRANSPORT_MASK = 0xe0,
};

enum roce_operation {
	ROCE_OP_SEND_FIRST,
	ROCE_OP_SEND_MIDDLE,
	ROCE_OP_SEND_LAST,
	ROCE_OP_SEND_LAST_IMM,
	ROCE_OP_SEND_ONLY,
	ROCE_OP_SEND_ONLY_IMM,
	ROCE_OP_WRITE_FIRST,
	ROCE_OP_WRITE_MIDDLE,
	ROCE_OP_WRITE_LAST,
	ROCE_OP_WRITE_LAST_IMM,
	ROCE_OP_WRITE_ONLY,
	ROCE_OP_WRITE_ONLY_IMM,
	ROCE_OP_READ_REQUEST,
	ROCE_OP_READ_RESPONSE_FIRST,
	ROCE_OP_READ_RESPONSE_MIDDLE,
	ROCE_OP_READ_RESPONSE_LAST,
	ROCE_OP_READ_RESPONSE_ONLY,
	ROCE_OP_ACK,
	ROCE_OP_ATOMIC_ACK,
	ROCE_OP_CMP_SWAP,
	ROCE_OP_FETCH_ADD,
	ROCE_OP_SEND_LAST_INV = 0x16,
	ROCE_OP_SEND_ONLY_INV,
	ROCE_OP_CNP = 0x81,
	/* From the range that InfiniBand leaves to manufacturers: see wire/recovery.h. */
	ROCE_OP_PROBE = 0xda,
	ROCE_OP_REPORT,
	ROCE_OP_WISH,
};

enum roce_opcode_flags {
	/* Where the packet stands in its message. A message of one packet has both. */
	ROCE_F_FIRST = 1 << 0,
	ROCE_F_LAST = 1 << 1,
	/* Its kind: exactly one, or none for an unknown opcode. */
	ROCE_F_SEND = 1 << 2,
	ROCE_F_WRITE = 1 << 3,
	ROCE_F_READ = 1 << 4,
	ROCE_F_ATOMIC = 1 << 5,
	ROCE_F_READ_RESPONSE = 1 << 6,
	ROCE_F_ACK = 1 << 7,
	ROCE_F_ATOMIC_ACK = 1 << 8,
	ROCE_F_CNP = 1 << 9,
	ROCE_F_RECOVERY = 1 << 15,
	/* Extension headers that the kind does not imply. IMM and IETH come last. */
	ROCE_F_DETH = 1 << 10,
	ROCE_F_RETH = 1 << 11,
	ROCE_F_AETH = 1 << 12,
	ROCE_F_IMM = 1 << 13,
	ROCE_F_IETH = 1 << 14,

	ROCE_F_ONLY = ROCE_F_FIRST | ROCE_F_LAST,
	ROCE_F_FETCH = ROCE_F_READ | ROCE_F_ATOMIC,
	ROCE_F_REQUEST = ROCE_F_SEND | ROCE_F_WRITE | ROCE_F_FETCH,
	ROCE_F_RESPONSE = ROCE_F_READ_RESPONSE | ROCE_F_ACK | ROCE_F_ATOMIC_ACK,
	ROCE_F_PAYLOAD = ROCE_F_SEND | ROCE_F_WRITE | ROCE_F_READ_RESPONSE | ROCE_F_RECOVERY,
};

struct roce_opcode {
	uint16_t flags;
	uint16_t ext_len; /* bytes between the BTH and the payload */
};

extern const struct roce_opcode roce_opcodes[256];

/* Such as "RC WRITE First"; NULL if the opcode is unknown. */
const char *roce_opcode_name(uint8_t opcode);

#endif
