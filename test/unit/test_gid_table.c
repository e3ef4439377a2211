/* SPDX-License-Identifier: BSD-3-Clause */
/* Addresses as text, the GID table, and routes. */

#include "support/host_rig.h"

TEST(text_round_trips)
{
	static const struct {
		const char *text, *address;
		uint8_t prefix_len;
	} cases[] = {
		{ "192.0.2.1", "192.0.2.1", 0 },
		{ "192.0.2.1/32", "192.0.2.1", 32 },
		{ "::ffff:192.0.2.1/24", "192.0.2.1", 24 },
		{ "2001:DB8:0::1/128", "2001:db8::1", 128 },
	};
	char text[ROCE_GID_TEXT_SIZE];

	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		struct roce_gid_attr attr = { .vlan_id = 7, .type = ROCE_GID_V1 };

		assert_int_equal(roce_gid_parse(cases[i].text, &attr), 0);
		assert_string_equal(roce_gid_format(&attr.gid, text), cases[i].address);
		assert_int_equal(attr.prefix_len, cases[i].prefix_len);
		assert_true(attr.vlan_id == 0 && attr.type == ROCE_GID_V2);
	}
}

TEST(bad_text_is_refused)
{
	static const char *const cases[] = {
		"",
		"/24",
		"host",
		"192.0.2",
		"192.0.2.1/",
		"192.0.2.1/33",
		"192.0.2.1/-0",
		"192.0.2.1/ 8",
		"192.0.2.1/8x",
		"192.0.2.1/264",
		"2001:db8::1/129",
		"2001:db8::1/99999999999999999999",
		"1111:2222:3333:4444:5555:6666:7777:8888:9999:aaaa",
	};
	struct roce_gid_attr attr;

	for (size_t i = 0; i < RTE_DIM(cases); i++)
		assert_int_equal(roce_gid_parse(cases[i], &attr), -EINVAL);
}

TEST(type_and_vlan_tell_entries_apart)
{
	assert_int_equal(rig_add("192.0.2.1/24", 0, ROCE_GID_V2), 0);
	assert_int_equal(rig_add("192.0.2.1/24", 0, ROCE_GID_V1), 1);
	assert_int_equal(rig_add("192.0.2.1/24", 5, ROCE_GID_V2), 2);
	assert_int_equal(rig_add("2001:db8::1/64", 5, ROCE_GID_V2), 3);
	assert_int_equal(roce_net_find_gid(rig.net, GID("192.0.2.1"), 0, ROCE_GID_V1), 1);
	assert_int_equal(roce_net_find_gid(rig.net, GID("192.0.2.1"), 5, ROCE_GID_V2), 2);
	assert_int_equal(roce_net_find_gid(rig.net, GID("192.0.2.1"), 5, ROCE_GID_V1), -1);
	assert_int_equal(roce_net_find_gid_like(rig.net, GID("ff0e::1"), 5, ROCE_GID_V2), 3);
	assert_int_equal(roce_net_find_gid_like(rig.net, GID("ff0e::1"), 0, ROCE_GID_V2), -1);
	assert_int_equal(roce_net_find_gid_like(rig.net, GID("ff0e::1"), 0, ROCE_GID_V1), 1);
}

TEST(the_last_reference_stays_while_in_use)
{
	struct roce_gid_attr attr = { .gid = rig_gid("192.0.2.1") };
	struct roce_next_hop hop;
	bool changed;

	assert_true(roce_net_gid_add(rig.net, &attr, &changed) == 0 && changed);
	assert_true(roce_net_gid_add(rig.net, &attr, &changed) == 0 && !changed);
	assert_int_equal(rig_get(0, "192.0.2.2", &hop), 0);
	assert_true(roce_net_gid_del(rig.net, 0, &changed) == 0 && !changed);
	assert_true(roce_net_gid_del(rig.net, 0, &changed) == -EBUSY && !changed);
	roce_next_hop_put(rig.net, &hop);
	assert_true(roce_net_gid_del(rig.net, 0, &changed) == 0 && changed);
	assert_int_equal(roce_net_gid_query(rig.net, 0, &attr), -ENODATA);
	assert_int_equal(roce_net_gid_query(rig.net, ROCE_MAX_GIDS, &attr), -EINVAL);
	assert_int_equal(rig_del(0), -EINVAL);
	/* The neighbour was still being asked for, and now there is no address to ask from. */
	assert_int_equal(rig_run(5 * RIG_SECOND), 0);
}

