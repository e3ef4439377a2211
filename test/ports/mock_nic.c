/* SPDX-License-Identifier: BSD-3-Clause */
#include <rte_bus.h>

#include "mock_nic.h"
#include "wrap.h"

#define MAX_FRAME 9728

WRAP(rte_bus_name);
WRAP(rte_eth_dev_configure);
WRAP(rte_eth_dev_flow_ctrl_get);
WRAP(rte_eth_dev_info_get);
WRAP(rte_eth_dev_priority_flow_ctrl_set);
WRAP(rte_eth_dev_set_mtu);
WRAP(rte_eth_promiscuous_enable);
WRAP(rte_eth_rx_queue_setup);

struct mock_nic mock_nic;

const char *
mock_rte_bus_name(const struct rte_bus *bus __rte_unused)
{
	return "pci";
}

int
mock_rte_eth_dev_info_get(uint16_t port_id, struct rte_eth_dev_info *info)
{
	int ret = real_rte_eth_dev_info_get(port_id, info);

	info->driver_name = mock_nic.driver;
	info->max_rx_pktlen = MAX_FRAME;
	info->max_mtu = MAX_FRAME - mock_nic.frame_overhead;
	info->rx_offload_capa = RTE_ETH_RX_OFFLOAD_SCATTER | mock_nic.rx_capabilities;
	info->tx_offload_capa = RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
	info->tx_desc_lim.nb_mtu_seg_max = mock_nic.max_segments;
	info->dev_flags = &mock_nic.flags;
	return ret;
}

int
mock_rte_eth_dev_configure(uint16_t port_id, uint16_t nb_rx, uint16_t nb_tx,
			   const struct rte_eth_conf *conf)
{
	const struct rte_eth_conf plain = { .rxmode.mtu = conf->rxmode.mtu };

	mock_nic.conf = *conf;
	return real_rte_eth_dev_configure(port_id, nb_rx, nb_tx, &plain);
}

int
mock_rte_eth_dev_set_mtu(uint16_t port_id __rte_unused, uint16_t mtu)
{
	mock_nic.device_mtu = mtu;
	return 0;
}

int
mock_rte_eth_rx_queue_setup(uint16_t port_id, uint16_t queue, uint16_t nb_desc, unsigned int socket,
			    const struct rte_eth_rxconf *conf, struct rte_mempool *pool)
{
	uint32_t room = rte_pktmbuf_data_room_size(pool) - RTE_PKTMBUF_HEADROOM;

	mock_nic.nb_rx_desc = nb_desc;
	if (!rte_is_power_of_2(nb_desc) ||
	    (room < mock_nic.conf.rxmode.mtu + mock_nic.frame_overhead &&
	     (mock_nic.conf.rxmode.offloads & RTE_ETH_RX_OFFLOAD_SCATTER) == 0))
		return -EINVAL;
	return real_rte_eth_rx_queue_setup(port_id, queue, nb_desc, socket, conf, pool);
}

int
mock_rte_eth_promiscuous_enable(uint16_t port_id __rte_unused)
{
	mock_nic.promiscuous = true;
	return 0;
}

int
mock_rte_eth_dev_flow_ctrl_get(uint16_t port_id __rte_unused, struct rte_eth_fc_conf *conf)
{
	*conf = (struct rte_eth_fc_conf){ .high_water = MOCK_HIGH_WATER, .mode = RTE_ETH_FC_NONE };
	return 0;
}

int
mock_rte_eth_dev_priority_flow_ctrl_set(uint16_t port_id __rte_unused,
					struct rte_eth_pfc_conf *conf)
{
	mock_nic.paused_priorities |= 1 << conf->priority;
	mock_nic.pause = conf->fc;
	return mock_nic.pfc_result;
}
