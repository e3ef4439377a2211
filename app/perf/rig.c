/* SPDX-License-Identifier: BSD-3-Clause */
#include "rig.h"

#include <rte_lcore.h>

#include <impair_option.h>

#include "fail.h"
#include "raw.h"

#define ACK_TIMEOUT_UNIT_NS UINT64_C(4096)
#define TRIES 8
#define BRISK_ACK_TIMEOUT 14 /* 67 ms. */

void
rig_open(struct rig *rig, const struct options *options)
{
	rig->options = options;
	rig->cores = 1;
	if (options->mode == MODE_SERVER || options->mode == MODE_CLIENT)
		bed_open_own_port(&rig->bed, options);
	else if (options->load.workers > rte_lcore_count())
		errx(EXIT_USAGE, "--workers needs a CPU for each, and this process has %u",
		     rte_lcore_count());
	else if (options->cores > rte_lcore_count())
		errx(EXIT_USAGE, "%s needs two CPUs, and this process has one",
		     options->load.bidirectional ? "--bidirectional" : "--cores 2");
	else
		rig->cores = options->cores != 0 ? options->cores : RTE_MIN(rte_lcore_count(), 2U);
	partner_start(rig->cores);
}

void
rig_close(struct rig *rig)
{
	partner_stop();
	if (rig->options->mode == MODE_CLIENT)
		client_say_goodbye(&rig->bed.client);
	if (rig->raw != NULL)
		raw_destroy(rig->raw);
	bed_close(&rig->bed);
	bed_close(&rig->plain_bed);
}

/*
 * A peer whose host has stalled gets all of --timeout. Where frames are lost on purpose, or no
 * probe finds a lost tail, so long a wait would be all that is measured.
 */
static uint64_t
default_ack_timeout(const struct options *options)
{
	uint64_t code = BRISK_ACK_TIMEOUT, wanted_ns = options->timeout * NS_PER_S;

	if (options->network.go_back_n || roce_impair_is_wanted(&options->network.impairment))
		wanted_ns = options->network.impairment.delay_ns * 4 * TRIES;
	while (TRIES * (ACK_TIMEOUT_UNIT_NS << code) < wanted_ns)
		code++;
	return code;
}

struct workload
rig_resolve(const struct rig *rig, struct workload load)
{
	bool own_port = rig->options->mode == MODE_CLIENT;
	const char *problem = workload_resolve(
		&load, own_port ? device_path_mtu(rig->bed.client_dev) : LARGEST_PATH_MTU);

	if (problem != NULL)
		errx(EXIT_USAGE, "%s", problem);
	/* A run uses every buffer, and here each would cost a delayed round trip. */
	if (load.latency && load.footprint == 0 && rig->options->network.impairment.delay_ns != 0)
		load.footprint = workload_room(&load);
	if (load.ack_timeout == 0)
		load.ack_timeout = default_ack_timeout(rig->options);
	return load;
}

struct engine *
rig_engine(struct rig *rig, const struct workload *load, bool plain_network)
{
	static const struct network plain;
	struct bed *bed = plain_network ? &rig->plain_bed : &rig->bed;

	if (load->op == OP_RAW) {
		if (rig->raw == NULL)
			rig->raw = raw_create(rig->options->link, options_timeout_ms(rig->options));
		return rig->raw;
	}
	if (bed->client_dev == NULL)
		bed_open_both(bed, rig->options, plain_network ? &plain : &rig->options->network);
	partner_assign((struct job){ 0 });
	if (workload_makes_objects(load))
		return &bed->objects.engine;
	if (workload_has_crew(load))
		return &bed->crew.engine;
	if (bed->server_dev != NULL)
		partner_assign((struct job){ server_step, &bed->server });
	return &bed->client.engine;
}
