/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_QP_H
#define ROCE_QP_H

/**
 * @file
 * Queue pairs. Every call here is *owner*.
 */

#include <roce_common.h>

ROCE_API_BEGIN

#define ROCE_GSI_QPN 1 /**< The number of every GSI QP. */
#define ROCE_GSI_QKEY 0x80010000 /**< The Q_Key of every GSI QP. */
#define ROCE_MULTICAST_QPN 0xffffff /**< The remote QP number of a multicast send. */
#define ROCE_MAX_MCAST_GROUPS 256 /**< Multicast groups of one device. */
#define ROCE_MAX_MCAST_QPS 64 /**< QPs of one worker in one group. */

/** Transport services, equal in value to libibverbs' and Linux's. */
enum roce_qp_type {
	ROCE_QPT_GSI = 1, /**< Management datagrams on QP1; worker 0 only. */
	ROCE_QPT_RC = IBV_QPT_RC, /**< Reliable connection. */
	ROCE_QPT_UC = IBV_QPT_UC, /**< Unreliable connection. */
	ROCE_QPT_UD = IBV_QPT_UD, /**< Unreliable datagram. */
};

/** How to create a queue pair. Only `send_cq` is required. */
struct roce_qp_conf {
	enum roce_qp_type type; /**< 0 for RC. */
	struct roce_cq *send_cq; /**< Its worker becomes the QP's. */
	struct roce_cq *recv_cq; /**< NULL for `send_cq`. */
	struct roce_srq *srq; /**< If not NULL, where receives come from. */
	struct ibv_qp_cap cap; /**< A depth of 0 means 256, and an SGE count of 0 means 1. */
	bool signal_all; /**< Every send completes, as if IBV_SEND_SIGNALED. */
	/**
	 * GSI: the management class that it receives; 0 for every class that has no QP of its own.
	 * A class that is taken gives EADDRINUSE.
	 */
	uint8_t gsi_class;
	bool gsi_fallback; /**< GSI: also receive what no other GSI QP wants. One QP at most. */
	uint32_t qp_num; /**< 0 for a random number. Choosing one is for replay and tests. */
	void *user; /**< Returned by roce_qp_user(). */
};

/** Creates a queue pair in the RESET state. */
struct roce_qp *roce_qp_create(struct roce_pd *pd, const struct roce_qp_conf *conf);

/**
 * Destroys a queue pair, after sending an ACK that it still owes. Its completions and events that
 * were not yet polled are removed. EBUSY while it is in a multicast group.
 */
int roce_qp_destroy(struct roce_qp *qp);

/** Its number. */
uint32_t roce_qp_num(const struct roce_qp *qp);

/** The `user` pointer that it was created with. */
void *roce_qp_user(const struct roce_qp *qp);

/**
 * Changes a QP's state and attributes, by the rules of ibv_modify_qp(). If the call fails,
 * nothing has changed. IBV_QP_CAP changes the two depths. Alternate paths give EOPNOTSUPP.
 *
 * @param qp The QP.
 * @param attr New values. PSNs are cut to 24 bits; READ depths are rounded up to a power of two.
 * @param mask enum ibv_qp_attr_mask: which of them apply.
 */
int roce_qp_modify(struct roce_qp *qp, const struct ibv_qp_attr *attr, unsigned int mask);

/** Reads all attributes, with the PSNs as they are now, and how it was made. Either may be NULL. */
void roce_qp_query(const struct roce_qp *qp, struct ibv_qp_attr *attr, struct roce_qp_conf *conf);

/** For roce_qp_connect(). A connected QP needs `dgid` and `dest_qp_num`; a UD QP, only `qkey`. */
struct roce_qp_peer {
	union ibv_gid dgid; /**< The peer's address. */
	uint32_t dest_qp_num; /**< The peer's QP. */
	uint32_t sq_psn; /**< The first PSN to send. */
	uint32_t rq_psn; /**< The first PSN to expect: the peer's `sq_psn`. */
	enum ibv_mtu path_mtu; /**< 0 for the port's. Both ends must agree. */
	uint32_t qkey; /**< UD: the QP's Q_Key. */
};

/**
 * Takes a QP from RESET or INIT to RTS with ordinary values: the GID that roce_route_lookup()
 * picks, all remote operations allowed (regions still decide), the largest READ depths, an ACK
 * timeout of 67 ms, 7 retries, and endless RNR retries 0.64 ms apart.
 */
int roce_qp_connect(struct roce_qp *qp, const struct roce_qp_peer *peer);

/** Adds a UD QP to an IPv4 or IPv6 multicast group and joins it by IGMP or MLD. Twice is once. */
int roce_mcast_attach(struct roce_qp *qp, const union ibv_gid *gid);

/** Takes a QP out of a multicast group. */
int roce_mcast_detach(struct roce_qp *qp, const union ibv_gid *gid);

ROCE_API_END

#endif
