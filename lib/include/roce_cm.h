/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_CM_H
#define ROCE_CM_H

/**
 * @file
 * The connection manager: connecting QPs by IP address and port, as RDMA CM does.
 *
 * Every call is *owner* of worker 0, which must be polled too. An ID belongs to the caller from the
 * call or the event that gives it until roce_cm_destroy(), whatever happens to its connection.
 */

#include <roce_addr.h>
#include <roce_qp.h>

ROCE_API_BEGIN

struct roce_cm;
struct roce_cm_id;

#define ROCE_CM_CONNECT_DATA 56 /**< Private bytes of a connection request. */
#define ROCE_CM_ACCEPT_DATA 196 /**< Private bytes of its acceptance. */
#define ROCE_CM_REJECT_DATA 148 /**< Private bytes of its rejection. */
#define ROCE_CM_LOOKUP_DATA 180 /**< Private bytes of a lookup. */
#define ROCE_CM_LOOKUP_REPLY_DATA 136 /**< Private bytes of either answer to a lookup. */
#define ROCE_CM_UDP_QKEY 0x01234567 /**< The Q_Key that RDMA CM programs give their UD QPs. */
#define ROCE_CM_ADDR_TEXT_SIZE (ROCE_GID_TEXT_SIZE + 8) /**< Room for roce_cm_addr_format(). */

/** How to open a connection manager. All zeros will do. */
struct roce_cm_conf {
	uint32_t max_ids; /**< IDs of all kinds; 0 for 65,536. */
	uint32_t max_peers; /**< Connections, with those in timewait; 0 for 262,144. */
	uint8_t response_timeout; /**< An answer may take 4.096 us times 2 to this; 0 for 20. */
	uint8_t max_retries; /**< And is waited for this many times more, up to 15; 0 for 15. */
};

/**
 * Opens a device's connection manager, which takes management class 7 on QP1 and answers what no
 * other GSI QP wants. Close it before the device. @p conf may be NULL.
 */
struct roce_cm *roce_cm_open(struct roce_dev *dev, const struct roce_cm_conf *conf);

/** Destroys every ID, tells the peers once, and closes the manager. NULL is ignored. */
void roce_cm_close(struct roce_cm *cm);

/** Port spaces, equal in value to librdmacm's. */
enum roce_cm_space {
	ROCE_CM_TCP = 0x0106, /**< The default for connections. */
	ROCE_CM_UDP = 0x0111, /**< The default for lookups. */
	ROCE_CM_IB = 0x013f, /**< Either. */
};

/** An address and a port. A GID of zeros is any address, and 0.0.0.0 any IPv4 address. */
struct roce_cm_addr {
	union ibv_gid gid; /**< The address. */
	uint16_t port; /**< In host order. */
};

/** Reads "192.0.2.1:7174", "[2001:db8::1]:7174" or, for any address, ":7174". */
int roce_cm_addr_parse(const char *text, struct roce_cm_addr *addr);

/** Writes an address as roce_cm_addr_parse() reads it, and returns @p text. */
char *roce_cm_addr_format(const struct roce_cm_addr *addr, char text[ROCE_CM_ADDR_TEXT_SIZE]);

/** How to listen. All zeros will do. */
struct roce_cm_listen_conf {
	/** Requests that may be undecided or unconfirmed; 0 for 1,024. More are rejected. */
	uint32_t backlog;
	enum roce_cm_space space; /**< 0 for ROCE_CM_TCP, or ROCE_CM_UDP if `datagram`. */
	bool datagram; /**< Serve lookups, not connections. */
	bool ipv6_only; /**< On any address: leave IPv4 to another listener. */
	/**
	 * If it has accepted a request, new ones get no answer for this long after it is destroyed.
	 * Their senders repeat them, and so find a listener that has taken its place.
	 */
	uint16_t linger_ms;
	void *user; /**< Given in its events, and at first in those of its requests. */
};

/** Listens; EADDRINUSE if the port is taken. Port 0 picks one. @p conf may be NULL. */
struct roce_cm_id *roce_cm_listen(struct roce_cm *cm, const struct roce_cm_addr *local,
				  const struct roce_cm_listen_conf *conf);

/** What an end offers, and what the two agree on. */
struct roce_cm_terms {
	uint8_t responder_resources; /**< READs and atomics that this end serves at once. */
	uint8_t initiator_depth; /**< Those that it issues at once. */
	uint8_t rnr_retry_count; /**< For the *peer's* QP; 7 is endless. */
	uint8_t min_rnr_timer; /**< For this end's QP. */
	/* The connecting end sets the rest for both. */
	uint8_t retry_count; /**< Transport retries. */
	uint8_t ack_timeout; /**< As a QP's `timeout`. Timewait lasts as long, at most 4.3 s. */
	uint8_t traffic_class; /**< IP traffic class. */
	uint8_t sl; /**< Service level. */
	enum ibv_mtu path_mtu; /**< 0 for the port's. It is lowered if the peer asks. */
};

