/* SPDX-License-Identifier: BSD-3-Clause */
/* What a connection means for its QP. */

#include "cm/cm.h"

#define MAX_RETRIES 7
#define MAX_TIMER 31
#define MAX_SL 15

uint8_t
roce_cm_agree_depth(unsigned int ours, unsigned int theirs)
{
	/* Peers round a depth up, so any other would overrun the smaller end. */
	return rte_align32prevpow2(RTE_MIN(ours, theirs));
}

int
roce_cm_check_param(const struct roce_cm_param *param, unsigned int max_private)
{
	const struct roce_cm_terms *terms = param->terms;

	if (param->private_len > max_private)
		return ROCE_REFUSE(EINVAL,
				   "cm: private_len %u exceeds the %u bytes of this message",
				   param->private_len, max_private);
	if (param->private_len != 0 && param->private_data == NULL)
		return ROCE_REFUSE(EINVAL, "cm: private_len is %u, but private_data is NULL",
				   param->private_len);
	if (terms == NULL)
		return 0;
	if (terms->responder_resources > ROCE_MAX_RD_ATOMIC ||
	    terms->initiator_depth > ROCE_MAX_RD_ATOMIC)
		return ROCE_REFUSE(EINVAL,
				   "cm: responder_resources and initiator_depth go up to %u",
				   ROCE_MAX_RD_ATOMIC);
	if (terms->retry_count > MAX_RETRIES || terms->rnr_retry_count > MAX_RETRIES)
		return ROCE_REFUSE(EINVAL, "cm: retry_count and rnr_retry_count go up to %u",
				   MAX_RETRIES);
	if (terms->ack_timeout > MAX_TIMER || terms->min_rnr_timer > MAX_TIMER ||
	    terms->sl > MAX_SL)
		return ROCE_REFUSE(EINVAL,
				   "cm: ack_timeout and min_rnr_timer go up to %u, and sl to %u",
				   MAX_TIMER, MAX_SL);
	return 0;
}

/* By number, since the caller may have destroyed a QP that it lent. */
struct roce_qp *
roce_cm_qp(const struct roce_cm_id *id)
{
	return id->manages_qp ? roce_qp_find(id->cm->worker, id->qp_num) : NULL;
}

static int
attr_for_rtr(const struct roce_cm_id *id, struct ibv_qp_attr *attr)
{
	const struct roce_cm_info *info = &id->info;
	int mask = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;

	attr->ah_attr = info->ah_attr;
	attr->path_mtu = info->terms.path_mtu;
	attr->dest_qp_num = info->remote_qp_num;
	attr->rq_psn = id->rq_psn;
	attr->max_dest_rd_atomic = info->terms.responder_resources;
	attr->min_rnr_timer = info->terms.min_rnr_timer;
	return info->qp_type == ROCE_QPT_RC
		       ? mask | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER
		       : mask;
}

static int
attr_for_rts(const struct roce_cm_id *id, struct ibv_qp_attr *attr)
{
	const struct roce_cm_terms *terms = &id->info.terms;

	attr->sq_psn = id->sq_psn;
	attr->timeout = terms->ack_timeout;
	attr->retry_cnt = terms->retry_count;
	attr->rnr_retry = terms->rnr_retry_count;
	attr->max_rd_atomic = terms->initiator_depth;
	if (id->info.qp_type != ROCE_QPT_RC)
		return IBV_QP_SQ_PSN;
	return IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
	       IBV_QP_MAX_QP_RD_ATOMIC;
}

int
roce_cm_qp_attr(const struct roce_cm_id *id, enum ibv_qp_state state, struct ibv_qp_attr *attr)
{
	*attr = (struct ibv_qp_attr){ .qp_state = state, .port_num = ROCE_PORT_NUM };
	if (id->info.qp_type == ROCE_QPT_UD || id->state == CM_LISTENING)
		return ROCE_REFUSE(EINVAL, "cm: only a connection has QP attributes");
	if (state == IBV_QPS_INIT) {
		attr->qp_access_flags = IBV_ACCESS_REMOTE_WRITE;
		if (id->info.terms.responder_resources != 0)
			attr->qp_access_flags |= IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;
		return IBV_QP_STATE | IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX | IBV_QP_PORT;
	}
	if (state != IBV_QPS_RTR && state != IBV_QPS_RTS)
		return ROCE_REFUSE(EINVAL, "cm: state %u is not INIT, RTR or RTS", state);
	if (id->state < CM_REQ_RECEIVED || id->state > CM_ESTABLISHED)
		return ROCE_REFUSE(ENOTCONN, "cm: the ID has no peer's QP to connect to");
	return IBV_QP_STATE |
	       (state == IBV_QPS_RTR ? attr_for_rtr(id, attr) : attr_for_rts(id, attr));
}

