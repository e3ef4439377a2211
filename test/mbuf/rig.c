/* SPDX-License-Identifier: BSD-3-Clause */
#include "rig.h"

struct rte_mbuf *last_sent, *last_received;

static const struct roce_link_ops *real_ops;

static uint16_t
spy_tx(struct roce_link *link, uint16_t queue, struct rte_mbuf **frames, uint16_t count)
{
	if (link == &net->node[a->node].link && count != 0) {
		last_sent = frames[count - 1];
		assert_int_equal(last_sent->ol_flags, 0);
		assert_ptr_equal(last_sent->pool, link->pool);
		assert_true(link->takes_shared_mbufs || rte_mbuf_refcnt_read(last_sent) == 1);
	}
	return real_ops->tx(link, queue, frames, count);
}

static uint16_t
spy_rx(struct roce_link *link, uint16_t queue, struct rte_mbuf **frames, uint16_t count)
{
	count = real_ops->rx(link, queue, frames, count);
	if (link == &net->node[b->node].link && count != 0)
		last_received = frames[count - 1];
	return count;
}

void
spy_on_links(void)
{
	static struct roce_link_ops spy_ops;

	real_ops = net->node[0].link.ops;
	spy_ops = *real_ops;
	spy_ops.tx = spy_tx;
	spy_ops.rx = spy_rx;
	net->node[0].link.ops = net->node[1].link.ops = &spy_ops;
	last_sent = last_received = NULL;
}

struct rte_mbuf *
empty_mbuf(struct rte_mempool *pool)
{
	struct rte_mbuf *mbuf = rte_pktmbuf_alloc(pool);

	assert_non_null(mbuf);
	return mbuf;
}

struct rte_mbuf *
message_in(struct rte_mempool *pool, size_t offset, uint16_t length)
{
	struct rte_mbuf *mbuf = empty_mbuf(pool);

	memset(mbuf->buf_addr, 0xee, mbuf->buf_len);
	memcpy(rte_pktmbuf_append(mbuf, length), a->buffer + offset, length);
	return mbuf;
}

void
send_mbuf(enum roce_wr_opcode opcode, struct rte_mbuf *mbuf)
{
	struct roce_send_wr wr = side_wr(a, opcode, 0, 0);

	wr.imm_data = RTE_BE32(0x1234abcd);
	assert_int_equal(roce_post_send_mbufs(a->qp, &wr, &mbuf, 1), 1);
}

struct rte_mbuf *
post_mbuf(unsigned int flags)
{
	struct rte_mbuf *mbuf = empty_mbuf(pool_of(b));

	assert_int_equal(b->srq != NULL ? roce_post_srq_recv_mbufs(b->srq, &mbuf, 1, flags)
					: roce_post_recv_mbufs(b->qp, &mbuf, 1, flags),
			 1);
	return mbuf;
}

struct rte_mbuf *
expect_message(size_t offset, uint16_t length)
{
	uint32_t prefix = b->type == ROCE_QPT_UD ? ROCE_GRH_SIZE : 0;
	struct ibv_wc wc = side_expect(b, IBV_WC_SUCCESS);
	struct rte_mbuf *mbuf = (struct rte_mbuf *)(uintptr_t)wc.wr_id;
	const char *reason;

	assert_ptr_equal(roce_wc_mbuf(&wc), mbuf);
	assert_int_equal(rte_mbuf_check(mbuf, 1, &reason), 0);
	assert_int_equal(rte_mbuf_refcnt_read(mbuf), 1);
	assert_int_equal(wc.byte_len, prefix + length);
	assert_int_equal(mbuf->data_len, prefix + length);
	assert_memory_equal(rte_pktmbuf_mtod_offset(mbuf, void *, prefix), a->buffer + offset,
			    length);
	if (wc.wc_flags & IBV_WC_WITH_IMM)
		assert_int_equal(wc.imm_data, RTE_BE32(0x1234abcd));
	assert_int_equal(wc.src_qp, roce_qp_num(a->qp));
	return mbuf;
}

struct rte_mempool *
other_pool_open(uint16_t room)
{
	struct rte_mempool *pool = rte_pktmbuf_pool_create(
		"other", 15, 0, 16, RTE_PKTMBUF_HEADROOM + room, SOCKET_ID_ANY);

	assert_non_null(pool);
	return pool;
}

void
other_pool_close(struct rte_mempool *pool)
{
	unsigned int leaked = rte_mempool_in_use_count(pool);

	rte_mempool_free(pool);
	assert_int_equal(leaked, 0);
}
