/* SPDX-License-Identifier: BSD-3-Clause */
/* Memory windows. Side b owns them, and side a uses them. */

#include "support/keys.h"

#define OFFSET 4096
#define LENGTH 3000
#define REMOTE_ALL (IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)

/* A good request for the window's next tag. */
static struct roce_bind
next_bind(const struct side *side, const struct roce_mw *mw)
{
	return (struct roce_bind){
		.addr = (uintptr_t)side->buffer + OFFSET,
		.length = LENGTH,
		.window_key = ibv_inc_rkey(roce_mw_key(mw)),
		.region_key = side->key,
		.access = REMOTE_ALL,
	};
}

static struct roce_bind
bind_window(struct side *side, const struct roce_mw *mw)
{
	struct roce_bind bind = next_bind(side, mw);

	assert_int_equal(keys_bind(side, bind), IBV_WC_SUCCESS);
	assert_int_equal(roce_mw_key(mw), bind.window_key);
	return bind;
}

static void
expect_readable(struct side *side, uint32_t key, uint64_t addr)
{
	side->buffer[0] = ~side->peer->buffer[OFFSET];
	assert_int_equal(keys_remote(side, ROCE_WR_READ, key, addr, LENGTH), IBV_WC_SUCCESS);
	assert_memory_equal(side->buffer, side->peer->buffer + OFFSET, LENGTH);
}

/* Makes `a` and `b` copies of the pair's sides with QPs of their own. */
static void
connect_second_qps(const struct pair *p, struct side *a, struct side *b)
{
	*a = p->a;
	*b = p->b;
	a->peer = b;
	b->peer = a;
	a->qp = roce_qp_create(a->pd, &(struct roce_qp_conf){ .send_cq = a->cq });
	b->qp = roce_qp_create(b->pd, &(struct roce_qp_conf){ .send_cq = b->cq });
	a->attr.dest_qp_num = roce_qp_num(b->qp);
	b->attr.dest_qp_num = roce_qp_num(a->qp);
	keys_reconnect(a);
}

static void
a_window_grants_its_range_and_rights_only(void **state)
{
	struct pair *p = *state;
	struct side a, b;

	connect_second_qps(p, &a, &b);
	for (enum ibv_mw_type type = IBV_MW_TYPE_1; type <= IBV_MW_TYPE_2; type++) {
		struct roce_mw *mw = roce_mw_alloc(b.pd, type);
		struct roce_bind bind = next_bind(&b, mw);
		const struct {
			enum roce_wr_opcode opcode;
			uint64_t addr;
		} denied[] = {
			{ ROCE_WR_READ, bind.addr - 1 },
			{ ROCE_WR_READ, bind.addr + LENGTH - 7 },
			{ ROCE_WR_WRITE, bind.addr },
			{ ROCE_WR_FETCH_ADD, bind.addr },
		};

		keys_expect_remote_denied(&a, roce_mw_key(mw), bind.addr, 8);
		bind.access = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_LOCAL_WRITE;
		for (size_t i = 0; i < RTE_DIM(denied); i++) {
			assert_int_equal(keys_bind(&b, bind), IBV_WC_SUCCESS);
			expect_readable(&a, bind.window_key, bind.addr);
			assert_int_equal(keys_remote(&a, denied[i].opcode, bind.window_key,
						     denied[i].addr, 8),
					 IBV_WC_REM_ACCESS_ERR);
		}
		/* A window is never an lkey. */
		for (int read = 0; read <= 1; read++) {
			assert_int_equal(keys_bind(&b, bind), IBV_WC_SUCCESS);
			assert_int_equal(keys_local(&b, read ? ROCE_WR_READ : ROCE_WR_WRITE,
						    bind.window_key, bind.addr, 8),
					 IBV_WC_LOC_PROT_ERR);
		}
	}
}

