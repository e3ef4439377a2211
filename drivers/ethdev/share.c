/* SPDX-License-Identifier: BSD-3-Clause */
/* The link calls of a shared port, and the application's side of them. */
#include <rte_ring.h>

#include "common/frame_ring.h"
#include "queue/handoff.h"
#include "share.h"
#include "steer.h"

#define INBOX_SIZE 1024u
/* A worker that gets ahead of the application waits, and holds no more mbufs. */
#define OUTBOX_SIZE 128u
/* Vector Rx code rounds a burst down to a multiple of this. */
#define RX_STEP 8

/* What lies between one worker and the application. */
struct hatch {
	struct rte_ring *inbox; /* Many producers. */
	struct rte_ring *outbox;
	struct roce_worker *_Atomic owed; /* The worker, once it has `nb_dropped` to count. */
	_Atomic uint32_t nb_dropped;
} __rte_cache_aligned;

struct share {
	struct roce_link_ops ops;
	uint16_t port_id;
	uint16_t first_queue;
	uint32_t inbox_limit;
	struct roce_steering steering;
	struct hatch hatches[ROCE_MAX_WORKERS];
};

static struct share *
share_of(struct roce_link *link)
{
	return roce_port_of(link)->owner;
}

static uint16_t
inbox_rx(struct roce_link *link, uint16_t queue, struct rte_mbuf **frames, uint16_t count)
{
	struct hatch *hatch = &share_of(link)->hatches[queue];

	/* Only a worker's own thread may move its counters. */
	if (unlikely(atomic_load_explicit(&hatch->nb_dropped, memory_order_acquire) != 0))
		roce_count_add(&hatch->owed->counters, ROCE_CNT_RX_DROP_HANDOFF_FULL,
			       atomic_exchange(&hatch->nb_dropped, 0));
	return rte_ring_sc_dequeue_burst(hatch->inbox, (void **)frames, count, NULL);
}

static uint16_t
outbox_tx(struct roce_link *link, uint16_t queue, struct rte_mbuf **frames, uint16_t count)
{
	return rte_ring_sp_enqueue_burst(share_of(link)->hatches[queue].outbox, (void **)frames,
					 count, NULL);
}

/* Neither the inbox nor the queue can starve the other. */
static uint16_t
queue_rx(struct roce_link *link, uint16_t queue, struct rte_mbuf **frames, uint16_t count)
{
	const struct share *share = share_of(link);
	uint16_t passed = inbox_rx(link, queue, frames, count - RTE_MIN(count / 2, RX_STEP));

	return passed + rte_eth_rx_burst(share->port_id, share->first_queue + queue,
					 frames + passed, count - passed);
}

static uint16_t
queue_tx(struct roce_link *link, uint16_t queue, struct rte_mbuf **frames, uint16_t count)
{
	const struct share *share = share_of(link);

	return rte_eth_tx_burst(share->port_id, share->first_queue + queue, frames, count);
}

/* Frames for one worker, on their way to its inbox. */
struct batch {
	uint32_t worker;
	uint32_t count;
	struct rte_mbuf *frames[ROCE_BURST];
};

static void
deliver(struct share *share, struct roce_dev *dev, struct batch *batch)
{
	struct hatch *hatch = &share->hatches[batch->worker];
	uint32_t queued = RTE_MIN(rte_ring_count(hatch->inbox), share->inbox_limit);
	uint32_t taken =
		rte_ring_mp_enqueue_burst(hatch->inbox, (void **)batch->frames,
					  RTE_MIN(batch->count, share->inbox_limit - queued), NULL);

	if (unlikely(taken != batch->count)) {
		rte_pktmbuf_free_bulk(&batch->frames[taken], batch->count - taken);
		hatch->owed = dev->workers[batch->worker];
		hatch->nb_dropped += batch->count - taken;
	}
	batch->count = 0;
}

