/* SPDX-License-Identifier: BSD-3-Clause */
/* The life of one end of a connection, and which failures it may excuse. */

#include <stdio.h>
#include <stdlib.h>

#include <app_names.h>
#include <app_pattern.h>

#include "member.h"

#define ACK_TIMEOUT 13 /* 34 ms, so that a dead peer is noticed in a third of a second. */
#define STALL_MEMORY (2000 * SOAK_MS) /* How long a stall excuses a timeout. */
#define PROBE_INTERVAL (50 * SOAK_MS)
#define RECONNECT_PAUSE (20 * SOAK_MS)
#define LONGEST_REST (500 * SOAK_MS)
#define MAX_ROUNDS 400
#define PAGE 4096
#define ACCESS                                                                       \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | \
	 IBV_ACCESS_REMOTE_ATOMIC | IBV_ACCESS_MW_BIND)

void
end_init(struct end *end, unsigned int peer, bool active)
{
	*end = (struct end){ .peer = peer, .active = active };
	end->memory = aligned_alloc(PAGE, sizeof(*end->memory));
	MUST(end->memory != NULL);
	/* All of it is touched now, so that it does not look like a leak later. */
	app_pattern_fill(end->memory, sizeof(*end->memory), 0, 0);
	end->ours.shelf_seed = prng_next(&self.random);
	app_pattern_fill(end->memory->shelf, ARENA_SIZE, end->ours.shelf_seed, 0);
}

static void
set_state(struct end *end, int state)
{
	end->state = state;
	end->since = self.now;
}

/* Makes the end's objects, and asks for a connection or accepts `request`. */
static void
open_end(struct end *end, uint32_t serial, struct roce_cm_id *request)
{
	struct memory *memory = end->memory;
	struct roce_cm_terms terms = ROCE_CM_DEFAULT_TERMS;
	struct roce_qp_conf qp_conf = { .cap = { MAX_REQUESTS + 1, MAX_REQUESTS } };
	struct roce_cm_param param = { .pd = self.pd,
				       .qp_conf = &qp_conf,
				       .private_data = &end->ours,
				       .private_len = sizeof(end->ours),
				       .terms = &terms,
				       .user = end };
	struct roce_cm_addr remote;
	char text[ROCE_CM_ADDR_TEXT_SIZE];

	memset(memory->inbox, 0, sizeof(memory->inbox));
	memory->counter = end->counter = 0;
	end->nb_rounds = end->orphaned_at = 0;
	end->out.count = end->out.done = end->in.count = end->in.done = 0;
	end->probing = false;
	end->last_round = 1 + prng_below(&self.random, MAX_ROUNDS);
	qp_conf.send_cq = end->cq = roce_cq_create(self.ctx, NULL);
	end->mr = roce_mr_reg(self.pd, memory, sizeof(*memory), ACCESS);
	end->fast_mr = roce_mr_alloc(self.pd, ARENA_SIZE / PAGE);
	MUST(end->cq != NULL && end->mr != NULL && end->fast_mr != NULL);
	MUST(roce_mr_map(end->fast_mr, &(struct iovec){ memory->outbox, ARENA_SIZE }, 1, PAGE,
			 (uintptr_t)memory->outbox) == 1);
	for (int i = 0; i < 2; i++) {
		end->windows[i] = roce_mw_alloc(self.pd, IBV_MW_TYPE_2);
		MUST(end->windows[i] != NULL);
		end->ours.window_keys[i] = roce_mw_key(end->windows[i]);
	}
	end->ours.seed = prng_next(&self.random);
	end->ours.memory = (uintptr_t)memory;
	end->ours.key = roce_mr_key(end->mr);
	end->ours.member = self.index;
	end->ours.life = self.life;
	end->ours.serial = serial;
	terms.initiator_depth = 1 << prng_below(&self.random, 5);
	set_state(end, END_CONNECTING);
	end->id = request;
	if (request != NULL) {
		MUST(roce_cm_accept(request, &param) == 0);
		return;
	}
	terms.ack_timeout = ACK_TIMEOUT;
	terms.path_mtu = IBV_MTU_256 + prng_below(&self.random, IBV_MTU_4096);
	snprintf(text, sizeof(text), SOAK_ADDRESS ":%d", end->peer + 1, SOAK_PORT);
	MUST(roce_cm_addr_parse(text, &remote) == 0);
	end->id = roce_cm_connect(self.cm, &remote, &param);
	MUST(end->id != NULL);
}

/* Lets the other end know that what it is about to see is no fault. */
static void
announce_end(const struct end *end)
{
	_Atomic uint32_t *ended = &self.record->ended[end->peer][end->active];

	if (*ended < end->ours.serial)
		*ended = end->ours.serial;
}

void
end_close(struct end *end)
{
	if (end->state == END_CLOSED)
		return;
	announce_end(end);
	roce_cm_destroy(end->id);
	roce_mw_free(end->windows[0]);
	roce_mw_free(end->windows[1]);
	MUST(roce_mr_dereg(end->fast_mr) == 0);
	MUST(roce_mr_dereg(end->mr) == 0);
	MUST(roce_cq_destroy(end->cq) == 0);
	set_state(end, END_CLOSED);
}

