/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>

#include "common/log.h"
#include "mem/entry.h"

int
roce_keys_init(struct roce_keys *keys, uint32_t max_keys, struct roce_guard *guard,
	       struct roce_random *random)
{
	/* At most half full, so that a random slot is usually free. */
	uint32_t size = rte_align32pow2(2 * max_keys + 2);

	/* Not roce_zalloc(), which would touch every page. */
	*keys = (struct roce_keys){
		.table = calloc(size, sizeof(*keys->table)),
		.mask = size - 1,
		.guard = guard,
		.random = random,
		.bound = calloc(1 << ROCE_BOUND_BUCKET_BITS, sizeof(*keys->bound)),
	};
	if (keys->table == NULL || keys->bound == NULL) {
		roce_keys_fini(keys);
		return ROCE_REFUSE(ENOMEM, "no memory for a table of %u keys", max_keys);
	}
	return 0;
}

void
roce_keys_fini(struct roce_keys *keys)
{
	free(keys->table);
	free(keys->bound);
	*keys = (struct roce_keys){ 0 };
}

static struct roce_grant *_Atomic *
cell_of(const struct roce_keys *keys, uint32_t key)
{
	return &keys->table[key >> ROCE_KEY_TAG_BITS & keys->mask];
}

static uint32_t
random_free_key(const struct roce_keys *keys)
{
	uint32_t key = roce_random32(keys->random);

	/* In slot 0, tag 0 would make the key 0. */
	while (key >> ROCE_KEY_TAG_BITS == 0 || *cell_of(keys, key) != NULL)
		key += 1 << ROCE_KEY_TAG_BITS;
	return key;
}

int
roce_key_insert(struct roce_keys *keys, struct roce_key_entry *entry, uint32_t wanted)
{
	uint32_t key = wanted != 0 ? wanted : random_free_key(keys);

	if (*cell_of(keys, key) != NULL)
		return ROCE_REFUSE(EEXIST, "key %#x: another key has its place in the table", key);
	atomic_store_explicit(&entry->key, key, memory_order_relaxed);
	atomic_store_explicit(cell_of(keys, key), &entry->grant, memory_order_release);
	return 0;
}

void
roce_key_remove(struct roce_keys *keys, struct roce_key_entry *entry)
{
	atomic_store_explicit(cell_of(keys, entry->key), NULL, memory_order_relaxed);
	roce_guard_wait(keys->guard);
}

struct roce_key_entry *
roce_key_find_slot(const struct roce_keys *keys, uint32_t key)
{
	struct roce_grant *grant = *cell_of(keys, key);
	struct roce_key_entry *entry;

	if (grant == NULL)
		return NULL;
	entry = container_of(grant, struct roce_key_entry, grant);
	return (entry->key ^ key) >> ROCE_KEY_TAG_BITS == 0 ? entry : NULL;
}

struct roce_key_entry *
roce_key_find(const struct roce_keys *keys, uint32_t key)
{
	struct roce_key_entry *entry = roce_key_find_slot(keys, key);

	return entry != NULL && entry->key == key ? entry : NULL;
}

void
roce_key_revoke(const struct roce_keys *keys, struct roce_key_entry *entry)
{
	if (!roce_key_is_valid(entry))
		return;
	atomic_store_explicit(&entry->grant.live, 0, memory_order_relaxed);
	roce_guard_wait(keys->guard);
}

void
roce_key_publish(struct roce_key_entry *entry, uint32_t key)
{
	atomic_store_explicit(&entry->key, key, memory_order_relaxed);
	atomic_store_explicit(&entry->grant.live, key, memory_order_release);
}
