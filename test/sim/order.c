/* SPDX-License-Identifier: BSD-3-Clause */

/* The order in which RC may touch memory, which a program can see before any completion. */

#include <stdlib.h>

#include "sim.h"

static const struct span *
target_of(const struct op *op)
{
	return op_fetches(op) ? &op->local.span : &op->remote.span;
}

/* Whoever sees a request take effect also sees the WRITEs that were posted before it. */
void
order_check_earlier_writes(const struct op *op)
{
	struct op *earlier;

	if (op->finished)
		return;
	for (earlier = STAILQ_FIRST(&op->end->queue); earlier != op;
	     earlier = STAILQ_NEXT(earlier, in_queue)) {
		if (op_writes(earlier) && !earlier->in_arena && !earlier->landed) {
			span_check(&earlier->remote.span);
			earlier->landed = true;
		}
	}
}

/* Polls the last byte of an RC message, if it is one that will change. The model must have run. */
void
order_watch(struct op *op)
{
	const struct span *span = target_of(op);
	const struct piece *piece = span->pieces + span->nb_pieces;
	size_t last;

	if (span->length == 0 || span->block != 0 || (op->in_arena && op_writes(op)))
		return;
	do
		piece--;
	while (piece->length == 0);
	last = piece->offset + piece->length - 1;
	if (piece->offset == NOWHERE || span->node->heap[last] == span->node->shadow[last])
		return;
	op->last_byte = &span->node->heap[last];
	op->old_last_byte = *op->last_byte;
}

void
order_posted(struct op *op)
{
	if (op->last_byte != NULL)
		LIST_INSERT_HEAD(&world.watched, op, in_watched);
}

void
order_check_last_bytes(void)
{
	struct op *op, *next;

	for (op = LIST_FIRST(&world.watched); op != NULL; op = next) {
		next = LIST_NEXT(op, in_watched);
		if (*op->last_byte == op->old_last_byte)
			continue;
		span_check(target_of(op));
		order_check_earlier_writes(op);
		op->landed = true;
		LIST_REMOVE(op, in_watched);
		coverage.last_bytes++;
	}
}

/* The peer's program stamps each word of the ledger with a new version. */
void
order_write_ledger(struct end *end)
{
	struct ledger *ledger = &end->ledger;
	const struct node *node = end->peer->node;
	uint32_t *words = (void *)(node->heap + ledger->offset);
	uint32_t version = ++ledger->version, count = ledger->nb_words;

	for (uint32_t i = 0; i < count; i++)
		words[i] = version;
	memcpy(node->shadow + ledger->offset, words, count * sizeof(*words));
}

/*
 * A READ sees nothing older than the READ before it did, or "read the data, then its version"
 * would break. A network that lets a response from before a retry come late breaks that for any
 * RoCE.
 */
void
order_check_ledger(const struct op *op)
{
	const struct vnet_faults *faults = &world.net->faults;
	struct ledger *ledger = &op->end->ledger;
	uint32_t *words = zalloc(op->length);
	uint32_t oldest = op->ledger_version;

	if (faults->reorder == 0 && faults->duplicate == 0)
		oldest = RTE_MAX(oldest, ledger->newest_read);
	span_read(&op->local.span, op->end->node->heap, (uint8_t *)words);
	for (uint32_t i = 0; i < op->length / sizeof(*words); i++) {
		if (words[i] < oldest || words[i] > ledger->version)
			fail_msg("QP %#x read version %u in word %u, not one from %u to %u",
				 roce_qp_num(op->end->qp), words[i], i, oldest, ledger->version);
		ledger->newest_read = RTE_MAX(ledger->newest_read, words[i]);
	}
	free(words);
	span_accept(&op->local.span);
	ledger->nb_reads--;
	coverage.ledger_reads++;
}
