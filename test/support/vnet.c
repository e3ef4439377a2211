/* SPDX-License-Identifier: BSD-3-Clause */

/* The virtual network's devices and its clock. */

#include <stdio.h>
#include <stdlib.h>

#include "support/vnet.h"

#define POLL_TIME 100 /* what a round of polls costs */
#define STUCK_POLL_TIME VNET_MS /* the same while a link is stuck, to get through the wait */
#define MAX_SETTLE_STEPS 1000000
#define SUBNET_NODES 254

struct roce_gid_attr
vnet_gid(unsigned int node, enum roce_net_type type, uint16_t vlan_id)
{
	char text[ROCE_GID_TEXT_SIZE];
	struct roce_gid_attr attr;

	if (type == ROCE_NET_IPV4 && node < SUBNET_NODES)
		snprintf(text, sizeof(text), "192.0.2.%u/24", node + 1);
	else if (type == ROCE_NET_IPV4)
		snprintf(text, sizeof(text), "198.18.%u.%u/16", (node + 1) / 256, (node + 1) % 256);
	else
		snprintf(text, sizeof(text), "%s::%x/64", type == ROCE_NET_V1 ? "fe80" : "2001:db8",
			 node + 1);
	assert_int_equal(roce_gid_parse(text, &attr), 0);
	attr.vlan_id = vlan_id;
	attr.type = type == ROCE_NET_V1 ? ROCE_GID_V1 : ROCE_GID_V2;
	return attr;
}

struct packet_path
vnet_path(const struct vnet *net, unsigned int from, unsigned int to)
{
	return (struct packet_path){
		.source_mac = vnet_mac(from),
		.dest_mac = vnet_mac(to),
		.has_vlan = net->conf.vlan_id != 0,
		.vlan_tci = net->conf.vlan_id,
		.net_type = net->conf.net_type,
		.source = vnet_gid(from, net->conf.net_type, 0).gid,
		.dest = vnet_gid(to, net->conf.net_type, 0).gid,
		.hop_limit = 64,
		.source_port = 0xc000,
	};
}

struct ibv_ah_attr
vnet_ah_attr(const struct vnet *net, unsigned int to)
{
	return (struct ibv_ah_attr){
		.grh.dgid = vnet_gid(to, net->conf.net_type, 0).gid,
		.is_global = 1,
		.port_num = ROCE_PORT_NUM,
	};
}

static void
open_node(struct vnet *net, unsigned int index)
{
	struct roce_gid_attr gid = vnet_gid(index, net->conf.net_type, net->conf.vlan_id);
	struct roce_dev_conf conf = { .limits = net->conf.limits };
	struct vnet_node *node = &net->node[index];

	vnet_link_open(net, index);
	node->dev = roce_dev_open(&node->link, &conf);
	assert_non_null(node->dev);
	gid.priority_tag = net->conf.priority_tag;
	if (net->conf.nb_nodes > SUBNET_NODES)
		gid.prefix_len = 0;
	if (!net->conf.no_address)
		assert_int_equal(roce_gid_add(node->dev, &gid), 0);
}

static void
fill_in_fabric(struct vnet_fabric *fabric)
{
	fabric->tx_queue = fabric->tx_queue ?: 128;
	fabric->buffer = fabric->buffer ?: 512 * 1024;
	if (fabric->kmax == 0) {
		fabric->kmin = 100000;
		fabric->kmax = 400000;
		fabric->pmax = 20;
	}
}

static void
fill_in(struct vnet_conf *conf)
{
	conf->nb_nodes = conf->nb_nodes ?: 2;
	conf->nb_queues = conf->nb_queues ?: 1;
	conf->mtu = conf->mtu ?: 4200;
	conf->delay = conf->delay ?: VNET_US;
	conf->pool_size = conf->pool_size ?: 1023;
	conf->mbuf_room = conf->mbuf_room ?: conf->mtu + RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN;
	fill_in_fabric(&conf->fabric);
}

struct vnet *
vnet_open(const struct vnet_conf *wanted)
{
	struct vnet_conf conf = wanted != NULL ? *wanted : (struct vnet_conf){ 0 };
	struct vnet *net;

	fill_in(&conf);
	assert_true(conf.nb_nodes <= VNET_MAX_NODES);
	net = calloc(1, sizeof(*net) + conf.nb_nodes * sizeof(net->node[0]));
	assert_non_null(net);
	net->conf = conf;
	net->now = VNET_SECOND;
	net->random = conf.seed;
	roce_dice_init(&net->dice, &(struct roce_impair_conf){ 0 }, 0);
	TAILQ_INIT(&net->held);
	TAILQ_INIT(&net->taken);
	agenda_init(&net->arrivals, conf.nb_nodes);
	agenda_init(&net->polls, conf.nb_nodes);
	for (unsigned int i = 0; i < conf.nb_nodes; i++)
		open_node(net, i);
	return net;
}

void
vnet_close_node(struct vnet *net, unsigned int node)
{
	roce_dev_close(net->node[node].dev);
	net->node[node].dev = NULL;
}

void
vnet_close(struct vnet *net)
{
	net->hook = NULL;
	for (unsigned int i = 0; i < net->conf.nb_nodes; i++)
		vnet_close_node(net, i);
	for (unsigned int i = 0; i < net->conf.nb_nodes; i++)
		vnet_link_close(&net->node[i]);
	agenda_fini(&net->arrivals);
	agenda_fini(&net->polls);
	vnet_frames_free(&net->held);
	vnet_frames_free(&net->taken);
	free(net);
}

/* What a round of polls left to wait for. */
struct outlook {
	bool busy;
	uint64_t frame, timer;
};