/** The terms used when none are given. */
#define ROCE_CM_DEFAULT_TERMS                                                               \
	{                                                                                   \
		ROCE_MAX_RD_ATOMIC, ROCE_MAX_RD_ATOMIC, 7, 12, 7, 17, 0, 0, (enum ibv_mtu)0 \
	}

/** One end of a connection. Give exactly one of `pd`, `qp` and `qp_num`. */
struct roce_cm_param {
	/** The manager creates a QP here, moves it through its states and frees it with the ID. */
	struct roce_pd *pd;
	const struct roce_qp_conf *qp_conf; /**< With `pd`: for a QP on worker 0. */
	/** A QP on worker 0, in RESET or INIT, that the manager takes through its states. */
	struct roce_qp *qp;
	/** A QP, on any worker, that the caller modifies as roce_cm_qp_attr() says. */
	uint32_t qp_num;
	enum roce_qp_type qp_type; /**< With `qp_num`: RC if 0. */
	bool srq; /**< With `qp_num`: it has an SRQ. */
	uint32_t qkey; /**< Accepting a lookup with `qp_num`: its Q_Key. */

	const void *private_data; /**< For the peer, which gets it padded with zeros. */
	uint8_t private_len; /**< Bytes of `private_data`. */
	const struct roce_cm_terms *terms; /**< NULL for ROCE_CM_DEFAULT_TERMS. */
	void *user; /**< If not NULL, given in the ID's events from now on. */

	struct roce_cm_addr source; /**< Connecting: zeros to have the address or port picked. */
	enum roce_cm_space space; /**< Connecting: 0 for the default. */
};

/** Asks for a connection. ESTABLISHED (for `qp_num`, RESPONSE), REJECTED or UNREACHABLE follows. */
struct roce_cm_id *roce_cm_connect(struct roce_cm *cm, const struct roce_cm_addr *remote,
				   const struct roce_cm_param *param);

/**
 * Asks a datagram listener for its UD QP. RESOLVED, REJECTED or UNREACHABLE follows. @p param may
 * be NULL, and names no QP.
 */
struct roce_cm_id *roce_cm_lookup(struct roce_cm *cm, const struct roce_cm_addr *remote,
				  const struct roce_cm_param *param);

/**
 * Accepts a request. A caller's QP must be ready to receive first. Receives that are posted before
 * worker 0 is next polled are in time. ESTABLISHED follows, unless it was a lookup.
 */
int roce_cm_accept(struct roce_cm_id *id, const struct roce_cm_param *param);

/** Rejects a request, or a RESPONSE. */
int roce_cm_reject(struct roce_cm_id *id, const void *private_data, uint8_t private_len);

/**
 * For a caller's QP. After RESPONSE: it is ready, so confirm the connection. After accepting: data
 * has arrived, so raise ESTABLISHED without waiting for the peer's confirmation.
 */
int roce_cm_establish(struct roce_cm_id *id);

/** Ends a connection, and takes a managed QP to ERR. DISCONNECTED follows. Twice is once. */
int roce_cm_disconnect(struct roce_cm_id *id);

/**
 * Ends a connection, or an attempt at one, whose peer is known to be dead, as if the peer had:
 * DISCONNECTED or REJECTED follows. Any other ID is left alone.
 */
void roce_cm_peer_died(struct roce_cm_id *id);

/** Frees an ID and its events, first rejecting or disconnecting as needed. NULL is ignored. */
void roce_cm_destroy(struct roce_cm_id *id);

/** The ID's managed QP, or NULL. */
struct roce_qp *roce_cm_qp(const struct roce_cm_id *id);

/** Changes the `user` pointer given in the ID's events. */
void roce_cm_set_user(struct roce_cm_id *id, void *user);

/**
 * The attributes that take a caller's QP to @p state: INIT at any time, RTR and RTS after REQUEST
 * or RESPONSE.
 *
 * @return The mask for roce_qp_modify(), or a negative errno.
 */
int roce_cm_qp_attr(const struct roce_cm_id *id, enum ibv_qp_state state, struct ibv_qp_attr *attr);

/** What is known of an ID. */
struct roce_cm_info {
	const char *state; /**< Its state in a word or two. */
	struct roce_cm_addr local; /**< This end. */
	struct roce_cm_addr remote; /**< The other end. */
	struct ibv_ah_attr ah_attr; /**< The way there, also for UD sends after a lookup. */
	struct roce_cm_terms terms; /**< As agreed so far; `rnr_retry_count` is for our QP. */
	enum roce_qp_type qp_type; /**< UD for a lookup. */
	uint32_t remote_qp_num; /**< The peer's QP. */
	uint32_t remote_qkey; /**< After RESOLVED: its Q_Key. */
	bool remote_srq; /**< The peer's QP has an SRQ. */
};

