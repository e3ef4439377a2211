/* SPDX-License-Identifier: BSD-3-Clause */
/* When a neighbour is asked for its MAC, and what happens if it does not answer. */

#include <rte_tailq.h>

#include "net/message.h"

/* A round is this many requests, each waiting twice as long as the last: about 3 s in all. */
#define ROUND_REQUESTS 8
#define FIRST_WAIT (25 * ROCE_MILLISECOND)
#define LONGEST_WAIT (750 * ROCE_MILLISECOND)

#define QUIET_AFTER_ANSWER (100 * ROCE_MILLISECOND)
/* Long enough for every send that waited to see the failure. */
#define QUIET_AFTER_FAILURE ROCE_SECOND
#define FRESH_TIME (30 * ROCE_SECOND) /* RFC 4861's REACHABLE_TIME */

static bool
is_known(const struct roce_neighbour *neighbour)
{
	return atomic_load(&neighbour->mac) & ROCE_MAC_KNOWN;
}

/* Needs no lock: it cannot overwrite a MAC that has just been learned. */
static void
clear_failure(struct roce_neighbour *neighbour)
{
	uint64_t failed = ROCE_MAC_FAILED;

	atomic_compare_exchange_strong(&neighbour->mac, &failed, 0);
}

static void
stop_asking(struct roce_neighbours *table, struct roce_neighbour *neighbour)
{
	if (atomic_exchange(&neighbour->asking, false))
		TAILQ_REMOVE(&table->asking, neighbour, asking_link);
}

void
roce_resolve_settle(struct roce_neighbours *table, struct roce_neighbour *neighbour, uint64_t word)
{
	/* In this order: a doubt that finds the word failed must not find the round running. */
	stop_asking(table, neighbour);
	atomic_store(&neighbour->mac, word);
	neighbour->silent = false;
	neighbour->fresh_until = 0;
}

void
roce_resolve_confirm(struct roce_net *net, struct roce_neighbour *neighbour,
		     const struct rte_ether_addr *mac, uint64_t now)
{
	roce_resolve_settle(&net->neighbours, neighbour, roce_mac_word(mac));
	neighbour->fresh_until = now + FRESH_TIME;
	atomic_store(&neighbour->confirm_at, now + FRESH_TIME);
	atomic_store(&neighbour->quiet_until, now + QUIET_AFTER_ANSWER);
}

static void
imply_mac(struct roce_net *net, struct roce_neighbour *neighbour)
{
	const union ibv_gid *address = &neighbour->address;
	struct rte_ether_addr mac =
		roce_gid_is_multicast(address) ? roce_group_mac(address) : roce_eui64_mac(address);

	roce_resolve_settle(&net->neighbours, neighbour, roce_mac_word(&mac));
}

/* Starts a round once the quiet time is over, unless one is running or none is needed. */
static void
ask(struct roce_net *net, struct roce_neighbour *neighbour)
{
	if (neighbour->implied && !is_known(neighbour))
		imply_mac(net, neighbour);
	if (neighbour->implied || neighbour->is_static || atomic_exchange(&neighbour->asking, true))
		return;
	neighbour->nb_requests = 0;
	neighbour->due = atomic_load(&neighbour->quiet_until);
	TAILQ_INSERT_TAIL(&net->neighbours.asking, neighbour, asking_link);
	roce_net_wake(net, neighbour->due);
}

void
roce_resolve_restart(struct roce_net *net, struct roce_neighbour *neighbour)
{
	stop_asking(&net->neighbours, neighbour);
	clear_failure(neighbour);
	atomic_store(&neighbour->quiet_until, 0);
	ask(net, neighbour);
}

void
roce_resolve_start(struct roce_net *net, struct roce_neighbour *neighbour)
{
	uint64_t now = roce_net_now(net);

	if (now < neighbour->fresh_until)
		return;
	/* With no other user, nobody has yet to see the failure. */
	if (atomic_load(&neighbour->mac) == ROCE_MAC_FAILED &&
	    (neighbour->users == 1 || now >= atomic_load(&neighbour->quiet_until)))
		roce_resolve_restart(net, neighbour);
	else
		ask(net, neighbour);
}

