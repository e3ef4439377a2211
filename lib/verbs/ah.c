/* SPDX-License-Identifier: BSD-3-Clause */
#include "common/alloc.h"
#include "queue/path.h"
#include "verbs/destroy.h"

#define LABEL_MASK 0xfffff

/* Locked. */
static struct roce_ah *
take_spare(struct roce_dev *dev)
{
	struct roce_object *spare = LIST_FIRST(&dev->spare_ahs);

	if (spare == NULL)
		return roce_zalloc(sizeof(struct roce_ah), "an address handle");
	LIST_REMOVE(spare, link);
	return container_of(spare, struct roce_ah, object);
}

/* Locked. */
static void
make_spare(struct roce_dev *dev, struct roce_ah *ah)
{
	roce_path_fini(dev, &ah->path);
	LIST_INSERT_HEAD(&dev->spare_ahs, &ah->object, link);
}

void
roce_ah_free_spares(struct roce_dev *dev)
{
	while (!LIST_EMPTY(&dev->spare_ahs))
		free(take_spare(dev));
}

/* Locked. A handle serves many QPs, so its UDP source port cannot come from their numbers. */
static int
set_attr(struct roce_dev *dev, struct roce_ah *ah, const struct ibv_ah_attr *attr)
{
	int ret = roce_path_set(dev, &ah->path, attr, roce_random32(&dev->random) & LABEL_MASK);

	if (ret == 0)
		ah->attr = *attr;
	return ret;
}

/* Locked. */
static struct roce_ah *
create(struct roce_pd *pd, const struct ibv_ah_attr *attr)
{
	struct roce_ctx *ctx = pd->object.ctx;
	struct roce_ah *ah = take_spare(ctx->dev);

	if (ah == NULL)
		return NULL;
	if (set_attr(ctx->dev, ah, attr) < 0 ||
	    roce_object_add(ctx, &ah->object, ROCE_OBJECT_AH) < 0) {
		make_spare(ctx->dev, ah);
		return NULL;
	}
	ah->pd = pd;
	pd->object.users++;
	return ah;
}

struct roce_ah *
roce_ah_create(struct roce_pd *pd, const struct ibv_ah_attr *attr)
{
	struct roce_guard *guard = &pd->object.ctx->dev->guard;
	struct roce_ah *ah;

	roce_guard_lock(guard);
	ah = create(pd, attr);
	roce_guard_unlock(guard);
	return ah;
}

int
roce_ah_modify(struct roce_ah *ah, const struct ibv_ah_attr *attr)
{
	struct roce_dev *dev = ah->object.ctx->dev;
	int ret;

	roce_guard_lock(&dev->guard);
	ret = set_attr(dev, ah, attr);
	roce_guard_unlock(&dev->guard);
	return ret;
}

void
roce_ah_query(const struct roce_ah *ah, struct ibv_ah_attr *attr)
{
	*attr = ah->attr;
}

void
roce_ah_destroy(struct roce_ah *ah)
{
	struct roce_dev *dev = ah->object.ctx->dev;

	roce_guard_lock(&dev->guard);
	atomic_fetch_add(&ah->serial, 1);
	/* A worker that saw the old serial may be building a frame from the path. */
	roce_guard_wait(&dev->guard);
	roce_object_remove(&ah->object);
	ah->pd->object.users--;
	make_spare(dev, ah);
	roce_guard_unlock(&dev->guard);
}

void
roce_ah_release(struct roce_object *object)
{
	roce_ah_destroy(container_of(object, struct roce_ah, object));
}
