/* SPDX-License-Identifier: BSD-3-Clause */
/* Fast registration, and the invalidation of regions. */

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "support/keys.h"

#define PAGE 4096
#define IOVA 0x7000100
#define SCATTERED (3 * PAGE)

/* Maps SCATTERED bytes of the buffer, out of order, and registers them at IOVA. */
static uint32_t
register_scattered(struct side *side, struct iovec pieces[3])
{
	struct roce_mr *mr = roce_mr_alloc(side->pd, 4);
	uint32_t key = ibv_inc_rkey(roce_mr_key(mr));

	pieces[0] = (struct iovec){ side->buffer + 9 * PAGE + 256, PAGE - 256 };
	pieces[1] = (struct iovec){ side->buffer + 5 * PAGE, 2 * PAGE };
	pieces[2] = (struct iovec){ side->buffer + 12 * PAGE, 256 };
	assert_int_equal(roce_mr_map(mr, pieces, 3, PAGE, IOVA), 3);
	assert_int_equal(keys_register(side, key, PAIR_ACCESS), IBV_WC_SUCCESS);
	assert_int_equal(roce_mr_key(mr), key);
	return key;
}

/* Checks that the pieces hold `data`, and that the rest of the buffer is as `before`. */
static void
expect_scattered(const struct side *side, const struct iovec pieces[3], const uint8_t *data,
		 uint8_t *before)
{
	for (int i = 0; i < 3; data += pieces[i++].iov_len)
		memcpy(before + ((uint8_t *)pieces[i].iov_base - side->buffer), data,
		       pieces[i].iov_len);
	assert_memory_equal(side->buffer, before, side->size);
	free(before);
}

static void
a_page_list_is_one_range_in_every_role(void **state)
{
	struct pair *p = *state;
	struct iovec pieces[3];
	uint32_t key = register_scattered(&p->b, pieces);

	for (int role = 0; role < 4; role++) {
		enum roce_wr_opcode opcode = role & 1 ? ROCE_WR_READ : ROCE_WR_WRITE;
		uint8_t *before = keys_copy_buffer(&p->b);

		for (size_t i = 0; i < SCATTERED; i++)
			p->a.buffer[i]++;
		assert_int_equal(role & 2 ? keys_local(&p->b, opcode, key, IOVA, SCATTERED)
					  : keys_remote(&p->a, opcode, key, IOVA, SCATTERED),
				 IBV_WC_SUCCESS);
		expect_scattered(&p->b, pieces, p->a.buffer, before);
	}
	keys_expect_remote_denied(&p->a, key, IOVA + 1, SCATTERED);
	keys_expect_remote_denied(&p->a, key, IOVA - 8, 8);
}

static void
atomics_and_windows_on_a_page_list(void **state)
{
	struct pair *p = *state;
	struct iovec pieces[3];
	struct roce_mw *mw = roce_mw_alloc(p->b.pd, IBV_MW_TYPE_1);
	uint32_t key = register_scattered(&p->b, pieces);
	struct roce_bind bind = { IOVA + pieces[0].iov_len - 8, 16, roce_mw_key(mw), key,
				  IBV_ACCESS_REMOTE_READ };
	uint64_t *counter = pieces[1].iov_base;

	*counter = 41;
	assert_int_equal(keys_remote(&p->a, ROCE_WR_FETCH_ADD, key, bind.addr + 8, 8),
			 IBV_WC_SUCCESS);
	assert_int_equal(*counter, 42);
	assert_int_equal(keys_bind(&p->b, bind), IBV_WC_SUCCESS);
	assert_int_equal(keys_remote(&p->a, ROCE_WR_READ, bind.window_key, bind.addr, 16),
			 IBV_WC_SUCCESS);
	assert_memory_equal(p->a.buffer, p->b.buffer + 10 * PAGE - 8, 8);
	assert_memory_equal(p->a.buffer + 8, counter, 8);

	assert_int_not_equal(keys_invalidate(&p->b, key), IBV_WC_SUCCESS);
	assert_false(keys_send_invalidate(&p->a, key));
	roce_mw_free(mw);
	assert_int_equal(keys_invalidate(&p->b, key), IBV_WC_SUCCESS);
}

