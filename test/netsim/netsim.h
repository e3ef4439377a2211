/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TEST_NETSIM_H
#define TEST_NETSIM_H

/* Measures RC on a simulated fabric. Time is virtual, so a command always gives the same figures.
 */

#include <stdio.h>

#include "support/pair.h"

#define WATCHED_NODE 0 /* where a layout sends its traffic, and whose switch port is reported */
#define PPM_PER_PERCENT 10000

enum op {
	TRAFFIC_WRITE,
	TRAFFIC_READ,
	TRAFFIC_SEND,
	NB_OPS
};

enum recovery {
	RECOVERY_SELECTIVE,
	RECOVERY_GO_BACK_N,
	NB_RECOVERIES
};

extern const char *const op_names[NB_OPS + 1];
extern const char *const recovery_names[NB_RECOVERIES + 1];
extern const char *const switch_names[3];

/* What one trial does. main.c describes each. */
struct params {
	uint64_t op, recovery, ecn, loss_ppm;
	uint64_t nodes, size, depth, messages, warm_up_us, duration_us;
	uint64_t rate_mbps, delay_us, mtu, buffer, tx_queue, kmin, kmax, pmax;
	uint64_t timeout, pool, seed, sample_us;
};

/* An RC connection that keeps `depth` messages on their way. */
struct flow {
	unsigned int from, to; /* of the data */
	enum op op;
	uint32_t size, depth;
	bool is_mouse; /* its latency is measured, and it counts for neither goodput nor fairness */

	struct roce_qp *requester, *responder;
	uint8_t *slots; /* where `depth` messages land */
	uint32_t slots_key;
	uint64_t *posted_at;
	uint64_t nb_posted, nb_completed, nb_received;
	uint64_t measured_bytes, sample_bytes;
	bool failed;
};

struct host {
	struct roce_pd *pd;
	struct roce_cq *cq;
	uint32_t source_key;
};

struct result {
	double gbps; /* of all flows together */
	double share; /* of the payload rate of the ports that receive, in percent */
	double jain;
	double p50_us, p99_us, p999_us; /* of the mice, from posting to completion */
	uint64_t nb_failed, nb_unfinished; /* flows */
	uint64_t nb_dropped, nb_marked; /* by the switch */
	uint64_t mean_queue, peak_queue;
	struct roce_counters counters;
};

struct trial {
	const struct layout *layout;
	struct params params;
	struct vnet *net;
	struct host *hosts;
	struct flow *flows;
	unsigned int nb_flows;
	uint8_t *source; /* every message is some part of this */
	uint64_t nb_outstanding;
	uint64_t start, measure_from, measure_until, last_completion;
	uint64_t *latencies;
	size_t nb_latencies;
	struct result result;
};

/* One arrangement of flows. A scenario is all the layouts of its name. */
struct layout {
	const char *scenario, *name, *summary;
	struct params params; /* zeros are filled in from the common defaults */
	/* A trial is run for each combination of the first so many values of each. */
	struct sweep {
		unsigned int ops, recoveries, ecns, losses;
	} sweep;
	void (*add_flows)(struct trial *trial);
	bool (*check)(const struct trial *trial);
};

/* What to print beside the table. */
struct output {
	bool csv, counters;
	FILE *series, *flows;
};

/* scenarios.c */
extern const struct layout layouts[];
extern const unsigned int nb_layouts;
bool scenario_check(const struct trial *trial);

/* flow.c */
struct flow *flow_add(struct trial *trial, unsigned int from, unsigned int to);
void flows_open(struct trial *trial);
void flows_start(struct trial *trial);
void flows_serve(unsigned int node, void *arg);
void flows_free(struct trial *trial);

/* trial.c */
void *must(void *object, const char *what);
void trial_run(struct trial *trial, const struct output *output);
double trial_gbps(const struct trial *trial, uint64_t bytes);

/* report.c */
void report_headings(const struct output *output);
void report_sample(const struct trial *trial, const struct output *output);
void report_result(const struct trial *trial, const struct output *output);

#endif
