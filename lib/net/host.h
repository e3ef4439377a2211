/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_NET_HOST_H
#define ROCE_NET_HOST_H

/* The state behind net.h. All of it is under the guard's lock, but for the atomic fields. */

#include <roce_qp.h>

#include "common/count.h"
#include "common/log.h"
#include "common/random.h"
#include "net/address.h"
#include "net/neighbour.h"
#include "net/net.h"

#define ROCE_MILLISECOND UINT64_C(1000000)
#define ROCE_SECOND (1000 * ROCE_MILLISECOND)

/* Takes each set bit of `mask` in turn as `index`, lowest first. */
#define ROCE_FOREACH_BIT(index, mask)                                      \
	for (uint64_t index##_left = (mask), index;                        \
	     index##_left != 0 && (index = rte_bsf64(index##_left), true); \
	     index##_left &= index##_left - 1)

struct roce_local_address {
	struct roce_gid_attr attr;
	union ibv_gid gateway;
	bool has_gateway;
	uint32_t references; /* roce_gid_add() calls */
	uint32_t users; /* next hops */
	/* The oldest queriers heard on its VLAN hold us to their version until then. */
	uint64_t first_version_until; /* IGMPv1 */
	uint64_t second_version_until; /* IGMPv2 or MLDv1 */
};

struct roce_membership {
	union ibv_gid address;
	uint32_t members; /* 0 while the leave is being reported */
	uint32_t changes_left; /* reports of the join or leave still to send */
	uint64_t change_due;
	uint64_t answer_due;
	uint32_t answer_from; /* the GIDs that owe a querier an answer */
};

/* The application's groups, and a solicited-node group for each address. */
#define ROCE_GROUP_ROOM (ROCE_MAX_MCAST_GROUPS + ROCE_MAX_GIDS)
#define ROCE_OUTBOX_SIZE 128u

/* It gets its mbuf as it leaves: by then a reply can have that of its request, if no other. */
struct roce_control_frame {
	enum roce_counter counter; /* moved if it is sent */
	uint32_t length;
	uint8_t bytes[];
};

struct roce_net {
	/* Read on the data path. */
	_Atomic uint64_t deadline;
	_Atomic uint64_t own_mac; /* the MAC word of every local next hop */
	_Atomic uint32_t live_gids; /* a bit for each entry of `gids` that readers may use */
	atomic_bool delegated; /* ARP, ND and ping are the application's */
	atomic_bool wants_neighbours; /* an entry may have `wanted` set */
	struct roce_local_address gids[ROCE_MAX_GIDS] __rte_cache_aligned;

	struct roce_link *link;
	struct roce_guard *guard;
	struct roce_counters *counters; /* to be moved only by worker 0 */
	struct roce_random random;
	uint32_t unannounced_gids;
	uint64_t echo_credit_at; /* when the allowance of echo replies is full again */

	unsigned int nb_groups;
	struct roce_membership groups[ROCE_GROUP_ROOM];

	unsigned int outbox_head;
	unsigned int outbox_count;
	struct roce_control_frame *outbox[ROCE_OUTBOX_SIZE];
	uint8_t *rx_buffer; /* for a chained frame */
	uint8_t *tx_buffer;

	struct roce_neighbours neighbours;
};

/* Any thread: makes roce_net_output() run no later than `when`. */
static inline void
roce_net_wake(struct roce_net *net, uint64_t when)
{
	uint64_t deadline = atomic_load(&net->deadline);

	while (when < deadline && !atomic_compare_exchange_weak(&net->deadline, &deadline, when))
		continue;
	if (when < deadline && net->link->nb_queues > 1) /* Worker 0 may be asleep. */
		roce_link_wake(net->link);
}

static inline uint64_t
roce_net_now(const struct roce_net *net)
{
	return net->link->ops->now(net->link);
}

static inline uint32_t
roce_live_gids(const struct roce_net *net)
{
	return atomic_load_explicit(&net->live_gids, memory_order_acquire);
}

/* gid_table.c */

/* The entry, or NULL after refusing with EINVAL an index that is out of range or empty. */
struct roce_local_address *roce_local_by_index(struct roce_net *net, unsigned int index);

/* The first entry of any type with this address, or NULL. */
const struct roce_gid_attr *roce_local_find(const struct roce_net *net, const union ibv_gid *gid,
					    uint16_t vlan_id);

/* A bit for each entry on this VLAN of the same family as `gid`. */
uint32_t roce_local_siblings(const struct roce_net *net, const union ibv_gid *gid,
			     uint16_t vlan_id);

/* Refuses with EINVAL what cannot be a host's address; `what` names the argument. */
int roce_check_host_address(const union ibv_gid *gid, uint16_t vlan_id, const char *what);

/* route.c: the best of the entries in `candidates` to reach `destination` from, or -1. */
int roce_route_choose(const struct roce_net *net, uint32_t candidates,
		      const union ibv_gid *destination);

/* group.c */

/* Reports every group of the family of `like` again. */
void roce_groups_announce(struct roce_net *net, const union ibv_gid *like);

/* Schedules GID `index` to answer a query for a group, or for all if that is unspecified. */
void roce_groups_query(struct roce_net *net, unsigned int index, const union ibv_gid *address,
		       uint64_t max_delay, uint64_t now);

/* Sends the reports that are due. */
void roce_groups_run(struct roce_net *net, uint64_t now);

#endif
