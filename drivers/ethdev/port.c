/* SPDX-License-Identifier: BSD-3-Clause */
/* The link calls of a started port. */
#include "port.h"
#include "common/alloc.h"
#include "intr_thread.h"
#include "pool.h"
#include "sleep.h"

static uint16_t
own_queue_rx(struct roce_link *link, uint16_t queue, struct rte_mbuf **frames, uint16_t count)
{
	return rte_eth_rx_burst(roce_port_of(link)->id, queue, frames, count);
}

static uint16_t
own_queue_tx(struct roce_link *link, uint16_t queue, struct rte_mbuf **frames, uint16_t count)
{
	return rte_eth_tx_burst(roce_port_of(link)->id, queue, frames, count);
}

static uint16_t
shared_queue_rx(struct roce_link *link, uint16_t queue, struct rte_mbuf **frames, uint16_t count)
{
	return queue == 0 ? own_queue_rx(link, 0, frames, count) : 0;
}

static uint16_t
shared_queue_tx(struct roce_link *link, uint16_t queue __rte_unused, struct rte_mbuf **frames,
		uint16_t count)
{
	struct roce_port *port = roce_port_of(link);
	uint16_t taken;

	rte_spinlock_lock(&port->tx_lock);
	taken = own_queue_tx(link, 0, frames, count);
	rte_spinlock_unlock(&port->tx_lock);
	return taken;
}

static struct roce_link_state
port_state(struct roce_link *link)
{
	struct roce_port *port = roce_port_of(link);
	struct roce_link_state state = { .up = true };
	struct rte_eth_link eth;
	int ret;

	/* Such a port calls itself up whatever its interface does. */
	if (port->traits.iface.socket >= 0) {
		state.up = roce_kernel_iface_has(&port->traits.iface, IFF_RUNNING);
		return state;
	}
	pthread_mutex_lock(&port->control_lock);
	ret = rte_eth_link_get_nowait(port->id, &eth);
	pthread_mutex_unlock(&port->control_lock);
	if (ret != 0) {
		state.up = ret == -ENOTSUP;
		return state;
	}
	state.up = eth.link_status == RTE_ETH_LINK_UP;
	if (!port->traits.software && eth.link_speed != RTE_ETH_SPEED_NUM_UNKNOWN)
		state.speed_mbps = eth.link_speed;
	return state;
}

/* Sets the narrowest filter that the port has. The device drops what it did not ask for. */
static int
filter_multicast(struct roce_port *port, const struct rte_ether_addr *addresses, uint32_t count)
{
	struct rte_ether_addr *list = (struct rte_ether_addr *)(uintptr_t)addresses;
	int ret;

	if (port->all_multicast)
		return 0;
	if (port->traits.iface.socket >= 0) {
		ret = roce_kernel_iface_accept_multicast(&port->traits.iface);
		port->all_multicast = ret == 0;
		return ret;
	}
	if (rte_eth_dev_set_mc_addr_list(port->id, count != 0 ? list : NULL, count) == 0)
		return 0;
	ret = rte_eth_allmulticast_enable(port->id);
	if (ret != 0)
		ret = rte_eth_promiscuous_enable(port->id);
	/* A port with no filter to open has none that is shut. */
	if (ret != 0 && ret != -ENOTSUP)
		return ROCE_REFUSE(-ret, "port %u cannot receive multicast: %s", port->id,
				   rte_strerror(-ret));
	port->all_multicast = true;
	return 0;
}

static int
port_set_multicast(struct roce_link *link, const struct rte_ether_addr *addresses, uint32_t count)
{
	struct roce_port *port = roce_port_of(link);
	int ret;

	pthread_mutex_lock(&port->control_lock);
	ret = filter_multicast(port, addresses, count);
	pthread_mutex_unlock(&port->control_lock);
	return ret;
}

