/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TEST_THREADS_WIRE_H
#define TEST_THREADS_WIRE_H

#include <roce_link.h>

/*
 * Two links on real time, joined back to back, that lose a few packets. Like RSS they choose the
 * queue by the UDP source port, which is seldom that of the QP's worker. The pool has under 8,192
 * mbufs.
 */
void wire_open(struct rte_mempool *pool, uint16_t nb_queues, struct roce_link *links[2]);

#endif
