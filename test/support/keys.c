/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>
#include <string.h>

#include "support/eal.h"
#include "support/keys.h"

int
keys_setup(void **state)
{
	test_eal_init();
	*state = pair_open(NULL);
	return 0;
}

int
keys_teardown(void **state)
{
	pair_close(*state);
	return 0;
}

void
keys_reconnect(struct side *side)
{
	struct side *both[] = { side, side->peer };

	for (size_t i = 0; i < RTE_DIM(both); i++)
		side_set_state(both[i], IBV_QPS_RESET);
	for (size_t i = 0; i < RTE_DIM(both); i++)
		while (!side_is_quiet(both[i]))
			;
	for (size_t i = 0; i < RTE_DIM(both); i++)
		side_connect(both[i], IBV_QPS_RTS);
}

enum ibv_wc_status
keys_run(struct side *side, struct roce_send_wr wr)
{
	enum ibv_wc_status status;

	wr.flags |= IBV_SEND_SIGNALED;
	side_post(side, wr);
	status = vnet_wait_wc(side->net, side->cq).wc.status;
	if (status != IBV_WC_SUCCESS)
		keys_reconnect(side);
	return status;
}

enum ibv_wc_status
keys_register(struct side *side, uint32_t key, unsigned int access)
{
	return keys_run(side,
			(struct roce_send_wr){ .opcode = ROCE_WR_REG_MR, .reg = { key, access } });
}

enum ibv_wc_status
keys_bind(struct side *side, struct roce_bind bind)
{
	return keys_run(side, (struct roce_send_wr){ .opcode = ROCE_WR_BIND_MW, .bind = bind });
}

enum ibv_wc_status
keys_invalidate(struct side *side, uint32_t key)
{
	return keys_run(
		side, (struct roce_send_wr){ .opcode = ROCE_WR_LOCAL_INV, .invalidate_rkey = key });
}

bool
keys_send_invalidate(struct side *side, uint32_t key)
{
	struct roce_send_wr wr = side_wr(side, ROCE_WR_SEND_INV, 0, 8);
	struct ibv_wc received;

	wr.invalidate_rkey = key;
	side_recv(side->peer, 0, 8);
	if (keys_run(side, wr) != IBV_WC_SUCCESS)
		return false;
	received = side_expect(side->peer, IBV_WC_SUCCESS);
	assert_true(received.wc_flags & IBV_WC_WITH_INV);
	assert_int_equal(received.invalidated_rkey, key);
	return true;
}

struct roce_send_wr
keys_remote_wr(struct side *side, enum roce_wr_opcode opcode, uint32_t key, uint64_t addr,
	       uint32_t length)
{
	struct roce_send_wr wr = side_wr(side, opcode, 0, length);

	wr.remote.rkey = key;
	wr.remote.addr = addr;
	wr.remote.compare_add = 1;
	return wr;
}

enum ibv_wc_status
keys_remote(struct side *side, enum roce_wr_opcode opcode, uint32_t key, uint64_t addr,
	    uint32_t length)
{
	return keys_run(side, keys_remote_wr(side, opcode, key, addr, length));
}

enum ibv_wc_status
keys_local(struct side *side, enum roce_wr_opcode opcode, uint32_t key, uint64_t addr,
	   uint32_t length)
{
	struct roce_send_wr wr = side_wr(side, opcode, 0, length);

	side->sge = (struct ibv_sge){ addr, length, key };
	return keys_run(side, wr);
}

uint8_t *
keys_copy_buffer(const struct side *side)
{
	uint8_t *copy = malloc(side->size);

	assert_non_null(copy);
	return memcpy(copy, side->buffer, side->size);
}

static void
expect_unchanged(const struct side *side, uint8_t *copy)
{
	assert_memory_equal(side->buffer, copy, side->size);
	free(copy);
}

void
keys_expect_remote_denied(struct side *side, uint32_t key, uint64_t addr, uint32_t length)
{
	uint8_t *ours = keys_copy_buffer(side), *theirs = keys_copy_buffer(side->peer);

	assert_int_equal(keys_remote(side, ROCE_WR_WRITE, key, addr, length),
			 IBV_WC_REM_ACCESS_ERR);
	assert_int_equal(keys_remote(side, ROCE_WR_READ, key, addr, length), IBV_WC_REM_ACCESS_ERR);
	if (length == 8 && addr % 8 == 0)
		assert_int_equal(keys_remote(side, ROCE_WR_FETCH_ADD, key, addr, 8),
				 IBV_WC_REM_ACCESS_ERR);
	expect_unchanged(side, ours);
	expect_unchanged(side->peer, theirs);
}

void
keys_expect_local_denied(struct side *side, uint32_t key, uint64_t addr, uint32_t length)
{
	uint8_t *ours = keys_copy_buffer(side), *theirs = keys_copy_buffer(side->peer);

	assert_int_equal(keys_local(side, ROCE_WR_WRITE, key, addr, length), IBV_WC_LOC_PROT_ERR);
	assert_int_equal(keys_local(side, ROCE_WR_READ, key, addr, length), IBV_WC_LOC_PROT_ERR);
	expect_unchanged(side, ours);
	expect_unchanged(side->peer, theirs);
}

struct roce_mr *
keys_fast_region(struct side *side, size_t offset, size_t length)
{
	struct iovec piece = { side->buffer + offset, length };
	struct roce_mr *mr = roce_mr_alloc(side->pd, 64);

	assert_non_null(mr);
	assert_int_equal(roce_mr_map(mr, &piece, 1, 4096, (uintptr_t)piece.iov_base), 1);
	return mr;
}

struct roce_key_attr
keys_query(const struct side *side, uint32_t key)
{
	struct roce_key_attr attr;

	assert_int_equal(roce_key_query(side->dev, key, &attr), 0);
	return attr;
}
