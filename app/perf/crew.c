/* SPDX-License-Identifier: BSD-3-Clause */
#include "crew.h"

#include "fail.h"
#include "traffic.h"

/* With --workers, flow n is on worker n of both devices. Otherwise flow 1 runs against flow 0. */
static void
open_flows(struct engine *engine, const struct workload *load)
{
	struct crew *crew = container_of(engine, struct crew, engine);

	crew->size = load->bidirectional ? 2 : load->workers;
	for (unsigned int i = 0; i < crew->size; i++) {
		struct member *member = &crew->members[i];
		unsigned int worker = load->bidirectional ? 0 : i;
		unsigned int near = load->bidirectional ? i : 0, far = 1 - near;

		member->timeout_ms = crew->timeout_ms;
		member->requester = end_open(crew->sides[near]->dev, worker, load, true);
		member->responder = end_open(crew->sides[far]->dev, worker, load, false);
		end_join(member->requester, member->responder, &crew->gids[far]);
		end_join(member->responder, member->requester, &crew->gids[near]);
		crew->members[load->bidirectional ? far : i].served = member->responder;
	}
}

static struct frames
frames_of_both(const struct crew *crew)
{
	return frames_add(control_frames(crew->sides[0]), control_frames(crew->sides[1]));
}

static void
prepare(struct engine *engine, uint64_t seed)
{
	struct crew *crew = container_of(engine, struct crew, engine);

	for (unsigned int i = 0; i < crew->size; i++) {
		end_prepare(crew->members[i].requester, seed + i);
		end_prepare(crew->members[i].responder, seed + i);
	}
	crew->before = frames_of_both(crew);
}

static void
respond(void *arg)
{
	const struct member *member = arg;

	if (member->served->worker != member->requester->worker)
		roce_worker_poll(member->served->worker);
	traffic_reap(member->served);
}

/* The first step is the whole run. Later ones serve the members that have not finished. */
static void
member_step(void *arg)
{
	struct member *member = arg;

	if (atomic_load_explicit(&member->done, memory_order_relaxed)) {
		roce_worker_poll(member->requester->worker);
		respond(member);
		return;
	}
	member->operations = traffic_stream(member->requester, member->run, member->timeout_ms,
					    (struct job){ respond, member });
	atomic_store(&member->done, true);
}

static void
run_flows(struct engine *engine, struct run *run)
{
	struct crew *crew = container_of(engine, struct crew, engine);
	uint64_t start = rte_rdtsc();

	for (unsigned int i = 0; i < crew->size; i++) {
		crew->members[i].run = run;
		atomic_store(&crew->members[i].done, false);
		if (i > 0)
			partner_assign_nth(i - 1, (struct job){ member_step, &crew->members[i] });
	}
	for (unsigned int i = 0; i < crew->size; i++) {
		while (!atomic_load(&crew->members[i].done))
			member_step(&crew->members[0]);
		run->operations += crew->members[i].operations;
	}
	run->elapsed = rte_rdtsc() - start;
	for (unsigned int i = 1; i < crew->size; i++)
		partner_assign_nth(i - 1, (struct job){ 0 });
}

static void
verify(struct engine *engine, struct run *run)
{
	struct crew *crew = container_of(engine, struct crew, engine);

	run->frames = frames_since(crew->before, frames_of_both(crew));
	for (unsigned int i = 0; i < crew->size; i++) {
		struct member *member = &crew->members[i];

		while (traffic_reap(member->responder) > 0)
			;
		if (!end_verify(member->requester, member->operations) ||
		    !end_verify(member->responder, member->operations))
			FAIL("verification of flow %u failed", i);
	}
}

static void
close_flows(struct engine *engine)
{
	struct crew *crew = container_of(engine, struct crew, engine);

	for (unsigned int i = 0; i < crew->size; i++) {
		end_close(crew->members[i].requester);
		end_close(crew->members[i].responder);
	}
}

void
crew_init(struct crew *crew, const struct control *const sides[2], const union ibv_gid gids[2],
	  unsigned int timeout_ms)
{
	crew->engine = (struct engine){ open_flows, prepare, run_flows, verify, close_flows };
	crew->timeout_ms = timeout_ms;
	for (int i = 0; i < 2; i++) {
		crew->sides[i] = sides[i];
		crew->gids[i] = gids[i];
	}
}
