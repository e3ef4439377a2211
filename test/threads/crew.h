/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TEST_THREADS_CREW_H
#define TEST_THREADS_CREW_H

/*
 * Two devices, each with a thread for every worker and one that has no worker. A thread runs a
 * script of blocking steps, and has another do for it what only that one's worker may.
 *
 * The threads share no lock, since every needless synchronisation could hide a race.
 */

#include <pthread.h>
#include <stdatomic.h>

#include <roce.h>

#include "support/prng.h"

#define CREW_WORKERS 3 /* not a power of two, so that some QP numbers name no worker */
#define CREW_SIZE (2 * (CREW_WORKERS + 1))
#define CREW_PORT 7174
#define CREW_REMOTE (IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)
#define CREW_ACCESS (CREW_REMOTE | IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND)

/* cmocka's assertions jump to the main thread's stack. */
#define require(condition) ((condition) ? (void)0 : crew_fail(#condition, __FILE__, __LINE__))
__rte_noreturn void crew_fail(const char *what, const char *file, int line);

struct lcore;

typedef void crew_job(struct lcore *self, void *argument);

struct call {
	crew_job *job;
	void *argument;
	_Atomic enum {
		CALL_DONE,
		CALL_POSTED,
		CALL_RUNNING
	} state;
};

struct lcore {
	struct node *node;
	struct roce_worker *worker; /* NULL for the last of a node */
	uint16_t index; /* in its node */
	uint16_t id; /* in the crew */
	uint64_t seed;
	pthread_t thread;
	struct roce_counters counters; /* the device's, as this thread last read them */
	unsigned int nb_inspected; /* QPs */
	struct call calls[CREW_SIZE]; /* by caller */
};

struct node {
	struct crew *crew;
	struct node *peer;
	struct roce_dev *dev;
	struct roce_ctx *ctx;
	struct roce_pd *pd;
	struct roce_cm *cm;
	struct roce_gid_attr address;
	uint64_t sum; /* every worker of the peer adds to it */
	struct roce_mr *sum_mr;
	struct lcore lcores[CREW_WORKERS + 1];
};

struct crew {
	struct rte_mempool *pool;
	struct node nodes[2];
	crew_job *script;
	atomic_uint nb_busy;
};

struct crew *crew_open(uint64_t seed);

/* Runs `script` on every worker's thread. The other threads do chores until all have finished. */
void crew_run(struct crew *crew, crew_job *script);

/* Fails if an object or an mbuf is left over. */
void crew_close(struct crew *crew);

/* Polls the thread's worker and answers calls. It fails once the whole run has taken too long. */
void lcore_serve(struct lcore *self);

/* Starts a job on another thread, or on this one. A job may serve, but makes no calls. */
void lcore_start(struct lcore *self, struct lcore *other, crew_job *job, void *argument);
void lcore_finish(struct lcore *self, struct lcore *other);
void lcore_call(struct lcore *self, struct lcore *other, crew_job *job, void *argument);

/* Serves until the CQ has a completion. */
struct ibv_wc lcore_await(struct lcore *self, struct roce_cq *cq);

static inline struct lcore *
lcore_pick(struct lcore *self, struct node *node, unsigned int among)
{
	return &node->lcores[prng_below(&self->seed, among)];
}

/* A QP with a CQ of its own. */
struct end {
	struct lcore *owner;
	struct roce_cq *cq;
	struct roce_qp *qp;
	uint32_t qp_num;
	/* The rest is for the connection manager. */
	struct connection *connection;
	struct roce_cm_id *id;
	atomic_uint events; /* a bit for each type seen */
	struct ibv_qp_attr attrs[3];
	int masks[3];
};

struct connection {
	struct end near, far;
};

/* connection.c */
void end_open(struct lcore *self, struct end *end, enum roce_qp_type type);
void end_close(struct lcore *self, void *argument);
/* Posts a signalled request on this thread's end, and returns how it completed. */
enum ibv_wc_status end_execute(struct end *end, struct roce_send_wr wr);
/* Connects this thread's worker to another through the connection managers. */
void connection_open(struct lcore *self, struct lcore *other, struct connection *connection);
void connection_close(struct connection *connection);
void connection_note_event(const struct roce_cm_event *event);

/* traffic.c: every RC operation, verified. It adds one to the peer's `sum`. */
void traffic_run(struct connection *connection);

/* revoke.c: takes memory away from under a stream, which breaks the connection. */
enum revocation {
	REVOKE_DEREGISTER,
	REVOKE_DEREGISTER_SOURCE,
	REVOKE_REREGISTER,
	REVOKE_FREE_WINDOW,
	REVOKE_UNBIND_WINDOW,
	REVOKE_LOCAL_INVALIDATE,
	REVOKE_REMOTE_INVALIDATE,
	REVOCATIONS
};
void revoke_run(struct connection *connection, enum revocation way, enum roce_wr_opcode opcode);

/* datagrams.c */
void datagrams_join(struct lcore *self, struct end *end, void **buffers);
void datagrams_run(struct end *end, void *buffers);

/* chores.c: one random change to, or look at, what the whole device shares. */
void chore_run(struct lcore *self);

#endif
