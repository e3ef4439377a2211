/* SPDX-License-Identifier: BSD-3-Clause */
/* Two live devices, whose work the fuzzer posts and whose frames it loses, replays and forges. */

#include <netinet/ip.h>
#include <stdlib.h>

#include "fuzz/device_steps.h"
#include "queue/qp.h"
#include "wire/describe.h"
#include "wire/parse.h"
#include "wire/recovery.h"

#define MAX_FORGED 4200

static bool in_burst;

static uint32_t
length_of(const struct end *end, struct length length)
{
	unsigned int longer = length.mtus - LONG_MESSAGES;
	uint32_t mtus = longer < 32 ? (longer + 1) * 10 : length.mtus % 24u;

	return abs((int)RTE_MIN(mtus * end->mtu, (uint32_t)AREA_SIZE) + length.bytes);
}

static struct ibv_sge
resolve(struct memory *memory, struct place place)
{
	const struct area *area = memory_area(memory, place.area);
	const uint64_t anchors[] = { area->iova, area->iova + AREA_SIZE, area->iova + AREA_SIZE / 2,
				     area->iova + AREA_SIZE - 1024, 0 };

	return (struct ibv_sge){ .addr = PICK(anchors, place.anchor) + place.offset,
				 .lkey = area->key + place.key_tag };
}

static void
run_pair(const void *bytes)
{
	const struct pair_step *step = bytes;

	ends_reshape(step->end, &step->shape);
}

static void
run_state(const void *bytes)
{
	const struct state_step *step = bytes;

	end_set_state(end_get(step->end), step->state % (IBV_QPS_ERR + 1));
}

static void
run_revoke(const void *node)
{
	memory_revoke(end_get(*(const uint8_t *)node % NB_NODES)->memory);
}

static void
address_request(struct end *end, const struct send_step *step, struct roce_send_wr *wr)
{
	bool is_local = wr->opcode == ROCE_WR_LOCAL_INV;
	struct ibv_sge target = resolve(is_local ? end->memory : end->peer->memory, step->place);
	bool to_group = step->place.area % 2;

	wr->invalidate_rkey = target.lkey;
	if (end->ah[0] != NULL) {
		wr->ud.ah = end->ah[to_group];
		wr->ud.qp_num = to_group ? ROCE_MULTICAST_QPN : roce_qp_num(end->peer->qp);
		wr->ud.qkey = QKEY + step->place.key_tag;
	} else {
		wr->remote.addr = target.addr;
		wr->remote.rkey = target.lkey;
		wr->remote.compare_add = step->split;
	}
}

static void
post_send(struct end *end, const struct send_step *step)
{
	static const enum roce_wr_opcode opcodes[] = {
		ROCE_WR_SEND,
		ROCE_WR_WRITE,
		ROCE_WR_READ,
		ROCE_WR_FETCH_ADD,
		ROCE_WR_CMP_SWAP,
		ROCE_WR_WRITE_IMM,
		ROCE_WR_SEND_IMM,
		ROCE_WR_SEND_INV,
		ROCE_WR_LOCAL_INV,
		ROCE_WR_READ_INV,
		[GRANT] = ROCE_WR_BIND_MW,
	};
	static const enum area_kind usable[] = { AREA_OPEN, AREA_FAST_REG, AREA_SIGNATURE,
						 AREA_FOREIGN, AREA_GONE };
	struct roce_send_wr wr = { .opcode = PICK(opcodes, step->operation),
				   .flags = (step->flags ^ IBV_SEND_SIGNALED) & 0xf };
	bool atomic = wr.opcode == ROCE_WR_FETCH_ADD || wr.opcode == ROCE_WR_CMP_SWAP;
	bool local = wr.opcode == ROCE_WR_LOCAL_INV || wr.opcode == ROCE_WR_BIND_MW;
	uint32_t length = atomic ? sizeof(uint64_t) : local ? 0 : length_of(end, step->length);
	struct request *request =
		ledger_add(end->qp, true, roce_pd_local_key(end->memory->pd), length, step->split);

	if (request == NULL)
		return;
	if (step->local >= LOCAL_AREAS && !(wr.flags & IBV_SEND_INLINE)) {
		const struct area *area = memory_area(end->memory, PICK(usable, step->local));

		request->sges[0].addr = area->iova;
		request->sges[0].lkey = area->key;
	}
	request->signalled = wr.flags & IBV_SEND_SIGNALED;
	wr.wr_id = request->id;
	wr.sg_list = request->sges;
	wr.num_sge = request->nb_sges;
	if (wr.opcode == ROCE_WR_BIND_MW)
		request->granted = memory_grant(end->memory, step->place.area, &wr);
	else
		address_request(end, step, &wr);
	if (roce_post_send(end->qp, &wr, 1) == 0)
		ledger_remove(request);
}

