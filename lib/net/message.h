/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ROCE_NET_MESSAGE_H
#define ROCE_NET_MESSAGE_H

/* Control messages: their way in (input.c), their way out (send.c), and the protocols. */

#include "net/host.h"

/* Room before a body for Ethernet, a tag, IPv6 and a hop-by-hop header. */
#define ROCE_SEND_HEADROOM 72
#define ROCE_MAX_L2_HEADER (RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN)
#define ROCE_IPV6_VERSION_SHIFT 28

/* How ICMP, ICMPv6 and IGMP messages all begin. */
struct roce_control_header {
	uint8_t type;
	uint8_t code;
	uint16_t checksum;
} __attribute__((packed));

#define ROCE_MIN_CONTROL_SIZE 8

/* A received message. Over IP, it has ROCE_MIN_CONTROL_SIZE bytes and a good checksum. */
struct roce_message {
	const uint8_t *body;
	uint32_t length;
	uint64_t now;
	uint16_t vlan_id;
	struct rte_ether_addr source_mac;
	union ibv_gid source;
	union ibv_gid destination;
	uint8_t protocol;
	uint8_t hop_limit;
	uint8_t traffic_class;
};

/* How to send a message over IP. */
struct roce_envelope {
	const struct roce_gid_attr *source;
	union ibv_gid destination;
	const struct rte_ether_addr *mac; /* NULL for that of a multicast destination */
	uint8_t protocol;
	uint8_t hop_limit;
	uint8_t traffic_class;
	bool router_alert;
	enum roce_counter counter; /* moved if it is sent */
};

/* The checksum field for a body, or 0 if the body holds a good one. */
uint16_t roce_control_checksum(const union ibv_gid *source, const union ibv_gid *destination,
			       uint8_t protocol, const void *body, uint32_t length);

/* These two queue a frame for roce_net_output(), or count it as dropped. */
void roce_send_arp(struct roce_net *net, const struct roce_gid_attr *source,
		   const struct rte_ether_addr *mac, const void *body, uint32_t length);
/* It fills in the checksum. `body` may be roce_send_buffer(). */
void roce_send_ip(struct roce_net *net, const struct roce_envelope *envelope, const void *body,
		  uint32_t length);

/* Room for a body as large as the MTU. */
static inline uint8_t *
roce_send_buffer(struct roce_net *net)
{
	return net->tx_buffer + ROCE_SEND_HEADROOM;
}

/*
 * Whether a timer may send now, up to a frame for each GID. It leaves the rest of the outbox to
 * replies, which cannot wait. A timer that may not is run again at the next poll.
 */
static inline bool
roce_timer_may_send(const struct roce_net *net)
{
	return net->outbox_count < ROCE_MAX_GIDS;
}

/* Each input call returns the counter that the frame moves. */

enum roce_counter roce_arp_input(struct roce_net *net, const struct roce_message *message);
/* Asking for the source's own address announces it. */
void roce_arp_ask(struct roce_net *net, const struct roce_gid_attr *source,
		  const union ibv_gid *target);

enum roce_counter roce_nd_input(struct roce_net *net, const struct roce_message *message);
void roce_nd_ask(struct roce_net *net, const struct roce_gid_attr *source,
		 const union ibv_gid *target);
void roce_nd_announce(struct roce_net *net, const struct roce_gid_attr *source);

enum roce_counter roce_echo_input(struct roce_net *net, const struct roce_message *message);

enum roce_report {
	ROCE_REPORT_JOIN,
	ROCE_REPORT_LEAVE,
	ROCE_REPORT_ANSWER,
};

enum roce_counter roce_query_input(struct roce_net *net, const struct roce_message *message);
void roce_report_send(struct roce_net *net, const struct roce_local_address *local,
		      const union ibv_gid *group, enum roce_report report, uint64_t now);

#endif
