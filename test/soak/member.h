/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef SOAK_MEMBER_H
#define SOAK_MEMBER_H

#include <roce_cm.h>

#include "soak.h"

#define ARENA_SIZE (512 * 1024)
#define MAX_REQUESTS 20 /* Of one round. */
#define PROBE_ID UINT64_MAX
#define SOAK_ADDRESS "192.0.2.%u" /* Of member n - 1, on a local link of its own. */
#define SOAK_PORT 7174
#define SOAK_STALL (100 * SOAK_MS) /* A member that is silent for so long has lost the CPU. */

/* What an end exposes, and its own buffers. */
struct memory {
	uint8_t inbox[2][ARENA_SIZE]; /* For even and odd rounds. Zeros, once checked. */
	uint8_t shelf[ARENA_SIZE]; /* A pattern to READ. */
	uint8_t outbox[ARENA_SIZE];
	uint64_t counter; /* For the peer's atomics. */
} __rte_aligned(4096);

/* The private data of a request, and of its acceptance. */
struct hello {
	uint64_t seed; /* Of the rounds that this end sends. */
	uint64_t shelf_seed;
	uint64_t memory;
	uint32_t key;
	uint32_t window_keys[2];
	uint32_t member, life, serial;
};

/* One request. Both ends derive it from the sender's seed. */
struct request {
	enum roce_wr_opcode opcode;
	uint8_t flags;
	uint32_t offset, length; /* In the sender's outbox, and in the inbox if it goes there. */
	enum source {
		FROM_SHELF,
		FROM_WINDOW,
		FROM_LAST_WRITE
	} source; /* Of a READ. */
	uint32_t shelf_offset;
	uint64_t value; /* The seed of its data, its immediate data and its operand. */
};

struct round {
	struct request requests[MAX_REQUESTS];
	unsigned int count;
	unsigned int done; /* Requests that are known to have completed. */
};

/* One end of a connection. A member has two for each peer: the active and the passive. */
struct end {
	enum {
		END_CLOSED,
		END_CONNECTING,
		END_OPEN,
		END_CLOSING
	} state;
	unsigned int peer;
	bool active;
	struct memory *memory;
	struct hello ours, theirs;
	struct roce_cm_id *id;
	struct roce_cq *cq;
	struct roce_mr *mr, *fast_mr;
	struct roce_mw *windows[2];
	uint64_t since; /* The last change of state, or the start of the round. */
	uint64_t probed_at;
	uint64_t orphaned_at; /* When the board first showed that the peer was dead, or 0. */
	bool probing;
	uint64_t nb_rounds; /* Started so far. */
	uint64_t last_round; /* This end hangs up during that one. */
	struct round out, in;
	uint64_t counter; /* What the peer's must be. */
};

struct member {
	unsigned int index;
	uint32_t life;
	struct record *record;
	uint64_t random;
	uint64_t now;
	bool resting; /* It has had its share of the CPU. */
	struct roce_dev *dev;
	struct roce_ctx *ctx;
	struct roce_pd *pd;
	struct roce_cm *cm;
	struct end ends[2 * SOAK_MAX_MEMBERS];
	unsigned int nb_ends;
};

extern struct member self;

/* Says why, with the state of `end` unless that is NULL, and ends the process. */
void member_fail(const struct end *end, const char *format, ...) __rte_format_printf(2, 3)
	__attribute__((noreturn));

#define MUST(condition) \
	((condition) ? (void)0 : member_fail(NULL, "%s: %s", #condition, rte_strerror(rte_errno)))

/* connection.c */
void end_init(struct end *end, unsigned int peer, bool active);
void end_step(struct end *end);
void end_close(struct end *end);
void end_handle_event(const struct roce_cm_event *event);

/* round.c */
void round_start(struct end *end);
void round_complete(struct end *end, const struct ibv_wc *wc);

static inline bool
round_is_over(const struct end *end)
{
	return end->out.done == end->out.count && end->in.done == end->in.count;
}

/* leaks.c: each check compares with the time of leaks_start(). */
void leaks_start(void);
void leaks_check_running(void);
void leaks_check_idle(void); /* With no connection left. */
void leaks_check_closed(void); /* With the device closed. */

#endif
