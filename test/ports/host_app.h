/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TEST_HOST_APP_H
#define TEST_HOST_APP_H

/* An application that shares its net_ring port and keeps queue 0, and a peer on the same wire. */

#include <roce.h>
#include <roce_share.h>

#define APP_QUEUES 4

struct host_app {
	uint16_t port_id;
	struct rte_mempool *pool;
	struct rte_ring *rx[APP_QUEUES], *tx[APP_QUEUES];
	struct roce_link *link, *wire;
	struct roce_dev *dev, *peer;
	unsigned int nb_received; /* Frames on its own queue. */
	unsigned int nb_left; /* Of those, frames that the device did not take. */
};

extern struct host_app app;

/* Makes the pool, and starts the port. */
void app_start(uint16_t private_size, uint16_t data_room);

/* Opens the link, the device as host 1 of a network and the peer as host 2. */
void app_share(struct roce_share_conf conf, bool ipv6, uint16_t vlan_id);

/* Moves the frames on the wire, and runs the application's loop and the peer once. */
void app_step(void);

/* A cmocka teardown. It fails if an mbuf or a flow rule is left. */
int app_stop(void **state);

#endif
