/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_TRANSPORT_RECOVERY_H
#define ROCE_TRANSPORT_RECOVERY_H

/*
 * Selective recovery, which doc/recovery.md describes. An errand's `send` call returns false if it
 * has to be called again, for want of room or of an mbuf.
 */

#include "transport/psn_set.h"
#include "transport/transport.h"

/* One of its three messages, with PSNs in 32 bits. */
struct roce_notice {
	uint32_t psn;
	uint32_t end_psn;
	uint32_t answered_psn;
	uint32_t flags;
	struct roce_psn_set set; /* not in a probe */
};

bool roce_notice_send(struct roce_qp *qp, uint64_t mac, uint8_t opcode,
		      const struct roce_notice *notice);

/* Returns false if the QP has no use for the packet. */
bool roce_notice_receive(struct roce_qp *qp, const struct roce_packet *packet);

/* The responder's part. */

/* Responses that the peer has asked for again. */
struct roce_wish {
	uint32_t base;
	struct roce_psn_set wanted;
};

void roce_gaps_hold(struct roce_qp *qp, const struct roce_packet *packet, uint32_t psn,
		    uint32_t count);
void roce_gaps_take_probe(struct roce_qp *qp, const struct roce_notice *probe);
void roce_gaps_take_wish(struct roce_qp *qp, const struct roce_notice *wish);
void roce_gaps_drop_wish(struct roce_qp *qp);
bool roce_gaps_send_report(struct roce_qp *qp, uint64_t mac);

/* The requester's part. */

/* Lets the peer know, by a probe, that we recover selectively, unless it has often ignored that. */
void roce_repair_greet(struct roce_qp *qp);

void roce_repair_take_report(struct roce_qp *qp, const struct roce_notice *report);

/*
 * The oldest request lacks a response although the peer has sent all before `high`, as `packet`
 * may show. Returns false if only going back will help.
 */
bool roce_repair_miss_response(struct roce_qp *qp, const struct roce_packet *packet, uint32_t high);

/* Brings the boards, the window and the requester's allowance up to date. */
void roce_repair_settle(struct roce_qp *qp);

/* Forgets what has arrived beyond `unacked_psn`. */
void roce_repair_abandon(struct roce_qp *qp);

bool roce_repair_send_probe(struct roce_qp *qp, uint64_t mac);
bool roce_repair_send_wish(struct roce_qp *qp, uint64_t mac);
bool roce_repair_send_requests(struct roce_qp *qp, uint64_t mac);

#endif
