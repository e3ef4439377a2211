/* SPDX-License-Identifier: BSD-3-Clause */
/* Linux ends the connections of a process that is killed. On the local link, its peers do. */

#include <roce_local.h>

#include "common/alloc.h"
#include "ucma/ucma.h"

#define INTERVAL_NS 100000000

struct ucma_peer {
	uint64_t member;
	bool dead;
	LIST_HEAD(, ucma_id) ids;
	LIST_ENTRY(ucma_peer) link;
};

static LIST_HEAD(, ucma_peer) peers;
static uint64_t next_look;

static struct ucma_peer *
get_peer(uint64_t member)
{
	struct ucma_peer *peer;

	LIST_FOREACH(peer, &peers, link)
		if (peer->member == member)
			return peer;
	peer = roce_zalloc(sizeof(*peer), "an RDMA CM peer");
	if (peer != NULL) {
		peer->member = member;
		LIST_INSERT_HEAD(&peers, peer, link);
	}
	return peer;
}

void
ucma_watch(struct ucma_id *id)
{
	const struct roce_link *link = verbs_local_link();
	uint64_t member = link != NULL ? roce_local_member_find(link, &id->dgid) : 0;

	ucma_watch_cancel(id);
	if (member == 0 || id->qp_type == ROCE_QPT_UD)
		return;
	id->peer = get_peer(member);
	if (id->peer != NULL)
		LIST_INSERT_HEAD(&id->peer->ids, id, peer_link);
}

void
ucma_watch_cancel(struct ucma_id *id)
{
	if (id->peer != NULL)
		LIST_REMOVE(id, peer_link);
	id->peer = NULL;
}

uint64_t
ucma_watch_deadline(void)
{
	return LIST_EMPTY(&peers) ? ROCE_NEVER : next_look;
}

static void
drop_peer(struct ucma_peer *peer)
{
	struct ucma_id *id;

	LIST_FOREACH(id, &peer->ids, peer_link) {
		roce_cm_peer_died(id->native);
		id->peer = NULL;
	}
	LIST_REMOVE(peer, link);
	free(peer);
}

/* A death takes effect one look later, so that the peer's last frames are read first. */
void
ucma_watch_poll(void)
{
	struct ucma_peer *next;

	if (ucma_watch_deadline() > verbs_last_poll())
		return;
	next_look = roce_dev_now(verbs_dev()) + INTERVAL_NS;
	for (struct ucma_peer *peer = LIST_FIRST(&peers); peer != NULL; peer = next) {
		next = LIST_NEXT(peer, link);
		if (peer->dead || LIST_EMPTY(&peer->ids))
			drop_peer(peer);
		else
			peer->dead = !roce_local_member_is_alive(verbs_local_link(), peer->member);
	}
}

void
ucma_watch_forget(void)
{
	LIST_INIT(&peers);
}
