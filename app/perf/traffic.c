/* SPDX-License-Identifier: BSD-3-Clause */
#include "traffic.h"

#include "app_names.h"
#include "fail.h"
#include "requests.h"
#include "watchdog.h"

#define REAP_BURST 64
#define REPOST_BATCH 16
#define CLOCK_EVERY 64 /* Turns of a loop between readings of the clock. */

void
traffic_post_recvs(struct end *end, struct lane *lane)
{
	uint32_t wanted = lane->received + end->recv_depth - lane->recvs_posted;

	while (wanted > 0) {
		uint32_t at = lane->recvs_posted % end->nb_recvs;
		uint32_t count = RTE_MIN(wanted, end->nb_recvs - at);
		uint32_t taken = end->srq != NULL
					 ? roce_post_srq_recv(end->srq, lane->recvs + at, count)
					 : roce_post_recv(lane->qp, lane->recvs + at, count);

		if (taken != count)
			FAIL("cannot post a receive: %s", rte_strerror(rte_errno));
		lane->recvs_posted += count;
		wanted -= count;
	}
}

/* The operations must not wrap around the prebuilt ones. */
static inline void
post_operations(const struct end *end, struct lane *lane, uint32_t count)
{
	uint32_t requests = count * end->steps;

	if (roce_post_send(lane->qp, requests_of(end, lane, lane->posted), requests) != requests)
		FAIL("cannot post a request: %s", rte_strerror(rte_errno));
	lane->posted += count;
}

static void
post_replies(const struct end *end, struct lane *lane)
{
	uint64_t limit = RTE_MIN(lane->received, lane->completed + end->plan.send_depth);

	while (lane->posted < limit) {
		uint64_t wrap = (lane->posted | (end->plan.prebuilt - 1)) + 1;

		post_operations(end, lane, RTE_MIN(limit, wrap) - lane->posted);
		if (end->load.latency)
			roce_worker_flush(end->worker);
	}
}

static __rte_noinline __rte_cold void
fail_completion(const struct end *end, const struct ibv_wc *wc)
{
	if (wc->status != IBV_WC_SUCCESS)
		FAIL("a request of the %s completed with %s", end->is_client ? "client" : "server",
		     app_wc_status_name(wc->status));
	FAIL("a message of %u bytes arrived instead of %u", wc->byte_len, end->recv_length);
}

static inline void
count_completion(struct end *end, struct lane *lane, const struct ibv_wc *wc)
{
	if (unlikely(wc->status != IBV_WC_SUCCESS))
		fail_completion(end, wc);
	if (!(wc->opcode & IBV_WC_RECV)) {
		lane->completed += end->plan.signal_every;
		end->completed += end->plan.signal_every;
		return;
	}
	if (unlikely(wc->byte_len != end->recv_length))
		fail_completion(end, wc);
	if (end->load.op == OP_WINDOW && !end->is_client)
		requests_aim_reply(end, lane, rte_be_to_cpu_32(wc->imm_data));
	lane->received++;
	end->received++;
}

unsigned int
traffic_reap(struct end *end)
{
	struct ibv_wc wc[REAP_BURST];
	unsigned int count = roce_cq_poll(end->cq, wc, REAP_BURST);

	for (unsigned int i = 0; i < count;) {
		uint64_t index = wc[i].wr_id;
		struct lane *lane = &end->lanes[index];

		do {
			count_completion(end, lane, &wc[i]);
		} while (++i < count && wc[i].wr_id == index);
		if (end->plan.replied && !end->is_client)
			post_replies(end, lane);
		if (lane->recvs != NULL &&
		    lane->received + end->recv_depth - lane->recvs_posted >= REPOST_BATCH)
			traffic_post_recvs(end, lane);
	}
	return count;
}

static inline bool
has_room(const struct end *end, const struct lane *lane)
{
	uint64_t after = lane->posted + end->plan.burst;

	return after - lane->completed <= end->plan.send_depth &&
	       (!end->plan.replied || after - lane->received <= end->load.depth);
}

static inline void
post_burst(const struct end *end, struct lane *lane)
{
	if (end->load.op == OP_CSWAP || workload_cycles_keys(&end->load))
		requests_renew(end, lane);
	post_operations(end, lane, end->plan.burst);
}

static inline uint64_t
finished(const struct end *end)
{
	return end->plan.replied ? end->received : end->completed;
}

static inline void
progress(struct end *end, struct job partner)
{
	job_step(partner);
	roce_worker_poll(end->worker);
	traffic_reap(end);
}

static uint64_t
read_clock(struct watchdog *dog)
{
	uint64_t now = rte_rdtsc();

	if (watchdog_expired(dog, now))
		FAIL("the server stopped answering");
	return now;
}

/* The lanes take strict turns, so whole rounds use every slot. */
uint64_t
traffic_stream(struct end *end, const struct run *run, unsigned int timeout_ms, struct job partner)
{
	const uint64_t round = end->load.qps * RTE_MAX(end->plan.slots, end->plan.burst);
	const uint64_t least = RTE_MAX(round, run->least), stop = rte_rdtsc() + run->duration;
	struct watchdog dog = watchdog_start(end->worker, timeout_ms);
	struct lane *lane = end->lanes, *last = lane + end->load.qps - 1;
	bool running = true;
	uint64_t sent = 0;

	for (unsigned int turn = 1; running || finished(end) < sent; turn++) {
		if (turn % CLOCK_EVERY == 0)
			running = read_clock(&dog) < stop || sent < least;
		while (running && has_room(end, lane)) {
			post_burst(end, lane);
			sent += end->plan.burst;
			lane = lane == last ? end->lanes : lane + 1;
		}
		progress(end, partner);
	}
	roce_worker_flush(end->worker);
	return sent;
}

static uint64_t
ping_pong(struct end *end, struct run *run, unsigned int timeout_ms)
{
	const uint64_t stop = rte_rdtsc() + run->duration;
	struct watchdog dog = watchdog_start(end->worker, timeout_ms);
	const struct job partner = partner_shared_job();
	const uint64_t least = RTE_MAX((uint64_t)end->plan.slots, run->least);
	uint64_t sent = 0, now;

	do {
		post_burst(end, end->lanes);
		roce_worker_flush(end->worker);
		now = run_lap(run);
		sent++;
		for (unsigned int turn = 1; finished(end) < sent || !has_room(end, end->lanes);
		     turn++) {
			if (turn % (CLOCK_EVERY * CLOCK_EVERY) == 0)
				read_clock(&dog);
			progress(end, partner);
		}
	} while (now < stop || sent < least || run->nb_laps == 0);
	roce_worker_flush(end->worker);
	return sent;
}

uint64_t
traffic_run(struct end *end, struct run *run, unsigned int timeout_ms)
{
	if (end->load.latency)
		return ping_pong(end, run, timeout_ms);
	return traffic_stream(end, run, timeout_ms, partner_shared_job());
}
