/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_ETHDEV_KERNEL_IFACE_H
#define ROCE_ETHDEV_KERNEL_IFACE_H

/* The kernel interface under a net_af_packet or net_pcap port. Its settings are only read. */

#include <net/if.h>
#include <stdbool.h>

#include <rte_ether.h>

struct roce_kernel_iface {
	int socket; /* -1 if the port has no interface. */
	int index;
	int mtu;
	unsigned short type; /* An ARPHRD_ value. */
	struct rte_ether_addr mac;
	char name[IF_NAMESIZE];
};

int roce_kernel_iface_open(struct roce_kernel_iface *iface, const char *name);
void roce_kernel_iface_close(struct roce_kernel_iface *iface);

/* Whether an IFF_ flag is set now. An interface that is gone has none. */
bool roce_kernel_iface_has(const struct roce_kernel_iface *iface, unsigned int flag);

/* These widen the receive filter until the socket closes, even if the process is killed. */
int roce_kernel_iface_accept(const struct roce_kernel_iface *iface,
			     const struct rte_ether_addr *mac);
int roce_kernel_iface_accept_multicast(const struct roce_kernel_iface *iface);

/*
 * Runs a function on a thread of its own, on which setting an interface's flags or MAC address, and
 * joining a fanout group, succeed and do nothing. Returns what the function did, or a negative
 * errno.
 */
int roce_kernel_iface_run_read_only(int (*function)(void *argument), void *argument);

#endif
