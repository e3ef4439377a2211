/* SPDX-License-Identifier: BSD-3-Clause */

/* The virtual network's links, and the switch that joins them. */

#include <stdio.h>
#include <stdlib.h>

#include <rte_jhash.h>

#include "support/prng.h"
#include "support/vnet.h"

#define MAX_KEPT_POOLS 128
#define MAX_REORDER 8 /* in one-way delays */

static struct vnet_node *
node_of(struct roce_link *link)
{
	return container_of(link, struct vnet_node, link);
}

static struct vnet_frame *
frame_create(const struct vnet *net, unsigned int from, const void *data, size_t length)
{
	size_t padded = RTE_MAX(length, (size_t)VNET_MIN_FRAME);
	struct vnet_frame *frame = malloc(sizeof(*frame) + padded);

	assert_non_null(frame);
	*frame = (struct vnet_frame){ .from = from, .time = net->now, .length = length };
	memcpy(frame->data, data, length);
	memset(frame->data + length, 0xee, padded - length);
	return frame;
}

void
vnet_frames_free(struct vnet_frames *frames)
{
	struct vnet_frame *frame = TAILQ_FIRST(frames);

	while (frame != NULL) {
		struct vnet_frame *next = TAILQ_NEXT(frame, next);

		free(frame);
		frame = next;
	}
	TAILQ_INIT(frames);
}

static bool
accepts(const struct vnet_node *node, const struct vnet_frame *frame)
{
	const struct rte_ether_addr *mac = (const void *)frame->data;

	if (node->dev == NULL || node->link_down)
		return false;
	for (uint32_t i = 0; i < node->nb_multicast; i++)
		if (rte_is_same_ether_addr(mac, &node->multicast[i]))
			return true;
	return rte_is_broadcast_ether_addr(mac) || rte_is_same_ether_addr(mac, &node->link.mac);
}

static void
enqueue(struct vnet_frames *queue, struct vnet_frame *frame)
{
	struct vnet_frame *before = TAILQ_LAST(queue, vnet_frames);

	while (before != NULL && before->due > frame->due)
		before = TAILQ_PREV(before, vnet_frames, next);
	if (before == NULL)
		TAILQ_INSERT_HEAD(queue, frame, next);
	else
		TAILQ_INSERT_AFTER(queue, before, frame, next);
}

static void
deliver(struct vnet_node *to, const struct vnet_frame *frame, uint64_t time, uint64_t delay)
{
	struct vnet *net = to->net;
	unsigned int index = to - net->node;
	uint32_t flow = frame->is_roce ? frame->packet.path.source_port : 0;
	uint16_t queue = rte_jhash_2words(flow, frame->data[11], 0) % net->conf.nb_queues;
	struct vnet_frame *copy;

	if (index == frame->from || !accepts(to, frame))
		return;
	copy = frame_create(net, frame->from, frame->data, frame->length);
	copy->length = RTE_MAX(copy->length, (size_t)VNET_MIN_FRAME);
	if (net->conf.fabric.rate_mbps != 0)
		time = vnet_fabric_queue(to, copy, time);
	if (time == ROCE_NEVER) {
		free(copy);
		return;
	}
	copy->due = time + delay;
	enqueue(&to->rx[queue], copy);
	vnet_wake(net, index, copy->due);
}

static void
forward(struct vnet *net, const struct vnet_frame *frame, uint64_t time, uint64_t delay)
{
	const struct rte_ether_addr *mac = (const void *)frame->data;
	unsigned int index = (mac->addr_bytes[4] << 8 | mac->addr_bytes[5]) - 1;

	if (index < net->conf.nb_nodes && rte_is_same_ether_addr(mac, &net->node[index].link.mac)) {
		deliver(&net->node[index], frame, time, delay);
		return;
	}
	for (unsigned int i = 0; i < net->conf.nb_nodes; i++)
		deliver(&net->node[i], frame, time, delay);
}

static struct roce_fate
roll(struct vnet *net)
{
	const struct vnet_faults *faults = &net->faults, *old = &net->dice_faults;

	if (faults->drop != old->drop || faults->duplicate != old->duplicate ||
	    faults->reorder != old->reorder || faults->corrupt != old->corrupt) {
		struct roce_impair_conf conf = {
			.loss_pct = faults->drop / 10,
			.duplicate_pct = faults->duplicate / 10,
			.reorder_pct = faults->reorder / 10,
			.corrupt_pct = faults->corrupt / 10,
			.reorder_ns = MAX_REORDER * net->conf.delay,
			.seed = prng_next(&net->random),
		};

		roce_dice_init(&net->dice, &conf, 0);
		net->dice_faults = *faults;
	}
	return roce_dice_roll(&net->dice);
}

