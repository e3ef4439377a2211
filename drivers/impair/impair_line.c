/* SPDX-License-Identifier: BSD-3-Clause */
#include "impair_line.h"

#include <stdlib.h>

#include "common/frame.h"

#define BURST 64 /* More than a device sends in a poll, so that a backlog shrinks. */

struct roce_delayed *
roce_line_add(struct roce_line *line, const struct rte_mbuf *frame, uint64_t due)
{
	struct roce_delayed *before = TAILQ_LAST(&line->frames, roce_delayed_list);
	size_t size = sizeof(struct roce_delayed) + frame->pkt_len;
	struct roce_delayed *copy = line->bytes + size <= line->max_bytes ? malloc(size) : NULL;

	if (copy == NULL)
		return NULL;
	copy->due = due;
	copy->length = 0;
	for (; frame != NULL; copy->length += frame->data_len, frame = frame->next)
		memcpy(copy->bytes + copy->length, rte_pktmbuf_mtod(frame, const void *),
		       frame->data_len);
	while (before != NULL && before->due > due)
		before = TAILQ_PREV(before, roce_delayed_list, next);
	if (before == NULL)
		TAILQ_INSERT_HEAD(&line->frames, copy, next);
	else
		TAILQ_INSERT_AFTER(&line->frames, before, copy, next);
	line->bytes += size;
	__atomic_store_n(&line->count, line->count + 1, __ATOMIC_RELAXED);
	return copy;
}

static void
remove_first(struct roce_line *line, uint64_t count)
{
	struct roce_delayed *first = TAILQ_FIRST(&line->frames);

	for (uint64_t i = 0; i < count; i++) {
		struct roce_delayed *second = TAILQ_NEXT(first, next);

		TAILQ_REMOVE(&line->frames, first, next);
		line->bytes -= sizeof(*first) + first->length;
		free(first);
		first = second;
	}
	__atomic_store_n(&line->count, line->count - count, __ATOMIC_RELAXED);
}

uint16_t
roce_line_send(struct roce_line *line, struct roce_link *link, uint16_t queue, uint64_t now)
{
	const struct roce_delayed *delayed = TAILQ_FIRST(&line->frames);
	struct rte_mbuf *frames[BURST];
	uint16_t count = 0, taken;

	while (count < BURST && delayed != NULL && delayed->due <= now) {
		frames[count] = roce_frame_from_bytes(link->pool, delayed->bytes, delayed->length);
		if (frames[count] == NULL)
			break;
		count++;
		delayed = TAILQ_NEXT(delayed, next);
	}
	if (count == 0)
		return 0;
	taken = link->ops->tx(link, queue, frames, count);
	rte_pktmbuf_free_bulk(frames + taken, count - taken);
	remove_first(line, taken);
	return taken;
}

void
roce_line_clear(struct roce_line *line)
{
	remove_first(line, line->count);
}
