/* SPDX-License-Identifier: BSD-3-Clause */

/* `pcap replay`: prints what the player reports. */

#include "replay/replay.h"

#include <inttypes.h>

#include "app_names.h"
#include "replay/player.h"

#define SHOWN_BYTES 16
#define ACK_TIMEOUT 18 /* 1.07 s: longer than most hosts', so the device seldom resends first */
#define ENDLESS 7

struct report {
	FILE *out;
	unsigned long received, sent, completions;
};

static void
end_with_bytes(FILE *out, const uint8_t *data, uint32_t length)
{
	for (uint32_t i = 0; i < length && i < SHOWN_BYTES; i++)
		fprintf(out, "%s%02x", i == 0 ? " data " : "", data[i]);
	fputs(length > SHOWN_BYTES ? "...\n" : "\n", out);
}

static void
show_received(void *arg, const struct script_frame *frame)
{
	char text[ROCE_DESCRIPTION_SIZE];
	struct report *report = arg;

	report->received++;
	fprintf(report->out, "frame %lu: %s%s\n", frame->number,
		roce_describe(&frame->packet, text), frame->intact ? "" : " (wrong ICRC)");
}

static void
show_sent(void *arg, const struct roce_packet *packet, uint32_t frame_length __rte_unused)
{
	char text[ROCE_DESCRIPTION_SIZE];
	struct report *report = arg;

	report->sent++;
	fprintf(report->out, "  sent: %s\n", roce_describe(packet, text));
}

static void
show_completion(void *arg, const struct ibv_wc *wc, const uint8_t *data)
{
	struct report *report = arg;
	FILE *out = report->out;
	uint32_t skipped = wc->wc_flags & IBV_WC_GRH ? ROCE_GRH_SIZE : 0;

	report->completions++;
	fprintf(out, "  completion: qp 0x%x %s", wc->qp_num, app_wc_status_name(wc->status));
	if (wc->status != IBV_WC_SUCCESS) {
		fputc('\n', out);
		return;
	}
	fprintf(out, " %s", app_wc_opcode_name(wc->opcode));
	if (wc->opcode == IBV_WC_SEND || wc->opcode == IBV_WC_RDMA_WRITE) {
		fputc('\n', out);
		return;
	}
	fprintf(out, " length %u", wc->byte_len);
	if (wc->wc_flags & IBV_WC_WITH_IMM)
		fprintf(out, " imm 0x%x", rte_be_to_cpu_32(wc->imm_data));
	if (wc->wc_flags & IBV_WC_WITH_INV)
		fprintf(out, " invalidated 0x%x", wc->invalidated_rkey);
	if (wc->opcode == IBV_WC_RECV_RDMA_WITH_IMM)
		skipped = wc->byte_len;
	end_with_bytes(out, data + (skipped < wc->byte_len ? skipped : 0), wc->byte_len - skipped);
}

static void
show_event(void *arg, const struct roce_event *event)
{
	fprintf(((struct report *)arg)->out, "  event: %s\n", app_event_name(event->type));
}

static void
show_memory(void *arg, const struct script_range *range, const uint8_t *data)
{
	FILE *out = ((struct report *)arg)->out;

	if (range->length == 0)
		return;
	fprintf(out, "memory: rkey 0x%x addr 0x%" PRIx64 " length %u", range->key, range->address,
		range->length);
	end_with_bytes(out, data, range->length);
}

/* Those that tell of anything but plain traffic and the device's own set-up. */
static void
show_counters(void *arg, const struct roce_counters *counters)
{
	for (enum roce_counter id = ROCE_CNT_TX_BYTES + 1; id < ROCE_NB_COUNTERS; id++)
		if (counters->value[id] != 0 && id != ROCE_CNT_TX_NEIGHBOUR)
			fprintf(((struct report *)arg)->out, "counter: %s %" PRIu64 " (%s)\n",
				roce_counter_name(id), counters->value[id],
				roce_counter_meaning(id));
}

int
pcap_replay(const char *path, const char *side, FILE *out)
{
	static const struct player_observer observer = {
		.received = show_received,
		.sent = show_sent,
		.completed = show_completion,
		.event = show_event,
		.memory = show_memory,
		.counters = show_counters,
	};
	struct report report = { .out = out };
	const struct player_conf conf = {
		.observer = &observer, .arg = &report, .timeout = ACK_TIMEOUT, .rnr_retry = ENDLESS
	};
	char address[ROCE_GID_TEXT_SIZE];
	struct script script;
	int status = script_load(&script, path, side, out);

	if (status == 0) {
		fprintf(out, "the device is %s\n", roce_gid_format(&script.host, address));
		status = player_run(&script, &conf, out);
	}
	if (status == 0)
		fprintf(out, "%lu frames played, %lu sent, %lu completions\n", report.received,
			report.sent, report.completions);
	script_free(&script);
	return status;
}
