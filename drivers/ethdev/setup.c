/* SPDX-License-Identifier: BSD-3-Clause */
/* Takes a stopped port to a started one. */
#include "common/log.h"
#include "pool.h"
#include "port.h"

/* Both ends of a QP keep their UDP ports, so its frames stay in order on one queue. */
#define RSS_OVER_UDP (RTE_ETH_RSS_NONFRAG_IPV4_UDP | RTE_ETH_RSS_NONFRAG_IPV6_UDP)
/* Some NICs round the size of a receive buffer down to this. */
#define NIC_BUFFER_STEP 1024
/* What a NIC wants in a buffer besides the MTU: ice 26 bytes, virtio 30. */
#define NIC_FRAME_OVERHEAD 30
/* The vector code of ice refills an Rx queue only when it lacks more than 64 mbufs. */
#define NIC_MIN_DESC 128U
#define NIC_MAX_DESC 32768U
/* A frame of the smallest path MTU with the longest headers. */
#define MIN_MTU (256 + 96)

struct setup {
	struct roce_port *port;
	const struct roce_ethdev_conf *conf;
	struct rte_eth_dev_info info;
	struct rte_eth_conf eth;
	uint16_t nb_rx_desc;
	uint16_t nb_tx_desc;
};

static int
check(const struct setup *setup, int ret, const char *action)
{
	/* Some drivers fail with a bare -1. */
	int error = ret == -1 ? EIO : -ret;

	if (ret >= 0)
		return 0;
	return ROCE_REFUSE(error, "cannot %s port %u (%s): %s", action, setup->port->id,
			   setup->info.driver_name, rte_strerror(error));
}

int
roce_port_conf_read(const struct roce_ethdev_conf *given, struct roce_ethdev_conf *conf)
{
	*conf = given != NULL ? *given : (struct roce_ethdev_conf){ 0 };
	if (conf->nb_workers > ROCE_MAX_WORKERS)
		return ROCE_REFUSE(EINVAL, "nb_workers %u is more than %d", conf->nb_workers,
				   ROCE_MAX_WORKERS);
	if (conf->nb_workers == 0)
		conf->nb_workers = 1;
	if (conf->nb_desc == 0)
		conf->nb_desc = ROCE_DEFAULT_NB_DESC;
	return 0;
}

int
roce_port_choose_mtu(struct roce_port *port, uint32_t wanted)
{
	const struct roce_port_traits *traits = &port->traits;
	uint32_t mtu = wanted != 0 ? wanted : traits->default_mtu;

	if (RTE_MAX(mtu, (uint32_t)MIN_MTU) > traits->max_mtu)
		return ROCE_REFUSE(EINVAL, "mtu %u is more than port %u carries: %u (%s)",
				   RTE_MAX(mtu, (uint32_t)MIN_MTU), port->id, traits->max_mtu,
				   traits->mtu_limit);
	if (mtu < MIN_MTU)
		return ROCE_REFUSE(EINVAL, "mtu %u is less than the %d that path MTU 256 needs",
				   mtu, MIN_MTU);
	port->link.mtu = (uint16_t)mtu;
	return 0;
}

static int
choose_mtu(struct setup *setup)
{
	struct roce_port *port = setup->port;
	int ret = roce_port_choose_mtu(port, setup->conf->mtu);

	/* A software port ignores this setting, yet refuses one above its understated dev_info. */
	setup->eth.rxmode.mtu = port->traits.software ? RTE_ETHER_MTU : port->link.mtu;
	return ret;
}

static int
choose_queues(struct setup *setup, bool peer_polls_all)
{
	struct roce_port *port = setup->port;
	uint16_t workers = setup->conf->nb_workers;
	uint16_t fixed = port->traits.fixed_queues;
	uint64_t hashes = setup->info.flow_type_rss_offloads & RSS_OVER_UDP;
	bool rss = workers > 1 && hashes != 0 && workers <= setup->info.max_rx_queues &&
		   workers <= setup->info.max_tx_queues;

	if (fixed > 1 && fixed != workers)
		return ROCE_REFUSE(EINVAL, "port %u receives on %u queues, but nb_workers is %u",
				   port->id, fixed, workers);
	if (rss) {
		setup->eth.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
		setup->eth.rx_adv_conf.rss_conf.rss_hf = hashes;
	}
	port->link.nb_queues = workers;
	port->link.takes_shared_mbufs = true;
	port->nb_queues = rss || peer_polls_all || fixed > 1 ? workers : 1;
	return 0;
}

