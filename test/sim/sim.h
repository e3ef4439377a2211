/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TEST_SIM_H
#define TEST_SIM_H

/*
 * The simulator. A seed builds a world of devices and QPs, runs random work over a faulty network,
 * and checks it against a model that knows only the public API: a shadow of each node's memory,
 * and the completions that each queue owes.
 */

#include <roce_sig.h>

#include "support/pair.h"
#include "support/prng.h"

#define MAX_NODES 3
#define MAX_WORKERS 3
#define MAX_ENDS 24
#define MAX_PIECES 4
#define NB_PATHS 6 /* each network type, without and with a VLAN: the GID table */
#define NB_GROUPS 2
#define NB_TYPES 3 /* RC, UC and UD */
#define HEAP_SIZE (24 << 20)
#define HEAP_IOVA UINT64_C(0xfedc000000000000)
#define LONGEST_MESSAGE 600000
#define INLINE_SIZE 200
#define CQ_DEPTH 4096
#define DEEP_QUEUE 1024 /* takes all the receives of a run */
#define NOWHERE SIZE_MAX /* the offset of a piece in the null region */

/* Memory of one node's heap, as a message sees it. */
struct span {
	struct node *node;
	uint32_t length;
	unsigned int nb_pieces;
	struct piece {
		size_t offset;
		uint32_t length;
	} pieces[MAX_PIECES];
	/* If `block` is not 0 there is one piece, which holds each block's signature too. */
	uint32_t block;
	struct roce_sig_domain signature;
};

enum view_kind {
	VIEW_HEAP, /* the keys that last for the whole run */
	VIEW_ZERO_BASED,
	VIEW_FAST_REG,
	VIEW_WINDOW_1,
	VIEW_WINDOW_2,
	VIEW_SIGNATURE,
	NB_VIEW_KINDS
};

/* A span and the keys that lead to it. A remote view has one SGE. */
struct view {
	enum view_kind kind;
	struct span span;
	struct ibv_sge sges[MAX_PIECES];
	unsigned int nb_sges;
	struct roce_mr *mr;
	struct roce_mw *mw;
	uint64_t bad_block; /* plus one, if a signature was spoilt on purpose */
};

/* A send-queue request. */
struct op {
	STAILQ_ENTRY(op) in_queue, in_world;
	struct end *end;
	struct roce_send_wr wr;
	struct view local, remote;
	uint8_t *data; /* the message */
	uint32_t length; /* on the wire */
	bool in_arena;
	uint32_t ledger_version; /* if not 0, it reads the ledger, which was at this version */
	LIST_ENTRY(op) in_watched;
	const uint8_t *last_byte; /* of its target, if that is polled */
	uint8_t old_last_byte;
	bool landed, finished;
	struct op *enables; /* submitted when this completes */
	struct view *invalidates;
	bool peer_retires; /* the peer takes `remote` away when this completes */
};

struct recv {
	STAILQ_ENTRY(recv) next;
	struct view view;
	struct recv_queue *queue;
	bool done;
};

/* A QP's own receive queue, or an SRQ. */
struct recv_queue {
	struct roce_qp *qp;
	struct roce_srq *srq;
	STAILQ_HEAD(, recv) all;
	struct recv *unposted;
	uint32_t nb_posted;
	bool limit_armed;
};

/* A message that is on its way to a QP's receive queue. */
struct delivery {
	STAILQ_ENTRY(delivery) next;
	struct op *op;
	unsigned int count;
};

/* Memory of the peer's that its own program keeps changing while we read it. */
struct ledger {
	size_t offset;
	uint32_t nb_words;
	uint32_t version, newest_read;
	unsigned int nb_reads; /* not completed yet */
};

/* One QP. */
struct end {
	struct node *node;
	struct end *peer; /* RC and UC */
	enum roce_qp_type type;
	struct roce_qp *qp;
	uint32_t mtu;
	bool signal_all;
	bool in_group[NB_GROUPS];
	size_t arena; /* RC: memory of the peer's that many of our requests share */
	struct ledger ledger;

	STAILQ_HEAD(, op) queue; /* not completed yet */
	struct op *unposted;
	uint32_t nb_posted, depth;
	enum {
		END_RUNNING,
		END_DRAINING,
		END_DRAINED
	} state;

	struct recv_queue own_queue, *recv_queue;
	STAILQ_HEAD(, delivery) inbox;
	struct delivery *next_delivery;
};

