/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Forwards frames between ports 0 and 1, as l2fwd does, and also serves RDMA on port 0: it returns
 * the balls of the pingpong example. The program owns the ports, the pool and the loop.
 *
 *	forwarder EAL_OPTIONS -- 192.0.2.1/24 :7174
 */
#include <signal.h>
#include <stdio.h>

#include <roce_share.h>

#include "endpoint.h"

#define BURST 32
#define NB_DESC 1024

static volatile sig_atomic_t stopping;

static void
stop(int number __rte_unused)
{
	stopping = 1;
}

static void
start_port(uint16_t port, struct rte_mempool *pool)
{
	const struct rte_eth_conf conf = { 0 };

	if (rte_eth_dev_configure(port, 1, 1, &conf) != 0 ||
	    rte_eth_rx_queue_setup(port, 0, NB_DESC, SOCKET_ID_ANY, NULL, pool) != 0 ||
	    rte_eth_tx_queue_setup(port, 0, NB_DESC, SOCKET_ID_ANY, NULL) != 0 ||
	    rte_eth_dev_start(port) != 0)
		errx(1, "port %u did not start", port);
	rte_eth_promiscuous_enable(port);
}

static uint16_t
transmit(uint16_t port, struct rte_mbuf **frames, uint16_t count)
{
	uint16_t sent = rte_eth_tx_burst(port, 0, frames, count);

	rte_pktmbuf_free_bulk(&frames[sent], count - sent);
	return sent;
}

/* One player at a time: a new one replaces the last. */
static void
serve(struct endpoint *end)
{
	static uint64_t ball;
	const struct ibv_sge sge = { (uintptr_t)&ball, sizeof(ball), roce_pd_local_key(end->pd) };
	const struct roce_recv_wr receive = { .sg_list = &sge, .num_sge = 1 };
	const struct roce_send_wr send = { .opcode = ROCE_WR_SEND, .sg_list = &sge, .num_sge = 1 };
	const struct roce_qp_conf qp = { .send_cq = end->cq, .signal_all = true };
	struct roce_cm_event event;
	struct ibv_wc wc;

	while (roce_cq_poll(end->cq, &wc, 1) == 1) {
		if (wc.status != IBV_WC_SUCCESS || wc.opcode != IBV_WC_RECV)
			continue;
		ball = ~ball;
		CHECK(roce_post_recv(end->qp, &receive, 1) && roce_post_send(end->qp, &send, 1));
	}
	if (roce_cm_poll(end->cm, &event, 1) == 1 && event.type == ROCE_CM_REQUEST) {
		roce_cm_destroy(end->id);
		end->id = event.id;
		CHECK(roce_cm_accept(end->id, &(struct roce_cm_param){ .pd = end->pd,
								       .qp_conf = &qp }) == 0);
		end->qp = roce_cm_qp(end->id);
		CHECK(roce_post_recv(end->qp, &receive, 1));
	}
}

int
main(int argc, char **argv)
{
	int taken = rte_eal_init(argc, argv);
	struct roce_share_conf share = { 0 };
	unsigned long forwarded = 0;
	struct endpoint end = { 0 };
	struct roce_cm_addr where;
	struct roce_link *link;
	struct roce_ctx *ctx;

	CHECK(taken >= 0);
	argv += taken;
	if (argc - taken != 3 || rte_eth_dev_count_avail() < 2)
		errx(2, "usage: EAL_OPTIONS_FOR_TWO_PORTS -- OWN_ADDRESS :PORT");
	CHECK(share.pool = rte_pktmbuf_pool_create("frames", 8191, 256, 0,
						   RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY));
	start_port(0, share.pool);
	start_port(1, share.pool);

	CHECK(link = roce_share_open(0, &share));
	CHECK(end.dev = roce_dev_open(link, &(struct roce_dev_conf){ .address = argv[1] }));
	CHECK((ctx = roce_ctx_open(end.dev)) && (end.pd = roce_pd_alloc(ctx)));
	CHECK((end.cq = roce_cq_create(ctx, NULL)) && (end.cm = roce_cm_open(end.dev, NULL)));
	CHECK(roce_cm_addr_parse(argv[2], &where) == 0 && roce_cm_listen(end.cm, &where, NULL));
	signal(SIGINT, stop);
	signal(SIGTERM, stop);
	warnx("listening on %s", argv[2]);

	while (!stopping) {
		struct rte_mbuf *frames[BURST];
		uint16_t count = rte_eth_rx_burst(0, 0, frames, BURST);

		count = roce_share_rx(link, end.dev, frames, count);
		forwarded += transmit(1, frames, count);
		forwarded += transmit(0, frames, rte_eth_rx_burst(1, 0, frames, BURST));

		roce_worker_poll(roce_dev_worker(end.dev, 0));
		serve(&end);
		transmit(0, frames, roce_share_tx(link, 0, frames, BURST));
	}
	printf("forwarded %lu frames\n", forwarded);
	endpoint_close(&end);
	rte_eth_dev_stop(0);
	rte_eth_dev_stop(1);
	return 0;
}