void
vnet_switch(struct vnet *net, struct vnet_frame *frame, uint64_t time)
{
	struct roce_fate fate = { 0 };

	if (frame->is_roce || !net->faults.spare_control)
		fate = roll(net);
	if (fate.duplicate_ns != 0)
		forward(net, frame, time, net->conf.delay + fate.duplicate_ns);
	/* Only RoCE has a checksum of its own that must catch this. */
	if (frame->is_roce)
		roce_fate_corrupt(&fate, frame->data, frame->length);
	if (!fate.lost)
		forward(net, frame, time, net->conf.delay + fate.late_ns);
	free(frame);
}

static void
transmit(struct vnet_node *node, const struct rte_mbuf *mbuf)
{
	struct vnet *net = node->net;
	uint8_t joined[PACKET_MAX_FRAME];
	enum vnet_verdict verdict = VNET_PASS;
	struct vnet_frame *frame;
	const char *reason;

	if (rte_mbuf_check(mbuf, 1, &reason) != 0)
		fail_msg("a bad mbuf was sent: %s", reason);
	assert_in_range(mbuf->pkt_len, RTE_ETHER_HDR_LEN,
			node->link.mtu + RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN);
	frame = frame_create(net, node - net->node,
			     rte_pktmbuf_read(mbuf, 0, mbuf->pkt_len, joined), mbuf->pkt_len);
	frame->is_roce = packet_read(&frame->packet, frame->data, frame->length);
	if (frame->is_roce && !frame->packet.intact)
		fail_msg("opcode %#x was sent with a bad ICRC or pad", frame->packet.opcode);
	if (node->link_down)
		verdict = VNET_DROP;
	else if (net->hook != NULL)
		verdict = net->hook(frame, net->hook_arg);

	if (verdict == VNET_HOLD)
		TAILQ_INSERT_TAIL(&net->held, frame, next);
	else if (verdict == VNET_DROP)
		free(frame);
	else if (net->conf.fabric.rate_mbps != 0)
		vnet_fabric_send(node, frame);
	else
		vnet_switch(net, frame, net->now);
}

static uint16_t
link_tx(struct roce_link *link, uint16_t queue, struct rte_mbuf **frames, uint16_t count)
{
	struct vnet_node *node = node_of(link);
	struct vnet *net = node->net;
	uint32_t room = net->conf.fabric.tx_queue - node->nic.nb_queued;

	assert_true(queue < link->nb_queues);
	if (count == 0)
		return 0;
	if (node->tx_stuck) {
		net->refused = true;
		return 0;
	}
	if (prng_chance(&net->random, net->faults.partial_tx))
		count = prng_below(&net->random, count);
	if (net->conf.fabric.rate_mbps != 0 && count > room) {
		node->nic.refused = true;
		count = room;
	}
	for (uint16_t i = 0; i < count; i++) {
		transmit(node, frames[i]);
		rte_pktmbuf_free(frames[i]);
	}
	net->nb_moved += count;
	return count;
}

/* NULL if the pool is too low. */
static struct rte_mbuf *
to_mbuf(const struct vnet_node *node, const struct vnet_frame *frame)
{
	const struct rte_ether_hdr *ether = (const void *)frame->data;
	const uint8_t *data = frame->data;
	uint8_t untagged[PACKET_MAX_FRAME];
	size_t left = frame->length, room = node->net->conf.mbuf_room;
	struct rte_mbuf *head = NULL;
	bool strip =
		node->net->conf.strip_vlan && ether->ether_type == RTE_BE16(RTE_ETHER_TYPE_VLAN);

	if (strip) {
		left -= RTE_VLAN_HLEN;
		memcpy(untagged, data + RTE_VLAN_HLEN, left);
		memcpy(untagged, data, 2 * RTE_ETHER_ADDR_LEN);
		data = untagged;
	}
	while (left > 0) {
		struct rte_mbuf *segment = rte_pktmbuf_alloc(node->link.pool);
		size_t size = RTE_MIN(left, room);

		if (segment == NULL) {
			rte_pktmbuf_free(head);
			return NULL;
		}
		if (head == NULL && node->rx_split != 0)
			size = RTE_MIN(size, (size_t)node->rx_split);
		memcpy(rte_pktmbuf_append(segment, size), data, size);
		if (head == NULL)
			head = segment;
		else
			assert_int_equal(rte_pktmbuf_chain(head, segment), 0);
		data += size;
		left -= size;
	}
	if (strip) {
		head->ol_flags |= RTE_MBUF_F_RX_VLAN | RTE_MBUF_F_RX_VLAN_STRIPPED;
		head->vlan_tci =
			rte_be_to_cpu_16(((const struct rte_vlan_hdr *)(ether + 1))->vlan_tci);
	}
	return head;
}