struct node {
	unsigned int index;
	struct roce_dev *dev;
	struct roce_ctx *ctx;
	struct roce_pd *pd;
	struct roce_cq *cqs[MAX_WORKERS];
	struct recv_queue srqs[MAX_WORKERS][NB_TYPES];
	struct roce_ah *ahs[MAX_NODES][NB_PATHS], *group_ahs[NB_GROUPS];
	uint8_t *heap, *shadow;
	size_t used;
	uint32_t heap_key, iova_key, null_key;
};

/* How large a run is. */
struct scale {
	unsigned int nb_actions;
	enum ibv_mtu usual_mtu; /* the largest, but for one connection in eight */
	uint32_t longest_blind; /* for a receive that is posted without knowing its message */
	uint32_t longest_datagram;
	uint32_t arena_size; /* at most `longest_blind`, as what is read there may be sent on */
	unsigned int most_blocks; /* of a message with signatures */
	unsigned int huge_odds; /* one long message in so many may outgrow the window */
};

struct world {
	const struct scale *scale;
	uint64_t random;
	uint64_t content; /* for bytes, which differ even where choices repeat */
	struct vnet *net;
	bool lossy;
	struct node nodes[MAX_NODES];
	struct end ends[MAX_ENDS];
	unsigned int nb_ends;
	STAILQ_HEAD(, op) ops;
	LIST_HEAD(, op) watched; /* posted, and their last byte has not come */
	const struct end *lose_next_to; /* the next frame for this QP is dropped */
	uint64_t last_progress;
};

extern struct world world;

/* What all runs together have done, to show that they reach what they claim to. */
struct coverage {
	uint64_t opcodes[ROCE_WR_REG_MR + 1];
	uint64_t views[NB_VIEW_KINDS];
	uint64_t receives[NB_TYPES];
	uint64_t drains, limits, refusals, revocations, last_bytes, ledger_reads, bytes;
	uint64_t switch_drops;
	struct roce_counters counters;
};

extern struct coverage coverage;

static inline uint32_t
below(uint32_t bound)
{
	return (prng_next(&world.random) >> 32) * bound >> 32;
}

static inline bool
one_in(uint32_t count)
{
	return below(count) == 0;
}

static inline bool
op_fetches(const struct op *op)
{
	uint8_t opcode = op->wr.opcode;

	return opcode == ROCE_WR_READ || opcode == ROCE_WR_READ_INV || opcode == ROCE_WR_CMP_SWAP ||
	       opcode == ROCE_WR_FETCH_ADD;
}

static inline bool
op_writes(const struct op *op)
{
	return op->wr.opcode == ROCE_WR_WRITE || op->wr.opcode == ROCE_WR_WRITE_IMM;
}

/* world.c */
void world_build(uint64_t seed);
void world_destroy(void);

/* memory.c */
void memory_init(void);
void *zalloc(size_t size);
size_t heap_alloc(struct node *node, size_t length, size_t align);
void heap_check(const struct node *node, size_t offset, size_t length);
struct span span_alloc(struct node *node, uint32_t length, unsigned int nb_pieces);
void span_read(const struct span *span, const uint8_t *memory, uint8_t *bytes);
void span_expect(const struct span *span, const uint8_t *bytes, uint32_t length);
void span_accept(const struct span *span);
void span_scribble(const struct span *span);
void span_check(const struct span *span);

/* view.c */
void view_scattered(struct view *view, struct node *node, uint32_t length, bool allow_null);
void view_at(struct view *view, struct node *node, size_t offset, uint32_t length);
void view_create(struct view *view, enum view_kind kind, struct node *node, uint32_t length);
void view_signed(struct view *view, struct node *node, uint32_t block, uint32_t nb_blocks,
		 struct roce_sig_domain wire, bool source);
bool view_activation(const struct view *view, struct roce_send_wr *wr);
bool view_can_be_invalidated(const struct view *view);
void view_free(struct view *view);

/* workload.c */
void workload_add(struct end *end);
void workload_submit(struct op *op);
void workload_retire_remote(struct op *op);
void workload_finish(struct end *end);

/* post.c */
struct op *op_create(struct end *end, enum roce_wr_opcode opcode);
void op_enqueue(struct op *op);
void op_address_to(struct op *op, struct end *receiver);
void post_some(struct end *end);

/* control.c */
void control_disturb(struct end *end);
void control_resume(struct end *end);
void control_take_events(struct node *node);

/* order.c */
void order_watch(struct op *op);
void order_posted(struct op *op);
void order_check_last_bytes(void);
void order_check_earlier_writes(const struct op *op);
void order_write_ledger(struct end *end);
void order_check_ledger(const struct op *op);

/* misuse.c */
void misuse_keys(void);

/* check.c */
void check_completions(struct node *node);
void check_end_of_run(void);

#endif
