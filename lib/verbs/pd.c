/* SPDX-License-Identifier: BSD-3-Clause */
#include "common/alloc.h"
#include "mem/access.h"
#include "mem/entry.h"
#include "verbs/destroy.h"

struct domain {
	struct roce_pd pd;
	struct roce_key_entry local;
};

static void
grant_local_key(struct roce_keys *keys, struct domain *domain)
{
	struct roce_key_entry *local = &domain->local;

	local->kind = ROCE_KEY_LOCAL;
	local->grant.pd = &domain->pd;
	local->grant.length = UINT64_MAX;
	roce_access_grant_region(&local->grant, IBV_ACCESS_LOCAL_WRITE, 0);
	/* Only a chosen key can be refused. */
	roce_key_insert(keys, local, 0);
	roce_key_publish(local, local->key);
	domain->pd.local_key = local->key;
}

struct roce_pd *
roce_pd_alloc(struct roce_ctx *ctx)
{
	struct domain *domain = roce_zalloc(sizeof(*domain), "a protection domain");
	int error;

	if (domain == NULL)
		return NULL;
	roce_guard_lock(&ctx->dev->guard);
	error = roce_object_add(ctx, &domain->pd.object, ROCE_OBJECT_PD);
	if (error == 0)
		grant_local_key(&ctx->dev->keys, domain);
	roce_guard_unlock(&ctx->dev->guard);
	if (error != 0) {
		free(domain);
		return NULL;
	}
	return &domain->pd;
}

int
roce_pd_free(struct roce_pd *pd)
{
	struct domain *domain = container_of(pd, struct domain, pd);
	struct roce_dev *dev = pd->object.ctx->dev;
	int error;

	roce_guard_lock(&dev->guard);
	error = roce_object_remove(&pd->object);
	if (error == 0)
		roce_key_remove(&dev->keys, &domain->local);
	roce_guard_unlock(&dev->guard);
	if (error == 0)
		free(domain);
	return error;
}

void
roce_pd_release(struct roce_object *object)
{
	roce_pd_free(container_of(object, struct roce_pd, object));
}

uint32_t
roce_pd_local_key(const struct roce_pd *pd)
{
	return pd->local_key;
}
