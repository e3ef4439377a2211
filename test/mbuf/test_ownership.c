/* SPDX-License-Identifier: BSD-3-Clause */
/* Who frees an mbuf when things end badly, and what is refused. A second pool shows each one. */

#include "rig.h"

#define SMALL .net.pool_size = 127, .net.keep_pools = true
#define ROOM 2048

static struct rte_mempool *pool;

#define assert_in_use(count) assert_int_equal(rte_mempool_in_use_count(pool), count)

#define assert_none_taken(call, error)              \
	do {                                        \
		rte_errno = 0;                      \
		assert_int_equal(call, 0);          \
		assert_int_equal(rte_errno, error); \
	} while (0)

static void
post_receives(unsigned int count)
{
	while (count-- != 0) {
		struct rte_mbuf *mbuf = empty_mbuf(pool);

		assert_int_equal(b->srq != NULL ? roce_post_srq_recv_mbufs(b->srq, &mbuf, 1, 0)
						: roce_post_recv_mbufs(b->qp, &mbuf, 1, 0),
				 1);
	}
}

static void
free_failed_receive(enum ibv_wc_status status)
{
	struct ibv_wc wc = side_expect(b, status);

	assert_non_null(roce_wc_mbuf(&wc));
	assert_int_equal(roce_wc_mbuf(&wc)->pkt_len, 0);
	rte_pktmbuf_free(roce_wc_mbuf(&wc));
}

TEST(a_flush_frees_sends_and_returns_receives)
{
	struct ibv_wc wc;

	SCRIPT(SMALL);
	send_mbuf(ROCE_WR_SEND, message(0, 10));
	send_mbuf(ROCE_WR_SEND, message_in(pool, 0, 10));
	post_receives(1);
	assert_int_equal(skip_frames(), 2);
	side_set_state(a, IBV_QPS_ERR);
	side_set_state(b, IBV_QPS_ERR);
	send_mbuf(ROCE_WR_SEND, message_in(pool, 0, 10));
	post_receives(1);
	assert_in_use(2);
	wc = side_expect(a, IBV_WC_WR_FLUSH_ERR);
	assert_null(roce_wc_mbuf(&wc));
	free_failed_receive(IBV_WC_WR_FLUSH_ERR);
	free_failed_receive(IBV_WC_WR_FLUSH_ERR);
}

TEST(a_message_that_outgrows_the_mbuf_fails_as_with_a_plain_receive)
{
	START(SMALL);
	post_receives(1);
	post(a, ROCE_WR_SEND, 0, ROOM + 1);
	free_failed_receive(IBV_WC_LOC_LEN_ERR);
	side_expect(a, IBV_WC_REM_INV_REQ_ERR);
}

/* One is in a completion, one holds half a message, and one is still posted. */
TEST(reset_and_destroy_free_what_was_not_polled)
{
	for (int i = 0; i < 4; i++) {
		bool srq = i & 1;

		SCRIPT(SMALL, .srq = srq);
		post_receives(3);
		inject(request(OP_SEND_ONLY, 0, 0, 10));
		inject(request(OP_SEND_FIRST, 1, 0, MTU));
		send_mbuf(ROCE_WR_SEND, message_in(pool, 0, 10));
		send_mbuf(ROCE_WR_SEND, message(0, 10));
		vnet_settle(net);
		assert_in_use(4);
		if (i & 2) {
			side_set_state(a, IBV_QPS_RESET);
			side_set_state(b, IBV_QPS_RESET);
			assert_in_use(srq);
		}
		assert_int_equal(roce_qp_destroy(a->qp), 0);
		assert_int_equal(roce_qp_destroy(b->qp), 0);
		assert_in_use(srq);
		if (srq)
			assert_int_equal(roce_srq_destroy(b->srq), 0);
		assert_in_use(0);
	}
}

TEST(a_full_cq_loses_no_mbuf)
{
	START(SMALL, .cq_depth = 2);
	post_receives(5);
	for (int i = 0; i < 3; i++)
		post(a, ROCE_WR_SEND, 0, 10);
	vnet_settle(net);
	assert_int_equal(side_state(b), IBV_QPS_ERR);
	assert_in_use(2);
}

