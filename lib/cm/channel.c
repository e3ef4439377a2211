/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Messages in and out. They arrive through a GSI QP, but leave straight through the worker's
 * outbox: in a send queue, one for a peer that does not answer ARP would hold up all the others.
 */

#include <stdlib.h>

#include "cm/cm.h"
#include "transport/outbox.h"

#define NB_BUFFERS 1024
#define MAX_PORT_LABEL 0xfffff

/* A lost message is repeated well before the peer is told to expect it; a duplicate is harmless. */
#define EARLY_REPEAT_SHIFT 4
#define UNSENT_WAIT_NS 16000
#define UNSENT_WAIT_DOUBLINGS 9

static void
post_buffer(struct roce_cm *cm, uint64_t index)
{
	const struct ibv_sge sge = { (uintptr_t)&cm->buffers[index], sizeof(cm->buffers[0]),
				     cm->local_key };

	roce_post_recv(cm->qp, &(struct roce_recv_wr){ index, &sge, 1 }, 1);
}

int
roce_cm_channel_open(struct roce_cm *cm)
{
	struct roce_qp_conf conf = { .type = ROCE_QPT_GSI,
				     .cap = { .max_send_wr = 1, .max_recv_wr = NB_BUFFERS },
				     .gsi_class = MAD_CLASS_CM,
				     .gsi_fallback = true };
	struct roce_pd *pd;
	int error;

	cm->buffers = malloc(NB_BUFFERS * sizeof(cm->buffers[0]));
	if (cm->buffers == NULL)
		return ROCE_REFUSE(ENOMEM, "no memory for the connection manager's buffers");
	cm->ctx = roce_ctx_open(cm->dev);
	pd = cm->ctx != NULL ? roce_pd_alloc(cm->ctx) : NULL;
	if (pd == NULL)
		return -rte_errno;
	cm->local_key = roce_pd_local_key(pd);
	cm->cq = roce_cq_create(cm->ctx,
				&(struct roce_cq_conf){ .depth = NB_BUFFERS, .extended = true });
	conf.send_cq = cm->cq;
	cm->qp = cm->cq != NULL ? roce_qp_create(pd, &conf) : NULL;
	if (cm->qp == NULL)
		return -rte_errno;
	error = roce_qp_connect(cm->qp, &(struct roce_qp_peer){ .qkey = ROCE_GSI_QKEY });
	for (uint32_t i = 0; error == 0 && i < NB_BUFFERS; i++)
		post_buffer(cm, i);
	return error;
}

void
roce_cm_channel_close(struct roce_cm *cm)
{
	roce_outbox_flush(cm->worker);
	if (cm->ctx != NULL)
		roce_ctx_close(cm->ctx);
	free(cm->buffers);
}

bool
roce_cm_channel_read(struct roce_cm *cm, bool *usable)
{
	struct roce_cm_arrival *arrival = &cm->arrival;
	const struct roce_cm_buffer *buffer;
	struct roce_wc done;

	if (roce_cq_poll_ex(cm->cq, &done, 1) == 0)
		return false;
	buffer = &cm->buffers[done.wc.wr_id];
	*usable = done.wc.status == IBV_WC_SUCCESS && done.wc.byte_len == sizeof(*buffer) &&
		  roce_ah_attr_from_wc(cm->dev, &done.wc, buffer->grh, &arrival->way_back) == 0 &&
		  !roce_gid_is_multicast(&arrival->way_back.grh.dgid) &&
		  roce_gid_query(cm->dev, arrival->way_back.grh.sgid_index, &arrival->local) == 0;
	arrival->mad = buffer->mad;
	arrival->source_qp = done.wc.src_qp;
	arrival->mac = 0;
	memcpy(&arrival->mac, &done.source_mac, sizeof(done.source_mac));
	arrival->mac = rte_le_to_cpu_64(arrival->mac) | ROCE_MAC_KNOWN;
	post_buffer(cm, done.wc.wr_id);
	return true;
}

/* The frame leaves with the worker's next burst. */
static bool
emit(struct roce_cm *cm, const struct roce_path *path, uint64_t mac, uint32_t dest_qp,
     const struct roce_mad *mad)
{
	struct roce_head head = { .dest_mac = mac };

	if (!roce_outbox_make_room(cm->worker))
		return false;
	roce_head_set_bth(&head, ROCE_UD | ROCE_OP_SEND_ONLY, false, dest_qp,
			  cm->psn++ & ROCE_24_BITS);
	head.ext[0] = roce_wire_words(ROCE_GSI_QKEY, ROCE_GSI_QPN);
	if (!roce_outbox_send(cm->worker, path, &head, mad->bytes, sizeof(*mad)))
		return false;
	cm->stats.sent++;
	return true;
}

