/* SPDX-License-Identifier: BSD-3-Clause */
/* ARP, ND and the neighbour table. */

#include "net/neighbour.h"
#include "support/host_rig.h"

#define US "192.0.2.1"
#define PEER "192.0.2.2"
#define US6 "2001:db8::1"
#define PEER6 "2001:db8::2"

#define SOLICIT 135
#define ADVERTISE 136
#define SOLICITED 0x40
#define OVERRIDE 0x20

static const struct frame_path from_peer = { PEER_MAC, OUR_MAC, PEER6, US6, .hop_limit = 255 };
static const struct frame_path to_peer = { OUR_MAC, PEER_MAC, US6, PEER6, .hop_limit = 255 };
static const struct frame_path to_all = { OUR_MAC, 0x333300000001, US6, "ff02::1",
					  .hop_limit = 255 };

static struct roce_next_hop hop;

static void
add_addresses(void)
{
	rig_add(US, 0, ROCE_GID_V2);
	rig_add(US6, 0, ROCE_GID_V2);
	rig_settle();
}

static void
expect_request(uint64_t duration)
{
	rig_expect(frame_arp(OUR_MAC, BROADCAST_MAC, US, PEER), duration);
}

static void
reply(uint64_t mac)
{
	assert_int_equal(rig_input(frame_arp(mac, OUR_MAC, PEER, US)), ROCE_CNT_RX_NEIGHBOUR);
}

static void
start_resolving(void)
{
	add_addresses();
	assert_int_equal(rig_get(0, PEER, &hop), 0);
	expect_request(0);
}

static void
assert_only_neighbour(enum roce_neighbour_state expected, uint64_t mac)
{
	struct rte_ether_addr bytes = rig_mac(mac);
	struct roce_neighbour_attr attr;

	assert_int_equal(roce_net_neighbour_list(rig.net, &attr, 1), 1);
	assert_int_equal(attr.state, expected);
	assert_memory_equal(&attr.mac, &bytes, sizeof(bytes));
}

TEST(addresses_are_announced_when_added_and_at_link_up)
{
	rig_add(US, 0, ROCE_GID_V2);
	rig_add(US, 0, ROCE_GID_V1);
	rig_add(US6, 0, ROCE_GID_V2);
	for (unsigned int round = 0; round < 2; round++) {
		rig_expect(frame_arp(OUR_MAC, BROADCAST_MAC, US, US), 0);
		rig_expect(frame_nd(to_all, ADVERTISE, OVERRIDE, US6, OUR_MAC), 0);
		rig_settle();
		roce_net_link_up(rig.net);
	}
	assert_int_equal(COUNT(TX_NEIGHBOUR), 4);
}

TEST(arp_resolves_and_follows_a_changed_mac)
{
	start_resolving();
	assert_only_neighbour(ROCE_NEIGHBOUR_RESOLVING, 0);
	reply(PEER_MAC);
	assert_int_equal(rig_hop_mac(&hop), PEER_MAC);
	assert_only_neighbour(ROCE_NEIGHBOUR_REACHABLE, PEER_MAC);
	rig_input(frame_arp(OTHER_MAC, BROADCAST_MAC, PEER, PEER));
	assert_int_equal(rig_hop_mac(&hop), OTHER_MAC);
	assert_int_equal(rig_run(60 * RIG_SECOND), 0);
}

TEST(only_a_request_for_us_is_answered_and_learned)
{
	add_addresses();
	assert_int_equal(rig_input(frame_arp(PEER_MAC, BROADCAST_MAC, PEER, "192.0.2.9")),
			 ROCE_CNT_RX_DROP_NOT_OURS);
	rig_input(frame_arp(PEER_MAC, OUR_MAC, PEER, US));
	rig_input(frame_arp(OUR_MAC, BROADCAST_MAC, US, US));
	rig_input(frame_arp(PEER_MAC, BROADCAST_MAC, "0.0.0.0", US));
	rig_expect(frame_arp(OUR_MAC, PEER_MAC, US, "0.0.0.0"), 0);
	assert_int_equal(roce_net_neighbour_list(rig.net, NULL, 0), 0);

	rig_input(frame_arp(PEER_MAC, BROADCAST_MAC, PEER, US));
	rig_expect(frame_arp(OUR_MAC, PEER_MAC, US, PEER), 0);
	rig_get(0, PEER, &hop);
	assert_int_equal(rig_hop_mac(&hop), PEER_MAC);
	assert_int_equal(rig_run(RIG_SECOND), 0);
}

