/* SPDX-License-Identifier: BSD-3-Clause */
/* ARP, ND, ping, IGMP and MLD, while addresses, next hops and groups come and go. */

#include <netinet/icmp6.h>
#include <netinet/igmp.h>
#include <netinet/ip_icmp.h>

#include <rte_ip.h>

#include "fuzz/steps.h"
#include "net/host.h"
#include "support/host_rig.h"

#define VLAN 5
#define STATIC_MAC UINT64_C(0x0200000000aa)
#define ND_HOP_LIMIT 255
#define FLOOD_UNIT 8
#define MAX_FLOOD (ROCE_MAX_OVERHEARD + 100)

/* By family. Zero picks a peer, and `OURS` one of ours. */
static const char *const addresses[2][12] = {
	{ "192.0.2.2", "192.0.2.3", "192.0.2.9", "198.51.100.7", "192.0.2.1", "192.0.2.100",
	  "224.0.0.1", "239.1.1.1", "239.129.1.1", "0.0.0.0", "192.0.2.255", "255.255.255.255" },
	{ "2001:db8::2", "fe80::2", "2001:db8::9", "2001:db8:1::7", "2001:db8::1", "fe80::1",
	  "ff02::1", "ff0e::101", "ff02::1:ff00:1", "::", "::ffff:192.0.2.2", "::1" },
};

enum {
	LINK_LOCAL = 1,
	STATIC = 2,
	OURS = 4,
	ALL_HOSTS = 6,
	GROUP = 7,
	SOLICITED_NODE = 8,
	UNSPECIFIED = 9,
};

enum protocol {
	ARP_REQUEST,
	ARP_REPLY,
	SOLICIT,
	ADVERTISE,
	PING,
	QUERY,
	NB_PROTOCOLS
};

struct frame_step {
	uint8_t protocol, ipv6, from, to, subject, flags, from_mac, to_mac, option_mac, tag;
	uint8_t extra; /* bytes of a ping or query beyond the least; a ping's count 40-fold */
	uint8_t code[2]; /* a query's longest delay */
	uint8_t flood; /* that many more senders, times FLOOD_UNIT */
	struct damage damage;
};

struct time_step {
	uint8_t exponent;
};

enum call {
	GET_HOP,
	PUT_HOP,
	DOUBT_HOP,
	USE_HOP,
	JOIN,
	LEAVE,
	ADD_GID,
	DELETE_GID,
	SET_GATEWAY,
	FORGET,
	LINK_UP,
	NB_CALLS
};

struct call_step {
	uint8_t call, ipv6, address, index;
};

static struct {
	struct roce_next_hop hops[4];
	bool has_hop[4];
	unsigned int members[2][RTE_DIM(addresses[0])];
	unsigned int flooded;
} state;

static const char *
address(unsigned int ipv6, unsigned int number)
{
	return PICK(addresses[ipv6 & 1], number);
}

static struct frame
build_query(const struct frame_step *step, struct frame_path path, bool ipv6)
{
	union ibv_gid group = rig_gid(address(ipv6, UNSPECIFIED + step->subject));
	uint8_t body[sizeof(struct mld_hdr) + UINT8_MAX] = { IGMP_MEMBERSHIP_QUERY, step->code[0] };

	path.from = address(ipv6, LINK_LOCAL + step->from);
	path.to = address(ipv6, ALL_HOSTS + step->to);
	path.hop_limit = 1;
	path.membership = true;
	if (!ipv6) {
		memcpy(&body[offsetof(struct igmp, igmp_group)], &group.raw[ROCE_GID_IPV4_OFFSET],
		       ROCE_IPV4_SIZE);
		return frame_ip(path, body, sizeof(struct igmp) + step->extra);
	}
	body[0] = MLD_LISTENER_QUERY;
	memcpy(&body[offsetof(struct mld_hdr, mld_maxdelay)], step->code, sizeof(step->code));
	memcpy(&body[offsetof(struct mld_hdr, mld_addr)], &group, sizeof(group));
	return frame_ip(path, body, sizeof(struct mld_hdr) + step->extra);
}

