/* SPDX-License-Identifier: BSD-3-Clause */
/* Links on veth0, which the kernel also uses, seen from a link on veth1. */
#include <linux/capability.h>
#include <net/if.h>
#include <netinet/ip_icmp.h>
#include <netpacket/packet.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <rte_ip.h>

#include <roce_iface.h>

#include "support/check.h"
#include "support/eal.h"
#include "support/echo.h"
#include "support/expect.h"
#include "support/vdev.h"

#define MAC_0 2, 0, 0, 0, 0, 1
#define MAC_1 2, 0, 0, 0, 0, 2
#define IP_0 192, 0, 2, 1
#define IP_1 192, 0, 2, 2
#define IPV6(last) 0x20, 0x01, 0x0d, 0xb8, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, last
#define IPV4_TO_0(protocol)                                                                    \
	MAC_0, MAC_1, 8, 0, 0x45, 0, 0, 28, 0, 0, 0, 0, 64, protocol, 0xf6, 0xde - (protocol), \
		IP_1, IP_0
#define ICMPV6_TO_0(type)                                                                        \
	MAC_0, MAC_1, 0x86, 0xdd, 0x60, 0, 0, 0, 0, 8, 58, 255, IPV6(2), IPV6(1), type, 0, 0, 0, \
		0, 0, 0, 0
#define ARP(operation, ...) 8, 6, 0, 1, 8, 0, 6, 4, 0, operation, MAC_1, IP_1, MAC_0, __VA_ARGS__

struct sample {
	const uint8_t *bytes;
	uint32_t size;
};

#define SAMPLE(...)                                                                        \
	{                                                                                  \
		(const uint8_t[]){ __VA_ARGS__ }, sizeof((const uint8_t[]){ __VA_ARGS__ }) \
	}

static const struct sample arp_request = SAMPLE(MAC_0, MAC_1, ARP(1, IP_0));
static const struct sample tagged_arp_request = SAMPLE(MAC_0, MAC_1, 0x81, 0, 0, 5, ARP(1, IP_0));
static const struct sample siblings_arp_request = SAMPLE(MAC_0, MAC_0, ARP(1, IP_0));
static const struct sample arp_announcement = SAMPLE(MAC_0, MAC_1, ARP(1, IP_1));
static const struct sample arp_reply = SAMPLE(MAC_0, MAC_1, ARP(2, IP_0));
static const struct sample ping = SAMPLE(IPV4_TO_0(1), 8, 0, 0xf7, 0xff, 0, 0, 0, 0);
static const struct sample roce = SAMPLE(IPV4_TO_0(17), 0xc0, 0, 0x12, 0xb7, 0, 8, 0, 0);
static const struct sample tcp = SAMPLE(IPV4_TO_0(6), 0xc0, 0, 0x12, 0xb7, 0, 0, 0, 0);
static const struct sample ping6 = SAMPLE(ICMPV6_TO_0(128));
static const struct sample solicitation = SAMPLE(ICMPV6_TO_0(135));
static const struct sample advertisement = SAMPLE(ICMPV6_TO_0(136));

static struct roce_link *near, *far;

static struct roce_link *
open_link(const char *name, bool shared)
{
	return roce_iface_open(&(struct roce_iface_conf){ name, shared });
}

static void
open_links(unsigned int mtu, bool shared)
{
	veth_create(mtu);
	assert_true(shell_succeeds("ip link set veth0 address 02:00:00:00:00:01 && "
				   "ip link set veth1 address 02:00:00:00:00:02"));
	assert_non_null(near = open_link("veth0", shared));
	assert_non_null(far = open_link("veth1", false));
	vdev_await_state(near, true);
	vdev_await_state(far, true);
}

static int
close_links(void **state)
{
	roce_link_close(near);
	roce_link_close(far);
	near = far = NULL;
	return vdev_remove_all(state);
}

/* Skips what the kernel sends of its own accord. */
static uint64_t
await_numbered(struct roce_link *link)
{
	for (;;) {
		struct rte_mbuf *frame = echo_await(link);

		if (rte_pktmbuf_mtod(frame, struct rte_ether_hdr *)->ether_type == RTE_BE16(0x8915))
			return echo_check(frame);
		rte_pktmbuf_free(frame);
	}
}

TEST(the_link_fits_the_interface_and_leaves_it_alone)
{
	static const unsigned int mtus[] = { 1500, 1920, 9000 };

	for (size_t i = 0; i < RTE_DIM(mtus); i++) {
		open_links(mtus[i], false);
		assert_int_equal(near->mtu, RTE_MIN(mtus[i], 4200u));
		assert_memory_equal(&near->mac, ((const uint8_t[]){ MAC_0 }), sizeof(near->mac));
		echo_send(far, &near->mac, i, far->mtu + RTE_ETHER_HDR_LEN);
		assert_int_equal(await_numbered(near), i);
		assert_int_equal(close_links(NULL), 0);
		assert_true(shell_succeeds("ip -d link show veth0 | tr -d '\\n' | "
					   "grep -q ',UP.* mtu %u .*promiscuity 0'",
					   mtus[i]));
	}
}

