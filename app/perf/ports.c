/* SPDX-License-Identifier: BSD-3-Clause */
#include "ports.h"

#include <unistd.h>

#include <rte_dev.h>
#include <rte_ethdev.h>

#include "fail.h"
#include "workload.h"

#define MEMIF_SLOTS 1024 /* The driver's default. */

void
memif_pair_create(uint16_t ports[2])
{
	static const char *const roles[] = { "server", "client" };
	static unsigned int serial;
	int log_type = rte_log_register("pmd.net.memif");
	int log_level = rte_log_get_level(log_type);

	/* Each probe logs as an error that an EAL without shared files has no secondary processes.
	 */
	rte_log_set_level(log_type, RTE_LOG_CRIT);
	for (int i = 0; i < 2; i++) {
		char device[RTE_ETH_NAME_MAX_LEN], args[128];

		snprintf(device, sizeof(device), "net_memif_perf%u_%d", serial, i);
		/* A frame larger than bsize would corrupt those that follow. */
		snprintf(args, sizeof(args), "role=%s,bsize=4224,socket=/roce-perf-%d-%u", roles[i],
			 getpid(), serial);
		must(rte_eal_hotplug_add("vdev", device, args), "create a memif port");
		must(rte_eth_dev_get_port_by_name(device, &ports[i]), "find a memif port");
	}
	rte_log_set_level(log_type, log_level);
	serial++;
}

static void
drain(uint16_t port)
{
	struct rte_mbuf *frames[MAX_BURST];

	rte_pktmbuf_free_bulk(frames, rte_eth_rx_burst(port, 0, frames, RTE_DIM(frames)));
}

void
memif_pair_warm(const uint16_t ports[2], struct rte_mempool *pool)
{
	const uint16_t length = LARGEST_PATH_MTU + MTU_OVERHEAD;

	/* A server has no buffers to send in until its client has tried to receive. */
	drain(ports[1]);
	for (unsigned int i = 0; i < 2 * MEMIF_SLOTS; i++) {
		struct rte_mbuf *frame = must_have(rte_pktmbuf_alloc(pool), "allocate an mbuf");

		memset(must_have(rte_pktmbuf_append(frame, length), "fill an mbuf"), 0, length);
		if (rte_eth_tx_burst(ports[i % 2], 0, &frame, 1) != 1)
			FAIL("memif port %u takes no frames", ports[i % 2]);
		drain(ports[1 - i % 2]);
	}
}

void
port_await_link(uint16_t port, unsigned int timeout_ms)
{
	for (unsigned int waited = 0; waited < timeout_ms; waited++) {
		struct rte_eth_link link;

		must(rte_eth_link_get_nowait(port, &link), "read the link state");
		if (link.link_status == RTE_ETH_LINK_UP)
			return;
		rte_delay_us_sleep(US_PER_S / MS_PER_S);
	}
	FAIL("the link of port %u did not come up", port);
}
