/* SPDX-License-Identifier: BSD-3-Clause */
/* A key that is stale, foreign, out of range or taken away never changes or reveals a byte. */

#include <stdlib.h>
#include <string.h>

#include "support/eal.h"
#include "support/keys.h"

#define MTU 1024
/* More than a requester or a responder sends before it hears from the other. */
#define LONG_MESSAGE (4 << 20)
#define SECRET 0x5a

static void
expect_denied(struct pair *p, uint32_t key, uint64_t addr, uint32_t length)
{
	keys_expect_remote_denied(&p->a, key, addr, length);
	keys_expect_local_denied(&p->b, key, addr, length);
}

static void
stale_keys(void **state)
{
	struct pair *p = *state;
	struct roce_mr *mr = roce_mr_reg(p->b.pd, p->b.buffer, p->b.size, PAIR_ACCESS);
	uint64_t addr = (uintptr_t)p->b.buffer;
	uint32_t key = roce_mr_key(mr);

	/* Used first, in case anything remembers it. */
	assert_int_equal(keys_remote(&p->a, ROCE_WR_READ, key, addr + 64, 8), IBV_WC_SUCCESS);
	assert_int_equal(keys_local(&p->b, ROCE_WR_WRITE, key, addr + 64, 8), IBV_WC_SUCCESS);
	assert_int_equal(roce_mr_dereg(mr), 0);
	expect_denied(p, key, addr, 8);
	expect_denied(p, 0, addr, 8);
	for (unsigned int bit = 0; bit < 32; bit++)
		expect_denied(p, p->b.key ^ 1u << bit, addr, 8);
}

static void
key_0_is_never_valid(void **state)
{
	struct pair *p = *state;
	struct roce_mr_conf conf = {
		.addr = p->b.buffer, .length = 8, .access = PAIR_ACCESS, .key = 1
	};

	assert_non_null(roce_mr_create(p->b.pd, &conf));
	expect_denied(p, 0, 0, 8);
	assert_int_equal(keys_remote(&p->a, ROCE_WR_READ, 1, 0, 8), IBV_WC_SUCCESS);
}

static void
foreign_keys(void **state)
{
	struct pair *p = *state;
	struct roce_pd *domains[] = { roce_pd_alloc(p->b.ctx),
				      roce_pd_alloc(roce_ctx_open(p->b.dev)), p->a.pd };

	for (size_t i = 0; i < RTE_DIM(domains); i++) {
		struct roce_mr *mr = roce_mr_reg(domains[i], p->b.buffer, p->b.size, PAIR_ACCESS);

		expect_denied(p, roce_mr_key(mr), (uintptr_t)p->b.buffer, 8);
	}
}

static void
out_of_range(void **state)
{
	const uint32_t size = 4 * MTU;
	const uint64_t starts[] = { 0, 0x10000, UINT64_MAX - 7 - size };
	struct pair *p = *state;

	for (size_t i = 0; i < RTE_DIM(starts); i++) {
		uint64_t iova = starts[i];
		struct roce_mr_conf conf = { p->b.buffer + size, size, iova, PAIR_ACCESS, 0 };
		uint32_t key = roce_mr_key(roce_mr_create(p->b.pd, &conf));

		expect_denied(p, key, iova - 8, 8);
		expect_denied(p, key, iova - 1, 2);
		expect_denied(p, key, iova + size, 8);
		expect_denied(p, key, iova + size - 1, 2);
		expect_denied(p, key, iova + size - 8, 64);
		expect_denied(p, key, iova + (UINT64_C(1) << 32), 8);
		expect_denied(p, key, iova + (UINT64_C(1) << 63), 8);
		expect_denied(p, key, UINT64_MAX - 7, 16);
		/* Only the last packet is outside, yet not even the first may move. */
		keys_expect_remote_denied(&p->a, key, iova, size + 1);
		assert_int_equal(keys_remote(&p->a, ROCE_WR_READ, key, iova, size), IBV_WC_SUCCESS);
		assert_memory_equal(p->a.buffer, conf.addr, size);
		memset(p->a.buffer, (int)i, size);
	}
}

static void
each_operation_needs_its_own_right(void **state)
{
	static const struct {
		enum roce_wr_opcode opcode;
		unsigned int right;
	} operations[] = {
		{ ROCE_WR_WRITE, IBV_ACCESS_REMOTE_WRITE },
		{ ROCE_WR_READ, IBV_ACCESS_REMOTE_READ },
		{ ROCE_WR_FETCH_ADD, IBV_ACCESS_REMOTE_ATOMIC },
		{ ROCE_WR_CMP_SWAP, IBV_ACCESS_REMOTE_ATOMIC },
	};
	struct pair *p = *state;
	uint8_t *ours = keys_copy_buffer(&p->a), *theirs = keys_copy_buffer(&p->b);
	uint32_t key;

	for (size_t i = 0; i < RTE_DIM(operations); i++) {
		key = roce_mr_key(
			roce_mr_reg(p->b.pd, p->b.buffer, 8, PAIR_ACCESS & ~operations[i].right));
		assert_int_equal(
			keys_remote(&p->a, operations[i].opcode, key, (uintptr_t)p->b.buffer, 8),
			IBV_WC_REM_ACCESS_ERR);
	}
	key = roce_mr_key(roce_mr_reg(p->a.pd, p->a.buffer, 8, IBV_ACCESS_REMOTE_READ));
	assert_int_equal(keys_local(&p->a, ROCE_WR_READ, key, (uintptr_t)p->a.buffer, 8),
			 IBV_WC_LOC_PROT_ERR);
	assert_memory_equal(p->a.buffer, ours, p->a.size);
	assert_memory_equal(p->b.buffer, theirs, p->b.size);
	free(ours);
	free(theirs);
}

