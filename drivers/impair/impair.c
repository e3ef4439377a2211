/* SPDX-License-Identifier: BSD-3-Clause */
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>

#include "../common/wrapper.h"
#include "common/alloc.h"
#include "impair_dice.h"
#include "impair_line.h"

#define DEFAULT_HELD_BYTES (UINT64_C(64) << 20)

/* It belongs to the thread that uses the queue. Others may load the counts and the atomics. */
struct queue {
	struct roce_dice dice;
	struct roce_line line;
	uint64_t delay_ns;
	unsigned int version; /* Of the configuration that it follows. */
	uint16_t index;
	struct roce_impair_counts counts;
	_Atomic uint64_t due; /* Of the line, for a thread that is about to sleep. */
	_Atomic uint64_t asleep_until; /* 0 while no thread sleeps. */
} __rte_cache_aligned;

struct impair {
	struct roce_wrapper wrapper;
	atomic_uint version;
	pthread_mutex_t lock; /* Guards `conf`. A queue takes it once for each change. */
	struct roce_impair_conf conf;
	struct queue queues[ROCE_MAX_WORKERS];
};

static inline struct impair *
impair_of(struct roce_link *link)
{
	return container_of(link, struct impair, wrapper.link);
}

#define COUNT(queue, name, amount) \
	__atomic_store_n(&(queue)->counts.name, (queue)->counts.name + (amount), __ATOMIC_RELAXED)

static __rte_noinline void
follow_conf(struct impair *impair, struct queue *queue)
{
	const struct roce_impair_conf *conf = &impair->conf;

	pthread_mutex_lock(&impair->lock);
	queue->version = impair->version;
	queue->delay_ns = conf->delay_ns;
	queue->line.max_bytes =
		conf->max_held_bytes != 0 ? conf->max_held_bytes : DEFAULT_HELD_BYTES;
	roce_dice_init(&queue->dice, conf, queue->index);
	pthread_mutex_unlock(&impair->lock);
}

/* Sends held frames that are due. Returns false if some are left, which nothing may overtake. */
static __rte_noinline bool
release(struct roce_link *inner, struct queue *queue)
{
	uint64_t now = inner->ops->now(inner), due;

	roce_line_send(&queue->line, inner, queue->index, now);
	due = roce_line_due(&queue->line);
	if (due != atomic_load_explicit(&queue->due, memory_order_relaxed)) {
		/* Either a thread that is falling asleep sees this store, or we see its own. */
		atomic_store(&queue->due, due);
		if (due < atomic_load(&queue->asleep_until))
			roce_link_wake(inner);
	}
	return due > now;
}

static struct roce_delayed *
hold(struct queue *queue, const struct rte_mbuf *frame, uint64_t due)
{
	struct roce_delayed *copy = roce_line_add(&queue->line, frame, due);

	COUNT(queue, overflowed, copy == NULL);
	return copy;
}

/* Takes a frame that cannot go straight to the inner link. */
static __rte_noinline void
divert(struct roce_link *inner, struct queue *queue, struct rte_mbuf *frame)
{
	struct roce_fate fate = roce_dice_roll(&queue->dice);

	if (fate.lost) {
		COUNT(queue, lost, 1);
	} else {
		uint64_t due = inner->ops->now(inner) + queue->delay_ns;
		struct roce_delayed *copy = hold(queue, frame, due + fate.late_ns);

		if (copy != NULL) {
			bool corrupted = roce_fate_corrupt(&fate, copy->bytes, copy->length);

			COUNT(queue, corrupted, corrupted);
			COUNT(queue, delayed, queue->delay_ns != 0);
			COUNT(queue, reordered, fate.late_ns != 0);
		}
		if (fate.duplicate_ns != 0 && hold(queue, frame, due + fate.duplicate_ns) != NULL)
			COUNT(queue, duplicated, 1);
	}
	rte_pktmbuf_free(frame);
}

static inline bool
is_clear(struct roce_link *inner, struct queue *queue)
{
	return likely(queue->line.count == 0) || release(inner, queue);
}

static uint16_t
impair_tx(struct roce_link *link, uint16_t index, struct rte_mbuf **frames, uint16_t count)
{
	struct impair *impair = impair_of(link);
	struct roce_link *inner = impair->wrapper.inner;
	struct queue *queue = &impair->queues[index];
	uint16_t taken = 0;

	if (unlikely(queue->version !=
		     atomic_load_explicit(&impair->version, memory_order_relaxed)))
		follow_conf(impair, queue);
	while (is_clear(inner, queue) && taken < count) {
		uint16_t run = RTE_MIN(roce_dice_spared(&queue->dice), (uint64_t)(count - taken));

		if (unlikely(queue->delay_ns != 0)) {
			while (taken < count)
				divert(inner, queue, frames[taken++]);
		} else if (unlikely(run == 0)) {
			divert(inner, queue, frames[taken++]);
		} else {
			uint16_t sent = inner->ops->tx(inner, index, frames + taken, run);

			roce_dice_skip(&queue->dice, sent);
			taken += sent;
			if (sent < run)
				break;
		}
	}
	COUNT(queue, frames, taken);
	return taken;
}

static uint16_t
impair_rx(struct roce_link *link, uint16_t index, struct rte_mbuf **frames, uint16_t count)
{
	struct impair *impair = impair_of(link);
	struct roce_link *inner = impair->wrapper.inner;

	if (unlikely(impair->queues[index].line.count != 0))
		release(inner, &impair->queues[index]);
	return inner->ops->rx(inner, index, frames, count);
}