TEST(a_full_table_refuses_and_reuses_the_lowest_index)
{
	for (int i = 0; i < ROCE_MAX_GIDS; i++)
		assert_int_equal(rig_add("2001:db8::1/64", i, ROCE_GID_V2), i);
	assert_int_equal(rig_add("192.0.2.1", 0, ROCE_GID_V2), -ENOSPC);
	assert_int_equal(rig_del(31), 0);
	assert_int_equal(rig_del(9), 0);
	assert_int_equal(rig_add("192.0.2.1", 0, ROCE_GID_V2), 9);
}

TEST(bad_addresses_are_refused)
{
	struct roce_gid_attr attr = { .gid = rig_gid("192.0.2.1"), .prefix_len = 33 };
	bool changed;

	assert_int_equal(roce_net_gid_add(rig.net, &attr, &changed), -EINVAL);
	assert_int_equal(rig_add("::", 0, ROCE_GID_V2), -EINVAL);
	assert_int_equal(rig_add("0.0.0.0", 0, ROCE_GID_V2), -EINVAL);
	assert_int_equal(rig_add("239.1.1.1", 0, ROCE_GID_V2), -EINVAL);
	assert_int_equal(rig_add("255.255.255.255", 0, ROCE_GID_V2), -EINVAL);
	assert_int_equal(rig_add("192.0.2.1", 4095, ROCE_GID_V2), -EINVAL);
	assert_int_equal(rig_add("192.0.2.1", 0, 2), -EINVAL);
}

TEST(a_gateway_serves_what_is_beyond_the_prefix)
{
	struct roce_next_hop near, far, refused;

	rig_add("192.0.2.1/25", 0, ROCE_GID_V2);
	rig_settle();
	assert_int_equal(rig_get(0, "192.0.2.128", &refused), -ENETUNREACH);
	assert_int_equal(roce_net_gateway_set(rig.net, 0, GID("192.0.2.126")), 0);
	assert_int_equal(rig_get(0, "192.0.2.128", &far), 0);
	assert_int_equal(rig_get(0, "192.0.2.127", &near), 0);
	rig_expect(frame_arp(OUR_MAC, BROADCAST_MAC, "192.0.2.1", "192.0.2.126"), 0);
	rig_expect(frame_arp(OUR_MAC, BROADCAST_MAC, "192.0.2.1", "192.0.2.127"), 0);

	assert_int_equal(roce_net_gateway_set(rig.net, 0, NULL), 0);
	assert_int_equal(rig_get(0, "192.0.2.128", &refused), -ENETUNREACH);
	rig_input(frame_arp(PEER_MAC, OUR_MAC, "192.0.2.126", "192.0.2.1"));
	assert_int_equal(rig_hop_mac(&far), PEER_MAC);
	assert_int_equal(rig_hop_mac(&near), 0);
}

TEST(bad_gateways_are_refused)
{
	rig_add("192.0.2.1/24", 0, ROCE_GID_V2);
	rig_add("192.0.2.1/24", 0, ROCE_GID_V1);
	rig_add("198.51.100.1", 0, ROCE_GID_V2);
	rig_add("2001:db8::1/64", 0, ROCE_GID_V2);
	assert_int_equal(roce_net_gateway_set(rig.net, 0, GID("192.0.3.1")), -ENETUNREACH);
	assert_int_equal(roce_net_gateway_set(rig.net, 0, GID("192.0.2.1")), -EINVAL);
	assert_int_equal(roce_net_gateway_set(rig.net, 0, GID("224.0.0.2")), -EINVAL);
	assert_int_equal(roce_net_gateway_set(rig.net, 0, GID("fe80::2")), -EINVAL);
	assert_int_equal(roce_net_gateway_set(rig.net, 1, GID("192.0.2.2")), -EINVAL);
	assert_int_equal(roce_net_gateway_set(rig.net, 2, GID("198.51.100.2")), -EINVAL);
	assert_int_equal(roce_net_gateway_set(rig.net, 4, GID("192.0.2.2")), -EINVAL);
	assert_int_equal(roce_net_gateway_set(rig.net, 3, GID("fe80::2")), 0);
}

