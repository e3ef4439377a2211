/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef EXAMPLE_ENDPOINT_H
#define EXAMPLE_ENDPOINT_H

/* What the examples share: a device with one connection, and waiting on it. */

#include <err.h>

#include <rte_ethdev.h>

#include <roce.h>
#include <roce_ethdev.h>
#include <roce_local.h>

#define CHECK(ok) ((ok) ? (void)0 : errx(1, "%s: %s", #ok, rte_strerror(rte_errno)))

struct endpoint {
	struct roce_dev *dev;
	struct roce_worker *worker;
	struct roce_cm *cm;
	struct roce_pd *pd;
	struct roce_cq *cq;
	struct roce_qp *qp;
	struct roce_cm_id *id;
	bool spin; /* Never sleep: the lowest latency, for a whole core. */
};

/* On DPDK port 0 if the EAL arguments made one, otherwise on this host's local link. */
static inline struct roce_dev *
device_open(const char *address)
{
	const struct roce_dev_conf conf = { .address = address };
	struct roce_gid_attr gid;
	struct roce_link *link;
	struct roce_dev *dev;

	if (rte_eth_dev_count_avail() > 0)
		return roce_dev_open(roce_ethdev_open(0, NULL), &conf);
	CHECK(roce_gid_parse(address, &gid) == 0);
	link = roce_local_open(&(struct roce_local_conf){ "examples", &gid, 1 });
	CHECK(dev = roce_dev_open(link, &conf));
	roce_local_report_drops(link, dev);
	return dev;
}

static inline struct endpoint
endpoint_open(const char *address)
{
	struct endpoint end = { 0 };
	struct roce_ctx *ctx;

	CHECK(end.dev = device_open(address));
	CHECK(end.cm = roce_cm_open(end.dev, NULL));
	CHECK((ctx = roce_ctx_open(end.dev)) && (end.pd = roce_pd_alloc(ctx)));
	CHECK(end.cq = roce_cq_create(ctx, NULL));
	CHECK(end.qp = roce_qp_create(
		      end.pd, &(struct roce_qp_conf){ .send_cq = end.cq, .signal_all = true }));
	end.worker = roce_dev_worker(end.dev, 0);
	return end;
}

/* Moves frames, or sleeps until there is something to do. */
static inline void
endpoint_poll(struct endpoint *end)
{
	uint64_t deadline;

	if (roce_worker_poll(end->worker) != 0 || end->spin)
		return;
	deadline = RTE_MIN(roce_worker_deadline(end->worker), roce_cm_deadline(end->cm));
	roce_link_wait(roce_dev_link(end->dev), 0, deadline);
}

static inline struct roce_cm_event
endpoint_await(struct endpoint *end, enum roce_cm_event_type type)
{
	struct roce_cm_event event;

	while (roce_cm_poll(end->cm, &event, 1) == 0)
		endpoint_poll(end);
	if (event.type != type)
		errx(1, "%s: %s", roce_cm_event_name(event.type), roce_cm_status_text(&event));
	return event;
}

/* `where` is "ADDRESS:PORT" or ":PORT". */
static inline void
endpoint_listen(struct endpoint *end, const char *where)
{
	struct roce_cm_addr addr;

	CHECK(roce_cm_addr_parse(where, &addr) == 0 && roce_cm_listen(end->cm, &addr, NULL));
	warnx("listening on %s", where);
}

/* Accepts the first request for `where`, and no other. Returns it, for its private data. */
static inline struct roce_cm_event
endpoint_accept(struct endpoint *end, const char *where)
{
	struct roce_cm_event request;

	endpoint_listen(end, where);
	request = endpoint_await(end, ROCE_CM_REQUEST);
	roce_cm_destroy(request.listener);
	end->id = request.id;
	CHECK(roce_cm_accept(end->id, &(struct roce_cm_param){ .qp = end->qp }) == 0);
	return request;
}

/* Returns the event that has the peer's private data. */
static inline struct roce_cm_event
endpoint_connect(struct endpoint *end, const char *where, const void *data, uint8_t length)
{
	const struct roce_cm_param param = { .qp = end->qp,
					     .private_data = data,
					     .private_len = length };
	struct roce_cm_addr addr;

	CHECK(roce_cm_addr_parse(where, &addr) == 0);
	CHECK(end->id = roce_cm_connect(end->cm, &addr, &param));
	return endpoint_await(end, ROCE_CM_ESTABLISHED);
}

/* Polls until a completion comes, or returns false once the peer has disconnected. */
static inline bool
endpoint_complete(struct endpoint *end, struct ibv_wc *wc)
{
	struct roce_cm_event event;

	while (roce_cq_poll(end->cq, wc, 1) == 0) {
		if (roce_cm_poll(end->cm, &event, 1) == 1 && event.type != ROCE_CM_ESTABLISHED)
			return false;
		endpoint_poll(end);
	}
	if (wc->status != IBV_WC_SUCCESS)
		errx(1, "a request failed with enum ibv_wc_status %d", wc->status);
	return true;
}

/* Posts one request and waits until it has completed. */
static inline void
endpoint_perform(struct endpoint *end, const struct roce_send_wr *request)
{
	struct ibv_wc wc;

	CHECK(roce_post_send(end->qp, request, 1) == 1);
	if (!endpoint_complete(end, &wc))
		errx(1, "the peer left");
}

static inline void
endpoint_close(struct endpoint *end)
{
	roce_cm_close(end->cm);
	roce_dev_close(end->dev);
}

#endif
