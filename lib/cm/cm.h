/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_CM_CM_H
#define ROCE_CM_CM_H

/* The connection manager's state, and its parts as they call each other. */

#include <roce.h>

#include "cm/address.h"
#include "cm/mad.h"
#include "common/log.h"
#include "queue/qp.h"

#define CM_LISTENER_BUCKETS 256
#define CM_MIN_TIMEOUT 8 /* the shortest, as in Linux: 1 ms */
#define CM_MAX_TIMEOUT 24 /* the longest wait that a peer can ask for: 69 s */

enum roce_cm_state {
	CM_IDLE,
	CM_LISTENING,
	CM_REQ_SENT,
	CM_REQ_RECEIVED,
	CM_REP_SENT,
	CM_REP_RECEIVED,
	CM_ESTABLISHED,
	CM_DREQ_SENT,
	CM_TIMEWAIT,
	CM_LOOKUP_SENT,
	CM_LOOKUP_RECEIVED,
	CM_LOOKUP_ANSWERED,
	CM_CLOSED,
};

/* A remote end, by which duplicates and stale connections are known. It outlives its ID. */
struct roce_cm_peer {
	LIST_ENTRY(roce_cm_peer) by_id;
	LIST_ENTRY(roce_cm_peer) by_qp; /* while `qp_num` is not 0 */
	struct roce_timer timewait;
	struct roce_cm *cm;
	struct roce_cm_id *id;
	uint64_t guid;
	uint32_t comm_id;
	uint32_t qp_num;
};

LIST_HEAD(roce_cm_peers, roce_cm_peer);
LIST_HEAD(roce_cm_ids, roce_cm_id);

/* The message that an ID last sent, and its repetition until an answer comes. */
struct roce_cm_sending {
	struct roce_mad mad;
	struct roce_timer timer;
	uint64_t give_up;
	uint64_t interval;
	uint8_t waits; /* times in a row that it could not leave */
	bool unsent;
	bool expects_answer;
	bool extended; /* by an MRA, which counts once */
	uint8_t timeout;
	uint8_t max_retries;
};

/* An event that has not been polled. */
struct roce_cm_pending {
	uint8_t type;
	uint8_t private_at; /* in the message being handled, or 0 */
	int status;
};

struct roce_cm_id {
	struct roce_cm *cm;
	enum roce_cm_state state;
	bool orphan; /* destroyed by the caller, and only finishing its goodbye */
	uint32_t comm_id;
	uint32_t remote_comm_id;
	uint64_t transaction;
	uint64_t service;
	struct roce_cm_info info;
	struct roce_cm_peer *peer;
	void *user;

	uint32_t qp_num;
	uint32_t rq_psn;
	uint32_t sq_psn;
	bool manages_qp;
	bool owns_qp;

	struct roce_path path;
	uint64_t request_mac; /* where the request came from, until the neighbour is known */
	struct roce_cm_sending sending;

	LIST_ENTRY(roce_cm_id) link; /* in a bucket of listeners, or among a listener's half-open */
	struct roce_cm_id *listener; /* while half-open */
	struct roce_cm_ids half_open;
	uint32_t nb_half_open;
	uint32_t backlog;
	bool ipv6_only;
	bool has_accepted;
	uint16_t linger_ms;

	TAILQ_ENTRY(roce_cm_id) event_link;
	uint64_t reported_in; /* the poll that last returned an event of this ID */
	uint8_t nb_events;
	struct roce_cm_pending events[4]; /* no ID has more in its life */
};

/* A message that has arrived. */
struct roce_cm_arrival {
	struct roce_mad mad;
	struct ibv_ah_attr way_back;
	struct roce_gid_attr local;
	uint64_t mac;
	uint32_t source_qp;
};

struct roce_cm_buffer {
	uint8_t grh[ROCE_GRH_SIZE];
	struct roce_mad mad;
};

