/* SPDX-License-Identifier: BSD-3-Clause */
/* Signature regions between two devices. */

#include <string.h>

#include "support/eal.h"
#include "support/keys.h"

#define BLOCK 512
#define BLOCKS 100
#define DIF_BLOCK (BLOCK + 8)

static const struct roce_sig_domain none;
static const struct roce_sig_domain crc32c = { .type = ROCE_SIG_CRC32C };
static const struct roce_sig_domain dif = { ROCE_SIG_T10DIF, ROCE_SIG_REF_REMAP, 1000, 0xbeef };

/* Registers BLOCKS blocks from the start of the buffer, at address 0. */
static struct roce_mr *
register_blocks(struct side *side, struct roce_sig_domain memory, struct roce_sig_domain wire)
{
	struct iovec data = { side->buffer, BLOCKS * (BLOCK + roce_sig_size(memory.type)) };
	struct roce_sig_conf conf = { .data = &data, .nb_data = 1, .memory = memory, .wire = wire };
	struct roce_mr *mr = roce_sig_alloc(side->pd, 1);

	assert_int_equal(roce_sig_map(mr, &conf), 0);
	assert_int_equal(keys_register(side, roce_mr_key(mr), KEYS_READ_WRITE), IBV_WC_SUCCESS);
	return mr;
}

static struct roce_sig_status
status_of(struct roce_mr *mr)
{
	struct roce_sig_status status;

	assert_int_equal(roce_sig_status(mr, &status), 0);
	return status;
}

/* Moves all of a's region to b's. */
static void
move(struct pair *p, enum roce_wr_opcode opcode, struct roce_mr *from, struct roce_mr *to)
{
	struct side *side = opcode == ROCE_WR_READ ? &p->b : &p->a;
	uint32_t length = keys_query(&p->a, roce_mr_key(from)).length;
	struct roce_send_wr wr =
		keys_remote_wr(side, opcode, roce_mr_key(side == &p->a ? to : from), 0, length);

	side->sge = (struct ibv_sge){ 0, length, roce_mr_key(side == &p->a ? from : to) };
	if (opcode == ROCE_WR_SEND)
		side_recv_sges(&p->b, &(struct ibv_sge){ 0, length, roce_mr_key(to) }, 1);
	assert_int_equal(keys_run(side, wr), IBV_WC_SUCCESS);
	if (opcode == ROCE_WR_SEND)
		assert_int_equal(side_expect(&p->b, IBV_WC_SUCCESS).byte_len, length);
}

TEST(insert_and_strip_under_faults)
{
	const enum roce_wr_opcode opcodes[] = { ROCE_WR_WRITE, ROCE_WR_READ, ROCE_WR_SEND };

	for (unsigned int i = 0; i < 4 * RTE_DIM(opcodes); i++) {
		struct pair *p = pair_open(&(struct pair_conf){
			.net.seed = i, .mtu = i & 1 ? IBV_MTU_256 : IBV_MTU_4096 });
		struct roce_mr *from = register_blocks(&p->a, none, i & 2 ? dif : crc32c);
		struct roce_mr *to = register_blocks(&p->b, none, i & 2 ? dif : crc32c);

		p->net->faults = (struct vnet_faults){
			.drop = 30, .duplicate = 30, .reorder = 30, .corrupt = 30
		};
		move(p, opcodes[i / 4], from, to);
		assert_memory_equal(p->a.buffer, p->b.buffer, BLOCKS * BLOCK);
		assert_int_equal(status_of(to).error, ROCE_SIG_OK);
		pair_close(p);
	}
}

static void
a_plain_peer_sees_the_signatures(void **state)
{
	struct pair *p = *state;
	uint32_t key = roce_mr_key(register_blocks(&p->b, none, dif));

	memset(p->b.buffer + 2 * BLOCK, 0, BLOCK);
	assert_int_equal(keys_remote(&p->a, ROCE_WR_READ, key, 0, BLOCKS * DIF_BLOCK),
			 IBV_WC_SUCCESS);
	for (int block = 0; block < BLOCKS; block++)
		assert_memory_equal(p->a.buffer + block * DIF_BLOCK, p->b.buffer + block * BLOCK,
				    BLOCK);
	assert_memory_equal(p->a.buffer + 2 * DIF_BLOCK + BLOCK, "\0\0\xbe\xef\0\0\x03\xea", 8);
	keys_expect_remote_denied(&p->a, key, BLOCKS * DIF_BLOCK - 7, 8);
}

