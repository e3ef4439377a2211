/* SPDX-License-Identifier: BSD-3-Clause */
#include <arpa/inet.h>
#include <stdlib.h>

#include "common/frame.h"
#include "support/eal.h"
#include "support/host_rig.h"

#define POOL_SIZE 511
#define MBUF_ROOM 128
#define MIN_FRAME 60

struct rig rig;

static uint64_t
link_now(struct roce_link *link __rte_unused)
{
	return rig.now;
}

static void
link_random(struct roce_link *link __rte_unused, void *buffer, size_t length)
{
	for (size_t i = 0; i < length; i++)
		((uint8_t *)buffer)[i] = rand_r(&rig.random);
}

static uint64_t
mac_number(const uint8_t *bytes)
{
	uint64_t number = 0;

	for (unsigned int i = 0; i < RTE_ETHER_ADDR_LEN; i++)
		number = number << 8 | bytes[i];
	return number;
}

static int
link_set_multicast(struct roce_link *link __rte_unused, const struct rte_ether_addr *addresses,
		   uint32_t count)
{
	rig.filter_count = 0;
	if (count > rig.filter_limit)
		return -ENOSPC;
	while (rig.filter_count < count)
		rig.filter[rig.filter_count++] = mac_number(addresses++->addr_bytes);
	return 0;
}

static void
soil(struct rte_mempool *pool __rte_unused, void *arg __rte_unused, void *object,
     unsigned int index __rte_unused)
{
	struct rte_mbuf *mbuf = object;

	memset(mbuf->buf_addr, 0xa5, mbuf->buf_len);
}

int
rig_setup(void **state __rte_unused)
{
	static const struct roce_link_ops ops = { .now = link_now,
						  .random = link_random,
						  .set_multicast = link_set_multicast };

	test_eal_init();
	rig = (struct rig){
		.link = { .ops = &ops, .mac = rig_mac(OUR_MAC), .mtu = RIG_MTU, .nb_queues = 1 },
		.now = RIG_SECOND,
		.filter_limit = RTE_DIM(rig.filter),
	};
	rig.link.pool = rte_pktmbuf_pool_create("rig", POOL_SIZE, 0, 0,
						RTE_PKTMBUF_HEADROOM + MBUF_ROOM, SOCKET_ID_ANY);
	assert_non_null(rig.link.pool);
	rte_mempool_obj_iter(rig.link.pool, soil, NULL);
	assert_int_equal(roce_guard_init(&rig.guard, 1), 0);
	rig.net = roce_net_create(&rig.link, &rig.guard, &rig.counters);
	return rig.net == NULL;
}

int
rig_teardown(void **state __rte_unused)
{
	unsigned int leaked;

	roce_net_destroy(rig.net);
	roce_guard_fini(&rig.guard);
	leaked = rte_mempool_in_use_count(rig.link.pool);
	rte_mempool_free(rig.link.pool);
	return leaked;
}

union ibv_gid
rig_gid(const char *text)
{
	struct roce_gid_attr attr;

	assert_int_equal(roce_gid_parse(text, &attr), 0);
	return attr.gid;
}

static void
put(struct frame *frame, uint64_t value, unsigned int size)
{
	while (size-- > 0)
		frame->bytes[frame->length++] = value >> size * 8;
}

static void
put_bytes(struct frame *frame, const void *bytes, size_t size)
{
	memcpy(&frame->bytes[frame->length], bytes, size);
	frame->length += size;
}

static void
put_address(struct frame *frame, const char *text)
{
	bool ipv6 = strchr(text, ':') != NULL;

	assert_int_equal(inet_pton(ipv6 ? AF_INET6 : AF_INET, text, &frame->bytes[frame->length]),
			 1);
	frame->length += ipv6 ? 16 : 4;
}

struct rte_ether_addr
rig_mac(uint64_t number)
{
	struct rte_ether_addr mac;

	for (unsigned int i = RTE_ETHER_ADDR_LEN; i-- > 0; number >>= 8)
		mac.addr_bytes[i] = number;
	return mac;
}

int
rig_add(const char *text, uint16_t vlan_id, enum roce_gid_type type)
{
	struct roce_gid_attr attr;
	bool changed;

	assert_int_equal(roce_gid_parse(text, &attr), 0);
	attr.vlan_id = vlan_id;
	attr.type = type;
	return roce_net_gid_add(rig.net, &attr, &changed);
}

int
rig_del(unsigned int index)
{
	bool changed;

	return roce_net_gid_del(rig.net, index, &changed);
}

int
rig_get(unsigned int index, const char *destination, struct roce_next_hop *hop)
{
	struct roce_gid_attr source;

	return roce_next_hop_get(rig.net, index, GID(destination), hop, &source);
}

uint64_t
rig_hop_mac(const struct roce_next_hop *hop)
{
	uint64_t word = atomic_load(hop->mac);

	if (!(word & ROCE_MAC_KNOWN))
		return word;
	assert_false(word & ROCE_MAC_FAILED);
	return rte_bswap64(word) >> 16;
}

static struct frame
ethernet(uint64_t from_mac, uint64_t to_mac, uint16_t ether_type)
{
	struct frame frame = { 0 };

	put(&frame, to_mac, 6);
	put(&frame, from_mac, 6);
	put(&frame, ether_type, 2);
	return frame;
}

struct frame
frame_arp(uint64_t from_mac, uint64_t to_mac, const char *sender, const char *target)
{
	struct frame frame = ethernet(from_mac, to_mac, 0x0806);
	bool request = to_mac == BROADCAST_MAC;

	put(&frame, 0x000108000604, 6);
	put(&frame, request ? 1 : 2, 2);
	put(&frame, from_mac, 6);
	put_address(&frame, sender);
	put(&frame, request ? 0 : to_mac, 6);
	put_address(&frame, target);
	return frame;
}

