/* SPDX-License-Identifier: BSD-3-Clause */
/* Which IDs hold which ports. lib/cm knows of listeners only, but a bound ID holds a port too. */

#include <rte_random.h>

#include "cm/address.h"
#include "ucma/ucma.h"

#define BUCKETS 1024

static LIST_HEAD(holders, ucma_id) buckets[BUCKETS];

static struct holders *
bucket(const struct ucma_id *id)
{
	return &buckets[id->source.cm.port % BUCKETS];
}

static bool
same_port(const struct ucma_id *a, const struct ucma_id *b)
{
	return a != b && a->space == b->space && a->source.cm.port == b->source.cm.port;
}

static bool
covers(const struct ucma_id *id, const struct ucma_id *other)
{
	const union ibv_gid *gid = &id->source.cm.gid;

	if (!roce_cm_is_wildcard(gid))
		return roce_gid_equal(gid, &other->source.cm.gid);
	return id->source.family == other->source.family ||
	       (id->source.family == AF_INET6 && !id->ipv6_only);
}

static bool
is_taken(const struct ucma_id *id, bool may_share)
{
	const struct ucma_id *other;

	LIST_FOREACH(other, bucket(id), port_link) {
		if (may_share && other->reuse_address && other->state != UCMA_LISTENING)
			continue;
		if (same_port(id, other) && (covers(id, other) || covers(other, id)))
			return true;
	}
	return false;
}

static bool
is_published_by_another(const struct ucma_id *id)
{
	const struct ucma_id *other;

	LIST_FOREACH(other, bucket(id), port_link)
		if (same_port(id, other) && other->published)
			return true;
	return false;
}

/* An address of the device is this process's alone, so there the directory may name another. */
static int
try_port(struct ucma_id *id, bool may_share, bool publish)
{
	bool needs_directory = id->source.host || roce_cm_is_wildcard(&id->source.cm.gid);
	int error;

	if (is_taken(id, may_share))
		return -EADDRINUSE;
	if (publish) {
		error = is_published_by_another(id) ? 0 : ucma_host_publish(id);
		if (error != 0 && needs_directory)
			return error;
		id->published = error == 0;
	}
	id->holds_port = true;
	LIST_INSERT_HEAD(bucket(id), id, port_link);
	return 0;
}

static int
explain(const struct ucma_id *id, int error)
{
	if (error == -EADDRINUSE)
		return ROCE_REFUSE(EADDRINUSE, "rdma_cm: port %u is in use", id->source.cm.port);
	return error;
}

int
ucma_port_take(struct ucma_id *id, bool publish)
{
	uint64_t start = rte_rand_max(ROCE_CM_NB_FREE_PORTS);
	int error = -EADDRINUSE;

	if (id->source.cm.port != 0)
		return explain(id, try_port(id, id->reuse_address, publish));
	for (int i = 0; i < ROCE_CM_NB_FREE_PORTS && error == -EADDRINUSE; i++) {
		id->source.cm.port = ROCE_CM_FIRST_FREE_PORT + (start + i) % ROCE_CM_NB_FREE_PORTS;
		error = try_port(id, false, publish);
	}
	if (error == -EADDRINUSE)
		return ROCE_REFUSE(EADDRNOTAVAIL, "rdma_cm: no port is free");
	return error;
}

int
ucma_port_check_exclusive(const struct ucma_id *id)
{
	return explain(id, is_taken(id, false) ? -EADDRINUSE : 0);
}

void
ucma_port_release(struct ucma_id *id)
{
	if (!id->holds_port)
		return;
	LIST_REMOVE(id, port_link);
	if (id->published && !is_published_by_another(id))
		ucma_host_withdraw(id);
}

void
ucma_ports_forget(void)
{
	memset(buckets, 0, sizeof(buckets));
}
