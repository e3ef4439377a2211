/* SPDX-License-Identifier: BSD-3-Clause */
/* Multicast membership: the MAC filter, IGMP and MLD. */

#include <roce_qp.h>

#include "support/host_rig.h"

#define US "192.0.2.1"
#define GROUP "239.1.2.3"
#define GROUP_BYTES 239, 1, 2, 3
#define GROUP6 "ff0e::5"
#define OUR_EUI64 "fe80::ff:fe00:1"

enum record {
	CURRENT = 2,
	LEAVE,
	JOIN
};

static struct frame
report(uint64_t to_mac, const char *from, const char *to, const void *body, uint32_t length)
{
	return frame_ip((struct frame_path){ OUR_MAC, to_mac, from, to, 1, 0xc0, true }, body,
			length);
}

static struct frame
igmp_v3(enum record record)
{
	uint8_t body[] = { 0x22, [7] = 1, record, [12] = GROUP_BYTES };

	return report(0x01005e000016, US, "224.0.0.22", body, sizeof(body));
}

static struct frame
igmp_old(uint8_t type, uint64_t to_mac, const char *to)
{
	uint8_t body[] = { type, [4] = GROUP_BYTES };

	return report(to_mac, US, to, body, sizeof(body));
}

static struct frame
mld_v2(const char *from, enum record record, const char *group)
{
	uint8_t body[28] = { 143, [7] = 1, record };

	memcpy(&body[12], GID(group), 16);
	return report(0x333300000016, from, "ff02::16", body, sizeof(body));
}

static struct frame
mld_v1(uint8_t type, uint64_t to_mac, const char *to)
{
	uint8_t body[24] = { type };

	memcpy(&body[8], GID(GROUP6), 16);
	return report(to_mac, OUR_EUI64, to, body, sizeof(body));
}

static struct frame
igmp_query(const char *group, uint8_t code, uint32_t length)
{
	uint8_t body[12] = { 0x11, code };

	memcpy(&body[4], &GID(group)->raw[12], 4);
	return frame_ip(
		(struct frame_path){ PEER_MAC, 0x01005e000001, "0.0.0.0", "224.0.0.1", 1, 0, true },
		body, length);
}

static struct frame
mld_query(const char *from, const char *group, uint16_t code, uint32_t length)
{
	uint8_t body[28] = { 130, [4] = code >> 8, code & 0xff };

	memcpy(&body[8], GID(group), 16);
	return frame_ip(
		(struct frame_path){ PEER_MAC, 0x333300000001, from, "ff02::1", 1, 0, true }, body,
		length);
}

static void
start_joined(const char *address, const char *group)
{
	rig_add(address, 0, ROCE_GID_V2);
	assert_int_equal(roce_net_join(rig.net, GID(group)), 0);
	rig_settle();
}

static void
assert_filter(const uint64_t *macs, uint32_t count)
{
	assert_int_equal(rig.filter_count, 2 + count);
	assert_int_equal(rig.filter[0], 0x01005e000001);
	assert_int_equal(rig.filter[1], 0x333300000001);
	for (uint32_t i = 0; i < count; i++)
		assert_int_equal(rig.filter[2 + i], macs[i]);
}

TEST(the_first_join_and_last_leave_are_reported_twice)
{
	start_joined(US, "224.0.0.1");
	assert_int_equal(COUNT(TX_GROUP_REPORTS), 0);
	roce_net_join(rig.net, GID(GROUP));
	rig_expect(igmp_v3(JOIN), 0);
	rig_expect(igmp_v3(JOIN), RIG_SECOND);
	roce_net_join(rig.net, GID(GROUP));
	roce_net_leave(rig.net, GID(GROUP));
	assert_int_equal(rig_run(10 * RIG_SECOND), 0);
	roce_net_leave(rig.net, GID(GROUP));
	rig_expect(igmp_v3(LEAVE), 0);
	rig_expect(igmp_v3(LEAVE), RIG_SECOND);
	assert_int_equal(rig_run(10 * RIG_SECOND), 0);
}

TEST(joining_again_cancels_a_leave)
{
	start_joined(US, GROUP);
	roce_net_leave(rig.net, GID(GROUP));
	rig_expect(igmp_v3(LEAVE), 0);
	roce_net_join(rig.net, GID(GROUP));
	rig_expect(igmp_v3(JOIN), 0);
	rig_expect(igmp_v3(JOIN), RIG_SECOND);
}

TEST(each_vlan_gets_one_report_and_its_own_answers)
{
	start_joined(US, GROUP);
	rig_add("192.0.2.7", 0, ROCE_GID_V2);
	assert_int_equal(rig_run(10 * RIG_SECOND), 1);
	rig_add(US, 5, ROCE_GID_V2);
	rig_expect(frame_tagged(frame_arp(OUR_MAC, BROADCAST_MAC, US, US), 5), 0);
	rig_expect(igmp_v3(JOIN), 0);
	rig_expect(frame_tagged(igmp_v3(JOIN), 5), 0);
	rig_settle();
	assert_int_equal(rig_input(frame_tagged(igmp_query("::", 10, 12), 6)),
			 ROCE_CNT_RX_DROP_NOT_OURS);
	rig_input(frame_tagged(igmp_query("::", 10, 12), 5));
	rig_expect(frame_tagged(igmp_v3(CURRENT), 5), RIG_SECOND);
	assert_int_equal(rig_run(10 * RIG_SECOND), 0);
}

