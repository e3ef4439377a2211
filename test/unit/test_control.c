/* SPDX-License-Identifier: BSD-3-Clause */
/* The way of control frames in and out, shown mostly with ping. */

#include <stdlib.h>

#include "support/host_rig.h"

static const struct family {
	const char *us, *peer;
	uint8_t request, reply;
	uint32_t header_size;
} families[] = {
	{ "192.0.2.1", "198.51.100.2", 8, 0, 20 },
	{ "2001:db8::1", "2001:db8:1::2", 128, 129, 40 },
};

#define EACH_FAMILY(family)                     \
	const struct family *family = families; \
	family < families + RTE_DIM(families);  \
	family++

static void
add_addresses(uint16_t vlan_id)
{
	for (EACH_FAMILY(family))
		rig_add(family->us, vlan_id, ROCE_GID_V2);
	rig_settle();
}

static struct frame
echo(struct frame_path path, uint8_t type, uint32_t length)
{
	uint8_t body[RIG_MTU] = { type };

	for (uint32_t i = 4; i < length; i++)
		body[i] = i * 7 + length;
	return frame_ip(path, body, length);
}

static struct frame
ping(const struct family *family, uint32_t length)
{
	return echo(
		(struct frame_path){ PEER_MAC, OUR_MAC, family->peer, family->us, 3, 0x6a, false },
		family->request, length);
}

static struct frame
pong(const struct family *family, uint32_t length)
{
	return echo(
		(struct frame_path){ OUR_MAC, PEER_MAC, family->us, family->peer, 64, 0x68, false },
		family->reply, length);
}

TEST(pings_are_answered_up_to_the_mtu)
{
	add_addresses(5);
	for (EACH_FAMILY(family)) {
		uint32_t longest = RIG_MTU - family->header_size;

		/* Downwards, so that a short reply could show what a long one left behind. */
		for (uint32_t length = longest; length >= 8; length -= length > 300 ? 97 : 1) {
			rig_input(frame_tagged(ping(family, length), 5));
			rig_expect(frame_tagged(pong(family, length), 5), 0);
			rig_run(RIG_MS);
		}
		assert_int_equal(rig_input(frame_tagged(ping(family, longest + 1), 5)),
				 ROCE_CNT_RX_DROP_MALFORMED);
	}
}

TEST(padding_is_not_echoed)
{
	add_addresses(0);
	for (EACH_FAMILY(family)) {
		struct frame padded = ping(family, 8);

		memset(&padded.bytes[padded.length], 0xee, 18);
		padded.length += 18;
		rig_input(padded);
		rig_expect(pong(family, 8), 0);
	}
}

TEST(pings_are_rate_limited)
{
	add_addresses(0);
	for (unsigned int i = 0; i < 100; i++)
		rig_input(ping(families, 8));
	assert_int_equal(rig_run(10 * RIG_MS), 50);
	for (unsigned int i = 0; i < 100; i++)
		rig_input(ping(families, 8));
	assert_int_equal(rig_run(0), 10);
	assert_int_equal(COUNT(ECHO_REPLIES), 60);
	assert_int_equal(COUNT(RX_DROP_ECHO_RATE), 140);
}

static enum roce_counter
input_stripped(struct frame frame, uint16_t tci)
{
	struct rte_mbuf *mbuf = rig_mbuf(&frame);

	mbuf->ol_flags = RTE_MBUF_F_RX_VLAN | RTE_MBUF_F_RX_VLAN_STRIPPED;
	mbuf->vlan_tci = tci;
	return rig_input_mbuf(mbuf);
}

TEST(a_tag_counts_whether_stripped_or_not)
{
	struct frame request = ping(families, 8);

	add_addresses(5);
	assert_int_equal(input_stripped(request, 0xa005), ROCE_CNT_RX_ECHO);
	rig_expect(frame_tagged(pong(families, 8), 5), 0);
	assert_int_equal(input_stripped(request, 6), ROCE_CNT_RX_DROP_NOT_OURS);
	assert_int_equal(input_stripped(frame_tagged(request, 5), 5), ROCE_CNT_RX_DROP_NOT_OURS);
	assert_int_equal(rig_input(request), ROCE_CNT_RX_DROP_NOT_OURS);
}

TEST(a_priority_tag_is_no_vlan)
{
	struct roce_gid_attr attr = { .gid = rig_gid(families[1].us), .priority_tag = true };
	bool changed;

	roce_net_gid_add(rig.net, &attr, &changed);
	add_addresses(0);
	rig_input(frame_tagged(ping(&families[0], 8), 0x6000));
	rig_expect(pong(&families[0], 8), 0);
	rig_input(ping(&families[1], 8));
	rig_expect(frame_tagged(pong(&families[1], 8), 0), 0);
}

TEST(the_frames_of_others_are_dropped)
{
	struct frame fragment = ping(families, 8);

	add_addresses(0);
	for (EACH_FAMILY(family)) {
		struct frame_path path = { PEER_MAC, OTHER_MAC, family->peer, family->us,
					   .hop_limit = 1 };

		rig_input(echo(path, family->request, 8));
		path.to_mac = OUR_MAC;
		rig_input(echo(path, family->reply, 8));
		path.to = family->peer;
		rig_input(echo(path, family->request, 8));
	}
	fragment.bytes[20] = 0x20;
	rig_input(fragment);
	assert_int_equal(COUNT(RX_DROP_NOT_OURS), 7);
	assert_int_equal(rig_run(0), 0);
}

