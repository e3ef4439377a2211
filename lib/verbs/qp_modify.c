/* SPDX-License-Identifier: BSD-3-Clause */
/* roce_qp_modify(): checks everything, then does what can fail, and only then changes the QP. */
#include <stdlib.h>

#include "common/log.h"
#include "transport/control.h"
#include "verbs/check.h"
#include "verbs/qp.h"
#include "wire/gid.h"

#define MAX_TIMER_CODE 31
#define MAX_RETRIES 7
#define QP_ACCESS_FLAGS                                                              \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | \
	 IBV_ACCESS_REMOTE_ATOMIC)

/* What the QP will have if the call succeeds. Memory that is NULL is not replaced. */
struct change {
	struct roce_qp_params params;
	struct roce_ring sq;
	struct roce_ring rq;
};

static int
check_state(const struct roce_qp *qp, const struct ibv_qp_attr *attr, unsigned int mask,
	    enum ibv_qp_state next)
{
	/* Linux's rules have no place for resizing, which we allow in every state. */
	if (mask == IBV_QP_CAP)
		return 0;
	if ((mask & IBV_QP_ALT_PATH) ||
	    ((mask & IBV_QP_PATH_MIG_STATE) && attr->path_mig_state != IBV_MIG_MIGRATED))
		return ROCE_REFUSE(EOPNOTSUPP, "alternate paths are not offered");
	if (roce_qp_check_transition(qp->type, qp->state, next, mask & ~IBV_QP_CAP) < 0)
		return -EINVAL;
	if ((mask & IBV_QP_CUR_STATE) && attr->cur_qp_state != qp->state)
		return ROCE_REFUSE(EINVAL, "cur_qp_state is %u, but the QP is in state %u",
				   attr->cur_qp_state, qp->state);
	if (qp->state == IBV_QPS_SQD && next == IBV_QPS_SQD && qp->requester.draining &&
	    (mask & ~(IBV_QP_STATE | IBV_QP_CAP)))
		return ROCE_REFUSE(EBUSY, "the send queue has not drained yet");
	if ((mask & IBV_QP_MAX_DEST_RD_ATOMIC) &&
	    qp->responder.answer_owed != qp->responder.answer_head)
		return ROCE_REFUSE(EBUSY,
				   "max_dest_rd_atomic cannot change while an answer is owed");
	return 0;
}

static int
check_ranges(const struct roce_qp *qp, const struct ibv_qp_attr *attr, unsigned int mask)
{
#define RANGE(bit, field, min, max)                \
	{                                          \
		bit, #field, attr->field, min, max \
	}
	const struct {
		unsigned int bit;
		const char *name;
		uint32_t value, min, max;
	} ranges[] = {
		RANGE(IBV_QP_PKEY_INDEX, pkey_index, 0, 0),
		RANGE(IBV_QP_PORT, port_num, ROCE_PORT_NUM, ROCE_PORT_NUM),
		RANGE(IBV_QP_PATH_MTU, path_mtu, IBV_MTU_256, IBV_MTU_4096),
		RANGE(IBV_QP_DEST_QPN, dest_qp_num, 0, ROCE_24_BITS),
		RANGE(IBV_QP_TIMEOUT, timeout, 0, MAX_TIMER_CODE),
		RANGE(IBV_QP_MIN_RNR_TIMER, min_rnr_timer, 0, MAX_TIMER_CODE),
		RANGE(IBV_QP_RETRY_CNT, retry_cnt, 0, MAX_RETRIES),
		RANGE(IBV_QP_RNR_RETRY, rnr_retry, 0, MAX_RETRIES),
		RANGE(IBV_QP_MAX_QP_RD_ATOMIC, max_rd_atomic, 0, ROCE_MAX_RD_ATOMIC),
		RANGE(IBV_QP_MAX_DEST_RD_ATOMIC, max_dest_rd_atomic, 0, ROCE_MAX_RD_ATOMIC),
	};
#undef RANGE
	enum ibv_mtu port_mtu = qp->worker->dev->active_mtu;

	for (size_t i = 0; i < RTE_DIM(ranges); i++)
		if ((mask & ranges[i].bit) &&
		    (ranges[i].value < ranges[i].min || ranges[i].value > ranges[i].max))
			return ROCE_REFUSE(EINVAL, "%s is %u, not %u to %u", ranges[i].name,
					   ranges[i].value, ranges[i].min, ranges[i].max);
	if ((mask & IBV_QP_PATH_MTU) && attr->path_mtu > port_mtu)
		return ROCE_REFUSE(EINVAL, "path_mtu is %u bytes, above the port's %u",
				   RTE_BIT32(attr->path_mtu + ROCE_MTU_SHIFT_BIAS),
				   RTE_BIT32(port_mtu + ROCE_MTU_SHIFT_BIAS));
	if ((mask & IBV_QP_QKEY) && qp->type == ROCE_QPT_GSI && attr->qkey != ROCE_GSI_QKEY)
		return ROCE_REFUSE(EINVAL, "qkey is %#x, but a GSI QP's is %#x", attr->qkey,
				   ROCE_GSI_QKEY);
	if ((mask & IBV_QP_AV) && roce_gid_is_multicast(&attr->ah_attr.grh.dgid))
		return ROCE_REFUSE(EINVAL, "dgid is a multicast address, which only UD can use");
	return 0;
}