static uint16_t
link_rx(struct roce_link *link, uint16_t queue, struct rte_mbuf **frames, uint16_t count)
{
	struct vnet_node *node = node_of(link);
	uint16_t done;

	for (done = 0; done < count; done++) {
		struct vnet_frame *frame = TAILQ_FIRST(&node->rx[queue]);

		if (frame == NULL || frame->due > node->net->now)
			break;
		frames[done] = to_mbuf(node, frame);
		if (frames[done] == NULL)
			break;
		TAILQ_REMOVE(&node->rx[queue], frame, next);
		free(frame);
	}
	node->net->nb_moved += done;
	return done;
}

static uint64_t
link_now(struct roce_link *link)
{
	return node_of(link)->net->now;
}

static void
link_random(struct roce_link *link, void *buffer, size_t length)
{
	prng_fill(&node_of(link)->net->random, buffer, length);
}

static struct roce_link_state
link_state(struct roce_link *link)
{
	const struct vnet_node *node = node_of(link);

	return (struct roce_link_state){
		.up = !node->link_down,
		.speed_mbps = node->net->conf.fabric.rate_mbps ?: 100000,
	};
}

static int
link_set_multicast(struct roce_link *link, const struct rte_ether_addr *addresses, uint32_t count)
{
	struct vnet_node *node = node_of(link);

	node->multicast = reallocarray(node->multicast, count + 1, sizeof(*addresses));
	assert_non_null(node->multicast);
	for (uint32_t i = 0; i < count; i++)
		node->multicast[i] = addresses[i];
	node->nb_multicast = count;
	return 0;
}

struct rte_ether_addr
vnet_mac(unsigned int node)
{
	return (struct rte_ether_addr){ { 0x02, 0, 0, 0, (node + 1) >> 8, node + 1 } };
}

static bool
owns_pool(const struct vnet_node *node)
{
	return !node->net->conf.shared_pool || node == node->net->node;
}

/* Pools that closed networks have left for others. */
static struct rte_mempool *kept_pools[MAX_KEPT_POOLS];
static unsigned int nb_kept_pools;

static struct rte_mempool *
get_pool(const struct vnet_conf *conf)
{
	static unsigned int nb_pools;
	uint16_t room = RTE_PKTMBUF_HEADROOM + conf->mbuf_room;
	char name[RTE_MEMPOOL_NAMESIZE];
	struct rte_mempool *pool;

	for (unsigned int i = 0; i < nb_kept_pools; i++) {
		pool = kept_pools[i];
		if (pool->size == conf->pool_size && rte_pktmbuf_data_room_size(pool) == room) {
			kept_pools[i] = kept_pools[--nb_kept_pools];
			return pool;
		}
	}
	snprintf(name, sizeof(name), "vnet%u", nb_pools++);
	/* A stack keeps the mbufs in use few, and so in the CPU's cache. */
	pool = rte_pktmbuf_pool_create_by_ops(name, conf->pool_size, 0, 0, room, SOCKET_ID_ANY,
					      "stack");
	assert_non_null(pool);
	return pool;
}

static void
put_pool(const struct vnet_conf *conf, struct rte_mempool *pool)
{
	unsigned int leaked = rte_mempool_in_use_count(pool);

	if (conf->keep_pools && leaked == 0 && nb_kept_pools < MAX_KEPT_POOLS)
		kept_pools[nb_kept_pools++] = pool;
	else
		rte_mempool_free(pool);
	assert_int_equal(leaked, 0);
}

void
vnet_link_open(struct vnet *net, unsigned int index)
{
	static const struct roce_link_ops ops = {
		.rx = link_rx,
		.tx = link_tx,
		.now = link_now,
		.random = link_random,
		.state = link_state,
		.set_multicast = link_set_multicast,
	};
	struct vnet_node *node = &net->node[index];

	node->net = net;
	node->link = (struct roce_link){
		.ops = &ops,
		.pool = owns_pool(node) ? get_pool(&net->conf) : net->node[0].link.pool,
		.mac = vnet_mac(index),
		.mtu = net->conf.mtu,
		.nb_queues = net->conf.nb_queues,
		.takes_shared_mbufs = true,
	};
	for (unsigned int i = 0; i < RTE_DIM(node->rx); i++)
		TAILQ_INIT(&node->rx[i]);
	TAILQ_INIT(&node->nic.queue);
}

void
vnet_link_close(struct vnet_node *node)
{
	for (unsigned int i = 0; i < RTE_DIM(node->rx); i++)
		vnet_frames_free(&node->rx[i]);
	vnet_frames_free(&node->nic.queue);
	free(node->multicast);
	if (owns_pool(node))
		put_pool(&node->net->conf, node->link.pool);
}

void
vnet_inject(struct vnet *net, const void *data, size_t length)
{
	struct vnet_frame *frame = frame_create(net, VNET_OUTSIDE, data, length);

	frame->is_roce = packet_read(&frame->packet, frame->data, length);
	vnet_release(net, frame);
	free(frame);
}

void
vnet_release(struct vnet *net, const struct vnet_frame *frame)
{
	forward(net, frame, net->now, net->conf.delay);
}
