/* SPDX-License-Identifier: BSD-3-Clause */
/* Listeners, and the admission of requests to their backlogs. */

#include <rte_cycles.h>

#include "cm/cm.h"

#define DEFAULT_BACKLOG 1024
#define PORT_TRIES 1000

static struct roce_cm_ids *
bucket(struct roce_cm *cm, uint64_t service)
{
	return &cm->listeners[service % CM_LISTENER_BUCKETS];
}

static bool
covers(const union ibv_gid *bound, bool ipv6_only, const union ibv_gid *address)
{
	if (roce_cm_is_wildcard(bound))
		return roce_gid_is_ipv4(bound) ? roce_gid_is_ipv4(address)
					       : !(ipv6_only && roce_gid_is_ipv4(address));
	return roce_gid_equal(bound, address);
}

/* The listener that has this address or, for a wildcard, any address that it covers. */
static struct roce_cm_id *
find_listener(struct roce_cm *cm, uint64_t service, const union ibv_gid *address, bool ipv6_only)
{
	struct roce_cm_id *id;

	LIST_FOREACH(id, bucket(cm, service), link)
		if (id->service == service &&
		    (covers(&id->info.local.gid, id->ipv6_only, address) ||
		     covers(address, ipv6_only, &id->info.local.gid)))
			break;
	return id;
}

static bool
is_local(struct roce_dev *dev, const union ibv_gid *gid)
{
	return roce_cm_is_wildcard(gid) || roce_cm_gid_index(dev, gid) >= 0;
}

struct roce_cm_id *
roce_cm_listen(struct roce_cm *cm, const struct roce_cm_addr *local,
	       const struct roce_cm_listen_conf *conf)
{
	static const struct roce_cm_listen_conf defaults;
	char text[ROCE_CM_ADDR_TEXT_SIZE];
	enum roce_cm_space space;
	uint16_t port = local->port;
	struct roce_cm_id *id;

	if (conf == NULL)
		conf = &defaults;
	space = conf->space != 0 ? conf->space : conf->datagram ? ROCE_CM_UDP : ROCE_CM_TCP;
	if (!is_local(cm->dev, &local->gid))
		return ROCE_REFUSE_NULL(EADDRNOTAVAIL, "cm: %s is not on this device",
					roce_cm_addr_format(local, text));
	for (int tries = 0; local->port == 0 && tries < PORT_TRIES; tries++) {
		port = roce_cm_random_port(cm);
		if (find_listener(cm, roce_cm_service(space, port), &local->gid, conf->ipv6_only) ==
		    NULL)
			break;
	}
	if (find_listener(cm, roce_cm_service(space, port), &local->gid, conf->ipv6_only) != NULL)
		return ROCE_REFUSE_NULL(EADDRINUSE, "cm: %s has a listener already",
					roce_cm_addr_format(local, text));
	id = roce_cm_id_new(cm);
	if (id == NULL)
		return ROCE_REFUSE_NULL(ENOSPC, "cm: all %u IDs of max_ids are in use",
					cm->conf.max_ids);
	id->state = CM_LISTENING;
	id->service = roce_cm_service(space, port);
	id->info.local = (struct roce_cm_addr){ local->gid, port };
	id->info.qp_type = conf->datagram ? ROCE_QPT_UD : ROCE_QPT_RC;
	id->backlog = conf->backlog != 0 ? conf->backlog : DEFAULT_BACKLOG;
	id->ipv6_only = conf->ipv6_only;
	id->linger_ms = conf->linger_ms;
	id->user = conf->user;
	LIST_INSERT_HEAD(bucket(cm, id->service), id, link);
	return id;
}

struct roce_cm_id *
roce_cm_admit(struct roce_cm *cm, bool datagram, enum roce_cm_reason *reason)
{
	const struct roce_cm_arrival *arrival = &cm->arrival;
	const struct roce_cm_ip_header *ip =
		(const void *)&arrival->mad.bytes[datagram ? SIDR_REQ_PRIVATE_AT : REQ_PRIVATE_AT];
	uint64_t service = roce_mad_get(&arrival->mad, REQ_SERVICE);
	struct roce_cm_id *listener = find_listener(cm, service, &arrival->local.gid, false), *id;

	*reason = 0;
	if (listener == NULL && service == cm->lingering_service && cm->now < cm->lingers_until)
		return NULL;
	*reason = ROCE_CM_REJ_NO_LISTENER;
	if (listener == NULL || (listener->info.qp_type == ROCE_QPT_UD) != datagram)
		return NULL;
	*reason = ROCE_CM_REJ_UNSUPPORTED;
	if (ip->version != 0 || (ip->ip_version >> 4 != 4 && ip->ip_version >> 4 != 6))
		return NULL;
	*reason = ROCE_CM_REJ_NO_RESOURCES;
	id = listener->nb_half_open < listener->backlog && cm->stats.peers < cm->conf.max_peers
		     ? roce_cm_id_new(cm)
		     : NULL;
	if (id == NULL) {
		cm->stats.refused++;
		return NULL;
	}
	/* The addresses are the frame's, not the ones that the message claims. */
	id->info.local = (struct roce_cm_addr){ arrival->local.gid, listener->info.local.port };
	id->info.remote = (struct roce_cm_addr){ arrival->way_back.grh.dgid,
						 rte_be_to_cpu_16(ip->source_port) };
	id->info.ah_attr = arrival->way_back;
	id->request_mac = arrival->mac;
	id->remote_comm_id = roce_mad_get(&arrival->mad, CM_LOCAL_ID);
	id->transaction = roce_mad_get(&arrival->mad, MAD_TRANSACTION);
	id->service = service;
	id->user = listener->user;
	id->listener = listener;
	LIST_INSERT_HEAD(&listener->half_open, id, link);
	listener->nb_half_open++;
	cm->stats.half_open++;
	return id;
}

void
roce_cm_leave_backlog(struct roce_cm_id *id)
{
	if (id->listener == NULL)
		return;
	LIST_REMOVE(id, link);
	id->listener->nb_half_open--;
	id->listener = NULL;
	id->cm->stats.half_open--;
}

void
roce_cm_stop_listening(struct roce_cm_id *id)
{
	while (!LIST_EMPTY(&id->half_open))
		roce_cm_leave_backlog(LIST_FIRST(&id->half_open));
	LIST_REMOVE(id, link);
	id->state = CM_CLOSED;
	if (id->has_accepted && id->linger_ms != 0) {
		id->cm->lingering_service = id->service;
		id->cm->lingers_until =
			id->cm->now + (uint64_t)id->linger_ms * (NS_PER_S / MS_PER_S);
	}
}
