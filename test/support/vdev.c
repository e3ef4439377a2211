/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>
#include <linux/if_packet.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include <rte_ethdev.h>

#include "support/check.h"
#include "support/vdev.h"

#define PATIENCE_MS 30000

static bool in_own_netns;

void
netns_enter(void)
{
	in_own_netns = unshare(CLONE_NEWNET) == 0;
}

bool
shell_succeeds(const char *format, ...)
{
	char command[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(command, sizeof(command), format, arguments);
	va_end(arguments);
	return system(command) == 0;
}

static bool
has_packet_rings(void)
{
	int version = TPACKET_V2, probe = socket(AF_PACKET, SOCK_RAW, 0);
	int result = setsockopt(probe, SOL_PACKET, PACKET_VERSION, &version, sizeof(version));
	bool lacking = result != 0 && errno == ENOPROTOOPT;

	close(probe);
	return !lacking;
}

void
veth_create(unsigned int mtu)
{
	if (!in_own_netns) {
		print_message("SKIP: a network namespace needs root\n");
		skip();
	}
	if (!has_packet_rings()) {
		print_message("SKIP: packet sockets have no rings, as under qemu-user\n");
		skip();
	}
	/* Without an IPv6 address the kernel sends nothing of its own. */
	assert_true(shell_succeeds("ip link del veth0 2>/dev/null; "
				   "ip link add veth0 mtu %u type veth peer veth1 mtu %u && "
				   "for end in veth0 veth1; do ip link set $end addrgenmode none; "
				   "ip link set $end up || exit; done",
				   mtu, mtu));
}

uint16_t
vdev_add(const char *format, ...)
{
	char devargs[512];
	va_list arguments;
	uint16_t port_id;

	va_start(arguments, format);
	vsnprintf(devargs, sizeof(devargs), format, arguments);
	va_end(arguments);
	assert_int_equal(rte_dev_probe(devargs), 0);
	devargs[strcspn(devargs, ",")] = '\0';
	assert_int_equal(rte_eth_dev_get_port_by_name(devargs, &port_id), 0);
	return port_id;
}

void
vdev_add_memif_pair(const char *arguments, uint16_t ports[2])
{
	/* net_memif keeps its socket open after the port is removed. */
	static unsigned int serial;

	serial++;
	for (unsigned int end = 0; end < 2; end++)
		ports[end] = vdev_add("net_memif%u,role=%s,socket=/roce-test-%d-%u%s", end,
				      end == 0 ? "server" : "client", getpid(), serial, arguments);
}

void
vdev_add_veth_pair(const char *driver, unsigned int mtu, const char *arguments, uint16_t ports[2])
{
	veth_create(mtu);
	for (unsigned int end = 0; end < 2; end++)
		ports[end] = vdev_add("%s%u,iface=veth%u%s", driver, end, end, arguments);
}

void
vdev_await_state(struct roce_link *link, bool up)
{
	for (unsigned int waited = 0; link->ops->state(link).up != up; waited++) {
		assert_true(waited < PATIENCE_MS);
		usleep(1000);
	}
}

void
vdev_open_pair(const uint16_t ports[2], const struct roce_ethdev_conf *conf,
	       struct roce_link *links[2])
{
	for (unsigned int end = 0; end < 2; end++) {
		links[end] = roce_ethdev_open(ports[end], conf);
		assert_non_null(links[end]);
	}
	vdev_await_state(links[0], true);
	vdev_await_state(links[1], true);
}

static void
count_pool(struct rte_mempool *pool __rte_unused, void *count)
{
	++*(unsigned int *)count;
}

unsigned int
vdev_count_pools(void)
{
	unsigned int count = 0;

	rte_mempool_walk(count_pool, &count);
	return count;
}

int
vdev_remove_all(void **state __rte_unused)
{
	uint16_t port_id;

	RTE_ETH_FOREACH_DEV(port_id) {
		struct rte_eth_dev_info info;

		if (rte_eth_dev_info_get(port_id, &info) != 0 || rte_dev_remove(info.device) != 0)
			return -1;
	}
	return vdev_count_pools() == 0 ? 0 : -1;
}
