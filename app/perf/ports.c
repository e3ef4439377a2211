/* SPDX-License-Identifier: BSD-3-Clause */
#include "ports.h"

#include <unistd.h>

#include <rte_dev.h>
#include <rte_ethdev.h>

#include "fail.h"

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
