/* SPDX-License-Identifier: BSD-3-Clause */

/* Makes up work, and tells the model what it must do. */

#include "sim.h"

#define LONGEST_SERIES 20

static bool in_series;

static uint32_t
pick_length(const struct end *end, uint32_t most)
{
	uint32_t length;

	switch (below(in_series ? 3 : 8)) {
	case 0:
		length = below(4);
		break;
	case 1:
	case 2:
		length = below(INLINE_SIZE);
		break;
	case 3:
	case 4:
		length = (1 + below(4)) * end->mtu + below(3) - 1;
		break;
	case 5:
		/* Beyond the window, for the small MTUs. */
		length = below((one_in(world.scale->huge_odds) ? 600 : 40) * end->mtu);
		break;
	default:
		length = below(3 * end->mtu);
	}
	return length <= most ? length : most - below(2);
}

static void
invalidate(struct end *end, struct view *view)
{
	struct op *op = op_create(end, ROCE_WR_LOCAL_INV);

	op->wr.invalidate_rkey = view->sges[0].lkey;
	op->invalidates = view;
	op_enqueue(op);
}

static void
send_invalidate(struct op *after)
{
	struct op *op = op_create(after->end, ROCE_WR_SEND_INV);

	view_scattered(&op->local, op->end->node, pick_length(op->end, world.scale->longest_blind),
		       true);
	op->wr.invalidate_rkey = after->remote.sges[0].lkey;
	op->invalidates = &after->remote;
	/* A READ that is asked for again needs its key. */
	if (op_fetches(after))
		op->wr.flags |= IBV_SEND_FENCE;
	workload_submit(op);
}

static void
model_atomic(const struct op *op)
{
	uint64_t value;

	memcpy(&value, op->data, sizeof(value));
	if (op->wr.opcode == ROCE_WR_FETCH_ADD)
		value += op->wr.remote.compare_add;
	else if (value == op->wr.remote.compare_add)
		value = op->wr.remote.swap;
	span_expect(&op->remote.span, (const uint8_t *)&value, sizeof(value));
}

/* Requests take effect in the order of posting, so the shadow can be brought up to date now. */
static void
model(struct op *op)
{
	const struct span *source = op_fetches(op) ? &op->remote.span : &op->local.span;
	uint8_t opcode = op->wr.opcode;

	op->data = zalloc(source->length);
	span_read(source, source->node->shadow, op->data);
	if (op_fetches(op))
		span_expect(&op->local.span, op->data, source->length);
	else if (op_writes(op) && op->end->type == ROCE_QPT_RC)
		span_expect(&op->remote.span, op->data, source->length);
	if (opcode == ROCE_WR_CMP_SWAP || opcode == ROCE_WR_FETCH_ADD)
		model_atomic(op);
	else if (op->end->type == ROCE_QPT_RC && (op_writes(op) || op_fetches(op)))
		order_watch(op);
}

/* Queues a request whose remote key is valid, with what its local key needs around it. */
void
workload_submit(struct op *op)
{
	struct end *end = op->end;
	struct roce_send_wr activation = { 0 };

	if (view_activation(&op->local, &activation)) {
		struct op *before = op_create(end, activation.opcode);

		before->wr.reg = activation.reg;
		op_enqueue(before);
		if (op->wr.opcode == ROCE_WR_READ && one_in(2)) {
			op->wr.opcode = ROCE_WR_READ_INV;
			op->invalidates = &op->local;
		}
	}
	for (unsigned int i = 0; i < op->local.nb_sges; i++)
		op->length += op->local.sges[i].length;
	if (op->ledger_version == 0)
		model(op);
	if (end->peer != NULL && !op_fetches(op) && op->wr.opcode != ROCE_WR_WRITE)
		op_address_to(op, end->peer);
	op->peer_retires = end->type == ROCE_QPT_RC && op->remote.kind != VIEW_HEAP &&
			   (!view_can_be_invalidated(&op->remote) || one_in(2));
	op_enqueue(op);

	if (view_can_be_invalidated(&op->local) && op->wr.opcode != ROCE_WR_READ_INV)
		invalidate(end, &op->local);
	if (end->type == ROCE_QPT_RC && view_can_be_invalidated(&op->remote) && !op->peer_retires)
		send_invalidate(op);
}

void
workload_retire_remote(struct op *op)
{
	if (view_can_be_invalidated(&op->remote))
		invalidate(op->end->peer, &op->remote);
	else
		view_free(&op->remote);
}

