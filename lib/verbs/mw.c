/* SPDX-License-Identifier: BSD-3-Clause */
#include "common/alloc.h"
#include "verbs/destroy.h"
#include "verbs/keyed.h"

struct roce_mw {
	struct roce_keyed keyed;
};

struct roce_mw *
roce_mw_alloc(struct roce_pd *pd, enum ibv_mw_type type)
{
	struct roce_mw *mw;

	if (type != IBV_MW_TYPE_1 && type != IBV_MW_TYPE_2)
		return ROCE_REFUSE_NULL(EINVAL, "type: a window is of type 1 or 2, not %d", type);
	mw = roce_zalloc(sizeof(*mw), "a memory window");
	if (mw == NULL)
		return NULL;
	mw->keyed.entry.kind = type == IBV_MW_TYPE_1 ? ROCE_KEY_WINDOW_1 : ROCE_KEY_WINDOW_2;
	if (roce_keyed_add(&mw->keyed, pd, ROCE_OBJECT_MW, 0) != 0) {
		free(mw);
		return NULL;
	}
	return mw;
}

void
roce_mw_free(struct roce_mw *mw)
{
	struct roce_dev *dev = roce_keyed_dev(&mw->keyed);

	roce_guard_lock(&dev->guard);
	roce_window_unbind(&dev->keys, &mw->keyed.entry);
	roce_keyed_remove(&mw->keyed);
	roce_guard_unlock(&dev->guard);
	free(mw);
}

void
roce_mw_release(struct roce_object *object)
{
	roce_mw_free(container_of(object, struct roce_mw, keyed.object));
}

uint32_t
roce_mw_key(const struct roce_mw *mw)
{
	return mw->keyed.entry.key;
}