struct roce_cm {
	struct roce_dev *dev;
	struct roce_worker *worker;
	struct roce_cm_conf conf;
	struct roce_cm_stats stats;
	struct roce_random random;
	uint64_t guid;
	uint64_t now;
	uint64_t polls;
	uint64_t log_renewal;
	unsigned int log_allowance;

	struct roce_ctx *ctx;
	struct roce_cq *cq;
	struct roce_qp *qp;
	struct roce_cm_buffer *buffers;
	uint32_t local_key;
	uint32_t psn;
	/* No other is read while an event refers to its private data. */
	struct roce_cm_arrival arrival;

	struct roce_cm_id **ids; /* by the low bits of the comm ID */
	uint32_t id_mask;
	uint32_t peer_mask;
	uint32_t hash_seed;
	uint32_t id_key;
	uint32_t ids_numbered;
	struct roce_cm_peers *peers_by_id;
	struct roce_cm_peers *peers_by_qp;
	struct roce_cm_ids listeners[CM_LISTENER_BUCKETS];
	uint64_t lingering_service; /* of the last listener to linger */
	uint64_t lingers_until;
	TAILQ_HEAD(, roce_cm_id) eventful;
	struct roce_wheel wheel;
};

static inline uint64_t
roce_cm_timeout_ns(unsigned int exponent)
{
	return UINT64_C(4096) << exponent;
}

static inline uint64_t
roce_cm_service(enum roce_cm_space space, uint16_t port)
{
	return (uint64_t)space << 16 | port;
}

static inline uint16_t
roce_cm_random_port(struct roce_cm *cm)
{
	return ROCE_CM_FIRST_FREE_PORT + roce_random32(&cm->random) % ROCE_CM_NB_FREE_PORTS;
}

/* The calls that start a timer read the clock first. */
static inline void
roce_cm_tick(struct roce_cm *cm)
{
	cm->now = roce_dev_now(cm->dev);
}

/* table.c */
int roce_cm_tables_init(struct roce_cm *cm);
void roce_cm_tables_fini(struct roce_cm *cm);
/* NULL, with no log line, if the table is full. */
struct roce_cm_id *roce_cm_id_new(struct roce_cm *cm);
void roce_cm_id_renumber(struct roce_cm_id *id);
void roce_cm_id_free(struct roce_cm_id *id);
/* The ID of that number, if the message comes from its peer's address. */
struct roce_cm_id *roce_cm_id_find(struct roce_cm *cm, uint32_t comm_id);
/* The same for a message that names both ends. */
struct roce_cm_id *roce_cm_id_addressed(struct roce_cm *cm);
struct roce_cm_peer *roce_cm_peer_by_id(struct roce_cm *cm, uint64_t guid, uint32_t comm_id);
struct roce_cm_peer *roce_cm_peer_by_qp(struct roce_cm *cm, uint64_t guid, uint32_t qp_num);
bool roce_cm_peer_add(struct roce_cm_id *id, uint64_t guid, uint32_t qp_num);
/* The connection is over: the ID goes to timewait or is closed. */
void roce_cm_peer_retire(struct roce_cm_id *id, bool timewait);

/* channel.c */
int roce_cm_channel_open(struct roce_cm *cm);
void roce_cm_channel_close(struct roce_cm *cm);
/* Fills `cm->arrival`, or returns false if no message is waiting. */
bool roce_cm_channel_read(struct roce_cm *cm, bool *usable);
/* Answers `cm->arrival` once, and keeps nothing. */
void roce_cm_answer(struct roce_cm *cm, const struct roce_mad *mad);
/* Sets the ID's path from `info.ah_attr`. */
int roce_cm_set_path(struct roce_cm_id *id);
/* Sends `sending.mad`: until roce_cm_stop_sending(), or once. */
void roce_cm_ask(struct roce_cm_id *id);
void roce_cm_tell(struct roce_cm_id *id);
/* Sends the last message again, for a peer that has missed it. This may free an orphan. */
void roce_cm_repeat(struct roce_cm_id *id);
void roce_cm_stop_sending(struct roce_cm_id *id);
void roce_cm_wait_longer(struct roce_cm_id *id, unsigned int exponent);
void roce_cm_sending_timer(struct roce_timer *timer);

