/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_TRANSPORT_THROTTLE_H
#define ROCE_TRANSPORT_THROTTLE_H

/* Rates: the limit that the user sets, and DCQCN's, which congestion notifications set. */

#include "queue/qp.h"

static inline bool
roce_throttle_is_on(const struct roce_qp *qp)
{
	return qp->throttle.rate != 0;
}

/* Whether the QP's requests have to be charged. */
static inline bool
roce_requester_is_paced(const struct roce_qp *qp)
{
	return (qp->params.rate_limit | qp->throttle.rate) != 0;
}

/* Charges a request to both rates. Returns whether that shut the requester's gate. */
bool roce_requester_pace(struct roce_qp *qp, uint32_t payload);

/* Charges a frame to DCQCN's rate, if it is on. */
void roce_throttle_charge(struct roce_qp *qp, uint32_t payload);

/* A frame for the QP has a CE mark, or is a CNP. */
void roce_throttle_take_mark(struct roce_qp *qp, bool on_response);
void roce_throttle_take_cnp(struct roce_qp *qp);

/* Returns false if there was no mbuf. */
bool roce_cnp_send(struct roce_qp *qp, uint64_t mac);

#endif
