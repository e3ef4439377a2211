/* SPDX-License-Identifier: BSD-3-Clause */
/* The messages of selective recovery, to and from the wire. */

#include "transport/outbox.h"
#include "transport/recovery.h"

#define PLAUSIBLE ROCE_PSN_SPAN /* how far a PSN may be from the one we are at */

static uint32_t
payload_length(uint8_t opcode)
{
	return opcode == ROCE_OP_PROBE ? 0 : sizeof(struct roce_psn_set);
}

static void
swap_words(struct roce_psn_set *set)
{
	for (unsigned int i = 0; i < ROCE_PSN_WORDS; i++)
		set->words[i] = rte_cpu_to_le_64(set->words[i]);
}

bool
roce_notice_send(struct roce_qp *qp, uint64_t mac, uint8_t opcode, const struct roce_notice *notice)
{
	struct roce_head head = { .dest_mac = mac };
	struct roce_psn_set set = notice->set;

	swap_words(&set);
	roce_head_set_bth(&head, opcode, false, qp->params.dest_qp_num, notice->psn & ROCE_24_BITS);
	head.ext[0] = roce_wire_words(ROCE_RECOVERY_MAGIC, notice->flags);
	head.ext[1] = roce_wire_words(notice->end_psn & ROCE_24_BITS,
				      notice->answered_psn & ROCE_24_BITS);
	if (!roce_outbox_send(qp->worker, &qp->path, &head, (const uint8_t *)&set,
			      payload_length(opcode)))
		return false;
	roce_worker_count(qp->worker, ROCE_CNT_TX_RECOVERY);
	return true;
}

static uint32_t
widen(rte_be32_t psn, uint32_t near)
{
	return near + roce_psn_diff(rte_be_to_cpu_32(psn), near);
}

bool
roce_notice_receive(struct roce_qp *qp, const struct roce_packet *packet)
{
	const struct roce_recovery_eth *eth = roce_packet_ext(packet);
	uint8_t opcode = packet->bth->opcode;
	uint32_t near =
		opcode == ROCE_OP_REPORT ? qp->requester.unacked_psn : qp->responder.expected_psn;
	struct roce_notice notice = {
		.psn = widen(packet->bth->psn, near),
		.end_psn = widen(eth->end_psn, near),
		.answered_psn = widen(eth->answered_psn, near),
		.flags = rte_be_to_cpu_32(eth->flags),
	};

	if (qp->selective == ROCE_SELECTIVE_OFF || eth->magic != RTE_BE32(ROCE_RECOVERY_MAGIC) ||
	    packet->length != payload_length(opcode) || qp->responder.fatal_syndrome != 0)
		return false;
	/* Or a forger would need no PSN to have a standard peer treated as one of ours. */
	if (notice.psn - near + PLAUSIBLE > 2 * PLAUSIBLE)
		return false;
	memcpy(&notice.set, packet->payload, packet->length);
	swap_words(&notice.set);
	qp->selective = ROCE_SELECTIVE_AGREED;
	roce_worker_count(qp->worker, ROCE_CNT_RX_RECOVERY);
	if (opcode == ROCE_OP_PROBE)
		roce_gaps_take_probe(qp, &notice);
	else if (opcode == ROCE_OP_WISH)
		roce_gaps_take_wish(qp, &notice);
	else if (qp->state != IBV_QPS_RTR)
		roce_repair_take_report(qp, &notice);
	return true;
}
