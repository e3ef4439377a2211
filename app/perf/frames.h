/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef PERF_FRAMES_H
#define PERF_FRAMES_H

#include <stdbool.h>
#include <stdint.h>

struct roce_dev;

/* What became of a run's frames. All words, as it is part of a control message. */
struct frames {
	uint64_t sent;
	uint64_t dropped; /* Lost by the impairment or a local link, or damaged on arrival. */
	uint64_t resent;
};

/* A device's counts since it was opened. `impaired` says whether its link is wrapped. */
struct frames frames_of(const struct roce_dev *dev, bool impaired);

static inline struct frames
frames_add(struct frames a, struct frames b)
{
	return (struct frames){ a.sent + b.sent, a.dropped + b.dropped, a.resent + b.resent };
}

static inline struct frames
frames_since(struct frames before, struct frames now)
{
	return (struct frames){ now.sent - before.sent, now.dropped - before.dropped,
				now.resent - before.resent };
}

#endif
