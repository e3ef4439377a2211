/* SPDX-License-Identifier: BSD-3-Clause */
#include "fuzz/memory.h"

#include <sanitizer/asan_interface.h>
#include <stdlib.h>

#include "support/pair.h"

#define GUARD_SIZE 512
#define BLOCK_SIZE (AREA_SIZE + 2 * GUARD_SIZE)
#define PAGE_SIZE 512
#define FILLER 0x5a
#define REMOTE_RIGHTS (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC)
#define SIGNED_BLOCKS 8

static uint8_t *
bytes_of(const struct area *area)
{
	return area->block + GUARD_SIZE;
}

static void
expose(struct area *area)
{
	size_t margin = area->mw != NULL ? AREA_SIZE / 4 : 0;

	ASAN_UNPOISON_MEMORY_REGION(bytes_of(area) + margin, AREA_SIZE - 2 * margin);
}

static void
register_area(struct area *area, struct roce_pd *pd, unsigned int access)
{
	area->mr = roce_mr_reg(pd, bytes_of(area), AREA_SIZE, access);
	assert_non_null(area->mr);
}

/* Its pages are out of order. */
static void
map_pages(struct area *area, struct roce_pd *pd)
{
	const struct iovec pieces[] = { { bytes_of(area) + AREA_SIZE / 2, AREA_SIZE / 2 },
					{ bytes_of(area), AREA_SIZE / 2 } };

	area->mr = roce_mr_alloc(pd, AREA_SIZE / PAGE_SIZE);
	assert_non_null(area->mr);
	assert_int_equal(roce_mr_map(area->mr, pieces, 2, PAGE_SIZE, area->iova), 2);
}

static void
map_signed(struct area *area, struct roce_pd *pd)
{
	const struct iovec data = { bytes_of(area), SIGNED_BLOCKS * (size_t)PAGE_SIZE };
	const struct roce_sig_conf conf = {
		.data = &data, .nb_data = 1, .iova = area->iova, .wire.type = ROCE_SIG_CRC32C
	};

	area->mr = roce_sig_alloc(pd, 1);
	assert_non_null(area->mr);
	assert_int_equal(roce_sig_map(area->mr, &conf), 0);
}

static void
make_area(struct memory *memory, struct area *area, enum area_kind kind)
{
	area->block = aligned_alloc(PAGE_SIZE, BLOCK_SIZE);
	assert_non_null(area->block);
	memset(area->block, FILLER, BLOCK_SIZE);
	area->iova = (uintptr_t)bytes_of(area);
	area->exposed = kind == AREA_OPEN;
	if (kind == AREA_OPEN || kind == AREA_FOREIGN) {
		register_area(area, kind == AREA_OPEN ? memory->pd : memory->other_pd, PAIR_ACCESS);
	} else if (kind == AREA_READABLE) {
		register_area(area, memory->pd, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ);
	} else if (kind == AREA_FAST_REG) {
		map_pages(area, memory->pd);
	} else if (kind == AREA_SIGNATURE) {
		map_signed(area, memory->pd);
	} else if (kind != AREA_LOCAL_KEY) {
		register_area(area, memory->pd, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND);
	}
	area->key = area->mr != NULL ? roce_mr_key(area->mr) : roce_pd_local_key(memory->pd);
	if (kind == AREA_WINDOW_1 || kind == AREA_WINDOW_2) {
		area->mw = roce_mw_alloc(memory->pd,
					 kind == AREA_WINDOW_1 ? IBV_MW_TYPE_1 : IBV_MW_TYPE_2);
		assert_non_null(area->mw);
		area->key = roce_mw_key(area->mw);
		area->iova += AREA_SIZE / 4;
	}
	ASAN_POISON_MEMORY_REGION(area->block, BLOCK_SIZE);
	if (kind == AREA_OPEN || kind == AREA_READABLE)
		expose(area);
}

