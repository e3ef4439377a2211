/* SPDX-License-Identifier: BSD-3-Clause */
#include "fuzz/device_steps.h"

static struct length
in_mtus(uint32_t bytes)
{
	return (struct length){ bytes / 1024, RTE_MIN(bytes % 1024, (uint32_t)INT8_MAX) };
}

/* Each capture's frames, all aimed at one QP that has work posted. */
static void
seed_frame(const uint8_t *frame, size_t length, bool first)
{
	static bool started;
	struct packet packet;

	started &= !first;
	if (!packet_read(&packet, frame, length))
		return;
	if (!started) {
		uint8_t type = packet.dest_qp == ROCE_GSI_QPN ? 3 : RTE_MIN(packet.opcode >> 5, 2);

		seed_start();
		SEED_STEP(0, struct scene, .tap.net_type = packet.path.net_type,
			  .tap.vlan = packet.path.has_vlan, .pair.type = type);
		SEED_STEP(STEP_RECV, struct recv_step, .repeats = 7);
		started = true;
	}
	SEED_STEP(STEP_FORGE, struct forge_step, .opcode = packet.opcode,
		  .syndrome = packet.syndrome ^ SYNDROME_ACK, .length = in_mtus(packet.length),
		  .dma_length = in_mtus(packet.dma_length));
}

/* Each operation, once a key has been granted, with a frame lost and sent late. */
static void
seed_operation(uint8_t operation, uint8_t type, uint8_t area)
{
	seed_start();
	SEED_STEP(0, struct scene, .pair.type = type, .pair.srq = operation);
	SEED_STEP(STEP_RECV, struct recv_step, .end = END(0, 1), .repeats = 7);
	SEED_STEP(STEP_SEND, struct send_step, .end = END(0, 1), .operation = GRANT,
		  .place.area = area);
	SEED_STEP(STEP_SEND, struct send_step, .operation = operation);
	SEED_STEP(STEP_FATE, struct fate_step, .lost = { 2 << area, 1 }, .marked = 1);
	SEED_STEP(STEP_SEND, struct send_step, .operation = operation, .repeats = 3,
		  .length.mtus = type == 2 ? 0 : 3, .place.area = AREA_WINDOW_1 + area);
	SEED_STEP(STEP_REPLAY, struct replay_step, .age = 4);
	SEED_STEP(STEP_WAIT, struct wait_step, 10);
}

/* On the second worker, then to a peer that has gone. */
static void
seed_outage(uint8_t type)
{
	seed_start();
	SEED_STEP(0, struct scene, .tap.two_workers = 1,
		  .pair = { type, .options = SECOND_WORKER });
	SEED_STEP(STEP_RECV, struct recv_step, .end = END(0, 1), .repeats = 3);
	SEED_STEP(STEP_SEND, struct send_step, .place.area = 1);
	SEED_STEP(STEP_LINK, struct link_step, .node = 1, .fault = 2);
	SEED_STEP(STEP_LINK, struct link_step, .forget = 1);
	SEED_STEP(STEP_SEND, struct send_step, .repeats = 1);
	for (unsigned int i = 0; i < 24; i++)
		SEED_STEP(STEP_WAIT, struct wait_step, 20);
}

/* Two ends that have agreed on selective recovery lose parts of long messages, both ways. */
static void
seed_recovery(uint8_t operation, uint8_t notice)
{
	seed_start();
	SEED_STEP(0, struct scene, .pair = { .mtu = 1, .psn = notice, .depths = 2 + 2 * 4 });
	SEED_STEP(STEP_RECV, struct recv_step, .end = END(0, 1), .repeats = 7);
	SEED_STEP(STEP_SEND, struct send_step, .end = 0);
	SEED_STEP(STEP_NOTICE, struct notice_step, .end = END(0, 1));
	SEED_STEP(STEP_FATE, struct fate_step, .lost = { 0x12, 0x21, 0xf0 }, .marked = 0x0c);
	SEED_STEP(STEP_SEND, struct send_step, .operation = operation, .repeats = 3,
		  .length.mtus = 5);
	SEED_STEP(STEP_WAIT, struct wait_step, 4);
	SEED_STEP(STEP_FATE, struct fate_step, .lost = { 0x04, 0xff, 0xff });
	SEED_STEP(STEP_SEND, struct send_step, .operation = operation, .flags = IN_BURST,
		  .length.mtus = notice == 0 ? LONG_MESSAGES + 29 : 12);
	SEED_STEP(STEP_NOTICE, struct notice_step, .end = END(0, notice != 1), .opcode = notice,
		  .psn = notice == 2 ? -8 : 0, .end_psn = 6, .members = { 0x2a });
	SEED_STEP(STEP_WAIT, struct wait_step, 8);
}

