/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_MBUF_H
#define ROCE_MBUF_H

/**
 * @file
 * Mbufs as messages, and mempools as regions. The calls that post are *owner*.
 *
 * As with rte_eth_tx_burst(), an mbuf that a call takes belongs to the library, and the rest stay
 * the caller's, unchanged. A message of one packet, in an mbuf of the link's pool, is not copied.
 * Others are, which moves the counter `tx_mbuf_copied` or `rx_mbuf_copied`. Requests with mbufs and
 * plain ones may share a queue, and the peer cannot tell them apart.
 */

#include <roce_cq.h>
#include <roce_link.h>
#include <roce_post.h>

ROCE_API_BEGIN

#define ROCE_MBUF_HEADROOM 100 /**< The headroom that an mbuf needs to be sent without a copy. */
#define ROCE_MBUF_TAILROOM 24 /**< The tailroom that it needs. */

/**
 * roce_post_send() with each mbuf's data as one message. The library frees the mbuf however its
 * request ends, signalled or not. It never writes to one that is shared or indirect.
 *
 * @param qp Of any type.
 * @param wr One SEND or WRITE of any kind for each mbuf; `sg_list`, `num_sge` and IBV_SEND_INLINE
 *	are ignored. NULL for SENDs with a `wr_id` and `flags` of 0, on RC or UC.
 * @param mbufs The messages. A chain may have as many segments as the QP's `max_send_sge`.
 * @param count Number of mbufs.
 * @return How many were taken. If not all, rte_errno is ENOMEM for a full queue, EMSGSIZE for a
 *	message that the QP cannot carry, or EINVAL.
 */
unsigned int roce_post_send_mbufs(struct roce_qp *qp, const struct roce_send_wr *wr,
				  struct rte_mbuf *const *mbufs, unsigned int count);

/**
 * For receives: the program will not write to the mbufs that it gets. An RC frame that its sender
 * still holds, as on `net_ring`, then arrives as an indirect mbuf instead of being copied.
 */
#define ROCE_MBUF_READ_ONLY 1u

/**
 * roce_post_recv() with each mbuf's tailroom as one receive. Every completion of such a receive,
 * whatever its status, carries an mbuf of the same pool: the posted one or, in exchange for it,
 * the frame itself. See roce_wc_mbuf(). Resetting or destroying the QP frees the mbufs that are
 * still posted, and those of its completions that have not been polled.
 *
 * @param qp Of any type, with no SRQ.
 * @param mbufs Empty, direct, not shared and not chained, as rte_pktmbuf_alloc() gives them.
 * @param count Number of mbufs.
 * @param flags ROCE_MBUF_READ_ONLY or 0.
 * @return How many were taken. If not all, rte_errno is ENOMEM for a full queue, or EINVAL.
 */
unsigned int roce_post_recv_mbufs(struct roce_qp *qp, struct rte_mbuf *const *mbufs,
				  unsigned int count, unsigned int flags);

/** roce_post_recv_mbufs() for an SRQ. Destroying it frees the mbufs that are still posted. */
unsigned int roce_post_srq_recv_mbufs(struct roce_srq *srq, struct rte_mbuf *const *mbufs,
				      unsigned int count, unsigned int flags);

/** In `wc_flags`, also after an error: `wr_id` is an mbuf. */
#define ROCE_WC_WITH_MBUF (1u << 30)

/**
 * The mbuf of a polled completion, which the caller must free; NULL if it has none. Its data is
 * what a plain receive would hold, so on UD it starts with ROCE_GRH_SIZE bytes of network header.
 * It is empty after an error, and after a WRITE with immediate data.
 */
static inline struct rte_mbuf *
roce_wc_mbuf(const struct ibv_wc *wc)
{
	return wc->wc_flags & ROCE_WC_WITH_MBUF ? (struct rte_mbuf *)(uintptr_t)wc->wr_id : NULL;
}

/**
 * Registers a mempool as one region, however many memory chunks it has. Its addresses start at 0
 * and run through the objects without a gap: see roce_mr_mempool_addr().
 *
 * The key reaches **every object, free or in use**, with whatever was last left in it. Of an mbuf
 * it reaches the data buffer with its headroom, but not struct rte_mbuf or the private area. It
 * reaches nothing of the mempool's own. Deregister the region before freeing the pool.
 *
 * @param pd The domain.
 * @param pool A populated pool. Objects that are added later are not in the region.
 * @param access enum ibv_access_flags. EPERM for remote rights or windows on the link's own pool,
 *	which holds the frames of every QP.
 */
struct roce_mr *roce_mr_reg_mempool(struct roce_pd *pd, struct rte_mempool *pool,
				    unsigned int access);

/**
 * The address that work requests, local and remote, give for a byte of a mempool region.
 *
 * @param mr From roce_mr_reg_mempool(); EINVAL otherwise.
 * @param data Such as rte_pktmbuf_mtod(); ENOENT if the region does not hold it.
 * @return The address, or a negative errno.
 */
int64_t roce_mr_mempool_addr(const struct roce_mr *mr, const void *data);

ROCE_API_END

#endif
