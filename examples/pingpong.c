/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * SENDs back and forth over a connection made by address:
 *
 *	pingpong --no-pci --no-huge --no-shconf -l 0 -- 192.0.2.1 listen :7174
 *	pingpong --no-pci --no-huge --no-shconf -l 1 -- 192.0.2.2 connect 192.0.2.1:7174 1000
 */
#include <stdio.h>
#include <stdlib.h>

#include "endpoint.h"

static uint64_t inbox, outbox;

static void
expect_ball(struct endpoint *end)
{
	const struct ibv_sge sge = { (uintptr_t)&inbox, sizeof(inbox), roce_pd_local_key(end->pd) };

	CHECK(roce_post_recv(end->qp, &(struct roce_recv_wr){ .sg_list = &sge, .num_sge = 1 }, 1));
}

static void
hit_ball(struct endpoint *end, uint64_t value)
{
	const struct ibv_sge sge = { (uintptr_t)&outbox, sizeof(outbox),
				     roce_pd_local_key(end->pd) };
	const struct roce_send_wr send = { .opcode = ROCE_WR_SEND, .sg_list = &sge, .num_sge = 1 };

	outbox = value;
	expect_ball(end);
	CHECK(roce_post_send(end->qp, &send, 1));
}

/* False if the peer left instead. */
static bool
await_ball(struct endpoint *end)
{
	struct ibv_wc wc;

	while (endpoint_complete(end, &wc))
		if (wc.opcode == IBV_WC_RECV)
			return true;
	return false;
}

static void
serve(struct endpoint *end, const char *where)
{
	unsigned long returned = 0;

	endpoint_accept(end, where);
	for (expect_ball(end); await_ball(end); returned++)
		hit_ball(end, ~inbox);
	printf("returned %lu balls\n", returned);
}

static void
play(struct endpoint *end, const char *where, unsigned long rounds)
{
	uint64_t start;

	endpoint_connect(end, where, NULL, 0);
	start = roce_dev_now(end->dev);
	for (uint64_t round = 0; round < rounds; round++) {
		hit_ball(end, round);
		if (!await_ball(end) || inbox != ~round)
			errx(1, "the ball did not come back");
	}
	printf("%lu round trips of %.0f ns each\n", rounds,
	       (double)(roce_dev_now(end->dev) - start) / (double)rounds);
	CHECK(roce_cm_disconnect(end->id) == 0);
	endpoint_await(end, ROCE_CM_DISCONNECTED);
}

int
main(int argc, char **argv)
{
	int taken = rte_eal_init(argc, argv);
	unsigned long rounds;
	struct endpoint end;

	CHECK(taken >= 0);
	argc -= taken;
	argv += taken;
	rounds = argc == 5 && strcmp(argv[2], "connect") == 0 ? strtoul(argv[4], NULL, 10) : 0;
	if (rounds == 0 && (argc != 4 || strcmp(argv[2], "listen") != 0))
		errx(2, "usage: EAL -- OWN_ADDRESS { listen :PORT | connect ADDRESS:PORT ROUNDS }");
	end = endpoint_open(argv[1]);
	end.spin = true;
	if (rounds == 0)
		serve(&end, argv[3]);
	else
		play(&end, argv[3], rounds);
	endpoint_close(&end);
	return 0;
}
