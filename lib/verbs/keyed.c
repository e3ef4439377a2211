/* SPDX-License-Identifier: BSD-3-Clause */
#include "verbs/keyed.h"
#include "common/log.h"
#include "mem/access.h"

static int
add_locked(struct roce_keyed *keyed, struct roce_pd *pd, enum roce_object_kind kind,
	   uint32_t wanted)
{
	int error = roce_object_add(pd->object.ctx, &keyed->object, kind);

	if (error != 0)
		return error;
	keyed->pd = pd;
	keyed->entry.grant.pd = pd;
	error = roce_key_insert(&roce_keyed_dev(keyed)->keys, &keyed->entry, wanted);
	if (error != 0) {
		roce_object_remove(&keyed->object);
		return error;
	}
	pd->object.users++;
	if (keyed->entry.grant.access != 0)
		roce_key_publish(&keyed->entry, keyed->entry.key);
	return 0;
}

int
roce_keyed_add(struct roce_keyed *keyed, struct roce_pd *pd, enum roce_object_kind kind,
	       uint32_t wanted)
{
	struct roce_guard *guard = &pd->object.ctx->dev->guard;
	int error;

	roce_guard_lock(guard);
	error = add_locked(keyed, pd, kind, wanted);
	roce_guard_unlock(guard);
	return error;
}

void
roce_keyed_remove(struct roce_keyed *keyed)
{
	roce_key_remove(&roce_keyed_dev(keyed)->keys, &keyed->entry);
	keyed->pd->object.users--;
	roce_object_remove(&keyed->object);
}

int
roce_key_query(struct roce_dev *dev, uint32_t key, struct roce_key_attr *attr)
{
	const struct roce_key_entry *entry;

	roce_guard_lock(&dev->guard);
	entry = roce_key_find(&dev->keys, key);
	if (entry != NULL)
		*attr = (struct roce_key_attr){
			.kind = entry->kind,
			.valid = roce_key_is_valid(entry),
			.pd = (struct roce_pd *)(uintptr_t)entry->grant.pd,
			.iova = entry->grant.iova,
			.length = entry->grant.length,
			.access = entry->grant.access & ROCE_ACCESS_KEPT,
		};
	roce_guard_unlock(&dev->guard);
	return entry != NULL ? 0 : ROCE_REFUSE(ENOENT, "key %#x names no region or window", key);
}
