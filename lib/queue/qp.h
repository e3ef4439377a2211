/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_QUEUE_QP_H
#define ROCE_QUEUE_QP_H

#include "queue/cq.h"
#include "queue/path.h"
#include "queue/wqe.h"

/* A QP's own receive queue, or an SRQ's. */
struct roce_rq {
	struct roce_ring ring; /* of struct roce_recv_wqe */
	uint32_t max_sge;
	uint32_t limit; /* SRQ only */
	struct roce_pd *pd;
};

struct roce_srq {
	struct roce_rq rq;
	struct roce_worker *worker;
	struct roce_pd *pd;
	void *user;
	struct roce_object object;
	struct roce_event_source events;
};

/* The send side. In PSN order: unacked, next, highest, posted. */
struct roce_requester {
	uint32_t next_wqe; /* index of the WQE that holds `next_psn` */
	uint32_t unacked_psn;
	uint32_t next_psn; /* goes back to resend */
	uint32_t highest_psn; /* one past the highest ever sent */
	uint32_t posted_psn; /* where the next WQE will start */
	uint32_t allowance; /* how far beyond `unacked_psn` it may send */
	uint32_t attend_psn; /* progress to here has more to do than the usual */
	uint32_t drain_end; /* SQD: index of the first WQE that may not start */
	uint8_t reads_in_flight; /* READ requests and atomics */
	uint8_t retries_used;
	uint8_t rnr_retries_used;
	bool recovering; /* this loss has had its retry */
	bool rnr_waiting;
	bool draining;
	uint8_t neighbour_waits;
	uint8_t probes; /* since the peer was last heard */
	/* These two move without touching the ACK timer, which checks them when it fires. */
	uint64_t waiting_since; /* the last progress or retry; ROCE_NEVER if nothing is due */
	uint64_t active_at; /* the last frame sent, or news of one */
	uint64_t not_before; /* the gate for RNR waits and pacing */

	/* Selective recovery. The three pointers are NULL unless something is missing. */
	struct roce_hold *hold; /* responses to the oldest request */
	struct roce_board *requests;
	struct roce_board *responses;
	uint32_t probed_psn; /* `next_psn` at the last probe */
	uint8_t greetings;
	uint8_t epoch; /* moves on with each resend, and comes back in the answer to a probe */
};

enum roce_sample {
	ROCE_SAMPLE_NONE,
	ROCE_SAMPLE_AMBIGUOUS, /* of a packet that was sent before */
	ROCE_SAMPLE_EXACT,
};

/* See transport/window.h. Times are in nanoseconds. */
struct roce_window {
	uint64_t next_round; /* when a packet may be timed again; ROCE_NEVER while one is */
	uint32_t round_start; /* the low bits of the time */
	uint32_t bytes; /* that may be in flight, each packet counting as one MTU */
	uint32_t timed_psn;
	uint32_t delivered; /* when the last round ended */
	uint32_t rtt;
	uint32_t smoothed_rtt; /* 0 before the first sample */
	uint32_t least_rtt;
	uint16_t lost; /* in this round */
	uint16_t wary_rounds; /* left since the last loss */
	uint16_t recent_lost;
	uint16_t recent_total;
	uint8_t sample : 2; /* enum roce_sample */
	bool marked : 1; /* in this round */
	uint8_t since_cut; /* rounds */
};

/* DCQCN. Rates are in kb/s. */
struct roce_throttle {
	uint32_t rate; /* 0 for no limit */
	uint32_t target;
	uint64_t gate;
	uint64_t next_step;
	uint32_t cnp_sent_at; /* the low bits of the time */
	uint16_t alpha;
	uint8_t steps; /* up, since the last notification */
};

/* A READ or an atomic that was accepted, kept to be answered and answered again. */
struct roce_answer {
	uint64_t address_or_result;
	uint32_t rkey;
	uint32_t length;
	uint32_t first_psn;
	uint32_t end_psn;
	uint32_t next_psn; /* equals `end_psn` when nothing is owed */
	uint32_t msn : 24;
	uint32_t atomic : 8; /* 0 or 1; it fills the word, which is then stored whole */
};