int
roce_port_check_pool(const struct roce_port *port, struct rte_mempool *pool, bool may_chain)
{
	uint32_t frame = port->link.mtu + ROCE_FRAME_OVERHEAD;
	uint32_t least = RTE_MAX(port->traits.min_data_room, (uint32_t)RTE_ETHER_MIN_LEN);
	uint32_t room = roce_pool_room(pool);

	if (room < least)
		return ROCE_REFUSE(EINVAL, "the pool's mbufs have %u bytes, and port %u needs %u",
				   rte_pktmbuf_data_room_size(pool), port->id,
				   RTE_PKTMBUF_HEADROOM + least);
	if (port->traits.hardware && (pool->flags & RTE_MEMPOOL_F_NON_IO) != 0)
		return ROCE_REFUSE(EINVAL, "pool %s has no IO addresses, which port %u needs",
				   pool->name, port->id);
	if (room < frame && !may_chain)
		return ROCE_REFUSE(EINVAL,
				   "port %u cannot chain mbufs, and the pool's hold %u bytes of a "
				   "frame's %u",
				   port->id, room, frame);
	/* With no offload flag on any frame, this is all that rte_eth_tx_prepare() could find. */
	if (room * port->traits.max_segments < frame)
		return ROCE_REFUSE(
			EINVAL,
			"port %u chains at most %u mbufs, and the pool's hold %u bytes of "
			"a frame's %u",
			port->id, port->traits.max_segments, room, frame);
	return 0;
}

/* With the caller's pool, a frame may need several mbufs. Either offload costs vector code. */
static int
choose_offloads(struct setup *setup)
{
	const struct roce_port *port = setup->port;
	struct rte_mempool *pool = setup->conf->pool;
	uint64_t scatter = setup->info.rx_offload_capa & RTE_ETH_RX_OFFLOAD_SCATTER;
	uint64_t gather = setup->info.tx_offload_capa & RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
	uint32_t mtu = port->link.mtu;

	if (pool == NULL)
		return 0;
	if (port->traits.software)
		return roce_port_check_pool(port, pool, true);
	if (RTE_ALIGN_FLOOR(roce_pool_room(pool), NIC_BUFFER_STEP) < mtu + NIC_FRAME_OVERHEAD)
		setup->eth.rxmode.offloads = scatter;
	if (roce_pool_room(pool) < mtu + ROCE_FRAME_OVERHEAD)
		setup->eth.txmode.offloads = gather;
	return roce_port_check_pool(port, pool, scatter != 0 && gather != 0);
}

static int
choose_interrupts(struct setup *setup)
{
	const struct roce_port *port = setup->port;

	setup->eth.intr_conf.rxq = port->options.rx_interrupts;
	/*
	 * Only where it saves time: if the interrupt does not work, the link's state never changes.
	 * UIO has one interrupt, which a driver gives to the Rx queue.
	 */
	setup->eth.intr_conf.lsc = port->traits.slow_link_query && !port->options.rx_interrupts &&
				   (*setup->info.dev_flags & RTE_ETH_DEV_INTR_LSC) != 0;
	return 0;
}

static int
configure(struct setup *setup)
{
	const struct roce_port *port = setup->port;
	int ret;

	if (port->options.pfc_priorities != 0)
		setup->eth.dcb_capability_en = RTE_ETH_DCB_PFC_SUPPORT;
	ret = rte_eth_dev_configure(port->id, port->nb_queues, port->nb_queues, &setup->eth);
	if (ret == -EBUSY)
		return ROCE_REFUSE(EBUSY, "port %u is already started", port->id);
	return check(setup, ret, "configure");
}

static int
set_mtu(struct setup *setup)
{
	const struct roce_port *port = setup->port;
	int ret = 0;

	if (port->traits.needs_set_mtu && setup->conf->mtu != 0)
		ret = rte_eth_dev_set_mtu(port->id, port->link.mtu);
	return check(setup, ret == -ENOTSUP ? 0 : ret, "set the MTU of");
}

static int
choose_descriptors(struct setup *setup)
{
	uint32_t count = setup->conf->nb_desc;

	/* ena refuses other sizes, mlx5 rounds them up unasked, and Intel's lose vector code. */
	if (setup->port->traits.hardware)
		count = RTE_MIN(rte_align32pow2(RTE_MAX(count, NIC_MIN_DESC)), NIC_MAX_DESC);
	setup->nb_rx_desc = setup->nb_tx_desc = (uint16_t)count;
	return check(setup,
		     rte_eth_dev_adjust_nb_rx_tx_desc(setup->port->id, &setup->nb_rx_desc,
						      &setup->nb_tx_desc),
		     "size the queues of");
}

