/* SPDX-License-Identifier: BSD-3-Clause */
/* Protection domains and plain regions. */

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/eal.h"
#include "support/keys.h"

#define PAGE ((size_t)4096)
#define GIB ((size_t)1 << 30)

static uint8_t *
map_anonymous(size_t length)
{
	void *memory = mmap(NULL, length, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	assert_ptr_not_equal(memory, MAP_FAILED);
	return memory;
}

static void
expect_registers(struct roce_pd *pd, void *addr, size_t length, unsigned int access)
{
	struct roce_mr *mr = roce_mr_reg(pd, addr, length, access);

	assert_non_null(mr);
	assert_int_equal(roce_mr_dereg(mr), 0);
}

static void
access_flags(void **state)
{
	struct side *a = &((struct pair *)*state)->a;
	unsigned int hints = IBV_ACCESS_RELAXED_ORDERING | IBV_ACCESS_HUGETLB | 1u << 29;
	struct roce_mr *mr = roce_mr_reg(a->pd, a->buffer, 8, IBV_ACCESS_REMOTE_READ | hints);

	assert_int_equal(keys_query(a, roce_mr_key(mr)).access, IBV_ACCESS_REMOTE_READ);
	assert_refused(roce_mr_reg(a->pd, a->buffer, 8, IBV_ACCESS_REMOTE_WRITE), EINVAL);
	assert_refused(roce_mr_reg(a->pd, a->buffer, 8, IBV_ACCESS_REMOTE_ATOMIC), EINVAL);
	assert_refused(roce_mr_reg(a->pd, a->buffer, 8, IBV_ACCESS_ON_DEMAND), EOPNOTSUPP);
	assert_refused(roce_mr_reg(a->pd, a->buffer, 8, 1u << 8), EOPNOTSUPP);
	assert_refused(roce_mr_reg(a->pd, a->buffer, 8, 1u << 15), EINVAL);
	assert_refused(roce_mr_reg(a->pd, a->buffer, 8, 1u << 31), EINVAL);
}

static void
ranges(void **state)
{
	struct side *a = &((struct pair *)*state)->a;
	struct roce_mr_conf conf = { .addr = a->buffer, .length = 16, .iova = UINT64_MAX - 8 };

	assert_refused(roce_mr_create(a->pd, &conf), EINVAL);
	conf.iova = UINT64_MAX - 16;
	assert_non_null(roce_mr_create(a->pd, &conf));
	assert_refused(roce_mr_reg(a->pd, a->buffer, SIZE_MAX, IBV_ACCESS_ZERO_BASED), EINVAL);
	assert_refused(roce_mr_reg(a->pd, NULL, 1, 0), EFAULT);
	assert_refused(roce_mr_reg(a->pd, (void *)(UINTPTR_MAX - 16), 8, 0), EFAULT);
	expect_registers(a->pd, NULL, 0, PAIR_ACCESS);
}

/* Small and large ranges are probed in different ways. */
static void
one_bad_page_refuses_the_range(void **state)
{
	struct roce_pd *pd = ((struct pair *)*state)->a.pd;
	const size_t sizes[] = { 4 * PAGE, GIB };

	for (size_t i = 0; i < RTE_DIM(sizes) * 3; i++) {
		size_t size = sizes[i / 3];
		size_t places[] = { 0, size / 2, size - PAGE };
		uint8_t *memory = map_anonymous(size), *page = memory + places[i % 3];

		expect_registers(pd, memory + 1, size - 2, PAIR_ACCESS);
		assert_int_equal(mprotect(page, PAGE, PROT_READ), 0);
		expect_registers(pd, memory + 1, size - 2, IBV_ACCESS_REMOTE_READ);
		assert_refused(roce_mr_reg(pd, memory, size, IBV_ACCESS_LOCAL_WRITE), EFAULT);
		assert_refused(roce_mr_reg(pd, memory, size, IBV_ACCESS_MW_BIND), EFAULT);
		assert_int_equal(mprotect(page, PAGE, PROT_NONE), 0);
		assert_refused(roce_mr_reg(pd, memory, size, 0), EFAULT);
		assert_int_equal(munmap(page, PAGE), 0);
		assert_refused(roce_mr_reg(pd, memory, size, 0), EFAULT);
		munmap(memory, size);
	}
}

static void
a_mapping_beyond_its_file_is_refused(void **state)
{
	struct roce_pd *pd = ((struct pair *)*state)->a.pd;
	int file = memfd_create("short", 0);
	void *memory = mmap(NULL, GIB, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

	if (madvise(memory, PAGE, MADV_POPULATE_READ) == 0) {
		print_message("SKIP: madvise() is ignored, as under qemu-user\n");
		skip();
	}
	assert_int_equal(ftruncate(file, PAGE), 0);
	expect_registers(pd, memory, PAGE, PAIR_ACCESS);
	assert_refused(roce_mr_reg(pd, memory, PAGE + 1, PAIR_ACCESS), EFAULT);
	assert_refused(roce_mr_reg(pd, memory, GIB, PAIR_ACCESS), EFAULT);
	munmap(memory, GIB);
	close(file);
}

static void
a_large_region_is_not_populated(void **state)
{
	static unsigned char resident[GIB / PAGE];
	uint8_t *memory = map_anonymous(GIB);
	size_t count = 0;

	madvise(memory, GIB, MADV_NOHUGEPAGE);
	expect_registers(((struct pair *)*state)->a.pd, memory, GIB, PAIR_ACCESS);
	assert_int_equal(mincore(memory, GIB, resident), 0);
	for (size_t i = 0; i < RTE_DIM(resident); i++)
		count += resident[i] & 1;
	assert_in_range(count, 0, 1);
	munmap(memory, GIB);
}

static void
keys_are_random_unless_chosen(void **state)
{
	struct side *a = &((struct pair *)*state)->a;
	struct roce_mr_conf conf = { .addr = a->buffer, .length = 8, .key = 0x1234 };
	struct roce_mr *mr = roce_mr_create(a->pd, &conf);
	uint32_t ones = 0, zeros = 0;
	struct roce_key_attr attr;

	assert_int_equal(roce_mr_key(mr), 0x1234);
	conf.key = 0x1235;
	assert_refused(roce_mr_create(a->pd, &conf), EEXIST);
	assert_int_equal(roce_key_query(a->dev, 0x1235, &attr), -ENOENT);
	assert_int_equal(roce_key_query(a->dev, 0x80001234, &attr), -ENOENT);
	assert_int_equal(roce_mr_dereg(mr), 0);
	assert_int_equal(roce_key_query(a->dev, 0x1234, &attr), -ENOENT);
	assert_non_null(roce_mr_create(a->pd, &conf));
	for (int i = 0; i < 64; i++) {
		uint32_t key = roce_mr_key(roce_mr_reg(a->pd, a->buffer, 8, 0));

		ones |= key;
		zeros |= ~key;
	}
	assert_int_equal(ones & zeros, UINT32_MAX);
}

TEST(limits_and_closing)
{
	struct vnet_conf conf = { .limits = { .max_pd = 1, .max_mr = 3, .max_mw = 1 } };
	struct vnet *net = vnet_open(&conf);
	struct roce_dev_attr attr;

	for (int round = 0; round < 50; round++) {
		struct roce_ctx *ctx = roce_ctx_open(net->node[0].dev);
		struct roce_pd *pd = roce_pd_alloc(ctx);

		assert_non_null(roce_mr_alloc_null(pd));
		assert_int_equal(roce_pd_free(pd), -EBUSY);
		assert_non_null(roce_mr_alloc(pd, 4));
		assert_non_null(roce_sig_alloc(pd, 4));
		assert_non_null(roce_mw_alloc(pd, IBV_MW_TYPE_1));
		assert_refused(roce_pd_alloc(ctx), ENOSPC);
		assert_refused(roce_mr_reg(pd, &attr, sizeof(attr), 0), ENOSPC);
		assert_refused(roce_sig_alloc(pd, 4), ENOSPC);
		assert_refused(roce_mw_alloc(pd, IBV_MW_TYPE_2), ENOSPC);
		roce_ctx_close(ctx);
	}
	roce_dev_query(net->node[0].dev, &attr);
	assert_int_equal(attr.in_use.max_pd + attr.in_use.max_mr + attr.in_use.max_mw, 0);
	vnet_close(net);
}

static void
iova_and_zero_based(void **state)
{
	struct pair *p = *state;
	struct roce_mr_conf conf = {
		.addr = p->b.buffer + 1000, .length = 5000, .iova = 77, .access = KEYS_READ_WRITE
	};
	uint32_t at_77 = roce_mr_key(roce_mr_create(p->b.pd, &conf)), at_0;

	conf.access |= IBV_ACCESS_ZERO_BASED;
	at_0 = roce_mr_key(roce_mr_create(p->b.pd, &conf));
	keys_expect_remote_denied(&p->a, at_77, (uintptr_t)conf.addr, 8);
	keys_expect_remote_denied(&p->a, at_77, 76, 2);
	keys_expect_remote_denied(&p->a, at_0, 5000, 8);
	assert_int_equal(keys_remote(&p->a, ROCE_WR_READ, at_0, 10, 4990), IBV_WC_SUCCESS);
	assert_memory_equal(p->a.buffer, p->b.buffer + 1010, 4990);
	assert_int_equal(keys_remote(&p->a, ROCE_WR_WRITE, at_77, 77, 5000), IBV_WC_SUCCESS);
	assert_memory_equal(p->a.buffer, p->b.buffer + 1000, 5000);
	assert_int_equal(keys_local(&p->b, ROCE_WR_WRITE, at_77, 177, 300), IBV_WC_SUCCESS);
	assert_memory_equal(p->a.buffer, p->b.buffer + 1100, 300);
}

static void
local_key(void **state)
{
	struct pair *p = *state;
	uint32_t key = roce_pd_local_key(p->a.pd);
	uint8_t memory[3000] = { 0 };

	assert_int_equal(keys_query(&p->a, key).kind, ROCE_KEY_LOCAL);
	keys_expect_remote_denied(&p->b, key, (uintptr_t)p->a.buffer, 8);
	keys_expect_local_denied(&p->a, key, UINT64_MAX - 3, 8);
	keys_expect_local_denied(&p->a, roce_pd_local_key(roce_pd_alloc(p->a.ctx)),
				 (uintptr_t)memory, 8);
	assert_int_equal(keys_local(&p->a, ROCE_WR_READ, key, (uintptr_t)memory, sizeof(memory)),
			 IBV_WC_SUCCESS);
	assert_memory_equal(memory, p->b.buffer, sizeof(memory));
}

static void
null_region(void **state)
{
	static const uint8_t zeros[3000];
	struct pair *p = *state;
	uint32_t key = roce_mr_key(roce_mr_alloc_null(p->a.pd));
	struct ibv_sge skip_then_keep[] = { { 0, 1500, key }, side_sge(&p->a, 0, 100) };

	keys_expect_remote_denied(&p->b, key, 0, 8);
	side_recv_sges(&p->a, skip_then_keep, 2);
	assert_int_equal(keys_run(&p->b, side_wr(&p->b, ROCE_WR_SEND, 0, 1600)), IBV_WC_SUCCESS);
	assert_int_equal(side_expect(&p->a, IBV_WC_SUCCESS).byte_len, 1600);
	assert_memory_equal(p->a.buffer, p->b.buffer + 1500, 100);
	assert_int_equal(keys_local(&p->a, ROCE_WR_READ, key, 8, 3000), IBV_WC_SUCCESS);
	assert_int_equal(keys_local(&p->a, ROCE_WR_FETCH_ADD, key, 8, 8), IBV_WC_SUCCESS);
	assert_int_equal(keys_local(&p->a, ROCE_WR_WRITE, key, 8, 3000), IBV_WC_SUCCESS);
	assert_memory_equal(p->b.buffer, zeros, sizeof(zeros));
}

static void
reregistration(void **state)
{
	struct pair *p = *state;
	struct roce_mr *mr = roce_mr_reg(p->b.pd, p->b.buffer, 100, IBV_ACCESS_REMOTE_READ);
	struct roce_mr_conf conf = {
		.addr = p->b.buffer + 200, .length = 50, .iova = 8, .access = KEYS_READ_WRITE
	};
	struct roce_pd *other = roce_pd_alloc(p->b.ctx);
	uint32_t key = roce_mr_key(mr);

	assert_int_equal(roce_mr_rereg(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, &conf), 0);
	keys_expect_remote_denied(&p->a, key, (uintptr_t)p->b.buffer, 8);
	assert_int_equal(keys_remote(&p->a, ROCE_WR_WRITE, key, 8, 50), IBV_WC_REM_ACCESS_ERR);
	conf.length = 1;
	assert_int_equal(roce_mr_rereg(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, &conf), 0);
	assert_int_equal(keys_remote(&p->a, ROCE_WR_WRITE, key, 8, 50), IBV_WC_SUCCESS);
	assert_memory_equal(p->a.buffer, p->b.buffer + 200, 50);
	assert_int_equal(roce_mr_rereg(mr, IBV_REREG_MR_CHANGE_PD, other, NULL), 0);
	keys_expect_remote_denied(&p->a, key, 8, 8);
	assert_int_equal(roce_pd_free(other), -EBUSY);
	assert_int_equal(roce_mr_rereg(mr, IBV_REREG_MR_CHANGE_PD, p->b.pd, NULL), 0);
	assert_int_equal(roce_pd_free(other), 0);
	assert_int_equal(roce_mr_key(mr), key);
}

static void
failed_reregistration_changes_nothing(void **state)
{
	static const uint8_t constant[64] = { 1 };
	struct side *a = &((struct pair *)*state)->a;
	struct roce_mr *mr = roce_mr_reg(a->pd, (void *)constant, sizeof(constant), 0);
	struct roce_mr_conf conf = { .access = IBV_ACCESS_REMOTE_WRITE };
	struct roce_pd *foreign = roce_pd_alloc(roce_ctx_open(a->dev));

	assert_int_equal(roce_mr_rereg(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, &conf), -EINVAL);
	conf.access = IBV_ACCESS_LOCAL_WRITE;
	assert_int_equal(roce_mr_rereg(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, &conf), -EFAULT);
	assert_int_equal(roce_mr_rereg(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, &conf), -EINVAL);
	conf.length = 8;
	assert_int_equal(roce_mr_rereg(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, &conf), -EFAULT);
	assert_int_equal(roce_mr_rereg(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL), -EINVAL);
	assert_int_equal(roce_mr_rereg(mr, IBV_REREG_MR_CHANGE_PD, foreign, NULL), -EINVAL);
	assert_int_equal(roce_mr_rereg(mr, 0, NULL, &conf), -EINVAL);
	assert_int_equal(roce_mr_rereg(mr, 8, NULL, &conf), -EINVAL);
	assert_int_equal(
		roce_mr_rereg(roce_mr_alloc_null(a->pd), IBV_REREG_MR_CHANGE_PD, a->pd, NULL),
		-EINVAL);
	assert_int_equal(keys_query(a, roce_mr_key(mr)).access, 0);
	assert_int_equal(keys_local(a, ROCE_WR_WRITE, roce_mr_key(mr), (uintptr_t)constant, 64),
			 IBV_WC_SUCCESS);
	assert_memory_equal(a->peer->buffer, constant, 64);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		keys_test(access_flags),
		keys_test(ranges),
		keys_test(one_bad_page_refuses_the_range),
		keys_test(a_mapping_beyond_its_file_is_refused),
		keys_test(a_large_region_is_not_populated),
		keys_test(keys_are_random_unless_chosen),
		cmocka_unit_test(limits_and_closing),
		keys_test(iova_and_zero_based),
		keys_test(local_key),
		keys_test(null_region),
		keys_test(reregistration),
		keys_test(failed_reregistration_changes_nothing),
	};

	test_eal_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