static void
expect_filler(const uint8_t *bytes, size_t size)
{
	assert_true(bytes[0] == FILLER && memcmp(bytes, bytes + 1, size - 1) == 0);
}

static void
free_area(struct area *area)
{
	size_t fixed = GUARD_SIZE + (area->mw != NULL ? AREA_SIZE / 4 : 0);

	if (area->block == NULL)
		return;
	if (area->mw != NULL)
		roce_mw_free(area->mw);
	if (area->mr != NULL)
		assert_int_equal(roce_mr_dereg(area->mr), 0);
	ASAN_UNPOISON_MEMORY_REGION(area->block, BLOCK_SIZE);
	expect_filler(area->block, area->exposed ? fixed : BLOCK_SIZE);
	expect_filler(area->block + BLOCK_SIZE - fixed, fixed);
	free(area->block);
	*area = (struct area){ 0 };
}

void
memory_open(struct memory *memory, struct roce_ctx *ctx)
{
	*memory = (struct memory){ roce_ctx_dev(ctx), roce_pd_alloc(ctx), roce_pd_alloc(ctx),
				   .areas[AREA_GONE].key = 0 };
	assert_non_null(memory->pd);
	assert_non_null(memory->other_pd);
}

void
memory_close(struct memory *memory)
{
	for (unsigned int kind = 0; kind < NB_AREAS; kind++)
		free_area(&memory->areas[kind]);
	assert_int_equal(roce_pd_free(memory->pd), 0);
	assert_int_equal(roce_pd_free(memory->other_pd), 0);
}

struct area *
memory_area(struct memory *memory, unsigned int kind)
{
	struct area *area = &PICK(memory->areas, kind);

	if (area->block == NULL && kind % NB_AREAS != AREA_GONE)
		make_area(memory, area, kind % NB_AREAS);
	return area;
}

void
memory_revoke(struct memory *memory)
{
	struct area *area = memory_area(memory, AREA_OPEN);

	memory->areas[AREA_GONE] = (struct area){ .iova = area->iova, .key = area->key };
	free_area(area);
}

struct area *
memory_grant(struct memory *memory, unsigned int choice, struct roce_send_wr *wr)
{
	static const enum area_kind kinds[] = { AREA_WINDOW_1, AREA_WINDOW_2, AREA_FAST_REG,
						AREA_SIGNATURE };
	struct area *area = memory_area(memory, PICK(kinds, choice));
	bool writable = choice / RTE_DIM(kinds) % 2 == 0;
	unsigned int access = writable ? REMOTE_RIGHTS : IBV_ACCESS_REMOTE_READ;

	area->key = ibv_inc_rkey(area->key);
	if (area->mw != NULL) {
		wr->opcode = ROCE_WR_BIND_MW;
		wr->bind = (struct roce_bind){ area->iova, AREA_SIZE / 2, area->key,
					       roce_mr_key(area->mr), access };
	} else {
		if (PICK(kinds, choice) == AREA_SIGNATURE)
			access &= ~IBV_ACCESS_REMOTE_ATOMIC;
		wr->opcode = ROCE_WR_REG_MR;
		wr->reg = (struct roce_reg){ area->key,
					     access | (writable ? IBV_ACCESS_LOCAL_WRITE : 0) };
	}
	area->exposed |= writable;
	area->nb_granting++;
	expose(area);
	return area;
}

void
memory_review(struct memory *memory)
{
	for (enum area_kind kind = AREA_WINDOW_1; kind <= AREA_SIGNATURE; kind++) {
		struct area *area = &memory->areas[kind];
		struct roce_key_attr attr;
		uint32_t key;

		if (area->block == NULL || area->nb_granting != 0)
			continue;
		key = area->mw != NULL ? roce_mw_key(area->mw) : roce_mr_key(area->mr);
		assert_int_equal(roce_key_query(memory->dev, key, &attr), 0);
		if (!attr.valid)
			ASAN_POISON_MEMORY_REGION(area->block, BLOCK_SIZE);
	}
}