static void
a_window_adds_rights_and_holds_its_region(void **state)
{
	struct pair *p = *state;

	for (enum ibv_mw_type type = IBV_MW_TYPE_1; type <= IBV_MW_TYPE_2; type++) {
		struct roce_mr *mr = roce_mr_reg(p->b.pd, p->b.buffer, p->b.size,
						 IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND);
		struct roce_mw *mw = roce_mw_alloc(p->b.pd, type);
		struct roce_bind bind = next_bind(&p->b, mw);

		bind.region_key = roce_mr_key(mr);
		assert_int_equal(keys_bind(&p->b, bind), IBV_WC_SUCCESS);
		assert_int_equal(
			keys_remote(&p->a, ROCE_WR_FETCH_ADD, bind.window_key, bind.addr, 8),
			IBV_WC_SUCCESS);
		assert_int_equal(
			keys_remote(&p->a, ROCE_WR_WRITE, bind.window_key, bind.addr, LENGTH),
			IBV_WC_SUCCESS);
		assert_memory_equal(p->a.buffer, p->b.buffer + OFFSET, LENGTH);
		assert_int_equal(roce_mr_dereg(mr), -EBUSY);
		assert_int_equal(roce_mr_rereg(mr, IBV_REREG_MR_CHANGE_PD, p->b.pd, NULL), -EBUSY);
		roce_mw_free(mw);
		keys_expect_remote_denied(&p->a, bind.window_key, bind.addr, 8);
		assert_int_equal(roce_mr_dereg(mr), 0);
	}
}

static void
bad_binds(void **state)
{
	struct side *b = &((struct pair *)*state)->b;
	struct roce_pd *other = roce_pd_alloc(b->ctx);
	uint32_t regions[] = {
		b->key + 1,
		roce_mr_key(roce_mr_reg(b->pd, b->buffer, b->size, KEYS_READ_WRITE)),
		roce_mr_key(roce_mr_reg(b->pd, b->buffer, b->size, IBV_ACCESS_MW_BIND)),
		roce_mr_key(roce_mr_reg(other, b->buffer, b->size, PAIR_ACCESS)),
		roce_mr_key(roce_mr_alloc_null(b->pd)),
		roce_mr_key(keys_fast_region(b, 0, b->size)),
		roce_pd_local_key(b->pd),
		bind_window(b, roce_mw_alloc(b->pd, IBV_MW_TYPE_1)).window_key,
	};

	assert_refused(roce_mw_alloc(b->pd, 3), EINVAL);
	for (enum ibv_mw_type type = IBV_MW_TYPE_1; type <= IBV_MW_TYPE_2; type++) {
		struct roce_mw *mw = roce_mw_alloc(b->pd, type);
		uint32_t key = roce_mw_key(mw);
		struct roce_bind bad[RTE_DIM(regions) + 9], *next = bad;

		for (size_t i = 0; i < RTE_DIM(bad); i++)
			bad[i] = next_bind(b, mw);
		for (size_t i = 0; i < RTE_DIM(regions); i++)
			next++->region_key = regions[i];
		next++->window_key = b->key;
		next++->window_key ^= 1u << 31;
		next++->window_key = roce_mw_key(roce_mw_alloc(other, type));
		next++->addr = (uintptr_t)b->buffer - 1;
		next++->length = b->size - OFFSET + 1;
		next++->length = UINT64_MAX;
		next++->access = 1u << 15;
		next->addr = 0;
		next++->region_key = roce_mr_key(roce_mr_reg(b->pd, b->buffer, b->size,
							     PAIR_ACCESS | IBV_ACCESS_ZERO_BASED));
		if (type == IBV_MW_TYPE_1)
			next->access |= IBV_ACCESS_ZERO_BASED;
		else
			next->length = 0;
		for (size_t i = 0; i < RTE_DIM(bad); i++) {
			assert_int_equal(keys_bind(b, bad[i]), IBV_WC_MW_BIND_ERR);
			assert_false(keys_query(b, key).valid);
		}
		bind_window(b, mw);
	}
}

static void
type_1_serves_the_domain_until_it_is_bound_again(void **state)
{
	struct pair *p = *state;
	struct roce_mw *mw = roce_mw_alloc(p->b.pd, IBV_MW_TYPE_1);
	struct roce_bind first, second, empty;
	struct side a, b;

	connect_second_qps(p, &a, &b);
	first = bind_window(&b, mw);
	assert_int_equal(roce_qp_destroy(b.qp), 0);
	expect_readable(&p->a, first.window_key, first.addr);
	second = bind_window(&p->b, mw);
	keys_expect_remote_denied(&p->a, first.window_key, first.addr, 8);
	assert_int_not_equal(keys_invalidate(&p->b, second.window_key), IBV_WC_SUCCESS);
	assert_false(keys_send_invalidate(&p->a, second.window_key));
	expect_readable(&p->a, second.window_key, second.addr);

	empty = (struct roce_bind){ .window_key = ibv_inc_rkey(second.window_key) };
	assert_int_equal(keys_bind(&p->b, empty), IBV_WC_SUCCESS);
	keys_expect_remote_denied(&p->a, second.window_key, second.addr, 8);
	keys_expect_remote_denied(&p->a, empty.window_key, second.addr, 8);
	assert_int_equal(roce_mr_dereg(p->b.mr), 0);
}