static bool
peer_is_dead(const struct end *end)
{
	return board->records[end->peer].life != end->theirs.life;
}

static bool
has_stalled(const struct record *record)
{
	return record->heartbeat + SOAK_STALL < soak_now() ||
	       record->stalled_at + STALL_MEMORY > self.now;
}

/* An open connection has failed. Between two members that are running, none may. */
static void
lose(struct end *end, const char *how)
{
	const struct record *peer = &board->records[end->peer];

	if (peer_is_dead(end)) {
		uint64_t notice = end->orphaned_at != 0 ? self.now - end->orphaned_at : 0;

		self.record->tallies[TALLY_DEATHS_SEEN]++;
		if (notice > self.record->slowest_notice)
			self.record->slowest_notice = notice;
	} else if (peer->ended[self.index][!end->active] < end->ours.serial) {
		if (!has_stalled(peer) && !has_stalled(self.record))
			member_fail(end, "%s, though the peer is running", how);
		self.record->tallies[TALLY_STALLS]++;
	}
	end_close(end);
}

static void
take_completions(struct end *end)
{
	struct ibv_wc wc;

	while (end->state == END_OPEN && roce_cq_poll(end->cq, &wc, 1) == 1) {
		if (wc.status == IBV_WC_RETRY_EXC_ERR || wc.status == IBV_WC_WR_FLUSH_ERR)
			lose(end, app_wc_status_name(wc.status));
		else if (wc.status != IBV_WC_SUCCESS)
			member_fail(end, "request %d completed with %s", (int)wc.wr_id,
				    app_wc_status_name(wc.status));
		else if (wc.wr_id == PROBE_ID)
			end->probing = false;
		else
			round_complete(end, &wc);
	}
}

/* An end that only waits for its peer would never learn of its death. */
static void
probe(struct end *end)
{
	struct roce_send_wr wr = {
		.wr_id = PROBE_ID,
		.opcode = ROCE_WR_WRITE,
		.flags = IBV_SEND_SIGNALED,
		.remote = { .addr = end->theirs.memory, .rkey = end->theirs.key },
	};

	if (end->probing || end->out.done != end->out.count ||
	    self.now - RTE_MAX(end->since, end->probed_at) < PROBE_INTERVAL)
		return;
	MUST(roce_post_send(roce_cm_qp(end->id), &wr, 1) == 1);
	end->probing = true;
	end->probed_at = self.now;
}

/* With requests in flight both ways, politely or not. */
static void
hang_up(struct end *end)
{
	if (prng_chance(&self.random, 500)) {
		end_close(end);
		return;
	}
	announce_end(end);
	MUST(roce_cm_disconnect(end->id) == 0);
	set_state(end, END_CLOSING);
}

static void
work(struct end *end)
{
	if (end->orphaned_at == 0 && peer_is_dead(end))
		end->orphaned_at = self.now;
	if (end->nb_rounds == end->last_round && end->out.done > 0) {
		hang_up(end);
	} else if (round_is_over(end) && (!self.resting || self.now - end->since > LONGEST_REST)) {
		end->since = self.now;
		round_start(end);
	} else {
		probe(end);
	}
}

void
end_step(struct end *end)
{
	take_completions(end);
	if (end->state == END_OPEN)
		work(end);
	if (end->state != END_CLOSED && self.now - end->since > SOAK_PATIENCE)
		member_fail(end, "a hang");
	if (end->state == END_CLOSED && end->active && self.now - end->since > RECONNECT_PAUSE)
		open_end(end, ++self.record->serial, NULL);
}

/* While the last connection from that peer lasts, it is refused: that one must fail by itself. */
static void
answer(const struct roce_cm_event *event)
{
	struct hello hello;

	memcpy(&hello, event->private_data, sizeof(hello));
	for (struct end *end = self.ends; end < self.ends + self.nb_ends; end++) {
		if (end->peer == hello.member && !end->active && end->state == END_CLOSED &&
		    board->phase == PHASE_RUN) {
			end->theirs = hello;
			open_end(end, hello.serial, event->id);
			return;
		}
	}
	roce_cm_destroy(event->id);
}

void
end_handle_event(const struct roce_cm_event *event)
{
	struct end *end = event->user;

	if (event->type == ROCE_CM_REQUEST) {
		answer(event);
	} else if (event->type == ROCE_CM_ESTABLISHED) {
		if (end->active)
			memcpy(&end->theirs, event->private_data, sizeof(end->theirs));
		if (end->state != END_CONNECTING || end->theirs.member != end->peer ||
		    end->theirs.serial != end->ours.serial)
			member_fail(end, "a connection was established that was not asked for");
		self.record->tallies[TALLY_CONNECTIONS] += end->active;
		set_state(end, END_OPEN);
	} else {
		take_completions(end);
		if (end->state == END_OPEN)
			lose(end, roce_cm_event_name(event->type));
		end_close(end);
	}
}
