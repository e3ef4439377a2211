/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Two hosts connect, look up, accept, reject, send, disconnect and destroy at random, while the
 * network loses, repeats, reorders and delays. Usage: test_sim [FIRST_SEED [SEEDS]].
 */

#include <inttypes.h>
#include <stdlib.h>

#include "rig.h"
#include "support/prng.h"

#define SEEDS 30
#define TURNS 6000
#define SLOTS 48
#define MESSAGES 4
#define QUIET (400 * VNET_SECOND) /* longer than any wait, with its MRA */

/* What the application knows. It may be behind what the manager knows by one poll. */
enum phase {
	FREE,
	LOOKING,
	CONNECTING,
	REQUESTED,
	RESPONDED,
	ACCEPTED,
	OPEN,
	CLOSING,
	OVER,
};

/* Names a connection in its private data and in each of its messages. */
struct token {
	uint32_t connector, acceptor;
};

struct slot {
	enum phase phase;
	struct end *end;
	struct roce_cm_id *id;
	struct roce_qp *own_qp;
	struct token token;
	unsigned int sent;
};

static struct {
	struct rig *rig;
	uint64_t random;
	uint32_t serial;
	unsigned int late; /* thousandths of the MADs */
	struct slot slots[SLOTS];
} sim;

static uint64_t first_seed = 1, nb_seeds = SEEDS, seed;
static uint64_t events_seen[ROCE_CM_TIMEWAIT_EXIT + 1], messages_seen;