static int
choose_pool(struct setup *setup)
{
	struct roce_port *port = setup->port;
	struct roce_pool_needs needs = {
		.nb_mbufs = setup->conf->nb_mbufs,
		.nb_queued = setup->nb_tx_desc,
		.nb_workers = setup->conf->nb_workers,
		.data_room =
			RTE_MAX(roce_pool_data_room(port->link.mtu), port->traits.min_data_room),
		.socket_id = rte_eth_dev_socket_id(port->id),
	};
	uint32_t size = setup->conf->pool != NULL ? setup->conf->pool->size : needs.nb_mbufs;

	if (!port->traits.software) {
		needs.nb_queued = port->nb_queues * (setup->nb_rx_desc + setup->nb_tx_desc);
		needs.queues_stay_full = true;
		needs.data_room = RTE_ALIGN_CEIL(needs.data_room, NIC_BUFFER_STEP);
	}
	if (port->traits.hardware && size != 0 && size < roce_pool_least(&needs))
		return ROCE_REFUSE(EINVAL,
				   "a pool of %u mbufs would run dry for good: port %u needs %u; "
				   "enlarge it or lower nb_desc",
				   size, port->id, roce_pool_least(&needs));
	port->link.pool = setup->conf->pool;
	if (port->link.pool == NULL)
		port->link.pool = port->own_pool = roce_pool_create(&needs);
	return port->link.pool != NULL ? 0 : -rte_errno;
}

static int
set_up_queues(struct setup *setup)
{
	const struct roce_port *port = setup->port;
	unsigned int socket_id = (unsigned int)rte_eth_dev_socket_id(port->id);
	int ret = 0;

	for (uint16_t queue = 0; ret == 0 && queue < port->nb_queues; queue++) {
		ret = rte_eth_rx_queue_setup(port->id, queue, setup->nb_rx_desc, socket_id, NULL,
					     port->link.pool);
		if (ret == 0)
			ret = rte_eth_tx_queue_setup(port->id, queue, setup->nb_tx_desc, socket_id,
						     NULL);
	}
	return check(setup, ret, "set up the queues of");
}

int
roce_port_choose_mac(struct roce_port *port, const struct rte_ether_addr *wanted)
{
	struct rte_ether_addr *mac = &port->link.mac;

	*mac = *wanted;
	if (rte_is_zero_ether_addr(mac))
		rte_eth_macaddr_get(port->id, mac);
	if (rte_is_multicast_ether_addr(mac))
		return ROCE_REFUSE(EINVAL, "mac " RTE_ETHER_ADDR_PRT_FMT " is a multicast address",
				   RTE_ETHER_ADDR_BYTES(mac));
	if (rte_is_zero_ether_addr(mac)) /* net_ring has none. */
		rte_eth_random_addr(mac->addr_bytes);
	return 0;
}

static int
set_mac(struct setup *setup)
{
	struct roce_port *port = setup->port;
	struct rte_ether_addr *mac = &port->link.mac;
	struct rte_ether_addr own = { 0 };

	if (roce_port_choose_mac(port, &setup->conf->mac) != 0)
		return -rte_errno;
	rte_eth_macaddr_get(port->id, &own);
	if (rte_is_same_ether_addr(mac, &own))
		return 0;
	if (port->traits.iface.socket >= 0)
		return roce_kernel_iface_accept(&port->traits.iface, mac);
	if (rte_eth_dev_default_mac_addr_set(port->id, mac) == 0)
		return 0;
	return check(setup, rte_eth_promiscuous_enable(port->id), "set the MAC address of");
}

/* The link does not know the device's VLANs. A port that cannot be promiscuous filters none. */
static int
admit_vlans(struct setup *setup)
{
	int ret = setup->port->traits.hides_vlans ? rte_eth_promiscuous_enable(setup->port->id) : 0;

	return check(setup, ret == -ENOTSUP ? 0 : ret, "let VLANs into");
}

static int
start_device(void *argument)
{
	const struct roce_port *port = argument;
	const struct roce_kernel_iface *iface = &port->traits.iface;
	int ret = 0;

	/* A start writes the port's idea of this flag to the interface. */
	if (iface->socket >= 0 && roce_kernel_iface_has(iface, IFF_PROMISC))
		ret = rte_eth_promiscuous_enable(port->id);
	return ret == 0 ? rte_eth_dev_start(port->id) : ret;
}

static int
start(struct setup *setup)
{
	struct roce_port *port = setup->port;
	/* Even writing the same values needs CAP_NET_ADMIN, and flushes the kernel's neighbours. */
	int ret = port->traits.writes_iface ? roce_kernel_iface_run_read_only(start_device, port)
					    : start_device(port);

	port->started = ret == 0;
	return check(setup, ret, "start");
}

int
roce_port_start(struct roce_port *port, const struct roce_ethdev_conf *conf, bool peer_polls_all)
{
	static int (*const steps[])(struct setup *) = {
		choose_mtu,    choose_offloads, choose_interrupts,  configure,
		set_mtu,       set_mac,		choose_descriptors, choose_pool,
		set_up_queues, start,		admit_vlans,
	};
	struct setup setup = { .port = port, .conf = conf };
	int ret = roce_port_traits_read(port->id, &setup.info, &port->traits);

	if (ret == 0)
		ret = choose_queues(&setup, peer_polls_all);
	for (size_t i = 0; ret == 0 && i < RTE_DIM(steps); i++)
		ret = steps[i](&setup);
	return ret;
}