/* The address is aligned, but the 8 bytes lie in two pages. */
static void
an_atomic_across_pieces_is_refused(void **state)
{
	struct pair *p = *state;
	struct iovec pieces[] = { { p->b.buffer + PAGE - 4, 4 }, { p->b.buffer + 2 * PAGE, 4 } };
	struct roce_mr *mr = roce_mr_alloc(p->b.pd, 2);
	uint8_t *before = keys_copy_buffer(&p->b);

	assert_int_equal(roce_mr_map(mr, pieces, 2, PAGE, 0), 2);
	assert_int_equal(keys_register(&p->b, roce_mr_key(mr), PAIR_ACCESS), IBV_WC_SUCCESS);
	assert_int_not_equal(keys_remote(&p->a, ROCE_WR_FETCH_ADD, roce_mr_key(mr), 0, 8),
			     IBV_WC_SUCCESS);
	assert_memory_equal(p->b.buffer, before, p->b.size);
	free(before);
}

static void
mapping_stops_at_a_gap_or_when_full(void **state)
{
	static const struct {
		size_t piece[3][2];
		int mapped;
		uint64_t length;
	} cases[] = {
		{ { { 100, 412 }, { 2048, 512 }, { 1024, 10 } }, 3, 934 },
		{ { { 0, 500 }, { 1024, 512 }, { 2048, 1 } }, 1, 500 },
		{ { { 0, 512 }, { 1025, 511 }, { 2048, 1 } }, 1, 512 },
		{ { { 0, 100 }, { 100, 1000 }, { 1100, 436 } }, 3, 1536 },
		{ { { 0, 100 }, { 100, 1000 }, { 1100, 437 } }, 2, 1100 },
		{ { { 0, 1024 }, { 1024, 512 }, { 1536, 1 } }, 2, 1536 },
		{ { { 7, 0 }, { 0, 512 }, { 9, 0 } }, 3, 512 },
		{ { { 1, 1536 } }, -EINVAL, 512 },
		{ { { 0, 0 } }, -EINVAL, 512 },
	};
	struct side *a = &((struct pair *)*state)->a;
	struct roce_mr *mr = roce_mr_alloc(a->pd, 3);

	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		struct iovec pieces[3];

		for (int j = 0; j < 3; j++)
			pieces[j] = (struct iovec){ a->buffer + cases[i].piece[j][0],
						    cases[i].piece[j][1] };
		assert_int_equal(roce_mr_map(mr, pieces, 3, 512, 0), cases[i].mapped);
		assert_int_equal(keys_query(a, roce_mr_key(mr)).length, cases[i].length);
	}
}

static void
bad_arguments(void **state)
{
	struct side *a = &((struct pair *)*state)->a;
	struct roce_mr *mr = roce_mr_alloc(a->pd, 4);
	struct iovec piece = { a->buffer, 100 }, wrapping = { a->buffer, SIZE_MAX };

	assert_refused(roce_mr_alloc(a->pd, 0), EINVAL);
	assert_refused(roce_mr_alloc(a->pd, ROCE_MAX_FAST_REG_PAGES + 1), EINVAL);
	assert_int_equal(roce_mr_map(a->mr, &piece, 1, PAGE, 0), -EINVAL);
	assert_int_equal(roce_mr_map(mr, &piece, 0, PAGE, 0), -EINVAL);
	assert_int_equal(roce_mr_map(mr, &piece, 1, 256, 0), -EINVAL);
	assert_int_equal(roce_mr_map(mr, &piece, 1, 1000, 0), -EINVAL);
	assert_int_equal(roce_mr_map(mr, &piece, 1, PAGE, UINT64_MAX - 50), -EINVAL);
	assert_int_equal(roce_mr_map(mr, &wrapping, 1, PAGE, 0), -EINVAL);
}

