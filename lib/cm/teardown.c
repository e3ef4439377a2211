/* SPDX-License-Identifier: BSD-3-Clause */
/* Every way that a connection, or an attempt at one, ends. */

#include "cm/cm.h"

/* From when the peer may have sent data, its frames have to be waited out. */
static void
end_connection(struct roce_cm_id *id)
{
	roce_cm_stop_sending(id);
	roce_cm_leave_backlog(id);
	/* A lent QP that was stopped for the DREQ may serve another connection by now. */
	if (id->state != CM_DREQ_SENT)
		roce_cm_stop_qp(id);
	roce_cm_peer_retire(id, id->state != CM_REQ_RECEIVED);
}

void
roce_cm_answer_rej(struct roce_cm *cm, enum roce_cm_subject subject, enum roce_cm_reason reason)
{
	struct roce_mad mad;

	roce_mad_start_answer(&mad, CM_REJ, &cm->arrival.mad);
	/* In that place a REQ has a vendor ID. */
	if (subject == CM_ABOUT_REQ)
		roce_mad_set(&mad, CM_LOCAL_ID, 0);
	roce_mad_set(&mad, REJ_SUBJECT, subject);
	roce_mad_set(&mad, REJ_REASON, reason);
	roce_cm_answer(cm, &mad);
}

void
roce_cm_abort(struct roce_cm_id *id, enum roce_cm_reason reason, const void *data, uint8_t length)
{
	struct roce_mad *mad = &id->sending.mad;
	enum roce_cm_subject subject = CM_ABOUT_OTHER;

	if (id->state == CM_REQ_RECEIVED)
		subject = CM_ABOUT_REQ;
	else if (id->state == CM_REP_RECEIVED)
		subject = CM_ABOUT_REP;
	end_connection(id);
	roce_mad_start(mad, CM_REJ, id->transaction, id->comm_id, id->remote_comm_id);
	roce_mad_set(mad, REJ_SUBJECT, subject);
	roce_mad_set(mad, REJ_REASON, reason);
	/* The peer's number may not be known, so it finds the connection by ours and our GUID. */
	if (reason == ROCE_CM_REJ_TIMEOUT) {
		roce_mad_set(mad, REJ_INFO_LENGTH, sizeof(id->cm->guid));
		roce_mad_set(mad, REJ_INFO_GUID, id->cm->guid);
	}
	roce_cm_put_private(mad, REJ_PRIVATE_AT, data, length);
	roce_cm_tell(id);
}

int
roce_cm_reject(struct roce_cm_id *id, const void *private_data, uint8_t private_len)
{
	const struct roce_cm_param param = { .private_data = private_data,
					     .private_len = private_len };
	int error;

	roce_cm_tick(id->cm);
	if (id->state == CM_LOOKUP_RECEIVED)
		return roce_cm_reject_lookup(id, private_data, private_len);
	if (id->state != CM_REQ_RECEIVED && id->state != CM_REP_RECEIVED)
		return ROCE_REFUSE(EINVAL, "cm: the ID has no request or response to reject");
	error = roce_cm_check_param(&param, ROCE_CM_REJECT_DATA);
	if (error == 0)
		roce_cm_abort(id, ROCE_CM_REJ_APPLICATION, private_data, private_len);
	return error;
}

static struct roce_cm_id *
find_rejected(struct roce_cm *cm)
{
	const struct roce_mad *mad = &cm->arrival.mad;
	const struct roce_cm_peer *peer;

	if (roce_mad_get(mad, REJ_REASON) != ROCE_CM_REJ_TIMEOUT ||
	    roce_mad_get(mad, CM_REMOTE_ID) != 0)
		return roce_cm_id_addressed(cm);
	peer = roce_cm_peer_by_id(cm, roce_mad_get(mad, REJ_INFO_GUID),
				  roce_mad_get(mad, CM_LOCAL_ID));
	return peer != NULL && peer->id != NULL ? roce_cm_id_find(cm, peer->id->comm_id) : NULL;
}

bool
roce_cm_on_rej(struct roce_cm *cm)
{
	int reason = (int)roce_mad_get(&cm->arrival.mad, REJ_REASON);
	struct roce_cm_id *id = find_rejected(cm);
	bool was_open;

	if (id == NULL || id->state < CM_REQ_SENT || id->state > CM_DREQ_SENT)
		return false;
	if (id->state == CM_REQ_SENT && reason == ROCE_CM_REJ_MTU && roce_cm_retry_smaller_mtu(id))
		return true;
	was_open = id->state >= CM_ESTABLISHED;
	end_connection(id);
	if (was_open)
		roce_cm_raise(id, ROCE_CM_DISCONNECTED, ECONNRESET, 0);
	else
		roce_cm_raise(id, ROCE_CM_REJECTED, reason, REJ_PRIVATE_AT);
	roce_cm_reap(id);
	return true;
}

