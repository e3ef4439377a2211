/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_DEV_H
#define ROCE_DEV_H

/**
 * @file
 * Devices, their port, their workers, and contexts.
 */

#include <roce_common.h>

ROCE_API_BEGIN

#define ROCE_PORT_NUM 1 /**< A device's only port, as verbs attributes number it. */
#define ROCE_DEFAULT_PKEY 0xffff /**< The only entry of the P_Key table. */
#define ROCE_NODE_DESC_SIZE 64 /**< Bytes of a node description, without the terminator. */
#define ROCE_DEFAULT_LIMIT 65536 /**< What a zero in struct roce_limits stands for. */
#define ROCE_MAX_LIMIT 262144 /**< The largest value in struct roce_limits. */

/** How many objects of each kind a device holds at most. One more is refused with ENOSPC. */
struct roce_limits {
	uint32_t max_ctx; /**< Contexts. */
	uint32_t max_pd; /**< Protection domains. */
	uint32_t max_mr; /**< Memory regions of all kinds. */
	uint32_t max_mw; /**< Memory windows. */
	uint32_t max_ah; /**< Address handles. */
	uint32_t max_cq; /**< Completion queues. */
	uint32_t max_srq; /**< Shared receive queues. */
	uint32_t max_qp; /**< Queue pairs. */
};

/** How to open a device. All zeros will do. */
struct roce_dev_conf {
	/** If not NULL, GID 0, as roce_gid_parse() reads it: "192.0.2.1/24". */
	const char *address;
	struct roce_limits limits; /**< Object limits. */
};

/**
 * Opens a device with one worker for each queue of @p link.
 *
 * @param link Belongs to the device from now on, and is closed if the call fails. NULL fails and
 *   keeps rte_errno, so a driver's open call can be passed straight in.
 * @param conf NULL for the defaults.
 */
struct roce_dev *roce_dev_open(struct roce_link *link, const struct roce_dev_conf *conf);

/** Closes a device, its contexts and its link. No thread may be using it. NULL is ignored. */
void roce_dev_close(struct roce_dev *dev);

/** The link that the device was opened on. */
struct roce_link *roce_dev_link(const struct roce_dev *dev);

/** The device's clock in nanoseconds, which deadlines and timestamps are read from. */
uint64_t roce_dev_now(const struct roce_dev *dev);

/** What a device adds to plain RoCE. All are on when it is opened. */
enum roce_feature {
	/** RC resends only what is missing, if the peer agrees, and probes for a lost tail. */
	ROCE_FEATURE_SELECTIVE = 1 << 0,
	/** RC frames carry ECT(0), unless their traffic class has ECN bits of its own. */
	ROCE_FEATURE_ECN = 1 << 1,
	ROCE_FEATURES_ALL = ROCE_FEATURE_SELECTIVE | ROCE_FEATURE_ECN, /**< The default. */
};

/** Chooses the enum roce_feature of QPs that reach RTR from now on. An unknown one is EINVAL. */
int roce_dev_set_features(struct roce_dev *dev, unsigned int features);

/** The enum roce_feature that are on. */
unsigned int roce_dev_features(const struct roce_dev *dev);

/** A device's capabilities and identity. */
struct roce_dev_attr {
	struct ibv_device_attr verbs; /**< As ibv_query_device() gives them. */
	char node_desc[ROCE_NODE_DESC_SIZE + 1]; /**< The node description. */
	const char *icrc_kernel; /**< Name of the copy-and-ICRC kernel in use. */
	uint16_t nb_workers; /**< Number of workers. */
	struct roce_limits in_use; /**< How many objects of each kind exist now. */
};

/** Reads a device's capabilities and identity. */
void roce_dev_query(struct roce_dev *dev, struct roce_dev_attr *attr);

/** Sets the node description: at most ROCE_NODE_DESC_SIZE bytes. */
int roce_dev_set_node_desc(struct roce_dev *dev, const char *text);

/** Sets the system image GUID, in network order. It starts as the node GUID. */
void roce_dev_set_sys_image_guid(struct roce_dev *dev, rte_be64_t guid);

/** Reads the port's state, MTU, capability mask and violation counters. */
void roce_port_query(struct roce_dev *dev, struct ibv_port_attr *attr);

/** Sets, then clears, bits of the port's capability mask (enum ibv_port_cap_flags). */
void roce_port_modify_caps(struct roce_dev *dev, uint32_t set, uint32_t clear);

/**
 * Shuts the port down or brings it back, raising IBV_EVENT_PORT_ERR or IBV_EVENT_PORT_ACTIVE.
 * While it is down, frames from and to the link are dropped. QPs keep their state.
 */
void roce_port_set_up(struct roce_dev *dev, bool up);

/** Reads a P_Key, in host order. */
int roce_pkey_query(const struct roce_dev *dev, uint16_t index, uint16_t *pkey);

/** Worker @p index of a device. Worker 0 also serves ARP, ND, ping, QP1 and multicast. */
struct roce_worker *roce_dev_worker(struct roce_dev *dev, uint16_t index);

/**
 * Does one bounded round of work: transmits, receives a burst and runs due timers. Nothing moves
 * on a worker, nor is any peer answered, unless this is called. *Owner.*
 *
 * @return 0 if the worker is idle: it has nothing to do before a frame arrives, work is posted or
 *   roce_worker_deadline() passes.
 */
unsigned int roce_worker_poll(struct roce_worker *worker);

/**
 * roce_worker_poll(), but the answers to what it receives wait for the next poll or flush. The
 * reply to a WRITE, which completes nothing, can then go before its ACK. *Owner.*
 *
 * @return 0 if the worker is idle, or else one more than the number of frames received.
 */
unsigned int roce_worker_poll_holding(struct roce_worker *worker);

/**
 * Transmits one burst of what is ready, without receiving. A poll that completes a receive keeps
 * its ACK back so that a reply can go first: call this before leaving a worker alone. *Owner.*
 *
 * @return Whether more is ready.
 */
bool roce_worker_flush(struct roce_worker *worker);

/** When an idle worker must next be polled, on roce_dev_now()'s clock, or ROCE_NEVER. *Owner.* */
uint64_t roce_worker_deadline(const struct roce_worker *worker);

/** Opens a context: an owner of objects, with its own queue of asynchronous events. */
struct roce_ctx *roce_ctx_open(struct roce_dev *dev);

/** Destroys all that a context made, then the context. *Owner* of every worker it used. */
void roce_ctx_close(struct roce_ctx *ctx);

/** The device of a context. */
struct roce_dev *roce_ctx_dev(const struct roce_ctx *ctx);

ROCE_API_END

#endif
