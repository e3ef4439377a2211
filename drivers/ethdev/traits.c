/* SPDX-License-Identifier: BSD-3-Clause */
#include <linux/if_packet.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <rte_bus.h>
#include <rte_devargs.h>
#include <rte_kvargs.h>

#include "common/log.h"
#include "traits.h"

/* The largest MTU that we take on, and that we choose unasked. */
#define MAX_MTU 16384
#define MAX_DEFAULT_MTU 9000

/* The drivers' defaults, which no call reports. */
#define MEMIF_BSIZE 2048
#define AF_PACKET_FRAMESZ 2048

/* Where the kernel puts a frame in a slot of the receive ring, and DPDK in one for transmit. */
#define AF_PACKET_RX_OFFSET (TPACKET_ALIGN(TPACKET2_HDRLEN + 16) - RTE_ETHER_HDR_LEN)
#define AF_PACKET_TX_OFFSET (TPACKET2_HDRLEN - sizeof(struct sockaddr_ll))

static uint32_t
number(const struct rte_kvargs *arguments, const char *key, uint32_t otherwise)
{
	const char *text = rte_kvargs_get(arguments, key);

	return text == NULL ? otherwise : (uint32_t)strtoul(text, NULL, 10);
}

static uint32_t
mtu_within(uint32_t bytes, uint32_t overhead)
{
	return bytes > overhead ? bytes - overhead : 0;
}

void
roce_port_limit_mtu(struct roce_port_traits *traits, uint32_t mtu, const char *format, ...)
{
	va_list arguments;

	if (mtu >= traits->max_mtu)
		return;
	traits->max_mtu = mtu;
	traits->default_mtu = RTE_MIN(traits->default_mtu, mtu);
	va_start(arguments, format);
	vsnprintf(traits->mtu_limit, sizeof(traits->mtu_limit), format, arguments);
	va_end(arguments);
}

static int
adopt_interface(struct roce_port_traits *traits, const char *name)
{
	int ret = roce_kernel_iface_open(&traits->iface, name);

	if (ret != 0)
		return ret;
	traits->default_mtu = (uint32_t)traits->iface.mtu;
	roce_port_limit_mtu(traits, traits->default_mtu,
			    "the MTU of interface %s; raise it with ip link", traits->iface.name);
	return 0;
}

static int
read_memif(const struct rte_kvargs *arguments, struct roce_port_traits *traits)
{
	uint32_t bsize = number(arguments, "bsize", MEMIF_BSIZE);

	/* A frame that spans two buffers leaves a flag behind that corrupts later frames. */
	roce_port_limit_mtu(traits, mtu_within(bsize, ROCE_FRAME_OVERHEAD),
			    "bsize=%u; give both ends bsize=4224 for path MTU 4096", bsize);
	if (rte_kvargs_count(arguments, "bsize") != 0)
		traits->default_mtu = traits->max_mtu;
	traits->stop_races = true; /* That thread tears it down, unlocked, if its peer leaves. */
	return 0;
}

static int
read_af_packet(const struct rte_kvargs *arguments, struct roce_port_traits *traits)
{
	uint32_t framesz = number(arguments, "framesz", AF_PACKET_FRAMESZ);
	uint32_t blocksz = number(arguments, "blocksz", (uint32_t)getpagesize());

	/* The driver steps through its ring as if blocks had no gap at their end. */
	if (framesz == 0 || blocksz % framesz != 0)
		return ROCE_REFUSE(EINVAL,
				   "net_af_packet's blocksz=%u is no multiple of framesz=%u",
				   blocksz, framesz);
	roce_port_limit_mtu(traits, mtu_within(framesz, AF_PACKET_RX_OFFSET + ROCE_FRAME_OVERHEAD),
			    "framesz=%u; give framesz=5120,blocksz=20480 for path MTU 4096",
			    framesz);
	traits->min_data_room = framesz - AF_PACKET_TX_OFFSET;
	traits->fixed_queues = (uint16_t)number(arguments, "qpairs", 1);
	traits->writes_iface = true;
	traits->single_use = true; /* Its stop closes the sockets that its probe opened. */
	return adopt_interface(traits, rte_kvargs_get(arguments, "iface"));
}

static int
read_pcap(const struct rte_kvargs *arguments, struct roce_port_traits *traits)
{
	const char *name = rte_kvargs_get(arguments, "iface");

	if (name == NULL)
		name = rte_kvargs_get(arguments, "tx_iface");
	return name == NULL ? 0 : adopt_interface(traits, name);
}