static void
impair_wait(struct roce_link *link, uint16_t index, uint64_t deadline)
{
	struct impair *impair = impair_of(link);
	struct queue *queue = &impair->queues[index];
	uint64_t due;

	atomic_store(&queue->asleep_until, deadline);
	due = atomic_load(&queue->due);
	deadline = RTE_MIN(deadline, due);
	atomic_store(&queue->asleep_until, deadline);
	roce_link_wait(impair->wrapper.inner, index, deadline);
	atomic_store(&queue->asleep_until, 0);
}

static void
impair_close(struct roce_link *link)
{
	struct impair *impair = impair_of(link);
	struct roce_link *inner = impair->wrapper.inner;

	/* Frames on a wire outlive their sender, and a peer may be waiting for the last ACK. */
	for (uint16_t i = 0; i < link->nb_queues; i++) {
		while (roce_line_send(&impair->queues[i].line, inner, i, ROCE_NEVER) != 0)
			continue;
		roce_line_clear(&impair->queues[i].line);
	}
	roce_link_close(inner);
	pthread_mutex_destroy(&impair->lock);
	free(impair);
}

static const struct roce_link_ops impair_ops = {
	ROCE_WRAPPER_OPS,    .rx = impair_rx,	    .tx = impair_tx,
	.wait = impair_wait, .close = impair_close,
};

static int
check_percentage(const char *name, double value)
{
	/* Written so that NaN fails. */
	if (value >= 0 && value <= 100)
		return 0;
	return ROCE_REFUSE(EINVAL, "%s %g is not from 0 to 100", name, value);
}

static int
check_delay(const char *name, uint64_t value)
{
	if (value <= ROCE_IMPAIR_MAX_DELAY_NS)
		return 0;
	return ROCE_REFUSE(EINVAL, "%s %" PRIu64 " is more than 10 seconds", name, value);
}

static int
check_link(const struct roce_link *link)
{
	if (link == NULL || link->ops != &impair_ops)
		return ROCE_REFUSE(EINVAL, "the link is not from roce_impair_wrap()");
	return 0;
}

int
roce_impair_set(struct roce_link *link, const struct roce_impair_conf *conf)
{
	static const struct roce_impair_conf nothing;
	struct impair *impair;

	if (conf == NULL)
		conf = &nothing;
	if (check_link(link) != 0 || check_percentage("loss_pct", conf->loss_pct) != 0 ||
	    check_percentage("reorder_pct", conf->reorder_pct) != 0 ||
	    check_percentage("duplicate_pct", conf->duplicate_pct) != 0 ||
	    check_percentage("corrupt_pct", conf->corrupt_pct) != 0 ||
	    check_delay("delay_ns", conf->delay_ns) != 0 ||
	    check_delay("reorder_ns", conf->reorder_ns) != 0)
		return -EINVAL;
	impair = impair_of(link);
	pthread_mutex_lock(&impair->lock);
	impair->conf = *conf;
	impair->version++;
	pthread_mutex_unlock(&impair->lock);
	return 0;
}

struct roce_link *
roce_impair_wrap(struct roce_link *inner, const struct roce_impair_conf *conf)
{
	struct impair *impair;

	if (inner != NULL && inner->nb_queues > ROCE_MAX_WORKERS) {
		roce_link_close(inner);
		return ROCE_REFUSE_NULL(EINVAL, "nb_queues is more than %d", ROCE_MAX_WORKERS);
	}
	impair = roce_wrapper_create(inner, &impair_ops, sizeof(*impair), "an impairment");
	if (impair == NULL)
		return NULL;
	pthread_mutex_init(&impair->lock, NULL);
	for (uint16_t i = 0; i < ROCE_MAX_WORKERS; i++) {
		impair->queues[i].index = i;
		impair->queues[i].due = ROCE_NEVER;
		TAILQ_INIT(&impair->queues[i].line.frames);
	}
	if (roce_impair_set(&impair->wrapper.link, conf) == 0)
		return &impair->wrapper.link;
	impair_close(&impair->wrapper.link);
	rte_errno = EINVAL;
	return NULL;
}

int
roce_impair_get(struct roce_link *link, struct roce_impair_conf *conf)
{
	if (check_link(link) != 0)
		return -EINVAL;
	pthread_mutex_lock(&impair_of(link)->lock);
	*conf = impair_of(link)->conf;
	pthread_mutex_unlock(&impair_of(link)->lock);
	return 0;
}

int
roce_impair_read_counts(struct roce_link *link, struct roce_impair_counts *counts)
{
	if (check_link(link) != 0)
		return -EINVAL;
	*counts = (struct roce_impair_counts){ 0 };
	for (uint16_t i = 0; i < link->nb_queues; i++) {
		const struct queue *queue = &impair_of(link)->queues[i];

		counts->frames += __atomic_load_n(&queue->counts.frames, __ATOMIC_RELAXED);
		counts->lost += __atomic_load_n(&queue->counts.lost, __ATOMIC_RELAXED);
		counts->delayed += __atomic_load_n(&queue->counts.delayed, __ATOMIC_RELAXED);
		counts->reordered += __atomic_load_n(&queue->counts.reordered, __ATOMIC_RELAXED);
		counts->duplicated += __atomic_load_n(&queue->counts.duplicated, __ATOMIC_RELAXED);
		counts->corrupted += __atomic_load_n(&queue->counts.corrupted, __ATOMIC_RELAXED);
		counts->overflowed += __atomic_load_n(&queue->counts.overflowed, __ATOMIC_RELAXED);
		counts->held += __atomic_load_n(&queue->line.count, __ATOMIC_RELAXED);
	}
	return 0;
}