static int
move_qp(const struct roce_cm_id *id, struct roce_qp *qp, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr;
	int mask = roce_cm_qp_attr(id, state, &attr);

	return mask < 0 ? mask : roce_qp_modify(qp, &attr, mask);
}

static int
manage_qp(struct roce_cm_id *id, struct roce_qp *qp)
{
	if (qp->worker != id->cm->worker)
		return ROCE_REFUSE(EINVAL,
				   "cm: a managed QP must be on worker 0; give qp_num for others");
	if (qp->transport == ROCE_UD)
		return ROCE_REFUSE(EINVAL, "cm: only an RC or UC QP can be connected");
	if (qp->state != IBV_QPS_RESET && qp->state != IBV_QPS_INIT)
		return ROCE_REFUSE(EINVAL, "cm: a managed QP must be in RESET or INIT");
	return move_qp(id, qp, IBV_QPS_INIT);
}

int
roce_cm_adopt_qp(struct roce_cm_id *id, const struct roce_cm_param *param, enum roce_qp_type *type,
		 bool *srq)
{
	struct roce_qp *qp = param->qp;
	int error;

	if ((param->pd != NULL) + (qp != NULL) + (param->qp_num != 0) != 1)
		return ROCE_REFUSE(EINVAL, "cm: give exactly one of pd, qp and qp_num");
	if (param->qp_num != 0) {
		*type = param->qp_type != 0 ? param->qp_type : ROCE_QPT_RC;
		*srq = param->srq;
		if (param->qp_num > ROCE_24_BITS || (*type != ROCE_QPT_RC && *type != ROCE_QPT_UC))
			return ROCE_REFUSE(EINVAL,
					   "cm: qp_num must have 24 bits, and qp_type be RC or UC");
		id->qp_num = param->qp_num;
		return 0;
	}
	if (qp == NULL && param->qp_conf == NULL)
		return ROCE_REFUSE(EINVAL, "cm: pd needs qp_conf");
	if (qp == NULL)
		qp = roce_qp_create(param->pd, param->qp_conf);
	if (qp == NULL)
		return -rte_errno;
	error = manage_qp(id, qp);
	if (error != 0) {
		if (param->qp == NULL)
			roce_qp_destroy(qp);
		return error;
	}
	id->qp_num = qp->qp_num;
	id->manages_qp = true;
	id->owns_qp = param->qp == NULL;
	*type = qp->type;
	*srq = roce_qp_srq(qp) != NULL;
	return 0;
}

/* INIT comes again because the rights follow the depths, which have only now been agreed. */
int
roce_cm_start_qp(struct roce_cm_id *id)
{
	struct roce_qp *qp = roce_cm_qp(id);
	int error = 0;

	if (id->manages_qp && qp == NULL)
		return ROCE_REFUSE(ENOENT, "cm: QP 0x%x was destroyed while it was connecting",
				   id->qp_num);
	for (int state = IBV_QPS_INIT; qp != NULL && error == 0 && state <= IBV_QPS_RTS; state++)
		error = move_qp(id, qp, state);
	return error;
}

void
roce_cm_stop_qp(struct roce_cm_id *id)
{
	struct roce_qp *qp = roce_cm_qp(id);

	if (qp != NULL && qp->state != IBV_QPS_RESET)
		roce_qp_modify(qp, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_ERR }, IBV_QP_STATE);
}

void
roce_cm_drop_qp(struct roce_cm_id *id)
{
	struct roce_qp *qp = roce_cm_qp(id);

	if (qp != NULL && id->owns_qp)
		roce_qp_destroy(qp);
	id->manages_qp = false;
}

bool
roce_cm_qp_has_received(const struct roce_cm_id *id)
{
	const struct roce_qp *qp = roce_cm_qp(id);

	return qp != NULL && qp->state != IBV_QPS_RESET && qp->responder.expected_psn != id->rq_psn;
}
