/* SPDX-License-Identifier: BSD-3-Clause */

/* The table of results and the CSV files. */

#include <inttypes.h>

#include "netsim.h"

#define TRIAL_COLUMNS "scenario,layout,op,recovery,ecn,loss_pct,"

const char *const op_names[] = { "write", "read", "send", NULL };
const char *const recovery_names[] = { "selective", "go-back-n", NULL };
const char *const switch_names[] = { "off", "on", NULL };

static double
loss_percent(const struct trial *trial)
{
	return (double)trial->params.loss_ppm / PPM_PER_PERCENT;
}

static void
start_row(FILE *file, const struct trial *trial)
{
	const struct params *params = &trial->params;

	fprintf(file, "%s,%s,%s,%s,%s,%g,", trial->layout->scenario, trial->layout->name,
		op_names[params->op], recovery_names[params->recovery], switch_names[params->ecn],
		loss_percent(trial));
}

void
report_headings(const struct output *output)
{
	if (output->series != NULL)
		fputs(TRIAL_COLUMNS "time_us,series,value\n", output->series);
	if (output->flows != NULL)
		fputs(TRIAL_COLUMNS "flow,from,to,size,gbps,failed\n", output->flows);
	if (!output->csv) {
		printf("%-11s %-5s %-9s %-3s %5s %6s %5s %6s %8s %7s %8s %6s %7s %6s %9s\n",
		       "layout", "op", "recovery", "ecn", "loss%", "share%", "jain", "failed",
		       "frames", "resent", "timeouts", "cnps", "dropped", "marked", "queue KiB");
		return;
	}
	printf(TRIAL_COLUMNS "gbps,share_pct,jain,p50_us,p99_us,p999_us,failed,unfinished,"
			     "switch_dropped,switch_marked,mean_queue,peak_queue");
	for (unsigned int id = 0; id < ROCE_NB_COUNTERS; id++)
		printf(",%s", roce_counter_name(id));
	putchar('\n');
}

/* The series are `queue`, in bytes, and each flow's number, in Gb/s since the last sample. */
void
report_sample(const struct trial *trial, const struct output *output)
{
	uint64_t time = (trial->net->now - trial->start) / VNET_US;

	if (output->series == NULL)
		return;
	start_row(output->series, trial);
	fprintf(output->series, "%" PRIu64 ",queue,%" PRIu64 "\n", time,
		vnet_backlog(trial->net, WATCHED_NODE));
	for (unsigned int i = 0; i < trial->nb_flows; i++) {
		struct flow *flow = &trial->flows[i];

		start_row(output->series, trial);
		fprintf(output->series, "%" PRIu64 ",%u,%g\n", time, i,
			8.0 * flow->sample_bytes / (trial->params.sample_us * VNET_US));
		flow->sample_bytes = 0;
	}
}

static void
print_flows(const struct trial *trial, FILE *file)
{
	for (unsigned int i = 0; i < trial->nb_flows; i++) {
		const struct flow *flow = &trial->flows[i];

		start_row(file, trial);
		fprintf(file, "%u,%u,%u,%u,%g,%d\n", i, flow->from, flow->to, flow->size,
			trial_gbps(trial, flow->measured_bytes), flow->failed);
	}
}

static void
print_csv(const struct trial *trial)
{
	const struct result *r = &trial->result;

	start_row(stdout, trial);
	printf("%g,%g,%g,%g,%g,%g,%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64
	       ",%" PRIu64,
	       r->gbps, r->share, r->jain, r->p50_us, r->p99_us, r->p999_us, r->nb_failed,
	       r->nb_unfinished, r->nb_dropped, r->nb_marked, r->mean_queue, r->peak_queue);
	for (unsigned int id = 0; id < ROCE_NB_COUNTERS; id++)
		printf(",%" PRIu64, r->counters.value[id]);
	putchar('\n');
}

static void
print_row(const struct trial *trial, bool with_counters)
{
	const struct params *params = &trial->params;
	const struct result *r = &trial->result;
	const uint64_t *count = r->counters.value;
	double round_trip = 2.0 * params->delay_us;

	printf("%-11s %-5s %-9s %-3s %5g %6.1f %5.3f %6" PRIu64 " %8" PRIu64 " %7" PRIu64
	       " %8" PRIu64 " %6" PRIu64 " %7" PRIu64 " %6" PRIu64 " %4" PRIu64 "/%-4" PRIu64 "\n",
	       trial->layout->name, op_names[params->op], recovery_names[params->recovery],
	       switch_names[params->ecn], loss_percent(trial), r->share, r->jain, r->nb_failed,
	       count[ROCE_CNT_TX_FRAMES], count[ROCE_CNT_TX_RESENT], count[ROCE_CNT_ACK_TIMEOUT],
	       count[ROCE_CNT_RX_CNP], r->nb_dropped, r->nb_marked, r->mean_queue / 1024,
	       r->peak_queue / 1024);
	if (trial->nb_latencies != 0)
		printf("    %zu small messages: median %.1f us, 99%% %.1f us, 99.9%% %.1f us"
		       " (%.1f, %.1f and %.1f round trips)\n",
		       trial->nb_latencies, r->p50_us, r->p99_us, r->p999_us,
		       r->p50_us / round_trip, r->p99_us / round_trip, r->p999_us / round_trip);
	if (r->nb_unfinished != 0)
		printf("    %" PRIu64 " flows hung\n", r->nb_unfinished);
	for (unsigned int id = 0; with_counters && id < ROCE_NB_COUNTERS; id++)
		if (count[id] != 0)
			printf("    %-24s %" PRIu64 "\n", roce_counter_name(id), count[id]);
}

void
report_result(const struct trial *trial, const struct output *output)
{
	if (output->flows != NULL)
		print_flows(trial, output->flows);
	if (output->csv)
		print_csv(trial);
	else
		print_row(trial, output->counters);
	fflush(stdout);
}
