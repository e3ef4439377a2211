/* SPDX-License-Identifier: BSD-3-Clause */
/* Two net_ring ports, back to back. */
#include <stdio.h>

#include <rte_eth_ring.h>

#include "common/alloc.h"
#include "pool.h"
#include "port.h"

#define DEFAULT_MTU 4200

struct ring_pair {
	unsigned int references; /* One for each open link, and one while it is being made. */
	unsigned int serial;
	unsigned int nb_ports;
	uint16_t port_ids[2];
	struct rte_mempool *own_pool;
	struct rte_ring *to[2][ROCE_MAX_WORKERS]; /* By receiving end and queue. */
};

static void
free_ring(struct rte_ring *ring)
{
	void *frame;

	while (ring != NULL && rte_ring_dequeue(ring, &frame) == 0)
		rte_pktmbuf_free(frame);
	rte_ring_free(ring);
}

static void
release_pair(void *owner)
{
	struct ring_pair *pair = owner;

	if (__atomic_sub_fetch(&pair->references, 1, __ATOMIC_ACQ_REL) != 0)
		return;
	for (unsigned int end = 0; end < pair->nb_ports; end++)
		roce_port_remove(pair->port_ids[end]);
	for (unsigned int end = 0; end < 2; end++)
		for (unsigned int queue = 0; queue < ROCE_MAX_WORKERS; queue++)
			free_ring(pair->to[end][queue]);
	roce_pool_release(pair->own_pool);
	free(pair);
}

static int
make_pool(struct ring_pair *pair, struct roce_ethdev_conf *conf)
{
	/* Enough for one full ring each way: frames in flight are bounded by windows, not rings. */
	const struct roce_pool_needs needs = { .nb_mbufs = conf->nb_mbufs,
					       .nb_queued = 2U * conf->nb_desc,
					       .nb_workers = 2U * conf->nb_workers,
					       .data_room = roce_pool_data_room(conf->mtu),
					       .socket_id = SOCKET_ID_ANY };

	if (conf->pool == NULL)
		conf->pool = pair->own_pool = roce_pool_create(&needs);
	return conf->pool != NULL ? 0 : -rte_errno;
}

static int
make_rings(struct ring_pair *pair, unsigned int end, const struct roce_ethdev_conf *conf)
{
	for (unsigned int queue = 0; queue < conf->nb_workers; queue++) {
		char name[RTE_RING_NAMESIZE];

		snprintf(name, sizeof(name), "roce%u_%u_%u", pair->serial, end, queue);
		pair->to[end][queue] =
			rte_ring_create(name, conf->nb_desc, SOCKET_ID_ANY,
					RING_F_SP_ENQ | RING_F_SC_DEQ | RING_F_EXACT_SZ);
		if (pair->to[end][queue] == NULL)
			return ROCE_REFUSE(ENOMEM, "no memory for a ring of %u frames",
					   conf->nb_desc);
	}
	return 0;
}

static int
open_end(struct ring_pair *pair, unsigned int end, struct roce_ethdev_conf *conf,
	 struct roce_link **link)
{
	char name[RTE_RING_NAMESIZE];
	struct roce_port *port;
	int port_id;

	snprintf(name, sizeof(name), "roce%u_%u", pair->serial, end);
	port_id = rte_eth_from_rings(name, pair->to[end], conf->nb_workers, pair->to[1 - end],
				     conf->nb_workers, (unsigned int)SOCKET_ID_ANY);
	if (port_id < 0)
		return ROCE_REFUSE(ENOSPC, "cannot add a net_ring port: %u of %d ports are in use",
				   rte_eth_dev_count_total(), RTE_MAX_ETHPORTS);
	pair->port_ids[pair->nb_ports++] = (uint16_t)port_id;
	conf->mac = (struct rte_ether_addr){ { 0x02, 0, 0, 0, 0, (uint8_t)(end + 1) } };
	port = roce_port_open((uint16_t)port_id, conf, true);
	if (port == NULL)
		return -rte_errno;
	port->closed = release_pair;
	port->owner = pair;
	pair->references++;
	*link = &port->link;
	return 0;
}

int
roce_ethdev_ring_pair(const struct roce_ethdev_conf *conf, struct roce_link *links[2])
{
	static unsigned int serial;
	struct roce_ethdev_conf checked;
	struct ring_pair *pair;
	int ret = roce_port_conf_read(conf, &checked);

	links[0] = links[1] = NULL;
	if (ret != 0)
		return ret;
	if (checked.mtu == 0)
		checked.mtu = DEFAULT_MTU;
	pair = roce_zalloc(sizeof(*pair), "a ring pair");
	if (pair == NULL)
		return -ENOMEM;
	pair->references = 1;
	pair->serial = __atomic_fetch_add(&serial, 1, __ATOMIC_RELAXED);
	ret = make_pool(pair, &checked);
	for (unsigned int end = 0; ret == 0 && end < 2; end++)
		ret = make_rings(pair, end, &checked);
	for (unsigned int end = 0; ret == 0 && end < 2; end++)
		ret = open_end(pair, end, &checked, &links[end]);
	if (ret != 0) {
		roce_link_close(links[0]);
		links[0] = NULL;
	}
	release_pair(pair);
	if (ret != 0)
		rte_errno = -ret;
	return ret;
}
