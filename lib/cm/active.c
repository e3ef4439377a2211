/* SPDX-License-Identifier: BSD-3-Clause */
/* The end that connects: REQ out, REP in, RTU out. */

#include "cm/cm.h"

#define PERMISSIVE_LIDS 0xffffffff

static void
fill_req(struct roce_cm_id *id, bool srq)
{
	const struct roce_cm_info *info = &id->info;
	const struct roce_cm_terms *terms = &info->terms;
	struct roce_mad *mad = &id->sending.mad;

	roce_mad_set(mad, REQ_GUID, id->cm->guid);
	roce_mad_set(mad, REQ_QPN, id->qp_num);
	roce_mad_set(mad, REQ_PSN, id->rq_psn);
	roce_mad_set(mad, REQ_TRANSPORT,
		     info->qp_type == ROCE_QPT_UC ? CM_TRANSPORT_UC : CM_TRANSPORT_RC);
	roce_mad_set(mad, REQ_SRQ, srq);
	roce_mad_set(mad, REQ_RESPONDER_RESOURCES, terms->responder_resources);
	roce_mad_set(mad, REQ_INITIATOR_DEPTH, terms->initiator_depth);
	roce_mad_set(mad, REQ_RETRY_COUNT, terms->retry_count);
	roce_mad_set(mad, REQ_RNR_RETRY_COUNT, terms->rnr_retry_count);
	roce_mad_set(mad, REQ_ACK_TIMEOUT, terms->ack_timeout);
	roce_mad_set(mad, REQ_MTU, terms->path_mtu);
	roce_mad_set(mad, REQ_REMOTE_TIMEOUT, id->sending.timeout);
	roce_mad_set(mad, REQ_LOCAL_TIMEOUT, id->sending.timeout);
	roce_mad_set(mad, REQ_MAX_RETRIES, id->sending.max_retries);
	roce_mad_set(mad, REQ_PKEY, ROCE_DEFAULT_PKEY);
	roce_mad_set(mad, REQ_LIDS, PERMISSIVE_LIDS);
	roce_mad_set(mad, REQ_FLOW_LABEL, info->ah_attr.grh.flow_label);
	roce_mad_set(mad, REQ_TRAFFIC_CLASS, terms->traffic_class);
	roce_mad_set(mad, REQ_HOP_LIMIT, info->ah_attr.grh.hop_limit);
	roce_mad_set(mad, REQ_SL, terms->sl);
	memcpy(&mad->bytes[REQ_LOCAL_GID_AT], &info->local.gid, sizeof(union ibv_gid));
	memcpy(&mad->bytes[REQ_REMOTE_GID_AT], &info->remote.gid, sizeof(union ibv_gid));
}

static int
settle_terms(struct roce_cm_terms *terms, const struct roce_dev *dev)
{
	if (terms->path_mtu == 0)
		terms->path_mtu = dev->active_mtu;
	if (terms->path_mtu > dev->active_mtu)
		return ROCE_REFUSE(EINVAL, "cm: path_mtu is more than the port carries");
	terms->responder_resources = roce_cm_agree_depth(terms->responder_resources, UINT8_MAX);
	terms->initiator_depth = roce_cm_agree_depth(terms->initiator_depth, UINT8_MAX);
	return 0;
}

struct roce_cm_id *
roce_cm_connect(struct roce_cm *cm, const struct roce_cm_addr *remote,
		const struct roce_cm_param *param)
{
	struct roce_cm_id *id;
	bool srq;

	if (cm->stats.peers >= cm->conf.max_peers)
		return ROCE_REFUSE_NULL(
			ENOSPC, "cm: all %u connections of max_peers are open or in timewait",
			cm->conf.max_peers);
	id = roce_cm_start_request(cm, CM_REQ, remote, param);
	if (id == NULL)
		return NULL;
	if (settle_terms(&id->info.terms, cm->dev) != 0 ||
	    roce_cm_adopt_qp(id, param, &id->info.qp_type, &srq) != 0) {
		roce_cm_id_free(id);
		return NULL;
	}
	fill_req(id, srq);
	id->state = CM_REQ_SENT;
	roce_cm_ask(id);
	return id;
}

/* Under a new number, or the peer would take it for the request that it has rejected. */
bool
roce_cm_retry_smaller_mtu(struct roce_cm_id *id)
{
	if (id->info.terms.path_mtu == IBV_MTU_256)
		return false;
	roce_cm_id_renumber(id);
	roce_mad_set(&id->sending.mad, CM_LOCAL_ID, id->comm_id);
	roce_mad_set(&id->sending.mad, REQ_MTU, --id->info.terms.path_mtu);
	roce_cm_ask(id);
	return true;
}

