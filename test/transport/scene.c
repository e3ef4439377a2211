/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>

#include "scene.h"
#include "support/eal.h"
#include "support/prng.h"

struct vnet *net;
struct side *a, *b;

static struct pair *pair;

int
scene_setup(void **state __rte_unused)
{
	test_eal_init();
	return 0;
}

int
scene_end(void **state __rte_unused)
{
	struct pair *ending = pair;

	pair = NULL;
	if (ending != NULL)
		pair_close(ending);
	return 0;
}

void
scene_create(const struct pair_conf *conf)
{
	scene_end(NULL);
	pair = pair_create(conf);
	net = pair->net;
	a = &pair->a;
	b = &pair->b;
}

void
scene_connect(void)
{
	pair_connect(pair);
}

void
scene_set_features(unsigned int features)
{
	assert_int_equal(roce_dev_set_features(a->dev, features), 0);
	assert_int_equal(roce_dev_set_features(b->dev, features), 0);
}

void
scene_script(void)
{
	scene_set_features(0);
	scene_script_with_features();
}

void
scene_script_with_features(void)
{
	scene_connect();
	net->hook = vnet_hold_roce;
}

uint64_t
post(struct side *side, enum roce_wr_opcode opcode, size_t offset, uint32_t length)
{
	return side_post(side, side_wr(side, opcode, offset, length));
}

void
transfer(enum roce_wr_opcode opcode, uint32_t length)
{
	bool sends = opcode == ROCE_WR_SEND || opcode == ROCE_WR_SEND_IMM;
	bool receives = sends || opcode == ROCE_WR_WRITE_IMM;
	uint32_t prefix = a->type == ROCE_QPT_UD ? ROCE_GRH_SIZE : 0;
	uint8_t beyond_a, beyond_b = b->buffer[prefix + length];
	uint64_t wr_id;

	prng_fill(&net->random, a->buffer, length + 1);
	beyond_a = a->buffer[length];
	if (receives)
		side_recv(b, 0, prefix + length);
	wr_id = post(a, opcode, 0, length);
	assert_int_equal(side_expect(a, IBV_WC_SUCCESS).wr_id, wr_id);
	if (receives)
		assert_int_equal(side_expect(b, IBV_WC_SUCCESS).byte_len, prefix + length);
	vnet_settle(net);
	assert_memory_equal(a->buffer, b->buffer + prefix, length);
	assert_int_equal(a->buffer[length], beyond_a);
	assert_int_equal(b->buffer[prefix + length], beyond_b);
}

uint64_t *
word(const struct side *side, size_t offset)
{
	return (void *)(side->buffer + offset);
}

static struct packet
with_payload(const struct side *side, uint8_t opcode, uint32_t psn, size_t offset, uint32_t length)
{
	struct packet packet = side_packet(side, opcode, psn);

	packet.addr += offset;
	packet.payload = side->buffer + offset;
	packet.length = length;
	return packet;
}

struct packet
request(uint8_t opcode, uint32_t psn, size_t offset, uint32_t length)
{
	struct packet packet = with_payload(a, opcode, psn, offset, length);

	packet.ack_req = a->type == ROCE_QPT_RC;
	return packet;
}

struct packet
rdma_request(uint8_t opcode, uint32_t psn, size_t offset, uint32_t total)
{
	struct packet packet =
		request(opcode, psn, offset, opcode == OP_READ ? 0 : RTE_MIN(total, (uint32_t)MTU));

	packet.dma_length = total;
	return packet;
}

struct packet
response(uint8_t opcode, uint32_t psn, size_t offset, uint32_t length)
{
	return with_payload(b, opcode, psn, offset, length);
}

struct packet
acknowledge(uint8_t syndrome, uint32_t psn)
{
	struct packet packet = side_packet(b, OP_ACK, psn);

	packet.syndrome = syndrome;
	return packet;
}

void
inject(struct packet packet)
{
	vnet_inject_packet(net, &packet);
	vnet_settle(net);
}

const struct packet *
expect_frame_at(uint8_t opcode, uint32_t psn, const char *file, int line)
{
	const struct vnet_frame *frame;

	vnet_settle(net);
	frame = vnet_take(net);
	_assert_true(frame != NULL, "no frame was sent", file, line);
	_assert_int_equal(frame->packet.opcode, opcode, file, line);
	_assert_int_equal(frame->packet.psn, PSN(psn), file, line);
	return &frame->packet;
}

unsigned int
skip_frames(void)
{
	unsigned int count = 0;

	vnet_settle(net);
	while (vnet_take(net) != NULL)
		count++;
	return count;
}

static bool
holds_frame(void *arg __rte_unused)
{
	return !TAILQ_EMPTY(&net->held);
}

uint64_t
await_frame(void)
{
	uint64_t start = net->now;

	assert_true(vnet_run_until(net, holds_frame, NULL, PAIR_PATIENCE));
	return TAILQ_FIRST(&net->held)->time - start;
}

void
expect_drop_at(struct packet packet, struct side *side, enum roce_counter counter, const char *file,
	       int line)
{
	uint64_t count = vnet_counter(side->dev, counter);
	enum ibv_qp_state state = side_state(side);
	uint8_t *before = malloc(side->size);
	bool untouched;

	assert_non_null(before);
	memcpy(before, side->buffer, side->size);
	inject(packet);
	untouched = memcmp(before, side->buffer, side->size) == 0;
	free(before);
	_assert_true(untouched, "memory changed", file, line);
	_assert_true(skip_frames() == 0, "it was answered", file, line);
	_assert_true(side_is_quiet(side), "something completed", file, line);
	_assert_true(side_state(side) == state, "the QP changed state", file, line);
	_assert_int_equal(vnet_counter(side->dev, counter), count + 1, file, line);
}

static uint64_t to_lose[VNET_MAX_NODES];

static enum vnet_verdict
lose(struct vnet_frame *frame, void *arg __rte_unused)
{
	bool lost;

	if (!frame->is_roce)
		return VNET_PASS;
	lost = to_lose[frame->from] & 1;
	to_lose[frame->from] >>= 1;
	return lost ? VNET_DROP : VNET_PASS;
}

void
lose_frames(const struct side *side, uint64_t which)
{
	memset(to_lose, 0, sizeof(to_lose));
	to_lose[side->node] = which;
	net->hook = lose;
}

unsigned int
count_events(const struct side *side, enum ibv_event_type type)
{
	struct roce_event event;
	unsigned int count = 0;

	while (roce_event_poll(side->ctx, &event, 1) == 1)
		count += event.type == type;
	return count;
}
