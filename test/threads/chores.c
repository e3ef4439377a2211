/* SPDX-License-Identifier: BSD-3-Clause */
/* The calls that any thread may make at any time. */

#include <sys/mman.h>
#include <unistd.h>

#include <pcap/pcap.h>

#include <roce_capture.h>

#include "device/inspect.h"
#include "threads/crew.h"
#include "threads/wire.h"

static void
change_keys(struct lcore *self)
{
	struct roce_ctx *ctx = roce_ctx_open(self->node->dev);
	uint8_t memory[64];
	struct roce_pd *pd = roce_pd_alloc(ctx);
	struct roce_mr *mr = roce_mr_reg(pd, memory, sizeof(memory), CREW_ACCESS);
	struct roce_key_attr attr;

	require(mr != NULL && roce_mw_alloc(pd, IBV_MW_TYPE_2) != NULL);
	require(roce_mr_rereg(mr, IBV_REREG_MR_CHANGE_PD, roce_pd_alloc(ctx), NULL) == 0);
	require(roce_key_query(self->node->dev, roce_mr_key(mr), &attr) == 0);
	require(attr.valid && attr.pd != pd && attr.length == sizeof(memory));
	roce_ctx_close(ctx);
}

/* Every thread has an address of its own, so that the table's entries change hands. */
static void
change_gids(struct lcore *self)
{
	const struct roce_gid_attr attr = {
		.gid.raw = { 0x20, 0x01, 0x0d, 0xb8, [15] = 1 + self->id }, .prefix_len = 64
	};
	int index = roce_gid_add(self->node->dev, &attr);
	struct ibv_ah_attr path = { .grh = { .dgid = attr.gid, .sgid_index = index },
				    .is_global = 1,
				    .port_num = ROCE_PORT_NUM };
	struct roce_ah *ah = roce_ah_create(self->node->pd, &path);

	require(ah != NULL && roce_route_lookup(self->node->dev, &self->node->address.gid) == 0);
	path.grh.dgid.raw[14] = 1;
	require(roce_ah_modify(ah, &path) == 0);
	roce_ah_destroy(ah);
	for (unsigned int i = 0; i < 4; i++) {
		lcore_serve(self);
		require(roce_gid_del(self->node->dev, index) == 0);
		index = roce_gid_add(self->node->dev, &attr);
	}
	require(roce_gid_del(self->node->dev, index) == 0);
}

/* All traffic goes to this neighbour, and waits while it is asked for again. */
static void
change_neighbour(struct lcore *self)
{
	const struct node *peer = self->node->peer;
	struct roce_neighbour_attr attr = { .address = peer->address.gid,
					    .mac = roce_dev_link(peer->dev)->mac };

	require(roce_neighbour_add(self->node->dev, &attr) == 0);
	/* Only one thread deletes, since a second might find it gone. */
	if (self->worker == NULL && prng_chance(&self->seed, 200))
		require(roce_neighbour_del(self->node->dev, &attr.address, 0) == 0);
	roce_neighbour_list(self->node->dev, &attr, 1);
}

static void
observe(struct lcore *self)
{
	struct roce_counters counters;
	struct ibv_port_attr port;
	struct roce_event events[8];

	roce_dev_counters(self->node->dev, &counters);
	for (unsigned int i = 0; i < ROCE_NB_COUNTERS; i++)
		require(counters.value[i] >= self->counters.value[i]);
	self->counters = counters;
	roce_port_query(self->node->dev, &port);
	require(port.state == IBV_PORT_ACTIVE);
	roce_event_poll(self->node->ctx, events, RTE_DIM(events));
}

/* As telemetry does, while QPs and the other thread's spare device come and go. */
static void
inspect(struct lcore *self)
{
	uint32_t ids[4], numbers[4];
	unsigned int nb_ids = roce_inspect_list(0, ids, RTE_DIM(ids));
	struct roce_qp_view view = { 0 };
	struct roce_dev *dev;

	/* A worker cannot wait for itself, but the list must not keep it from answering. */
	if (self->worker != NULL)
		return;
	dev = roce_inspect_begin(ids[prng_below(&self->seed, nb_ids)]);
	if (dev == NULL)
		return;
	for (unsigned int i = roce_inspect_qps(dev, 0, numbers, RTE_DIM(numbers)); i-- != 0;)
		if (roce_inspect_qp(dev, numbers[i], &view) == 0) {
			require(view.worker == numbers[i] % 4);
			self->nb_inspected++;
		}
	roce_inspect_end(dev);
}

static void
open_spare_device(struct lcore *self)
{
	const struct roce_dev_conf conf = { .limits = { 1, 1, 1, 1, 1, 1, 1, 1 } };
	struct roce_link *links[2];
	struct roce_dev *dev;
	struct roce_ctx *ctx;

	if (self->worker != NULL || !prng_chance(&self->seed, 100))
		return;
	wire_open(self->node->crew->pool, 1, links);
	dev = roce_dev_open(links[0], &conf);
	ctx = roce_ctx_open(dev);
	require(roce_qp_create(roce_pd_alloc(ctx),
			       &(struct roce_qp_conf){ .send_cq = roce_cq_create(ctx, NULL) }));
	lcore_serve(self);
	roce_dev_close(dev);
	roce_link_close(links[1]);
}

static void
capture(struct lcore *self)
{
	struct roce_link *link = roce_dev_link(self->node->dev);
	char path[64], error[PCAP_ERRBUF_SIZE];
	struct pcap_pkthdr *header;
	const uint8_t *bytes;
	int64_t nb_frames;
	pcap_t *file;
	int fd;

	/* Seldom, since its lock orders the workers. */
	if (self->worker != NULL || !prng_chance(&self->seed, 100))
		return;
	fd = memfd_create("capture", 0);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	require(roce_capture_start(link, path) == 0);
	lcore_serve(self);
	nb_frames = roce_capture_stop(link);
	file = pcap_open_offline(path, error);
	require(file != NULL);
	for (; pcap_next_ex(file, &header, &bytes) == 1; nb_frames--)
		require(((const struct rte_ether_hdr *)bytes)->src_addr.addr_bytes[0] == 2);
	require(nb_frames == 0);
	pcap_close(file);
	close(fd);
}

void
chore_run(struct lcore *self)
{
	static void (*const chores[])(struct lcore *) = {
		change_keys, change_gids,	change_neighbour, observe,
		inspect,     open_spare_device, capture,
	};

	chores[prng_below(&self->seed, RTE_DIM(chores))](self);
}
