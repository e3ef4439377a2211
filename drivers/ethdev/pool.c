/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdio.h>

#include "common/log.h"
#include "pool.h"
#include "traits.h"

#define CACHE_SIZE 256U
#define FULLEST_CACHE (CACHE_SIZE * 3 / 2)
#define FRAMES_PER_WORKER 128 /* Its bursts, coming and going. */
#define TAIL_SLACK 16 /* Lets a frame's last bytes be moved as one vector. */

uint32_t
roce_pool_data_room(uint16_t mtu)
{
	return RTE_CACHE_LINE_ROUNDUP(mtu + ROCE_FRAME_OVERHEAD + TAIL_SLACK);
}

uint32_t
roce_pool_room(struct rte_mempool *pool)
{
	return RTE_MAX(rte_pktmbuf_data_room_size(pool) - RTE_PKTMBUF_HEADROOM, 0);
}

uint32_t
roce_pool_least(const struct roce_pool_needs *needs)
{
	return needs->nb_queued + needs->nb_workers * FRAMES_PER_WORKER;
}

static uint32_t
default_count(const struct roce_pool_needs *needs)
{
	uint32_t count = roce_pool_least(needs);

	/* The caches of idle workers, and of the thread that starts the port, must not starve one.
	 */
	if (needs->queues_stay_full)
		count += (needs->nb_workers + 1) * FULLEST_CACHE;
	return count;
}

struct rte_mempool *
roce_pool_create(const struct roce_pool_needs *needs)
{
	static unsigned int serial;
	uint32_t size = needs->data_room + RTE_PKTMBUF_HEADROOM;
	uint32_t count = needs->nb_mbufs != 0 ? needs->nb_mbufs : default_count(needs);
	/* A cache grows to 1.5 times its size: leave most of the pool outside the caches. */
	uint32_t cache = RTE_MIN(CACHE_SIZE, count / (4 * needs->nb_workers));
	char name[RTE_MEMPOOL_NAMESIZE];
	struct rte_mempool *pool;
	int error;

	if (size > UINT16_MAX)
		return ROCE_REFUSE_NULL(EINVAL, "the port needs mbufs of %u bytes: too large",
					size);
	snprintf(name, sizeof(name), "roce_%u", __atomic_fetch_add(&serial, 1, __ATOMIC_RELAXED));
	/* A stack hands out the mbuf that was freed last, which is still in a CPU cache. */
	pool = rte_pktmbuf_pool_create_by_ops(name, count, cache, 0, (uint16_t)size,
					      needs->socket_id, "stack");
	if (pool != NULL)
		return pool;
	error = rte_errno;
	return ROCE_REFUSE_NULL(error,
				"cannot make a pool of %u mbufs of %u bytes: %s; "
				"give the EAL more memory (-m) or set nb_mbufs",
				count, size, rte_strerror(error));
}

void
roce_pool_release(struct rte_mempool *pool)
{
	/* net_ring passes mbufs by reference, so its peer may still hold some. */
	if (pool != NULL && !rte_mempool_full(pool))
		ROCE_LOG(WARNING, "pool %s is not freed: %u mbufs are in use", pool->name,
			 rte_mempool_in_use_count(pool));
	else
		rte_mempool_free(pool);
}
