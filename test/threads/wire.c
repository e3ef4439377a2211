/* SPDX-License-Identifier: BSD-3-Clause */
#include <rte_ip.h>
#include <rte_udp.h>

#include "common/alloc.h"
#include "threads/wire.h"
#include "wire/headers.h"
#include "wire/opcode.h"

#define RING_SIZE 8192
#define LOSE_ONE_IN 101
#define UDP_OFFSET (sizeof(struct rte_ether_hdr) + sizeof(struct rte_ipv4_hdr))

struct wire_end {
	struct roce_link link;
	struct wire_end *peer; /* NULL once that is closed */
	unsigned int nb_losable[ROCE_MAX_WORKERS];
	struct rte_ring *queues[ROCE_MAX_WORKERS];
};

static struct wire_end *
end_of(struct roce_link *link)
{
	return container_of(link, struct wire_end, link);
}

static uint16_t
wire_rx(struct roce_link *link, uint16_t queue, struct rte_mbuf **frames, uint16_t count)
{
	return rte_ring_sc_dequeue_burst(end_of(link)->queues[queue], (void **)frames, count, NULL);
}

/*
 * Packets from the middle of a request, whose loss the next one shows without a timeout. A lost
 * READ response would not be sent again by a QP that a revoked key has stopped since.
 */
static bool
may_be_lost(const struct rte_udp_hdr *udp)
{
	uint8_t opcode = *(const uint8_t *)(udp + 1);

	return udp->dst_port == RTE_BE16(ROCE_UDP_PORT) &&
	       (opcode == ROCE_OP_SEND_MIDDLE || opcode == ROCE_OP_WRITE_MIDDLE);
}

static uint16_t
wire_tx(struct roce_link *link, uint16_t queue, struct rte_mbuf **frames, uint16_t count)
{
	struct wire_end *peer = end_of(link)->peer;

	for (uint16_t i = 0; i < count; i++) {
		const struct rte_udp_hdr *udp =
			rte_pktmbuf_mtod_offset(frames[i], const struct rte_udp_hdr *, UDP_OFFSET);

		if (peer == NULL ||
		    (may_be_lost(udp) && ++end_of(link)->nb_losable[queue] % LOSE_ONE_IN == 0))
			rte_pktmbuf_free(frames[i]);
		else
			rte_ring_mp_enqueue(peer->queues[udp->src_port % link->nb_queues],
					    frames[i]);
	}
	return count;
}

static void
wire_close(struct roce_link *link)
{
	struct wire_end *end = end_of(link);
	struct rte_mbuf *frame;

	for (uint16_t queue = 0; queue < link->nb_queues; queue++) {
		while (wire_rx(link, queue, &frame, 1) != 0)
			rte_pktmbuf_free(frame);
		free(end->queues[queue]);
	}
	if (end->peer != NULL)
		end->peer->peer = NULL;
	free(end);
}

void
wire_open(struct rte_mempool *pool, uint16_t nb_queues, struct roce_link *links[2])
{
	static const struct roce_link_ops ops = {
		.rx = wire_rx,
		.tx = wire_tx,
		.now = roce_link_tsc_now,
		.random = roce_link_system_random,
		.close = wire_close,
	};
	struct wire_end *ends[] = { calloc(1, sizeof(*ends[0])), calloc(1, sizeof(*ends[0])) };

	for (uint8_t side = 0; side < 2; side++) {
		struct wire_end *end = ends[side];

		end->link = (struct roce_link){ .ops = &ops,
						.pool = pool,
						.mac = { { 2, 0, 0, 0, 0, side + 1 } },
						.mtu = RTE_ETHER_MTU,
						.nb_queues = nb_queues };
		end->peer = ends[!side];
		for (uint16_t queue = 0; queue < nb_queues; queue++) {
			end->queues[queue] = roce_alloc(rte_ring_get_memsize(RING_SIZE), "a queue");
			rte_ring_init(end->queues[queue], "wire", RING_SIZE, RING_F_SC_DEQ);
		}
		links[side] = &end->link;
	}
}
