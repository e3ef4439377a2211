/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_ADDR_H
#define ROCE_ADDR_H

/**
 * @file
 * Addressing: GIDs, the gateway, neighbours and address handles.
 *
 * Every address is a union ibv_gid; an IPv4 address is in its IPv4-mapped IPv6 form.
 */

#include <roce_common.h>

ROCE_API_BEGIN

#define ROCE_MAX_GIDS 32 /**< Entries of the GID table. */
#define ROCE_MAX_NEIGHBOURS 4096 /**< Entries of the neighbour table. */
#define ROCE_GID_TEXT_SIZE 46 /**< Room for roce_gid_format(). */

/** The protocol that a GID speaks. */
enum roce_gid_type {
	ROCE_GID_V2, /**< RoCEv2, over UDP. */
	ROCE_GID_V1, /**< RoCEv1, which routers do not forward. */
};

/** One local address. */
struct roce_gid_attr {
	union ibv_gid gid; /**< The address. */
	/** Bits of the address (of its 32, for IPv4) that neighbours share; 0: all are neighbours.
	 */
	uint8_t prefix_len;
	uint16_t vlan_id; /**< 1 to 4094, or 0 for no VLAN. */
	bool priority_tag; /**< With no VLAN, send a tag of VID 0 to carry the service level. */
	enum roce_gid_type type; /**< Protocol. */
};

/** Reads "ADDRESS" or "ADDRESS/PREFIX", IPv4 or IPv6. The other fields are set to zero. */
int roce_gid_parse(const char *text, struct roce_gid_attr *attr);

/** Writes a GID as an IPv4 or IPv6 address and returns @p text. */
char *roce_gid_format(const union ibv_gid *gid, char text[ROCE_GID_TEXT_SIZE]);

/**
 * Adds a local address and raises IBV_EVENT_GID_CHANGE. Adding one that is there already, with
 * the same type and VLAN, counts one more reference to it.
 *
 * @return The GID index: the lowest that was free.
 */
int roce_gid_add(struct roce_dev *dev, const struct roce_gid_attr *attr);

/** Undoes one roce_gid_add(). The last is refused with EBUSY while a QP or an AH uses the GID. */
int roce_gid_del(struct roce_dev *dev, unsigned int index);

/** Reads a GID. An empty entry gives -ENODATA and no log line. */
int roce_gid_query(struct roce_dev *dev, unsigned int index, struct roce_gid_attr *attr);

/**
 * Sets the router for what GID @p index sends beyond its prefix, or removes it if @p gateway is
 * NULL. Without one, such a destination is refused with ENETUNREACH. Existing paths keep theirs.
 */
int roce_gateway_set(struct roce_dev *dev, unsigned int index, const union ibv_gid *gateway);

/** Picks the GID to reach @p destination from: a neighbour of it, or else one with a gateway. */
int roce_route_lookup(struct roce_dev *dev, const union ibv_gid *destination);

/** What is known of a neighbour. */
enum roce_neighbour_state {
	ROCE_NEIGHBOUR_RESOLVING, /**< Asked for; sends to it wait. */
	ROCE_NEIGHBOUR_REACHABLE, /**< Learned by ARP or ND. */
	ROCE_NEIGHBOUR_STATIC, /**< Set by roce_neighbour_add(). */
	ROCE_NEIGHBOUR_FAILED, /**< Did not answer; sends to it fail. */
};

/** One entry of the neighbour table. */
struct roce_neighbour_attr {
	union ibv_gid address; /**< Its IP address. */
	uint16_t vlan_id; /**< Its VLAN, or 0. */
	struct rte_ether_addr mac; /**< Its MAC address, if known. */
	enum roce_neighbour_state state; /**< Ignored by roce_neighbour_add(). */
};

/** Adds or replaces a static neighbour. QPs and AHs that lead to it follow at once. */
int roce_neighbour_add(struct roce_dev *dev, const struct roce_neighbour_attr *attr);

/** Forgets a neighbour, static or learned. If it is in use it is asked for again. */
int roce_neighbour_del(struct roce_dev *dev, const union ibv_gid *address, uint16_t vlan_id);

/** Copies up to @p room neighbours and returns how many there are. */
unsigned int roce_neighbour_list(struct roce_dev *dev, struct roce_neighbour_attr *list,
				 unsigned int room);

/**
 * Leaves ARP, ND and ping to the application, for good: the device sends and answers none. Call it
 * before the first poll. Neighbours then come from roce_neighbour_add() alone.
 */
void roce_neighbour_delegate(struct roce_dev *dev);

/**
 * After roce_neighbour_delegate(), takes up to @p room neighbours that the device would have asked
 * the network for. Each comes up to 8 times in 3 s, and fails unless roce_neighbour_add() gives its
 * MAC by then. It costs one load when there are none. Any thread may call.
 *
 * @return How many were written to @p list.
 */
unsigned int roce_neighbour_wanted(struct roce_dev *dev, struct roce_neighbour_attr *list,
				   unsigned int room);

/**
 * Creates an address handle for UD sends. It does not wait for ARP or ND: sends do.
 *
 * @param pd The domain of the QPs that will use it.
 * @param attr `is_global` must be set, and `port_num` be ROCE_PORT_NUM. `grh` and `sl` (0 to 15,
 *   of which the low three bits are the VLAN priority) are used. A hop limit of 0 means 64.
 */
struct roce_ah *roce_ah_create(struct roce_pd *pd, const struct ibv_ah_attr *attr);

/** Changes where an address handle leads. No other thread may be sending with it. */
int roce_ah_modify(struct roce_ah *ah, const struct ibv_ah_attr *attr);

/** Reads what an address handle was given. */
void roce_ah_query(const struct roce_ah *ah, struct ibv_ah_attr *attr);

/** Destroys an address handle. A send that has not left yet fails with IBV_WC_LOC_QP_OP_ERR. */
void roce_ah_destroy(struct roce_ah *ah);

/**
 * Works out the attributes that answer a UD receive.
 *
 * @param dev The device that received it.
 * @param wc Its completion.
 * @param grh The first ROCE_GRH_SIZE bytes of its buffer.
 * @param attr Filled in.
 */
int roce_ah_attr_from_wc(struct roce_dev *dev, const struct ibv_wc *wc, const void *grh,
			 struct ibv_ah_attr *attr);

/** roce_ah_attr_from_wc(), then roce_ah_create(). */
struct roce_ah *roce_ah_create_from_wc(struct roce_pd *pd, const struct ibv_wc *wc,
				       const void *grh);

ROCE_API_END

#endif
