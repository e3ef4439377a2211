/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The work on a connection, and its checks. In a round each end posts a random list of requests
 * that ends with a fenced SEND. It starts the next once its own have completed and it has checked
 * the peer's, so the peer is at most one round ahead: hence two inboxes and two windows.
 */

#include <inttypes.h>

#include <app_pattern.h>

#include "member.h"

#define GAP 8 /* Bytes after each request's, at least, that must stay zero. */
#define MAX_LENGTH_BITS 18
#define MAX_FIXED_REQUESTS 5
#define FAST_READ 2 /* The place of the READ into the fast-registration region. */
#define REMOTE(end, field) ((end)->theirs.memory + offsetof(struct memory, field))

static bool
is_atomic(enum roce_wr_opcode opcode)
{
	return opcode == ROCE_WR_FETCH_ADD || opcode == ROCE_WR_CMP_SWAP;
}

static bool
is_read(enum roce_wr_opcode opcode)
{
	return opcode == ROCE_WR_READ || opcode == ROCE_WR_READ_INV;
}

static bool
takes_receive(enum roce_wr_opcode opcode)
{
	return opcode == ROCE_WR_SEND || opcode == ROCE_WR_SEND_IMM || opcode == ROCE_WR_SEND_INV ||
	       opcode == ROCE_WR_WRITE_IMM;
}

static bool
fills_inbox(enum roce_wr_opcode opcode)
{
	return takes_receive(opcode) || opcode == ROCE_WR_WRITE;
}

static struct request *
plan_request(struct round *round, uint64_t *random, enum roce_wr_opcode opcode)
{
	struct request *request = &round->requests[round->count];
	const struct request *before = round->count > 0 ? request - 1 : NULL;
	uint32_t start = before != NULL ? before->offset + before->length + GAP : 0;
	/* Half of what is left, so that the rest fit too. */
	uint32_t room = (ARENA_SIZE - start - (MAX_REQUESTS - round->count) * 8 * GAP) / 2;
	uint32_t length = prng_below(random, 2U << prng_below(random, MAX_LENGTH_BITS));

	round->count++;
	*request = (struct request){ .opcode = opcode, .value = prng_next(random) };
	request->offset = start + prng_below(random, GAP);
	request->flags = prng_chance(random, 500) ? IBV_SEND_SIGNALED : 0;
	if (is_atomic(opcode)) {
		request->offset = RTE_ALIGN_CEIL(start, sizeof(uint64_t));
		request->length = sizeof(uint64_t);
	} else if (is_read(opcode) || fills_inbox(opcode)) {
		request->length = RTE_MIN(length, room);
	}
	request->shelf_offset = prng_below(random, ARENA_SIZE - request->length);
	if (opcode == ROCE_WR_READ && before != NULL && before->opcode == ROCE_WR_WRITE) {
		request->source = FROM_LAST_WRITE;
		request->length = RTE_MIN(before->length, room);
	}
	return request;
}

static void
plan_round(struct round *round, uint64_t seed, uint64_t number)
{
	static const enum roce_wr_opcode opcodes[] = {
		ROCE_WR_WRITE, ROCE_WR_WRITE, ROCE_WR_WRITE_IMM, ROCE_WR_SEND,	   ROCE_WR_SEND_IMM,
		ROCE_WR_READ,  ROCE_WR_READ,  ROCE_WR_FETCH_ADD, ROCE_WR_CMP_SWAP,
	};
	uint64_t random = seed + number;
	struct request *request;
	bool by_read;

	random = prng_next(&random);
	by_read = prng_chance(&random, 500);
	round->count = round->done = 0;
	plan_request(round, &random, ROCE_WR_BIND_MW);
	plan_request(round, &random, ROCE_WR_REG_MR);
	request = plan_request(round, &random, by_read ? ROCE_WR_READ_INV : ROCE_WR_READ);
	request->source = number > 0 ? FROM_WINDOW : FROM_SHELF;
	if (!by_read)
		plan_request(round, &random, ROCE_WR_LOCAL_INV);
	for (uint64_t left = prng_below(&random, MAX_REQUESTS - MAX_FIXED_REQUESTS + 1); left > 0;
	     left--)
		plan_request(round, &random, opcodes[prng_below(&random, RTE_DIM(opcodes))]);
	request = plan_request(round, &random, number > 0 ? ROCE_WR_SEND_INV : ROCE_WR_SEND);
	request->flags = IBV_SEND_SIGNALED | IBV_SEND_FENCE;
}