bool
roce_cm_on_mra(struct roce_cm *cm)
{
	const struct roce_mad *mad = &cm->arrival.mad;
	struct roce_cm_id *id = roce_cm_id_addressed(cm);
	uint64_t subject = roce_mad_get(mad, MRA_SUBJECT);

	if (id == NULL || subject > CM_ABOUT_REP ||
	    id->state != (subject == CM_ABOUT_REQ ? CM_REQ_SENT : CM_REP_SENT))
		return false;
	roce_cm_wait_longer(id, roce_mad_get(mad, MRA_TIMEOUT));
	return true;
}

void
roce_cm_confirm(struct roce_cm_id *id)
{
	id->state = CM_ESTABLISHED;
	roce_mad_start(&id->sending.mad, CM_RTU, id->transaction, id->comm_id, id->remote_comm_id);
	roce_cm_tell(id);
}

static void
read_rep(struct roce_cm_id *id, const struct roce_mad *mad)
{
	struct roce_cm_terms *terms = &id->info.terms;

	id->remote_comm_id = roce_mad_get(mad, CM_LOCAL_ID);
	id->sq_psn = roce_mad_get(mad, REP_PSN);
	id->info.remote_qp_num = roce_mad_get(mad, REP_QPN);
	id->info.remote_srq = roce_mad_get(mad, REP_SRQ);
	terms->rnr_retry_count = roce_mad_get(mad, REP_RNR_RETRY_COUNT);
	terms->initiator_depth = roce_cm_agree_depth(terms->initiator_depth,
						     roce_mad_get(mad, REP_RESPONDER_RESOURCES));
	/* Linux lets its accepting end issue more than was offered, and serves that itself. */
	terms->responder_resources =
		RTE_MIN(roce_mad_get(mad, REP_INITIATOR_DEPTH), (uint64_t)ROCE_MAX_RD_ATOMIC);
}

static void
fail(struct roce_cm_id *id, enum roce_cm_reason reason, int error)
{
	roce_cm_abort(id, reason, NULL, 0);
	roce_cm_raise(id, ROCE_CM_UNREACHABLE, error, 0);
}

static bool
on_duplicate_rep(struct roce_cm_id *id)
{
	uint64_t said = roce_mad_get(&id->sending.mad, MAD_ATTRIBUTE);

	id->cm->stats.duplicates++;
	if (id->state == CM_REP_RECEIVED)
		roce_cm_answer_mra(id, CM_ABOUT_REP);
	else if (said == CM_REJ || (said == CM_RTU && id->state == CM_ESTABLISHED))
		roce_cm_repeat(id);
	return true;
}

bool
roce_cm_on_rep(struct roce_cm *cm)
{
	const struct roce_mad *mad = &cm->arrival.mad;
	struct roce_cm_id *id = roce_cm_id_addressed(cm);
	uint64_t guid = roce_mad_get(mad, REP_GUID);
	int error;

	/* Linux is silent here, which leaves the other end half-open for a minute. */
	if (id == NULL) {
		roce_cm_answer_rej(cm, CM_ABOUT_REP, ROCE_CM_REJ_UNKNOWN_ID);
		return false;
	}
	if (id->state != CM_REQ_SENT)
		return on_duplicate_rep(id);
	roce_cm_stop_sending(id);
	read_rep(id, mad);
	id->state = CM_REP_RECEIVED;
	if (roce_cm_peer_by_id(cm, guid, id->remote_comm_id) != NULL ||
	    roce_cm_evict_stale(cm, guid, id->info.remote_qp_num)) {
		fail(id, ROCE_CM_REJ_STALE, ESTALE);
	} else if (!roce_cm_peer_add(id, guid, id->info.remote_qp_num)) {
		fail(id, ROCE_CM_REJ_NO_RESOURCES, ENOSPC);
	} else if (!id->manages_qp) {
		roce_cm_raise(id, ROCE_CM_RESPONSE, 0, REP_PRIVATE_AT);
	} else if ((error = roce_cm_start_qp(id)) != 0) {
		fail(id, ROCE_CM_REJ_APPLICATION, -error);
	} else {
		roce_cm_confirm(id);
		roce_cm_raise(id, ROCE_CM_ESTABLISHED, 0, REP_PRIVATE_AT);
	}
	return true;
}