/* A `stranger` other than 0 is the sender. */
static struct frame
build(const struct frame_step *step, unsigned int stranger)
{
	static const uint64_t senders[] = { PEER_MAC, OTHER_MAC, OUR_MAC, BROADCAST_MAC, 0 };
	static const uint64_t receivers[] = { OUR_MAC, BROADCAST_MAC, OTHER_MAC };
	static uint8_t ping[RIG_MTU - sizeof(struct rte_ipv6_hdr)];
	enum protocol protocol = step->protocol % NB_PROTOCOLS;
	bool ipv6 = protocol >= PING ? step->ipv6 & 1 : protocol >= SOLICIT;
	struct frame_path path = { PICK(senders, step->from_mac), PICK(receivers, step->to_mac),
				   address(ipv6, step->from), address(ipv6, OURS + step->to),
				   .hop_limit = ND_HOP_LIMIT };
	char text[ROCE_GID_TEXT_SIZE];

	if (stranger != 0) {
		snprintf(text, sizeof(text), ipv6 ? "2001:db8::%u:%u" : "192.0.%u.%u",
			 stranger >> 8, stranger & UINT8_MAX);
		path.from = text;
	}
	switch (protocol) {
	case ARP_REQUEST:
		return frame_arp(path.from_mac, BROADCAST_MAC, path.from, path.to);
	case ARP_REPLY:
		return frame_arp(path.from_mac, path.to_mac, path.from, path.to);
	case SOLICIT:
		return frame_nd(path, ND_NEIGHBOR_SOLICIT, step->flags,
				address(true, OURS + step->subject),
				PICK(senders, step->option_mac));
	case ADVERTISE:
		return frame_nd(path, ND_NEIGHBOR_ADVERT, step->flags, address(true, step->subject),
				PICK(senders, step->option_mac));
	case PING:
		ping[0] = ipv6 ? ICMP6_ECHO_REQUEST : ICMP_ECHO;
		return frame_ip(path, ping,
				RTE_MIN(ICMP_MINLEN + step->extra * (size_t)40, sizeof(ping)));
	default:
		return build_query(step, path, ipv6);
	}
}

/* The rig checks that each frame moves exactly one counter. */
static void
receive(const struct frame_step *step, unsigned int stranger)
{
	struct frame frame = build(step, stranger);
	struct damage damage = step->damage;
	struct rte_mbuf *mbuf;

	if (step->tag % 4 == 1 || step->tag % 4 == 2)
		frame = frame_tagged(frame, step->tag % 4 == 1 ? VLAN : step->tag / 4);
	damage.growth = RTE_MIN((int)damage.growth, (int)(sizeof(frame.bytes) - frame.length));
	frame.length = frame_damage(frame.bytes, frame.length, 0, &damage);
	mbuf = rig_mbuf(&frame);
	fuzz_guard_mbuf(mbuf);
	if (step->tag % 4 == 3) {
		mbuf->ol_flags |= RTE_MBUF_F_RX_VLAN_STRIPPED;
		mbuf->vlan_tci = VLAN;
	}
	rig_input_mbuf(mbuf);
}

static void
run_frame(const void *bytes)
{
	const struct frame_step *step = bytes;
	unsigned int flood = step->extra == 0 ? step->flood * FLOOD_UNIT : 0;

	receive(step, 0);
	while (flood-- > 0 && state.flooded < MAX_FLOOD)
		receive(step, ++state.flooded);
}

/* All that leaves is ours, fits the link and has right checksums. */
static void
run_time(const void *bytes)
{
	const struct time_step *step = bytes;
	uint64_t end = rig.now + (RIG_MS << step->exponent % 20);
	static struct frame frame, repaired;

	while (rig_next(&frame, end - rig.now)) {
		assert_in_range(frame.length, RTE_ETHER_MIN_LEN - RTE_ETHER_CRC_LEN,
				RIG_MTU + RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN);
		assert_memory_equal(&frame.bytes[RTE_ETHER_ADDR_LEN], &rig.link.mac,
				    RTE_ETHER_ADDR_LEN);
		memcpy(repaired.bytes, frame.bytes, frame.length);
		frame_repair(repaired.bytes, frame.length, REPAIR_CHECKSUMS);
		assert_true(memcmp(repaired.bytes, frame.bytes, frame.length) == 0);
	}
}

static void
call_on_hop(enum call call, const struct call_step *step)
{
	unsigned int slot = step->index % RTE_DIM(state.hops);
	struct roce_next_hop *hop = &state.hops[slot];

	if (!state.has_hop[slot]) {
		state.has_hop[slot] =
			rig_get(step->index / RTE_DIM(state.hops) % 4 * 2 + step->ipv6 % 2,
				address(step->ipv6, step->address), hop) == 0;
	} else if (call == DOUBT_HOP) {
		roce_next_hop_doubt(rig.net, hop);
	} else if (call == USE_HOP) {
		roce_next_hop_use(rig.net, hop, rig.now);
	} else if (call == PUT_HOP) {
		roce_next_hop_put(rig.net, hop);
		state.has_hop[slot] = false;
	}
}

static void
run_call(const void *bytes)
{
	const struct call_step *step = bytes;
	enum call call = step->call % NB_CALLS;
	union ibv_gid peer = rig_gid(address(step->ipv6, step->address));
	union ibv_gid group = rig_gid(address(step->ipv6, GROUP + step->address));
	unsigned int *members = &PICK(state.members[step->ipv6 & 1], step->address);

	if (call <= USE_HOP) {
		call_on_hop(call, step);
	} else if (call == JOIN && roce_gid_is_multicast(&group)) {
		*members += roce_net_join(rig.net, &group) == 0;
	} else if (call == LEAVE && *members > 0) {
		--*members;
		roce_net_leave(rig.net, &group);
	} else if (call == ADD_GID) {
		rig_add(address(step->ipv6, OURS + step->address % 2), step->index & 1 ? VLAN : 0,
			step->index & 2 ? ROCE_GID_V1 : ROCE_GID_V2);
	} else if (call == DELETE_GID) {
		rig_del(step->index);
	} else if (call == SET_GATEWAY) {
		roce_net_gateway_set(rig.net, step->index, &peer);
	} else if (call == FORGET && step->address % RTE_DIM(addresses[0]) != STATIC) {
		roce_net_neighbour_del(rig.net, &peer, step->index & 1 ? VLAN : 0);
	} else if (call == LINK_UP) {
		roce_net_link_up(rig.net);
	}
}

