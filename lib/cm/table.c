/* SPDX-License-Identifier: BSD-3-Clause */
/* IDs by their number, and remote ends by their comm ID and by their QP. */

#include <stdlib.h>

#include <rte_jhash.h>

#include "cm/cm.h"

#define MAX_TIMEWAIT 20

int
roce_cm_tables_init(struct roce_cm *cm)
{
	cm->id_mask = rte_align32pow2(2 * cm->conf.max_ids) - 1;
	cm->peer_mask = rte_align32pow2(cm->conf.max_peers) - 1;
	cm->hash_seed = roce_random32(&cm->random);
	cm->id_key = roce_random32(&cm->random);
	cm->ids = calloc(cm->id_mask + 1, sizeof(struct roce_cm_id *));
	cm->peers_by_id = calloc(cm->peer_mask + 1, sizeof(*cm->peers_by_id));
	cm->peers_by_qp = calloc(cm->peer_mask + 1, sizeof(*cm->peers_by_qp));
	if (cm->ids == NULL || cm->peers_by_id == NULL || cm->peers_by_qp == NULL)
		return ROCE_REFUSE(ENOMEM, "no memory for the connection manager's tables");
	return 0;
}

static void
forget_qp(struct roce_cm_peer *peer)
{
	if (peer->qp_num != 0)
		LIST_REMOVE(peer, by_qp);
	peer->qp_num = 0;
}

static void
free_peer(struct roce_cm_peer *peer)
{
	if (peer->id != NULL)
		peer->id->peer = NULL;
	forget_qp(peer);
	LIST_REMOVE(peer, by_id);
	peer->cm->stats.peers--;
	free(peer);
}

void
roce_cm_tables_fini(struct roce_cm *cm)
{
	for (uint32_t i = 0; cm->stats.ids != 0; i++)
		if (cm->ids[i] != NULL)
			roce_cm_id_free(cm->ids[i]);
	for (uint32_t i = 0; cm->stats.peers != 0; i++) {
		struct roce_cm_peer *peer = LIST_FIRST(&cm->peers_by_id[i]), *next;

		for (; peer != NULL; peer = next) {
			next = LIST_NEXT(peer, by_id);
			roce_timer_cancel(&peer->timewait);
			free_peer(peer);
		}
	}
	free(cm->ids);
	free(cm->peers_by_id);
	free(cm->peers_by_qp);
}

/* A Feistel network under a secret key. */
static uint32_t
permute(const struct roce_cm *cm, uint32_t value)
{
	for (uint32_t round = 0; round < 4; round++) {
		uint16_t low = (uint16_t)value;

		value = (uint32_t)low << 16 |
			(uint16_t)(value >> 16 ^
				   rte_jhash_3words(low, round, cm->id_key, cm->hash_seed));
	}
	return value;
}

/*
 * Unpredictable, yet never repeated: at 300,000 connections a second, ten random numbers a second
 * would meet one that the peer has in timewait.
 */
static uint32_t
next_number(struct roce_cm *cm)
{
	return permute(cm, cm->ids_numbered++);
}

static void
number(struct roce_cm_id *id)
{
	struct roce_cm *cm = id->cm;

	do
		id->comm_id = next_number(cm);
	while (id->comm_id == 0 || cm->ids[id->comm_id & cm->id_mask] != NULL);
	cm->ids[id->comm_id & cm->id_mask] = id;
}

struct roce_cm_id *
roce_cm_id_new(struct roce_cm *cm)
{
	struct roce_cm_id *id = cm->stats.ids < cm->conf.max_ids ? calloc(1, sizeof(*id)) : NULL;

	if (id == NULL)
		return NULL;
	id->cm = cm;
	id->rq_psn = roce_random32(&cm->random) & ROCE_24_BITS;
	id->info.terms = (struct roce_cm_terms)ROCE_CM_DEFAULT_TERMS;
	id->sending.timer.fire = roce_cm_sending_timer;
	id->sending.timeout = cm->conf.response_timeout;
	id->sending.max_retries = cm->conf.max_retries;
	number(id);
	cm->stats.ids++;
	return id;
}

void
roce_cm_id_renumber(struct roce_cm_id *id)
{
	id->cm->ids[id->comm_id & id->cm->id_mask] = NULL;
	number(id);
}