static void
the_first_bad_block_is_reported_at_both_ends(void **state)
{
	struct pair *p = *state;
	struct roce_mr *signer = register_blocks(&p->a, dif, none);
	struct roce_mr *both[] = { register_blocks(&p->a, dif, dif),
				   register_blocks(&p->b, crc32c, dif) };

	assert_int_equal(keys_local(&p->a, ROCE_WR_READ, roce_mr_key(signer), 0, BLOCKS * BLOCK),
			 IBV_WC_SUCCESS);
	move(p, ROCE_WR_WRITE, both[0], both[1]);
	assert_int_equal(status_of(both[0]).error, ROCE_SIG_OK);
	assert_int_equal(status_of(both[1]).error, ROCE_SIG_OK);

	p->a.buffer[37 * DIF_BLOCK + 5] ^= 1;
	p->a.buffer[90 * DIF_BLOCK + 5] ^= 1;
	move(p, ROCE_WR_WRITE, both[0], both[1]);
	for (size_t i = 0; i < RTE_DIM(both); i++) {
		struct roce_sig_status status = status_of(both[i]);

		assert_int_equal(status.error, ROCE_SIG_BAD_GUARD);
		assert_int_equal(status.block, 37);
		assert_int_equal(status.offset, 37 * DIF_BLOCK);
		assert_int_equal(status_of(both[i]).error, ROCE_SIG_OK);
	}

	/* Checked and stripped on the way out of memory. */
	assert_int_equal(
		keys_local(&p->a, ROCE_WR_WRITE, roce_mr_key(signer), 50 * BLOCK, 50 * BLOCK),
		IBV_WC_SUCCESS);
	assert_memory_equal(p->b.buffer + BLOCK, p->a.buffer + 51 * DIF_BLOCK, BLOCK);
	assert_int_equal(status_of(signer).offset, 90 * BLOCK);
}

static void
life_cycle(void **state)
{
	struct pair *p = *state;
	struct roce_mr *mr = register_blocks(&p->b, none, dif);
	struct iovec data = { p->b.buffer, BLOCK }, unmapped = { NULL, 8 };
	struct roce_sig_conf conf = { .data = &data, .nb_data = 1, .memory = dif, .iova = 64 };
	uint32_t key = roce_mr_key(mr);

	assert_int_equal(keys_remote(&p->a, ROCE_WR_WRITE, key, 0, DIF_BLOCK), IBV_WC_SUCCESS);
	assert_int_equal(roce_sig_map(mr, &conf), -EBUSY);
	assert_true(keys_send_invalidate(&p->a, key));
	keys_expect_remote_denied(&p->a, key, 0, 8);

	conf.meta = &unmapped;
	conf.nb_meta = 1;
	assert_int_equal(roce_sig_map(mr, &conf), -EFAULT);
	conf.meta = &(struct iovec){ p->b.buffer + 4096, 8 };
	assert_int_equal(roce_sig_map(mr, &conf), 0);
	assert_int_equal(status_of(mr).error, ROCE_SIG_OK);
	assert_int_equal(keys_register(&p->b, key, PAIR_ACCESS), IBV_WC_MW_BIND_ERR);
	assert_int_equal(keys_register(&p->b, key, KEYS_READ_WRITE), IBV_WC_SUCCESS);
	assert_int_equal(keys_remote(&p->a, ROCE_WR_WRITE, key, 64, BLOCK), IBV_WC_SUCCESS);
	assert_memory_equal(p->b.buffer + 4096 + 2, "\xbe\xef\0\0\x03\xe8", 6);
	assert_int_equal(roce_mr_dereg(mr), 0);
}

static void
calls_on_the_wrong_kind_of_region(void **state)
{
	struct side *a = &((struct pair *)*state)->a;
	struct iovec data = { a->buffer, BLOCK };
	struct roce_sig_conf conf = { .data = &data, .nb_data = 1 };
	struct roce_sig_status status;

	assert_refused(roce_sig_alloc(a->pd, 0), EINVAL);
	assert_int_equal(roce_sig_map(roce_mr_alloc(a->pd, 1), &conf), -EINVAL);
	assert_int_equal(roce_sig_status(a->mr, &status), -EINVAL);
	assert_int_equal(roce_mr_map(roce_sig_alloc(a->pd, 1), &data, 1, 4096, 0), -EINVAL);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(insert_and_strip_under_faults),
		keys_test(a_plain_peer_sees_the_signatures),
		keys_test(the_first_bad_block_is_reported_at_both_ends),
		keys_test(life_cycle),
		keys_test(calls_on_the_wrong_kind_of_region),
	};

	test_eal_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
