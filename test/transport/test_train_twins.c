/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Plays each seed's bursts of flawed frames twice: alike, so that they make trains, and with a
 * MigReq bit that alternates, which keeps them apart. All that the QP then does must be the same.
 */

#include <zlib.h>

#include "scene.h"
#include "support/prng.h"
#include "wire/recovery.h"

#define SEEDS 300
#define BURSTS 4
#define MOST 24 /* frames in a burst */
#define SLOT 64
#define LENGTH 32
#define FIRST_PSN PSN(-30)

static struct {
	uint64_t random;
	bool apart;
	uint32_t digest;
	unsigned int successes;
	uint32_t psn; /* of the next frame */
	uint32_t flawed_psn;
	bool has_flaw; /* that the sender has yet to go back to */
	uint16_t source_port; /* a new one starts a new train */
} play;

static bool
rarely(void)
{
	return prng_chance(&play.random, 25);
}

static void
note(uint64_t value)
{
	play.digest = crc32(play.digest, (const uint8_t *)&value, sizeof(value));
}

static void
note_outcome(struct side *side)
{
	const struct vnet_frame *frame;
	struct roce_counters counters;
	struct ibv_wc wc;

	vnet_settle(net);
	while ((frame = vnet_take(net)) != NULL) {
		const struct packet *packet = &frame->packet;

		note((uint64_t)packet->opcode << 32 | packet->psn);
		note((uint64_t)packet->syndrome << 32 | packet->msn);
		note(packet->original);
		note(crc32(0, packet->payload, packet->length));
	}
	while (roce_cq_poll(side->cq, &wc, 1) == 1) {
		note(wc.wr_id << 8 | wc.status);
		play.successes += wc.status == IBV_WC_SUCCESS;
	}
	roce_dev_counters(side->dev, &counters);
	for (size_t i = 0; i < ROCE_NB_COUNTERS; i++)
		note(counters.value[i]);
	note(side_state(side));
	note(crc32(0, side->buffer, BURSTS * MOST * SLOT));
}

/* Whether the next frame is to have a flaw. */
static bool
flaw(void)
{
	if (!rarely())
		return false;
	if (!play.has_flaw)
		play.flawed_psn = play.psn;
	play.has_flaw = true;
	return true;
}

static void
send_frame(struct packet packet, unsigned int place)
{
	if (flaw())
		packet.psn = PSN(packet.psn + prng_below(&play.random, 5) - 2);
	packet.mig_req = !play.apart || place % 2 == 0;
	packet.path.source_port = play.source_port;
	vnet_inject_packet(net, &packet);
	play.psn++;
	if (play.has_flaw && prng_chance(&play.random, 300)) {
		play.psn = play.flawed_psn;
		play.has_flaw = false;
		play.source_port++;
	}
}

static void
start(enum roce_qp_type type)
{
	CREATE(.type = type, .psn = FIRST_PSN);
	a->attr.max_rd_atomic = 32;
	b->attr.max_dest_rd_atomic = 8 << prng_below(&play.random, 3);
	scene_script_with_features();
	if (type == ROCE_QPT_RC && prng_chance(&play.random, 500)) {
		struct packet probe = side_packet(a, OP_PROBE, FIRST_PSN);

		probe.magic = ROCE_RECOVERY_MAGIC;
		probe.end_psn = FIRST_PSN;
		inject(probe);
		inject(*expect_frame(OP_REPORT, FIRST_PSN));
	}
	prng_fill(&play.random, a->buffer, a->size);
	prng_fill(&play.random, b->buffer, b->size);
	play.psn = FIRST_PSN;
	play.has_flaw = false;
}

static struct packet
make_request(uint8_t operation, size_t offset)
{
	const uint8_t opcode = operation | (a->type == ROCE_QPT_UC ? OP_UC : 0);
	struct packet packet = operation == OP_FETCH_ADD
				       ? request(opcode, PSN(play.psn), offset, 0)
				       : rdma_request(opcode, PSN(play.psn), offset, LENGTH);

	packet.swap_add = play.psn;
	packet.ack_req &= prng_chance(&play.random, 100);
	if (prng_chance(&play.random, 300) && flaw())
		packet.addr += b->size;
	if (operation == OP_READ && rarely()) {
		packet.dma_length = 2 * MTU;
		play.psn += prng_below(&play.random, 2);
	}
	if (operation == OP_SEND_ONLY && !flaw())
		side_recv(b, offset, LENGTH - (prng_chance(&play.random, 300) && flaw()));
	return packet;
}

static void
play_requests(void)
{
	static const uint8_t operations[] = { OP_SEND_ONLY, OP_WRITE_ONLY, OP_READ, OP_FETCH_ADD };
	const bool reliable = prng_chance(&play.random, 800);

	start(reliable ? ROCE_QPT_RC : ROCE_QPT_UC);
	for (size_t burst = 0; burst < BURSTS; burst++) {
		uint8_t operation = operations[prng_below(&play.random, reliable ? 4 : 2)];
		unsigned int count = 2 + prng_below(&play.random, MOST - 1);

		if (prng_chance(&play.random, 100)) {
			side_recv(b, 0, MTU);
			inject(request(OP_SEND_FIRST | (reliable ? 0 : OP_UC), PSN(play.psn++), 0,
				       MTU));
		}
		for (unsigned int i = 0; i < count; i++)
			send_frame(make_request(operation, (burst * MOST + i) * SLOT), i);
		note_outcome(b);
	}
}

static void
play_responses(void)
{
	const bool reads = prng_chance(&play.random, 500);

	start(ROCE_QPT_RC);
	for (size_t burst = 0; burst < BURSTS; burst++) {
		unsigned int count = 2 + prng_below(&play.random, MOST - 1);

		for (unsigned int i = 0; i < count; i++) {
			enum roce_wr_opcode opcode = reads ? ROCE_WR_READ : ROCE_WR_FETCH_ADD;

			post(a, prng_chance(&play.random, 10) ? ROCE_WR_WRITE : opcode,
			     (burst * MOST + i) * SLOT, reads && !rarely() ? LENGTH : 8);
		}
		note(skip_frames());
		for (unsigned int i = 0; i < count + flaw(); i++) {
			struct packet packet =
				reads ? response(OP_RESPONSE_ONLY, PSN(play.psn), i * SLOT, LENGTH)
				      : response(OP_ATOMIC_ACK, PSN(play.psn), 0, 0);

			packet.original = prng_next(&play.random);
			send_frame(packet, i);
		}
		note_outcome(a);
	}
}

static void
compare_twins(void (*run)(void))
{
	play.successes = 0;
	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		uint32_t digests[2];

		for (unsigned int apart = 0; apart < 2; apart++) {
			play.random = seed;
			play.apart = apart;
			play.digest = 0;
			run();
			digests[apart] = play.digest;
		}
		if (digests[0] != digests[1])
			fail_msg("seed %" PRIu64 " ends differently with trains", seed);
	}
	/* The flaws must leave most bursts something to do. */
	assert_true(play.successes > 4 * SEEDS);
}

TEST(requests_do_the_same_in_a_train)
{
	compare_twins(play_requests);
}

TEST(responses_do_the_same_in_a_train)
{
	compare_twins(play_responses);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE(requests_do_the_same_in_a_train),
		SCENE(responses_do_the_same_in_a_train),
	};

	return cmocka_run_group_tests(tests, scene_setup, NULL);
}
