/* SPDX-License-Identifier: BSD-3-Clause */

/* Runs one trial and works out its figures. */

#include <err.h>

#include "netsim.h"

#define HEADER_BYTES 58 /* Ethernet, IPv4, UDP, BTH and ICRC */
#define MTU_HEADROOM 104
#define SPARE_MBUFS 48 /* that each device keeps in hand */
#define LONGEST_STALL (10 * VNET_SECOND)

void *
must(void *object, const char *what)
{
	if (object == NULL)
		errx(1, "cannot create %s", what);
	return object;
}

static struct vnet *
open_network(const struct trial *trial)
{
	const struct params *params = &trial->params;
	struct vnet_conf conf = {
		.seed = params->seed,
		.nb_nodes = params->nodes,
		.mtu = params->mtu + MTU_HEADROOM,
		.delay = params->delay_us * VNET_US,
		.pool_size = params->pool + SPARE_MBUFS * params->nodes,
		.shared_pool = true,
		.limits = { .max_pd = 1, .max_mw = 1, .max_mr = trial->nb_flows + 1,
			    .max_qp = trial->nb_flows + 1 },
		.fabric = {
			.rate_mbps = params->rate_mbps,
			.tx_queue = params->tx_queue,
			.buffer = params->buffer,
			.ecn = params->ecn,
			.kmin = params->kmin,
			.kmax = params->kmax,
			.pmax = params->pmax,
		},
	};
	struct vnet *net = vnet_open(&conf);

	net->faults.drop = params->loss_ppm / 1e3;
	return net;
}

/* The rate of so many bytes over the time that was measured. */
double
trial_gbps(const struct trial *trial, uint64_t bytes)
{
	uint64_t end = trial->params.messages != 0 ? trial->last_completion : trial->measure_until;

	return end > trial->measure_from ? 8.0 * bytes / (end - trial->measure_from) : 0;
}

static void
sum_up_flows(struct trial *trial)
{
	const struct params *params = &trial->params;
	double port_gbps = params->rate_mbps / 1e3 * params->mtu /
			   (params->mtu + HEADER_BYTES + VNET_WIRE_OVERHEAD);
	struct result *result = &trial->result;
	bool receives[VNET_MAX_NODES] = { false };
	unsigned int nb_bulk = 0, nb_ports = 0;
	double squares = 0;

	for (struct flow *flow = trial->flows; flow < trial->flows + trial->nb_flows; flow++) {
		double gbps = trial_gbps(trial, flow->measured_bytes);

		result->nb_failed += flow->failed;
		result->nb_unfinished += flow->nb_completed != flow->nb_posted;
		if (flow->is_mouse)
			continue;
		result->gbps += gbps;
		squares += gbps * gbps;
		nb_bulk++;
		nb_ports += !receives[flow->to];
		receives[flow->to] = true;
	}
	if (squares > 0) {
		result->share = 100 * result->gbps / (nb_ports * port_gbps);
		result->jain = result->gbps * result->gbps / (nb_bulk * squares);
	}
}

static int
compare_times(const void *a, const void *b)
{
	uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;

	return (left > right) - (left < right);
}

static double
latency_us(const struct trial *trial, unsigned int per_mille)
{
	size_t rank = (trial->nb_latencies * per_mille + 999) / 1000;

	return (double)trial->latencies[rank - 1] / VNET_US;
}

static void
sum_up_latencies(struct trial *trial)
{
	if (trial->nb_latencies == 0)
		return;
	qsort(trial->latencies, trial->nb_latencies, sizeof(*trial->latencies), compare_times);
	trial->result.p50_us = latency_us(trial, 500);
	trial->result.p99_us = latency_us(trial, 990);
	trial->result.p999_us = latency_us(trial, 999);
}

static void
sum_up_nodes(struct trial *trial)
{
	struct result *result = &trial->result;

	for (unsigned int i = 0; i < trial->params.nodes; i++) {
		const struct vnet_node *node = &trial->net->node[i];

		result->nb_dropped += node->port.nb_dropped;
		result->nb_marked += node->port.nb_marked;
		vnet_add_counters(node->dev, &result->counters);
	}
	result->peak_queue = trial->net->node[WATCHED_NODE].port.peak;
}

/* Goes on after the measurement until every message has completed, or none does any more. */
static void
run_traffic(struct trial *trial, const struct output *output)
{
	struct vnet *net = trial->net;
	uint64_t queued = 0, nb_samples = 0;

	flows_start(trial);
	while (trial->nb_outstanding > 0 && net->now - trial->last_completion < LONGEST_STALL) {
		vnet_serve(net, flows_serve, trial, net->now + trial->params.sample_us * VNET_US);
		if (net->now > trial->measure_until)
			continue;
		if (net->now > trial->measure_from) {
			queued += vnet_backlog(net, WATCHED_NODE);
			nb_samples++;
		}
		report_sample(trial, output);
	}
	trial->result.mean_queue = queued / (nb_samples ?: 1);
}

void
trial_run(struct trial *trial, const struct output *output)
{
	const struct params *params = &trial->params;

	trial->layout->add_flows(trial);
	trial->net = open_network(trial);
	flows_open(trial);
	trial->start = trial->last_completion = trial->measure_from = trial->net->now;
	trial->measure_until = ROCE_NEVER;
	if (params->messages == 0) {
		trial->measure_from += params->warm_up_us * VNET_US;
		trial->measure_until = trial->measure_from + params->duration_us * VNET_US;
	}
	run_traffic(trial, output);
	sum_up_flows(trial);
	sum_up_latencies(trial);
	sum_up_nodes(trial);
	report_result(trial, output);
	vnet_close(trial->net);
	flows_free(trial);
}
