/* SPDX-License-Identifier: BSD-3-Clause */
/* Times SENDs of mbufs against copied ones over net_ring, in alternate samples. */
#include <stdio.h>

#include <rte_cycles.h>
#include <rte_lcore.h>

#include <roce_ethdev.h>

#include "app_eal.h"
#include "fail.h"
#include "partner.h"
#include "stream.h"

#define WARM_UP 1024

struct pair {
	double copied, mbufs; /* Millions of messages a second. */
	double distance_ns;
};

static double
sample(struct roce_dev *devs[2], struct stream_conf conf, uint64_t count)
{
	struct stream *stream = stream_open(devs, conf);
	uint64_t cycles;

	stream_run(stream, WARM_UP);
	cycles = rte_rdtsc();
	stream_run(stream, count);
	cycles = rte_rdtsc() - cycles;
	stream_close(stream);
	return (double)count * (double)rte_get_tsc_hz() / (double)cycles / 1e6;
}

static int
by_ratio(const void *a, const void *b)
{
	const struct pair *first = a, *second = b;
	double difference = first->mbufs / first->copied - second->mbufs / second->copied;

	return (difference > 0) - (difference < 0);
}

static void
compare(struct roce_dev *devs[2], const char *name, struct stream_conf conf, bool quick)
{
	struct pair pairs[21];
	const size_t nb_pairs = quick ? 1 : RTE_DIM(pairs);
	const uint64_t count = quick ? WARM_UP : 65536;
	const struct pair *median = &pairs[nb_pairs / 2];

	for (size_t i = 0; i < nb_pairs; i++) {
		conf.mbufs = false;
		pairs[i].copied = sample(devs, conf, count);
		pairs[i].distance_ns = partner_distance_ns();
		conf.mbufs = true;
		pairs[i].mbufs = sample(devs, conf, count);
	}
	qsort(pairs, nb_pairs, sizeof(*pairs), by_ratio);
	printf("%-4s%6u%12.2f%12.2f%8.2f%10.0f\n", name, conf.size, median->copied, median->mbufs,
	       median->mbufs / median->copied, median->distance_ns);
}

int
main(int argc, char **argv)
{
	static const uint16_t sizes[] = { 32, 1024, 4096 };
	struct app_args args = app_args_split(argc, argv);
	bool quick = args.argc == 2 && strcmp(args.argv[1], "--quick") == 0;
	struct roce_link *links[2];
	struct roce_dev *devs[2];

	if (args.argc != 1 + quick)
		errx(EXIT_USAGE, "usage: time-mbufs [EAL ARGUMENTS --] [--quick]");
	if (app_eal_start(&args, quick ? 1 : 2) != 0)
		return EXIT_FAILURE;
	must(roce_ethdev_ring_pair(NULL, links), "create the ring ports");
	for (size_t i = 0; i < RTE_DIM(devs); i++) {
		const struct roce_dev_conf conf = { .address = i == 0 ? "192.0.2.1/24"
								      : "192.0.2.2/24" };

		devs[i] = must_have(roce_dev_open(links[i], &conf), "open a device");
	}
	partner_start(RTE_MIN(rte_lcore_count(), 2u));
	printf("%-4s%6s%12s%12s%8s%10s\n", "QP", "bytes", "copied M/s", "mbufs M/s", "ratio",
	       "cores ns");
	for (size_t i = 0; i < RTE_DIM(sizes); i++) {
		compare(devs, "RC", (struct stream_conf){ ROCE_QPT_RC, sizes[i], false }, quick);
		compare(devs, "UC", (struct stream_conf){ ROCE_QPT_UC, sizes[i], false }, quick);
		compare(devs, "UD", (struct stream_conf){ ROCE_QPT_UD, sizes[i], false }, quick);
	}
	partner_stop();
	roce_dev_close(devs[0]);
	roce_dev_close(devs[1]);
	app_eal_stop();
	return EXIT_SUCCESS;
}
