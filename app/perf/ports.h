/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef PERF_PORTS_H
#define PERF_PORTS_H

#include <stdint.h>

struct rte_mempool;

enum link_kind {
	LINK_RING,
	LINK_MEMIF,
	LINK_LOCAL,
};

#define LARGEST_PATH_MTU 4096
/* The headers of the largest packet, so that a port's MTU is the path MTU plus this. */
#define MTU_OVERHEAD 104

/* Makes two stopped memif ports that lead to each other. Start them in order. */
void memif_pair_create(uint16_t ports[2]);

/*
 * Sends frames round the rings of two started memif ports, both ways. The first lap takes page
 * faults, and would outlast a short sample of round trips.
 */
void memif_pair_warm(const uint16_t ports[2], struct rte_mempool *pool);

void port_await_link(uint16_t port, unsigned int timeout_ms);

#endif
