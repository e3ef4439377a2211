/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Line rates and queues. A frame waits in its sender's transmit queue, is serialised, waits in the
 * switch's queue for its output port, is serialised again, and then takes the whole one-way delay.
 */

#include <rte_ip.h>

#include "support/prng.h"
#include "support/vnet.h"

#define PS_PER_NS 1000
#define PS_PER_BYTE_AT_1_MBPS UINT64_C(8000000)
#define ECN_BITS 3

static uint64_t
wire_bytes(size_t length)
{
	return RTE_MAX(length, (size_t)VNET_MIN_FRAME) + VNET_WIRE_OVERHEAD;
}

/* Books a wire, which is free from `*free_at` in picoseconds. Returns when the frame has left. */
static uint64_t
serialise(const struct vnet *net, uint64_t *free_at, size_t length, uint64_t time)
{
	*free_at = RTE_MAX(*free_at, time * PS_PER_NS) +
		   wire_bytes(length) * PS_PER_BYTE_AT_1_MBPS / net->conf.fabric.rate_mbps;
	return *free_at / PS_PER_NS;
}

static uint64_t
backlog(const struct vnet_node *node, uint64_t time)
{
	uint64_t left = node->port.free_at - RTE_MIN(node->port.free_at, time * PS_PER_NS);

	return left * node->net->conf.fabric.rate_mbps / PS_PER_BYTE_AT_1_MBPS;
}

uint64_t
vnet_backlog(const struct vnet *net, unsigned int node)
{
	return backlog(&net->node[node], net->now);
}

void
vnet_fabric_send(struct vnet_node *node, struct vnet_frame *frame)
{
	struct vnet *net = node->net;
	struct vnet_nic *nic = &node->nic;
	uint64_t start = RTE_MAX(nic->free_at / PS_PER_NS, net->now);
	uint64_t end = serialise(net, &nic->free_at, frame->length, net->now);

	/* Without jitter, senders stay in phase and a full queue always drops the same one. */
	frame->due = end + prng_below(&net->random, end - start + 1);
	frame->due = nic->last_due = RTE_MAX(frame->due, nic->last_due);
	TAILQ_INSERT_TAIL(&nic->queue, frame, next);
	if (nic->nb_queued++ == 0)
		agenda_set(&net->arrivals, frame->from, frame->due);
}

void
vnet_fabric_run(struct vnet *net)
{
	while (agenda_first_time(&net->arrivals) <= net->now) {
		unsigned int index = agenda_first_slot(&net->arrivals);
		struct vnet_nic *nic = &net->node[index].nic;
		struct vnet_frame *frame = TAILQ_FIRST(&nic->queue);

		TAILQ_REMOVE(&nic->queue, frame, next);
		agenda_set(&net->arrivals, index,
			   --nic->nb_queued == 0 ? ROCE_NEVER : TAILQ_FIRST(&nic->queue)->due);
		if (nic->refused)
			vnet_wake(net, index, net->now);
		vnet_switch(net, frame, frame->due);
	}
}

/* The checksum is adjusted as in RFC 1624 rather than made anew, so that damage still shows. */
static bool
mark_ipv4(uint8_t *ip)
{
	uint8_t *checksum = ip + offsetof(struct rte_ipv4_hdr, hdr_checksum);
	unsigned int ecn = ip[1] & ECN_BITS;
	uint32_t sum = (uint16_t) ~(checksum[0] << 8 | checksum[1]) + ECN_BITS - ecn;

	if (ecn == 0)
		return false;
	ip[1] |= ECN_BITS;
	sum = ~(sum + (sum >> 16));
	checksum[0] = sum >> 8;
	checksum[1] = sum;
	return true;
}

/* Sets CE, unless the frame is not ECN-capable. */
static bool
mark(struct vnet_frame *frame)
{
	uint8_t *header = frame->data + RTE_ETHER_HDR_LEN;
	unsigned int type = header[-2] << 8 | header[-1];

	if (type == RTE_ETHER_TYPE_VLAN) {
		header += RTE_VLAN_HLEN;
		type = header[-2] << 8 | header[-1];
	}
	if (type == RTE_ETHER_TYPE_IPV4)
		return mark_ipv4(header);
	if (type != RTE_ETHER_TYPE_IPV6 || (header[1] >> 4 & ECN_BITS) == 0)
		return false;
	header[1] |= ECN_BITS << 4;
	return true;
}

static bool
is_congested(struct vnet *net, uint64_t queued)
{
	const struct vnet_fabric *fabric = &net->conf.fabric;

	if (!fabric->ecn || queued <= fabric->kmin)
		return false;
	return queued >= fabric->kmax ||
	       prng_below(&net->random, 100 * (uint64_t)(fabric->kmax - fabric->kmin)) <
		       fabric->pmax * (queued - fabric->kmin);
}

uint64_t
vnet_fabric_queue(struct vnet_node *to, struct vnet_frame *frame, uint64_t time)
{
	struct vnet_port *port = &to->port;
	uint64_t queued = backlog(to, time), then = queued + wire_bytes(frame->length);

	if (then > to->net->conf.fabric.buffer) {
		port->nb_dropped++;
		return ROCE_NEVER;
	}
	port->peak = RTE_MAX(port->peak, then);
	if (is_congested(to->net, queued) && mark(frame))
		port->nb_marked++;
	return serialise(to->net, &port->free_at, frame->length, time);
}
