/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Runs roce-perf's loops with both ends in one thread, on a clock and random numbers that repeat,
 * so that callgrind counts the same instructions every time. devtools/instructions.py drives it.
 */
#include <inttypes.h>
#include <stdio.h>

#include <rte_random.h>

#include <roce_ethdev.h>

#include "app_eal.h"
#include "fail.h"
#include "partner.h"
#include "stream.h"
#include "traffic.h"

#define TICK_NS 200 /* From one reading of the clock to the next. */
#define TIMEOUT_MS 600000

static const struct {
	const char *name;
	struct workload load;
	uint64_t operations; /* Of the shorter run. */
} cases[] = {
	{ "write-32", { .op = OP_WRITE, .size = 32 }, 4096 },
	{ "send-32", { .op = OP_SEND, .size = 32 }, 4096 },
	{ "read-32", { .op = OP_READ, .size = 32 }, 4096 },
	{ "fetch-add", { .op = OP_FADD }, 4096 },
	{ "ud-send-32", { .op = OP_SEND, .service = SERVICE_UD, .size = 32 }, 4096 },
	{ "send-ping-pong", { .op = OP_SEND, .size = 32, .latency = true }, 1024 },
	{ "read-ping-pong", { .op = OP_READ, .size = 32, .latency = true }, 1024 },
	{ "write-1m", { .op = OP_WRITE, .size = 1 << 20, .depth = 2 }, 10 },
};

static const struct {
	const char *name;
	struct stream_conf conf;
} streams[] = {
	{ "stream-copy-32", { ROCE_QPT_RC, 32, false } },
	{ "stream-mbuf-32", { ROCE_QPT_RC, 32, true } },
	{ "stream-copy-4k", { ROCE_QPT_RC, 4096, false } },
	{ "stream-mbuf-4k", { ROCE_QPT_RC, 4096, true } },
};

static uint64_t
counted_now(struct roce_link *link __rte_unused)
{
	static uint64_t now;

	return now += TICK_NS;
}

static void
seeded_random(struct roce_link *link __rte_unused, void *buffer, size_t length)
{
	for (size_t i = 0; i < length; i++)
		((uint8_t *)buffer)[i] = rte_rand();
}

static struct roce_dev *
open_device(struct roce_link *link, const char *address)
{
	static struct roce_link_ops ops;

	ops = *link->ops;
	ops.now = counted_now;
	ops.random = seeded_random;
	link->ops = &ops;
	return must_have(roce_dev_open(link, &(struct roce_dev_conf){ .address = address }),
			 "open a device");
}

static void
join(struct end *end, const struct end *peer, const char *peer_address)
{
	struct roce_gid_attr address;

	must(roce_gid_parse(peer_address, &address), "read an address");
	end_join(end, peer, &address.gid);
}

static void
respond(void *server)
{
	roce_worker_poll(((struct end *)server)->worker);
	traffic_reap(server);
}

#if __has_attribute(noipa)
#define KEEPS_ITS_NAME __attribute__((noipa))
#else
#define KEEPS_ITS_NAME __rte_noinline
#endif

/* Callgrind counts what this calls, and dumps its counts on return. */
static KEEPS_ITS_NAME uint64_t
counted_run(struct end *client, struct stream *stream, struct run *run)
{
	if (stream == NULL)
		return traffic_run(client, run, TIMEOUT_MS);
	stream_run(stream, run->least);
	return run->least;
}

static uint64_t
verified_run(struct end *client, struct end *server, uint64_t least)
{
	static struct run run;
	uint64_t seed = rte_rand(), operations;

	run = (struct run){ .least = least };
	end_prepare(client, seed);
	end_prepare(server, seed);
	operations = counted_run(client, NULL, &run);
	while (roce_worker_poll(client->worker) + roce_worker_poll(server->worker) > 0)
		traffic_reap(server);
	traffic_reap(server);
	if (!end_verify(client, operations) || !end_verify(server, operations))
		FAIL("verification failed");
	return operations;
}

/* Prints the operations of a warm-up, a short run and a long one. */
static void
run_case(struct roce_dev *devs[2], size_t index)
{
	struct workload load = cases[index].load;
	const char *problem = workload_resolve(&load, 4096);
	struct end *client, *server;

	if (problem != NULL)
		FAIL("%s", problem);
	client = end_open(devs[0], 0, &load, true);
	server = end_open(devs[1], 0, &load, false);
	join(client, server, "192.0.2.2");
	join(server, client, "192.0.2.1");
	partner_assign((struct job){ respond, server });
	printf("%s", cases[index].name);
	for (int round = 0; round < 3; round++)
		printf(" %" PRIu64,
		       verified_run(client, server, cases[index].operations * (round < 2 ? 1 : 2)));
	putchar('\n');
	end_close(client);
	end_close(server);
}

static void
run_stream(struct roce_dev *devs[2], size_t index)
{
	struct stream *stream = stream_open(devs, streams[index].conf);
	static struct run run;

	printf("%s", streams[index].name);
	for (int round = 0; round < 3; round++) {
		run.least = round < 2 ? 512 : 1024;
		printf(" %" PRIu64, counted_run(NULL, stream, &run));
	}
	putchar('\n');
	stream_close(stream);
}

int
main(int argc, char **argv)
{
	struct app_args args = app_args_split(argc, argv);
	struct roce_link *links[2];
	struct roce_dev *devs[2];

	if (app_eal_start(&args, 1) != 0)
		return EXIT_FAILURE;
	rte_srand(1);
	must(roce_ethdev_ring_pair(NULL, links), "create the ring ports");
	devs[0] = open_device(links[0], "192.0.2.1/24");
	devs[1] = open_device(links[1], "192.0.2.2/24");
	partner_start(1);
	for (size_t i = 0; i < RTE_DIM(cases); i++)
		if (args.argc < 2 || strstr(cases[i].name, args.argv[1]) != NULL)
			run_case(devs, i);
	for (size_t i = 0; i < RTE_DIM(streams); i++)
		if (args.argc < 2 || strstr(streams[i].name, args.argv[1]) != NULL)
			run_stream(devs, i);
	roce_dev_close(devs[0]);
	roce_dev_close(devs[1]);
	app_eal_stop();
	return EXIT_SUCCESS;
}
