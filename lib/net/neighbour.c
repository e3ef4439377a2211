/* SPDX-License-Identifier: BSD-3-Clause */
/* Which neighbours the table holds, and which make way when it is full. */

#include <rte_jhash.h>

#include "net/host.h"

void
roce_neighbours_init(struct roce_neighbours *table, uint32_t hash_seed)
{
	table->hash_seed = hash_seed;
	TAILQ_INIT(&table->asking);
	for (unsigned int hold = 0; hold < ROCE_NB_HOLDS; hold++)
		TAILQ_INIT(&table->held[hold]);
	for (unsigned int i = 0; i < ROCE_MAX_NEIGHBOURS; i++)
		TAILQ_INSERT_TAIL(&table->held[ROCE_HOLD_FREE], &table->entries[i], hold_link);
	table->nb_held[ROCE_HOLD_FREE] = ROCE_MAX_NEIGHBOURS;
}

static struct roce_neighbour_bucket *
bucket_of(struct roce_neighbours *table, const union ibv_gid *address, uint16_t vlan_id)
{
	uint32_t key[sizeof(*address) / sizeof(uint32_t)];

	memcpy(key, address, sizeof(key));
	return &table->buckets[rte_jhash_32b(key, RTE_DIM(key), table->hash_seed + vlan_id) %
			       RTE_DIM(table->buckets)];
}

struct roce_neighbour *
roce_neighbour_find(struct roce_neighbours *table, const union ibv_gid *address, uint16_t vlan_id)
{
	struct roce_neighbour *neighbour;

	LIST_FOREACH(neighbour, bucket_of(table, address, vlan_id), bucket_link)
		if (roce_gid_equal(&neighbour->address, address) && neighbour->vlan_id == vlan_id)
			break;
	return neighbour;
}

static void
set_hold(struct roce_neighbours *table, struct roce_neighbour *neighbour, enum roce_hold hold)
{
	TAILQ_REMOVE(&table->held[neighbour->hold], neighbour, hold_link);
	table->nb_held[neighbour->hold]--;
	neighbour->hold = hold;
	TAILQ_INSERT_TAIL(&table->held[hold], neighbour, hold_link);
	table->nb_held[hold]++;
}

static void
discard(struct roce_neighbours *table, struct roce_neighbour *neighbour)
{
	roce_resolve_settle(table, neighbour, 0);
	LIST_REMOVE(neighbour, bucket_link);
	set_hold(table, neighbour, ROCE_HOLD_FREE);
}

/* Gives the oldest entry that has hold `from` to another address. NULL if there is none. */
static struct roce_neighbour *
reuse(struct roce_neighbours *table, enum roce_hold from, const union ibv_gid *address,
      uint16_t vlan_id)
{
	struct roce_neighbour *neighbour = TAILQ_FIRST(&table->held[from]);

	if (neighbour == NULL)
		return NULL;
	if (from != ROCE_HOLD_FREE)
		discard(table, neighbour);
	neighbour->address = *address;
	neighbour->vlan_id = vlan_id;
	atomic_store(&neighbour->quiet_until, 0);
	LIST_INSERT_HEAD(bucket_of(table, address, vlan_id), neighbour, bucket_link);
	return neighbour;
}

static struct roce_neighbour *
pin(struct roce_neighbours *table, const union ibv_gid *address, uint16_t vlan_id)
{
	struct roce_neighbour *neighbour = roce_neighbour_find(table, address, vlan_id);

	for (enum roce_hold from = 0; neighbour == NULL && from < ROCE_HOLD_PINNED; from++)
		neighbour = reuse(table, from, address, vlan_id);
	if (neighbour == NULL)
		return ROCE_REFUSE_NULL(ENOSPC, "no room for neighbour %s: all %u are in use",
					ROCE_GID_TEXT(address), ROCE_MAX_NEIGHBOURS);
	set_hold(table, neighbour, ROCE_HOLD_PINNED);
	return neighbour;
}

struct roce_neighbour *
roce_neighbour_get(struct roce_net *net, const union ibv_gid *address, uint16_t vlan_id,
		   bool implied)
{
	struct roce_neighbour *neighbour = pin(&net->neighbours, address, vlan_id);

	if (neighbour == NULL)
		return NULL;
	neighbour->users++;
	neighbour->implied |= implied;
	roce_resolve_start(net, neighbour);
	return neighbour;
}

void
roce_neighbour_put(struct roce_net *net, struct roce_neighbour *neighbour)
{
	if (--neighbour->users > 0)
		return;
	neighbour->implied = false;
	if (neighbour->is_static)
		return;
	if (neighbour->silent)
		roce_resolve_settle(&net->neighbours, neighbour, ROCE_MAC_FAILED);
	set_hold(&net->neighbours, neighbour, ROCE_HOLD_IDLE);
}