/** Reads what is known of an ID. */
void roce_cm_query(const struct roce_cm_id *id, struct roce_cm_info *info);

/** What happened to an ID. */
enum roce_cm_event_type {
	ROCE_CM_REQUEST, /**< A new ID: accept, reject or destroy it. */
	ROCE_CM_RESPONSE, /**< Accepted: ready the caller's QP, then roce_cm_establish(). */
	ROCE_CM_ESTABLISHED, /**< Connected. */
	ROCE_CM_RESOLVED, /**< A lookup was answered: see roce_cm_query(). */
	ROCE_CM_REJECTED, /**< `status` is the peer's enum roce_cm_reason, or its lookup status. */
	ROCE_CM_UNREACHABLE, /**< `status` is ETIMEDOUT, EHOSTUNREACH, or why our QP failed. */
	ROCE_CM_DISCONNECTED, /**< Over. `status` is 0, ETIMEDOUT (no DREP) or ECONNRESET (a REJ).
			       */
	ROCE_CM_TIMEWAIT_EXIT, /**< No frame of the old connection can be on its way. */
};

/** Common reasons for a rejection. */
enum roce_cm_reason {
	ROCE_CM_LOOKUP_NO_LISTENER = 1, /**< Lookups: nothing listens there. */
	ROCE_CM_LOOKUP_REJECTED = 2, /**< Lookups: by the application. */
	ROCE_CM_REJ_NO_RESOURCES = 3, /**< A backlog or a table is full. */
	ROCE_CM_REJ_TIMEOUT = 4, /**< The peer gave up. */
	ROCE_CM_REJ_UNSUPPORTED = 5, /**< A request that cannot be served. */
	ROCE_CM_REJ_UNKNOWN_ID = 6, /**< The peer has forgotten the request that was accepted. */
	ROCE_CM_REJ_NO_LISTENER = 8, /**< Nothing listens there. */
	ROCE_CM_REJ_TRANSPORT = 9, /**< A QP type that is not offered. */
	ROCE_CM_REJ_STALE = 10, /**< It clashes with an earlier connection. */
	ROCE_CM_REJ_MTU = 26, /**< No path MTU suits both. */
	ROCE_CM_REJ_APPLICATION = 28, /**< By the application. */
};

/** An event. */
struct roce_cm_event {
	enum roce_cm_event_type type; /**< What happened. */
	int status; /**< 0 unless the type says otherwise. */
	struct roce_cm_id *id; /**< To which ID. */
	struct roce_cm_id *listener; /**< REQUEST: which listener it came to. */
	void *user; /**< The ID's `user` pointer. */
	uint8_t private_len; /**< The size of the message's whole private field, or 0. */
	uint8_t private_data[ROCE_CM_ACCEPT_DATA]; /**< From the peer. */
};

/**
 * Handles a bounded number of messages and timers, and takes up to @p count events. It returns at
 * most one event of an ID, so that the caller may destroy the ID when it sees that one.
 */
unsigned int roce_cm_poll(struct roce_cm *cm, struct roce_cm_event *events, unsigned int count);

/** When roce_cm_poll() next has work if no message comes first, or ROCE_NEVER. */
uint64_t roce_cm_deadline(const struct roce_cm *cm);

/** An event type's name, such as "established". */
const char *roce_cm_event_name(enum roce_cm_event_type type);

/** An event's status in words, such as "nothing listens on that port". */
const char *roce_cm_status_text(const struct roce_cm_event *event);

/** A manager's tables, and its counts since it was opened. */
struct roce_cm_stats {
	uint32_t ids; /**< IDs, with destroyed ones that are still disconnecting. */
	uint32_t half_open; /**< Requests that are undecided or unconfirmed. */
	uint32_t peers; /**< Connections, with those in timewait. */
	uint32_t timewait; /**< Those in timewait. */
	uint64_t received; /**< Messages received. */
	uint64_t sent; /**< Messages sent. */
	uint64_t resent; /**< Of those, for want of an answer. */
	uint64_t duplicates; /**< Messages that had been handled before. */
	uint64_t refused; /**< Requests rejected because a backlog or a table was full. */
	uint64_t dropped; /**< Messages that were malformed or unexpected, or not sent. */
};

/** Reads a manager's figures. */
void roce_cm_stats(const struct roce_cm *cm, struct roce_cm_stats *stats);

ROCE_API_END

#endif
