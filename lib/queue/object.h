/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_QUEUE_OBJECT_H
#define ROCE_QUEUE_OBJECT_H

/* The device, its contexts, and what all the objects that they own have in common. */

#include <sys/queue.h>

#include <rte_spinlock.h>

#include <roce_dev.h>

#include "common/guard.h"
#include "common/random.h"
#include "mem/key.h"
#include "net/net.h"

/* In the order in which closing a context destroys them. */
enum roce_object_kind {
	ROCE_OBJECT_QP,
	ROCE_OBJECT_SRQ,
	ROCE_OBJECT_CQ,
	ROCE_OBJECT_AH,
	ROCE_OBJECT_MW,
	ROCE_OBJECT_MR,
	ROCE_OBJECT_PD,
	ROCE_OBJECT_CTX,
	ROCE_OBJECT_KINDS
};

/* Changed under the guard's lock. */
struct roce_object {
	LIST_ENTRY(roce_object) link;
	struct roce_ctx *ctx;
	uint32_t users; /* objects that depend on this one */
	enum roce_object_kind kind;
};

LIST_HEAD(roce_object_list, roce_object);

/* An object's events that have not been polled. Changed under the context's event lock. */
struct roce_event_source {
	TAILQ_ENTRY(roce_event_source) link;
	void *object;
	uint8_t nb_pending;
	uint8_t pending[7]; /* enum ibv_event_type, oldest first; no object has more kinds */
};

struct roce_ctx {
	struct roce_object object;
	struct roce_dev *dev;
	struct roce_object_list objects[ROCE_OBJECT_CTX];
	rte_spinlock_t event_lock;
	atomic_bool has_events;
	TAILQ_HEAD(, roce_event_source) event_sources;
	struct roce_event_source port_events;
};

struct roce_pd {
	struct roce_object object;
	uint32_t local_key;
};

struct roce_dev {
	/* Read on the data path, and seldom written. */
	struct roce_link *link;
	struct roce_net *net;
	struct roce_keys keys;
	uint16_t nb_workers;
	uint8_t worker_bits; /* the low bits of a QP number that name its worker */
	enum ibv_mtu active_mtu;
	atomic_bool shut_down;
	atomic_bool active; /* not shut down, and the link is up */
	atomic_uint features; /* enum roce_feature */
	_Atomic uint32_t speed_mbps; /* as the link last gave it, or 0 */
	struct roce_worker *workers[ROCE_MAX_WORKERS];

	/* For lib/device/inspect.c. */
	TAILQ_ENTRY(roce_dev) list_link;
	uint32_t id;
	uint32_t nb_inspectors;
	bool listed;
	atomic_bool closing;

	/* The rest is under the guard's lock. */
	struct roce_guard guard __rte_cache_aligned;
	struct roce_random random;
	struct roce_object_list contexts;
	struct roce_object_list spare_ahs;
	uint32_t count[ROCE_OBJECT_KINDS];
	uint32_t limit[ROCE_OBJECT_KINDS];
	uint32_t nb_groups; /* multicast groups that have a QP */
	uint32_t port_caps;
	rte_be64_t sys_image_guid;
	char node_desc[ROCE_NODE_DESC_SIZE + 1];
};

/* As struct roce_limits spells it after `max_`. */
const char *roce_object_kind_name(enum roce_object_kind kind);

/* Locked: enters an object in its context, or refuses because the device is at its limit. */
int roce_object_add(struct roce_ctx *ctx, struct roce_object *object, enum roce_object_kind kind);

/* Locked: takes it out again, or refuses with EBUSY if it has users. */
int roce_object_remove(struct roce_object *object);

/* Any thread, locked or not. */
void roce_event_raise(struct roce_ctx *ctx, struct roce_event_source *source,
		      enum ibv_event_type type);
void roce_event_forget(struct roce_ctx *ctx, struct roce_event_source *source);

/* Locked: raises a port or GID event in every context. */
void roce_event_raise_port(struct roce_dev *dev, enum ibv_event_type type);

#endif
