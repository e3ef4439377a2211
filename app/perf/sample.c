/* SPDX-License-Identifier: BSD-3-Clause */
#include "sample.h"

#include <rte_random.h>

#include "partner.h"

#define MAX_WARM_UP_MS 50
/* Kernel threads take a little from every sample, even on an idle machine. */
#define MAX_STOLEN 0.02
/* A cache line's round trip between cores that share a cache is below this. */
#define NEAR_NS 200

const char *const state_names[] = { "near", "far", "disturbed" };

static enum state
state_of(double c2c_ns)
{
	return c2c_ns < NEAR_NS ? STATE_NEAR : STATE_FAR;
}

static void
verified_run(struct engine *engine, uint64_t cycles, struct sample *sample)
{
	static struct run run;
	double ns, stolen;

	memset(&run, 0, offsetof(struct run, laps));
	run.duration = cycles;
	engine->prepare(engine, rte_rand());
	sample->c2c_ns[0] = partner_distance_ns();
	stolen = partner_stolen_ns();
	engine->run(engine, &run);
	stolen = partner_stolen_ns() - stolen;
	sample->c2c_ns[1] = partner_distance_ns();
	engine->verify(engine, &run);

	ns = cycles_to_ns(run.elapsed);
	sample->state = state_of(sample->c2c_ns[0]);
	if (stolen > ns * MAX_STOLEN || state_of(sample->c2c_ns[1]) != sample->state)
		sample->state = STATE_DISTURBED;
	sample->operations = run.operations;
	sample->lost = run.lost;
	sample->frames = run.frames;
	sample->mops = run.operations * 1e3 / ns;
	sample->gbps = run.operations * sample->load.size * CHAR_BIT / ns;
	sample->rtt_ns = cycles_to_ns(quantile(run.laps, run.nb_laps, 0.5));
	sample->rtt_p99_ns = cycles_to_ns(quantile(run.laps, run.nb_laps, 0.99));
}

struct sample
sample_take(struct rig *rig, const struct workload *load, struct sampling how)
{
	struct engine *engine = rig_engine(rig, load, how.plain_network);
	uint64_t cycles = ms_to_cycles(rig->options->ms);
	struct sample sample = { .load = *load };

	engine->open(engine, load);
	while (rte_rdtsc() < how.seek_near_until && state_of(partner_distance_ns()) != STATE_NEAR)
		partner_nap();
	verified_run(engine, RTE_MIN(cycles / 4, ms_to_cycles(MAX_WARM_UP_MS)), &sample);
	verified_run(engine, cycles, &sample);
	engine->close(engine);
	return sample;
}
