/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_COMMON_H
#define ROCE_COMMON_H

/**
 * @file
 * Handles and limits shared by all public headers.
 */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* For its enums and value types only: nothing links against libibverbs. */
#include <infiniband/verbs.h>

#include <rte_errno.h>
#include <rte_ether.h>

/** @cond */
#ifdef __cplusplus
#define ROCE_API_BEGIN                                     \
	_Pragma("GCC visibility push(default)") extern "C" \
	{
#define ROCE_API_END \
	}            \
	_Pragma("GCC visibility pop")
#else
#define ROCE_API_BEGIN _Pragma("GCC visibility push(default)")
#define ROCE_API_END _Pragma("GCC visibility pop")
#endif
/** @endcond */

struct roce_ah;
struct roce_cq;
struct roce_ctx;
struct roce_dev;
struct roce_link;
struct roce_mr;
struct roce_mw;
struct roce_pd;
struct roce_qp;
struct roce_srq;
struct roce_worker;

#define ROCE_MAX_WORKERS 16 /**< Workers of one device. */
#define ROCE_MAX_MSG_SIZE (UINT32_C(1) << 31) /**< Bytes in one RC or UC message. */
#define ROCE_MAX_WR 32768 /**< Depth of a send, receive or shared receive queue. */
#define ROCE_MAX_SGE 32 /**< Scatter/gather entries in one work request. */
#define ROCE_MAX_INLINE 1024 /**< Inline bytes in one work request. */
#define ROCE_MAX_CQE (1 << 22) /**< Depth of a completion queue. */
#define ROCE_MAX_RD_ATOMIC 128 /**< READs and atomics in flight on one QP, each way. */
#define ROCE_GRH_SIZE 40 /**< Bytes of network header that start every UD receive. */
#define ROCE_NEVER UINT64_MAX /**< A deadline that does not come. */

/** The network header of a frame. */
enum roce_net_type {
	ROCE_NET_IPV4, /**< RoCEv2 over IPv4. */
	ROCE_NET_IPV6, /**< RoCEv2 over IPv6. */
	ROCE_NET_V1, /**< RoCEv1: a GRH under EtherType 0x8915. */
};

#endif