TEST(a_route_prefers_the_closest_address)
{
	rig_add("10.0.0.1/8", 0, ROCE_GID_V1);
	rig_add("10.0.0.1/8", 0, ROCE_GID_V2);
	rig_add("10.1.0.1/16", 0, ROCE_GID_V2);
	rig_add("10.1.0.2/16", 0, ROCE_GID_V2);
	rig_add("fe80::1", 0, ROCE_GID_V2);
	rig_add("2001:db8::1/64", 0, ROCE_GID_V2);
	assert_int_equal(roce_net_route(rig.net, GID("10.2.0.9")), 1);
	assert_int_equal(roce_net_route(rig.net, GID("10.1.0.9")), 2);
	assert_int_equal(roce_net_route(rig.net, GID("10.1.0.2")), 3);
	assert_int_equal(roce_net_route(rig.net, GID("239.1.1.1")), 1);
	assert_int_equal(roce_net_route(rig.net, GID("fe80::9")), 4);
	assert_int_equal(roce_net_route(rig.net, GID("2001:db8::9")), 5);
	assert_int_equal(roce_net_route(rig.net, GID("::")), -EINVAL);
	assert_int_equal(roce_net_route(rig.net, GID("192.0.2.9")), -ENETUNREACH);
	roce_net_gateway_set(rig.net, 3, GID("10.1.0.254"));
	assert_int_equal(roce_net_route(rig.net, GID("192.0.2.9")), 3);
	assert_int_equal(roce_net_route(rig.net, GID("10.2.0.9")), 1);
}

TEST(bad_next_hops_are_refused_and_hold_nothing)
{
	struct roce_next_hop hop;

	rig_add("192.0.2.1/24", 0, ROCE_GID_V2);
	assert_int_equal(rig_get(1, "192.0.2.2", &hop), -EINVAL);
	assert_int_equal(rig_get(256, "192.0.2.2", &hop), -EINVAL);
	assert_int_equal(rig_get(0, "2001:db8::2", &hop), -EINVAL);
	assert_int_equal(rig_get(0, "ff0e::2", &hop), -EINVAL);
	assert_int_equal(rig_get(0, "0.0.0.0", &hop), -EINVAL);
	assert_int_equal(rig_get(0, "255.255.255.255", &hop), -EINVAL);
	assert_int_equal(roce_net_neighbour_list(rig.net, NULL, 0), 0);
	assert_int_equal(rig_del(0), 0);
}

TEST(some_next_hops_need_no_resolving)
{
	static const struct {
		unsigned int index;
		const char *destination;
		uint64_t mac;
	} cases[] = {
		{ 0, "192.0.2.1", OUR_MAC },
		{ 0, "198.51.100.1", OUR_MAC },
		{ 0, "239.129.2.3", 0x01005e010203 },
		{ 1, "ff0e::1:203:405", 0x333302030405 },
		{ 2, "ff0e::ffff:239.129.2.3", 0x3333ef810203 },
		{ 2, "fe80::202:c9ff:fe01:203", 0x0002c9010203 },
	};
	struct roce_next_hop hop;

	rig_add("192.0.2.1/24", 0, ROCE_GID_V2);
	rig_add("2001:db8::1/64", 0, ROCE_GID_V2);
	rig_add("198.51.100.1/24", 0, ROCE_GID_V1);
	rig_settle();
	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		assert_int_equal(rig_get(cases[i].index, cases[i].destination, &hop), 0);
		assert_int_equal(hop.local, cases[i].mac == OUR_MAC);
		assert_int_equal(hop.multicast, cases[i].mac >> 40 & 1);
		roce_next_hop_doubt(rig.net, &hop);
		assert_int_equal(rig_run(5 * RIG_SECOND), 0);
		assert_int_equal(rig_hop_mac(&hop), cases[i].mac);
		roce_next_hop_put(rig.net, &hop);
	}
	assert_int_equal(roce_net_neighbour_list(rig.net, NULL, 0), 1);

	assert_int_equal(rig_get(2, "198.51.100.2", &hop), 0);
	rig_expect(frame_arp(OUR_MAC, BROADCAST_MAC, "198.51.100.1", "198.51.100.2"), 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(text_round_trips),
		RIG_TEST(bad_text_is_refused),
		RIG_TEST(type_and_vlan_tell_entries_apart),
		RIG_TEST(the_last_reference_stays_while_in_use),
		RIG_TEST(a_full_table_refuses_and_reuses_the_lowest_index),
		RIG_TEST(bad_addresses_are_refused),
		RIG_TEST(a_gateway_serves_what_is_beyond_the_prefix),
		RIG_TEST(bad_gateways_are_refused),
		RIG_TEST(a_route_prefers_the_closest_address),
		RIG_TEST(bad_next_hops_are_refused_and_hold_nothing),
		RIG_TEST(some_next_hops_need_no_resolving),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