TEST(each_vlan_has_its_own_neighbours)
{
	struct roce_next_hop tagged;

	start_resolving();
	rig_get(rig_add(US, 5, ROCE_GID_V2), PEER, &tagged);
	rig_expect(frame_tagged(frame_arp(OUR_MAC, BROADCAST_MAC, US, US), 5), 0);
	rig_expect(frame_tagged(frame_arp(OUR_MAC, BROADCAST_MAC, US, PEER), 5), 0);
	rig_input(frame_tagged(frame_arp(OTHER_MAC, OUR_MAC, PEER, US), 5));
	assert_int_equal(rig_hop_mac(&tagged), OTHER_MAC);
	assert_int_equal(rig_hop_mac(&hop), 0);
}

TEST(a_neighbour_that_never_answers_fails_and_can_come_back)
{
	start_resolving();
	assert_int_equal(rig_run(2900 * RIG_MS), 7);
	assert_int_equal(rig_hop_mac(&hop), 0);
	assert_int_equal(rig_run(200 * RIG_MS), 0);
	assert_int_equal(rig_hop_mac(&hop), ROCE_MAC_FAILED);
	assert_only_neighbour(ROCE_NEIGHBOUR_FAILED, 0);
	assert_int_equal(COUNT(NEIGHBOUR_FAILED), 1);
	assert_int_equal(rig_run(60 * RIG_SECOND), 0);
	rig_input(frame_arp(PEER_MAC, BROADCAST_MAC, PEER, PEER));
	assert_int_equal(rig_hop_mac(&hop), PEER_MAC);
}

TEST(a_failure_stays_visible_for_a_while_and_is_then_retried)
{
	struct roce_next_hop second;

	start_resolving();
	rig_run(3100 * RIG_MS);
	roce_next_hop_doubt(rig.net, &hop);
	rig_get(0, PEER, &second);
	assert_int_equal(rig_run(800 * RIG_MS), 0);
	assert_int_equal(rig_hop_mac(&hop), ROCE_MAC_FAILED);
	expect_request(200 * RIG_MS);
	assert_int_equal(rig_hop_mac(&hop), 0);

	rig_settle();
	roce_next_hop_doubt(rig.net, &hop);
	assert_int_equal(rig_hop_mac(&hop), 0);
	expect_request(0);
}

TEST(a_first_user_retries_a_failed_neighbour_at_once)
{
	start_resolving();
	rig_run(3100 * RIG_MS);
	roce_next_hop_put(rig.net, &hop);
	rig_get(0, PEER, &hop);
	assert_int_equal(rig_hop_mac(&hop), 0);
	expect_request(0);
}

TEST(doubts_are_rate_limited)
{
	unsigned int requests = 0;

	start_resolving();
	reply(PEER_MAC);
	for (unsigned int ms = 0; ms < 1000; ms++) {
		roce_next_hop_doubt(rig.net, &hop);
		if (rig_run(RIG_MS) > 0) {
			requests++;
			reply(OTHER_MAC);
		}
	}
	assert_in_range(requests, 9, 10);
	assert_int_equal(rig_hop_mac(&hop), OTHER_MAC);
}

TEST(a_silent_neighbour_keeps_its_mac_until_the_last_user_goes)
{
	start_resolving();
	reply(PEER_MAC);
	roce_next_hop_doubt(rig.net, &hop);
	assert_int_equal(rig_run(10 * RIG_SECOND), 8);
	assert_int_equal(rig_hop_mac(&hop), PEER_MAC);
	roce_next_hop_put(rig.net, &hop);
	assert_only_neighbour(ROCE_NEIGHBOUR_FAILED, 0);
}

TEST(an_old_mac_is_used_and_confirmed)
{
	start_resolving();
	reply(PEER_MAC);
	roce_next_hop_put(rig.net, &hop);
	rig_run(60 * RIG_SECOND);
	rig_get(0, PEER, &hop);
	assert_int_equal(rig_hop_mac(&hop), PEER_MAC);
	expect_request(0);
}