void
roce_port_remove(uint16_t port_id)
{
	struct rte_eth_dev_info info;

	if (rte_eth_dev_info_get(port_id, &info) != 0 || rte_dev_remove(info.device) != 0)
		ROCE_LOG(WARNING, "port %u could not be removed", port_id);
}

static void
stop_now(void *argument)
{
	struct roce_port *port = argument;

	if (rte_eth_dev_stop(port->id) != 0)
		ROCE_LOG(WARNING, "port %u did not stop", port->id);
}

static void
stop(struct roce_port *port)
{
	if (!port->traits.stop_races || !roce_intr_thread_run(stop_now, port))
		stop_now(port);
	if (port->traits.single_use)
		roce_port_remove(port->id);
}

static void
port_close(struct roce_link *link)
{
	struct roce_port *port = roce_port_of(link);

	roce_sleep_fini(port);
	if (port->started)
		stop(port);
	roce_kernel_iface_close(&port->traits.iface);
	roce_pool_release(port->own_pool);
	if (port->closed != NULL)
		port->closed(port->owner);
	pthread_mutex_destroy(&port->control_lock);
	free(port);
}

#define PORT_OPS(receive, transmit, ...)                                              \
	{                                                                             \
		.rx = (receive), .tx = (transmit), .now = roce_link_tsc_now,          \
		.random = roce_link_system_random, .state = port_state,               \
		.set_multicast = port_set_multicast, .close = port_close, __VA_ARGS__ \
	}
#define SLEEPING .wait = roce_sleep_wait, .wake = roce_sleep_wake

/* By whether the workers share a queue, then by whether they can sleep. */
static const struct roce_link_ops port_ops[2][2] = {
	{ PORT_OPS(own_queue_rx, own_queue_tx), PORT_OPS(roce_sleep_rx, own_queue_tx, SLEEPING) },
	{ PORT_OPS(shared_queue_rx, shared_queue_tx),
	  PORT_OPS(roce_sleep_rx, shared_queue_tx, SLEEPING) },
};

struct roce_port *
roce_port_create(uint16_t port_id)
{
	struct roce_port *port = roce_zalloc(sizeof(*port), "a port");

	if (port == NULL)
		return NULL;
	port->id = port_id;
	port->link.ops = &port_ops[false][false];
	port->traits.iface.socket = -1;
	pthread_mutex_init(&port->control_lock, NULL);
	rte_spinlock_init(&port->tx_lock);
	return port;
}

static struct roce_port *
open_with(uint16_t port_id, const struct roce_ethdev_conf *conf,
	  const struct roce_ethdev_options *options, bool peer_polls_all)
{
	struct roce_port *port = roce_port_create(port_id);
	int ret;

	if (port == NULL)
		return NULL;
	if (options != NULL)
		port->options = *options;
	ret = roce_port_start(port, conf, peer_polls_all);
	if (ret == 0)
		ret = roce_port_set_pfc(port);
	if (ret == 0 && port->options.rx_interrupts)
		ret = roce_sleep_init(port);
	if (ret != 0) {
		port_close(&port->link);
		rte_errno = -ret;
		return NULL;
	}
	port->link.ops = &port_ops[port->nb_queues != conf->nb_workers][port->sleepers != NULL];
	return port;
}

struct roce_port *
roce_port_open(uint16_t port_id, const struct roce_ethdev_conf *conf, bool peer_polls_all)
{
	return open_with(port_id, conf, NULL, peer_polls_all);
}

struct roce_link *
roce_ethdev_open_with(uint16_t port_id, const struct roce_ethdev_conf *conf,
		      const struct roce_ethdev_options *options)
{
	struct roce_ethdev_conf checked;
	struct roce_port *port;

	if (roce_port_conf_read(conf, &checked) != 0)
		return NULL;
	port = open_with(port_id, &checked, options, false);
	return port != NULL ? &port->link : NULL;
}

struct roce_link *
roce_ethdev_open(uint16_t port_id, const struct roce_ethdev_conf *conf)
{
	return roce_ethdev_open_with(port_id, conf, NULL);
}
