/* SPDX-License-Identifier: BSD-3-Clause */
#include "queue/object.h"
#include "common/log.h"

static const char *const kind_names[ROCE_OBJECT_KINDS] = {
	[ROCE_OBJECT_QP] = "qp", [ROCE_OBJECT_SRQ] = "srq", [ROCE_OBJECT_CQ] = "cq",
	[ROCE_OBJECT_AH] = "ah", [ROCE_OBJECT_MW] = "mw",   [ROCE_OBJECT_MR] = "mr",
	[ROCE_OBJECT_PD] = "pd", [ROCE_OBJECT_CTX] = "ctx",
};

const char *
roce_object_kind_name(enum roce_object_kind kind)
{
	return kind_names[kind];
}

int
roce_object_add(struct roce_ctx *ctx, struct roce_object *object, enum roce_object_kind kind)
{
	struct roce_dev *dev = ctx->dev;
	struct roce_object_list *list =
		kind == ROCE_OBJECT_CTX ? &dev->contexts : &ctx->objects[kind];

	if (dev->count[kind] == dev->limit[kind])
		return ROCE_REFUSE(ENOSPC, "the device is at its limit: max_%s is %u",
				   kind_names[kind], dev->limit[kind]);
	dev->count[kind]++;
	*object = (struct roce_object){ .ctx = ctx, .kind = kind };
	LIST_INSERT_HEAD(list, object, link);
	return 0;
}

int
roce_object_remove(struct roce_object *object)
{
	if (object->users != 0)
		return ROCE_REFUSE(EBUSY, "the %s is still in use (users: %u)",
				   kind_names[object->kind], object->users);
	LIST_REMOVE(object, link);
	object->ctx->dev->count[object->kind]--;
	return 0;
}