static uint32_t
with_tag(uint32_t key, uint64_t number)
{
	return (key & ~0xffU) | (uint8_t)number;
}

/* The window that an end binds in a round. Its peer reads and invalidates it in the next. */
static uint32_t
window_key(const struct hello *hello, uint64_t number)
{
	return with_tag(hello->window_keys[number % 2], number);
}

/* Half of the compare-and-swaps find another value. */
static bool
swaps(const struct request *request)
{
	return request->value & 1;
}

static void
post_request(struct end *end, unsigned int index, uint64_t *counter)
{
	const struct request *request = &end->out.requests[index];
	uint64_t number = end->nb_rounds;
	uint64_t inbox = REMOTE(end, inbox) + number % 2 * ARENA_SIZE;
	uint32_t fast_key = with_tag(roce_mr_key(end->fast_mr), number);
	uint8_t *data = end->memory->outbox + request->offset;
	struct ibv_sge sge = { (uintptr_t)data, request->length,
			       index == FAST_READ ? fast_key : end->ours.key };
	struct roce_send_wr wr = {
		.wr_id = index,
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = request->opcode,
		.flags = request->flags,
		.imm_data = (uint32_t)request->value,
		.remote = { .addr = inbox + request->offset, .rkey = end->theirs.key },
	};

	if (fills_inbox(request->opcode))
		app_pattern_fill(data, request->length, request->value, 0);
	else
		memset(data, 0, request->length);
	switch (request->opcode) {
	case ROCE_WR_READ:
	case ROCE_WR_READ_INV:
		wr.remote.addr = request->source == FROM_LAST_WRITE
					 ? inbox + request[-1].offset
					 : REMOTE(end, shelf) + request->shelf_offset;
		if (request->source == FROM_WINDOW)
			wr.remote.rkey = window_key(&end->theirs, number - 1);
		break;
	case ROCE_WR_FETCH_ADD:
		wr.remote.addr = REMOTE(end, counter);
		wr.remote.compare_add = request->value;
		*counter += request->value;
		break;
	case ROCE_WR_CMP_SWAP:
		wr.remote.addr = REMOTE(end, counter);
		wr.remote.compare_add = *counter + !swaps(request);
		wr.remote.swap = request->value;
		*counter = swaps(request) ? request->value : *counter;
		break;
	case ROCE_WR_SEND_INV:
		wr.invalidate_rkey = window_key(&end->theirs, number - 1);
		break;
	case ROCE_WR_LOCAL_INV:
		wr.num_sge = 0;
		wr.invalidate_rkey = fast_key;
		break;
	case ROCE_WR_REG_MR:
		wr.num_sge = 0;
		wr.reg = (struct roce_reg){ fast_key, IBV_ACCESS_LOCAL_WRITE };
		break;
	case ROCE_WR_BIND_MW:
		wr.num_sge = 0;
		wr.bind = (struct roce_bind){ (uintptr_t)end->memory->shelf, ARENA_SIZE,
					      window_key(&end->ours, number), end->ours.key,
					      IBV_ACCESS_REMOTE_READ };
		break;
	default:
		break;
	}
	MUST(roce_post_send(roce_cm_qp(end->id), &wr, 1) == 1);
}

void
round_start(struct end *end)
{
	uint8_t *inbox = end->memory->inbox[end->nb_rounds % 2];
	uint64_t counter = end->counter;

	plan_round(&end->out, end->ours.seed, end->nb_rounds);
	plan_round(&end->in, end->theirs.seed, end->nb_rounds);
	for (unsigned int i = 0; i < end->in.count; i++) {
		const struct request *request = &end->in.requests[i];
		struct ibv_sge sge = { (uintptr_t)inbox + request->offset, request->length + GAP,
				       end->ours.key };
		struct roce_recv_wr wr = { i, &sge, 1 };

		if (takes_receive(request->opcode))
			MUST(roce_post_recv(roce_cm_qp(end->id), &wr, 1) == 1);
	}
	for (unsigned int i = 0; i < end->out.count; i++)
		post_request(end, i, &counter);
	end->nb_rounds++;
}

