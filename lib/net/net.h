/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_NET_NET_H
#define ROCE_NET_NET_H

/*
 * The little IP host under RoCE: addresses, neighbours, ping and group membership.
 *
 * A call marked "locked" needs the guard's lock. One marked "reader" is made by a worker inside
 * the guard, and takes no lock.
 */

#include <stdatomic.h>

#include <roce_addr.h>
#include <roce_counters.h>
#include <roce_link.h>

#include "common/guard.h"

struct roce_net;
struct roce_neighbour;

/* `counters` are worker 0's. */
struct roce_net *roce_net_create(struct roce_link *link, struct roce_guard *guard,
				 struct roce_counters *counters);
void roce_net_destroy(struct roce_net *net);

/* Worker 0, locked: handles, or drops and counts, a frame that is not RoCE. */
void roce_net_input(struct roce_net *net, const struct rte_mbuf *frame, uint64_t now);

/* When roce_net_output() next has work. Any thread may lower it; worker 0 reads it each poll. */
_Atomic uint64_t *roce_net_deadline(struct roce_net *net);

/* Worker 0, locked: runs what is due and returns up to `room` frames to transmit. */
unsigned int roce_net_output(struct roce_net *net, struct rte_mbuf **frames, unsigned int room,
			     uint64_t now);

/* Locked: the link has come back, so announce addresses and groups and ask for neighbours again. */
void roce_net_link_up(struct roce_net *net);

/* Reader or locked: the index of this local address, or -1. */
int roce_net_find_gid(const struct roce_net *net, const union ibv_gid *gid, uint16_t vlan_id,
		      enum roce_gid_type type);

/* Reader or locked: the first GID of that family, VLAN and type, to answer multicast; or -1. */
int roce_net_find_gid_like(const struct roce_net *net, const union ibv_gid *gid, uint16_t vlan_id,
			   enum roce_gid_type type);

/* Set in a next hop's MAC word while its low 48 bits hold the address, first byte lowest. */
#define ROCE_MAC_KNOWN (UINT64_C(1) << 48)
/* Set, without ROCE_MAC_KNOWN, once the neighbour has failed to answer. */
#define ROCE_MAC_FAILED (UINT64_C(1) << 49)

/* The way from one local address to one destination. It holds the GID and the neighbour. */
struct roce_next_hop {
	const _Atomic uint64_t *mac;
	const _Atomic uint64_t *confirm_at; /* see roce_next_hop_use() */
	struct roce_neighbour *neighbour;
	uint8_t gid_index;
	bool local; /* the destination is an address of this device */
	bool multicast;
};

/*
 * Locked: finds the next hop, starts resolving it and copies out the source GID. It refuses an
 * empty GID entry, mixed families, an unspecified destination, no route and a full table.
 */
int roce_next_hop_get(struct roce_net *net, unsigned int gid_index,
		      const union ibv_gid *destination, struct roce_next_hop *hop,
		      struct roce_gid_attr *source);

/* Locked. */
void roce_next_hop_put(struct roce_net *net, struct roce_next_hop *hop);

/*
 * Any thread, no lock: traffic to this hop is not getting through, so ask for its MAC again. The
 * asking is rate-limited. A known MAC stays in use, even if no answer comes. A failed one becomes
 * unknown, but not until it has been failed for a second, so that every waiting send sees it.
 */
void roce_next_hop_doubt(struct roce_net *net, const struct roce_next_hop *hop);

void roce_next_hop_confirm(struct roce_net *net, const struct roce_next_hop *hop, uint64_t now);

/* Any thread, no lock: for senders that get no ACKs to doubt by. Has an old MAC asked for again. */
static inline void
roce_next_hop_use(struct roce_net *net, const struct roce_next_hop *hop, uint64_t now)
{
	if (unlikely(now >= atomic_load_explicit(hop->confirm_at, memory_order_relaxed)))
		roce_next_hop_confirm(net, hop, now);
}

/* Locked: counts one more, or one fewer, member of a group; sets the MAC filter and reports. */
int roce_net_join(struct roce_net *net, const union ibv_gid *address);
void roce_net_leave(struct roce_net *net, const union ibv_gid *address);

/* Whose a frame is, on a port that the device shares with an application. */
enum roce_claim {
	ROCE_CLAIM_NONE,
	ROCE_CLAIM_ALONE,
	ROCE_CLAIM_NEWS, /* both should hear it: a neighbour's announcement, or a router's query */
	ROCE_CLAIM_GROUP, /* RoCE to a multicast group */
};

/*
 * Any thread, no lock. `qp_num` is set for RoCE alone. It only sorts: a frame that races with a
 * change of GIDs may go either way, and a worker checks all that it is given.
 */
enum roce_claim roce_net_claim(const struct roce_net *net, const struct rte_mbuf *frame,
			       uint32_t *qp_num);

/* Any thread, no lock: whether roce_net_neighbour_wanted() may have something. */
bool roce_net_wants_neighbours(const struct roce_net *net);

/* Locked: the calls of roce_addr.h. `changed` tells whether an entry came or went. */
int roce_net_gid_add(struct roce_net *net, const struct roce_gid_attr *attr, bool *changed);
int roce_net_gid_del(struct roce_net *net, unsigned int index, bool *changed);
int roce_net_gid_query(struct roce_net *net, unsigned int index, struct roce_gid_attr *attr);
int roce_net_gateway_set(struct roce_net *net, unsigned int index, const union ibv_gid *gateway);
int roce_net_route(const struct roce_net *net, const union ibv_gid *destination);
int roce_net_neighbour_add(struct roce_net *net, const struct roce_neighbour_attr *attr);
int roce_net_neighbour_del(struct roce_net *net, const union ibv_gid *address, uint16_t vlan_id);
unsigned int roce_net_neighbour_list(const struct roce_net *net, struct roce_neighbour_attr *list,
				     unsigned int room);
void roce_net_delegate(struct roce_net *net);
unsigned int roce_net_neighbour_wanted(struct roce_net *net, struct roce_neighbour_attr *list,
				       unsigned int room);

#endif
