/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdio.h>

#include <rte_eth_ring.h>
#include <rte_ethdev.h>

#include "host_app.h"
#include "mock_flow.h"
#include "support/check.h"
#include "support/vdev.h"

#define BURST 48 /* More than a worker takes in one poll. */
#define RING_SIZE 1024

struct host_app app;

void
app_start(uint16_t private_size, uint16_t data_room)
{
	const struct rte_eth_conf conf = { 0 };
	char name[RTE_RING_NAMESIZE];

	app.pool = rte_pktmbuf_pool_create("app", 2047, 32, private_size,
					   RTE_PKTMBUF_HEADROOM + data_room, SOCKET_ID_ANY);
	assert_non_null(app.pool);
	for (unsigned int queue = 0; queue < APP_QUEUES; queue++) {
		snprintf(name, sizeof(name), "rx%u", queue);
		app.rx[queue] = rte_ring_create(name, RING_SIZE, SOCKET_ID_ANY, 0);
		snprintf(name, sizeof(name), "tx%u", queue);
		app.tx[queue] = rte_ring_create(name, RING_SIZE, SOCKET_ID_ANY, 0);
	}
	app.port_id = rte_eth_from_rings("app", app.rx, APP_QUEUES, app.tx, APP_QUEUES, 0);
	assert_int_equal(rte_eth_dev_configure(app.port_id, APP_QUEUES, APP_QUEUES, &conf), 0);
	for (uint16_t queue = 0; queue < APP_QUEUES; queue++) {
		assert_int_equal(rte_eth_rx_queue_setup(app.port_id, queue, 0, 0, NULL, app.pool),
				 0);
		assert_int_equal(rte_eth_tx_queue_setup(app.port_id, queue, 0, 0, NULL), 0);
	}
	assert_int_equal(rte_eth_dev_start(app.port_id), 0);
}

static struct roce_dev *
open_host(struct roce_link *link, bool ipv6, uint16_t vlan_id, unsigned int host)
{
	struct roce_dev *dev = roce_dev_open(link, NULL);
	struct roce_gid_attr gid;
	char text[32];

	assert_non_null(dev);
	snprintf(text, sizeof(text), ipv6 ? "2001:db8::%u/64" : "192.0.2.%u/24", host);
	assert_int_equal(roce_gid_parse(text, &gid), 0);
	gid.vlan_id = vlan_id;
	assert_int_equal(roce_gid_add(dev, &gid), 0);
	return dev;
}

void
app_share(struct roce_share_conf conf, bool ipv6, uint16_t vlan_id)
{
	struct roce_link *links[2];

	conf.pool = app.pool;
	app.link = roce_share_open(app.port_id, &conf);
	app.dev = open_host(app.link, ipv6, vlan_id, 1);
	assert_int_equal(
		roce_ethdev_ring_pair(&(struct roce_ethdev_conf){ .pool = app.pool }, links), 0);
	app.wire = links[0];
	app.peer = open_host(links[1], ipv6, vlan_id, 2);
}

static void
move_wire(void)
{
	struct rte_mbuf *frame;

	while (app.wire->ops->rx(app.wire, 0, &frame, 1) == 1)
		assert_int_equal(rte_ring_enqueue(app.rx[mock_flow_steer(frame)], frame), 0);
	for (unsigned int queue = 0; queue < APP_QUEUES; queue++) {
		while (rte_ring_dequeue(app.tx[queue], (void **)&frame) == 0) {
			/* What RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE asks. */
			assert_ptr_equal(frame->pool, app.pool);
			assert_true(RTE_MBUF_DIRECT(frame) && rte_mbuf_refcnt_read(frame) == 1);
			assert_int_equal(frame->ol_flags, 0);
			assert_int_equal(app.wire->ops->tx(app.wire, 0, &frame, 1), 1);
		}
	}
}

void
app_step(void)
{
	struct rte_mbuf *frames[BURST];
	uint16_t count;

	move_wire();
	count = rte_eth_rx_burst(app.port_id, 0, frames, BURST);
	app.nb_received += count;
	count = roce_share_rx(app.link, app.dev, frames, count);
	app.nb_left += count;
	rte_pktmbuf_free_bulk(frames, count);
	for (uint16_t worker = 0; worker < app.link->nb_queues; worker++) {
		roce_worker_poll(roce_dev_worker(app.dev, worker));
		count = roce_share_tx(app.link, worker, frames, BURST);
		assert_int_equal(rte_eth_tx_burst(app.port_id, 0, frames, count), count);
	}
	roce_worker_poll(roce_dev_worker(app.peer, 0));
}

static void
free_ring(struct rte_ring *ring)
{
	void *frame;

	while (rte_ring_dequeue(ring, &frame) == 0)
		rte_pktmbuf_free(frame);
	rte_ring_free(ring);
}

int
app_stop(void **state)
{
	bool clean;

	roce_dev_close(app.dev);
	roce_dev_close(app.peer);
	roce_link_close(app.wire);
	for (unsigned int queue = 0; queue < APP_QUEUES; queue++) {
		free_ring(app.rx[queue]);
		free_ring(app.tx[queue]);
	}
	clean = rte_mempool_full(app.pool) && mock_flow.nb_rules == 0;
	rte_mempool_free(app.pool);
	app = (struct host_app){ 0 };
	mock_flow.abilities = 0;
	return vdev_remove_all(state) == 0 && clean ? 0 : -1;
}
