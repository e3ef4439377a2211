/* SPDX-License-Identifier: BSD-3-Clause */
/* The end that accepts: REQ in, REP out, RTU in. */

#include "cm/cm.h"

void
roce_cm_answer_mra(struct roce_cm_id *id, enum roce_cm_subject subject)
{
	struct roce_mad mad;

	roce_mad_start(&mad, CM_MRA, id->transaction, id->comm_id, id->remote_comm_id);
	roce_mad_set(&mad, MRA_SUBJECT, subject);
	roce_mad_set(&mad, MRA_TIMEOUT, CM_MAX_TIMEOUT);
	roce_cm_answer(id->cm, &mad);
}

static void
read_req(struct roce_cm_id *id, const struct roce_mad *mad)
{
	struct roce_cm_info *info = &id->info;
	struct roce_cm_terms *terms = &info->terms;
	uint64_t timeout = RTE_MAX(roce_mad_get(mad, REQ_LOCAL_TIMEOUT), (uint64_t)CM_MIN_TIMEOUT);

	id->sq_psn = roce_mad_get(mad, REQ_PSN);
	/* The peer says how long to wait for it, but cannot hold a place longer than we would. */
	id->sending.timeout = RTE_MIN(timeout, (uint64_t)id->sending.timeout);
	id->sending.max_retries = roce_mad_get(mad, REQ_MAX_RETRIES);
	info->qp_type =
		roce_mad_get(mad, REQ_TRANSPORT) == CM_TRANSPORT_UC ? ROCE_QPT_UC : ROCE_QPT_RC;
	info->remote_qp_num = roce_mad_get(mad, REQ_QPN);
	info->remote_srq = roce_mad_get(mad, REQ_SRQ);
	terms->responder_resources =
		RTE_MIN(roce_mad_get(mad, REQ_INITIATOR_DEPTH), (uint64_t)ROCE_MAX_RD_ATOMIC);
	terms->initiator_depth =
		roce_cm_agree_depth(ROCE_MAX_RD_ATOMIC, roce_mad_get(mad, REQ_RESPONDER_RESOURCES));
	terms->retry_count = roce_mad_get(mad, REQ_RETRY_COUNT);
	terms->rnr_retry_count = roce_mad_get(mad, REQ_RNR_RETRY_COUNT);
	terms->ack_timeout = roce_mad_get(mad, REQ_ACK_TIMEOUT);
	terms->path_mtu = (enum ibv_mtu)roce_mad_get(mad, REQ_MTU);
	terms->traffic_class = roce_mad_get(mad, REQ_TRAFFIC_CLASS);
	terms->sl = roce_mad_get(mad, REQ_SL);
	info->ah_attr.sl = terms->sl;
	info->ah_attr.grh.traffic_class = terms->traffic_class;
	info->ah_attr.grh.flow_label = roce_mad_get(mad, REQ_FLOW_LABEL);
	info->ah_attr.grh.hop_limit = roce_mad_get(mad, REQ_HOP_LIMIT);
}

/* A REP that was lost has its own timer. */
static void
on_duplicate_req(struct roce_cm *cm, const struct roce_cm_peer *peer)
{
	cm->stats.duplicates++;
	if (roce_timer_armed(&peer->timewait))
		roce_cm_answer_rej(cm, CM_ABOUT_REQ, ROCE_CM_REJ_STALE);
	else if (peer->id->state == CM_REQ_RECEIVED)
		roce_cm_answer_mra(peer->id, CM_ABOUT_REQ);
}

/* Returns why to reject the request, or 0. */
static enum roce_cm_reason
take_req(struct roce_cm *cm, uint64_t guid)
{
	const struct roce_mad *mad = &cm->arrival.mad;
	uint32_t qp_num = roce_mad_get(mad, REQ_QPN);
	uint64_t mtu = roce_mad_get(mad, REQ_MTU);
	enum roce_cm_reason reason;
	struct roce_cm_id *id;

	if (roce_cm_evict_stale(cm, guid, qp_num))
		return ROCE_CM_REJ_STALE;
	if (roce_mad_get(mad, REQ_TRANSPORT) > CM_TRANSPORT_UC)
		return ROCE_CM_REJ_TRANSPORT;
	if (mtu < IBV_MTU_256 || mtu > cm->dev->active_mtu)
		return ROCE_CM_REJ_MTU;
	id = roce_cm_admit(cm, false, &reason);
	if (id == NULL)
		return reason;
	read_req(id, mad);
	if (roce_cm_set_path(id) != 0 || !roce_cm_peer_add(id, guid, qp_num)) {
		roce_cm_id_free(id);
		return ROCE_CM_REJ_NO_RESOURCES;
	}
	id->state = CM_REQ_RECEIVED;
	roce_cm_raise(id, ROCE_CM_REQUEST, 0, REQ_PRIVATE_AT + sizeof(struct roce_cm_ip_header));
	return 0;
}