/* A message whose memory on one side, the owner's, is taken away while it is under way. */
struct interruption {
	enum roce_wr_opcode opcode;
	bool at_requester;
	enum ibv_wc_status status;
};

static const struct interruption interruptions[] = {
	{ ROCE_WR_WRITE, false, IBV_WC_REM_ACCESS_ERR },
	{ ROCE_WR_READ, false, IBV_WC_REM_ACCESS_ERR },
	{ ROCE_WR_SEND, false, IBV_WC_REM_OP_ERR },
	{ ROCE_WR_WRITE, true, IBV_WC_LOC_PROT_ERR },
	{ ROCE_WR_READ, true, IBV_WC_LOC_PROT_ERR },
	{ ROCE_WR_SEND, true, IBV_WC_LOC_PROT_ERR },
};

/* Lets the first packets of data through and loses the rest, so that they must be sent again. */
static enum vnet_verdict
pass_three_packets(struct vnet_frame *frame, void *arg)
{
	unsigned int *seen = arg;

	if (!frame->is_roce || frame->packet.length != MTU)
		return VNET_PASS;
	return ++*seen <= 3 ? VNET_PASS : VNET_DROP;
}

static bool
all_are(const uint8_t *memory, size_t length, uint8_t value)
{
	return memory[0] == value && memcmp(memory, memory + 1, length - 1) == 0;
}

/* The key is invalidated through a second QP, since the first is busy. */
static void
interrupt(const struct interruption *how, bool invalidate)
{
	struct pair *p = pair_open(&(struct pair_conf){ .size = LONG_MESSAGE });
	struct side *owner = how->at_requester ? &p->a : &p->b, spare = *owner;
	struct side *target = how->opcode == ROCE_WR_READ ? &p->a : &p->b;
	struct roce_mr *mr = owner->mr;
	unsigned int seen = 0;

	if (invalidate) {
		struct iovec all = { owner->buffer, LONG_MESSAGE };

		spare.cq = roce_cq_create(spare.ctx, &(struct roce_cq_conf){ .extended = true });
		spare.qp = roce_qp_create(spare.pd, &(struct roce_qp_conf){ .send_cq = spare.cq });
		side_connect(&spare, IBV_QPS_RTS);
		mr = roce_mr_alloc(owner->pd, LONG_MESSAGE / 4096);
		assert_int_equal(roce_mr_map(mr, &all, 1, 4096, (uintptr_t)owner->buffer), 1);
		owner->key = roce_mr_key(mr);
		assert_int_equal(keys_register(&spare, owner->key, PAIR_ACCESS), IBV_WC_SUCCESS);
	}
	memset(target->buffer, 0, LONG_MESSAGE);
	memset(target->peer->buffer, 1, LONG_MESSAGE);
	p->net->hook = pass_three_packets;
	p->net->hook_arg = &seen;
	side_recv(&p->b, 0, LONG_MESSAGE);
	side_post(&p->a, side_wr(&p->a, how->opcode, 0, LONG_MESSAGE));
	vnet_settle(p->net);
	assert_true(all_are(target->buffer, 3 * MTU, 1));

	if (invalidate)
		assert_int_equal(keys_invalidate(&spare, owner->key), IBV_WC_SUCCESS);
	else
		assert_int_equal(roce_mr_dereg(mr), 0);
	memset(owner->buffer, SECRET, LONG_MESSAGE);
	p->net->hook = NULL;
	side_expect(&p->a, how->status);
	vnet_settle(p->net);
	assert_true(all_are(owner->buffer, LONG_MESSAGE, SECRET));
	assert_null(memchr(owner->peer->buffer, SECRET, LONG_MESSAGE));
	pair_close(p);
}

TEST(deregistered_mid_message)
{
	for (size_t i = 0; i < RTE_DIM(interruptions); i++)
		interrupt(&interruptions[i], false);
}

TEST(invalidated_mid_message)
{
	for (size_t i = 0; i < RTE_DIM(interruptions); i++)
		interrupt(&interruptions[i], true);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		keys_test(stale_keys),
		keys_test(key_0_is_never_valid),
		keys_test(foreign_keys),
		keys_test(out_of_range),
		keys_test(each_operation_needs_its_own_right),
		cmocka_unit_test(deregistered_mid_message),
		cmocka_unit_test(invalidated_mid_message),
	};

	test_eal_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
