/* SPDX-License-Identifier: BSD-3-Clause */
#include "report.h"

#include <inttypes.h>
#include <stdio.h>

const char *
workload_title(const struct workload *load)
{
	static const char *const units[] = { "", "K", "M", "G" };
	static char title[128];
	uint64_t size = load->size;
	char *end = title;
	int unit = 0;

	for (; size != 0 && size % 1024 == 0; size /= 1024)
		unit++;
	if (load->op != OP_RAW)
		end += sprintf(end, "%s ", service_names[load->service]);
	end += sprintf(end, "%s %" PRIu64 "%s", op_names[load->op], size, units[unit]);
	if (load->size > load->mtu)
		end += sprintf(end, " mtu %" PRIu64, load->mtu);
	if (load->qps > 1)
		end += sprintf(end, " qps %" PRIu64, load->qps);
	if (load->workers != 0)
		end += sprintf(end, " workers %" PRIu64, load->workers);
	if (load->bidirectional)
		end += sprintf(end, " both ways");
	if (load->guard != GUARD_NONE)
		end += sprintf(end, " %s", guard_names[load->guard]);
	sprintf(end, "%s%s", load->srq ? " srq" : "", load->latency ? " latency" : "");
	return title;
}

static const char *
link_name(const struct rig *rig)
{
	return rig->options->mode == MODE_CLIENT ? "port" : link_names[rig->options->link];
}

static const char *
truth(bool value)
{
	return value ? "true" : "false";
}

static void
print_network(const struct network *network)
{
	const struct roce_impair_conf *faults = &network->impairment;

	printf(",\"ipv6\":%s,\"vlan\":%" PRIu64 ",\"go_back_n\":%s,\"no_ecn\":%s",
	       truth(network->ipv6), network->vlan, truth(network->go_back_n),
	       truth(network->no_ecn));
	printf(",\"loss\":%g,\"delay_us\":%" PRIu64 ",\"reorder\":%g,\"duplicate\":%g",
	       faults->loss_pct, faults->delay_ns / (NS_PER_S / US_PER_S), faults->reorder_pct,
	       faults->duplicate_pct);
	printf(",\"corrupt\":%g,\"seed\":%" PRIu64, faults->corrupt_pct, faults->seed);
}

/* Every string here is one of the program's own names, so none needs escaping. */
void
report_json_start(const struct rig *rig, const struct workload *load)
{
	printf("{\"op\":\"%s\",\"qp\":\"%s\",\"sig\":\"%s\",\"srq\":%s,\"cm\":%s,\"latency\":%s",
	       op_names[load->op], load->op == OP_RAW ? "none" : service_names[load->service],
	       guard_names[load->guard], truth(load->srq), truth(load->cm), truth(load->latency));
	printf(",\"size\":%" PRIu64 ",\"mtu\":%" PRIu64 ",\"depth\":%" PRIu64 ",\"qps\":%" PRIu64,
	       load->size, load->mtu, load->depth, load->qps);
	printf(",\"sges\":%" PRIu64 ",\"offset\":%" PRIu64 ",\"link\":\"%s\",\"cores\":%u",
	       load->sges, load->offset, link_name(rig), rig->cores);
	printf(",\"workers\":%" PRIu64 ",\"bidirectional\":%s,\"objects\":%" PRIu64, load->workers,
	       truth(load->bidirectional), load->objects);
	printf(",\"footprint\":%" PRIu64 ",\"rate_limit\":%" PRIu64 ",\"ack_timeout\":%" PRIu64,
	       load->footprint, load->rate_limit, load->ack_timeout);
	print_network(&rig->options->network);
}

void
report_rig(const struct rig *rig)
{
	printf("Link: %s, %u core%s. The data of every run is verified.\n\n", link_name(rig),
	       rig->cores, rig->cores == 1 ? "" : "s");
}

static double
c2c_ns(const struct sample *sample)
{
	return (sample->c2c_ns[0] + sample->c2c_ns[1]) / 2;
}

static void
print_json(const struct rig *rig, const struct sample *sample)
{
	report_json_start(rig, &sample->load);
	printf(",\"operations\":%.0f,\"lost\":%" PRIu64 ",\"mops\":%.6g,\"gbps\":%.6g",
	       sample->operations, sample->lost, sample->mops, sample->gbps);
	printf(",\"frames_sent\":%" PRIu64 ",\"frames_dropped\":%" PRIu64
	       ",\"frames_resent\":%" PRIu64,
	       sample->frames.sent, sample->frames.dropped, sample->frames.resent);
	printf(",\"state\":\"%s\"", state_names[sample->state]);
	printf(",\"rtt_ns\":%.0f,\"rtt_p99_ns\":%.0f,\"c2c_ns\":%.0f}\n", sample->rtt_ns,
	       sample->rtt_p99_ns, c2c_ns(sample));
}

static void
print_ns(double ns)
{
	if (ns == 0)
		printf(" %9s", "-");
	else
		printf(" %9.0f", ns);
}

static void
print_row(const struct sample *sample)
{
	printf("%-*s %9.3f %9.2f", TITLE_WIDTH, workload_title(&sample->load), sample->mops,
	       sample->gbps);
	print_ns(sample->rtt_ns);
	print_ns(sample->rtt_p99_ns);
	print_ns(c2c_ns(sample));
	if (sample->lost > 0)
		printf("  %" PRIu64 " lost", sample->lost);
	if (sample->frames.dropped + sample->frames.resent > 0)
		printf("  frames: %" PRIu64 " sent, %" PRIu64 " dropped, %" PRIu64 " resent",
		       sample->frames.sent, sample->frames.dropped, sample->frames.resent);
	putchar('\n');
}

void
report_workloads(struct rig *rig, const struct workload *loads, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct workload load = rig_resolve(rig, loads[i]);
		struct sample sample = sample_take(rig, &load, (struct sampling){ 0 });

		if (rig->options->json) {
			print_json(rig, &sample);
			continue;
		}
		if (i == 0) {
			report_rig(rig);
			printf("%-*s %9s %9s %9s %9s %9s\n", TITLE_WIDTH, "test", "Mop/s", "Gb/s",
			       "RTT ns", "p99 ns", "c2c ns");
		}
		print_row(&sample);
	}
}