TEST(a_wait_ends_for_a_wake_or_a_deadline_even_on_a_dead_interface)
{
	struct rte_mbuf *frame;

	open_links(1500, false);
	assert_true(shell_succeeds("ip link set veth0 down"));
	while ((frame = echo_poll(near)) != NULL)
		rte_pktmbuf_free(frame);
	echo_check_waking(near);
}

/* A numbered frame follows, so that a sample's absence shows without waiting. */
static bool
reaches_near(struct sample sample)
{
	struct rte_mbuf *frame;
	bool reached = false, last;

	echo_send_bytes(far, sample.bytes, sample.size);
	echo_send(far, &near->mac, 1, ECHO_MIN_SIZE);
	do {
		frame = echo_await(near);
		last = frame->pkt_len == ECHO_MIN_SIZE;
		reached |= frame->pkt_len == sample.size &&
			   memcmp(rte_pktmbuf_mtod(frame, void *), sample.bytes, sample.size) == 0;
		rte_pktmbuf_free(frame);
	} while (!last);
	return reached;
}

/* The type of the kernel's first ICMP message after a RoCE packet and a ping. */
static uint8_t
first_icmp_type(void)
{
	assert_true(shell_succeeds("ip address add 192.0.2.1/24 dev veth0 && "
				   "ip neigh add 192.0.2.2 lladdr 02:00:00:00:00:02 dev veth0"));
	assert_true(reaches_near(roce));
	echo_send_bytes(far, ping.bytes, ping.size);
	for (;;) {
		struct rte_mbuf *frame = echo_await(far);
		const uint8_t *ip = rte_pktmbuf_mtod_offset(frame, uint8_t *, RTE_ETHER_HDR_LEN);
		bool icmp = ip[0] == 0x45 &&
			    ip[offsetof(struct rte_ipv4_hdr, next_proto_id)] == IPPROTO_ICMP;
		uint8_t type = ip[sizeof(struct rte_ipv4_hdr)];

		rte_pktmbuf_free(frame);
		if (icmp)
			return type;
	}
}

static void
check_filter(bool shared)
{
	const struct sample questions[] = { arp_request, tagged_arp_request, ping, ping6,
					    solicitation };
	const struct sample always[] = { siblings_arp_request, arp_announcement, arp_reply,
					 advertisement, roce };

	open_links(1500, shared);
	for (size_t i = 0; i < RTE_DIM(questions); i++)
		assert_int_equal(reaches_near(questions[i]), !shared);
	for (size_t i = 0; i < RTE_DIM(always); i++)
		assert_true(reaches_near(always[i]));
	assert_false(reaches_near(tcp));
}

TEST(with_its_own_address_a_device_gets_the_questions)
{
	check_filter(false);
	assert_int_equal(first_icmp_type(), ICMP_DEST_UNREACH);
}

TEST(with_a_shared_address_the_kernel_answers_them_and_sends_no_error)
{
	check_filter(true);
	assert_int_equal(first_icmp_type(), ICMP_ECHOREPLY);
	assert_refused(open_link("veth0", true), EADDRINUSE);
	roce_link_close(near);
	assert_non_null(near = open_link("veth0", true));
}

TEST(two_processes_on_one_interface_reach_each_other)
{
	pid_t child;

	open_links(4200, true);
	child = echo_spawn("veth0");
	assert_int_equal(await_numbered(near), 0);
	for (uint64_t i = 1; i < 100; i++) {
		echo_send(near, &near->mac, i, 4200);
		assert_int_equal(await_numbered(near), i);
	}
	echo_kill(child);
}

/* Another program's socket on an interface, in the fanout group that DPDK would make for veth0. */
static int
open_rival(const char *name)
{
	const struct sockaddr_ll address = { .sll_family = AF_PACKET,
					     .sll_protocol = RTE_BE16(RTE_ETHER_TYPE_ARP),
					     .sll_ifindex = (int)if_nametoindex(name) };
	const int fanout = (uint16_t)(getpid() ^ if_nametoindex("veth0"));
	int rival = socket(AF_PACKET, SOCK_RAW, 0);

	assert_int_equal(bind(rival, (const struct sockaddr *)&address, sizeof(address)), 0);
	assert_int_equal(setsockopt(rival, SOL_PACKET, PACKET_FANOUT, &fanout, sizeof(fanout)), 0);
	return rival;
}

TEST(a_fanout_group_that_is_taken_does_not_matter)
{
	static const char *const names[] = { "veth0", "veth1" };

	open_links(1500, false);
	for (size_t i = 0; i < RTE_DIM(names); i++) {
		int rival;

		roce_link_close(near);
		rival = open_rival(names[i]);
		near = open_link("veth0", false);
		close(rival);
		assert_non_null(near);
		assert_true(reaches_near(roce));
		/* The filter is on the port's socket, not on the rival. */
		assert_false(reaches_near(tcp));
	}
}