void
roce_cm_id_free(struct roce_cm_id *id)
{
	struct roce_cm *cm = id->cm;

	roce_cm_stop_sending(id);
	roce_cm_leave_backlog(id);
	roce_cm_drop_qp(id);
	if (id->peer != NULL && roce_timer_armed(&id->peer->timewait))
		id->peer->id = NULL;
	else if (id->peer != NULL)
		free_peer(id->peer);
	roce_guard_lock(&cm->dev->guard);
	roce_path_fini(cm->dev, &id->path);
	roce_guard_unlock(&cm->dev->guard);
	cm->ids[id->comm_id & cm->id_mask] = NULL;
	cm->stats.ids--;
	free(id);
}

struct roce_cm_id *
roce_cm_id_find(struct roce_cm *cm, uint32_t comm_id)
{
	struct roce_cm_id *id = cm->ids[comm_id & cm->id_mask];

	if (id == NULL || id->comm_id != comm_id ||
	    !roce_gid_equal(&id->info.remote.gid, &cm->arrival.way_back.grh.dgid))
		return NULL;
	return id;
}

struct roce_cm_id *
roce_cm_id_addressed(struct roce_cm *cm)
{
	const struct roce_mad *mad = &cm->arrival.mad;
	struct roce_cm_id *id = roce_cm_id_find(cm, roce_mad_get(mad, CM_REMOTE_ID));

	/* Until the REP, the other end's number is not known. */
	if (id == NULL ||
	    (id->state != CM_REQ_SENT && id->remote_comm_id != roce_mad_get(mad, CM_LOCAL_ID)))
		return NULL;
	return id;
}

static uint32_t
bucket(const struct roce_cm *cm, uint64_t guid, uint32_t number)
{
	return rte_jhash_3words((uint32_t)guid, guid >> 32, number, cm->hash_seed) & cm->peer_mask;
}

struct roce_cm_peer *
roce_cm_peer_by_id(struct roce_cm *cm, uint64_t guid, uint32_t comm_id)
{
	struct roce_cm_peer *peer;

	LIST_FOREACH(peer, &cm->peers_by_id[bucket(cm, guid, comm_id)], by_id)
		if (peer->guid == guid && peer->comm_id == comm_id)
			break;
	return peer;
}

struct roce_cm_peer *
roce_cm_peer_by_qp(struct roce_cm *cm, uint64_t guid, uint32_t qp_num)
{
	struct roce_cm_peer *peer;

	LIST_FOREACH(peer, &cm->peers_by_qp[bucket(cm, guid, qp_num)], by_qp)
		if (peer->guid == guid && peer->qp_num == qp_num)
			break;
	return peer;
}

static void
leave_timewait(struct roce_timer *timer)
{
	struct roce_cm_peer *peer = container_of(timer, struct roce_cm_peer, timewait);

	peer->cm->stats.timewait--;
	if (peer->id != NULL) {
		peer->id->state = CM_CLOSED;
		roce_cm_raise(peer->id, ROCE_CM_TIMEWAIT_EXIT, 0, 0);
	}
	free_peer(peer);
}

bool
roce_cm_peer_add(struct roce_cm_id *id, uint64_t guid, uint32_t qp_num)
{
	struct roce_cm *cm = id->cm;
	struct roce_cm_peer *peer =
		cm->stats.peers < cm->conf.max_peers ? malloc(sizeof(*peer)) : NULL;

	if (peer == NULL)
		return false;
	*peer = (struct roce_cm_peer){ .timewait.fire = leave_timewait,
				       .cm = cm,
				       .id = id,
				       .guid = guid,
				       .comm_id = id->remote_comm_id,
				       .qp_num = qp_num };
	LIST_INSERT_HEAD(&cm->peers_by_id[bucket(cm, guid, peer->comm_id)], peer, by_id);
	if (qp_num != 0)
		LIST_INSERT_HEAD(&cm->peers_by_qp[bucket(cm, guid, qp_num)], peer, by_qp);
	cm->stats.peers++;
	id->peer = peer;
	return true;
}

void
roce_cm_peer_retire(struct roce_cm_id *id, bool timewait)
{
	struct roce_cm *cm = id->cm;
	/* A QP timeout of 0 is endless. */
	unsigned int exponent = id->info.terms.ack_timeout;

	id->state = CM_CLOSED;
	if (id->peer == NULL)
		return;
	if (!timewait) {
		free_peer(id->peer);
		return;
	}
	if (exponent == 0 || exponent > MAX_TIMEWAIT)
		exponent = MAX_TIMEWAIT;
	id->state = CM_TIMEWAIT;
	forget_qp(id->peer);
	cm->stats.timewait++;
	roce_timer_arm(&cm->wheel, &id->peer->timewait, cm->now + roce_cm_timeout_ns(exponent));
}
