/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdio.h>

#include <roce_dev.h>

#include "../ethdev/pool.h"
#include "common/alloc.h"
#include "local.h"

#define NB_MBUFS 1024 /* No frame waits in one, but for those that a device sends to itself. */
#define NB_VIEWS (2 * ROCE_SHM_BURST - 1)

static int
local_set_multicast(struct roce_link *link, const struct rte_ether_addr *addresses, uint32_t count)
{
	uint64_t groups = 0;

	for (uint32_t i = 0; i < count; i++)
		groups |= roce_shm_group_bit(&addresses[i]);
	roce_shm_link_of(link)->self->groups = groups;
	return 0;
}

static void
local_close(struct roce_link *link)
{
	struct roce_shm_link *local = roce_shm_link_of(link);

	roce_shm_leave(local);
	roce_pool_release(local->views);
	roce_pool_release(local->link.pool);
	free(local);
}

static const struct roce_link_ops local_ops = {
	.rx = roce_shm_rx,
	.tx = roce_shm_tx,
	.now = roce_link_tsc_now,
	.random = roce_link_system_random,
	.set_multicast = local_set_multicast,
	.wait = roce_shm_wait,
	.wake = roce_shm_wake,
	.close = local_close,
};

static int
make_pools(struct roce_shm_link *local)
{
	char name[RTE_MEMPOOL_NAMESIZE];

	local->link.pool = roce_pool_create(&(struct roce_pool_needs){
		.nb_mbufs = NB_MBUFS,
		.nb_workers = 1,
		.data_room = roce_pool_data_room(ROCE_LOCAL_MTU),
		.socket_id = SOCKET_ID_ANY,
	});
	if (local->link.pool == NULL)
		return -rte_errno;
	snprintf(name, sizeof(name), "%.16s_views", local->link.pool->name);
	local->views = rte_pktmbuf_pool_create_by_ops(name, NB_VIEWS, 0, 0, 0, SOCKET_ID_ANY,
						      "ring_sp_sc");
	if (local->views == NULL)
		return ROCE_REFUSE(ENOMEM, "cannot make pool %s; give the EAL more memory (-m)",
				   name);
	return 0;
}

struct roce_link *
roce_local_open(const struct roce_local_conf *conf)
{
	static const struct roce_local_conf defaults;
	struct roce_shm_link *local;
	int ret;

	if (conf == NULL)
		conf = &defaults;
	if (conf->nb_addresses > ROCE_MAX_GIDS)
		return ROCE_REFUSE_NULL(EINVAL, "nb_addresses %u is more than %d",
					conf->nb_addresses, ROCE_MAX_GIDS);
	if (conf->nb_addresses != 0 && conf->addresses == NULL)
		return ROCE_REFUSE_NULL(EINVAL, "addresses is NULL");
	local = roce_zalloc(sizeof(*local), "a local link");
	if (local == NULL)
		return NULL;
	ret = roce_shm_join(local, conf);
	if (ret == 0)
		ret = make_pools(local);
	if (ret != 0) {
		local_close(&local->link);
		rte_errno = -ret;
		return NULL;
	}
	local->link.ops = &local_ops;
	local->link.mtu = ROCE_LOCAL_MTU;
	local->link.nb_queues = 1;
	local->link.takes_shared_mbufs = true;
	memcpy(&local->link.mac, ROCE_SHM_MAC_PREFIX, ROCE_SHM_MAC_PREFIX_SIZE);
	local->link.mac.addr_bytes[ROCE_SHM_MAC_PREFIX_SIZE] = (uint8_t)(local->slot + 1);
	return &local->link;
}

struct roce_local_drops
roce_local_drops(const struct roce_link *link)
{
	return roce_shm_link_of(link)->drops;
}

void
roce_local_report_drops(struct roce_link *link, struct roce_dev *dev)
{
	roce_shm_link_of(link)->worker = roce_dev_worker(dev, 0);
}