static void
check_value(const struct end *end, const char *what, uint64_t found, uint64_t expected)
{
	if (found != expected)
		member_fail(end, "%s is %#" PRIx64 ", not %#" PRIx64, what, found, expected);
}

static void
check_bytes(const struct end *end, const struct request *request, const uint8_t *arena,
	    uint64_t seed, uint64_t offset)
{
	size_t good = app_pattern_check(arena + request->offset, request->length, seed, offset);

	if (good != request->length)
		member_fail(end, "wrong byte %zu of %u, after opcode %d", good, request->length,
			    request->opcode);
	self.record->tallies[TALLY_BYTES] += request->length;
}

static void
check_outcome(struct end *end, const struct request *request)
{
	const uint8_t *outbox = end->memory->outbox;

	if (is_atomic(request->opcode)) {
		check_value(end, "an atomic's result",
			    *(const uint64_t *)(outbox + request->offset), end->counter);
		if (request->opcode == ROCE_WR_FETCH_ADD)
			end->counter += request->value;
		else if (swaps(request))
			end->counter = request->value;
	} else if (is_read(request->opcode) && request->source == FROM_LAST_WRITE) {
		check_bytes(end, request, outbox, request[-1].value, 0);
	} else if (is_read(request->opcode)) {
		check_bytes(end, request, outbox, end->theirs.shelf_seed, request->shelf_offset);
	}
	self.record->tallies[TALLY_REQUESTS]++;
}

/* A completion also vouches for the requests before it that asked for none. */
static void
complete_send(struct end *end, const struct ibv_wc *wc)
{
	struct round *round = &end->out;

	if (round->done == round->count)
		member_fail(end, "a send completed that was not posted");
	do
		check_outcome(end, &round->requests[round->done]);
	while (!(round->requests[round->done++].flags & IBV_SEND_SIGNALED));
	check_value(end, "a send's wr_id", wc->wr_id, round->done - 1);
}

static void
wipe_inbox(struct end *end, uint8_t *inbox)
{
	static const uint8_t zeros[ARENA_SIZE];
	const struct request *last = &end->in.requests[end->in.count - 1];

	for (const struct request *request = end->in.requests; request <= last; request++)
		if (fills_inbox(request->opcode))
			memset(inbox + request->offset, 0, request->length);
	if (memcmp(inbox, zeros, last->offset + last->length + GAP) != 0)
		member_fail(end, "a wrong byte lies between the messages");
}

/* A receive also vouches for the WRITEs before it. */
static void
complete_receive(struct end *end, const struct ibv_wc *wc)
{
	uint64_t number = end->nb_rounds - 1;
	uint8_t *inbox = end->memory->inbox[number % 2];
	struct round *round = &end->in;
	const struct request *request;
	unsigned int flags = 0;

	if (round->done == round->count)
		member_fail(end, "a receive completed that was not posted");
	do {
		request = &round->requests[round->done++];
		if (fills_inbox(request->opcode))
			check_bytes(end, request, inbox, request->value, 0);
	} while (!takes_receive(request->opcode));
	check_value(end, "a receive's wr_id", wc->wr_id, round->done - 1);
	check_value(end, "a receive's length", wc->byte_len, request->length);
	if (request->opcode == ROCE_WR_SEND_INV) {
		flags = IBV_WC_WITH_INV;
		check_value(end, "the invalidated key", wc->invalidated_rkey,
			    window_key(&end->ours, number - 1));
	} else if (request->opcode != ROCE_WR_SEND) {
		flags = IBV_WC_WITH_IMM;
		check_value(end, "the immediate data", wc->imm_data, (uint32_t)request->value);
	}
	check_value(end, "a receive's flags", wc->wc_flags & (IBV_WC_WITH_IMM | IBV_WC_WITH_INV),
		    flags);
	if (round->done == round->count)
		wipe_inbox(end, inbox);
}

void
round_complete(struct end *end, const struct ibv_wc *wc)
{
	if (wc->opcode & IBV_WC_RECV)
		complete_receive(end, wc);
	else
		complete_send(end, wc);
	if (end->active && round_is_over(end))
		self.record->rounds[end->peer]++;
}