static void
run_send(const void *bytes)
{
	const struct send_step *step = bytes;

	for (unsigned int i = 0; i <= step->repeats % 8u; i++)
		post_send(end_get(step->end), step);
	if (!(step->flags & IN_BURST))
		tap_run(TAP_MOMENT);
}

static void
run_recv(const void *bytes)
{
	const struct recv_step *step = bytes;
	struct end *end = end_get(step->end);
	uint32_t most = RECV_MTUS * end->mtu, key = roce_pd_local_key(end->memory->pd);
	uint32_t length = most - RTE_MIN(most, length_of(end, step->shortfall));

	for (unsigned int i = 0; i <= step->repeats % 8u; i++) {
		struct request *request =
			ledger_add(end->srq != NULL ? (void *)end->srq : end->qp, false,
				   key + (step->bad_key == 1), length, step->split);
		struct roce_recv_wr wr;

		if (request == NULL)
			return;
		wr = (struct roce_recv_wr){ request->id, request->sges, request->nb_sges };
		if ((end->srq != NULL ? roce_post_srq_recv(end->srq, &wr, 1)
				      : roce_post_recv(end->qp, &wr, 1)) == 0)
			ledger_remove(request);
	}
}

/* Responses count back from the next PSN to be sent. */
static uint32_t
forged_psn(const struct end *end, const struct forge_step *step, uint8_t opcode)
{
	static const uint32_t leaps[] = { 0, 0x100, 0x1000, 0x7fffff, 0xffff00 };
	bool is_response = roce_opcodes[opcode].flags & ROCE_F_RESPONSE;
	struct ibv_qp_attr attr;

	roce_qp_query(end->qp, &attr, NULL);
	return (is_response != (step->psn_anchor & 1) ? attr.sq_psn - 1 : attr.rq_psn) +
	       PICK(leaps, step->psn_anchor / 2) + step->psn_offset;
}

static void
forge_path(const struct end *end, unsigned int choice, struct packet *packet)
{
	packet->path = vnet_path(network, choice == 1 ? NB_NODES : end->peer->node, end->node);
	if (choice == 2) {
		packet->path.dest = ends_group();
		packet->dest_qp = ROCE_MULTICAST_QPN;
	} else if (choice == 3) {
		packet->path.has_vlan = !packet->path.has_vlan;
	} else if (choice == 4) {
		packet->path.dest = packet->path.source;
	}
}

static void
run_forge(const void *bytes)
{
	static uint8_t payload[MAX_FORGED];
	const struct forge_step *step = bytes;
	const struct end *end = end_get(step->end);
	const uint8_t own = end->ah[0] != NULL ? OP_UD : end->type == ROCE_QPT_UC ? OP_UC : 0;
	const struct ibv_sge target = resolve(end->memory, step->place);
	struct packet packet = {
		.opcode = step->transport == 0 ? own | step->opcode % 32
					       : (step->transport << 5 | step->opcode % 32),
		.solicited = step->flags & SOLICITED,
		.ack_req = !(step->flags & NO_ACK_REQUEST),
		.pkey = ROCE_DEFAULT_PKEY,
		.dest_qp = roce_qp_num(end->qp),
		.qkey = (end->type == ROCE_QPT_GSI ? ROCE_GSI_QKEY : QKEY) + step->place.key_tag,
		.source_qp = roce_qp_num(end->peer->qp),
		.addr = target.addr,
		.rkey = target.lkey,
		.immediate = target.lkey,
		.dma_length = length_of(end, step->dma_length),
		.swap_add = step->payload[0],
		.syndrome = step->syndrome ^ SYNDROME_ACK,
		.payload = memcpy(payload, step->payload, sizeof(step->payload)),
		.length = RTE_MIN(length_of(end, step->length), (uint32_t)MAX_FORGED),
	};
	uint32_t psn = forged_psn(end, step, packet.opcode);

	forge_path(end, step->path, &packet);
	if (step->flags & CONGESTED)
		packet.path.traffic_class = IPTOS_ECN_CE;
	if (step->flags & HUGE_DMA_LENGTH)
		packet.dma_length += (uint32_t)step->payload[1] << 24;
	for (unsigned int left = step->repeats % 40 + 1; left-- > 0;) {
		in_burst = left != 0 || (step->flags & IN_BURST);
		packet.psn = PSN(psn++);
		tap_send(&packet, &step->damage);
	}
	in_burst = false;
}

static uint32_t
notice_psn(uint32_t origin, int offset, unsigned int scale)
{
	static const int scales[] = { 1, 16, ROCE_PSN_SPAN, 65536 };

	return PSN(origin + offset * PICK(scales, scale));
}