static void
choose_local(struct op *op, uint32_t length)
{
	struct node *node = op->end->node;

	if (!op_fetches(op) && length <= INLINE_SIZE && one_in(3)) {
		op->wr.flags |= IBV_SEND_INLINE;
		view_scattered(&op->local, node, length, false);
		for (unsigned int i = 0; i < op->local.nb_sges; i++) {
			op->local.sges[i].addr =
				(uintptr_t)node->heap + op->local.span.pieces[i].offset;
			op->local.sges[i].lkey = 0;
		}
	} else if (op->end->type != ROCE_QPT_UD && length > 0 && one_in(8)) {
		view_create(&op->local, VIEW_FAST_REG, node, length);
	} else {
		view_scattered(&op->local, node, length, true);
	}
}

/* Submits a request, once the peer has made its remote key valid. */
static void
aim(struct op *op)
{
	struct roce_send_wr activation = { 0 };
	struct op *first;

	op->wr.remote.addr = op->remote.sges[0].addr;
	op->wr.remote.rkey = op->remote.sges[0].lkey;
	if (!view_activation(&op->remote, &activation)) {
		workload_submit(op);
		return;
	}
	first = op_create(op->end->peer, activation.opcode);
	activation.wr_id = first->wr.wr_id;
	first->wr = activation;
	first->enables = op;
	op_enqueue(first);
}

static enum roce_wr_opcode
pick_rdma(const struct end *end)
{
	static const enum roce_wr_opcode opcodes[] = { ROCE_WR_WRITE, ROCE_WR_WRITE_IMM,
						       ROCE_WR_READ };

	return opcodes[below(end->type == ROCE_QPT_RC ? 3 : 2)];
}

static void
add_rdma(struct end *end)
{
	struct op *op = op_create(end, pick_rdma(end));
	uint32_t length = pick_length(end, LONGEST_MESSAGE);

	choose_local(op, length);
	view_create(&op->remote, length == 0 || one_in(2) ? VIEW_HEAP : below(VIEW_SIGNATURE),
		    end->peer->node, length);
	aim(op);
}

static void
add_signed(struct end *end)
{
	static const struct roce_sig_domain wires[] = {
		{ .type = ROCE_SIG_NONE },
		{ .type = ROCE_SIG_CRC32C },
		{ .type = ROCE_SIG_T10DIF,
		  .flags = ROCE_SIG_REF_REMAP,
		  .ref_tag = 9,
		  .app_tag = 7 },
	};
	static const uint32_t blocks[] = { 512, 520, 4096 };
	struct roce_sig_domain wire = wires[below(RTE_DIM(wires))];
	uint32_t block = blocks[below(RTE_DIM(blocks))],
		 count = 1 + below(world.scale->most_blocks);
	struct op *op = op_create(end, pick_rdma(end));

	view_signed(&op->local, end->node, block, count, wire, !op_fetches(op));
	view_signed(&op->remote, end->peer->node, block, count, wire, op_fetches(op));
	aim(op);
}

/* Whether an earlier READ could still see what `op` changes. */
static bool
overtakes_a_read(const struct op *op)
{
	const struct piece *ours = &op->remote.span.pieces[0];
	const struct op *other;

	STAILQ_FOREACH(other, &op->end->queue, in_queue) {
		const struct piece *theirs = &other->remote.span.pieces[0];

		if (other->in_arena && other->wr.opcode != ROCE_WR_CMP_SWAP &&
		    other->wr.opcode != ROCE_WR_FETCH_ADD && op_fetches(other) &&
		    theirs->offset < ours->offset + ours->length &&
		    ours->offset < theirs->offset + theirs->length)
			return true;
	}
	return false;
}

/* Passes on what a READ is still fetching, behind a fence. */
static void
forward(const struct op *read)
{
	struct op *op = op_create(read->end, ROCE_WR_SEND);

	op->local = read->local;
	op->wr.flags |= IBV_SEND_FENCE;
	workload_submit(op);
}

