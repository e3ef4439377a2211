/* SPDX-License-Identifier: BSD-3-Clause */
#include <err.h>

#include <rte_ethdev.h>

#include <roce_ethdev.h>
#include <roce_iface.h>
#include <roce_share.h>

#include "rping_link.h"
#include "wire/parse.h"

#define JUMBO_MTU 4200
#define KEPT_QUEUES 3 /* net_tap crashes with more than 4 pairs. */
#define NB_DESC 64
#define BURST 32

static struct roce_link *shared;

static struct roce_link *
open_shared(void)
{
	/* The kernel's end of a net_tap port has the port's own address. */
	const struct roce_share_conf conf = {
		.pool = rte_pktmbuf_pool_create("rping", 2047, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE,
						SOCKET_ID_ANY),
		.mode = ROCE_SHARE_QUEUES,
		.first_queue = KEPT_QUEUES,
		.mac = { { 0x02, 0, 0, 0, 0, 0x21 } },
	};
	int ret = rte_eth_dev_configure(0, KEPT_QUEUES + 1, KEPT_QUEUES + 1,
					&(struct rte_eth_conf){ 0 });

	for (uint16_t queue = 0; ret == 0 && queue <= KEPT_QUEUES; queue++)
		ret = rte_eth_rx_queue_setup(0, queue, NB_DESC, 0, NULL, conf.pool) |
		      rte_eth_tx_queue_setup(0, queue, NB_DESC, 0, NULL);
	if (ret != 0 || rte_eth_dev_start(0) != 0)
		errx(1, "port 0 did not start");
	shared = roce_share_open(0, &conf);
	return shared;
}

struct roce_link *
rping_link_open(const char *name)
{
	const struct roce_ethdev_options options = { .rx_interrupts =
							     strcmp(name, "@asleep") == 0 };

	if (name[0] != '@')
		return roce_iface_open(&(struct roce_iface_conf){ .name = name });
	if (strcmp(name, "@shared") == 0)
		return open_shared();
	return roce_ethdev_open_with(
		0, &(struct roce_ethdev_conf){ .mtu = JUMBO_MTU, .nb_desc = 256 }, &options);
}

void
rping_link_step(struct roce_dev *dev)
{
	for (uint16_t queue = 0; shared != NULL && queue < KEPT_QUEUES; queue++) {
		struct rte_mbuf *frames[BURST];
		uint16_t count = rte_eth_rx_burst(0, queue, frames, BURST);
		struct roce_packet packet;

		for (uint16_t i = 0; i < count; i++)
			if (roce_parse(rte_pktmbuf_mtod(frames[i], uint8_t *), frames[i]->data_len,
				       &packet) == ROCE_FRAME_OK)
				errx(1, "RoCE came to the application's queue %u", queue);
		rte_pktmbuf_free_bulk(frames, roce_share_rx(shared, dev, frames, count));
	}
}
