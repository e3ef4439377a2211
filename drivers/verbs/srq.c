/* SPDX-License-Identifier: BSD-3-Clause */
/* Shared receive queues. */

#include "events.h"

static int
make_srq(struct verbs_srq *srq, struct ibv_srq_attr *attr)
{
	const struct roce_srq_conf conf = { .attr = *attr, .user = srq };
	struct ibv_srq_attr actual;

	if (attr->max_wr == 0)
		return ROCE_REFUSE(EINVAL, "the SRQ's max_wr is 0");
	srq->native = roce_srq_create(verbs_pd(srq->ibv.pd)->native, &conf);
	if (srq->native == NULL)
		return -rte_errno;
	roce_srq_query(srq->native, &actual);
	attr->max_wr = actual.max_wr;
	attr->max_sge = actual.max_sge;
	return 0;
}

VERBS_EXPORT struct ibv_srq *
ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *srq_init_attr)
{
	struct verbs_srq *srq;

	VERBS_PASS_FOREIGN(pd->context, ibv_create_srq, pd, srq_init_attr);
	srq = calloc(1, sizeof(*srq));
	if (srq == NULL)
		return NULL;
	srq->ibv = (struct ibv_srq){
		.context = pd->context,
		.srq_context = srq_init_attr->srq_context,
		.pd = pd,
		.mutex = PTHREAD_MUTEX_INITIALIZER,
		.cond = PTHREAD_COND_INITIALIZER,
	};
	VERBS_STAMP(&srq->ibv);
	return verbs_created_in(pd, srq, VERBS_LOCKED_ON(pd, make_srq(srq, &srq_init_attr->attr)));
}

VERBS_EXPORT int
ibv_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *srq_attr, int srq_attr_mask)
{
	VERBS_PASS_FOREIGN(srq->context, ibv_modify_srq, srq, srq_attr, srq_attr_mask);
	return verbs_status(VERBS_LOCKED_ON(
		srq, roce_srq_modify(verbs_srq(srq)->native, srq_attr, srq_attr_mask)));
}

VERBS_EXPORT int
ibv_query_srq(struct ibv_srq *srq, struct ibv_srq_attr *srq_attr)
{
	VERBS_PASS_FOREIGN(srq->context, ibv_query_srq, srq, srq_attr);
	return verbs_status(
		VERBS_LOCKED_ON(srq, (roce_srq_query(verbs_srq(srq)->native, srq_attr), 0)));
}

static int
destroy(struct verbs_srq *srq)
{
	int ret = roce_srq_destroy(srq->native);

	if (ret == 0)
		verbs_events_forget(srq->ibv.context, srq->native);
	return ret;
}

VERBS_EXPORT int
ibv_destroy_srq(struct ibv_srq *srq)
{
	int ret;

	VERBS_PASS_FOREIGN(srq->context, ibv_destroy_srq, srq);
	ret = VERBS_LOCKED_ON(srq, destroy(verbs_srq(srq)));
	if (ret == 0)
		verbs_events_await_acks(&srq->mutex, &srq->cond, &srq->events_completed,
					verbs_srq(srq)->events_taken);
	return verbs_destroyed_in(srq->pd, srq, ret);
}
