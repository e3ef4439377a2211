/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_TRANSPORT_HOLD_H
#define ROCE_TRANSPORT_HOLD_H

/*
 * Packets that came before their turn. They are copied, so that the port's mbufs are never short
 * for it. Only the ICRC has been checked: keys are checked when a packet is applied.
 */

#include "queue/qp.h"
#include "transport/psn_set.h"

struct roce_held;

struct roce_hold {
	TAILQ_ENTRY(roce_hold) link; /* in the worker's list, least recently used first */
	struct roce_hold **owner;
	uint64_t used_at;
	uint32_t base; /* no packet is before this */
	uint32_t count;
	struct roce_psn_set present; /* which of `packets` are */
	struct roce_psn_set covered; /* with all the PSNs that a READ request takes */
	struct roce_held *packets[ROCE_PSN_SPAN];
};

/*
 * Keeps a packet that takes `count` PSNs from `psn`, which is after `base`. Makes `*owner` if it is
 * NULL. A repeat, or a packet for which there is no room, is counted as dropped.
 */
void roce_hold_add(struct roce_worker *worker, struct roce_hold **owner,
		   const struct roce_packet *packet, uint32_t base, uint32_t psn, uint32_t count);

/*
 * Gives `receive` each packet whose turn has come, as `*turn` moves on. One that does not move it
 * has been refused, and the rest are dropped. `*owner` is NULL meanwhile, and after the last.
 */
void roce_hold_release(struct roce_qp *qp, struct roce_hold **owner, const uint32_t *turn,
		       void (*receive)(struct roce_qp *qp, const struct roce_packet *packet));

/* Harmless if `*owner` is NULL. */
void roce_hold_drop(struct roce_worker *worker, struct roce_hold **owner);

#endif
