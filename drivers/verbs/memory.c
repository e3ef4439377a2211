/* SPDX-License-Identifier: BSD-3-Clause */
/* Regions and windows. */

#include "objects.h"

/* With no `conf`, the region is a null one. */
static int
make_region(struct verbs_mr *mr, const struct roce_mr_conf *conf)
{
	struct roce_pd *pd = verbs_pd(mr->ibv.pd)->native;

	mr->native = conf != NULL ? roce_mr_create(pd, conf) : roce_mr_alloc_null(pd);
	if (mr->native == NULL)
		return -rte_errno;
	mr->ibv.lkey = roce_mr_key(mr->native);
	mr->ibv.rkey = mr->ibv.lkey;
	return 0;
}

static struct ibv_mr *
create_region(struct ibv_pd *pd, const struct roce_mr_conf *conf)
{
	struct verbs_mr *mr = calloc(1, sizeof(*mr));

	if (mr == NULL)
		return NULL;
	mr->ibv = (struct ibv_mr){
		.context = pd->context,
		.pd = pd,
		.addr = conf != NULL ? conf->addr : NULL,
		.length = conf != NULL ? conf->length : SIZE_MAX,
	};
	VERBS_STAMP(&mr->ibv);
	return verbs_created_in(pd, mr, VERBS_LOCKED_ON(pd, make_region(mr, conf)));
}

static struct roce_mr_conf
region_conf(void *addr, size_t length, uint64_t iova, unsigned int access)
{
	return (struct roce_mr_conf){
		.addr = addr,
		.length = length,
		.iova = access & IBV_ACCESS_ZERO_BASED ? 0 : iova,
		.access = access & ~IBV_ACCESS_OPTIONAL_RANGE,
	};
}

VERBS_EXPORT struct ibv_mr *
ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova, unsigned int access)
{
	const struct roce_mr_conf conf = region_conf(addr, length, iova, access);

	VERBS_PASS_FOREIGN(pd->context, ibv_reg_mr_iova2, pd, addr, length, iova, access);
	return create_region(pd, &conf);
}

VERBS_EXPORT struct ibv_mr *
ibv_reg_mr_iova(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova, int access)
{
	return ibv_reg_mr_iova2(pd, addr, length, iova, access);
}

VERBS_EXPORT struct ibv_mr *
ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
	return ibv_reg_mr_iova2(pd, addr, length, (uintptr_t)addr, access);
}

static struct ibv_mr *
alloc_null_mr(struct ibv_pd *pd)
{
	return create_region(pd, NULL);
}

VERBS_EXPORT int
ibv_rereg_mr(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length, int access)
{
	const struct roce_mr_conf conf = region_conf(addr, length, (uintptr_t)addr, access);
	bool moves = flags & IBV_REREG_MR_CHANGE_TRANSLATION;
	bool new_pd = flags & IBV_REREG_MR_CHANGE_PD;
	int ret;

	VERBS_PASS_FOREIGN(mr->context, ibv_rereg_mr, mr, flags, pd, addr, length, access);
	if ((flags & ~IBV_REREG_MR_FLAGS_SUPPORTED) || (moves && (addr == NULL || length == 0)) ||
	    (new_pd && (pd == NULL || pd->context != mr->context)) ||
	    (access != 0 && (flags & IBV_REREG_MR_CHANGE_ACCESS) == 0)) {
		verbs_status(ROCE_REFUSE(
			EINVAL, "ibv_rereg_mr: flags 0x%x do not fit the arguments", flags));
		return IBV_REREG_MR_ERR_INPUT;
	}
	ret = VERBS_LOCKED_ON(mr, roce_mr_rereg(verbs_mr(mr)->native, flags,
						new_pd ? verbs_pd(pd)->native : NULL, &conf));
	if (verbs_status(ret) != 0)
		return IBV_REREG_MR_ERR_CMD;
	if (new_pd) {
		verbs_pd(pd)->users++;
		verbs_pd(mr->pd)->users--;
		mr->pd = pd;
	}
	if (moves) {
		mr->addr = addr;
		mr->length = length;
	}
	return 0;
}

VERBS_EXPORT int
ibv_dereg_mr(struct ibv_mr *mr)
{
	VERBS_PASS_FOREIGN(mr->context, ibv_dereg_mr, mr);
	return verbs_destroyed_in(mr->pd, mr,
				  VERBS_LOCKED_ON(mr, roce_mr_dereg(verbs_mr(mr)->native)));
}

static int
make_window(struct verbs_mw *mw)
{
	mw->native = roce_mw_alloc(verbs_pd(mw->ibv.pd)->native, mw->ibv.type);
	if (mw->native == NULL)
		return -rte_errno;
	mw->ibv.rkey = roce_mw_key(mw->native);
	return 0;
}

static struct ibv_mw *
alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type)
{
	struct verbs_mw *mw = calloc(1, sizeof(*mw));

	if (mw == NULL)
		return NULL;
	mw->ibv = (struct ibv_mw){ .context = pd->context, .pd = pd, .type = type };
	VERBS_STAMP(&mw->ibv);
	return verbs_created_in(pd, mw, VERBS_LOCKED_ON(pd, make_window(mw)));
}

static int
dealloc_mw(struct ibv_mw *mw)
{
	return verbs_destroyed_in(mw->pd, mw,
				  VERBS_LOCKED_ON(mw, (roce_mw_free(verbs_mw(mw)->native), 0)));
}

void
verbs_memory_ops(struct verbs_context *context)
{
	context->alloc_null_mr = alloc_null_mr;
	context->context.ops.alloc_mw = alloc_mw;
	context->context.ops.dealloc_mw = dealloc_mw;
}