/* The network takes only free entries, up to its share, or those that it made itself. */
static struct roce_neighbour *
overhear(struct roce_neighbours *table, const union ibv_gid *address, uint16_t vlan_id)
{
	bool may_grow = table->nb_held[ROCE_HOLD_OVERHEARD] < ROCE_MAX_OVERHEARD &&
			table->nb_held[ROCE_HOLD_FREE] > 0;
	struct roce_neighbour *neighbour =
		reuse(table, may_grow ? ROCE_HOLD_FREE : ROCE_HOLD_OVERHEARD, address, vlan_id);

	if (neighbour != NULL)
		set_hold(table, neighbour, ROCE_HOLD_OVERHEARD);
	return neighbour;
}

void
roce_neighbour_learn(struct roce_net *net, const union ibv_gid *address, uint16_t vlan_id,
		     const struct rte_ether_addr *mac, bool asked_for_us, uint64_t now)
{
	struct roce_neighbour *neighbour;

	if (!roce_gid_is_unicast(address) || roce_local_find(net, address, vlan_id) != NULL)
		return;
	neighbour = roce_neighbour_find(&net->neighbours, address, vlan_id);
	if (neighbour == NULL && asked_for_us)
		neighbour = overhear(&net->neighbours, address, vlan_id);
	if (neighbour != NULL && !neighbour->is_static)
		roce_resolve_confirm(net, neighbour, mac, now);
}

int
roce_net_neighbour_add(struct roce_net *net, const struct roce_neighbour_attr *attr)
{
	struct roce_neighbour *neighbour;

	if (roce_check_host_address(&attr->address, attr->vlan_id, "neighbour") != 0)
		return -rte_errno;
	if (!rte_is_unicast_ether_addr(&attr->mac))
		return ROCE_REFUSE(EINVAL,
				   "neighbour MAC " RTE_ETHER_ADDR_PRT_FMT " is not unicast",
				   RTE_ETHER_ADDR_BYTES(&attr->mac));
	neighbour = pin(&net->neighbours, &attr->address, attr->vlan_id);
	if (neighbour == NULL)
		return -rte_errno;
	neighbour->is_static = true;
	roce_resolve_settle(&net->neighbours, neighbour, roce_mac_word(&attr->mac));
	return 0;
}

/* A group has an entry only to hold its MAC word. */
static bool
is_listed(const struct roce_neighbour *neighbour)
{
	return neighbour->hold != ROCE_HOLD_FREE && !roce_gid_is_multicast(&neighbour->address);
}

int
roce_net_neighbour_del(struct roce_net *net, const union ibv_gid *address, uint16_t vlan_id)
{
	struct roce_neighbour *neighbour = roce_neighbour_find(&net->neighbours, address, vlan_id);

	if (neighbour == NULL || !is_listed(neighbour))
		return ROCE_REFUSE(ENOENT, "there is no neighbour %s with vlan_id %u",
				   ROCE_GID_TEXT(address), vlan_id);
	neighbour->is_static = false;
	if (neighbour->users == 0) {
		discard(&net->neighbours, neighbour);
	} else {
		roce_resolve_settle(&net->neighbours, neighbour, 0);
		roce_resolve_restart(net, neighbour);
	}
	return 0;
}

static struct roce_neighbour_attr
describe(const struct roce_neighbour *neighbour)
{
	uint64_t word = atomic_load(&neighbour->mac);
	struct roce_neighbour_attr attr = {
		.address = neighbour->address,
		.vlan_id = neighbour->vlan_id,
		.mac = roce_mac_of_word(word),
		.state = ROCE_NEIGHBOUR_RESOLVING,
	};

	if (neighbour->is_static)
		attr.state = ROCE_NEIGHBOUR_STATIC;
	else if (word & ROCE_MAC_KNOWN)
		attr.state = ROCE_NEIGHBOUR_REACHABLE;
	else if (word & ROCE_MAC_FAILED)
		attr.state = ROCE_NEIGHBOUR_FAILED;
	return attr;
}

void
roce_net_delegate(struct roce_net *net)
{
	net->delegated = true;
}

bool
roce_net_wants_neighbours(const struct roce_net *net)
{
	return atomic_load_explicit(&net->wants_neighbours, memory_order_relaxed);
}

unsigned int
roce_net_neighbour_wanted(struct roce_net *net, struct roce_neighbour_attr *list, unsigned int room)
{
	struct roce_neighbour *neighbour;
	unsigned int count = 0;

	TAILQ_FOREACH(neighbour, &net->neighbours.asking, asking_link) {
		if (!neighbour->wanted)
			continue;
		if (count == room)
			return count;
		neighbour->wanted = false;
		list[count++] = describe(neighbour);
	}
	net->wants_neighbours = false;
	return count;
}

unsigned int
roce_net_neighbour_list(const struct roce_net *net, struct roce_neighbour_attr *list,
			unsigned int room)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < ROCE_MAX_NEIGHBOURS; i++) {
		const struct roce_neighbour *neighbour = &net->neighbours.entries[i];

		if (!is_listed(neighbour))
			continue;
		if (count < room)
			list[count] = describe(neighbour);
		count++;
	}
	return count;
}