TEST(a_refused_send_stays_the_callers)
{
	struct rte_mbuf *mbuf, *three[3];
	struct roce_send_wr wr;

	START(SMALL, .cap = { .max_send_wr = 2, .max_send_sge = 1 });
	mbuf = message_in(pool, 0, 10);
	assert_none_taken(roce_post_send_mbufs(a->qp, NULL, NULL, 1), EINVAL);
	wr = side_wr(a, ROCE_WR_READ, 0, 10);
	assert_none_taken(roce_post_send_mbufs(a->qp, &wr, &mbuf, 1), EINVAL);
	wr.opcode = ROCE_WR_LOCAL_INV;
	assert_none_taken(roce_post_send_mbufs(a->qp, &wr, &mbuf, 1), EINVAL);
	mbuf->pkt_len++;
	assert_none_taken(roce_post_send_mbufs(a->qp, NULL, &mbuf, 1), EINVAL);
	mbuf->pkt_len--;
	assert_int_equal(rte_pktmbuf_chain(mbuf, message_in(pool, 0, 10)), 0);
	assert_none_taken(roce_post_send_mbufs(a->qp, NULL, &mbuf, 1), EINVAL);
	rte_pktmbuf_free(mbuf);

	/* The refusals took no PSN. */
	transfer(ROCE_WR_SEND, 10);
	for (size_t i = 0; i < RTE_DIM(three); i++)
		three[i] = message_in(pool, 0, MTU + 1);
	assert_int_equal(roce_post_send_mbufs(a->qp, NULL, three, 3), 2);
	assert_int_equal(rte_errno, ENOMEM);

	START(SMALL, .type = ROCE_QPT_UD, .net.mtu = 1500);
	wr = side_wr(a, ROCE_WR_SEND, 0, 0);
	assert_none_taken(roce_post_send_mbufs(a->qp, &wr, &three[2], 1), EMSGSIZE);
	rte_pktmbuf_trim(three[2], 1);
	assert_none_taken(roce_post_send_mbufs(a->qp, NULL, &three[2], 1), EINVAL);
	side_set_state(a, IBV_QPS_RESET);
	assert_none_taken(roce_post_send_mbufs(a->qp, &wr, &three[2], 1), EINVAL);
	assert_in_use(1);
	rte_pktmbuf_free(three[2]);
}

TEST(a_refused_receive_stays_the_callers)
{
	struct rte_mbuf *mbuf = empty_mbuf(pool), *clone, *two[2];

	START(SMALL, .cap.max_recv_wr = 1);
	assert_none_taken(roce_post_recv_mbufs(b->qp, NULL, 1, 0), EINVAL);
	assert_none_taken(roce_post_recv_mbufs(b->qp, &mbuf, 1, 2), EINVAL);
	clone = rte_pktmbuf_clone(mbuf, pool);
	assert_none_taken(roce_post_recv_mbufs(b->qp, &mbuf, 1, 0), EINVAL);
	assert_none_taken(roce_post_recv_mbufs(b->qp, &clone, 1, 0), EINVAL);
	rte_pktmbuf_free(clone);
	assert_non_null(rte_pktmbuf_append(mbuf, 1));
	assert_none_taken(roce_post_recv_mbufs(b->qp, &mbuf, 1, 0), EINVAL);
	rte_pktmbuf_reset(mbuf);
	assert_int_equal(rte_pktmbuf_chain(mbuf, empty_mbuf(pool)), 0);
	assert_none_taken(roce_post_recv_mbufs(b->qp, &mbuf, 1, 0), EINVAL);
	rte_pktmbuf_free(mbuf);

	assert_int_equal(rte_pktmbuf_alloc_bulk(pool, two, 2), 0);
	assert_int_equal(roce_post_recv_mbufs(b->qp, two, 2, 0), 1);
	assert_int_equal(rte_errno, ENOMEM);
	START(SMALL, .srq = true);
	assert_none_taken(roce_post_recv_mbufs(b->qp, &two[1], 1, 0), EINVAL);
	assert_none_taken(roce_post_srq_recv_mbufs(b->srq, NULL, 1, 0), EINVAL);
	rte_pktmbuf_free(two[1]);
}

/* A queue's slots are used by both kinds in turn. */
TEST(plain_requests_follow_mbufs_in_the_same_slot)
{
	START(SMALL, .cap = { .max_send_wr = 1, .max_recv_wr = 1 });
	post_mbuf(0);
	send_mbuf(ROCE_WR_SEND, message(0, 10));
	rte_pktmbuf_free(expect_message(0, 10));
	side_expect(a, IBV_WC_SUCCESS);
	assert_int_equal(side_deliver(a, 10).wc.wc_flags, 0);
}

static int
open_pool(void **state __rte_unused)
{
	pool = other_pool_open(ROOM);
	return 0;
}

static int
close_pool(void **state)
{
	scene_end(state);
	other_pool_close(pool);
	return 0;
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, open_pool, close_pool)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(a_flush_frees_sends_and_returns_receives),
		CASE(a_message_that_outgrows_the_mbuf_fails_as_with_a_plain_receive),
		CASE(reset_and_destroy_free_what_was_not_polled),
		CASE(a_full_cq_loses_no_mbuf),
		CASE(a_refused_send_stays_the_callers),
		CASE(a_refused_receive_stays_the_callers),
		CASE(plain_requests_follow_mbufs_in_the_same_slot),
	};

	return cmocka_run_group_tests(tests, scene_setup, NULL);
}
