/* SPDX-License-Identifier: BSD-3-Clause */
/* A member's process: its device, its loop, and the weather on its link. */

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <roce_impair.h>
#include <roce_local.h>

#include "member.h"
#include "support/eal.h"

#define CM_TIMEOUT 13 /* 34 ms */
#define TICK (10 * SOAK_MS) /* The longest sleep. */
#define WEATHER_INTERVAL (300 * SOAK_MS)
#define MAX_DELAY_NS 500000

struct member self;
static struct roce_link *impaired;

static void
describe_end(const struct end *end)
{
	static const char *const states[] = { "closed", "connecting", "open", "closing" };
	struct ibv_qp_attr attr = { 0 };

	if (end->state != END_CLOSED && end->id != NULL && roce_cm_qp(end->id) != NULL)
		roce_qp_query(roce_cm_qp(end->id), &attr, NULL);
	fprintf(stderr,
		"  member %u %s %u: %s for %" PRIu64 " ms, round %" PRIu64 ", sent %u of %u, "
		"received %u of %u, QP state %d, MTU %d, PSNs %#x out and %#x in\n",
		self.index, end->active ? "to" : "from", end->peer, states[end->state],
		(self.now - end->since) / SOAK_MS, end->nb_rounds, end->out.done, end->out.count,
		end->in.done, end->in.count, attr.qp_state, 128 << attr.path_mtu, attr.sq_psn,
		attr.rq_psn);
}

static void
describe_member(void)
{
	struct roce_counters counters;

	if (self.dev == NULL)
		return;
	for (unsigned int i = 0; i < self.nb_ends; i++)
		describe_end(&self.ends[i]);
	roce_dev_counters(self.dev, &counters);
	fprintf(stderr, "  member %u:", self.index);
	for (enum roce_counter id = 0; id < ROCE_NB_COUNTERS; id++)
		if (counters.value[id] != 0)
			fprintf(stderr, " %s=%" PRIu64, roce_counter_name(id), counters.value[id]);
	fputc('\n', stderr);
}

void
member_fail(const struct end *end, const char *format, ...)
{
	va_list arguments;

	fprintf(stderr, "roce-soak: member %u", self.index);
	if (end != NULL)
		fprintf(stderr, " %s %u", end->active ? "to" : "from", end->peer);
	fputs(": ", stderr);
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fputc('\n', stderr);
	describe_member();
	/* On the board too, in case the supervisor is about to kill this very process. */
	board->phase = PHASE_ABORT;
	_exit(EXIT_FAILURE);
}

/* None for a third of the time. */
static double
some_pct(double most)
{
	return prng_chance(&self.random, 333)
		       ? 0
		       : most * (double)prng_below(&self.random, 1000) / 1000;
}

/* Mild enough that eight tries in a row all but never fail. */
static void
change_weather(void)
{
	static uint64_t nb_faults;
	struct roce_impair_conf conf = { .seed = prng_next(&self.random) };
	struct roce_impair_counts counts;
	uint64_t total;

	conf.loss_pct = some_pct(3);
	conf.reorder_pct = some_pct(3);
	conf.duplicate_pct = some_pct(3);
	conf.corrupt_pct = some_pct(1);
	conf.delay_ns = (uint64_t)(some_pct(100) / 100 * MAX_DELAY_NS);
	conf.reorder_ns = 1 + prng_below(&self.random, MAX_DELAY_NS);
	MUST(roce_impair_set(impaired, &conf) == 0);
	MUST(roce_impair_read_counts(impaired, &counts) == 0);
	total = counts.lost + counts.reordered + counts.duplicated + counts.corrupted;
	self.record->tallies[TALLY_FAULTS] += total - nb_faults;
	nb_faults = total;
}

