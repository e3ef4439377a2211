/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_MEM_KEY_H
#define ROCE_MEM_KEY_H

/* The key table: what each key grants. Workers read it inside the guard; writers hold its lock. */

#include <stdatomic.h>

#include <rte_branch_prediction.h>

#include <roce_mem.h>
#include <roce_post.h>

#include "common/guard.h"
#include "common/random.h"

#define ROCE_KEY_TAG_BITS 8
/* Every region's key has this right and no window's has, so a window is never an lkey. */
#define ROCE_ACCESS_LOCAL_READ (1u << 15)

struct roce_key_list;
struct roce_layout;

/* What one key grants. Its fields change only while `live` is 0 and no worker can be using it. */
struct roce_grant {
	_Atomic uint32_t live; /* the key while it is valid, or 0, which is never a key */
	uint32_t access;
	const struct roce_pd *pd;
	const struct roce_qp *qp; /* if not NULL, the only QP that may use it */
	uint64_t iova;
	uint64_t length;
	/* The first byte: its address or, if there is a layout, its offset in that. */
	uintptr_t start;
	struct roce_layout *layout; /* NULL for memory that is all in one piece */
};

struct roce_keys {
	/* Indexed by the low bits of a key's slot. */
	struct roce_grant *_Atomic *table;
	uint32_t mask;
	struct roce_guard *guard;
	struct roce_random *random;
	struct roce_key_list *bound; /* bound type 2 windows, hashed by their QP */
};

int roce_keys_init(struct roce_keys *keys, uint32_t max_keys, struct roce_guard *guard,
		   struct roce_random *random);
void roce_keys_fini(struct roce_keys *keys);

/* Who is using a key. */
struct roce_key_user {
	const struct roce_keys *keys;
	const struct roce_pd *pd;
	const struct roce_qp *qp;
};

static __rte_always_inline bool
roce_grant_covers(const struct roce_grant *grant, uint64_t address, uint64_t length)
{
	/* No grant wraps round, so an address below it gives an offset beyond it. */
	uint64_t end;

	return !__builtin_add_overflow(address - grant->iova, length, &end) && end <= grant->length;
}

/* The grant, if `key` gives this user the right `access` to all of the range; otherwise NULL. */
static __rte_always_inline const struct roce_grant *
roce_key_check(const struct roce_key_user *user, uint32_t key, uint64_t address, uint64_t length,
	       uint32_t access)
{
	const struct roce_keys *keys = user->keys;
	const struct roce_grant *grant = atomic_load_explicit(
		&keys->table[key >> ROCE_KEY_TAG_BITS & keys->mask], memory_order_acquire);

	if (unlikely(grant == NULL || key == 0 ||
		     atomic_load_explicit(&grant->live, memory_order_acquire) != key))
		return NULL;
	if (unlikely(grant->pd != user->pd || (grant->access & access) == 0 ||
		     (grant->qp != NULL && grant->qp != user->qp)))
		return NULL;
	return likely(roce_grant_covers(grant, address, length)) ? grant : NULL;
}

/* Where a checked address lies: in memory if the grant has no layout, otherwise in the layout. */
static __rte_always_inline uintptr_t
roce_grant_at(const struct roce_grant *grant, uint64_t address)
{
	return grant->start + (address - grant->iova);
}

/*
 * The work requests that change keys. The caller holds the guard's lock, outside the guard. Each
 * logs why it refuses, and returns only once no worker uses what it took away.
 */
enum ibv_wc_status roce_key_bind(const struct roce_key_user *user, const struct roce_bind *bind);
enum ibv_wc_status roce_key_register(const struct roce_key_user *user, const struct roce_reg *reg);
bool roce_key_invalidate(const struct roce_key_user *user, uint32_t key, bool remote);

/* Locked: invalidates the type 2 windows that this user's QP bound. */
void roce_key_forget_qp(const struct roce_key_user *user);

#endif
