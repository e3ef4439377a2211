/* SPDX-License-Identifier: BSD-3-Clause */
/* Fits a link to a port as its application has set it up. */
#define ALLOW_EXPERIMENTAL_API /* for rte_eth_dev_conf_get() */

#include "common/log.h"
#include "pool.h"
#include "share.h"

/* The largest table of any driver: ice's. */
#define MAX_RETA_SIZE 2048

static bool
frees_fast(const struct roce_port *port, const struct rte_eth_dev_info *info,
	   const struct rte_eth_conf *eth)
{
	uint64_t of_any_queue = eth->txmode.offloads;

	for (uint16_t queue = 0; queue < info->nb_tx_queues; queue++) {
		struct rte_eth_txq_info txq;

		if (rte_eth_tx_queue_info_get(port->id, queue, &txq) == 0)
			of_any_queue |= txq.conf.offloads;
	}
	return (of_any_queue & RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE) != 0;
}

static int
choose_mtu(struct roce_port *port, const struct roce_share_conf *conf, bool chains)
{
	struct roce_port_traits *traits = &port->traits;
	uint32_t room = roce_pool_room(conf->pool);
	uint16_t mtu;

	if (!traits->software && rte_eth_dev_get_mtu(port->id, &mtu) == 0)
		roce_port_limit_mtu(traits, mtu, "the MTU that the application gave it");
	if (!chains && room > ROCE_FRAME_OVERHEAD)
		traits->default_mtu = RTE_MIN(traits->default_mtu, room - ROCE_FRAME_OVERHEAD);
	return roce_port_choose_mtu(port, conf->mtu);
}

/* The device would drop the application's share of the traffic. */
static int
check_rss(const struct roce_port *port, const struct rte_eth_dev_info *info, uint16_t first)
{
	struct rte_eth_rss_reta_entry64 table[MAX_RETA_SIZE / RTE_ETH_RETA_GROUP_SIZE];

	for (size_t i = 0; i < RTE_DIM(table); i++)
		table[i].mask = UINT64_MAX;
	if (info->reta_size > MAX_RETA_SIZE ||
	    rte_eth_dev_rss_reta_query(port->id, table, info->reta_size) != 0)
		return 0;
	for (uint16_t i = 0; i < info->reta_size; i++) {
		uint16_t queue =
			table[i / RTE_ETH_RETA_GROUP_SIZE].reta[i % RTE_ETH_RETA_GROUP_SIZE];

		if (queue >= first && queue < first + port->link.nb_queues)
			return ROCE_REFUSE(
				EINVAL,
				"RSS on port %u spreads all traffic to queue %u too; leave "
				"it out with rte_eth_dev_rss_reta_update()",
				port->id, queue);
	}
	return 0;
}

static int
check_queues(const struct roce_port *port, const struct roce_share_conf *conf,
	     const struct rte_eth_dev_info *info, const struct rte_eth_conf *eth)
{
	unsigned int end = conf->first_queue + port->link.nb_queues;

	if (conf->mode == ROCE_SHARE_BURSTS)
		return 0;
	if (end > info->nb_rx_queues || end > info->nb_tx_queues)
		return ROCE_REFUSE(
			EINVAL, "the workers need queues %u to %u, and port %u has %u Rx and %u Tx",
			conf->first_queue, end - 1, port->id, info->nb_rx_queues,
			info->nb_tx_queues);
	if (conf->mode == ROCE_SHARE_QUEUES && (eth->rxmode.mq_mode & RTE_ETH_MQ_RX_RSS_FLAG) != 0)
		return check_rss(port, info, conf->first_queue);
	return 0;
}

int
roce_share_set_up(struct roce_port *port, const struct roce_share_conf *conf)
{
	struct roce_ethdev_conf plain = { .nb_workers = conf->nb_workers };
	struct rte_eth_dev_info info;
	struct rte_eth_conf eth;
	bool fast, chains;

	if (conf->mode > ROCE_SHARE_QUEUES_UNSTEERED)
		return ROCE_REFUSE(EINVAL, "mode %u is not an enum roce_share_mode", conf->mode);
	if (roce_port_conf_read(&plain, &plain) != 0 ||
	    roce_port_traits_read(port->id, &info, &port->traits) != 0)
		return -rte_errno;
	if (info.nb_tx_queues == 0 || rte_eth_dev_conf_get(port->id, &eth) != 0)
		return ROCE_REFUSE(EINVAL, "port %u must be configured before it is shared",
				   port->id);
	port->link.nb_queues = plain.nb_workers;
	port->link.pool = conf->pool;
	/* Drivers that free fast put mbufs back in the pool still linked, or still in use. */
	fast = frees_fast(port, &info, &eth);
	chains = !fast && (port->traits.software ||
			   (eth.txmode.offloads & RTE_ETH_TX_OFFLOAD_MULTI_SEGS) != 0);
	/* By bursts our frames pass through the application, which may rewrite them. */
	port->link.takes_shared_mbufs = !fast && conf->mode != ROCE_SHARE_BURSTS;
	if (check_queues(port, conf, &info, &eth) != 0 || choose_mtu(port, conf, chains) != 0 ||
	    roce_port_check_pool(port, conf->pool, chains) != 0)
		return -rte_errno;
	return roce_port_choose_mac(port, &conf->mac);
}
