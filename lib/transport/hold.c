/* SPDX-License-Identifier: BSD-3-Clause */
#include "transport/hold.h"
#include "wire/fields.h"

#define MAX_HELD_PACKETS 4096
#define MAX_HOLDS 1024
/* After this long, a hold gives way to one that lacks room: its peer may have died. */
#define ABANDONED_NS UINT64_C(100000000)
#define HEADER_ROOM 128

struct roce_held {
	struct roce_packet packet;
	uint8_t headers[HEADER_ROOM] __rte_cache_aligned; /* they end where the payload starts */
	uint8_t payload[ROCE_MAX_PAYLOAD];
};

static struct roce_held *
take_out(struct roce_hold *hold, uint32_t psn)
{
	roce_psn_set_remove(&hold->present, psn);
	hold->count--;
	return hold->packets[roce_psn_slot(psn)];
}

static void
drop_before(struct roce_worker *worker, struct roce_hold *hold, uint32_t count)
{
	uint32_t end = hold->base + RTE_MIN(count, (uint32_t)ROCE_PSN_SPAN);

	ROCE_PSN_SET_FOREACH(psn, &hold->present, hold->base, end) {
		roce_worker_count(worker, ROCE_CNT_RX_DROP_SEQUENCE);
		roce_stock_put(&worker->stocks[ROCE_STOCK_HELD], take_out(hold, psn));
	}
}

static void
move_base(struct roce_worker *worker, struct roce_hold *hold, uint32_t base)
{
	uint32_t step = RTE_MIN(base - hold->base, (uint32_t)ROCE_PSN_SPAN);

	if (step == 0)
		return;
	drop_before(worker, hold, step);
	roce_psn_set_keep_range(&hold->covered, base, ROCE_PSN_SPAN - step);
	hold->base = base;
}

void
roce_hold_drop(struct roce_worker *worker, struct roce_hold **owner)
{
	struct roce_hold *hold = *owner;

	if (hold == NULL)
		return;
	drop_before(worker, hold, ROCE_PSN_SPAN);
	TAILQ_REMOVE(&worker->holds, hold, link);
	roce_stock_put(&worker->stocks[ROCE_STOCK_HOLD], hold);
	*owner = NULL;
}

static void *
take_block(struct roce_worker *worker, enum roce_stock_kind kind, size_t size, uint32_t limit)
{
	void *block = roce_stock_take(&worker->stocks[kind], size, limit);
	const struct roce_hold *oldest = TAILQ_FIRST(&worker->holds);

	if (block != NULL || oldest == NULL || worker->now - oldest->used_at < ABANDONED_NS)
		return block;
	roce_hold_drop(worker, oldest->owner);
	return roce_stock_take(&worker->stocks[kind], size, limit);
}

static struct roce_hold *
use_hold(struct roce_worker *worker, struct roce_hold **owner, uint32_t base)
{
	struct roce_hold *hold = *owner;

	if (hold != NULL) {
		TAILQ_REMOVE(&worker->holds, hold, link);
		move_base(worker, hold, base);
	} else {
		hold = take_block(worker, ROCE_STOCK_HOLD, sizeof(*hold), MAX_HOLDS);
		if (hold == NULL)
			return NULL;
		memset(hold, 0, offsetof(struct roce_hold, packets));
		hold->owner = owner;
		hold->base = base;
		*owner = hold;
	}
	hold->used_at = worker->now;
	TAILQ_INSERT_TAIL(&worker->holds, hold, link);
	return hold;
}

/* The payload is left for the pass that checks the next frame, as any other is. */
static void
copy_packet(struct roce_worker *worker, struct roce_held *held, const struct roce_packet *packet)
{
	size_t headers = packet->payload - packet->frame;
	uint8_t *frame = &held->headers[HEADER_ROOM - headers];

	memcpy(frame, packet->frame, headers);
	held->packet = *packet;
	roce_packet_move(&held->packet, frame);
	worker->copy = (struct roce_copy){ held->payload, packet->payload, packet->length, false };
}

void
roce_hold_add(struct roce_worker *worker, struct roce_hold **owner,
	      const struct roce_packet *packet, uint32_t base, uint32_t psn, uint32_t count)
{
	uint32_t ahead = psn - base;
	struct roce_hold *hold = ahead < ROCE_PSN_SPAN ? use_hold(worker, owner, base) : NULL;
	struct roce_held *held = NULL;

	if (hold != NULL && roce_psn_set_has(&hold->covered, psn)) {
		roce_worker_count(worker, ROCE_CNT_RX_DROP_STALE);
		return;
	}
	if (hold != NULL)
		held = take_block(worker, ROCE_STOCK_HELD, sizeof(*held), MAX_HELD_PACKETS);
	if (held == NULL) {
		roce_worker_count(worker, ROCE_CNT_RX_DROP_SEQUENCE);
		return;
	}
	copy_packet(worker, held, packet);
	hold->packets[roce_psn_slot(psn)] = held;
	hold->count++;
	roce_psn_set_add(&hold->present, psn);
	roce_psn_set_add_range(&hold->covered, psn, RTE_MIN(count, ROCE_PSN_SPAN - ahead));
	roce_worker_count(worker, ROCE_CNT_RX_HELD);
}

void
roce_hold_release(struct roce_qp *qp, struct roce_hold **owner, const uint32_t *turn,
		  void (*receive)(struct roce_qp *qp, const struct roce_packet *packet))
{
	struct roce_worker *worker = qp->worker;
	struct roce_hold *hold = *owner;
	bool refused = false;

	*owner = NULL;
	while (!refused && *turn - hold->base < ROCE_PSN_SPAN &&
	       roce_psn_set_has(&hold->present, *turn)) {
		uint32_t psn = *turn;
		struct roce_held *held = take_out(hold, psn);

		roce_worker_finish_copy(worker);
		receive(qp, &held->packet);
		/* Its payload may still have to be copied, which comes before any other is held. */
		roce_stock_put(&worker->stocks[ROCE_STOCK_HELD], held);
		refused = *turn == psn;
	}
	move_base(worker, hold, *turn);
	*owner = hold;
	if (refused || hold->count == 0)
		roce_hold_drop(worker, owner);
}