/* Requests that share memory, so that each shows whether the earlier ones ran once and in order. */
static void
add_to_arena(struct end *end)
{
	static const enum roce_wr_opcode opcodes[] = { ROCE_WR_WRITE, ROCE_WR_READ,
						       ROCE_WR_CMP_SWAP, ROCE_WR_FETCH_ADD };
	unsigned int pick = below(RTE_DIM(opcodes));
	struct op *op = op_create(end, opcodes[pick]);
	struct node *peer = end->peer->node;

	op->in_arena = true;
	if (pick < 2) {
		uint32_t length = pick_length(end, world.scale->arena_size);

		view_at(&op->remote, peer,
			end->arena + (one_in(2) ? 0 : below(world.scale->arena_size - length + 1)),
			length);
		choose_local(op, length);
	} else {
		size_t offset = end->arena + 8 * below(4);

		view_at(&op->remote, peer, offset, 8);
		view_at(&op->local, end->node, heap_alloc(end->node, 8, 1), 8);
		op->wr.remote.swap = prng_next(&world.random);
		op->wr.remote.compare_add = prng_next(&world.random);
		if (one_in(2))
			memcpy(&op->wr.remote.compare_add, peer->shadow + offset, 8);
	}
	if (op->wr.opcode != ROCE_WR_READ && overtakes_a_read(op))
		op->wr.flags |= IBV_SEND_FENCE;
	aim(op);
	if (op_fetches(op) && op->local.kind == VIEW_HEAP && one_in(4))
		forward(op);
}

static void
read_ledger(struct end *end, uint32_t nb_words)
{
	struct op *op = op_create(end, ROCE_WR_READ);
	uint32_t length = nb_words * sizeof(uint32_t);

	op->ledger_version = end->ledger.version;
	end->ledger.nb_reads++;
	view_at(&op->remote, end->peer->node, end->ledger.offset, length);
	view_scattered(&op->local, end->node, length, false);
	aim(op);
}

/* As a reader of a sequence lock does: the version, the data, and the version again. */
static void
add_versioned_read(struct end *end)
{
	if (one_in(2))
		read_ledger(end, 1);
	read_ledger(end, 1 + below(end->ledger.nb_words));
	read_ledger(end, 1);
}

static void
address_datagram(struct op *op)
{
	unsigned int group = below(4 * NB_GROUPS);
	struct end *target;

	op->wr.ud.qkey = one_in(4) ? 0x80000000 : PAIR_QKEY;
	if (group < NB_GROUPS) {
		op->wr.ud.ah = op->end->node->group_ahs[group];
		op->wr.ud.qp_num = ROCE_MULTICAST_QPN;
		for (target = world.ends; target < world.ends + world.nb_ends; target++)
			if (target->in_group[group])
				op_address_to(op, target);
		return;
	}
	do
		target = &world.ends[below(world.nb_ends)];
	while (target->type != ROCE_QPT_UD);
	op->wr.ud.ah = op->end->node->ahs[target->node->index][below(NB_PATHS)];
	op->wr.ud.qp_num = roce_qp_num(target->qp);
	op_address_to(op, target);
}

static void
add_send(struct end *end)
{
	struct op *op = op_create(end, one_in(2) ? ROCE_WR_SEND : ROCE_WR_SEND_IMM);
	uint32_t most = world.scale->longest_blind;

	if (end->type == ROCE_QPT_UD)
		most = end->mtu;
	else if (end->type == ROCE_QPT_RC && end->peer->recv_queue->srq == NULL)
		most = LONGEST_MESSAGE;
	choose_local(op, pick_length(end, most));
	if (end->type == ROCE_QPT_UD)
		address_datagram(op);
	workload_submit(op);
}

static void
add_one(struct end *end)
{
	/* UD has the first, UC the first two, and RC all. */
	static void (*const makers[])(struct end *) = {
		add_send,     add_rdma,	    add_send,	add_rdma,	    add_to_arena,
		add_to_arena, add_to_arena, add_signed, add_versioned_read,
	};

	makers[below(end->type == ROCE_QPT_RC	? RTE_DIM(makers)
		     : end->type == ROCE_QPT_UC ? 2
						: 1)](end);
}

/* Now and then the same choices are made several times, for small messages that go as a train. */
void
workload_add(struct end *end)
{
	unsigned int count = one_in(16) ? 2 + below(LONGEST_SERIES - 1) : 1;
	uint64_t choices = world.random;

	in_series = count > 1;
	while (count-- > 0) {
		world.random = choices;
		add_one(end);
	}
	in_series = false;
}

/* Makes sure that the last request of a queue will complete. */
void
workload_finish(struct end *end)
{
	struct op *op;

	if (end->unposted != NULL)
		return;
	STAILQ_FOREACH(op, &end->queue, in_queue) {
		if (STAILQ_NEXT(op, in_queue) == NULL && !(op->wr.flags & IBV_SEND_SIGNALED)) {
			add_send(end);
			return;
		}
	}
}
