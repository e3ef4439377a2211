/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_IMPAIR_LINE_H
#define ROCE_IMPAIR_LINE_H

/*
 * A delay line: the frames of one queue that wait to be sent. It holds copies, since a long delay
 * would empty the pool that the port receives into, and an mbuf may have other readers.
 */

#include <sys/queue.h>

#include <roce_link.h>

struct roce_delayed {
	TAILQ_ENTRY(roce_delayed) next;
	uint64_t due;
	uint32_t length;
	uint8_t bytes[];
};

struct roce_line {
	TAILQ_HEAD(roce_delayed_list, roce_delayed) frames; /* By `due`, then by arrival. */
	uint64_t count; /* Any thread may load this. */
	uint64_t bytes;
	uint64_t max_bytes;
};

/* Copies a frame into the line, and returns the copy; NULL if there is no room. */
struct roce_delayed *roce_line_add(struct roce_line *line, const struct rte_mbuf *frame,
				   uint64_t due);

/* When the first frame is due, or ROCE_NEVER. */
static inline uint64_t
roce_line_due(const struct roce_line *line)
{
	return TAILQ_EMPTY(&line->frames) ? ROCE_NEVER : TAILQ_FIRST(&line->frames)->due;
}

/* Offers a link one burst of the frames that are due, and returns how many it took. */
uint16_t roce_line_send(struct roce_line *line, struct roce_link *link, uint16_t queue,
			uint64_t now);

void roce_line_clear(struct roce_line *line);

#endif
