/* SPDX-License-Identifier: BSD-3-Clause */
#include "stream.h"

#include <inttypes.h>
#include <stdatomic.h>

#include "common/alloc.h"
#include "end.h"
#include "fail.h"
#include "partner.h"
#include "watchdog.h"

#define BURST 32
#define WINDOW 128 /* Messages that have been posted and not received. */
#define DEPTH (2 * WINDOW)
#define TIMEOUT_MS 600000

struct stream_end {
	struct stream_conf conf;
	struct roce_dev *dev;
	struct roce_worker *worker;
	struct rte_mempool *pool;
	struct roce_ctx *ctx;
	struct roce_pd *pd;
	struct roce_cq *cq;
	struct roce_qp *qp;
	uint32_t prefix; /* Of a received message. */
	uint64_t posted;
	uint64_t completed;
	uint8_t *buffers;
	struct ibv_sge sges[DEPTH];
	union {
		struct roce_send_wr sends[DEPTH];
		struct roce_recv_wr recvs[DEPTH];
	};
	uint8_t apart[APART];
};

struct stream {
	struct stream_end sender, receiver;
	_Atomic uint64_t received;
};

static void
allocate(const struct stream_end *end, struct rte_mbuf **mbufs)
{
	must(rte_pktmbuf_alloc_bulk(end->pool, mbufs, BURST), "allocate mbufs");
}

static void
post_receives(struct stream_end *end)
{
	for (; end->posted - end->completed <= DEPTH - BURST; end->posted += BURST) {
		struct rte_mbuf *mbufs[BURST];
		unsigned int taken;

		if (end->conf.mbufs) {
			allocate(end, mbufs);
			taken = roce_post_recv_mbufs(end->qp, mbufs, BURST, ROCE_MBUF_READ_ONLY);
		} else {
			taken = roce_post_recv(end->qp, &end->recvs[end->posted % DEPTH], BURST);
		}
		if (taken != BURST)
			FAIL("cannot post a receive: %s", rte_strerror(rte_errno));
	}
}

static void
receive(void *arg)
{
	struct stream *stream = arg;
	struct stream_end *end = &stream->receiver;
	struct rte_mbuf *mbufs[BURST];
	struct ibv_wc wc[BURST];
	unsigned int count;

	roce_worker_poll(end->worker);
	count = roce_cq_poll(end->cq, wc, BURST);
	if (count == 0)
		return;
	for (unsigned int i = 0; i < count; i++, end->completed++) {
		const uint8_t *data = (const uint8_t *)(uintptr_t)wc[i].wr_id;

		mbufs[i] = roce_wc_mbuf(&wc[i]);
		if (mbufs[i] != NULL)
			data = rte_pktmbuf_mtod(mbufs[i], const uint8_t *);
		if (wc[i].status != IBV_WC_SUCCESS ||
		    wc[i].byte_len != end->prefix + end->conf.size ||
		    memcmp(data + end->prefix, &end->completed, sizeof(end->completed)) != 0)
			FAIL("message %" PRIu64 " did not arrive as it was sent", end->completed);
	}
	if (end->conf.mbufs)
		rte_pktmbuf_free_bulk(mbufs, count);
	post_receives(end);
	atomic_store_explicit(&stream->received, end->completed, memory_order_release);
}

static void
post_sends(struct stream_end *end)
{
	const struct roce_send_wr *wr = &end->sends[end->posted % DEPTH];
	struct rte_mbuf *mbufs[BURST];
	unsigned int taken;

	if (end->conf.mbufs)
		allocate(end, mbufs);
	for (unsigned int i = 0; i < BURST; i++, end->posted++) {
		void *data = (void *)(uintptr_t)wr[i].sg_list->addr;

		if (end->conf.mbufs) {
			mbufs[i]->pkt_len = mbufs[i]->data_len = end->conf.size;
			data = rte_pktmbuf_mtod(mbufs[i], void *);
		}
		memcpy(data, &end->posted, sizeof(end->posted));
	}
	taken = end->conf.mbufs ? roce_post_send_mbufs(end->qp, wr, mbufs, BURST)
				: roce_post_send(end->qp, wr, BURST);
	if (taken != BURST)
		FAIL("cannot post a send: %s", rte_strerror(rte_errno));
}

