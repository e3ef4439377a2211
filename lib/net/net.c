/* SPDX-License-Identifier: BSD-3-Clause */
/* The host's life, and the timers behind roce_net_output(). */

#include "common/alloc.h"
#include "common/frame.h"
#include "net/message.h"

struct roce_net *
roce_net_create(struct roce_link *link, struct roce_guard *guard, struct roce_counters *counters)
{
	/* Even a tiny MTU leaves room for the messages of fixed size. */
	size_t buffer_size = ROCE_SEND_HEADROOM + RTE_MAX(link->mtu, RTE_ETHER_MIN_MTU);
	struct roce_net *net = roce_zalloc(sizeof(*net) + 2 * buffer_size, "the address tables");

	if (net == NULL)
		return NULL;
	net->link = link;
	net->guard = guard;
	net->counters = counters;
	net->random.link = link;
	net->rx_buffer = (uint8_t *)(net + 1);
	net->tx_buffer = net->rx_buffer + buffer_size;
	atomic_init(&net->deadline, ROCE_NEVER);
	atomic_init(&net->own_mac, roce_mac_word(&link->mac));
	roce_neighbours_init(&net->neighbours, roce_random32(&net->random));
	return net;
}

static struct roce_control_frame *
outbox_take(struct roce_net *net)
{
	struct roce_control_frame *frame = net->outbox[net->outbox_head];

	net->outbox_head = (net->outbox_head + 1) % ROCE_OUTBOX_SIZE;
	net->outbox_count--;
	return frame;
}

void
roce_net_destroy(struct roce_net *net)
{
	while (net != NULL && net->outbox_count > 0)
		free(outbox_take(net));
	free(net);
}

_Atomic uint64_t *
roce_net_deadline(struct roce_net *net)
{
	return &net->deadline;
}

static void
announce_addresses(struct roce_net *net)
{
	if (net->delegated)
		net->unannounced_gids = 0;
	if (!roce_timer_may_send(net))
		return;
	ROCE_FOREACH_BIT(index, net->unannounced_gids & roce_live_gids(net)) {
		const struct roce_gid_attr *local = &net->gids[index].attr;

		/* An address with both types is announced once. */
		if (roce_local_find(net, &local->gid, local->vlan_id) != local)
			continue;
		if (roce_gid_is_ipv4(&local->gid))
			roce_arp_ask(net, local, &local->gid);
		else
			roce_nd_announce(net, local);
	}
	net->unannounced_gids = 0;
}

unsigned int
roce_net_output(struct roce_net *net, struct rte_mbuf **frames, unsigned int room, uint64_t now)
{
	unsigned int count = 0;

	/* Raised before the work is looked at, so that a doubt from another thread is not lost. */
	atomic_store(&net->deadline, ROCE_NEVER);
	announce_addresses(net);
	roce_groups_run(net, now);
	roce_resolve_run(net, now);

	while (count < room && net->outbox_count > 0) {
		struct roce_control_frame *frame = outbox_take(net);
		struct rte_mbuf *mbuf =
			roce_frame_from_bytes(net->link->pool, frame->bytes, frame->length);

		roce_count(net->counters, mbuf != NULL ? frame->counter : ROCE_CNT_TX_DROP_CONTROL);
		if (mbuf != NULL)
			frames[count++] = mbuf;
		free(frame);
	}
	if (net->outbox_count > 0 || net->unannounced_gids != 0)
		roce_net_wake(net, now);
	return count;
}

void
roce_net_link_up(struct roce_net *net)
{
	net->unannounced_gids = roce_live_gids(net);
	roce_groups_announce(net, &ROCE_ALL_HOSTS);
	roce_groups_announce(net, &ROCE_ALL_NODES);
	roce_resolve_distrust_all(net);
	roce_net_wake(net, 0);
}