bool
roce_cm_on_req(struct roce_cm *cm)
{
	uint64_t guid = roce_mad_get(&cm->arrival.mad, REQ_GUID);
	const struct roce_cm_peer *peer =
		roce_cm_peer_by_id(cm, guid, roce_mad_get(&cm->arrival.mad, CM_LOCAL_ID));
	enum roce_cm_reason reason;

	if (peer != NULL)
		on_duplicate_req(cm, peer);
	else if ((reason = take_req(cm, guid)) != 0)
		roce_cm_answer_rej(cm, CM_ABOUT_REQ, reason);
	return true;
}

static int
ready_qp(struct roce_cm_id *id, const struct roce_cm_param *param, bool *srq)
{
	enum roce_qp_type type;
	int error = roce_cm_adopt_qp(id, param, &type, srq);

	if (error != 0)
		return error;
	if (type != id->info.qp_type)
		error = ROCE_REFUSE(EINVAL, "cm: the request is for %s QP",
				    type == ROCE_QPT_UC ? "an RC" : "a UC");
	else
		error = roce_cm_start_qp(id);
	if (error != 0)
		roce_cm_drop_qp(id);
	return error;
}

int
roce_cm_accept(struct roce_cm_id *id, const struct roce_cm_param *param)
{
	static const struct roce_cm_terms defaults = ROCE_CM_DEFAULT_TERMS;
	const struct roce_cm_terms *offer = param->terms != NULL ? param->terms : &defaults;
	struct roce_cm_terms *terms = &id->info.terms, asked = *terms;
	struct roce_mad *mad = &id->sending.mad;
	bool srq;
	int error;

	roce_cm_tick(id->cm);
	if (id->listener != NULL)
		id->listener->has_accepted = true;
	if (id->state == CM_LOOKUP_RECEIVED)
		return roce_cm_accept_lookup(id, param);
	if (id->state != CM_REQ_RECEIVED)
		return ROCE_REFUSE(EINVAL, "cm: the ID has no request to accept");
	error = roce_cm_check_param(param, ROCE_CM_ACCEPT_DATA);
	if (error != 0)
		return error;
	terms->responder_resources = roce_cm_agree_depth(
		offer->responder_resources, rte_align32pow2(asked.responder_resources));
	terms->initiator_depth = roce_cm_agree_depth(offer->initiator_depth, asked.initiator_depth);
	terms->min_rnr_timer = offer->min_rnr_timer;
	error = ready_qp(id, param, &srq);
	if (error != 0) {
		*terms = asked;
		return error;
	}
	if (param->user != NULL)
		id->user = param->user;

	roce_mad_start(mad, CM_REP, id->transaction, id->comm_id, id->remote_comm_id);
	roce_mad_set(mad, REP_GUID, id->cm->guid);
	roce_mad_set(mad, REP_QPN, id->qp_num);
	roce_mad_set(mad, REP_PSN, id->rq_psn);
	roce_mad_set(mad, REP_SRQ, srq);
	roce_mad_set(mad, REP_RESPONDER_RESOURCES, terms->responder_resources);
	roce_mad_set(mad, REP_INITIATOR_DEPTH, terms->initiator_depth);
	roce_mad_set(mad, REP_RNR_RETRY_COUNT, offer->rnr_retry_count);
	roce_cm_put_private(mad, REP_PRIVATE_AT, param->private_data, param->private_len);
	id->state = CM_REP_SENT;
	roce_cm_ask(id);
	return 0;
}

void
roce_cm_confirmed(struct roce_cm_id *id)
{
	roce_cm_stop_sending(id);
	roce_cm_leave_backlog(id);
	id->state = CM_ESTABLISHED;
	roce_cm_raise(id, ROCE_CM_ESTABLISHED, 0, 0);
}

bool
roce_cm_on_rtu(struct roce_cm *cm)
{
	struct roce_cm_id *id = roce_cm_id_addressed(cm);

	if (id == NULL || id->state < CM_REP_SENT)
		return false;
	if (id->state == CM_REP_SENT)
		roce_cm_confirmed(id);
	else
		cm->stats.duplicates++;
	return true;
}