/* event.c */
void roce_cm_raise(struct roce_cm_id *id, enum roce_cm_event_type type, int status,
		   unsigned int private_at);
void roce_cm_forget_events(struct roce_cm_id *id);
unsigned int roce_cm_take_events(struct roce_cm *cm, struct roce_cm_event *events,
				 unsigned int count);

/* qp.c */
int roce_cm_check_param(const struct roce_cm_param *param, unsigned int max_private);
int roce_cm_adopt_qp(struct roce_cm_id *id, const struct roce_cm_param *param,
		     enum roce_qp_type *type, bool *srq);
int roce_cm_start_qp(struct roce_cm_id *id);
void roce_cm_stop_qp(struct roce_cm_id *id);
void roce_cm_drop_qp(struct roce_cm_id *id);
bool roce_cm_qp_has_received(const struct roce_cm_id *id);
/* The most READs that is a power of two and suits both. */
uint8_t roce_cm_agree_depth(unsigned int ours, unsigned int theirs);

/* listen.c */
/* A half-open ID for the request in `arrival`; or NULL, and why to reject it (0: ignore it). */
struct roce_cm_id *roce_cm_admit(struct roce_cm *cm, bool datagram, enum roce_cm_reason *reason);
void roce_cm_leave_backlog(struct roce_cm_id *id);
void roce_cm_stop_listening(struct roce_cm_id *id);

/* request.c */
/* A new ID with its path, and in `sending.mad` a REQ or SIDR_REQ with the fields they share. */
struct roce_cm_id *roce_cm_start_request(struct roce_cm *cm, enum roce_cm_message message,
					 const struct roce_cm_addr *remote,
					 const struct roce_cm_param *param);
void roce_cm_put_private(struct roce_mad *mad, unsigned int at, const void *data, uint8_t length);

/* active.c, passive.c, lookup.c and teardown.c handle `cm->arrival`; false means unexpected. */
bool roce_cm_on_req(struct roce_cm *cm);
bool roce_cm_on_mra(struct roce_cm *cm);
bool roce_cm_on_rej(struct roce_cm *cm);
bool roce_cm_on_rep(struct roce_cm *cm);
bool roce_cm_on_rtu(struct roce_cm *cm);
bool roce_cm_on_dreq(struct roce_cm *cm);
bool roce_cm_on_drep(struct roce_cm *cm);
bool roce_cm_on_sidr_req(struct roce_cm *cm);
bool roce_cm_on_sidr_rep(struct roce_cm *cm);

void roce_cm_confirm(struct roce_cm_id *id);
bool roce_cm_retry_smaller_mtu(struct roce_cm_id *id);
void roce_cm_confirmed(struct roce_cm_id *id);
void roce_cm_answer_mra(struct roce_cm_id *id, enum roce_cm_subject subject);
int roce_cm_accept_lookup(struct roce_cm_id *id, const struct roce_cm_param *param);
int roce_cm_reject_lookup(struct roce_cm_id *id, const void *data, uint8_t length);
void roce_cm_answer_rej(struct roce_cm *cm, enum roce_cm_subject subject,
			enum roce_cm_reason reason);
/* Sends a REJ and closes the ID. */
void roce_cm_abort(struct roce_cm_id *id, enum roce_cm_reason reason, const void *data,
		   uint8_t length);
/* Whether a live connection has this remote QP; if so it is stale, and is disconnected. */
bool roce_cm_evict_stale(struct roce_cm *cm, uint64_t guid, uint32_t qp_num);
/* No answer came, or the message could not leave. */
void roce_cm_give_up(struct roce_cm_id *id, int error);
/* Frees the ID if it is an orphan with nothing left to say. */
void roce_cm_reap(struct roce_cm_id *id);

#endif