void
roce_resolve_distrust_all(struct roce_net *net)
{
	for (unsigned int i = 0; i < ROCE_MAX_NEIGHBOURS; i++) {
		struct roce_neighbour *neighbour = &net->neighbours.entries[i];

		neighbour->fresh_until = 0;
		if (neighbour->users > 0)
			roce_resolve_restart(net, neighbour);
	}
}

void
roce_next_hop_doubt(struct roce_net *net, const struct roce_next_hop *hop)
{
	struct roce_neighbour *neighbour = hop->neighbour;
	size_t index;

	if (neighbour == NULL)
		return;
	if (roce_net_now(net) >= atomic_load(&neighbour->quiet_until))
		clear_failure(neighbour);
	if (atomic_load(&neighbour->asking))
		return;
	index = neighbour - net->neighbours.entries;
	atomic_fetch_or(&net->neighbours.doubted[index / 64], RTE_BIT64(index % 64));
	roce_net_wake(net, 0);
}

void
roce_next_hop_confirm(struct roce_net *net, const struct roce_next_hop *hop, uint64_t now)
{
	atomic_store(&hop->neighbour->confirm_at, now + FRESH_TIME);
	roce_next_hop_doubt(net, hop);
}

static void
collect_doubts(struct roce_net *net)
{
	struct roce_neighbours *table = &net->neighbours;

	for (unsigned int word = 0; word < RTE_DIM(table->doubted); word++) {
		if (atomic_load(&table->doubted[word]) == 0)
			continue;
		ROCE_FOREACH_BIT(bit, atomic_exchange(&table->doubted[word], 0)) {
			struct roce_neighbour *neighbour = &table->entries[word * 64 + bit];

			if (neighbour->users > 0)
				ask(net, neighbour);
		}
	}
}

static void
send_request(struct roce_net *net, struct roce_neighbour *neighbour, uint64_t now)
{
	const union ibv_gid *target = &neighbour->address;
	int index = roce_route_choose(net, roce_local_siblings(net, target, neighbour->vlan_id),
				      target);

	clear_failure(neighbour);
	neighbour->due = now + RTE_MIN(FIRST_WAIT << neighbour->nb_requests, LONGEST_WAIT);
	neighbour->nb_requests++;
	if (net->delegated) {
		neighbour->wanted = true;
		net->wants_neighbours = true;
		return;
	}
	if (index < 0) /* its last user has gone, and then the GID */
		return;
	/* Never to the known MAC: the point of asking again is that it may have changed. */
	if (roce_gid_is_ipv4(target))
		roce_arp_ask(net, &net->gids[index].attr, target);
	else
		roce_nd_ask(net, &net->gids[index].attr, target);
}

static void
give_up(struct roce_net *net, struct roce_neighbour *neighbour, uint64_t now)
{
	roce_count(net->counters, ROCE_CNT_NEIGHBOUR_FAILED);
	ROCE_LOG(INFO, "neighbour %s does not answer", ROCE_GID_TEXT(&neighbour->address));
	atomic_store(&neighbour->quiet_until, now + QUIET_AFTER_FAILURE);
	if (neighbour->users > 0 && is_known(neighbour)) {
		/* How long a connection outlives a silent peer is for its retry count to say. */
		stop_asking(&net->neighbours, neighbour);
		neighbour->silent = true;
	} else {
		roce_resolve_settle(&net->neighbours, neighbour, ROCE_MAC_FAILED);
	}
}

void
roce_resolve_run(struct roce_net *net, uint64_t now)
{
	struct roce_neighbour *neighbour, *next;

	collect_doubts(net);
	RTE_TAILQ_FOREACH_SAFE(neighbour, &net->neighbours.asking, asking_link, next) {
		if (neighbour->due <= now) {
			if (neighbour->nb_requests == ROUND_REQUESTS) {
				give_up(net, neighbour, now);
				continue;
			}
			if (!roce_timer_may_send(net)) {
				roce_net_wake(net, now);
				return;
			}
			send_request(net, neighbour, now);
		}
		roce_net_wake(net, neighbour->due);
	}
}