static void
the_pages_must_have_the_rights(void **state)
{
	struct side *a = &((struct pair *)*state)->a;
	uint8_t *memory =
		mmap(NULL, 3 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct iovec pieces[] = { { memory, PAGE }, { memory + 2 * PAGE, PAGE } };
	struct roce_mr *mr = roce_mr_alloc(a->pd, 2);
	uint32_t key = roce_mr_key(mr);

	/* What lies between the pieces does not matter. */
	assert_int_equal(mprotect(memory + PAGE, PAGE, PROT_NONE), 0);
	assert_int_equal(roce_mr_map(mr, pieces, 2, PAGE, 0), 2);
	assert_int_equal(keys_register(a, key, PAIR_ACCESS), IBV_WC_SUCCESS);
	assert_int_equal(keys_invalidate(a, key), IBV_WC_SUCCESS);

	assert_int_equal(mprotect(memory, PAGE, PROT_READ), 0);
	assert_int_equal(roce_mr_map(mr, pieces, 2, PAGE, 0), 2);
	assert_int_equal(keys_register(a, key, IBV_ACCESS_LOCAL_WRITE), IBV_WC_MW_BIND_ERR);
	assert_int_equal(keys_register(a, key, IBV_ACCESS_REMOTE_READ), IBV_WC_SUCCESS);
	assert_int_equal(keys_invalidate(a, key), IBV_WC_SUCCESS);

	assert_int_equal(munmap(memory + 2 * PAGE, PAGE), 0);
	assert_int_equal(roce_mr_map(mr, pieces, 2, PAGE, 0), -EFAULT);
	munmap(memory, 2 * PAGE);
}

static void
bad_registrations(void **state)
{
	struct side *a = &((struct pair *)*state)->a;
	struct roce_mr *mr = keys_fast_region(a, 0, 100);
	struct roce_mr *foreign = roce_mr_alloc(roce_pd_alloc(a->ctx), 1);
	struct iovec piece = { a->buffer, 100 };
	uint32_t key = roce_mr_key(mr);
	uint32_t bad[] = {
		key ^ 1u << 31,
		a->key,
		roce_pd_local_key(a->pd),
		roce_mr_key(foreign),
		roce_mr_key(roce_mr_alloc(a->pd, 1)),
		roce_mw_key(roce_mw_alloc(a->pd, IBV_MW_TYPE_2)),
	};

	assert_int_equal(roce_mr_map(foreign, &piece, 1, PAGE, 0), 1);
	for (size_t i = 0; i < RTE_DIM(bad); i++)
		assert_int_equal(keys_register(a, bad[i], 0), IBV_WC_MW_BIND_ERR);
	assert_int_equal(keys_register(a, key, IBV_ACCESS_REMOTE_WRITE), IBV_WC_MW_BIND_ERR);
	assert_int_equal(keys_register(a, key, IBV_ACCESS_ON_DEMAND), IBV_WC_MW_BIND_ERR);
	assert_int_equal(keys_register(a, key, IBV_ACCESS_ZERO_BASED), IBV_WC_SUCCESS);
	assert_int_equal(keys_register(a, ibv_inc_rkey(key), PAIR_ACCESS), IBV_WC_MW_BIND_ERR);
	assert_int_equal(roce_mr_map(mr, &piece, 1, PAGE, 0), -EBUSY);
	assert_int_equal(keys_local(a, ROCE_WR_WRITE, key, 0, 100), IBV_WC_SUCCESS);
}

static void
a_key_lives_from_registration_to_invalidation(void **state)
{
	struct pair *p = *state;
	uint32_t key = roce_mr_key(keys_fast_region(&p->b, 0, 100));
	uint64_t addr = (uintptr_t)p->b.buffer + 8;

	keys_expect_remote_denied(&p->a, key, addr, 8);
	for (int remote = 0; remote <= 1; remote++) {
		uint32_t old = key;

		key = ibv_inc_rkey(old);
		assert_int_equal(keys_register(&p->b, key, PAIR_ACCESS), IBV_WC_SUCCESS);
		keys_expect_remote_denied(&p->a, old, addr, 8);
		assert_int_not_equal(keys_invalidate(&p->b, old), IBV_WC_SUCCESS);
		assert_false(keys_send_invalidate(&p->a, old));
		assert_int_equal(keys_remote(&p->a, ROCE_WR_WRITE, key, addr, 8), IBV_WC_SUCCESS);
		assert_true(remote ? keys_send_invalidate(&p->a, key)
				   : keys_invalidate(&p->b, key) == IBV_WC_SUCCESS);
		keys_expect_remote_denied(&p->a, key, addr, 8);
		keys_expect_local_denied(&p->b, key, addr, 8);
		assert_false(keys_send_invalidate(&p->a, key));
		assert_int_equal(keys_invalidate(&p->b, key), IBV_WC_SUCCESS);
	}
}

static void
keys_that_cannot_be_invalidated(void **state)
{
	struct pair *p = *state;
	uint32_t fixed[] = { p->b.key, roce_pd_local_key(p->b.pd),
			     roce_mr_key(roce_mr_alloc_null(p->b.pd)), 0 };
	uint32_t local_only = roce_mr_key(keys_fast_region(&p->b, 0, 100));
	struct side c, d;

	sides_create(p->net, &(struct pair_conf){ 0 }, &c, 0, &d, 1);
	keys_reconnect(&c);
	fixed[3] = roce_mr_key(keys_fast_region(&d, 0, 100));
	assert_int_equal(keys_register(&d, fixed[3], PAIR_ACCESS), IBV_WC_SUCCESS);
	for (size_t i = 0; i < RTE_DIM(fixed); i++) {
		assert_int_not_equal(keys_invalidate(&p->b, fixed[i]), IBV_WC_SUCCESS);
		assert_false(keys_send_invalidate(&p->a, fixed[i]));
		assert_true(keys_query(&p->b, fixed[i]).valid);
	}
	assert_int_equal(keys_register(&p->b, local_only, IBV_ACCESS_LOCAL_WRITE), IBV_WC_SUCCESS);
	assert_false(keys_send_invalidate(&p->a, local_only));
	assert_true(keys_query(&p->b, local_only).valid);
	side_free(&c);
	side_free(&d);
}

static void
read_with_invalidate(void **state)
{
	struct pair *p = *state;
	struct iovec pieces[3];
	uint32_t key = register_scattered(&p->a, pieces);
	uint8_t *before = keys_copy_buffer(&p->a);

	p->net->faults =
		(struct vnet_faults){ .drop = 150, .duplicate = 150, .spare_control = true };
	assert_int_equal(keys_local(&p->a, ROCE_WR_READ_INV, key, IOVA, SCATTERED), IBV_WC_SUCCESS);
	p->net->faults = (struct vnet_faults){ 0 };
	expect_scattered(&p->a, pieces, p->b.buffer, before);
	keys_expect_local_denied(&p->a, key, IOVA, 8);
	assert_int_not_equal(
		keys_local(&p->a, ROCE_WR_READ_INV, p->a.key, (uintptr_t)p->a.buffer, 8),
		IBV_WC_SUCCESS);
	assert_true(keys_query(&p->a, p->a.key).valid);
}

/* Sent again after a loss, no request may run twice, or find its key already gone. */
static void
register_use_invalidate_in_one_burst_under_loss(void **state)
{
	struct pair *p = *state;
	uint32_t ours = roce_mr_key(keys_fast_region(&p->a, 0, 5000));
	uint32_t theirs = roce_mr_key(keys_fast_region(&p->b, 0, 5000));

	p->net->faults =
		(struct vnet_faults){ .drop = 100, .duplicate = 100, .spare_control = true };
	for (int round = 0; round < 300; round++) {
		struct ibv_sge sge = { (uintptr_t)p->a.buffer, 5000, ours = ibv_inc_rkey(ours) };
		struct roce_send_wr wr[] = {
			{ .opcode = ROCE_WR_REG_MR, .reg = { ours, 0 } },
			{ .opcode = ROCE_WR_SEND_INV,
			  .sg_list = &sge,
			  .num_sge = 1,
			  .invalidate_rkey = theirs = ibv_inc_rkey(theirs) },
			{ .opcode = ROCE_WR_LOCAL_INV,
			  .invalidate_rkey = ours,
			  .flags = IBV_SEND_SIGNALED },
		};

		memset(p->a.buffer, round, 5000);
		assert_int_equal(keys_register(&p->b, theirs, PAIR_ACCESS), IBV_WC_SUCCESS);
		side_recv(&p->b, 0, 5000);
		assert_int_equal(roce_post_send(p->a.qp, wr, RTE_DIM(wr)), RTE_DIM(wr));
		assert_int_equal(side_expect(&p->a, IBV_WC_SUCCESS).opcode, IBV_WC_LOCAL_INV);
		assert_int_equal(side_expect(&p->b, IBV_WC_SUCCESS).invalidated_rkey, theirs);
		assert_memory_equal(p->a.buffer, p->b.buffer, 5000);
		assert_false(keys_query(&p->a, ours).valid || keys_query(&p->b, theirs).valid);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		keys_test(a_page_list_is_one_range_in_every_role),
		keys_test(atomics_and_windows_on_a_page_list),
		keys_test(an_atomic_across_pieces_is_refused),
		keys_test(mapping_stops_at_a_gap_or_when_full),
		keys_test(bad_arguments),
		keys_test(the_pages_must_have_the_rights),
		keys_test(bad_registrations),
		keys_test(a_key_lives_from_registration_to_invalidation),
		keys_test(keys_that_cannot_be_invalidated),
		keys_test(read_with_invalidate),
		keys_test(register_use_invalidate_in_one_burst_under_loss),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