enum {
	STEP_FRAME,
	STEP_TIME,
	STEP_CALL
};

const struct step_kind step_kinds[] = {
	[STEP_FRAME] = { run_frame, sizeof(struct frame_step) },
	[STEP_TIME] = { run_time, sizeof(struct time_step) },
	[STEP_CALL] = { run_call, sizeof(struct call_step) },
};
const unsigned int nb_step_kinds = RTE_DIM(step_kinds);

/* The network fills no table beyond its bound, and changes no static neighbour. */
static void
check_tables(void)
{
	struct roce_neighbours *table = &rig.net->neighbours;
	struct rte_ether_addr mac = rig_mac(STATIC_MAC);

	assert_true(table->nb_held[ROCE_HOLD_OVERHEARD] <= ROCE_MAX_OVERHEARD);
	assert_true(table->nb_held[ROCE_HOLD_PINNED] <= RTE_DIM(state.hops) + RTE_DIM(addresses));
	assert_true(rig.net->outbox_count <= ROCE_OUTBOX_SIZE);
	for (unsigned int ipv6 = 0; ipv6 < RTE_DIM(addresses); ipv6++) {
		const struct roce_neighbour *neighbour =
			roce_neighbour_find(table, GID(address(ipv6, STATIC)), 0);

		assert_non_null(neighbour);
		assert_int_equal(atomic_load(&neighbour->mac), roce_mac_word(&mac));
	}
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	memset(&state, 0, sizeof(state));
	assert_int_equal(rig_setup(NULL), 0);
	for (unsigned int i = 0; i < 4; i++)
		assert_int_equal(rig_add(i % 2 ? "2001:db8::1/64" : "192.0.2.1/16", i / 2 * VLAN,
					 ROCE_GID_V2),
				 i);
	for (unsigned int ipv6 = 0; ipv6 < RTE_DIM(addresses); ipv6++) {
		struct roce_neighbour_attr attr = { .address = rig_gid(address(ipv6, STATIC)),
						    .mac = rig_mac(STATIC_MAC) };

		assert_int_equal(roce_net_neighbour_add(rig.net, &attr), 0);
	}
	steps_run(data, size, check_tables);
	/* Whatever was said, the host falls silent. An MLD query can ask for 2.3 hours' delay. */
	rig_run(3 * 3600 * RIG_SECOND);
	rig_settle();
	assert_int_equal(rig_teardown(NULL), 0);
	return 0;
}

void
fuzz_write_seeds(void)
{
	for (unsigned int i = 0; i < 2 * NB_PROTOCOLS; i++) {
		seed_start();
		SEED_STEP(STEP_TIME, struct time_step, 0);
		SEED_STEP(STEP_CALL, struct call_step, .call = GET_HOP, .ipv6 = i);
		SEED_STEP(STEP_CALL, struct call_step, .call = JOIN, .ipv6 = i);
		SEED_STEP(STEP_TIME, struct time_step, 0);
		SEED_STEP(STEP_FRAME, struct frame_step, .protocol = i / 2, .ipv6 = i);
		SEED_STEP(STEP_TIME, struct time_step, .exponent = 12);
		SEED_STEP(STEP_FRAME, struct frame_step, .protocol = i / 2, .ipv6 = i,
			  .flags = 0x20, .option_mac = 1, .damage = { -8, REPAIR_LENGTHS });
		/* Cut short in each header, and with each header's first byte wrong. */
		for (int at = 6; at < 64; at += 4) {
			SEED_STEP(STEP_FRAME, struct frame_step, .protocol = i / 2, .ipv6 = i,
				  .tag = at / 8 % 2, .damage.growth = -at);
			SEED_STEP(STEP_FRAME, struct frame_step, .protocol = i / 2, .ipv6 = i,
				  .damage.flips = { { at, 0x11 } });
		}
	}
	/* Duplicate address detection, then more strangers than the table takes. */
	seed_start();
	SEED_STEP(STEP_TIME, struct time_step, 0);
	SEED_STEP(STEP_FRAME, struct frame_step, .protocol = SOLICIT, .from = UNSPECIFIED,
		  .to = SOLICITED_NODE - OURS, .option_mac = 4);
	SEED_STEP(STEP_FRAME, struct frame_step, .flood = UINT8_MAX);
}