/* Each kind of access to an area, at its start and across the ends of a region and a window. */
static void
seed_trespass(uint8_t area)
{
	static const uint8_t opcodes[] = { OP_WRITE_ONLY, OP_READ, OP_FETCH_ADD };

	seed_start();
	SEED_STEP(0, struct scene, .features_off = 0);
	for (unsigned int i = 0; i < 3 * RTE_DIM(opcodes); i++) {
		uint8_t opcode = PICK(opcodes, i), anchor = i / RTE_DIM(opcodes);

		SEED_STEP(STEP_PAIR, struct pair_step, .end = 0);
		if (area >= AREA_WINDOW_1 && area <= AREA_SIGNATURE)
			SEED_STEP(STEP_SEND, struct send_step, .operation = GRANT,
				  .place.area = area - AREA_WINDOW_1);
		SEED_STEP(
			STEP_FORGE, struct forge_step, .opcode = opcode, .payload = { 1 },
			.length.bytes = opcode == OP_WRITE_ONLY ? 8 : 0, .dma_length.bytes = 8,
			.place = { area, anchor, anchor == 0 || opcode == OP_FETCH_ADD ? 0 : -7 });
	}
}

/* A SEND that is a byte too long for its receive, then one for a receive with a bad key. */
static void
seed_overflow(uint8_t type, uint8_t split)
{
	const int8_t grh = type == 2 ? ROCE_GRH_SIZE : 0;

	seed_start();
	SEED_STEP(0, struct scene, .features_off = 0);
	for (uint8_t bad_key = 0; bad_key < 2; bad_key++) {
		SEED_STEP(STEP_PAIR, struct pair_step, .shape.type = type);
		SEED_STEP(STEP_RECV, struct recv_step, .split = split, .bad_key = bad_key,
			  .shortfall = { RECV_MTUS, -80 });
		SEED_STEP(STEP_FORGE, struct forge_step, .opcode = OP_SEND_ONLY,
			  .length.bytes = 81 - grh - bad_key);
	}
}

/* The memory goes while a READ of it has responses missing. */
static void
seed_revocation(uint8_t features_off)
{
	seed_start();
	SEED_STEP(0, struct scene, .features_off = features_off);
	SEED_STEP(STEP_SEND, struct send_step, .operation = 1);
	SEED_STEP(STEP_NOTICE, struct notice_step, .end = END(0, 1));
	SEED_STEP(STEP_FATE, struct fate_step, .lost = { 0xf4, 0xff });
	SEED_STEP(STEP_SEND, struct send_step, .operation = 2, .length.mtus = 3);
	SEED_STEP(STEP_REVOKE, uint8_t, 1);
	SEED_STEP(STEP_FATE, struct fate_step, .marked = 0);
	SEED_STEP(STEP_NOTICE, struct notice_step, .end = END(0, 1), .opcode = 2, .psn = -2,
		  .members = { 1 });
	SEED_STEP(STEP_WAIT, struct wait_step, 10);
}

void
fuzz_write_seeds(void)
{
	seed_each_frame(seed_frame);
	for (enum area_kind area = AREA_OPEN; area < NB_AREAS; area++)
		seed_trespass(area);
	for (uint8_t i = 0; i < 32; i++)
		seed_operation(i % 8, 0, i / 8);
	for (uint8_t i = 0; i < 12; i++)
		seed_recovery(i % 4, i / 4);
	for (uint8_t type = 0; type < 3; type++) {
		seed_outage(type);
		seed_overflow(type, 0);
		seed_overflow(type, 50);
	}
	seed_revocation(0);
	seed_revocation(UINT8_MAX);
	seed_operation(0, 1, 0);
	seed_operation(1, 1, 1);
	seed_operation(0, 2, 0);
	seed_operation(0, 2, 1);
}
