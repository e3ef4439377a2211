/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_WIRE_PACKET_H
#define ROCE_WIRE_PACKET_H

#include <roce_common.h>

#include "wire/headers.h"
#include "wire/opcode.h"

#define ROCE_TAGGED 0x10000u /* in `vlan`: the low 16 bits are the frame's tag */

/* A parsed frame. Every length in it has been checked against the frame's. */
struct roce_packet {
	const uint8_t *frame;
	const uint8_t *net; /* the IP header or GRH */
	const struct roce_bth *bth; /* extension headers follow it */
	const uint8_t *payload;
	uint32_t length; /* of the payload, without the pad; 0 unless ROCE_F_PAYLOAD */
	uint32_t covered; /* bytes from the end of the BTH to the ICRC */
	uint32_t vlan;
	uint16_t flags; /* enum roce_opcode_flags */
	uint8_t net_type; /* enum roce_net_type */
};

/* For a call that is not inlined: the compiler can keep the original in registers. */
#define ROCE_PACKET_COPY(packet) ((const struct roce_packet[]){ *(packet) })

/* Makes it the packet of another frame, whose headers are the same up to the PSN. */
static inline void
roce_packet_move(struct roce_packet *packet, const uint8_t *frame)
{
	uintptr_t shift = (uintptr_t)frame - (uintptr_t)packet->frame;

	packet->frame = frame;
	packet->net = RTE_PTR_ADD(packet->net, shift);
	packet->bth = RTE_PTR_ADD(packet->bth, shift);
	packet->payload = RTE_PTR_ADD(packet->payload, shift);
}

enum roce_verdict {
	ROCE_FRAME_OK,
	ROCE_FRAME_OTHER, /* not RoCE */
	ROCE_FRAME_TRUNCATED,
	ROCE_FRAME_MALFORMED,
	ROCE_FRAME_OPCODE,
};

#endif
