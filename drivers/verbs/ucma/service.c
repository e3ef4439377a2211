/* SPDX-License-Identifier: BSD-3-Clause */
/* The process's connection manager, and its events in the kernel's terms. */

#include "ucma/ucma.h"

struct roce_cm *ucma_cm;

static void
write_param(const struct ucma_id *id, const struct roce_cm_event *from,
	    struct rdma_ucm_event_resp *to)
{
	struct rdma_ucm_conn_param *conn = &to->param.conn;
	struct rdma_ucm_ud_param *ud = &to->param.ud;
	struct roce_cm_info info;

	roce_cm_query(from->id, &info);
	if (id->qp_type == ROCE_QPT_UD) {
		ud->qp_num = info.remote_qp_num;
		ud->qkey = info.remote_qkey;
		ucma_ah_attr_write(&info.ah_attr, &ud->ah_attr);
		ud->private_data_len = from->private_len;
		memcpy(ud->private_data, from->private_data, from->private_len);
		return;
	}
	conn->qp_num = info.remote_qp_num;
	conn->srq = info.remote_srq;
	conn->responder_resources = info.terms.responder_resources;
	conn->initiator_depth = info.terms.initiator_depth;
	conn->retry_count = info.terms.retry_count;
	conn->rnr_retry_count = info.terms.rnr_retry_count;
	conn->private_data_len = from->private_len;
	memcpy(conn->private_data, from->private_data, from->private_len);
}

static void
adopt_request(struct ucma_id *id, const struct ucma_id *listener, struct roce_cm_id *native)
{
	struct roce_cm_info info;
	sa_family_t family;

	roce_cm_query(native, &info);
	roce_cm_set_user(native, id);
	family = roce_gid_is_ipv4(&info.local.gid) ? AF_INET : AF_INET6;
	id->native = native;
	id->state = UCMA_CONNECTING;
	id->source = (struct ucma_address){ .cm = info.local, .family = family };
	id->destination = (struct ucma_address){ .cm = info.remote, .family = family };
	if (listener->source.host && listener->source.family == family) {
		id->source = listener->source;
		/* libfabric knows a peer on its own host by the host's address. */
		if (verbs_local_link() != NULL)
			id->destination.cm.gid = listener->source.cm.gid;
	}
	id->sgid = info.local.gid;
	id->dgid = info.remote.gid;
	id->sgid_index = info.ah_attr.grh.sgid_index;
	id->on_device = true;
	id->tos = info.terms.traffic_class;
	id->ack_timeout = listener->ack_timeout;
	id->has_ack_timeout = listener->has_ack_timeout;
	ucma_watch(id);
}

static void
on_request(const struct roce_cm_event *from)
{
	struct ucma_id *listener = from->user;
	struct ucma_id *id = ucma_id_new(listener->space, listener->qp_type);
	struct ucma_event *event;

	if (id == NULL) {
		roce_cm_destroy(from->id);
		return;
	}
	adopt_request(id, listener, from->id);
	event = ucma_event_add(listener, UCMA_EVENT_CONNECT_REQUEST, 0);
	if (event == NULL) {
		ucma_id_free(id);
		return;
	}
	event->request = id;
	event->body.id = id->handle;
	write_param(id, from, &event->body);
}

static void
on_progress(const struct roce_cm_event *from)
{
	static const enum ucma_event_type types[] = {
		[ROCE_CM_RESPONSE] = UCMA_EVENT_CONNECT_RESPONSE,
		[ROCE_CM_ESTABLISHED] = UCMA_EVENT_ESTABLISHED,
		[ROCE_CM_RESOLVED] = UCMA_EVENT_ESTABLISHED,
		[ROCE_CM_REJECTED] = UCMA_EVENT_REJECTED,
		[ROCE_CM_UNREACHABLE] = UCMA_EVENT_UNREACHABLE,
		[ROCE_CM_DISCONNECTED] = UCMA_EVENT_DISCONNECTED,
		[ROCE_CM_TIMEWAIT_EXIT] = UCMA_EVENT_TIMEWAIT_EXIT,
	};
	enum ucma_event_type type = types[from->type];
	bool rejected = from->type == ROCE_CM_REJECTED;
	struct ucma_id *id = from->user;
	struct ucma_event *event;

	/* As in Linux, a request has no events until it is accepted. */
	if (id->uid == 0)
		return;
	if (ucma_redial_absorbs(id, from))
		return;
	if (rejected && id->qp_type == ROCE_QPT_UD)
		type = UCMA_EVENT_UNREACHABLE;
	event = ucma_event_add(id, type, rejected ? from->status : -from->status);
	if (event != NULL)
		write_param(id, from, &event->body);
}

static void
poll_cm(void)
{
	struct roce_cm_event event;

	if (ucma_cm == NULL)
		return;
	while (roce_cm_poll(ucma_cm, &event, 1) != 0) {
		if (event.type == ROCE_CM_REQUEST)
			on_request(&event);
		else
			on_progress(&event);
	}
	ucma_redial_poll();
	ucma_watch_poll();
}

static uint64_t
deadline(void)
{
	uint64_t own = RTE_MIN(ucma_redial_deadline(), ucma_watch_deadline());

	return ucma_cm != NULL ? RTE_MIN(roce_cm_deadline(ucma_cm), own) : ROCE_NEVER;
}

static void
close_cm(void)
{
	roce_cm_close(ucma_cm);
	ucma_cm = NULL;
}

/* The parent's IDs keep their handles, which librdmacm's table still has too. */
static void
forget_cm(void)
{
	ucma_cm = NULL;
	ucma_ports_forget();
	ucma_redial_forget();
	ucma_watch_forget();
}

int
ucma_service_start(void)
{
	static struct verbs_service service = {
		.poll = poll_cm,
		.deadline = deadline,
		.exit = close_cm,
		.forked = forget_cm,
	};

	if (ucma_cm != NULL)
		return 0;
	ucma_cm = roce_cm_open(verbs_dev(), NULL);
	if (ucma_cm == NULL)
		return -rte_errno;
	verbs_service_add(&service);
	return 0;
}