static uint32_t
sum(const uint8_t *bytes, uint32_t length)
{
	uint32_t total = 0;

	for (uint32_t i = 0; i < length; i++)
		total += i % 2 == 0 ? bytes[i] << 8 : bytes[i];
	return total;
}

static void
set_checksum(uint8_t *field, uint32_t total)
{
	while (total > 0xffff)
		total = (total & 0xffff) + (total >> 16);
	field[0] = ~total >> 8;
	field[1] = ~total;
}

struct frame
frame_ip(struct frame_path path, const void *body, uint32_t length)
{
	bool ipv6 = strchr(path.to, ':') != NULL;
	struct frame frame = ethernet(path.from_mac, path.to_mac, ipv6 ? 0x86dd : 0x0800);
	uint8_t *ip = &frame.bytes[frame.length];
	unsigned int options = path.membership ? (ipv6 ? 8 : 4) : 0;
	uint32_t pseudo = 0;

	if (ipv6) {
		put(&frame, 0x60000000 | path.traffic_class << 20, 4);
		put(&frame, options + length, 2);
		put(&frame, path.membership ? 0 : 58, 1);
		put(&frame, path.hop_limit, 1);
	} else {
		put(&frame, (0x45 + options / 4) << 8 | path.traffic_class, 2);
		put(&frame, 20 + options + length, 2);
		put(&frame, 0x4000, 4);
		put(&frame, path.hop_limit << 8 | (path.membership ? 2 : 1), 2);
		put(&frame, 0, 2);
	}
	put_address(&frame, path.from);
	put_address(&frame, path.to);
	put(&frame, ipv6 ? 0x3a00050200000100 : 0x94040000, options);
	if (ipv6)
		pseudo = sum(ip + 8, 32) + length + 58;
	else
		set_checksum(ip + 10, sum(ip, 20 + options));
	put_bytes(&frame, body, length);
	set_checksum(&frame.bytes[frame.length - length + 2], pseudo + sum(body, length));
	return frame;
}

struct frame
frame_nd(struct frame_path path, uint8_t type, uint8_t flags, const char *target, uint64_t mac)
{
	struct frame body = { 0 };

	put(&body, (uint64_t)type << 56 | (uint64_t)flags << 24, 8);
	put_address(&body, target);
	if (mac != 0)
		put(&body, (uint64_t)(type == 135 ? 0x0101 : 0x0201) << 48 | mac, 8);
	if (path.hop_limit == 0)
		path.hop_limit = 255;
	return frame_ip(path, body.bytes, body.length);
}

struct frame
frame_tagged(struct frame frame, uint16_t tci)
{
	struct frame tagged = { 0 };

	put_bytes(&tagged, frame.bytes, 12);
	put(&tagged, 0x81000000 | tci, 4);
	put_bytes(&tagged, &frame.bytes[12], frame.length - 12);
	return tagged;
}

struct rte_mbuf *
rig_mbuf(const struct frame *frame)
{
	struct rte_mbuf *mbuf = roce_frame_from_bytes(rig.link.pool, frame->bytes, frame->length);

	assert_non_null(mbuf);
	return mbuf;
}

enum roce_counter
rig_input_mbuf(struct rte_mbuf *mbuf)
{
#define IS_RECEIVE(id, name, meaning) #name[0] == 'r' && #name[1] == 'x',
	const bool is_receive[] = { ROCE_COUNTERS(IS_RECEIVE) };
	struct roce_counters before = rig.counters;
	enum roce_counter moved = 0;
	uint64_t total = 0;

	roce_net_input(rig.net, mbuf, rig.now);
	rte_pktmbuf_free(mbuf);
	for (enum roce_counter i = 0; i < ROCE_NB_COUNTERS; i++) {
		if (is_receive[i] && rig.counters.value[i] != before.value[i]) {
			total += rig.counters.value[i] - before.value[i];
			moved = i;
		}
	}
	assert_int_equal(total, 1);
	return moved;
}

enum roce_counter
rig_input(struct frame frame)
{
	return rig_input_mbuf(rig_mbuf(&frame));
}

bool
rig_next(struct frame *frame, uint64_t duration)
{
	uint64_t end = rig.now + duration, deadline;

	while ((deadline = atomic_load(roce_net_deadline(rig.net))) <= end) {
		struct rte_mbuf *mbuf;

		rig.now = RTE_MAX(rig.now, deadline);
		if (roce_net_output(rig.net, &mbuf, 1, rig.now) == 0)
			continue;
		rte_mbuf_sanity_check(mbuf, 1);
		frame->length = mbuf->pkt_len;
		memmove(frame->bytes, rte_pktmbuf_read(mbuf, 0, mbuf->pkt_len, frame->bytes),
			mbuf->pkt_len);
		rte_pktmbuf_free(mbuf);
		return true;
	}
	rig.now = end;
	return false;
}

unsigned int
rig_run(uint64_t duration)
{
	uint64_t end = rig.now + duration;
	unsigned int count = 0;
	struct frame frame;

	while (rig_next(&frame, end - rig.now))
		count++;
	return count;
}

void
rig_expect(struct frame expected, uint64_t duration)
{
	struct frame frame;

	assert_true(rig_next(&frame, duration));
	assert_int_equal(frame.length, RTE_MAX(expected.length, (uint32_t)MIN_FRAME));
	assert_memory_equal(frame.bytes, expected.bytes, frame.length);
}

void
rig_settle(void)
{
	rig_run(5 * RIG_SECOND);
	assert_int_equal(atomic_load(roce_net_deadline(rig.net)), ROCE_NEVER);
}