TEST(link_up_asks_again)
{
	start_resolving();
	rig_settle();
	assert_int_equal(rig_del(1), 0);
	roce_net_link_up(rig.net);
	assert_int_equal(rig_hop_mac(&hop), 0);
	rig_expect(frame_arp(OUR_MAC, BROADCAST_MAC, US, US), 0);
	expect_request(0);
}

TEST(a_static_neighbour_outranks_the_network)
{
	struct roce_neighbour_attr attr = { .address = rig_gid(PEER), .mac = rig_mac(OTHER_MAC) };

	start_resolving();
	assert_int_equal(roce_net_neighbour_add(rig.net, &attr), 0);
	reply(PEER_MAC);
	roce_next_hop_doubt(rig.net, &hop);
	assert_int_equal(rig_run(10 * RIG_SECOND), 0);
	assert_int_equal(rig_hop_mac(&hop), OTHER_MAC);
	assert_only_neighbour(ROCE_NEIGHBOUR_STATIC, OTHER_MAC);

	assert_int_equal(roce_net_neighbour_del(rig.net, &attr.address, 0), 0);
	assert_int_equal(rig_hop_mac(&hop), 0);
	expect_request(0);
	roce_next_hop_put(rig.net, &hop);
	assert_int_equal(roce_net_neighbour_del(rig.net, &attr.address, 0), 0);
	assert_int_equal(roce_net_neighbour_del(rig.net, &attr.address, 0), -ENOENT);
	assert_int_equal(rig_run(10 * RIG_SECOND), 0);

	attr.mac = rig_mac(BROADCAST_MAC);
	assert_int_equal(roce_net_neighbour_add(rig.net, &attr), -EINVAL);
}

static const char *
host(unsigned int number)
{
	static char text[ROCE_GID_TEXT_SIZE];

	snprintf(text, sizeof(text), "10.0.%u.%u", number / 256, number % 256);
	return text;
}

static void
be_asked_by_many(void)
{
	for (unsigned int i = 0; i < 2 * ROCE_MAX_NEIGHBOURS; i++) {
		rig_input(frame_arp(OTHER_MAC, BROADCAST_MAC, host(10000 + i), US));
		assert_int_equal(rig_run(0), 1);
	}
}

TEST(the_network_cannot_fill_the_table_or_evict_what_we_used)
{
	static struct roce_next_hop hops[ROCE_MAX_NEIGHBOURS];

	start_resolving();
	reply(PEER_MAC);
	roce_next_hop_put(rig.net, &hop);
	be_asked_by_many();
	assert_int_equal(roce_net_neighbour_list(rig.net, NULL, 0), 1 + ROCE_MAX_OVERHEARD);

	for (unsigned int i = 1; i < ROCE_MAX_NEIGHBOURS; i++)
		assert_int_equal(rig_get(0, host(i), &hops[i]), 0);
	assert_int_equal(rig_get(0, PEER, &hop), 0);
	assert_int_equal(rig_hop_mac(&hop), PEER_MAC);
	assert_int_equal(rig_get(0, host(0), &hops[0]), -ENOSPC);

	assert_int_equal(rig_run(0), ROCE_MAX_NEIGHBOURS - 1);
	assert_int_equal(COUNT(TX_DROP_CONTROL), 0);
	for (unsigned int i = 1; i < ROCE_MAX_NEIGHBOURS; i++)
		rig_input(frame_arp(PEER_MAC + (i << 8), OUR_MAC, host(i), US));
	be_asked_by_many();
	for (unsigned int i = 1; i < ROCE_MAX_NEIGHBOURS; i++)
		assert_int_equal(rig_hop_mac(&hops[i]), PEER_MAC + (i << 8));

	roce_next_hop_put(rig.net, &hop);
	assert_int_equal(rig_get(0, host(0), &hops[0]), 0);
	assert_int_equal(rig_hop_mac(&hops[0]), 0);
}

