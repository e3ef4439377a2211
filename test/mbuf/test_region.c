/* SPDX-License-Identifier: BSD-3-Clause */
/* A mempool as a region: its key reaches every buffer, and not a byte besides. */

#include "rig.h"

#define COUNT 12
#define NB_CHUNKS 3
#define CHUNK 4096
#define ROOM 328
#define PRIVATE 16

static uint8_t arena[2 * NB_CHUNKS][CHUNK] __rte_cache_aligned;

/* Its chunks have gaps between them, and are not added in the order of their addresses. */
static struct rte_mempool *
scattered_pool(bool of_mbufs)
{
	struct rte_pktmbuf_pool_private conf = { .mbuf_data_room_size = ROOM,
						 .mbuf_priv_size = PRIVATE };
	struct rte_mempool *pool = rte_mempool_create_empty(
		"scattered", COUNT, of_mbufs ? sizeof(struct rte_mbuf) + PRIVATE + ROOM : 384, 0,
		sizeof(conf), SOCKET_ID_ANY, RTE_MEMPOOL_F_NO_IOVA_CONTIG);
	size_t length;

	assert_non_null(pool);
	memset(arena, 0x5a, sizeof(arena));
	length = (size_t)(pool->header_size + pool->elt_size + pool->trailer_size) * COUNT /
		 NB_CHUNKS;
	for (size_t i = 0; i < NB_CHUNKS; i++)
		assert_int_equal(rte_mempool_populate_iova(pool,
							   (char *)arena[(i + 2) % NB_CHUNKS * 2],
							   RTE_BAD_IOVA, length, NULL, NULL),
				 COUNT / NB_CHUNKS);
	if (of_mbufs) {
		rte_pktmbuf_pool_init(pool, &conf);
		rte_mempool_obj_iter(pool, rte_pktmbuf_init, NULL);
	}
	return pool;
}

static void
access_region(enum roce_wr_opcode opcode, const struct roce_mr *mr, uint64_t addr, uint32_t length,
	      enum ibv_wc_status status)
{
	struct roce_send_wr wr = side_wr(a, opcode, 0, length);

	wr.remote.addr = addr;
	wr.remote.rkey = roce_mr_key(mr);
	side_post(a, wr);
	side_expect(a, status);
}

static void
check_reach(bool of_mbufs)
{
	static uint8_t expected[sizeof(arena)];
	struct rte_mempool *pool = scattered_pool(of_mbufs);
	const size_t start = of_mbufs ? sizeof(struct rte_mbuf) + PRIVATE : 0;
	const uint32_t size = pool->elt_size - start;
	struct roce_key_attr attr;
	void *objects[COUNT];
	struct roce_mr *mr;

	START(.net.pool_size = 127);
	mr = roce_mr_reg_mempool(b->pd, pool, PAIR_ACCESS);
	assert_non_null(mr);
	assert_int_equal(roce_key_query(b->dev, roce_mr_key(mr), &attr), 0);
	assert_int_equal(attr.kind, ROCE_KEY_MEMPOOL);
	assert_int_equal(attr.length, COUNT * size);

	assert_int_equal(rte_mempool_get_bulk(pool, objects, COUNT), 0);
	memcpy(expected, arena, sizeof(arena));
	for (size_t i = 0; i < COUNT; i++) {
		uint8_t *buffer = RTE_PTR_ADD(objects[i], start);
		int64_t addr = roce_mr_mempool_addr(mr, buffer);

		assert_in_range(addr, 0, attr.length - size);
		assert_int_equal(roce_mr_mempool_addr(mr, buffer + size - 1), addr + size - 1);
		assert_int_equal(roce_mr_mempool_addr(mr, buffer - 1), -ENOENT);
		assert_int_equal(roce_mr_mempool_addr(mr, buffer + size), -ENOENT);
		memcpy(&expected[RTE_PTR_DIFF(buffer, arena)], a->buffer + addr, size);
	}
	access_region(ROCE_WR_WRITE, mr, 0, attr.length, IBV_WC_SUCCESS);
	assert_memory_equal(arena, expected, sizeof(arena));

	memset(a->buffer, 0, size);
	access_region(ROCE_WR_READ, mr, roce_mr_mempool_addr(mr, RTE_PTR_ADD(objects[5], start)),
		      size, IBV_WC_SUCCESS);
	assert_memory_equal(a->buffer, RTE_PTR_ADD(objects[5], start), size);
	access_region(ROCE_WR_WRITE, mr, attr.length - 1, 2, IBV_WC_REM_ACCESS_ERR);
	assert_memory_equal(arena, expected, sizeof(arena));
	assert_int_equal(roce_mr_dereg(mr), 0);
	rte_mempool_free(pool);
}

TEST(of_mbufs_only_the_buffers_are_reached)
{
	check_reach(true);
}

TEST(of_other_objects_all_is_reached)
{
	check_reach(false);
}

TEST(the_links_pool_is_for_local_use)
{
	static const unsigned int remote[] = { IBV_ACCESS_REMOTE_READ, IBV_ACCESS_REMOTE_WRITE,
					       IBV_ACCESS_REMOTE_ATOMIC, IBV_ACCESS_MW_BIND };
	struct rte_mbuf *mbuf;
	struct roce_send_wr wr;
	struct roce_mr *mr;

	START(.net.pool_size = 127);
	for (size_t i = 0; i < RTE_DIM(remote); i++)
		assert_refused(
			roce_mr_reg_mempool(a->pd, pool_of(a), IBV_ACCESS_LOCAL_WRITE | remote[i]),
			EPERM);
	mr = roce_mr_reg_mempool(a->pd, pool_of(a), IBV_ACCESS_LOCAL_WRITE);
	assert_non_null(mr);
	mbuf = message(0, 2000);
	wr = side_wr(a, ROCE_WR_READ, 0, 2000);
	a->sge.addr = roce_mr_mempool_addr(mr, rte_pktmbuf_mtod(mbuf, void *));
	a->sge.lkey = roce_mr_key(mr);
	side_post(a, wr);
	side_expect(a, IBV_WC_SUCCESS);
	assert_memory_equal(rte_pktmbuf_mtod(mbuf, void *), b->buffer, 2000);
	rte_pktmbuf_free(mbuf);
}

TEST(what_is_no_region_is_refused)
{
	struct rte_mempool *empty =
		rte_mempool_create_empty("empty", 4, 64, 0, 0, SOCKET_ID_ANY, 0);
	struct rte_mempool *bare = rte_pktmbuf_pool_create("bare", 4, 0, 0, 0, SOCKET_ID_ANY);
	struct rte_mempool *good = other_pool_open(64);

	START(.net.pool_size = 127);
	assert_non_null(empty);
	assert_non_null(bare);
	assert_refused(roce_mr_reg_mempool(a->pd, NULL, 0), EINVAL);
	assert_refused(roce_mr_reg_mempool(a->pd, empty, 0), EINVAL);
	assert_refused(roce_mr_reg_mempool(a->pd, bare, 0), EINVAL);
	assert_refused(roce_mr_reg_mempool(a->pd, good, IBV_ACCESS_REMOTE_WRITE), EINVAL);
	assert_int_equal(roce_mr_mempool_addr(a->mr, a->buffer), -EINVAL);
	rte_mempool_free(empty);
	rte_mempool_free(bare);
	other_pool_close(good);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE(of_mbufs_only_the_buffers_are_reached),
		SCENE(of_other_objects_all_is_reached),
		SCENE(the_links_pool_is_for_local_use),
		SCENE(what_is_no_region_is_refused),
	};

	return cmocka_run_group_tests(tests, scene_setup, NULL);
}
