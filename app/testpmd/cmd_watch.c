/* SPDX-License-Identifier: BSD-3-Clause */
/* Seeing what is going on: why QPs wait, and rates as they happen. */

#include <string.h>

#include "command.h"
#include "device.h"
#include "loop.h"

#define ROWS_PER_HEADING 20

static void
explain_qp(struct object *qp)
{
	struct roce_qp_progress progress;
	struct roce_qp_conf conf;
	struct ibv_qp_attr attr;

	roce_qp_progress(qp->handle, &progress);
	roce_qp_query(qp->handle, &attr, &conf);
	object_show(qp);
	say("  stall=%s: %s", roce_stall_name(progress.stall), roce_stall_meaning(progress.stall));
	if (progress.sends != 0 && progress.wait_ns != 0)
		say("; %.3f ms to go", (double)progress.wait_ns / NS_PER_MS);
	say("\n  sends=%u receives=%u", progress.sends, progress.receives);
	if (conf.type == ROCE_QPT_RC)
		say(" in_flight=%u/%u reads=%u/%u retries=%u/%u rnr_retries=%u/%u rtt_us=%.1f "
		    "selective=%s",
		    progress.in_flight, progress.window, progress.reads_in_flight,
		    attr.max_rd_atomic, progress.retries_used, attr.retry_cnt,
		    progress.rnr_retries_used, attr.rnr_retry, progress.rtt_ns / 1e3,
		    progress.selective ? "yes" : "no");
	if (progress.congestion_rate != 0)
		say(" congestion_rate=%" PRIu64, progress.congestion_rate);
	say("\n");
}

static int
show_qps(const struct args *args)
{
	const struct object *only = arg(args, "[QP]")->object;
	struct object *object = object_find("qp");

	/* The same words are also `show NAME`. */
	if (only == NULL && object != NULL && object->kind != &kind_qp)
		object_show(object);
	TAILQ_FOREACH(object, &objects, link)
		if (object->kind == &kind_qp && (only == NULL || object == only))
			explain_qp(object);
	return 0;
}

static void
take_sample(struct object *dev, struct counter_sample *sample)
{
	sample->time = loop_now();
	roce_dev_counters(dev->handle, &sample->counters);
}

static void
say_rates(struct object *dev, uint64_t start)
{
	struct counter_sample *last = &((struct device *)OBJECT_STATE(dev))->watched, now;
	double rate[ROCE_NB_COUNTERS], drops = 0;

	take_sample(dev, &now);
	for (int i = 0; i < ROCE_NB_COUNTERS; i++) {
		rate[i] = (double)(now.counters.value[i] - last->counters.value[i]) * NS_PER_S /
			  (double)(now.time - last->time);
		if (strstr(roce_counter_name(i), "x_drop_") != NULL)
			drops += rate[i];
	}
	say("%7.1f %-10s %8.3f %8.3f %11.0f %11.0f %9.0f %9.0f %7.0f %7.0f\n",
	    (double)(now.time - start) / NS_PER_S, dev->name, rate[ROCE_CNT_TX_BYTES] * 8e-9,
	    rate[ROCE_CNT_RX_BYTES] * 8e-9, rate[ROCE_CNT_TX_FRAMES], rate[ROCE_CNT_RX_FRAMES],
	    rate[ROCE_CNT_TX_RESENT] + rate[ROCE_CNT_TX_RESENT_RESPONSE], drops,
	    rate[ROCE_CNT_RX_RNR_NAK], rate[ROCE_CNT_RX_CNP]);
	*last = now;
}

static bool
is_watched(const struct object *object, const struct object *only)
{
	return object->kind == &kind_dev && (only == NULL || object == only);
}

static int
counters_watch(const struct args *args)
{
	const struct object *only = arg(args, "[DEV]")->object;
	uint64_t interval = arg(args, "interval")->number, count = arg(args, "count")->number;
	uint64_t start = loop_now();
	struct object *object;

	if (interval < NS_PER_MS)
		return FAIL(EINVAL, "interval must be 0.001 or more");
	TAILQ_FOREACH(object, &objects, link)
		if (is_watched(object, only))
			take_sample(object, &((struct device *)OBJECT_STATE(object))->watched);
	for (uint64_t row = 0; count == 0 || row < count; row++) {
		int result;

		if (row % ROWS_PER_HEADING == 0)
			say("%7s %-10s %8s %8s %11s %11s %9s %9s %7s %7s\n", "seconds", "device",
			    "tx_Gb/s", "rx_Gb/s", "tx_frames/s", "rx_frames/s", "resent/s",
			    "drops/s", "rnr/s", "cnp/s");
		result = loop_until(NULL, NULL, interval);
		if (result != -ETIMEDOUT)
			return result;
		TAILQ_FOREACH(object, &objects, link)
			if (is_watched(object, only))
				say_rates(object, start);
	}
	return 0;
}

const struct command watch_commands[] = {
	{ "show qp", "say what a queue pair is waiting for", show_qps,
	  PARAMS({ "[QP]", "a queue pair; all if left out", OBJECT(&kind_qp) }) },
	{ "counters watch", "show rates as they happen, until Ctrl-C", counters_watch,
	  PARAMS({ "[DEV]", "a device; all if left out", OBJECT(&kind_dev) },
		 { "interval", "seconds between lines", SECONDS, .preset = "1" },
		 { "count", "stop after this many intervals", NUMBER, .min = 1 }) },
	{ 0 },
};
