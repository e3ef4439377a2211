/* SPDX-License-Identifier: BSD-3-Clause */
#include "wire/opcode.h"

#include "wire/headers.h"
#include "wire/recovery.h"

#define CNP_RESERVED_SIZE 16

#define SIZE_IF(flags, flag, size) ((flags) & (flag) ? (size) : 0)
#define EXT_LEN(flags)                                                       \
	(SIZE_IF(flags, ROCE_F_DETH, sizeof(struct roce_deth)) +             \
	 SIZE_IF(flags, ROCE_F_RETH, sizeof(struct roce_reth)) +             \
	 SIZE_IF(flags, ROCE_F_AETH, sizeof(struct roce_aeth)) +             \
	 SIZE_IF(flags, ROCE_F_ATOMIC, sizeof(struct roce_atomic_eth)) +     \
	 SIZE_IF(flags, ROCE_F_ATOMIC_ACK, sizeof(rte_be64_t)) +             \
	 SIZE_IF(flags, ROCE_F_IMM | ROCE_F_IETH, sizeof(rte_be32_t)) +      \
	 SIZE_IF(flags, ROCE_F_RECOVERY, sizeof(struct roce_recovery_eth)) + \
	 SIZE_IF(flags, ROCE_F_CNP, CNP_RESERVED_SIZE))

#define ONLY ROCE_F_ONLY

/* clang-format off */

/* The six opcodes that carry a SEND or a WRITE. `opening` is what a first packet adds. */
#define MESSAGE(X, qp, kind, opening)								\
	X(ROCE_##qp | ROCE_OP_##kind##_FIRST, #qp " " #kind " First",				\
	  ROCE_F_##kind | ROCE_F_FIRST | (opening))						\
	X(ROCE_##qp | ROCE_OP_##kind##_MIDDLE, #qp " " #kind " Middle", ROCE_F_##kind)		\
	X(ROCE_##qp | ROCE_OP_##kind##_LAST, #qp " " #kind " Last", ROCE_F_##kind | ROCE_F_LAST)\
	X(ROCE_##qp | ROCE_OP_##kind##_LAST_IMM, #qp " " #kind " Last with Immediate",		\
	  ROCE_F_##kind | ROCE_F_LAST | ROCE_F_IMM)						\
	SHORT_MESSAGE(X, qp, kind, opening)

#define SHORT_MESSAGE(X, qp, kind, opening)							\
	X(ROCE_##qp | ROCE_OP_##kind##_ONLY, #qp " " #kind " Only",				\
	  ROCE_F_##kind | ONLY | (opening))							\
	X(ROCE_##qp | ROCE_OP_##kind##_ONLY_IMM, #qp " " #kind " Only with Immediate",		\
	  ROCE_F_##kind | ONLY | ROCE_F_IMM | (opening))

#define OPCODES(X)										\
	MESSAGE(X, RC, SEND, 0)									\
	MESSAGE(X, RC, WRITE, ROCE_F_RETH)							\
	MESSAGE(X, UC, SEND, 0)									\
	MESSAGE(X, UC, WRITE, ROCE_F_RETH)							\
	SHORT_MESSAGE(X, UD, SEND, ROCE_F_DETH)							\
	X(ROCE_OP_READ_REQUEST, "RC READ Request", ROCE_F_READ | ONLY | ROCE_F_RETH)		\
	X(ROCE_OP_READ_RESPONSE_FIRST, "RC READ Response First",				\
	  ROCE_F_READ_RESPONSE | ROCE_F_FIRST | ROCE_F_AETH)					\
	X(ROCE_OP_READ_RESPONSE_MIDDLE, "RC READ Response Middle", ROCE_F_READ_RESPONSE)	\
	X(ROCE_OP_READ_RESPONSE_LAST, "RC READ Response Last",					\
	  ROCE_F_READ_RESPONSE | ROCE_F_LAST | ROCE_F_AETH)					\
	X(ROCE_OP_READ_RESPONSE_ONLY, "RC READ Response Only",					\
	  ROCE_F_READ_RESPONSE | ONLY | ROCE_F_AETH)						\
	X(ROCE_OP_ACK, "RC Acknowledge", ROCE_F_ACK | ONLY | ROCE_F_AETH)			\
	X(ROCE_OP_ATOMIC_ACK, "RC Atomic Acknowledge", ROCE_F_ATOMIC_ACK | ONLY | ROCE_F_AETH)	\
	X(ROCE_OP_CMP_SWAP, "RC Compare and Swap", ROCE_F_ATOMIC | ONLY)			\
	X(ROCE_OP_FETCH_ADD, "RC Fetch and Add", ROCE_F_ATOMIC | ONLY)				\
	X(ROCE_OP_SEND_LAST_INV, "RC SEND Last with Invalidate",				\
	  ROCE_F_SEND | ROCE_F_LAST | ROCE_F_IETH)						\
	X(ROCE_OP_SEND_ONLY_INV, "RC SEND Only with Invalidate",				\
	  ROCE_F_SEND | ONLY | ROCE_F_IETH)							\
	X(ROCE_OP_PROBE, "Recovery Probe", ROCE_F_RECOVERY | ONLY)				\
	X(ROCE_OP_REPORT, "Recovery Report", ROCE_F_RECOVERY | ONLY)				\
	X(ROCE_OP_WISH, "Recovery Wish", ROCE_F_RECOVERY | ONLY)				\
	X(ROCE_OP_CNP, "CNP", ROCE_F_CNP | ONLY)

/* clang-format on */

#define ENTRY(opcode, name, flags) [opcode] = { (flags), EXT_LEN(flags) },
#define NAME(opcode, name, flags) [opcode] = (name),

const struct roce_opcode roce_opcodes[256] = { OPCODES(ENTRY) };

const char *
roce_opcode_name(uint8_t opcode)
{
	static const char *const names[256] = { OPCODES(NAME) };

	return names[opcode];
}