TEST(a_cut_or_corrupt_ping_is_dropped)
{
	add_addresses(5);
	for (EACH_FAMILY(family)) {
		struct frame whole = frame_tagged(ping(family, 200), 5), frame = whole;

		for (frame.length = 0; frame.length < whole.length; frame.length++)
			assert_int_equal(rig_input(frame), ROCE_CNT_RX_DROP_TRUNCATED);
		/* From the source address on, a checksum covers every byte. */
		for (uint32_t i = 18 + 8; i < whole.length; i++) {
			frame = whole;
			frame.bytes[i] ^= 0x10;
			assert_int_not_equal(rig_input(frame), ROCE_CNT_RX_ECHO);
		}
	}
	assert_int_equal(rig_run(0), 0);
}

/* rig_input() checks that each frame moves exactly one counter; the sanitizers do the rest. */
TEST(arbitrary_messages_are_all_accounted_for)
{
	static const uint8_t types[] = { 8, 0x11, 128, 130, 135, 136 };
	unsigned int seed = 1;

	add_addresses(0);
	roce_net_join(rig.net, GID("239.1.1.1"));
	for (unsigned int round = 0; round < 20000; round++) {
		const struct family *family = &families[round % 2];
		struct frame_path path = { PEER_MAC, OUR_MAC, round % 2 ? "fe80::2" : family->peer,
					   family->us, .membership = rand_r(&seed) % 2 };
		uint8_t body[64] = { types[rand_r(&seed) % RTE_DIM(types)] };
		struct frame frame;

		path.hop_limit = path.membership ? 1 : 255;
		if (rand_r(&seed) % 2)
			memcpy(&body[8], GID(family->us), 16);
		for (unsigned int i = 0; i < 4; i++)
			body[4 + rand_r(&seed) % 60] = rand_r(&seed) % 3;
		frame = frame_ip(path, body, 4 + rand_r(&seed) % 15 * 4);
		if (rand_r(&seed) % 2)
			frame.bytes[rand_r(&seed) % frame.length] = rand_r(&seed);
		rig_input(frame);
		rig_run(RIG_MS);
	}
	assert_true(COUNT(RX_ECHO) > 0 && COUNT(RX_NEIGHBOUR) > 0 && COUNT(RX_GROUP_QUERIES) > 0);
}

TEST(replies_without_room_are_counted)
{
	struct frame request = frame_arp(PEER_MAC, BROADCAST_MAC, "192.0.2.2", families->us);
	struct frame longest = ping(families, RIG_MTU - 20);
	struct rte_mbuf *replies[10];
	unsigned int sent;

	add_addresses(0);
	for (unsigned int i = 0; i < 300; i++)
		rig_input(request);
	sent = rig_run(0);
	assert_in_range(sent, 1, 299);
	assert_int_equal(sent + COUNT(TX_DROP_CONTROL), 300);

	/* These run the pool dry in the middle of a chain, and the last stays queued to the end. */
	COUNT(TX_DROP_CONTROL) = 0;
	for (unsigned int i = 0; i < RTE_DIM(replies); i++)
		rig_input(longest);
	sent = roce_net_output(rig.net, replies, RTE_DIM(replies), rig.now);
	rte_pktmbuf_free_bulk(replies, sent);
	assert_in_range(sent, 1, 9);
	assert_int_equal(COUNT(ECHO_REPLIES), sent);
	assert_int_equal(sent + COUNT(TX_DROP_CONTROL), RTE_DIM(replies));
	rig_input(request);
}

TEST(a_reply_can_use_the_mbuf_of_its_request)
{
	struct frame request = frame_arp(PEER_MAC, BROADCAST_MAC, "192.0.2.2", families->us);
	struct rte_mbuf *received, *hoard[4096];
	unsigned int count = 0;

	add_addresses(0);
	received = rig_mbuf(&request);
	while (count < RTE_DIM(hoard) && (hoard[count] = rte_pktmbuf_alloc(rig.link.pool)) != NULL)
		count++;
	assert_int_equal(rte_mempool_avail_count(rig.link.pool), 0);
	rig_input_mbuf(received);
	rig_expect(frame_arp(OUR_MAC, PEER_MAC, families->us, "192.0.2.2"), 0);
	rte_pktmbuf_free_bulk(hoard, count);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(pings_are_answered_up_to_the_mtu),
		RIG_TEST(padding_is_not_echoed),
		RIG_TEST(pings_are_rate_limited),
		RIG_TEST(a_tag_counts_whether_stripped_or_not),
		RIG_TEST(a_priority_tag_is_no_vlan),
		RIG_TEST(the_frames_of_others_are_dropped),
		RIG_TEST(a_cut_or_corrupt_ping_is_dropped),
		RIG_TEST(arbitrary_messages_are_all_accounted_for),
		RIG_TEST(replies_without_room_are_counted),
		RIG_TEST(a_reply_can_use_the_mbuf_of_its_request),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