TEST(a_query_is_answered_within_its_time)
{
	start_joined(US, GROUP);
	for (unsigned int round = 0; round < 20; round++) {
		rig_input(igmp_query("::", 1, 12));
		rig_input(igmp_query(GROUP, 100, 12));
		rig_expect(igmp_v3(CURRENT), 100 * RIG_MS);
		rig_input(igmp_query("239.9.9.9", 1, 12));
		assert_int_equal(rig_run(20 * RIG_SECOND), 0);
		rig_input(igmp_query(GROUP, 0x91, 12));
		rig_expect(igmp_v3(CURRENT), 27200 * RIG_MS);
	}
	assert_int_equal(rig_input(igmp_query("::", 1, 10)), ROCE_CNT_RX_DROP_TRUNCATED);
	assert_int_equal(rig_input(igmp_query(US, 1, 12)), ROCE_CNT_RX_DROP_MALFORMED);
}

TEST(an_older_igmp_querier_is_followed_for_a_time)
{
	start_joined(US, GROUP);
	rig_input(igmp_query("::", 10, 8));
	rig_expect(igmp_old(0x16, 0x01005e010203, GROUP), RIG_SECOND);
	roce_net_leave(rig.net, GID(GROUP));
	rig_expect(igmp_old(0x17, 0x01005e000002, "224.0.0.2"), 0);

	start_joined(US, GROUP);
	rig_input(igmp_query("::", 0, 8));
	rig_expect(igmp_old(0x12, 0x01005e010203, GROUP), 10 * RIG_SECOND);
	roce_net_leave(rig.net, GID(GROUP));
	assert_int_equal(rig_run(300 * RIG_SECOND), 0);
	roce_net_join(rig.net, GID(GROUP));
	rig_expect(igmp_v3(JOIN), 0);
}

TEST(mld_reports_come_from_a_link_local_address)
{
	start_joined("2001:db8::1", GROUP6);
	rig_input(mld_query("fe80::2", GROUP6, 500, 28));
	rig_expect(mld_v2(OUR_EUI64, CURRENT, GROUP6), 500 * RIG_MS);
	assert_int_equal(rig_input(mld_query("2001:db8::2", "::", 0, 28)),
			 ROCE_CNT_RX_DROP_MALFORMED);

	rig_add("fe80::1", 0, ROCE_GID_V2);
	rig_settle();
	rig_input(mld_query("fe80::2", "::", 0, 28));
	rig_expect(mld_v2("fe80::1", CURRENT, "ff02::1:ff00:1"), 0);
	rig_expect(mld_v2("fe80::1", CURRENT, GROUP6), 0);
	roce_net_leave(rig.net, GID(GROUP6));
	rig_expect(mld_v2("fe80::1", LEAVE, GROUP6), 0);
}

TEST(an_older_mld_querier_is_followed)
{
	start_joined("2001:db8::1", GROUP6);
	rig_input(mld_query("fe80::2", GROUP6, 500, 24));
	rig_expect(mld_v1(131, 0x333300000005, GROUP6), 500 * RIG_MS);
	roce_net_leave(rig.net, GID(GROUP6));
	rig_expect(mld_v1(132, 0x333300000002, "ff02::2"), 0);
}

TEST(the_filter_holds_each_mac_once)
{
	const uint64_t macs[] = { 0x01005e010203, 0x3333ff000001 };

	roce_net_join(rig.net, GID(GROUP));
	roce_net_join(rig.net, GID("238.129.2.3"));
	rig_add("2001:db8::1", 0, ROCE_GID_V2);
	rig_add("fe80::1", 0, ROCE_GID_V2);
	assert_filter(macs, 2);
	roce_net_leave(rig.net, GID(GROUP));
	rig_del(0);
	assert_filter(macs, 2);
	rig_del(1);
	assert_filter(macs, 1);
}

TEST(a_refused_filter_undoes_the_join)
{
	start_joined(US, GROUP);
	rig.filter_limit = 3;
	assert_int_equal(roce_net_join(rig.net, GID("239.9.9.9")), -ENOSPC);
	assert_int_equal(rig_add("2001:db8::1", 0, ROCE_GID_V2), -ENOSPC);
	assert_int_equal(roce_net_join(rig.net, GID(US)), -EINVAL);
	assert_filter((uint64_t[]){ 0x01005e010203 }, 1);
	assert_int_equal(rig_run(10 * RIG_SECOND), 0);
}

TEST(a_full_table_loses_no_report_and_reuses_what_was_left)
{
	union ibv_gid group = rig_gid("239.0.0.0");
	unsigned int count = 0;

	start_joined(US, GROUP);
	for (; roce_net_join(rig.net, &group) == 0;
	     group.raw[14] = count >> 8, group.raw[15] = count)
		count++;
	assert_int_equal(rte_errno, ENOSPC);
	assert_true(count >= ROCE_MAX_MCAST_GROUPS);
	roce_net_leave(rig.net, GID(GROUP));
	assert_int_equal(roce_net_join(rig.net, &group), 0);
	assert_int_equal(rig_run(10 * RIG_SECOND), 2 * (count + 1));
	roce_net_link_up(rig.net);
	assert_int_equal(rig_run(0), 1 + count + 1);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(the_first_join_and_last_leave_are_reported_twice),
		RIG_TEST(joining_again_cancels_a_leave),
		RIG_TEST(each_vlan_gets_one_report_and_its_own_answers),
		RIG_TEST(a_query_is_answered_within_its_time),
		RIG_TEST(an_older_igmp_querier_is_followed_for_a_time),
		RIG_TEST(mld_reports_come_from_a_link_local_address),
		RIG_TEST(an_older_mld_querier_is_followed),
		RIG_TEST(the_filter_holds_each_mac_once),
		RIG_TEST(a_refused_filter_undoes_the_join),
		RIG_TEST(a_full_table_loses_no_report_and_reuses_what_was_left),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
