/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef PERF_PORTS_H
#define PERF_PORTS_H

#include <stdint.h>

enum link_kind {
	LINK_RING,
	LINK_MEMIF,
	LINK_LOCAL,
};

/* The headers of the largest packet, so that a port's MTU is the path MTU plus this. */
#define MTU_OVERHEAD 104

/* Makes two stopped memif ports that lead to each other. Start them in order. */
void memif_pair_create(uint16_t ports[2]);

void port_await_link(uint16_t port, unsigned int timeout_ms);

#endif