static void
open_member(void)
{
	struct roce_gid_attr address;
	char text[ROCE_GID_TEXT_SIZE];

	test_eal_init();
	snprintf(text, sizeof(text), SOAK_ADDRESS "/24", self.index + 1);
	MUST(roce_gid_parse(text, &address) == 0);
	impaired = roce_impair_wrap(
		roce_local_open(&(struct roce_local_conf){ board->link, &address, 1 }), NULL);
	self.dev = roce_dev_open(impaired, &(struct roce_dev_conf){ .address = text });
	MUST(self.dev != NULL);
	/* Some peers are like standard ones. */
	if (self.index != 0 && prng_chance(&self.random, 250))
		roce_dev_set_features(self.dev, 0);
	self.ctx = roce_ctx_open(self.dev);
	MUST(self.ctx != NULL);
	self.pd = roce_pd_alloc(self.ctx);
	self.cm = roce_cm_open(self.dev, &(struct roce_cm_conf){ .response_timeout = CM_TIMEOUT });
	MUST(self.pd != NULL && self.cm != NULL);
	MUST(roce_cm_listen(self.cm, &(struct roce_cm_addr){ .port = SOAK_PORT }, NULL) != NULL);
	for (unsigned int peer = 0; peer < board->nb_members; peer++)
		for (int active = 0; active < 2 && peer != self.index; active++)
			end_init(&self.ends[self.nb_ends++], peer, active);
}

/* Reads the clock, and decides whether to hold back new rounds for a while. */
static void
keep_time(void)
{
	static int64_t debt; /* CPU time beyond its share. */
	static uint64_t last_cpu, last_look;
	uint64_t now = soak_now(), cpu, share;

	if (now - self.now > SOAK_STALL)
		self.record->stalled_at = now;
	self.record->heartbeat = self.now = now;
	if (now - last_look < SOAK_MS)
		return;
	cpu = soak_clock(CLOCK_PROCESS_CPUTIME_ID);
	share = (now - last_look) * board->duty / (100 * board->nb_members);
	debt = RTE_MAX(debt + (int64_t)(cpu - last_cpu - share), -(int64_t)TICK);
	self.resting = debt > 0;
	last_cpu = cpu;
	last_look = now;
}

static void
take_turn(bool working)
{
	struct roce_worker *worker = roce_dev_worker(self.dev, 0);
	bool busy = roce_worker_poll(worker) != 0;
	struct roce_cm_event event;
	uint64_t deadline;

	keep_time();
	if (board->phase == PHASE_ABORT) {
		describe_member();
		_exit(EXIT_FAILURE);
	}
	while (roce_cm_poll(self.cm, &event, 1) == 1)
		end_handle_event(&event);
	for (unsigned int i = 0; working && i < self.nb_ends; i++)
		end_step(&self.ends[i]);
	if (busy)
		return;
	deadline = RTE_MIN(roce_worker_deadline(worker), roce_cm_deadline(self.cm));
	roce_link_wait(impaired, 0, RTE_MIN(deadline, roce_dev_now(self.dev) + TICK));
}

static void
close_member(void)
{
	uint64_t start = self.now;
	struct roce_cm_stats stats;

	for (unsigned int i = 0; i < self.nb_ends; i++)
		end_close(&self.ends[i]);
	change_weather();
	MUST(roce_impair_set(impaired, NULL) == 0);
	do {
		take_turn(false);
		roce_cm_stats(self.cm, &stats);
		if (self.now - start > SOAK_PATIENCE)
			member_fail(NULL, "a leak of %u CM IDs and %u peers", stats.ids - 1,
				    stats.peers);
	} while (stats.ids > 1 || stats.peers > 0);
	leaks_check_idle();
	roce_cm_close(self.cm);
	roce_dev_close(self.dev);
	self.dev = NULL;
	leaks_check_closed();
	for (unsigned int i = 0; i < self.nb_ends; i++)
		free(self.ends[i].memory);
}

void
member_run(unsigned int index, uint32_t life)
{
	uint64_t changed = 0;

	/* Whole lines, since the members share the stream. */
	setvbuf(stderr, NULL, _IOLBF, 0);
	self.index = index;
	self.life = life;
	self.record = &board->records[index];
	self.random = board->seed;
	self.random = prng_next(&self.random) + (uint64_t)life * SOAK_MAX_MEMBERS + index;
	self.random = prng_next(&self.random);
	open_member();
	self.now = soak_now();
	leaks_start();
	while (board->phase != PHASE_STOP) {
		if (self.now - changed > WEATHER_INTERVAL) {
			changed = self.now;
			change_weather();
			leaks_check_running();
		}
		take_turn(true);
	}
	close_member();
}