static const struct software_driver {
	const char *name;
	int (*read)(const struct rte_kvargs *arguments, struct roce_port_traits *traits);
} software_drivers[] = {
	{ "net_af_packet", read_af_packet },
	{ "net_memif", read_memif },
	{ "net_pcap", read_pcap },
	{ "net_ring", NULL },
};

static int
read_software(const struct software_driver *driver, const struct rte_device *device,
	      struct roce_port_traits *traits)
{
	const struct rte_devargs *devargs = rte_dev_devargs(device);
	struct rte_kvargs *arguments;
	int ret;

	traits->software = true;
	if (driver->read == NULL)
		return 0;
	arguments = rte_kvargs_parse(devargs != NULL && devargs->args != NULL ? devargs->args : "",
				     NULL);
	if (arguments == NULL)
		return ROCE_REFUSE(EINVAL, "cannot read the arguments of %s", rte_dev_name(device));
	ret = driver->read(arguments, traits);
	rte_kvargs_free(arguments);
	return ret;
}

static bool
is_driver(const struct rte_eth_dev_info *info, const char *name)
{
	return strcmp(info->driver_name, name) == 0;
}

static int
read_driver(const struct rte_eth_dev_info *info, struct roce_port_traits *traits)
{
	bool mlx5 = is_driver(info, "mlx5_pci") || is_driver(info, "mlx5_auxiliary");
	/* As rte_eth_dev_configure() reckons it. */
	uint32_t mtu =
		info->max_mtu != UINT16_MAX && info->max_rx_pktlen > info->max_mtu
			? info->max_mtu
			: mtu_within(info->max_rx_pktlen, RTE_ETHER_HDR_LEN + RTE_ETHER_CRC_LEN);

	for (size_t i = 0; i < RTE_DIM(software_drivers); i++)
		if (is_driver(info, software_drivers[i].name))
			return read_software(&software_drivers[i], info->device, traits);
	roce_port_limit_mtu(traits, mtu, "the most that %s reports", info->driver_name);
	traits->min_data_room = info->min_rx_bufsize;
	if (info->tx_desc_lim.nb_mtu_seg_max != 0)
		traits->max_segments = info->tx_desc_lim.nb_mtu_seg_max;
	traits->hardware = strcmp(rte_bus_name(rte_dev_bus(info->device)), "vdev") != 0;
	/* The MTU of net_af_xdp is that of an interface which is not ours. */
	traits->needs_set_mtu = !is_driver(info, "net_af_xdp");
	/* The driver takes the host's VLAN filter whether it was asked to or not. */
	traits->hides_vlans = is_driver(info, "net_virtio") &&
			      (info->rx_offload_capa & RTE_ETH_RX_OFFLOAD_VLAN_FILTER) != 0;
	traits->slow_link_query = mlx5 || is_driver(info, "net_ice");
	if (mlx5)
		ROCE_LOG(NOTICE,
			 "%s may keep RoCE frames for its own RDMA engine unless its devlink "
			 "parameter enable_roce is false",
			 rte_dev_name(info->device));
	/* A stopped virtio port keeps its mbufs, and would receive into them after a new start. */
	traits->single_use = is_driver(info, "net_virtio") || is_driver(info, "net_virtio_user");
	/* Its stop leaves a running interrupt handler registered, to crash after the removal. */
	traits->stop_races = traits->single_use;
	return 0;
}

int
roce_port_traits_read(uint16_t port_id, struct rte_eth_dev_info *info,
		      struct roce_port_traits *traits)
{
	uint16_t mtu = RTE_ETHER_MTU;
	int ret;

	if (!rte_eth_dev_is_valid_port(port_id) || rte_eth_dev_info_get(port_id, info) != 0)
		return ROCE_REFUSE(ENODEV, "there is no port %u (%u in all)", port_id,
				   rte_eth_dev_count_avail());
	rte_eth_dev_get_mtu(port_id, &mtu);
	*traits = (struct roce_port_traits){ .default_mtu = mtu,
					     .max_mtu = MAX_MTU,
					     .mtu_limit = "the library's limit",
					     .max_segments = UINT16_MAX,
					     .iface.socket = -1 };
	ret = read_driver(info, traits);
	traits->default_mtu = RTE_MIN(traits->default_mtu, traits->max_mtu);
	traits->default_mtu = RTE_MIN(traits->default_mtu, (uint32_t)MAX_DEFAULT_MTU);
	return ret;
}
