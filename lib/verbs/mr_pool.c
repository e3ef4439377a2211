/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A mempool as one region. Its chunks also hold pointers that the process follows, so the region is
 * a list of the objects' buffers alone, and no address in it can name anything else.
 */

#include <roce_mbuf.h>

#include "common/alloc.h"
#include "mem/access.h"
#include "verbs/mr.h"

struct buffers {
	struct iovec *list;
	uint32_t count;
};

static void
add_object(struct rte_mempool *pool, void *arg, void *object, unsigned int index __rte_unused)
{
	struct buffers *buffers = arg;

	buffers->list[buffers->count++] = (struct iovec){ object, pool->elt_size };
}

static int
by_address(const void *a, const void *b)
{
	uintptr_t first = (uintptr_t)((const struct iovec *)a)->iov_base;
	uintptr_t second = (uintptr_t)((const struct iovec *)b)->iov_base;

	return (first > second) - (first < second);
}

/* A mempool does not say what it holds, but an mbuf always points at its pool. */
static bool
holds_mbufs(const struct rte_mempool *pool, const struct rte_mbuf *object)
{
	return pool->private_data_size >= sizeof(struct rte_pktmbuf_pool_private) &&
	       pool->elt_size >= sizeof(*object) && object->pool == pool;
}

static int
narrow_to_data_rooms(struct rte_mempool *pool, const struct buffers *buffers)
{
	size_t start = sizeof(struct rte_mbuf) + rte_pktmbuf_priv_size(pool);
	size_t room = rte_pktmbuf_data_room_size(pool);

	if (room == 0 || start + room > pool->elt_size ||
	    (rte_pktmbuf_priv_flags(pool) & RTE_PKTMBUF_POOL_F_PINNED_EXT_BUF))
		return ROCE_REFUSE(EINVAL, "the mbufs of pool %s have no buffers of their own",
				   pool->name);
	for (uint32_t i = 0; i < buffers->count; i++)
		buffers->list[i] =
			(struct iovec){ RTE_PTR_ADD(buffers->list[i].iov_base, start), room };
	return 0;
}

static int
list_buffers(struct roce_pieces *pieces, struct rte_mempool *pool)
{
	struct buffers buffers = { 0 };
	int error = 0;

	buffers.list = roce_zalloc(pool->populated_size * sizeof(struct iovec), "a pool's objects");
	if (buffers.list == NULL)
		return -ENOMEM;
	rte_mempool_obj_iter(pool, add_object, &buffers);
	qsort(buffers.list, buffers.count, sizeof(*buffers.list), by_address);
	if (holds_mbufs(pool, buffers.list[0].iov_base))
		error = narrow_to_data_rooms(pool, &buffers);
	if (error == 0)
		error = roce_pieces_init(pieces, buffers.count);
	if (error == 0)
		roce_pieces_set(pieces, buffers.list, buffers.count);
	free(buffers.list);
	return error;
}

static int
check_pool(const struct roce_pd *pd, const struct rte_mempool *pool, unsigned int access)
{
	if (pool == NULL || pool->populated_size == 0)
		return ROCE_REFUSE(EINVAL, "pool is NULL or has no objects");
	/* A peer could read the keys of other peers, and change frames after their checks. */
	if (pool == pd->object.ctx->dev->link->pool &&
	    (access & (ROCE_ACCESS_REMOTE | IBV_ACCESS_MW_BIND)))
		return ROCE_REFUSE(EPERM, "pool %s holds the link's frames: no peer may reach it",
				   pool->name);
	return roce_access_check_region(access);
}

struct roce_mr *
roce_mr_reg_mempool(struct roce_pd *pd, struct rte_mempool *pool, unsigned int access)
{
	struct roce_mr *mr =
		check_pool(pd, pool, access) == 0 ? roce_mr_new(ROCE_KEY_MEMPOOL) : NULL;
	struct roce_grant *grant;
	int error;

	if (mr == NULL)
		return NULL;
	error = list_buffers(&mr->pages, pool);
	grant = &mr->keyed.entry.grant;
	roce_access_grant_region(grant, access, 0);
	grant->length = mr->pages.length;
	grant->layout = &mr->pages.layout;
	return roce_mr_finish(mr, pd, 0, error);
}

int64_t
roce_mr_mempool_addr(const struct roce_mr *mr, const void *data)
{
	uint64_t offset;

	if (mr->keyed.entry.kind != ROCE_KEY_MEMPOOL)
		return ROCE_REFUSE(EINVAL, "mr is not a mempool region");
	if (!roce_pieces_find(&mr->pages, (uintptr_t)data, &offset))
		return ROCE_REFUSE(ENOENT, "%p is in no buffer of region %#x", data,
				   roce_mr_key(mr));
	return (int64_t)offset;
}