/* What the device gets of a frame: the frame itself, a copy, or NULL. */
static struct rte_mbuf *
part_of(const struct roce_dev *dev, struct rte_mbuf *frame, uint32_t *worker)
{
	uint32_t qp_num = ROCE_GSI_QPN;
	enum roce_claim claim = roce_net_claim(dev->net, frame, &qp_num);

	*worker = roce_qp_owner(dev->workers[0], qp_num);
	if (*worker >= dev->nb_workers)
		*worker = 0;
	if (claim == ROCE_CLAIM_ALONE)
		return frame;
	/* Not a second reference: the application may rewrite its frame, or free it fast. */
	if (claim == ROCE_CLAIM_NEWS || (claim == ROCE_CLAIM_GROUP && roce_dev_has_groups(dev)))
		return rte_pktmbuf_copy(frame, dev->link->pool, 0, UINT32_MAX);
	return NULL;
}

uint16_t
roce_share_rx(struct roce_link *link, struct roce_dev *dev, struct rte_mbuf **frames,
	      uint16_t count)
{
	struct share *share = share_of(link);
	struct batch batch;
	uint16_t left = 0;

	batch.count = 0;
	for (uint16_t i = 0; i < count; i++)
		rte_prefetch0(rte_pktmbuf_mtod(frames[i], void *));
	for (uint16_t i = 0; i < count; i++) {
		uint32_t worker;
		struct rte_mbuf *part = part_of(dev, frames[i], &worker);

		if (part != frames[i])
			frames[left++] = frames[i];
		if (part == NULL)
			continue;
		if (batch.count == RTE_DIM(batch.frames) ||
		    (batch.count != 0 && batch.worker != worker))
			deliver(share, dev, &batch);
		batch.worker = worker;
		batch.frames[batch.count++] = part;
	}
	if (batch.count != 0)
		deliver(share, dev, &batch);
	return left;
}

uint16_t
roce_share_tx(struct roce_link *link, uint16_t worker, struct rte_mbuf **frames, uint16_t room)
{
	return rte_ring_sc_dequeue_burst(share_of(link)->hatches[worker].outbox, (void **)frames,
					 room, NULL);
}

static void
release(void *owner)
{
	struct share *share = owner;

	roce_steering_remove(&share->steering);
	for (unsigned int i = 0; i < ROCE_MAX_WORKERS; i++) {
		roce_frame_ring_free(share->hatches[i].inbox);
		roce_frame_ring_free(share->hatches[i].outbox);
	}
	free(share);
}

static int
attach(struct roce_port *port, const struct roce_share_conf *conf)
{
	struct share *share = roce_zalloc(sizeof(*share), "a link");
	bool bursts = conf->mode == ROCE_SHARE_BURSTS;

	if (share == NULL)
		return -ENOMEM;
	share->port_id = port->id;
	share->first_queue = conf->first_queue;
	/* Workers that nobody polls must not take the mbufs that the application lives on. */
	share->inbox_limit =
		RTE_MAX(conf->pool->size / (4u * port->link.nb_queues), (uint32_t)ROCE_BURST);
	share->ops = *port->link.ops;
	share->ops.rx = bursts ? inbox_rx : queue_rx;
	share->ops.tx = bursts ? outbox_tx : queue_tx;
	share->ops.set_multicast = NULL; /* The port has one list, which is the application's. */
	port->link.ops = &share->ops;
	port->owner = share;
	port->closed = release;
	for (uint16_t i = 0; i < port->link.nb_queues; i++) {
		share->hatches[i].inbox = roce_frame_ring_create(INBOX_SIZE);
		share->hatches[i].outbox = roce_frame_ring_create(OUTBOX_SIZE);
		if (share->hatches[i].inbox == NULL || share->hatches[i].outbox == NULL)
			return -ENOMEM;
	}
	if (conf->mode != ROCE_SHARE_QUEUES)
		return 0;
	return roce_steering_add(&share->steering, port->id, conf->first_queue,
				 port->link.nb_queues);
}

struct roce_link *
roce_share_open(uint16_t port_id, const struct roce_share_conf *conf)
{
	struct roce_port *port;
	int ret;

	if (conf == NULL || conf->pool == NULL)
		return ROCE_REFUSE_NULL(EINVAL, "a shared port needs a pool to transmit from");
	port = roce_port_create(port_id);
	if (port == NULL)
		return NULL;
	ret = roce_share_set_up(port, conf);
	if (ret == 0)
		ret = attach(port, conf);
	if (ret == 0)
		return &port->link;
	roce_link_close(&port->link);
	rte_errno = -ret;
	return NULL;
}
