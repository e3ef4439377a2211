/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_WIRE_RECOVERY_H
#define ROCE_WIRE_RECOVERY_H

/* The messages of selective recovery, which doc/recovery.md describes. */

#include <rte_byteorder.h>
#include <rte_common.h>

/* Tells ours from another maker's use of the same opcodes: "rSR" and a version. */
#define ROCE_RECOVERY_MAGIC 0x72535201u

#define ROCE_PSN_SPAN 1024
#define ROCE_PSN_WORDS (ROCE_PSN_SPAN / 64)

/* The flags of a probe have only an epoch. A report that answers it has both. */
#define ROCE_NOTICE_EPOCH 0xffu
#define ROCE_REPORT_PROBED 0x100u

/* Follows the BTH. A report's and a wish's payload is a struct roce_psn_set, little-endian. */
struct roce_recovery_eth {
	rte_be32_t magic;
	rte_be32_t flags;
	/* Probe, report: all requests before this have been sent. Wish: the end of the READ. */
	rte_be32_t end_psn;
	/* Report: all responses before this have been sent. Wish: none from here on is wanted. */
	rte_be32_t answered_psn;
} __attribute__((packed));

/* PSNs that lie within ROCE_PSN_SPAN of some base: bit n stands for those that are n modulo it. */
struct roce_psn_set {
	uint64_t words[ROCE_PSN_WORDS];
};

#endif
