/* SPDX-License-Identifier: BSD-3-Clause */
#include "fuzz/cm_steps.h"

/* Soft-RoCE's messages, each as the answer to our latest. */
static void
seed_frame(const uint8_t *frame, size_t length, bool first)
{
	static bool started;
	struct forge_step step = { 0 };
	struct packet packet;
	struct roce_mad mad;
	uint64_t message;

	started &= !first;
	if (!packet_read(&packet, frame, length) || packet.dest_qp != ROCE_GSI_QPN)
		return;
	memcpy(&mad, packet.payload, sizeof(mad));
	message = roce_mad_get(&mad, MAD_ATTRIBUTE);
	if (!started) {
		seed_start();
		SEED_STEP(0, struct scene, .tap.net_type = packet.path.net_type);
		started = true;
	}
	if (message == CM_REQ || message == CM_SIDR_REQ)
		roce_mad_set(&mad, REQ_SERVICE, (roce_mad_get(&mad, REQ_SERVICE) & ~0xffff) | PORT);
	else
		step.relation = 1;
	/* The other manager must not answer in the forger's place. */
	SEED_STEP(STEP_FATE, struct fate_step, .lost = { UINT8_MAX });
	if (message == CM_REP || message == CM_REJ || message == CM_SIDR_REP)
		SEED_STEP(STEP_CALL, struct call_step,
			  .call = message == CM_SIDR_REP ? LOOKUP : CONNECT);
	step.message = message - CM_REQ;
	memcpy(step.body, &mad.bytes[ROCE_MAD_HEADER], sizeof(step.body));
	seed_step(STEP_FORGE, &step, sizeof(step));
}

/* A message that answers our request, twice, while the real peer hears nothing. */
static void
seed_answer(enum roce_cm_message message, enum roce_mad_field field, uint64_t value)
{
	struct forge_step step = { .message = message - CM_REQ, .relation = 1 };
	struct roce_mad mad = { 0 };

	roce_mad_set(&mad, field, value);
	memcpy(step.body, &mad.bytes[ROCE_MAD_HEADER], sizeof(step.body));
	seed_start();
	SEED_STEP(0, struct scene, 0);
	SEED_STEP(STEP_FATE, struct fate_step, .lost = { UINT8_MAX });
	SEED_STEP(STEP_CALL, struct call_step, .call = message == CM_SIDR_REP ? LOOKUP : CONNECT,
		  .repeats = 1);
	seed_step(STEP_FORGE, &step, sizeof(step));
	step.age = 1;
	seed_step(STEP_FORGE, &step, sizeof(step));
}

void
fuzz_write_seeds(void)
{
	seed_each_frame(seed_frame);
	seed_answer(CM_REJ, REJ_REASON, ROCE_CM_REJ_MTU);
	seed_answer(CM_REJ, REJ_REASON, ROCE_CM_REJ_TIMEOUT);
	seed_answer(CM_MRA, MRA_TIMEOUT, 31);
	seed_answer(CM_REP, REP_QPN, 0x100);
	seed_answer(CM_SIDR_REP, SIDR_REP_STATUS, 3);
	for (unsigned int i = 0; i < 2 * NB_CALLS; i++) {
		seed_start();
		SEED_STEP(0, struct scene, .manual = i % 2 * 3);
		SEED_STEP(STEP_CALL, struct call_step, .call = i % 3 == 0 ? LOOKUP : CONNECT);
		SEED_STEP(STEP_CALL, struct call_step, .node = 1, .call = i / 2);
		SEED_STEP(STEP_REPLAY, struct replay_step, .age = 1);
		SEED_STEP(STEP_WAIT, struct wait_step, 12);
	}
}
