/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdio.h>

#include "app_eal.h"
#include "compare.h"
#include "fail.h"
#include "report.h"

#define KIB(n) ((n) << 10)
#define MIB(n) ((n) << 20)

static const struct workload demo[] = {
	{ .op = OP_WRITE, .size = MIB(1) },
	{ .op = OP_WRITE, .size = 32 },
	{ .op = OP_SEND, .size = KIB(64) },
	{ .op = OP_SEND, .latency = true },
	{ .op = OP_READ, .size = MIB(1) },
	{ .op = OP_FADD },
	{ .op = OP_CSWAP },
	{ .op = OP_SEND, .service = SERVICE_UD },
	{ .op = OP_WRITE, .service = SERVICE_UC, .size = MIB(1) },
	{ .op = OP_SEND, .size = KIB(4), .srq = true },
	{ .op = OP_WINDOW, .size = KIB(4) },
	{ .op = OP_FASTREG, .size = KIB(4) },
	{ .op = OP_WRITE, .guard = GUARD_T10DIF },
	{ .op = OP_WRITE, .guard = GUARD_CRC32C },
	{ .op = OP_CONNECT },
};

static const struct comparison bench[] = {
	{ { .op = OP_WRITE, .size = MIB(1), .mtu = 1024 }, BASELINE_RAW, 0.8 },
	{ { .op = OP_WRITE, .size = MIB(1), .mtu = 4096 }, BASELINE_RAW, 0.8 },
	{ { .op = OP_WRITE, .size = 32 }, BASELINE_RAW, 0.6 },
	{ { .op = OP_SEND, .size = 32, .latency = true }, BASELINE_RAW, 1.5 },
	{ { .op = OP_SEND, .size = MIB(1) }, BASELINE_RAW, 0 },
	{ { .op = OP_SEND, .size = 32 }, BASELINE_RAW, 0 },
	{ { .op = OP_READ, .size = MIB(1) }, BASELINE_RAW, 0 },
	{ { .op = OP_READ, .size = 32 }, BASELINE_RAW, 0 },
	{ { .op = OP_READ, .size = 32, .latency = true }, BASELINE_RAW, 0 },
	{ { .op = OP_FADD }, BASELINE_RAW, 0 },
	{ { .op = OP_CSWAP }, BASELINE_RAW, 0 },
	{ { .op = OP_SEND, .service = SERVICE_UD, .size = 32 }, BASELINE_RAW, 0 },
	{ { .op = OP_SEND, .service = SERVICE_UD, .size = KIB(4) }, BASELINE_RAW, 0 },
	{ { .op = OP_WINDOW, .size = KIB(4) }, BASELINE_RAW, 0 },
	{ { .op = OP_FASTREG, .size = KIB(4) }, BASELINE_RAW, 0 },
	{ { .op = OP_WRITE, .guard = GUARD_T10DIF }, BASELINE_RC, 0 },
	{ { .op = OP_WRITE, .guard = GUARD_CRC32C }, BASELINE_RC, 0 },
	{ { .op = OP_WRITE, .service = SERVICE_UC, .size = MIB(1) }, BASELINE_RC, 0.9 },
	{ { .op = OP_WRITE, .service = SERVICE_UC, .size = 32 }, BASELINE_RC, 0.9 },
	{ { .op = OP_SEND, .size = KIB(4), .srq = true }, BASELINE_RC, 0.9 },
	{ { .op = OP_SEND, .size = 32, .srq = true }, BASELINE_RC, 0.9 },
};

static void
serve(struct rig *rig)
{
	char address[ROCE_GID_TEXT_SIZE];

	printf("Waiting for a client at %s\n",
	       roce_gid_format(&rig->options->address.gid, address));
	server_run(&rig->bed.server, options_timeout_ms(rig->options));
	printf("The client is done; %u runs were verified\n", rig->bed.server.verified);
}

int
main(int argc, char **argv)
{
	static struct options options;
	static struct rig rig;
	struct app_args args = app_args_split(argc, argv);

	setlinebuf(stdout);
	options_parse(&options, args.argc, args.argv);
	args.telemetry = options.telemetry;
	if (app_eal_start(&args, options.cores != 0 ? options.cores : 2) != 0)
		return EXIT_FAILURE;
	rig_open(&rig, &options);
	switch (options.mode) {
	case MODE_SINGLE:
	case MODE_CLIENT:
		report_workloads(&rig, &options.load, 1);
		break;
	case MODE_DEMO:
		report_workloads(&rig, demo, RTE_DIM(demo));
		break;
	case MODE_VS_RAW:
		compare_workloads(&rig, &(struct comparison){ .load = options.load }, 1);
		break;
	case MODE_VS_PLAIN:
		compare_workloads(&rig, &(struct comparison){ options.load, BASELINE_PLAIN, 0 }, 1);
		break;
	case MODE_BENCH:
		compare_workloads(&rig, bench, RTE_DIM(bench));
		break;
	case MODE_SERVER:
		serve(&rig);
		break;
	}
	rig_close(&rig);
	app_eal_stop();
	return rig.bed.server.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