/* Takes a capability from this thread, or with 0 gives all back. */
static void
go_without(uint32_t mask)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3];

	assert_int_equal(syscall(SYS_capget, &header, data), 0);
	data[0].effective = data[0].permitted & ~mask;
	assert_int_equal(syscall(SYS_capset, &header, data), 0);
}

TEST(it_needs_cap_net_raw_alone_and_little_locked_memory)
{
	struct rlimit limit;

	open_links(4200, false);
	roce_link_close(near);
	go_without(CAP_TO_MASK(CAP_NET_RAW));
	assert_refused(near = open_link("veth0", false), EPERM);

	assert_int_equal(getrlimit(RLIMIT_MEMLOCK, &limit), 0);
	assert_int_equal(close_links(NULL), 0);
	assert_int_equal(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 65536, limit.rlim_max }), 0);
	go_without(~(uint32_t)CAP_TO_MASK(CAP_NET_RAW));
	near = open_link("veth0", true);
	go_without(0);
	assert_int_equal(setrlimit(RLIMIT_MEMLOCK, &limit), 0);
	assert_non_null(near);
	assert_non_null(far = open_link("veth1", false));
	echo_send(near, &far->mac, 1, 4200);
	assert_int_equal(await_numbered(far), 1);
}

TEST(unusable_interfaces_are_refused)
{
	open_links(1500, false);
	assert_refused(roce_iface_open(NULL), EINVAL);
	assert_refused(open_link("veth0,qpairs=2", false), EINVAL);
	assert_refused(open_link("longer-than-the-kernel-allows", false), EINVAL);
	assert_refused(open_link("lo", false), EINVAL);
	assert_refused(open_link("veth2", false), ENODEV);
	assert_refused(open_link("veth0", false), EBUSY);
	roce_link_close(near);
	assert_true(shell_succeeds("ip link set veth0 mtu 300"));
	assert_refused(near = open_link("veth0", false), EINVAL);
}

static void
assert_gid(const union ibv_gid *gid, const char *expected)
{
	char text[ROCE_GID_TEXT_SIZE];

	assert_string_equal(roce_gid_format(gid, text), expected);
}

TEST(addresses_and_gateways_are_the_kernels)
{
	struct roce_gid_attr list[4];
	union ibv_gid gateway;

	veth_create(1500);
	assert_int_equal(roce_iface_addresses("veth0", list, 4), -EADDRNOTAVAIL);
	assert_true(shell_succeeds("ip a add 2001:db8::1/48 dev veth0 nodad && "
				   "ip a add fe80::1/64 dev veth0 nodad && "
				   "ip a add 192.0.2.1/25 dev veth0 label veth0:1"));
	assert_int_equal(roce_iface_addresses("veth0", list, 1), 1);
	assert_int_equal(roce_iface_addresses("veth0", list, 4), 3);
	assert_gid(&list[0].gid, "192.0.2.1");
	assert_gid(&list[1].gid, "2001:db8::1");
	assert_gid(&list[2].gid, "fe80::1");
	assert_int_equal(list[0].prefix_len, 25);
	assert_int_equal(list[1].prefix_len, 48);

	assert_true(shell_succeeds("ip r add 198.51.100.0/24 via 192.0.2.7 && "
				   "ip r add 2001:db8:1::/48 via fe80::7 dev veth0"));
	for (int i = 0; i < 2; i++)
		assert_int_equal(roce_iface_gateway("veth0", &list[i].gid, &gateway), -ENOENT);
	assert_true(shell_succeeds("ip r add default via 192.0.2.8 metric 20 && "
				   "ip r add default via 192.0.2.9 metric 3 && "
				   "ip r add default via fe80::9 dev veth0"));
	assert_int_equal(roce_iface_gateway("veth1", &list[0].gid, &gateway), -ENOENT);
	assert_int_equal(roce_iface_gateway("veth0", &list[0].gid, &gateway), 0);
	assert_gid(&gateway, "192.0.2.9");
	assert_int_equal(roce_iface_gateway("veth0", &list[1].gid, &gateway), 0);
	assert_gid(&gateway, "fe80::9");
}

#define IFACE_TEST(test) cmocka_unit_test_teardown(test, close_links)

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		IFACE_TEST(the_link_fits_the_interface_and_leaves_it_alone),
		IFACE_TEST(a_wait_ends_for_a_wake_or_a_deadline_even_on_a_dead_interface),
		IFACE_TEST(with_its_own_address_a_device_gets_the_questions),
		IFACE_TEST(with_a_shared_address_the_kernel_answers_them_and_sends_no_error),
		IFACE_TEST(two_processes_on_one_interface_reach_each_other),
		IFACE_TEST(a_fanout_group_that_is_taken_does_not_matter),
		IFACE_TEST(it_needs_cap_net_raw_alone_and_little_locked_memory),
		IFACE_TEST(unusable_interfaces_are_refused),
		IFACE_TEST(addresses_and_gateways_are_the_kernels),
	};

	if (argc == 1)
		netns_enter();
	test_eal_init();
	if (argc > 1)
		echo_serve(open_link(argv[1], false));
	return cmocka_run_group_tests(tests, NULL, NULL);
}
