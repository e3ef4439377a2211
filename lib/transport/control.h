/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_TRANSPORT_CONTROL_H
#define ROCE_TRANSPORT_CONTROL_H

/*
 * What a change of state means to the transport. The verbs layer checks the change and stores the
 * attributes first. It calls these without the guard's lock.
 */

#include "queue/qp.h"

/*
 * To RESET, also for a new QP and one about to be freed: sends an ACK that is still owed, then
 * forgets all work and completions. The path must still be set.
 */
void roce_transport_reset(struct roce_qp *qp);

/* To RTR. */
void roce_transport_start_receiving(struct roce_qp *qp, uint32_t psn);

/* From RTR to RTS. */
void roce_transport_start_sending(struct roce_qp *qp, uint32_t psn);

/* From RTS to SQD. */
void roce_transport_drain(struct roce_qp *qp);

/* From RTS, SQD or SQE to RTS. */
void roce_transport_resume(struct roce_qp *qp);

/* To ERR: sends an ACK that is still owed, then flushes both queues. */
void roce_transport_stop(struct roce_qp *qp);

/* `max_dest_rd_atomic` has changed. */
void roce_transport_forget_answers(struct roce_qp *qp);

/* For a zeroed worker that has its link, and at its end: the mbufs that it holds. */
void roce_outbox_init(struct roce_worker *worker);
void roce_outbox_fini(struct roce_worker *worker);

#endif