void
roce_cm_answer(struct roce_cm *cm, const struct roce_mad *mad)
{
	const struct roce_cm_arrival *arrival = &cm->arrival;
	struct roce_path path = { 0 };

	roce_template_init(&path.template, &(struct roce_template_conf){
						   .source = &arrival->local,
						   .source_mac = &cm->worker->link->mac,
						   .attr = &arrival->way_back,
						   .port_label = roce_flow_label(
							   ROCE_GSI_QPN, arrival->source_qp) });
	roce_guard_lock(&cm->dev->guard);
	path.hop.local = roce_net_find_gid(cm->dev->net, &arrival->way_back.grh.dgid,
					   arrival->local.vlan_id, arrival->local.type) >= 0;
	roce_guard_unlock(&cm->dev->guard);
	if (!emit(cm, &path, arrival->mac, arrival->source_qp, mad))
		cm->stats.dropped++;
}

int
roce_cm_set_path(struct roce_cm_id *id)
{
	struct roce_dev *dev = id->cm->dev;
	int error;

	roce_guard_lock(&dev->guard);
	error = roce_path_set(dev, &id->path, &id->info.ah_attr, id->comm_id & MAX_PORT_LABEL);
	roce_guard_unlock(&dev->guard);
	return error;
}

static uint64_t
next_hop_mac(const struct roce_cm_id *id)
{
	uint64_t mac = atomic_load_explicit(id->path.hop.mac, memory_order_relaxed);

	return mac & ROCE_MAC_KNOWN || id->request_mac == 0 ? mac : id->request_mac;
}

static void
transmit(struct roce_cm_id *id)
{
	struct roce_cm_sending *sending = &id->sending;
	struct roce_cm *cm = id->cm;
	uint64_t mac = next_hop_mac(id), wait = sending->interval;

	sending->unsent = (mac & ROCE_MAC_KNOWN) == 0 ||
			  !emit(cm, &id->path, mac, ROCE_GSI_QPN, &sending->mad);
	if (sending->unsent) {
		if (mac & ROCE_MAC_FAILED)
			roce_next_hop_doubt(cm->dev->net, &id->path.hop);
		wait = (uint64_t)UNSENT_WAIT_NS << sending->waits;
		sending->waits = RTE_MIN(sending->waits + 1, UNSENT_WAIT_DOUBLINGS);
	} else if (sending->expects_answer) {
		sending->waits = 0;
		sending->interval = RTE_MIN(2 * wait, roce_cm_timeout_ns(sending->timeout));
	} else {
		roce_timer_cancel(&sending->timer);
		return;
	}
	roce_timer_arm(&cm->wheel, &sending->timer, RTE_MIN(cm->now + wait, sending->give_up));
}

static void
start_sending(struct roce_cm_id *id, bool expects_answer)
{
	struct roce_cm_sending *sending = &id->sending;
	uint64_t timeout = roce_cm_timeout_ns(sending->timeout);

	sending->expects_answer = expects_answer;
	sending->extended = false;
	sending->waits = 0;
	sending->give_up = id->cm->now + timeout * (expects_answer ? sending->max_retries + 1 : 1);
	/* Linux takes a lookup that it has answered for a new one. */
	sending->interval = id->state == CM_LOOKUP_SENT ? timeout : timeout >> EARLY_REPEAT_SHIFT;
	transmit(id);
}

void
roce_cm_ask(struct roce_cm_id *id)
{
	start_sending(id, true);
}

void
roce_cm_tell(struct roce_cm_id *id)
{
	start_sending(id, false);
}

void
roce_cm_repeat(struct roce_cm_id *id)
{
	roce_cm_tell(id);
	roce_cm_reap(id);
}

void
roce_cm_stop_sending(struct roce_cm_id *id)
{
	roce_timer_cancel(&id->sending.timer);
}

/* It goes on repeating meanwhile, in case the answer is lost. */
void
roce_cm_wait_longer(struct roce_cm_id *id, unsigned int exponent)
{
	struct roce_cm_sending *sending = &id->sending;
	uint64_t allowed = roce_cm_timeout_ns(RTE_MIN(exponent, (unsigned int)CM_MAX_TIMEOUT));

	if (sending->extended)
		return;
	sending->extended = true;
	sending->give_up += allowed;
}

void
roce_cm_sending_timer(struct roce_timer *timer)
{
	struct roce_cm_id *id = container_of(timer, struct roce_cm_id, sending.timer);
	const struct roce_cm_sending *sending = &id->sending;
	struct roce_cm *cm = id->cm;
	bool no_route = sending->unsent && (next_hop_mac(id) & ROCE_MAC_FAILED);

	if (id->state == CM_REP_SENT && roce_cm_qp_has_received(id)) {
		roce_cm_confirmed(id);
	} else if (no_route || cm->now >= sending->give_up) {
		if (sending->expects_answer)
			roce_cm_give_up(id, no_route ? EHOSTUNREACH : ETIMEDOUT);
		else
			cm->stats.dropped++;
	} else {
		if (!sending->unsent) {
			cm->stats.resent++;
			roce_next_hop_doubt(cm->dev->net, &id->path.hop);
		}
		transmit(id);
	}
	roce_cm_reap(id);
}