static void
merge_params(struct roce_qp_params *params, const struct ibv_qp_attr *attr, unsigned int mask)
{
	if (mask & IBV_QP_ACCESS_FLAGS)
		params->access = attr->qp_access_flags & QP_ACCESS_FLAGS;
	if (mask & IBV_QP_QKEY)
		params->qkey = attr->qkey;
	if (mask & IBV_QP_DEST_QPN)
		params->dest_qp_num = attr->dest_qp_num;
	if (mask & IBV_QP_PATH_MTU)
		params->mtu_shift = attr->path_mtu + ROCE_MTU_SHIFT_BIAS;
	if (mask & IBV_QP_TIMEOUT)
		params->timeout = attr->timeout;
	if (mask & IBV_QP_RETRY_CNT)
		params->retry_cnt = attr->retry_cnt;
	if (mask & IBV_QP_RNR_RETRY)
		params->rnr_retry = attr->rnr_retry;
	if (mask & IBV_QP_MIN_RNR_TIMER)
		params->min_rnr_timer = attr->min_rnr_timer;
	if (mask & IBV_QP_RATE_LIMIT)
		params->rate_limit = attr->rate_limit;
	if (mask & IBV_QP_MAX_QP_RD_ATOMIC)
		params->max_rd_atomic = rte_align32pow2(attr->max_rd_atomic);
	if (mask & IBV_QP_MAX_DEST_RD_ATOMIC)
		params->max_dest_rd_atomic = rte_align32pow2(attr->max_dest_rd_atomic);
}

static int
prepare_ring(struct roce_ring *successor, const struct roce_ring *ring, const char *name,
	     uint32_t depth)
{
	int ret = roce_settle_depth(name, &depth);

	if (ret < 0 || depth == ring->depth)
		return ret;
	return roce_ring_init_for(successor, ring, depth);
}

static int
prepare_memory(struct change *change, const struct roce_qp *qp, const struct ibv_qp_attr *attr,
	       unsigned int mask)
{
	int ret;

	if (!(mask & IBV_QP_CAP))
		return 0;
	ret = prepare_ring(&change->sq, &qp->sq, "max_send_wr", attr->cap.max_send_wr);
	if (ret < 0 || roce_qp_srq(qp) != NULL)
		return ret;
	return prepare_ring(&change->rq, &qp->own_rq.ring, "max_recv_wr", attr->cap.max_recv_wr);
}

static int
set_path(struct roce_qp *qp, const struct ibv_ah_attr *attr, uint32_t dest_qp_num)
{
	struct roce_dev *dev = qp->worker->dev;
	int ret;

	roce_guard_lock(&dev->guard);
	ret = roce_path_set(dev, &qp->path, attr, roce_flow_label(qp->qp_num, dest_qp_num));
	roce_guard_unlock(&dev->guard);
	if (ret < 0)
		return ret;
	qp->cold.ah_attr = *attr;
	if (qp->type == ROCE_QPT_RC && (dev->features & ROCE_FEATURE_ECN) &&
	    qp->path.template.net_type != ROCE_NET_V1 && !(attr->grh.traffic_class & ROCE_ECN_MASK))
		roce_template_set_traffic_class(&qp->path.template,
						attr->grh.traffic_class | ROCE_ECN_ECT0);
	return 0;
}

static void
discard(struct change *change)
{
	roce_ring_fini(&change->sq);
	roce_ring_fini(&change->rq);
}

static void
commit(struct roce_qp *qp, struct change *change)
{
	bool new_answers = change->params.max_dest_rd_atomic != qp->params.max_dest_rd_atomic;

	qp->params = change->params;
	if (new_answers)
		roce_transport_forget_answers(qp);
	if (change->sq.entries != NULL)
		roce_ring_replace(&qp->sq, &change->sq);
	if (change->rq.entries != NULL)
		roce_ring_replace(&qp->own_rq.ring, &change->rq);
}

static void
enter_state(struct roce_qp *qp, const struct ibv_qp_attr *attr, unsigned int mask,
	    enum ibv_qp_state next)
{
	switch (next) {
	case IBV_QPS_RESET:
		roce_qp_reset(qp);
		break;
	case IBV_QPS_RTR:
		roce_transport_start_receiving(
			qp, mask & IBV_QP_RQ_PSN ? attr->rq_psn & ROCE_24_BITS : 0);
		break;
	case IBV_QPS_RTS:
		if (qp->state == IBV_QPS_RTR)
			roce_transport_start_sending(qp, attr->sq_psn & ROCE_24_BITS);
		else
			roce_transport_resume(qp);
		break;
	case IBV_QPS_SQD:
		qp->params.notify_drained =
			(mask & IBV_QP_EN_SQD_ASYNC_NOTIFY) && attr->en_sqd_async_notify;
		roce_transport_drain(qp);
		break;
	case IBV_QPS_ERR:
		roce_transport_stop(qp);
		break;
	default:
		qp->state = next;
	}
}

int
roce_qp_modify(struct roce_qp *qp, const struct ibv_qp_attr *attr, unsigned int mask)
{
	enum ibv_qp_state next = mask & IBV_QP_STATE ? attr->qp_state : qp->state;
	struct change change = { .params = qp->params };
	int ret = check_state(qp, attr, mask, next);

	if (ret == 0)
		ret = check_ranges(qp, attr, mask);
	if (ret < 0)
		return ret;
	merge_params(&change.params, attr, mask);
	ret = prepare_memory(&change, qp, attr, mask);
	/* The last step that can fail, so it may change the QP. */
	if (ret == 0 && (mask & IBV_QP_AV))
		ret = set_path(qp, &attr->ah_attr, change.params.dest_qp_num);
	if (ret < 0) {
		discard(&change);
		return ret;
	}
	commit(qp, &change);
	if (next != qp->state)
		ROCE_LOG(DEBUG, "QP %#x goes from %s to %s", qp->qp_num,
			 roce_qp_state_name(qp->state), roce_qp_state_name(next));
	if (next != qp->state || next == IBV_QPS_RTS)
		enter_state(qp, attr, mask, next);
	return 0;
}
