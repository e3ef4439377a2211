/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TEST_HOST_RIG_H
#define TEST_HOST_RIG_H

/*
 * lib/net alone, on a fake link and virtual time, and builders for the frames that it reads and
 * writes. The pool's mbufs are small and dirty. MACs are numbers, first byte highest.
 */

#include "net/net.h"
#include "support/check.h"

#define RIG_MTU 9000
#define RIG_MS UINT64_C(1000000)
#define RIG_SECOND (1000 * RIG_MS)

#define OUR_MAC UINT64_C(0x020000000001)
#define PEER_MAC UINT64_C(0x020000000002)
#define OTHER_MAC UINT64_C(0x020000000003)
#define BROADCAST_MAC UINT64_C(0xffffffffffff)

struct rig {
	struct roce_link link;
	struct roce_guard guard;
	struct roce_counters counters;
	struct roce_net *net;
	uint64_t now;
	uint32_t random;
	uint64_t filter[512];
	uint32_t filter_count;
	uint32_t filter_limit; /* the link refuses a longer list */
};

extern struct rig rig;

int rig_setup(void **state);
int rig_teardown(void **state);
#define RIG_TEST(name) cmocka_unit_test_setup_teardown(name, rig_setup, rig_teardown)

#define COUNT(id) (rig.counters.value[ROCE_CNT_##id])
#define GID(text) ((union ibv_gid[]){ rig_gid(text) })

union ibv_gid rig_gid(const char *text);
struct rte_ether_addr rig_mac(uint64_t number);
int rig_add(const char *text, uint16_t vlan_id, enum roce_gid_type type);
int rig_del(unsigned int index);
int rig_get(unsigned int index, const char *destination, struct roce_next_hop *hop);
/* The MAC, or else 0 or ROCE_MAC_FAILED. */
uint64_t rig_hop_mac(const struct roce_next_hop *hop);

struct frame {
	uint32_t length;
	uint8_t bytes[RIG_MTU + 64];
};

struct frame_path {
	uint64_t from_mac, to_mac;
	const char *from, *to;
	uint8_t hop_limit, traffic_class;
	bool membership; /* with a router alert, and IGMP rather than ICMP */
};

/* A request if it goes to the broadcast MAC, otherwise a reply. */
struct frame frame_arp(uint64_t from_mac, uint64_t to_mac, const char *sender, const char *target);
/* Fills in the body's checksum. */
struct frame frame_ip(struct frame_path path, const void *body, uint32_t length);
/* A `mac` of 0 leaves out the option. */
struct frame frame_nd(struct frame_path path, uint8_t type, uint8_t flags, const char *target,
		      uint64_t mac);
struct frame frame_tagged(struct frame frame, uint16_t tci);

struct rte_mbuf *rig_mbuf(const struct frame *frame);
/* These return the one counter of received frames that moved. */
enum roce_counter rig_input_mbuf(struct rte_mbuf *mbuf);
enum roce_counter rig_input(struct frame frame);

/* Whether a frame leaves within `duration`. The clock stops when it does. */
bool rig_next(struct frame *frame, uint64_t duration);
/* Runs for `duration` and returns how many frames left. */
unsigned int rig_run(uint64_t duration);
/* The next frame leaves within `duration` and is this one, padded with zeros. */
void rig_expect(struct frame expected, uint64_t duration);
/* Runs until nothing is scheduled. */
void rig_settle(void);

#endif
