/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_LOCAL_H
#define ROCE_LOCAL_H

/**
 * @file
 * The local link: an Ethernet in shared memory between one user's processes on one host.
 *
 * Every call that takes a link wants the one from roce_local_open(), not a wrapper of it.
 */

#include <roce_addr.h>
#include <roce_link.h>

ROCE_API_BEGIN

#define ROCE_LOCAL_MAX_MEMBERS 128 /**< How many may be on one link at a time. */
#define ROCE_LOCAL_MTU 4200 /**< The link's MTU, which carries path MTU 4096. */
#define ROCE_LOCAL_NAME_MAX 64 /**< The longest name of a link. */

/** Which link to join, and as whom. All zeros will do. */
struct roce_local_conf {
	/** Letters, digits, '-', '_' and '.'; NULL for "default". */
	const char *name;
	/** The addresses to hold. One that another member holds gives EADDRINUSE. */
	const struct roce_gid_attr *addresses;
	/** At most ROCE_MAX_GIDS; 0 for the first free address from 192.0.2.1/24. */
	unsigned int nb_addresses;
};

/**
 * Joins a local link, making it if need be. The link has one queue and can sleep. The caller gives
 * the device its addresses: see roce_local_gid(). A frame that is received lies in shared memory
 * and is valid until the next receive.
 *
 * @param conf NULL for the defaults.
 */
struct roce_link *roce_local_open(const struct roce_local_conf *conf);

/** The first address that a link holds, for roce_gid_add(). It lasts as long as the link. */
const struct roce_gid_attr *roce_local_gid(const struct roce_link *link);

/** Frames that a link took and could not deliver. */
struct roce_local_drops {
	uint64_t no_peer; /**< No member has the MAC address. */
	uint64_t slow_peer; /**< The receiver's ring stayed full. */
	uint64_t no_memory; /**< /dev/shm is full. */
	uint64_t bad_length; /**< Beyond the MTU, or too short to have an address. */
};

/** Reads a link's drops. Only the thread that is using its queue may call. */
struct roce_local_drops roce_local_drops(const struct roce_link *link);

/**
 * From now on, counts those drops in a device's `tx_drop_` counters too. Only the thread that is
 * using the link's queue may call.
 *
 * @param link A local link.
 * @param dev The device that has taken it, or a wrapper of it.
 */
void roce_local_report_drops(struct roce_link *link, struct roce_dev *dev);

/**
 * In a forked child, lets go of the parent's link, whose place and claims would otherwise outlive
 * the parent. Async-signal-safe. The child must not use or close the link, before or after.
 */
void roce_local_forget(struct roce_link *link);

/** A number for the member that has an address, which no later member gets; 0 if none has it. */
uint64_t roce_local_member_find(const struct roce_link *link, const union ibv_gid *address);

/** Whether that member has neither left nor died. This makes a system call. */
bool roce_local_member_is_alive(const struct roce_link *link, uint64_t member);

/**
 * Tells the other members that this one serves an RDMA CM port, until it releases the port, closes
 * the link or dies. Claims are not counted. Any thread may call this and the next two.
 *
 * @param link A local link.
 * @param space The port space, such as RDMA_PS_TCP.
 * @param port In host order.
 * @return 0, or -EADDRINUSE with no log line if another member has the port.
 */
int roce_local_port_claim(struct roce_link *link, uint16_t space, uint16_t port);

/** Gives up a claim, if this member has it. */
void roce_local_port_release(struct roce_link *link, uint16_t space, uint16_t port);

/**
 * Finds the first address of the member that claims a port, which may be this one.
 *
 * @return 0, or -ENOENT with no log line if none does.
 */
int roce_local_port_find(struct roce_link *link, uint16_t space, uint16_t port,
			 union ibv_gid *address);

ROCE_API_END

#endif
