/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_NET_NEIGHBOUR_H
#define ROCE_NET_NEIGHBOUR_H

/*
 * The neighbour table. Entries are reused but never freed, so a worker that reads a MAC word just
 * after its next hop was put still reads a MAC word.
 */

#include <sys/queue.h>

#include "net/net.h"

/* The most entries that the network can create. */
#define ROCE_MAX_OVERHEARD (ROCE_MAX_NEIGHBOURS / 4)

/* Why an entry stays. Those before ROCE_HOLD_PINNED are given to a new user in this order. */
enum roce_hold {
	ROCE_HOLD_FREE,
	ROCE_HOLD_OVERHEARD, /* it asked for us, and we have not used it */
	ROCE_HOLD_IDLE, /* it had users */
	ROCE_HOLD_PINNED, /* it has users, or is static */
	ROCE_NB_HOLDS
};

struct roce_neighbour {
	_Atomic uint64_t mac;
	_Atomic uint64_t confirm_at; /* a later UC or UD send has the MAC confirmed */
	_Atomic uint64_t quiet_until; /* no new round of requests starts before this */
	atomic_bool asking; /* it is in the asking list */
	bool is_static;
	bool implied; /* its address gives the MAC, so it is never asked */
	bool silent; /* its MAC is known, but the last round went unanswered */
	bool wanted; /* the application has yet to hear of the latest request */
	uint8_t nb_requests; /* sent in this round */
	uint16_t vlan_id;
	enum roce_hold hold;
	uint32_t users;
	union ibv_gid address;
	uint64_t due;
	uint64_t fresh_until; /* a later new user has the MAC confirmed */
	LIST_ENTRY(roce_neighbour) bucket_link;
	TAILQ_ENTRY(roce_neighbour) hold_link;
	TAILQ_ENTRY(roce_neighbour) asking_link;
};

TAILQ_HEAD(roce_neighbour_queue, roce_neighbour);
LIST_HEAD(roce_neighbour_bucket, roce_neighbour);

struct roce_neighbours {
	uint32_t hash_seed;
	uint32_t nb_held[ROCE_NB_HOLDS];
	struct roce_neighbour_queue held[ROCE_NB_HOLDS]; /* oldest first */
	struct roce_neighbour_queue asking;
	_Atomic uint64_t
		doubted[ROCE_MAX_NEIGHBOURS / 64]; /* a bit an entry, set without the lock */
	struct roce_neighbour_bucket buckets[ROCE_MAX_NEIGHBOURS];
	struct roce_neighbour entries[ROCE_MAX_NEIGHBOURS];
};

static inline uint64_t
roce_mac_word(const struct rte_ether_addr *mac)
{
	rte_le64_t bytes = 0;

	memcpy(&bytes, mac, sizeof(*mac));
	return rte_le_to_cpu_64(bytes) | ROCE_MAC_KNOWN;
}

static inline struct rte_ether_addr
roce_mac_of_word(uint64_t word)
{
	rte_le64_t bytes = rte_cpu_to_le_64(word);
	struct rte_ether_addr mac;

	memcpy(&mac, &bytes, sizeof(mac));
	return mac;
}

/* neighbour.c: which entries there are. */

void roce_neighbours_init(struct roce_neighbours *table, uint32_t hash_seed);

struct roce_neighbour *roce_neighbour_find(struct roce_neighbours *table,
					   const union ibv_gid *address, uint16_t vlan_id);

/* Finds or makes an entry, counts a user and starts resolving. Refuses with ENOSPC. */
struct roce_neighbour *roce_neighbour_get(struct roce_net *net, const union ibv_gid *address,
					  uint16_t vlan_id, bool implied);
void roce_neighbour_put(struct roce_net *net, struct roce_neighbour *neighbour);

/* Takes a MAC from the network. Only a host that asked for us may be given a new entry. */
void roce_neighbour_learn(struct roce_net *net, const union ibv_gid *address, uint16_t vlan_id,
			  const struct rte_ether_addr *mac, bool asked_for_us, uint64_t now);

/* resolve.c: what their MAC words say. */

/* Makes sure that an entry with a new user has a recent MAC, or is being asked for one. */
void roce_resolve_start(struct roce_net *net, struct roce_neighbour *neighbour);

/* Asks from the beginning and without delay. */
void roce_resolve_restart(struct roce_net *net, struct roce_neighbour *neighbour);

/* Stops asking, and sets the MAC word. */
void roce_resolve_settle(struct roce_neighbours *table, struct roce_neighbour *neighbour,
			 uint64_t word);

void roce_resolve_confirm(struct roce_net *net, struct roce_neighbour *neighbour,
			  const struct rte_ether_addr *mac, uint64_t now);

/* The link has been down, so any MAC may have changed. */
void roce_resolve_distrust_all(struct roce_net *net);

/* Sends the requests that are due. */
void roce_resolve_run(struct roce_net *net, uint64_t now);

#endif
