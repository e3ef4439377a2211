/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_LOCAL_LAYOUT_H
#define ROCE_LOCAL_LAYOUT_H

/*
 * What a link's file holds: a directory, then a sparse array with a ring for each direction of each
 * pair of slots. Every change takes effect by one store, so a process may die anywhere.
 */

#include <stdatomic.h>

#include <roce_local.h>

#define ROCE_SHM_VERSION UINT64_C(0x726f63656c6e6b02) /* Change it with anything in this file. */
#define ROCE_SHM_LINE 64u
#define ROCE_SHM_APART 128 /* CPUs fetch lines in pairs. */
#define ROCE_SHM_RING_SIZE (512u * 1024) /* Eight members have 56 rings: 28 MiB. */
#define ROCE_SHM_MAX_FRAME (ROCE_LOCAL_MTU + RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN)
#define ROCE_SHM_SET_WORDS (ROCE_LOCAL_MAX_MEMBERS / 64)

/* A set of slots. */
struct roce_shm_set {
	_Atomic uint64_t words[ROCE_SHM_SET_WORDS];
};

struct roce_shm_member {
	struct roce_shm_set calling; /* Senders whose rings it must poll. They add, it removes. */
	struct roce_shm_set senders; /* Those whose rings to it exist. */
	_Atomic uint64_t groups; /* A hash filter of the multicast addresses that it wants. */
	_Atomic uint32_t asleep; /* A futex. */
	_Atomic uint32_t generation; /* How many have held the slot. */
	uint32_t nb_addresses;
	union ibv_gid addresses[ROCE_MAX_GIDS];
} __rte_aligned(ROCE_SHM_APART);

struct roce_shm_directory {
	uint64_t version;
	struct roce_shm_set present; /* The members, and any that died since one last joined. */
	struct roce_shm_member members[ROCE_LOCAL_MAX_MEMBERS];
};

/*
 * A ring belongs to two slots, and outlasts their holders. A position counts bytes for ever; modulo
 * ROCE_SHM_RING_SIZE it is an offset from the start of this struct. Only the first `backed` bytes
 * have memory, and each lap skips the rest.
 */
struct roce_shm_ring {
	_Atomic uint64_t tail
		__rte_aligned(ROCE_SHM_APART); /* The sender has written up to here. */
	_Atomic uint32_t backed;
	_Atomic uint64_t head __rte_aligned(ROCE_SHM_APART); /* The receiver is done up to here. */
};

/* Starts on a line. A record of all zeros ends the lap. */
struct roce_shm_record {
	uint16_t offset; /* From here to the frame. */
	uint16_t length;
};

static inline uint32_t
roce_shm_record_size(struct roce_shm_record record)
{
	return RTE_ALIGN_CEIL((uint32_t)record.offset + record.length, ROCE_SHM_LINE);
}

static inline uint32_t
roce_shm_offset(uint64_t position)
{
	return position % ROCE_SHM_RING_SIZE;
}

static inline void *
roce_shm_at(struct roce_shm_ring *ring, uint64_t position)
{
	return (char *)ring + roce_shm_offset(position);
}

static inline uint64_t
roce_shm_next_lap(uint64_t position)
{
	return position - roce_shm_offset(position) + ROCE_SHM_RING_SIZE +
	       sizeof(struct roce_shm_ring);
}

static inline uint64_t
roce_shm_bit(unsigned int slot)
{
	return UINT64_C(1) << slot % 64;
}

static inline bool
roce_shm_set_has(const struct roce_shm_set *set, unsigned int slot)
{
	return (atomic_load(&set->words[slot / 64]) & roce_shm_bit(slot)) != 0;
}

static inline void
roce_shm_set_add(struct roce_shm_set *set, unsigned int slot)
{
	atomic_fetch_or(&set->words[slot / 64], roce_shm_bit(slot));
}

static inline void
roce_shm_set_remove(struct roce_shm_set *set, unsigned int slot)
{
	atomic_fetch_and(&set->words[slot / 64], ~roce_shm_bit(slot));
}

/* The lowest slot of a set that is `from` or more, or ROCE_LOCAL_MAX_MEMBERS. */
static inline unsigned int
roce_shm_set_next(const struct roce_shm_set *set, unsigned int from)
{
	for (; from < ROCE_LOCAL_MAX_MEMBERS; from = (from | 63) + 1) {
		uint64_t rest = atomic_load(&set->words[from / 64]) >> from % 64;

		if (rest != 0)
			return from + rte_bsf64(rest);
	}
	return ROCE_LOCAL_MAX_MEMBERS;
}

#define ROCE_SHM_FOREACH(slot, set)                                                          \
	for (unsigned int slot = roce_shm_set_next(set, 0); (slot) < ROCE_LOCAL_MAX_MEMBERS; \
	     (slot) = roce_shm_set_next(set, (slot) + 1))

/* A multicast address's bit in a member's `groups`. */
static inline uint64_t
roce_shm_group_bit(const struct rte_ether_addr *address)
{
	const uint8_t *bytes = address->addr_bytes;

	return roce_shm_bit(bytes[0] + 7u * bytes[3] + 3u * bytes[4] + bytes[5]);
}

/* A member's MAC address is this, with its slot plus one in the last byte. */
#define ROCE_SHM_MAC_PREFIX ((const uint8_t[]){ 0x02, 'r', 'o', 'c', 'e' })
#define ROCE_SHM_MAC_PREFIX_SIZE (RTE_ETHER_ADDR_LEN - 1)

#endif