static void
type_2_belongs_to_its_qp(void **state)
{
	struct pair *p = *state;
	struct roce_mw *mw = roce_mw_alloc(p->b.pd, IBV_MW_TYPE_2);
	struct roce_bind bind = bind_window(&p->b, mw);
	struct side a, b;

	connect_second_qps(p, &a, &b);
	keys_expect_remote_denied(&a, bind.window_key, bind.addr, 8);
	assert_int_equal(keys_bind(&b, next_bind(&b, mw)), IBV_WC_MW_BIND_ERR);
	assert_int_not_equal(keys_invalidate(&b, bind.window_key), IBV_WC_SUCCESS);
	assert_false(keys_send_invalidate(&a, bind.window_key));
	expect_readable(&p->a, bind.window_key, bind.addr);
	assert_int_equal(keys_bind(&p->b, next_bind(&b, mw)), IBV_WC_MW_BIND_ERR);
}

static void
type_2_is_invalidated_from_either_end(void **state)
{
	struct pair *p = *state;
	struct roce_mw *mw = roce_mw_alloc(p->b.pd, IBV_MW_TYPE_2);
	struct roce_bind bind = bind_window(&p->b, mw);

	assert_int_equal(keys_invalidate(&p->b, bind.window_key), IBV_WC_SUCCESS);
	assert_int_equal(keys_invalidate(&p->b, bind.window_key), IBV_WC_SUCCESS);
	keys_expect_remote_denied(&p->a, bind.window_key, bind.addr, 8);
	bind = bind_window(&p->b, mw);
	assert_true(keys_send_invalidate(&p->a, bind.window_key));
	keys_expect_remote_denied(&p->a, bind.window_key, bind.addr, 8);
	bind_window(&p->b, mw);
	assert_false(keys_send_invalidate(&p->a, bind.window_key));
}

static void
type_2_may_be_zero_based(void **state)
{
	struct pair *p = *state;
	struct roce_bind bind = next_bind(&p->b, roce_mw_alloc(p->b.pd, IBV_MW_TYPE_2));
	struct roce_key_attr attr;

	bind.access |= IBV_ACCESS_ZERO_BASED;
	assert_int_equal(keys_bind(&p->b, bind), IBV_WC_SUCCESS);
	attr = keys_query(&p->b, bind.window_key);
	assert_true(attr.valid && attr.kind == ROCE_KEY_WINDOW_2 && attr.pd == p->b.pd);
	assert_true(attr.iova == 0 && attr.length == LENGTH && attr.access == bind.access);
	expect_readable(&p->a, bind.window_key, 0);
	keys_expect_remote_denied(&p->a, bind.window_key, bind.addr, 8);
}

static void
a_qp_takes_only_its_own_windows_with_it(void **state)
{
	struct pair *p = *state;
	uint32_t kept = bind_window(&p->b, roce_mw_alloc(p->b.pd, IBV_MW_TYPE_2)).window_key;
	uint32_t keys[3];
	struct side a, b;

	connect_second_qps(p, &a, &b);
	for (int destroy = 0; destroy <= 1; destroy++) {
		for (size_t i = 0; i < RTE_DIM(keys); i++)
			keys[i] = bind_window(&b, roce_mw_alloc(b.pd, IBV_MW_TYPE_2)).window_key;
		if (destroy)
			assert_int_equal(roce_qp_destroy(b.qp), 0);
		else
			keys_reconnect(&b);
		for (size_t i = 0; i < RTE_DIM(keys); i++)
			assert_false(keys_query(&b, keys[i]).valid);
		assert_true(keys_query(&b, kept).valid);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		keys_test(a_window_grants_its_range_and_rights_only),
		keys_test(a_window_adds_rights_and_holds_its_region),
		keys_test(bad_binds),
		keys_test(type_1_serves_the_domain_until_it_is_bound_again),
		keys_test(type_2_belongs_to_its_qp),
		keys_test(type_2_is_invalidated_from_either_end),
		keys_test(type_2_may_be_zero_based),
		keys_test(a_qp_takes_only_its_own_windows_with_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
