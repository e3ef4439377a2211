/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_SRQ_H
#define ROCE_SRQ_H

/**
 * @file
 * Shared receive queues. Every call here is *owner*.
 */

#include <roce_common.h>

ROCE_API_BEGIN

/** How to create a shared receive queue. All zeros will do. */
struct roce_srq_conf {
	/** `max_wr` is 256 if 0 and `max_sge` 1 if 0. `srq_limit` is ignored, as in libibverbs. */
	struct ibv_srq_attr attr;
	uint16_t worker; /**< The worker that it belongs to. */
	void *user; /**< Returned by roce_srq_user(). */
};

/** Creates a shared receive queue. Its receives use the keys of @p pd. @p conf may be NULL. */
struct roce_srq *roce_srq_create(struct roce_pd *pd, const struct roce_srq_conf *conf);

/** Destroys a shared receive queue; EBUSY while a QP uses it. */
int roce_srq_destroy(struct roce_srq *srq);

/**
 * Resizes it (IBV_SRQ_MAX_WR) or arms its limit (IBV_SRQ_LIMIT). When a receive is taken and fewer
 * than the limit are left, IBV_EVENT_SRQ_LIMIT_REACHED is raised and the limit becomes 0.
 */
int roce_srq_modify(struct roce_srq *srq, const struct ibv_srq_attr *attr, unsigned int mask);

/** Reads its size and limit. */
void roce_srq_query(const struct roce_srq *srq, struct ibv_srq_attr *attr);

/** The `user` pointer that it was created with. */
void *roce_srq_user(const struct roce_srq *srq);

ROCE_API_END

#endif
