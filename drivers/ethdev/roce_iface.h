/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_IFACE_H
#define ROCE_IFACE_H

/**
 * @file
 * A link on a kernel interface, through a `net_af_packet` port that it makes and removes.
 */

#include <roce_addr.h>
#include <roce_link.h>

ROCE_API_BEGIN

/** Which interface to use, and how. */
struct roce_iface_conf {
	const char *name; /**< An Ethernet interface, such as "eth0". */
	/**
	 * The device will use the interface's own addresses. The link then holds UDP port 4791, so
	 * that the kernel sends no ICMP errors, and leaves ARP, ND and ping for the kernel to
	 * answer. If something else has the port, the link is refused with EADDRINUSE.
	 */
	bool share_addresses;
};

/**
 * Opens a link with the interface's MAC address and its MTU, up to 4200, and changes none of its
 * settings. The link has one queue and can sleep. It needs CAP_NET_RAW, and gives EPERM without.
 * Several processes may each have one link on an interface, and they reach each other.
 */
struct roce_link *roce_iface_open(const struct roce_iface_conf *conf);

/**
 * Reads an interface's addresses for roce_gid_add(): IPv4, then IPv6, link-local ones last.
 *
 * @return How many were written, at most @p room, or -EADDRNOTAVAIL if it has none.
 */
int roce_iface_addresses(const char *name, struct roce_gid_attr *list, unsigned int room);

/**
 * Finds the kernel's default router on an interface, for roce_gateway_set().
 *
 * @param name The interface.
 * @param address One of its addresses, which chooses between IPv4 and IPv6.
 * @param gateway Filled in.
 * @return 0, or -ENOENT with no log line if there is none.
 */
int roce_iface_gateway(const char *name, const union ibv_gid *address, union ibv_gid *gateway);

/**
 * In a forked child, closes the sockets of a link from roce_iface_open(), so that port 4791 is
 * free when the parent ends. Async-signal-safe. The child must not use or close the link.
 */
void roce_iface_forget(struct roce_link *link);

ROCE_API_END

#endif