void
stream_run(struct stream *stream, uint64_t count)
{
	struct stream_end *end = &stream->sender;
	struct watchdog dog = watchdog_start(end->worker, TIMEOUT_MS);
	const struct job partner = partner_shared_job();
	const uint64_t last = end->posted + count;

	for (uint64_t done = end->posted; done != last;) {
		struct ibv_wc wc;

		while (end->posted != last && end->posted - done <= WINDOW - BURST)
			post_sends(end);
		roce_worker_poll(end->worker);
		job_step(partner);
		for (; roce_cq_poll(end->cq, &wc, 1) == 1; end->completed += BURST)
			if (wc.status != IBV_WC_SUCCESS)
				FAIL("a send failed with status %d", wc.status);
		done = atomic_load_explicit(&stream->received, memory_order_acquire);
		done = RTE_MIN(done, end->completed);
		if (watchdog_expired(&dog, rte_rdtsc()))
			FAIL("the receiver stopped answering");
	}
}

static void
open_end(struct stream_end *end, struct roce_dev *dev, struct stream_conf conf)
{
	const size_t stride = RTE_CACHE_LINE_ROUNDUP(conf.size + ROCE_GRH_SIZE);
	struct roce_qp_conf qp = { .type = conf.type,
				   .cap = { .max_send_wr = DEPTH, .max_recv_wr = DEPTH } };

	end->conf = conf;
	end->dev = dev;
	end->worker = roce_dev_worker(dev, 0);
	end->pool = roce_dev_link(dev)->pool;
	end->ctx = must_have(roce_ctx_open(dev), "open a context");
	end->pd = must_have(roce_pd_alloc(end->ctx), "allocate a domain");
	end->cq = qp.send_cq = must_have(roce_cq_create(end->ctx, NULL), "create a CQ");
	end->qp = must_have(roce_qp_create(end->pd, &qp), "create a QP");
	end->prefix = conf.type == ROCE_QPT_UD ? ROCE_GRH_SIZE : 0;
	end->buffers = must_have(roce_zalloc(DEPTH * stride, "buffers"), "allocate buffers");
	for (size_t i = 0; i < DEPTH; i++)
		end->sges[i] = (struct ibv_sge){ (uintptr_t)&end->buffers[i * stride], conf.size,
						 roce_pd_local_key(end->pd) };
}

/* Returns the peer's GID. */
static union ibv_gid
connect_end(const struct stream_end *end, const struct stream_end *peer, const char *peer_address)
{
	struct roce_gid_attr address;

	must(roce_gid_parse(peer_address, &address), "read an address");
	must(roce_qp_connect(end->qp, &(struct roce_qp_peer){ .dgid = address.gid,
							      .dest_qp_num = roce_qp_num(peer->qp),
							      .qkey = PERF_QKEY }),
	     "connect a QP");
	return address.gid;
}

struct stream *
stream_open(struct roce_dev *devs[2], struct stream_conf conf)
{
	struct stream *stream =
		must_have(roce_zalloc(sizeof(*stream), "a stream"), "open a stream");
	struct stream_end *sender = &stream->sender, *receiver = &stream->receiver;
	struct ibv_ah_attr path;
	struct roce_ah *ah;
	union ibv_gid gid;

	open_end(sender, devs[0], conf);
	open_end(receiver, devs[1], conf);
	connect_end(receiver, sender, "192.0.2.1");
	gid = connect_end(sender, receiver, "192.0.2.2");
	path = path_to(devs[0], &gid);
	ah = must_have(roce_ah_create(sender->pd, &path), "create an address handle");
	for (size_t i = 0; i < DEPTH; i++) {
		sender->sends[i] = (struct roce_send_wr){
			.sg_list = &sender->sges[i],
			.num_sge = 1,
			.opcode = ROCE_WR_SEND,
			.flags = (i + 1) % BURST == 0 ? IBV_SEND_SIGNALED : 0,
			.ud = { ah, roce_qp_num(receiver->qp), PERF_QKEY },
		};
		receiver->sges[i].length += receiver->prefix;
		receiver->recvs[i] =
			(struct roce_recv_wr){ receiver->sges[i].addr, &receiver->sges[i], 1 };
	}
	post_receives(receiver);
	partner_assign((struct job){ receive, stream });
	return stream;
}

static void
close_end(const struct stream_end *end)
{
	struct roce_counters counters;

	roce_dev_counters(end->dev, &counters);
	if (counters.value[ROCE_CNT_TX_MBUF_COPIED] + counters.value[ROCE_CNT_RX_MBUF_COPIED] != 0)
		FAIL("an mbuf was copied");
	roce_ctx_close(end->ctx);
	free(end->buffers);
}

void
stream_close(struct stream *stream)
{
	partner_assign((struct job){ 0 });
	close_end(&stream->sender);
	close_end(&stream->receiver);
	free(stream);
}