static void
run_notice(const void *bytes)
{
	const struct notice_step *step = bytes;
	const struct end *end = end_get(step->end);
	const uint8_t opcode = ROCE_OP_PROBE + step->opcode % 3;
	const uint32_t origin = opcode == ROCE_OP_REPORT ? end->qp->requester.unacked_psn
							 : end->qp->responder.expected_psn;
	uint8_t set[sizeof(struct roce_psn_set)];
	const struct packet packet = {
		.path = vnet_path(network, end->peer->node, end->node),
		.opcode = opcode,
		.pkey = ROCE_DEFAULT_PKEY,
		.dest_qp = roce_qp_num(end->qp),
		.psn = notice_psn(origin, step->psn, step->scale),
		.magic = ROCE_RECOVERY_MAGIC,
		.notice_flags = (step->flags & 1 ? ROCE_REPORT_PROBED : 0) | step->epoch,
		.end_psn = notice_psn(origin, step->end_psn, step->scale >> 2),
		.answered_psn = notice_psn(origin, step->answered_psn, step->scale >> 4),
		.payload = set,
		.length = opcode == ROCE_OP_PROBE ? 0 : sizeof(set),
	};

	memset(set, step->fill, sizeof(set));
	for (unsigned int i = 0; i < CHAR_BIT * sizeof(step->members); i++) {
		uint32_t slot = (packet.psn + i) % ROCE_PSN_SPAN;

		if (step->members[i / CHAR_BIT] >> i % CHAR_BIT & 1)
			set[slot / CHAR_BIT] ^= 1 << slot % CHAR_BIT;
	}
	in_burst = step->flags & IN_BURST;
	tap_send(&packet, &step->damage);
	in_burst = false;
}

struct receipt {
	uint64_t frames, explained;
	uint32_t fingerprint;
};

static struct receipt
take_receipt(unsigned int node)
{
	struct receipt receipt = { .fingerprint = ends_fingerprint(node) };
	struct roce_counters counters;

	roce_dev_counters(network->node[node].dev, &counters);
	receipt.frames = counters.value[ROCE_CNT_RX_FRAMES];
	for (enum roce_counter i = ROCE_CNT_RX_HANDED_OFF + 1; i < ROCE_NB_COUNTERS; i++)
		if (strncmp(roce_counter_name(i), "rx_", 3) == 0)
			receipt.explained += counters.value[i];
	return receipt;
}

/* Whether the next frame is the first to arrive, and is dealt with in a moment. */
static bool
is_calm(void)
{
	for (struct vnet_node *node = network->node; node < network->node + NB_NODES; node++)
		if (node->tx_stuck || !TAILQ_EMPTY(&node->rx[0]) || !TAILQ_EMPTY(&node->rx[1]))
			return false;
	return true;
}

/* A frame that changes no QP and completes nothing has been dropped, and must move a counter. */
static void
inject(const uint8_t *frame, size_t length)
{
	unsigned int node = frame[RTE_ETHER_ADDR_LEN - 1] != vnet_mac(0).addr_bytes[5];
	char text[ROCE_DESCRIPTION_SIZE];
	struct receipt before, after;
	struct roce_packet packet;
	bool calm = is_calm();

	vnet_inject(network, frame, length);
	if (in_burst)
		return;
	before = take_receipt(node);
	tap_run(TAP_MOMENT);
	after = take_receipt(node);
	if (!calm || after.frames == before.frames || after.fingerprint != before.fingerprint ||
	    after.explained != before.explained)
		return;
	assert_int_equal(roce_parse(frame, length, &packet), ROCE_FRAME_OK);
	/* A UC message that starts again leaves the QP as its first start did. */
	if (packet.bth->opcode != (OP_UC | OP_SEND_FIRST) &&
	    packet.bth->opcode != (OP_UC | OP_WRITE_FIRST))
		fail_msg("dropped without a count: %s", roce_describe(&packet, text));
}

const struct step_kind step_kinds[] = {
	TAP_STEP_KINDS,
	[STEP_PAIR] = { run_pair, sizeof(struct pair_step) },
	[STEP_STATE] = { run_state, sizeof(struct state_step) },
	[STEP_REVOKE] = { run_revoke, sizeof(uint8_t) },
	[STEP_SEND] = { run_send, sizeof(struct send_step) },
	[STEP_RECV] = { run_recv, sizeof(struct recv_step) },
	[STEP_FORGE] = { run_forge, sizeof(struct forge_step) },
	[STEP_NOTICE] = { run_notice, sizeof(struct notice_step) },
};
const unsigned int nb_step_kinds = RTE_DIM(step_kinds);

static void
check(void)
{
	ends_serve();
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct scene scene;

	steps_read_scene(data, size, &scene, sizeof(scene));
	tap_open(&scene.tap, &(struct tap_owner){ ends_serve, inject });
	for (unsigned int node = 0; node < NB_NODES; node++)
		roce_dev_set_features(network->node[node].dev,
				      ROCE_FEATURES_ALL & ~(scene.features_off >> 2 * node));
	ends_open();
	ends_reshape(0, &scene.pair);
	steps_run(data, size, check);
	ends_close();
	tap_close();
	return 0;
}