#define check(condition)                                                    \
	do {                                                                \
		if (!(condition))                                           \
			fail_msg("seed %" PRIu64 ": %s", seed, #condition); \
	} while (0)

static bool
chance(unsigned int per_mille)
{
	return prng_chance(&sim.random, per_mille);
}

static struct roce_qp *
qp_of(const struct slot *slot)
{
	return slot->own_qp != NULL ? slot->own_qp : roce_cm_qp(slot->id);
}

/* A caller's QP that went on sending could reach a later connection of the peer's QP. */
static void
stop_own_qp(const struct slot *slot)
{
	struct side *side = slot->end->side;

	side->qp = slot->own_qp;
	if (side->qp != NULL && side_state(side) != IBV_QPS_RESET)
		side_set_state(side, IBV_QPS_ERR);
}

static void
release(struct slot *slot)
{
	roce_cm_destroy(slot->id);
	if (slot->own_qp != NULL)
		check(roce_qp_destroy(slot->own_qp) == 0);
	*slot = (struct slot){ .phase = FREE };
}

static struct roce_cm_param
param_of(struct slot *slot, bool own_qp)
{
	static const struct roce_cm_terms terms = { 1, 1, 7, 1, 7, .ack_timeout = 10 };
	struct roce_cm_param param = end_managed(slot->end);

	if (own_qp) {
		slot->own_qp = roce_qp_create(param.pd, param.qp_conf);
		param = (struct roce_cm_param){ .qp_num = roce_qp_num(slot->own_qp) };
	}
	param.terms = &terms;
	param.user = slot;
	param.private_data = &slot->token;
	param.private_len = sizeof(slot->token);
	return param;
}

static size_t
inbox(const struct slot *slot)
{
	return (slot - sim.slots) * sizeof(struct token);
}

static void
ready(struct slot *slot)
{
	struct ibv_sge sge = side_sge(slot->end->side, inbox(slot), sizeof(struct token));
	struct roce_recv_wr wr = { slot - sim.slots, &sge, 1 };

	if (slot->own_qp != NULL)
		rig_ready_qp(slot->id, slot->own_qp);
	for (int i = 0; i < MESSAGES; i++)
		check(roce_post_recv(qp_of(slot), &wr, 1) == 1);
}

static void
ask(struct slot *slot)
{
	struct roce_cm_addr peer = { .port = RIG_PORT };
	struct roce_cm_param param;

	slot->end = chance(500) ? &sim.rig->a : &sim.rig->b;
	slot->phase = chance(100) ? LOOKING : CONNECTING;
	slot->token.connector = ++sim.serial;
	peer.gid = vnet_ah_attr(sim.rig->net, chance(50) ^ slot->end->side->peer->node).grh.dgid;
	peer.port += chance(20);
	param = param_of(slot, slot->phase == CONNECTING && chance(300));
	slot->id = (slot->phase == LOOKING ? roce_cm_lookup : roce_cm_connect)(slot->end->cm, &peer,
									       &param);
	check(slot->id != NULL);
}

static void
accept_request(struct slot *slot)
{
	struct roce_cm_param param;
	struct roce_cm_info info;

	roce_cm_query(slot->id, &info);
	slot->token.acceptor = ++sim.serial;
	param = param_of(slot, info.qp_type == ROCE_QPT_UD || chance(300));
	slot->phase = info.qp_type == ROCE_QPT_UD ? OVER : ACCEPTED;
	if (slot->phase == ACCEPTED && slot->own_qp != NULL)
		ready(slot);
	check(roce_cm_accept(slot->id, &param) == 0);
	if (slot->own_qp == NULL)
		ready(slot);
}

static void
send_token(struct slot *slot)
{
	struct side *side = slot->end->side;
	struct roce_send_wr wr = side_wr(side, ROCE_WR_SEND, 0, sizeof(slot->token));

	side->sge.addr = (uintptr_t)&slot->token;
	wr.flags |= IBV_SEND_INLINE;
	side->qp = qp_of(slot);
	side_post(side, wr);
	slot->sent++;
}

static void
act(struct slot *slot)
{
	bool undecided = slot->phase == REQUESTED || slot->phase == RESPONDED;

	if (slot->phase == FREE) {
		if (chance(400))
			ask(slot);
	} else if (chance(slot->phase == OVER ? 400 : 30)) {
		release(slot);
	} else if (undecided && chance(100)) {
		check(roce_cm_reject(slot->id, NULL, 0) == 0);
		slot->phase = OVER;
	} else if (slot->phase == REQUESTED) {
		accept_request(slot);
	} else if (slot->phase == RESPONDED) {
		ready(slot);
		check(roce_cm_establish(slot->id) == 0);
		slot->phase = OPEN;
	} else if (slot->phase == OPEN && slot->sent < MESSAGES && chance(700)) {
		send_token(slot);
	} else if (slot->phase == OPEN || (slot->phase == ACCEPTED && chance(50))) {
		stop_own_qp(slot);
		check(roce_cm_disconnect(slot->id) == 0);
		if (slot->phase == OPEN)
			slot->phase = CLOSING;
	}
}

static void
take_request(struct end *end, const struct roce_cm_event *event)
{
	for (struct slot *slot = sim.slots; slot < &sim.slots[SLOTS]; slot++) {
		if (slot->phase == FREE) {
			*slot = (struct slot){ .phase = REQUESTED, .end = end, .id = event->id };
			memcpy(&slot->token, event->private_data, sizeof(slot->token));
			roce_cm_set_user(event->id, slot);
			return;
		}
	}
	roce_cm_destroy(event->id);
}

#define IN(phase) RTE_BIT32(phase)
#define WAITING (IN(LOOKING) | IN(CONNECTING) | IN(ACCEPTED) | IN(CLOSING))

static void
on_event(struct end *end, const struct roce_cm_event *event)
{
	static const struct {
		uint32_t from;
		enum phase to;
	} moves[] = {
		[ROCE_CM_RESPONSE] = { IN(CONNECTING), RESPONDED },
		[ROCE_CM_ESTABLISHED] = { IN(CONNECTING) | IN(ACCEPTED), OPEN },
		[ROCE_CM_RESOLVED] = { IN(LOOKING), OVER },
		[ROCE_CM_REJECTED] = { IN(OPEN) - IN(LOOKING), OVER },
		[ROCE_CM_UNREACHABLE] = { IN(LOOKING) | IN(CONNECTING) | IN(ACCEPTED), OVER },
		[ROCE_CM_DISCONNECTED] = { IN(RESPONDED) | IN(OPEN) | IN(CLOSING), OVER },
		[ROCE_CM_TIMEWAIT_EXIT] = { IN(OVER), OVER },
	};
	struct slot *slot = event->user;

	events_seen[event->type]++;
	if (event->type == ROCE_CM_REQUEST) {
		take_request(end, event);
		return;
	}
	check(slot->id == event->id && (moves[event->type].from & IN(slot->phase)));
	if (slot->phase <= CONNECTING && event->status == 0) {
		check(memcmp(event->private_data, &slot->token.connector, sizeof(uint32_t)) == 0);
		memcpy(&slot->token, event->private_data, sizeof(slot->token));
		if (event->type == ROCE_CM_ESTABLISHED)
			ready(slot);
	}
	slot->phase = moves[event->type].to;
	if (slot->phase == OVER)
		stop_own_qp(slot);
}

/* No message may reach another connection than its own. */
static void
take_completions(const struct end *end)
{
	struct ibv_wc wc;

	while (roce_cq_poll(end->side->cq, &wc, 1) == 1) {
		const struct slot *slot;

		if (wc.status != IBV_WC_SUCCESS || wc.opcode != IBV_WC_RECV)
			continue;
		slot = &sim.slots[wc.wr_id];
		check(memcmp(end->side->buffer + inbox(slot), &slot->token, sizeof(slot->token)) ==
		      0);
		messages_seen++;
	}
}

static void
run(uint64_t duration)
{
	struct rig *r = sim.rig;

	rig_run(r, duration);
	while (roce_cm_deadline(r->a.cm) <= r->net->now || roce_cm_deadline(r->b.cm) <= r->net->now)
		rig_step(r, r->net->now);
	take_completions(&r->a);
	take_completions(&r->b);
}

static enum vnet_verdict
delay_some(struct vnet_frame *frame, void *arg __rte_unused)
{
	return frame->is_roce && frame->packet.dest_qp == ROCE_GSI_QPN && chance(sim.late)
		       ? VNET_HOLD
		       : VNET_PASS;
}

static void
release_late_frames(struct vnet *net)
{
	const struct vnet_frame *frame;

	while ((frame = vnet_take(net)) != NULL)
		vnet_release(net, frame);
}

static void
calm_down(uint64_t duration)
{
	unsigned int late = sim.late;

	sim.late = 0;
	release_late_frames(sim.rig->net);
	run(duration);
	sim.late = late;
}

/* At rest, no connection has only one end, unless messages were lost. */
static void
check_pairs(void)
{
	for (const struct slot *slot = sim.slots; slot < &sim.slots[SLOTS]; slot++) {
		unsigned int ends = 0;

		for (const struct slot *other = sim.slots; other < &sim.slots[SLOTS]; other++)
			ends += other->phase == OPEN &&
				memcmp(&other->token, &slot->token, sizeof(slot->token)) == 0;
		check(slot->phase != OPEN || ends == 2 || (ends == 1 && sim.rig->net->faults.drop));
	}
}

static void
open_world(void)
{
	const struct roce_cm_addr any = { .port = RIG_PORT };
	const struct roce_cm_listen_conf lookups = { .datagram = true };
	struct rig *r = rig_open(&(struct rig_conf){
		.pair = { .net = { .seed = seed, .net_type = seed % 3, .delay = 20 * VNET_US },
			  .cap = { .max_send_wr = MESSAGES, .max_recv_wr = MESSAGES } },
		.cm = { .max_ids = 1024,
			.max_peers = 4096,
			.response_timeout = 10,
			.max_retries = 5 },
		.listen.backlog = 4 });

	memset(&sim, 0, sizeof(sim));
	sim.rig = r;
	sim.random = ~seed;
	sim.late = prng_below(&sim.random, 200);
	check(roce_cm_listen(r->a.cm, &any, NULL) && roce_cm_listen(r->a.cm, &any, &lookups) &&
	      roce_cm_listen(r->b.cm, &any, &lookups));
	r->a.handler = r->b.handler = on_event;
	r->net->hook = delay_some;
	r->net->faults = (struct vnet_faults){
		.drop = seed % 2 ? 0 : prng_below(&sim.random, 600),
		.duplicate = prng_below(&sim.random, 300),
		.reorder = prng_below(&sim.random, 500),
		.partial_tx = prng_below(&sim.random, 100),
		.spare_control = true,
	};
}

static void
simulate(void)
{
	struct roce_dev_attr attr;
	struct rig *r;

	open_world();
	r = sim.rig;
	for (int turn = 0; turn < TURNS; turn++) {
		act(&sim.slots[prng_below(&sim.random, SLOTS)]);
		if (chance(5))
			release_late_frames(r->net);
		run(prng_below(&sim.random, chance(10) ? 20 * VNET_MS : 20 * VNET_US));
		if (chance(5)) {
			calm_down(5 * VNET_MS);
			check_pairs();
		}
	}
	calm_down(QUIET);
	check_pairs();
	for (int i = 0; i < SLOTS; i++)
		check((IN(sim.slots[i].phase) & WAITING) == 0);

	for (int i = 0; i < SLOTS; i++)
		release(&sim.slots[i]);
	calm_down(QUIET);
	for (struct end *end = &r->a; end != NULL; end = end == &r->a ? &r->b : NULL) {
		struct roce_cm_stats stats = end_stats(end);

		roce_dev_query(end->side->dev, &attr);
		check(stats.ids == 2 && stats.peers + stats.timewait + stats.half_open == 0);
		check(attr.in_use.max_qp == 2);
	}
	rig_close(r);
}

TEST(every_seed_ends_well)
{
	for (seed = first_seed; seed < first_seed + nb_seeds; seed++)
		simulate();
	for (size_t type = 0; type < RTE_DIM(events_seen); type++) {
		print_message("%" PRIu64 " %s, ", events_seen[type], roce_cm_event_name(type));
		assert_true(events_seen[type] != 0 || nb_seeds < SEEDS);
	}
	print_message("%" PRIu64 " messages\n", messages_seen);
	assert_true(messages_seen != 0 || nb_seeds < SEEDS);
}

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(every_seed_ends_well) };

	if (argc > 1) {
		first_seed = strtoull(argv[1], NULL, 0);
		nb_seeds = argc > 2 ? strtoull(argv[2], NULL, 0) : 1;
	}
	test_eal_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
