/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_WIRE_DESCRIBE_H
#define ROCE_WIRE_DESCRIBE_H

/* Packets and their faults, in words. */

#include "wire/packet.h"

#define ROCE_DESCRIPTION_SIZE 320

/* Writes the addresses and transport fields of a packet as one line, and returns `text`. */
char *roce_describe(const struct roce_packet *packet, char text[ROCE_DESCRIPTION_SIZE]);

/*
 * Parses a frame as roce_parse() does and checks its ICRC. `fault` says what is wrong with a RoCE
 * frame, or is empty. With a verdict of ROCE_FRAME_OK the only possible fault is the ICRC.
 */
enum roce_verdict roce_diagnose(const uint8_t *frame, uint32_t length, struct roce_packet *packet,
				char fault[ROCE_DESCRIPTION_SIZE]);

/* The addresses in a packet's network header. */
void roce_packet_gids(const struct roce_packet *packet, union ibv_gid *source,
		      union ibv_gid *destination);

#endif