static bool
is_running(const struct vnet_node *node)
{
	return node->dev != NULL && !node->paused;
}

/* Returns whether the node was busy, other than with offering frames to a full queue. */
static bool
poll_node(struct vnet_node *node)
{
	bool busy = false;

	node->nic.refused = false;
	for (uint16_t queue = 0; is_running(node) && queue < node->link.nb_queues; queue++)
		busy |= roce_worker_poll(roce_dev_worker(node->dev, queue)) != 0;
	return busy && !node->nic.refused;
}

static void
look_ahead(const struct vnet_node *node, struct outlook *outlook)
{
	for (uint16_t queue = 0; is_running(node) && queue < node->link.nb_queues; queue++) {
		const struct vnet_frame *frame = TAILQ_FIRST(&node->rx[queue]);
		uint64_t deadline = roce_worker_deadline(roce_dev_worker(node->dev, queue));

		/* A worker with frames in hand is always due, but can only wait for room. */
		if (!node->nic.refused)
			outlook->timer = RTE_MIN(outlook->timer, deadline);
		if (frame != NULL)
			outlook->frame = RTE_MIN(outlook->frame, frame->due);
	}
}

static struct outlook
poll_all(struct vnet *net)
{
	struct outlook outlook = { .frame = ROCE_NEVER, .timer = ROCE_NEVER };
	uint64_t nb_moved = net->nb_moved;

	net->refused = false;
	vnet_fabric_run(net);
	for (unsigned int i = 0; i < net->conf.nb_nodes; i++) {
		outlook.busy |= poll_node(&net->node[i]);
		look_ahead(&net->node[i], &outlook);
	}
	outlook.frame = RTE_MIN(outlook.frame, agenda_first_time(&net->arrivals));
	outlook.busy |= net->nb_moved != nb_moved;
	return outlook;
}

static void
advance(struct vnet *net, struct outlook outlook, uint64_t limit)
{
	uint64_t event = RTE_MIN(outlook.frame, outlook.timer);

	net->now += net->refused ? STUCK_POLL_TIME : POLL_TIME;
	event = RTE_MIN(event, limit);
	if (!outlook.busy && event != ROCE_NEVER)
		net->now = RTE_MAX(net->now, event);
}

void
vnet_step(struct vnet *net, uint64_t limit)
{
	advance(net, poll_all(net), limit);
}

void
vnet_settle(struct vnet *net)
{
	for (unsigned int step = 0; step < MAX_SETTLE_STEPS; step++) {
		struct outlook outlook = poll_all(net);

		if (!outlook.busy && outlook.frame == ROCE_NEVER)
			return;
		advance(net, outlook, ROCE_NEVER);
	}
	fail_msg("the network does not come to rest");
}

bool
vnet_run_until(struct vnet *net, bool (*done)(void *arg), void *arg, uint64_t duration)
{
	uint64_t end = net->now + duration;

	while (done == NULL || !done(arg)) {
		if (net->now >= end)
			return false;
		vnet_step(net, end);
	}
	return true;
}

void
vnet_run(struct vnet *net, uint64_t duration)
{
	vnet_run_until(net, NULL, NULL, duration);
}

void
vnet_wake(struct vnet *net, unsigned int node, uint64_t time)
{
	time = RTE_MAX(time, net->node[node].busy_until);
	if (time < agenda_time(&net->polls, node))
		agenda_set(&net->polls, node, time);
}

void
vnet_serve(struct vnet *net, void (*program)(unsigned int node, void *arg), void *arg, uint64_t end)
{
	for (;;) {
		uint64_t poll = agenda_first_time(&net->polls);
		uint64_t arrival = agenda_first_time(&net->arrivals);
		unsigned int index = agenda_first_slot(&net->polls);
		struct outlook outlook = { .frame = ROCE_NEVER, .timer = ROCE_NEVER };
		uint64_t next = RTE_MIN(poll, arrival);
		struct vnet_node *node;

		if (next >= end)
			break;
		net->now = RTE_MAX(net->now, next);
		if (arrival <= poll) {
			vnet_fabric_run(net);
			continue;
		}
		node = &net->node[index];
		poll_node(node);
		program(index, arg);
		look_ahead(node, &outlook);
		next = RTE_MIN(outlook.frame, outlook.timer);
		node->busy_until = net->now + POLL_TIME;
		agenda_set(&net->polls, index, RTE_MAX(next, node->busy_until));
	}
	net->now = RTE_MAX(net->now, end);
}

void
vnet_inject_packet(struct vnet *net, const struct packet *packet)
{
	uint8_t frame[PACKET_MAX_FRAME];

	vnet_inject(net, frame, packet_build(packet, frame));
}

enum vnet_verdict
vnet_hold_roce(struct vnet_frame *frame, void *arg __rte_unused)
{
	return frame->is_roce ? VNET_HOLD : VNET_PASS;
}

struct vnet_frame *
vnet_take(struct vnet *net)
{
	struct vnet_frame *frame = TAILQ_FIRST(&net->held);

	if (frame != NULL) {
		TAILQ_REMOVE(&net->held, frame, next);
		TAILQ_INSERT_TAIL(&net->taken, frame, next);
	}
	return frame;
}

uint64_t
vnet_counter(const struct roce_dev *dev, enum roce_counter counter)
{
	struct roce_counters counters;

	roce_dev_counters(dev, &counters);
	return counters.value[counter];
}

void
vnet_add_counters(const struct roce_dev *dev, struct roce_counters *sums)
{
	struct roce_counters counters;

	roce_dev_counters(dev, &counters);
	for (unsigned int id = 0; id < ROCE_NB_COUNTERS; id++)
		sums->value[id] += counters.value[id];
}
