/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_ETHDEV_POOL_H
#define ROCE_ETHDEV_POOL_H

#include <rte_mbuf.h>

struct roce_pool_needs {
	uint32_t nb_mbufs; /* 0 to work it out from the next three. */
	uint32_t nb_queued; /* Frames that the port's queues can hold. */
	uint32_t nb_workers;
	bool queues_stay_full; /* As a NIC's do, which frees sent mbufs only when given more. */
	uint32_t data_room; /* From roce_pool_data_room(), or more. */
	int socket_id;
};

/* Bytes after the headroom with which any frame of this MTU takes one mbuf. */
uint32_t roce_pool_data_room(uint16_t mtu);

/* Bytes after the headroom in each mbuf of a pool. */
uint32_t roce_pool_room(struct rte_mempool *pool);

/* The fewest mbufs that fill the queues and leave the workers their bursts. */
uint32_t roce_pool_least(const struct roce_pool_needs *needs);

struct rte_mempool *roce_pool_create(const struct roce_pool_needs *needs);

/* Frees a pool, unless some of its frames are still about. NULL is ignored. */
void roce_pool_release(struct rte_mempool *pool);

#endif
