/* SPDX-License-Identifier: BSD-3-Clause */
/* Creating, arming and destroying completion queues. */

#include "events.h"
#include "progress.h"

#define WC_FIELDS \
	(IBV_WC_STANDARD_FLAGS | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP | IBV_WC_EX_WITH_CVLAN)

static int
check_attr(const struct ibv_context *context, const struct ibv_cq_init_attr_ex *attr)
{
	if (attr->cqe == 0)
		return ROCE_REFUSE(EINVAL, "the CQ's cqe is 0");
	if (attr->comp_vector >= (uint32_t)context->num_comp_vectors)
		return ROCE_REFUSE(EINVAL, "comp_vector is %u, not 0", attr->comp_vector);
	if (attr->channel != NULL && attr->channel->context->device != verbs_device)
		return ROCE_REFUSE(EINVAL, "the completion channel is another device's");
	if ((attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_PD) && attr->parent_domain != NULL &&
	    attr->parent_domain->context != context)
		return ROCE_REFUSE(EINVAL, "the parent domain is another context's");
	if (attr->wc_flags & ~(uint64_t)WC_FIELDS)
		return ROCE_REFUSE(EOPNOTSUPP, "wc_flags 0x%" PRIx64 " are not offered",
				   attr->wc_flags & ~(uint64_t)WC_FIELDS);
	if ((attr->comp_mask & ~(IBV_CQ_INIT_ATTR_MASK_FLAGS | IBV_CQ_INIT_ATTR_MASK_PD)) ||
	    ((attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS) &&
	     (attr->flags & ~IBV_CREATE_CQ_ATTR_SINGLE_THREADED)))
		return ROCE_REFUSE(EOPNOTSUPP,
				   "a CQ cannot ignore overruns, nor take unknown options");
	return 0;
}

static int
make_cq(struct verbs_cq *cq, const struct ibv_cq_init_attr_ex *attr)
{
	const struct roce_cq_conf conf = { .depth = attr->cqe, .extended = true, .user = cq };
	int ret = check_attr(cq->ibv.context, attr);

	if (ret == 0)
		ret = VERBS_MAKE(cq->native,
				 roce_cq_create(verbs_ctx(cq->ibv.context)->native, &conf));
	if (ret < 0)
		return ret;
	cq->ibv.cqe = (int)roce_cq_depth(cq->native);
	if (attr->channel != NULL)
		attr->channel->refcnt++;
	return 0;
}

static struct ibv_cq_ex *
create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
	struct verbs_cq *cq = calloc(1, sizeof(*cq));

	if (cq == NULL)
		return NULL;
	cq->ibv = (struct ibv_cq){
		.context = context,
		.channel = attr->channel,
		.cq_context = attr->cq_context,
		.mutex = PTHREAD_MUTEX_INITIALIZER,
		.cond = PTHREAD_COND_INITIALIZER,
	};
	pthread_mutex_init(&cq->poll_lock, NULL);
	verbs_cq_poll_ops(&cq->ex);
	VERBS_STAMP(&cq->ibv);
	if (attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_PD)
		cq->parent_domain = attr->parent_domain;
	return verbs_created_in(cq->parent_domain, cq, VERBS_LOCKED(context, make_cq(cq, attr)));
}

VERBS_EXPORT struct ibv_cq *
ibv_create_cq(struct ibv_context *context, int cqe, void *cq_context,
	      struct ibv_comp_channel *channel, int comp_vector)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = cqe,
		.cq_context = cq_context,
		.channel = channel,
		.comp_vector = comp_vector,
	};

	VERBS_PASS_FOREIGN(context, ibv_create_cq, context, cqe, cq_context, channel, comp_vector);
	return ibv_cq_ex_to_cq(create_cq_ex(context, &attr));
}

static int
resize(struct verbs_cq *cq, uint32_t depth)
{
	int ret = roce_cq_resize(cq->native, depth);

	cq->ibv.cqe = (int)roce_cq_depth(cq->native);
	return ret;
}

VERBS_EXPORT int
ibv_resize_cq(struct ibv_cq *cq, int cqe)
{
	VERBS_PASS_FOREIGN(cq->context, ibv_resize_cq, cq, cqe);
	return verbs_status(VERBS_LOCKED_ON(cq, resize(verbs_cq(cq), cqe)));
}

static int
destroy(struct verbs_cq *cq)
{
	int ret = roce_cq_destroy(cq->native);

	if (ret < 0)
		return ret;
	verbs_events_forget(cq->ibv.context, cq->native);
	if (cq->ibv.channel != NULL)
		verbs_channel_remove(cq);
	return 0;
}

VERBS_EXPORT int
ibv_destroy_cq(struct ibv_cq *cq)
{
	int ret;

	VERBS_PASS_FOREIGN(cq->context, ibv_destroy_cq, cq);
	ret = VERBS_LOCKED_ON(cq, destroy(verbs_cq(cq)));
	if (ret == 0) {
		verbs_events_await_acks(&cq->mutex, &cq->cond, &cq->comp_events_completed,
					verbs_cq(cq)->notifications_taken);
		verbs_events_await_acks(&cq->mutex, &cq->cond, &cq->async_events_completed,
					verbs_cq(cq)->events_taken);
	}
	return verbs_destroyed_in(verbs_cq(cq)->parent_domain, cq, ret);
}

static int
req_notify_cq(struct ibv_cq *cq, int solicited_only)
{
	int ret = VERBS_CHECK(cq) != 0 ? -ENOENT : verbs_enter_context(cq->context);

	if (ret < 0)
		return verbs_status(ret);
	roce_cq_arm(verbs_cq(cq)->native,
		    solicited_only ? ROCE_CQ_ARM_SOLICITED : ROCE_CQ_ARM_NEXT);
	verbs_progress_hand_over();
	verbs_leave();
	return 0;
}

void
verbs_cq_ops(struct verbs_context *context)
{
	context->create_cq_ex = create_cq_ex;
	context->context.ops.poll_cq = verbs_poll_cq;
	context->context.ops.req_notify_cq = req_notify_cq;
}