/* The receive side. */
struct roce_responder {
	uint32_t expected_psn;
	uint32_t msn;
	uint32_t ackable_psn; /* the newest that was not a READ or an atomic */
	uint16_t message; /* ROCE_F_SEND or ROCE_F_WRITE while in the middle of one */
	uint8_t owed_syndrome; /* the ACK or NAK to send, or 0 */
	bool nak_sent; /* silent until the expected PSN comes */
	uint32_t seen_psn; /* one past the highest request, while that is ahead */
	uint32_t offset; /* bytes of the current message so far */
	struct ibv_sge write_target; /* the current WRITE's RETH */
	/* Indices into `answers`, in order: the oldest owed, the oldest never finished, the next.
	 */
	uint32_t answer_owed;
	uint32_t answer_new;
	uint32_t answer_head;
	uint32_t nb_answers; /* how many of the entries before `answer_head` are valid */
	bool holds_recv; /* roce_qp_held_recv() has been taken from the queue */
	bool established;
	uint8_t fatal_syndrome; /* a NAK that stops the QP once earlier answers have left */
	uint8_t fatal_status; /* enum ibv_wc_status, if the fault is the next receive's */
	uint8_t fatal_event; /* enum ibv_event_type, if it is not */

	/* Selective recovery. The two pointers are NULL unless something is missing. */
	bool probed;
	uint8_t probe_epoch;
	struct roce_hold *hold;
	struct roce_wish *wish;
};

/* Which of the worker's lists a QP is on. */
enum roce_readiness {
	ROCE_NOT_READY,
	ROCE_READY_BRIEF,
	ROCE_READY_BULKY,
};

enum roce_selective {
	ROCE_SELECTIVE_OFF,
	ROCE_SELECTIVE_UNKNOWN, /* the peer has not shown that it can */
	ROCE_SELECTIVE_AGREED,
};

/* What a connected QP has to send besides the usual, in the order in which it goes. */
enum roce_errand {
	ROCE_ERRAND_CNP = 1 << 0,
	ROCE_ERRAND_REPORT = 1 << 1,
	ROCE_ERRAND_OLDEST = 1 << 2,
	ROCE_ERRAND_PROBE = 1 << 3,
	ROCE_ERRAND_WISH = 1 << 4,
	ROCE_ERRAND_REQUESTS = 1 << 5,
};

/* The attributes that the data path reads. Queries find the rest in struct roce_qp_cold. */
struct roce_qp_params {
	uint32_t dest_qp_num;
	uint32_t qkey;
	uint32_t rate_limit; /* kb/s, or 0 */
	uint8_t access; /* remote rights */
	uint8_t mtu_shift; /* UD and GSI: the port's */
	uint8_t max_rd_atomic; /* 0 or a power of two */
	uint8_t max_dest_rd_atomic; /* 0 or a power of two: the size of `answers` */
	uint8_t timeout;
	uint8_t retry_cnt;
	uint8_t rnr_retry;
	uint8_t min_rnr_timer;
	bool notify_drained;
};

struct roce_qp_cold {
	struct roce_object object;
	struct roce_event_source events;
	LIST_ENTRY(roce_qp) worker_link;
	struct ibv_ah_attr ah_attr;
	void *user;
	uint32_t nb_groups;
	uint8_t gsi_class;
	bool gsi_fallback;
};

