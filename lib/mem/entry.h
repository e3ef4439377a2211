/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_MEM_ENTRY_H
#define ROCE_MEM_ENTRY_H

/* The writers' side of the key table. Every call is made with the guard's lock held. */

#include <sys/queue.h>

#include "mem/key.h"

#define ROCE_BOUND_BUCKET_BITS 12

/* A region, a window or a domain's local key. */
struct roce_key_entry {
	struct roce_grant grant;
	_Atomic uint32_t key; /* with the tag it was last given, valid or not */
	enum roce_key_kind kind;
	union {
		struct {
			uint32_t nb_windows;
			/* What ROCE_WR_REG_MR may grant. */
			bool mapped;
			bool writable;
			uint64_t iova;
		} region;
		struct {
			struct roce_key_entry *region; /* NULL while it is unbound */
			LIST_ENTRY(roce_key_entry) link;
		} window;
	};
};

LIST_HEAD(roce_key_list, roce_key_entry);

/* Gives an entry the key `wanted`, or a random one if that is 0. The key starts invalid. */
int roce_key_insert(struct roce_keys *keys, struct roce_key_entry *entry, uint32_t wanted);

/* Returns once no worker can see the entry. */
void roce_key_remove(struct roce_keys *keys, struct roce_key_entry *entry);

/* The entry in the slot of `key`, whatever its tag; or NULL. */
struct roce_key_entry *roce_key_find_slot(const struct roce_keys *keys, uint32_t key);

/* The entry whose key this is, valid or not; or NULL. */
struct roce_key_entry *roce_key_find(const struct roce_keys *keys, uint32_t key);

/* Makes a key invalid, and returns once no worker uses its grant, which may then change. */
void roce_key_revoke(const struct roce_keys *keys, struct roce_key_entry *entry);

/* Makes an entry's grant valid under `key`, which is in its slot. */
void roce_key_publish(struct roce_key_entry *entry, uint32_t key);

/* Revokes a window's key and lets go of its region, if it is bound. */
void roce_window_unbind(const struct roce_keys *keys, struct roce_key_entry *window);

static inline bool
roce_key_is_valid(const struct roce_key_entry *entry)
{
	return atomic_load_explicit(&entry->grant.live, memory_order_relaxed) != 0;
}

#endif
