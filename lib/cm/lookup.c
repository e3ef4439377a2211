/* SPDX-License-Identifier: BSD-3-Clause */
/* Service ID resolution: which UD QP serves a port. */

#include "cm/cm.h"

#define SIDR_SUCCESS 0
#define SIDR_NO_QP 3

struct roce_cm_id *
roce_cm_lookup(struct roce_cm *cm, const struct roce_cm_addr *remote,
	       const struct roce_cm_param *param)
{
	static const struct roce_cm_param none;
	struct roce_cm_id *id =
		roce_cm_start_request(cm, CM_SIDR_REQ, remote, param != NULL ? param : &none);

	if (id == NULL)
		return NULL;
	roce_mad_set(&id->sending.mad, SIDR_REQ_PKEY, ROCE_DEFAULT_PKEY);
	id->info.qp_type = ROCE_QPT_UD;
	id->state = CM_LOOKUP_SENT;
	roce_cm_ask(id);
	return id;
}

bool
roce_cm_on_sidr_rep(struct roce_cm *cm)
{
	const struct roce_mad *mad = &cm->arrival.mad;
	struct roce_cm_id *id = roce_cm_id_find(cm, roce_mad_get(mad, CM_LOCAL_ID));
	int status = (int)roce_mad_get(mad, SIDR_REP_STATUS);

	if (id == NULL || id->state != CM_LOOKUP_SENT)
		return false;
	roce_cm_stop_sending(id);
	id->state = CM_CLOSED;
	id->info.remote_qp_num = roce_mad_get(mad, SIDR_REP_QPN);
	id->info.remote_qkey = roce_mad_get(mad, SIDR_REP_QKEY);
	roce_cm_raise(id, status == SIDR_SUCCESS ? ROCE_CM_RESOLVED : ROCE_CM_REJECTED, status,
		      SIDR_REP_PRIVATE_AT);
	return true;
}

static void
start_sidr_rep(struct roce_mad *mad, uint64_t transaction, uint32_t request, uint64_t service,
	       unsigned int status)
{
	roce_mad_start(mad, CM_SIDR_REP, transaction, request, 0);
	roce_mad_set(mad, SIDR_REP_STATUS, status);
	roce_mad_set(mad, SIDR_REP_SERVICE, service);
}

/* A lookup names no GUID, so its sender is known by its address. */
static uint64_t
sender_key(const union ibv_gid *gid)
{
	return gid->global.subnet_prefix ^ gid->global.interface_id;
}

bool
roce_cm_on_sidr_req(struct roce_cm *cm)
{
	const struct roce_mad *asked = &cm->arrival.mad;
	uint64_t sender = sender_key(&cm->arrival.way_back.grh.dgid);
	uint32_t request = roce_mad_get(asked, CM_LOCAL_ID);
	const struct roce_cm_peer *peer = roce_cm_peer_by_id(cm, sender, request);
	enum roce_cm_reason reason;
	struct roce_cm_id *id;
	struct roce_mad mad;

	if (peer != NULL) {
		cm->stats.duplicates++;
		if (peer->id != NULL && peer->id->state == CM_LOOKUP_ANSWERED)
			roce_cm_repeat(peer->id);
		return true;
	}
	id = roce_cm_admit(cm, true, &reason);
	if (id != NULL && roce_cm_set_path(id) == 0 && roce_cm_peer_add(id, sender, 0)) {
		id->info.qp_type = ROCE_QPT_UD;
		id->state = CM_LOOKUP_RECEIVED;
		roce_cm_raise(id, ROCE_CM_REQUEST, 0,
			      SIDR_REQ_PRIVATE_AT + sizeof(struct roce_cm_ip_header));
		return true;
	}
	if (id != NULL)
		roce_cm_id_free(id);
	if (reason == 0)
		return true;
	start_sidr_rep(&mad, roce_mad_get(asked, MAD_TRANSACTION), request,
		       roce_mad_get(asked, REQ_SERVICE),
		       reason == ROCE_CM_REJ_NO_RESOURCES ? SIDR_NO_QP
							  : ROCE_CM_LOOKUP_NO_LISTENER);
	roce_cm_answer(cm, &mad);
	return true;
}

/* While the ID lasts, a repeated lookup gets the same answer. */
static int
answer(struct roce_cm_id *id, const struct roce_cm_param *param, unsigned int status,
       uint32_t qp_num, uint32_t qkey)
{
	struct roce_mad *mad = &id->sending.mad;
	int error = roce_cm_check_param(param, ROCE_CM_LOOKUP_REPLY_DATA);

	if (error != 0)
		return error;
	start_sidr_rep(mad, id->transaction, id->remote_comm_id, id->service, status);
	roce_mad_set(mad, SIDR_REP_QPN, qp_num);
	roce_mad_set(mad, SIDR_REP_QKEY, qkey);
	roce_cm_put_private(mad, SIDR_REP_PRIVATE_AT, param->private_data, param->private_len);
	roce_cm_leave_backlog(id);
	if (param->user != NULL)
		id->user = param->user;
	id->state = CM_LOOKUP_ANSWERED;
	roce_cm_tell(id);
	return 0;
}

int
roce_cm_accept_lookup(struct roce_cm_id *id, const struct roce_cm_param *param)
{
	const struct roce_qp *qp = param->qp;

	if (qp != NULL && qp->type == ROCE_QPT_UD)
		return answer(id, param, SIDR_SUCCESS, qp->qp_num, qp->params.qkey);
	if (qp != NULL || param->qp_num == 0 || param->qp_num > ROCE_24_BITS)
		return ROCE_REFUSE(EINVAL,
				   "cm: accept a lookup with a UD qp, or with qp_num and qkey");
	return answer(id, param, SIDR_SUCCESS, param->qp_num, param->qkey);
}

int
roce_cm_reject_lookup(struct roce_cm_id *id, const void *data, uint8_t length)
{
	return answer(id, &(struct roce_cm_param){ .private_data = data, .private_len = length },
		      ROCE_CM_LOOKUP_REJECTED, 0, 0);
}