struct roce_qp {
	struct roce_worker *worker;
	uint32_t qp_num;
	uint8_t type; /* enum roce_qp_type */
	uint8_t transport; /* enum roce_transport; GSI is ROCE_UD */
	uint8_t state; /* enum ibv_qp_state */
	uint8_t always_flags; /* IBV_SEND_SIGNALED or 0 */
	uint8_t ready; /* enum roce_readiness */
	uint8_t errands; /* enum roce_errand */
	uint8_t selective; /* enum roce_selective */
	uint16_t max_send_sge;
	uint16_t max_inline;
	TAILQ_ENTRY(roce_qp) ready_link;
	struct roce_key_user key_user;
	struct roce_qp_params params;
	struct roce_ring sq; /* of struct roce_send_wqe */
	struct roce_cq *send_cq;
	struct roce_requester requester;
	struct roce_window window;
	struct roce_throttle throttle;
	struct roce_path path; /* RC and UC, from RTR */
	struct roce_responder responder;
	struct roce_answer *answers;
	struct roce_rq *rq; /* `own_rq` or the SRQ's */
	struct roce_cq *recv_cq;
	struct roce_rq own_rq; /* its `pd` is the QP's, even with an SRQ */
	struct roce_timer ack_timer;
	struct roce_timer wake_timer;
	struct roce_qp_cold cold;
};

static inline struct roce_qp **
roce_qp_slot(const struct roce_worker *worker, uint32_t qp_num)
{
	return &worker->qps[qp_num >> worker->worker_bits & worker->qp_mask];
}

/* The worker's QP of that number, other than a GSI QP; or NULL. */
static inline struct roce_qp *
roce_qp_find(const struct roce_worker *worker, uint32_t qp_num)
{
	struct roce_qp *qp = *roce_qp_slot(worker, qp_num);

	return likely(qp != NULL && qp->qp_num == qp_num) ? qp : NULL;
}

/* NULL if it has a receive queue of its own. */
static inline struct roce_srq *
roce_qp_srq(const struct roce_qp *qp)
{
	return qp->rq != &qp->own_rq ? container_of(qp->rq, struct roce_srq, rq) : NULL;
}

/* Room for one WQE of `rq` follows the QP. */
static inline struct roce_recv_wqe *
roce_qp_held_recv(const struct roce_qp *qp)
{
	return RTE_PTR_ADD(qp, sizeof(*qp));
}

static inline uint32_t
roce_qp_mtu(const struct roce_qp *qp)
{
	return UINT32_C(1) << qp->params.mtu_shift;
}

/* Packets, and so PSNs, that a message takes. */
static inline uint32_t
roce_qp_packets(const struct roce_qp *qp, uint32_t length)
{
	return length == 0 ? 1 : ((length - 1) >> qp->params.mtu_shift) + 1;
}

static inline void
roce_qp_raise(struct roce_qp *qp, enum ibv_event_type type)
{
	roce_event_raise(qp->cold.object.ctx, &qp->cold.events, type);
}

static inline struct roce_qp_list *
roce_ready_list(struct roce_worker *worker, enum roce_readiness ready)
{
	return ready == ROCE_READY_BRIEF ? &worker->brief : &worker->bulky;
}

static inline void
roce_qp_enlist(struct roce_qp *qp, enum roce_readiness ready)
{
	struct roce_qp_list *list = roce_ready_list(qp->worker, ready);

	qp->ready = ready;
	qp->worker->nb_ready++;
	TAILQ_INSERT_TAIL(list, qp, ready_link);
}

/* Lists the QP as one that may have something to send. */
static inline void
roce_qp_schedule(struct roce_qp *qp)
{
	if (qp->ready == ROCE_NOT_READY)
		roce_qp_enlist(qp, qp->requester.posted_psn - qp->requester.next_psn > ROCE_BURST
					   ? ROCE_READY_BULKY
					   : ROCE_READY_BRIEF);
}

static inline void
roce_qp_unschedule(struct roce_qp *qp)
{
	if (qp->ready != ROCE_NOT_READY) {
		TAILQ_REMOVE(roce_ready_list(qp->worker, qp->ready), qp, ready_link);
		qp->worker->nb_ready--;
		qp->ready = ROCE_NOT_READY;
	}
}

static inline void
roce_qp_owe_errand(struct roce_qp *qp, enum roce_errand errand)
{
	qp->errands |= errand;
	roce_qp_schedule(qp);
}

#endif
