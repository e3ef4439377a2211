/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_VERBS_QP_H
#define ROCE_VERBS_QP_H

/* What the files that manage QPs share. */

#include "queue/qp.h"

/* Gives a zeroed worker that has its device the table of its QPs. */
int roce_qp_table_init(struct roce_worker *worker);
void roce_qp_table_fini(struct roce_worker *worker);

/* Locked: numbers a QP, at random if `qp_num` is 0, and lets frames find it. */
int roce_qp_table_add(struct roce_qp *qp, uint32_t qp_num);
void roce_qp_table_remove(struct roce_qp *qp);

/* Such as "RTS". */
const char *roce_qp_state_name(enum ibv_qp_state state);

/* Whether a QP may go to state `next` with the attributes in `mask`; if not, refuses. */
int roce_qp_check_transition(enum roce_qp_type type, enum ibv_qp_state state,
			     enum ibv_qp_state next, unsigned int mask);

/* The least mask that takes a QP to INIT, RTR or RTS from the state before. */
unsigned int roce_qp_mask_to_reach(enum roce_qp_type type, enum ibv_qp_state state);

/* Takes a QP, new or in any state, to RESET: it then has no work, path, windows or attributes. */
void roce_qp_reset(struct roce_qp *qp);

/* Takes a QP out of all its multicast groups. */
void roce_mcast_detach_all(struct roce_qp *qp);

static inline bool
roce_qp_is_datagram(const struct roce_qp *qp)
{
	return qp->type == ROCE_QPT_UD || qp->type == ROCE_QPT_GSI;
}

/* enum ibv_mtu is the logarithm of the size, less this. */
#define ROCE_MTU_SHIFT_BIAS 7

#endif
