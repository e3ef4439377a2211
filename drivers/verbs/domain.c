/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Protection, thread and parent domains. A thread domain lets a device drop locks, which this one
 * keeps, so a parent domain is another name for its protection domain.
 */

#include "objects.h"

VERBS_EXPORT struct ibv_pd *
ibv_alloc_pd(struct ibv_context *context)
{
	struct verbs_pd *pd;

	VERBS_PASS_FOREIGN(context, ibv_alloc_pd, context);
	pd = calloc(1, sizeof(*pd));
	if (pd == NULL)
		return NULL;
	pd->ibv.context = context;
	VERBS_STAMP(&pd->ibv);
	return verbs_created(
		pd, VERBS_LOCKED(context, VERBS_MAKE(pd->native,
						     roce_pd_alloc(verbs_ctx(context)->native))));
}

static int
free_pd(struct verbs_pd *pd)
{
	if (pd->users != 0)
		return ROCE_REFUSE(EBUSY, "%u objects still use the domain", pd->users);
	if (pd->protection == NULL)
		return roce_pd_free(pd->native);
	pd->protection->users--;
	if (pd->thread != NULL)
		pd->thread->parents--;
	return 0;
}

VERBS_EXPORT int
ibv_dealloc_pd(struct ibv_pd *pd)
{
	VERBS_PASS_FOREIGN(pd->context, ibv_dealloc_pd, pd);
	return verbs_destroyed(pd, VERBS_LOCKED_ON(pd, free_pd(verbs_pd(pd))));
}

static struct ibv_td *
alloc_td(struct ibv_context *context, struct ibv_td_init_attr *attr)
{
	struct verbs_td *td;

	if (attr->comp_mask != 0)
		return verbs_fail(ROCE_REFUSE(EINVAL, "the thread domain's comp_mask is not 0"));
	td = calloc(1, sizeof(*td));
	if (td == NULL)
		return NULL;
	td->ibv.context = context;
	return verbs_created(td, verbs_check_context(context));
}

static int
check_no_parents(uint32_t parents)
{
	return parents == 0 ? 0 : ROCE_REFUSE(EBUSY, "%u parent domains still use it", parents);
}

static int
dealloc_td(struct ibv_td *td)
{
	return verbs_destroyed(td,
			       VERBS_LOCKED(td->context, check_no_parents(verbs_td(td)->parents)));
}

static int
make_parent(struct verbs_pd *parent, const struct ibv_parent_domain_init_attr *attr)
{
	const struct ibv_context *context = parent->ibv.context;

	if (attr->comp_mask & ~IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT)
		return ROCE_REFUSE(EOPNOTSUPP, "a parent domain takes no allocators");
	if (attr->pd == NULL || attr->pd->context != context ||
	    (attr->td != NULL && attr->td->context != context))
		return ROCE_REFUSE(EINVAL,
				   "a parent domain needs a pd, and any td, of its context");
	if (VERBS_CHECK(attr->pd) != 0)
		return -ENOENT;
	parent->protection = verbs_pd(attr->pd);
	parent->protection->users++;
	parent->native = parent->protection->native;
	parent->thread = verbs_td(attr->td);
	if (parent->thread != NULL)
		parent->thread->parents++;
	return 0;
}

static struct ibv_pd *
alloc_parent_domain(struct ibv_context *context, struct ibv_parent_domain_init_attr *attr)
{
	struct verbs_pd *parent = calloc(1, sizeof(*parent));

	if (parent == NULL)
		return NULL;
	parent->ibv.context = context;
	VERBS_STAMP(&parent->ibv);
	return verbs_created(parent, VERBS_LOCKED(context, make_parent(parent, attr)));
}

void
verbs_domain_ops(struct verbs_context *context)
{
	context->alloc_td = alloc_td;
	context->dealloc_td = dealloc_td;
	context->alloc_parent_domain = alloc_parent_domain;
}