/* The QP stops first, so that its last ACK is ahead of the DREQ. */
static void
send_dreq(struct roce_cm_id *id)
{
	struct roce_mad *mad = &id->sending.mad;

	if (id->state == CM_REP_SENT)
		roce_cm_confirmed(id);
	roce_cm_stop_qp(id);
	roce_mad_start(mad, CM_DREQ, (uint64_t)roce_random32(&id->cm->random) << 32 | id->comm_id,
		       id->comm_id, id->remote_comm_id);
	roce_mad_set(mad, DREQ_QPN, id->info.remote_qp_num);
	id->state = CM_DREQ_SENT;
	roce_cm_ask(id);
}

int
roce_cm_disconnect(struct roce_cm_id *id)
{
	roce_cm_tick(id->cm);
	if (id->state == CM_ESTABLISHED || id->state == CM_REP_SENT)
		send_dreq(id);
	else if (id->state < CM_ESTABLISHED || id->info.qp_type == ROCE_QPT_UD)
		return ROCE_REFUSE(ENOTCONN, "cm: the ID has no connection to end");
	return 0;
}

static void
disconnected(struct roce_cm_id *id, int status)
{
	end_connection(id);
	roce_cm_raise(id, ROCE_CM_DISCONNECTED, status, 0);
}

void
roce_cm_peer_died(struct roce_cm_id *id)
{
	roce_cm_tick(id->cm);
	if (id->state == CM_ESTABLISHED || id->state == CM_DREQ_SENT) {
		disconnected(id, 0);
	} else if (id->state >= CM_REQ_SENT && id->state < CM_ESTABLISHED) {
		end_connection(id);
		roce_cm_raise(id, ROCE_CM_REJECTED, ROCE_CM_REJ_APPLICATION, 0);
	}
}

/* Even an unknown connection gets its DREP, which may have been lost the first time. */
bool
roce_cm_on_dreq(struct roce_cm *cm)
{
	struct roce_cm_id *id = roce_cm_id_addressed(cm);
	struct roce_mad mad;

	if (id == NULL || id->state > CM_DREQ_SENT) {
		cm->stats.duplicates++;
	} else if (id->qp_num == 0 || id->qp_num != roce_mad_get(&cm->arrival.mad, DREQ_QPN)) {
		return false;
	} else if (id->state == CM_REQ_SENT) {
		/* It overtook the REP, which would connect us to a QP that has stopped. */
		end_connection(id);
		roce_cm_raise(id, ROCE_CM_REJECTED, ROCE_CM_REJ_APPLICATION, 0);
	} else {
		if (id->state == CM_REP_SENT)
			roce_cm_confirmed(id);
		disconnected(id, 0);
		roce_cm_reap(id);
	}
	roce_mad_start_answer(&mad, CM_DREP, &cm->arrival.mad);
	roce_cm_answer(cm, &mad);
	return true;
}

bool
roce_cm_on_drep(struct roce_cm *cm)
{
	struct roce_cm_id *id = roce_cm_id_addressed(cm);

	if (id == NULL || id->state != CM_DREQ_SENT)
		return false;
	disconnected(id, 0);
	roce_cm_reap(id);
	return true;
}

bool
roce_cm_evict_stale(struct roce_cm *cm, uint64_t guid, uint32_t qp_num)
{
	const struct roce_cm_peer *peer = roce_cm_peer_by_qp(cm, guid, qp_num);

	if (peer == NULL)
		return false;
	/* Only the peer itself may end its connection this way. */
	if (peer->id->state == CM_ESTABLISHED && roce_cm_id_find(cm, peer->id->comm_id) != NULL)
		send_dreq(peer->id);
	return true;
}

void
roce_cm_give_up(struct roce_cm_id *id, int error)
{
	if (id->state == CM_DREQ_SENT) {
		disconnected(id, ETIMEDOUT);
		return;
	}
	if (id->state == CM_LOOKUP_SENT || error == EHOSTUNREACH)
		end_connection(id);
	else
		roce_cm_abort(id, ROCE_CM_REJ_TIMEOUT, NULL, 0);
	roce_cm_raise(id, ROCE_CM_UNREACHABLE, error, 0);
}

void
roce_cm_reap(struct roce_cm_id *id)
{
	if (id->orphan && !roce_timer_armed(&id->sending.timer))
		roce_cm_id_free(id);
}

void
roce_cm_destroy(struct roce_cm_id *id)
{
	if (id == NULL)
		return;
	roce_cm_tick(id->cm);
	roce_cm_forget_events(id);
	id->orphan = true;
	switch (id->state) {
	case CM_LISTENING:
		roce_cm_stop_listening(id);
		break;
	case CM_REQ_SENT:
		roce_cm_abort(id, ROCE_CM_REJ_TIMEOUT, NULL, 0);
		break;
	case CM_REQ_RECEIVED:
	case CM_REP_SENT:
	case CM_REP_RECEIVED:
		roce_cm_abort(id, ROCE_CM_REJ_APPLICATION, NULL, 0);
		break;
	case CM_ESTABLISHED:
		send_dreq(id);
		break;
	case CM_LOOKUP_SENT:
		end_connection(id);
		break;
	case CM_LOOKUP_RECEIVED:
		roce_cm_reject_lookup(id, NULL, 0);
		break;
	default:
		break;
	}
	roce_cm_drop_qp(id);
	roce_cm_reap(id);
}
