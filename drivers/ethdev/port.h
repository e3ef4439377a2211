/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_ETHDEV_PORT_H
#define ROCE_ETHDEV_PORT_H

#include <pthread.h>

#include <roce_ethdev.h>

#include "traits.h"

#define ROCE_DEFAULT_NB_DESC 1024

struct roce_sleeper;

/* A link on a port. */
struct roce_port {
	struct roce_link link;
	uint16_t id;
	uint16_t nb_queues; /* Of the port: 1, or as many as the link has. */
	bool started;
	bool all_multicast;
	struct roce_ethdev_options options;
	struct rte_mempool *own_pool;
	struct roce_sleeper *sleepers; /* With Rx interrupts, one for each worker. */
	void (*closed)(void *owner); /* If not NULL, called after the link has closed. */
	void *owner;
	pthread_mutex_t control_lock; /* No ethdev control call is thread-safe. */
	struct roce_port_traits traits;
	rte_spinlock_t tx_lock __rte_cache_aligned; /* For workers that share a queue. */
};

static inline struct roce_port *
roce_port_of(struct roce_link *link)
{
	return container_of(link, struct roce_port, link);
}

/* A link that has done nothing to its port yet. It can be closed. */
struct roce_port *roce_port_create(uint16_t port_id);

/* Sets the link's MTU, or its MAC address, to the one wanted, or for zeros to the port's. */
int roce_port_choose_mtu(struct roce_port *port, uint32_t wanted);
int roce_port_choose_mac(struct roce_port *port, const struct rte_ether_addr *wanted);

/* Refuses a caller's pool that the port could not transmit frames of the link's MTU from. */
int roce_port_check_pool(const struct roce_port *port, struct rte_mempool *pool, bool may_chain);

/* Switches on the priority flow control that the options ask for. */
int roce_port_set_pfc(const struct roce_port *port);

/* Checks a caller's configuration, which may be NULL, and fills in the plain defaults. */
int roce_port_conf_read(const struct roce_ethdev_conf *given, struct roce_ethdev_conf *conf);

/*
 * Configures and starts port `port->id`, and fills in all of the link but its calls.
 * `peer_polls_all` vouches that the far end of a port without RSS reads a queue for each worker.
 */
int roce_port_start(struct roce_port *port, const struct roce_ethdev_conf *conf,
		    bool peer_polls_all);

/* roce_ethdev_open() for a configuration from roce_port_conf_read(). */
struct roce_port *roce_port_open(uint16_t port_id, const struct roce_ethdev_conf *conf,
				 bool peer_polls_all);

/* Removes a stopped port and its device. */
void roce_port_remove(uint16_t port_id);

#endif