TEST(nd_resolves_and_obeys_the_override_flag)
{
	struct frame_path asking = { OUR_MAC, 0x3333ff000002, US6, "ff02::1:ff00:2",
				     .hop_limit = 255 };

	add_addresses();
	rig_get(1, PEER6, &hop);
	rig_expect(frame_nd(asking, SOLICIT, 0, PEER6, OUR_MAC), 0);
	rig_input(frame_nd(from_peer, ADVERTISE, SOLICITED, PEER6, 0));
	assert_int_equal(rig_hop_mac(&hop), 0);
	rig_input(frame_nd(from_peer, ADVERTISE, SOLICITED, PEER6, PEER_MAC));
	assert_int_equal(rig_hop_mac(&hop), PEER_MAC);
	rig_input(frame_nd(from_peer, ADVERTISE, SOLICITED, PEER6, OTHER_MAC));
	assert_int_equal(rig_hop_mac(&hop), PEER_MAC);
	rig_input(frame_nd(from_peer, ADVERTISE, OVERRIDE, PEER6, OTHER_MAC));
	assert_int_equal(rig_hop_mac(&hop), OTHER_MAC);
}

TEST(nd_answers_solicitations)
{
	struct frame_path probing = { PEER_MAC, 0x3333ff000001, "::", "ff02::1:ff00:1",
				      .hop_limit = 255 };
	struct frame answer = frame_nd(to_peer, ADVERTISE, SOLICITED | OVERRIDE, US6, OUR_MAC);

	add_addresses();
	rig_input(frame_nd(probing, SOLICIT, 0, US6, 0));
	rig_expect(frame_nd(to_all, ADVERTISE, OVERRIDE, US6, OUR_MAC), 0);
	rig_input(frame_nd(from_peer, SOLICIT, 0, US6, 0));
	rig_expect(answer, 0);
	assert_int_equal(roce_net_neighbour_list(rig.net, NULL, 0), 0);
	rig_input(frame_nd(from_peer, SOLICIT, 0, US6, PEER_MAC));
	rig_expect(answer, 0);
	assert_only_neighbour(ROCE_NEIGHBOUR_REACHABLE, PEER_MAC);
}

TEST(invalid_nd_changes_nothing)
{
	struct frame_path routed = from_peer, mapped = from_peer;
	uint8_t empty_option[32] = { SOLICIT, [24] = 1 };

	start_resolving();
	routed.hop_limit = 254;
	mapped.from = "::ffff:" PEER;
	memcpy(&empty_option[8], GID(US6), 16);
	rig_input(frame_nd(routed, SOLICIT, 0, US6, PEER_MAC));
	rig_input(frame_nd(mapped, SOLICIT, 0, US6, PEER_MAC));
	rig_input(frame_nd(from_peer, ADVERTISE, OVERRIDE, "::ffff:" PEER, PEER_MAC));
	rig_input(frame_nd(from_peer, SOLICIT, 0, US6, BROADCAST_MAC));
	rig_input(frame_ip(from_peer, empty_option, sizeof(empty_option)));
	empty_option[25] = 2;
	rig_input(frame_ip(from_peer, empty_option, sizeof(empty_option)));
	assert_int_equal(COUNT(RX_DROP_MALFORMED), 6);
	assert_int_equal(rig_run(0), 0);
	assert_only_neighbour(ROCE_NEIGHBOUR_RESOLVING, 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(addresses_are_announced_when_added_and_at_link_up),
		RIG_TEST(arp_resolves_and_follows_a_changed_mac),
		RIG_TEST(only_a_request_for_us_is_answered_and_learned),
		RIG_TEST(each_vlan_has_its_own_neighbours),
		RIG_TEST(a_neighbour_that_never_answers_fails_and_can_come_back),
		RIG_TEST(a_failure_stays_visible_for_a_while_and_is_then_retried),
		RIG_TEST(a_first_user_retries_a_failed_neighbour_at_once),
		RIG_TEST(doubts_are_rate_limited),
		RIG_TEST(a_silent_neighbour_keeps_its_mac_until_the_last_user_goes),
		RIG_TEST(an_old_mac_is_used_and_confirmed),
		RIG_TEST(link_up_asks_again),
		RIG_TEST(a_static_neighbour_outranks_the_network),
		RIG_TEST(the_network_cannot_fill_the_table_or_evict_what_we_used),
		RIG_TEST(nd_resolves_and_obeys_the_override_flag),
		RIG_TEST(nd_answers_solicitations),
		RIG_TEST(invalid_nd_changes_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
