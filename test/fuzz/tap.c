/* SPDX-License-Identifier: BSD-3-Clause */
#include "fuzz/tap.h"

#include <netinet/ip.h>
#include <stdlib.h>

#include "wire/headers.h"

#define VLAN 5
#define MAX_POLLS 48
#define MAX_OBJECTS 64
#define HISTORY 32

struct vnet *network;

static struct {
	struct tap_owner owner;
	const struct roce_link_ops *plain_ops;
	struct roce_link_ops guarded_ops;
	struct vnet_frame *seen[HISTORY];
	unsigned int nb_seen;
	uint32_t lost, marked;
} tap;

static uint16_t
guarded_rx(struct roce_link *link, uint16_t queue, struct rte_mbuf **frames, uint16_t count)
{
	count = tap.plain_ops->rx(link, queue, frames, count);
	for (uint16_t i = 0; i < count; i++)
		fuzz_guard_mbuf(frames[i]);
	return count;
}

static size_t
network_offset(const struct packet_path *path)
{
	return RTE_ETHER_HDR_LEN + (path->has_vlan ? RTE_VLAN_HLEN : 0);
}

static size_t
bth_offset(const struct packet_path *path)
{
	static const uint8_t sizes[] = {
		[ROCE_NET_IPV4] = 20 + 8, [ROCE_NET_IPV6] = 40 + 8, [ROCE_NET_V1] = 40
	};

	return network_offset(path) + sizes[path->net_type];
}

static void
mark_congested(struct vnet_frame *frame)
{
	const struct packet_path *path = &frame->packet.path;

	frame->data[network_offset(path) + 1] |=
		path->net_type == ROCE_NET_IPV4 ? IPTOS_ECN_CE : IPTOS_ECN_CE << 4;
	frame_repair(frame->data, frame->length, REPAIR_CHECKSUMS);
}

static enum vnet_verdict
observe(struct vnet_frame *frame, void *arg __rte_unused)
{
	struct vnet_frame **copy = &tap.seen[tap.nb_seen % HISTORY];
	bool lost = tap.lost & 1;

	if (!frame->is_roce)
		return VNET_PASS;
	if (tap.marked & 1)
		mark_congested(frame);
	tap.lost >>= 1;
	tap.marked >>= 1;
	tap.nb_seen++;
	free(*copy);
	*copy = malloc(sizeof(*frame) + frame->length);
	assert_non_null(*copy);
	**copy = *frame;
	memcpy((*copy)->data, frame->data, frame->length);
	packet_read(&(*copy)->packet, (*copy)->data, frame->length);
	return lost ? VNET_DROP : VNET_PASS;
}

void
tap_open(const struct tap_scene *scene, const struct tap_owner *owner)
{
	network = vnet_open(&(struct vnet_conf){
		.seed = scene->seed,
		.nb_nodes = NB_NODES,
		.nb_queues = 1 + scene->two_workers % 2,
		.pool_size = scene->small_pool % 2 ? 47 : 127,
		.mbuf_room = scene->small_mbufs % 2 ? 512 : 0,
		.net_type = scene->net_type % (ROCE_NET_V1 + 1),
		.vlan_id = scene->vlan % 3 != 0 ? VLAN : 0,
		.strip_vlan = scene->vlan % 3 == 2,
		.limits = { MAX_OBJECTS, MAX_OBJECTS, MAX_OBJECTS, MAX_OBJECTS, MAX_OBJECTS,
			    MAX_OBJECTS, MAX_OBJECTS, MAX_OBJECTS },
	});
	network->hook = observe;
	memset(&tap, 0, sizeof(tap));
	tap.owner = *owner;
	tap.plain_ops = network->node[0].link.ops;
	tap.guarded_ops = *tap.plain_ops;
	tap.guarded_ops.rx = guarded_rx;
	for (unsigned int i = 0; i < NB_NODES && scene->plain_mbufs % 2 == 0; i++)
		network->node[i].link.ops = &tap.guarded_ops;
}

void
tap_close(void)
{
	for (unsigned int i = 0; i < NB_NODES; i++) {
		struct roce_dev_attr attr;

		roce_dev_query(network->node[i].dev, &attr);
		assert_memory_equal(&attr.in_use, &(struct roce_limits){ 0 }, sizeof(attr.in_use));
	}
	vnet_close(network);
	for (unsigned int i = 0; i < HISTORY; i++)
		free(tap.seen[i]);
}

void
tap_run(uint64_t duration)
{
	uint64_t end = network->now + duration, next = network->now;

	for (unsigned int polls = 0; polls < MAX_POLLS && network->now < end; polls++) {
		vnet_step(network, RTE_MIN(next, end));
		next = tap.owner.serve();
	}
}

const struct vnet_frame *
tap_seen(unsigned int age)
{
	unsigned int kept = RTE_MIN(tap.nb_seen, (unsigned int)HISTORY);

	return kept == 0 ? NULL : tap.seen[(tap.nb_seen - 1 - age % kept) % HISTORY];
}

void
tap_send(const struct packet *packet, const struct damage *damage)
{
	uint8_t frame[PACKET_MAX_FRAME];
	size_t length = packet_build(packet, frame);

	length = frame_damage(frame, length, bth_offset(&packet->path), damage);
	if (length >= RTE_ETHER_HDR_LEN)
		tap.owner.inject(frame, length);
}

void
tap_wait(const void *bytes)
{
	const struct wait_step *step = bytes;

	tap_run(TAP_MOMENT << step->exponent % 24);
}

void
tap_fate(const void *bytes)
{
	const struct fate_step *step = bytes;

	tap.lost = step->lost[0] | step->lost[1] << 8 | step->lost[2] << 16;
	tap.marked = step->marked;
}

void
tap_replay(const void *bytes)
{
	const struct replay_step *step = bytes;
	const struct vnet_frame *seen = tap_seen(step->age);
	struct packet packet;

	if (seen == NULL)
		return;
	packet = seen->packet;
	packet.psn = PSN(packet.psn + step->psn_offset);
	if (step->reflect % 2 != 0) {
		packet.path = vnet_path(network, 1 - seen->from, seen->from);
		for (unsigned int age = HISTORY; age-- > 0;)
			if (tap_seen(age)->from != seen->from)
				packet.dest_qp = tap_seen(age)->packet.dest_qp;
	}
	tap_send(&packet, &step->damage);
}

void
tap_link(const void *bytes)
{
	const struct link_step *step = bytes;
	struct vnet_node *node = &network->node[step->node % NB_NODES];
	union ibv_gid peer = vnet_gid(1 - step->node % NB_NODES, network->conf.net_type, 0).gid;
	unsigned int fault = step->fault % 5;

	if (step->forget % 2 != 0)
		roce_neighbour_del(node->dev, &peer, network->conf.vlan_id);
	node->tx_stuck = fault == 1;
	node->link_down = fault == 2;
	roce_port_set_up(node->dev, fault != 3);
	network->faults.partial_tx = fault == 4 ? 500 : 0;
	node->rx_split = step->rx_split;
}
