/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef FUZZ_ENDS_H
#define FUZZ_ENDS_H

/* The QPs of the device target, in pairs across the two nodes. */

#include "fuzz/ledger.h"

#define NB_PAIRS 4
#define QKEY 0x1234

enum pair_option {
	NO_REMOTE_WRITE = 1,
	NO_REMOTE_READ = 2,
	SECOND_WORKER = 4,
	RATE_LIMITED = 8,
	NO_GROUP = 16,
};

/* Zeros give RC in RTS at path MTU 1024. */
struct pair_shape {
	uint8_t type, mtu, state, srq, psn, depths, timers, options;
};

struct end {
	unsigned int node;
	struct end *peer;
	struct memory *memory;
	struct roce_qp *qp;
	struct roce_srq *srq; /* if it receives through one */
	struct roce_ah *ah[2]; /* UD and GSI: to the peer, and to the group */
	enum roce_qp_type type;
	uint32_t mtu;
};

/* How steps name a QP. */
#define END(pair, node) ((pair)*NB_NODES + (node))

void ends_open(void);

/* Flushes and destroys all, checking that every request completes. */
void ends_close(void);

/* An end. If its pair does not exist it is made, as RC. */
struct end *end_get(unsigned int number);

/* Destroys a pair, if it exists, and makes it anew. */
void ends_reshape(unsigned int number, const struct pair_shape *shape);

/* Takes a QP to any state, through RESET if that is the only way. */
void end_set_state(struct end *end, enum ibv_qp_state state);

/* The multicast group that UD QPs are in. */
union ibv_gid ends_group(void);

/* Takes completions and events. */
uint64_t ends_serve(void);

/* Changes when any QP does. */
uint32_t ends_fingerprint(unsigned int node);

#endif
