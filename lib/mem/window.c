/* SPDX-License-Identifier: BSD-3-Clause */
/* Binding and unbinding memory windows. */

#include "common/log.h"
#include "mem/access.h"
#include "mem/entry.h"

static struct roce_key_list *
bucket_of(const struct roce_keys *keys, const struct roce_qp *qp)
{
	/* Fibonacci hashing. */
	uint64_t hash = (uintptr_t)qp * UINT64_C(0x9e3779b97f4a7c15);

	return &keys->bound[hash >> (64 - ROCE_BOUND_BUCKET_BITS)];
}

void
roce_window_unbind(const struct roce_keys *keys, struct roce_key_entry *window)
{
	if (window->window.region == NULL)
		return;
	roce_key_revoke(keys, window);
	if (window->kind == ROCE_KEY_WINDOW_2)
		LIST_REMOVE(window, window.link);
	window->window.region->region.nb_windows--;
	window->window.region = NULL;
	window->grant.access = 0;
	window->grant.iova = 0;
	window->grant.length = 0;
}

/* Why the window cannot be bound like this, or NULL. */
static const char *
window_objection(const struct roce_key_user *user, const struct roce_key_entry *window,
		 const struct roce_bind *bind)
{
	if (window == NULL ||
	    (window->kind != ROCE_KEY_WINDOW_1 && window->kind != ROCE_KEY_WINDOW_2))
		return "window_key names no window";
	if (window->grant.pd != user->pd)
		return "the window is in another protection domain";
	if (roce_access_check_flags(bind->access) != 0)
		return "bad access flags";
	if (window->kind == ROCE_KEY_WINDOW_1)
		return bind->access & IBV_ACCESS_ZERO_BASED ? "type 1 cannot be zero-based" : NULL;
	if (roce_key_is_valid(window))
		return "type 2 must be invalidated before it is bound again";
	return bind->length == 0 ? "type 2 cannot have length 0" : NULL;
}

/* Why the region cannot carry this window, or NULL. */
static const char *
region_objection(const struct roce_key_user *user, const struct roce_key_entry *region,
		 const struct roce_bind *bind)
{
	if (region == NULL || !roce_key_is_valid(region) || region->grant.pd != user->pd)
		return "region_key is not a valid key of this protection domain";
	if (!(region->grant.access & IBV_ACCESS_MW_BIND))
		return "the region lacks IBV_ACCESS_MW_BIND";
	if (region->grant.access & IBV_ACCESS_ZERO_BASED)
		return "the region is zero-based";
	if ((bind->access & ROCE_ACCESS_REMOTE_CHANGE) &&
	    !(region->grant.access & IBV_ACCESS_LOCAL_WRITE))
		return "remote write and atomics need a region with local write";
	if (!roce_key_check(user, bind->region_key, bind->addr, bind->length, IBV_ACCESS_MW_BIND))
		return "the range is not inside the region";
	return NULL;
}

static void
attach(const struct roce_key_user *user, struct roce_key_entry *window,
       struct roce_key_entry *region, const struct roce_bind *bind)
{
	struct roce_grant *grant = &window->grant;

	grant->access = bind->access & (ROCE_ACCESS_REMOTE | IBV_ACCESS_ZERO_BASED);
	grant->iova = bind->access & IBV_ACCESS_ZERO_BASED ? 0 : bind->addr;
	grant->length = bind->length;
	grant->start = roce_grant_at(&region->grant, bind->addr);
	grant->layout = region->grant.layout;
	if (window->kind == ROCE_KEY_WINDOW_2) {
		grant->qp = user->qp;
		LIST_INSERT_HEAD(bucket_of(user->keys, user->qp), window, window.link);
	}
	window->window.region = region;
	region->region.nb_windows++;
	roce_key_publish(window, bind->window_key);
}

enum ibv_wc_status
roce_key_bind(const struct roce_key_user *user, const struct roce_bind *bind)
{
	struct roce_key_entry *window = roce_key_find_slot(user->keys, bind->window_key);
	struct roce_key_entry *region = roce_key_find(user->keys, bind->region_key);
	const char *objection = window_objection(user, window, bind);

	if (objection == NULL && bind->length != 0)
		objection = region_objection(user, region, bind);
	if (objection != NULL) {
		roce_log_refusal(EINVAL, "cannot bind window %#x: %s", bind->window_key, objection);
		return IBV_WC_MW_BIND_ERR;
	}
	roce_window_unbind(user->keys, window);
	if (bind->length != 0)
		attach(user, window, region, bind);
	else
		window->key = bind->window_key;
	return IBV_WC_SUCCESS;
}

void
roce_key_forget_qp(const struct roce_key_user *user)
{
	struct roce_key_entry *window, *next;

	for (window = LIST_FIRST(bucket_of(user->keys, user->qp)); window != NULL; window = next) {
		next = LIST_NEXT(window, window.link);
		if (window->grant.qp == user->qp)
			roce_window_unbind(user->keys, window);
	}
}
