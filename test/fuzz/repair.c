/* SPDX-License-Identifier: BSD-3-Clause */
/* Spoiling frames, then repairing what would have them dropped at the door. */

#include <rte_ip.h>

#include "fuzz/fuzz.h"
#include "support/packet.h"
#include "wire/headers.h"

#define IPV4_SIZE 20
#define IPV6_SIZE 40
#define UDP_SIZE 8
#define CONTROL_HEADER_SIZE 4

/* What follows the IP header. */
struct body {
	uint8_t *start;
	size_t length;
	uint8_t protocol;
	uint32_t pseudo_sum;
};

static uint16_t
get16(const uint8_t *at)
{
	return at[0] << 8 | at[1];
}

static void
put16(uint8_t *at, uint16_t value)
{
	at[0] = value >> 8;
	at[1] = value;
}

static void
put_checksum(uint8_t *field, const uint8_t *bytes, size_t length, uint32_t sum)
{
	put16(field, 0);
	sum += rte_be_to_cpu_16(rte_raw_cksum(bytes, length));
	while (sum > UINT16_MAX)
		sum = (sum & UINT16_MAX) + (sum >> 16);
	put16(field, ~sum);
}

static struct body
repair_ipv4(uint8_t *ip, size_t room, unsigned int repairs)
{
	size_t header = RTE_MAX((ip[0] & 0xf) * 4, IPV4_SIZE), total;

	if (repairs & REPAIR_LENGTHS)
		put16(ip + 2, room);
	total = get16(ip + 2);
	if (header <= room && (repairs & REPAIR_CHECKSUMS))
		put_checksum(ip + 10, ip, header, 0);
	if (total < header || total > room)
		return (struct body){ 0 };
	return (struct body){ ip + header, total - header, ip[9], 0 };
}

static struct body
repair_ipv6(uint8_t *ip, size_t room, unsigned int repairs)
{
	struct body body = { .start = ip + IPV6_SIZE, .protocol = ip[6] };

	if (repairs & REPAIR_LENGTHS)
		put16(ip + 4, room - IPV6_SIZE);
	body.length = get16(ip + 4);
	if (body.length > room - IPV6_SIZE)
		return (struct body){ 0 };
	if (body.protocol == IPPROTO_HOPOPTS && body.length >= 2) {
		size_t options = RTE_MIN((body.start[1] + 1u) * 8, body.length);

		body = (struct body){ body.start + options, body.length - options, *body.start, 0 };
	}
	body.pseudo_sum = rte_be_to_cpu_16(rte_raw_cksum(ip + 8, 32)) + body.length + body.protocol;
	return body;
}

void
frame_repair(uint8_t *frame, size_t length, unsigned int repairs)
{
	size_t ip = RTE_ETHER_HDR_LEN;
	struct body body = { 0 };
	struct packet packet;
	uint16_t type;

	if (length < ip + IPV4_SIZE)
		return;
	if (get16(frame + ip - RTE_ETHER_TYPE_LEN) == RTE_ETHER_TYPE_VLAN)
		ip += RTE_VLAN_HLEN;
	type = get16(frame + ip - RTE_ETHER_TYPE_LEN);
	if (type == RTE_ETHER_TYPE_IPV4 && length >= ip + IPV4_SIZE)
		body = repair_ipv4(frame + ip, length - ip, repairs);
	if ((type == RTE_ETHER_TYPE_IPV6 || type == ROCE_ETHER_TYPE_V1) && length >= ip + IPV6_SIZE)
		body = repair_ipv6(frame + ip, length - ip, repairs);
	if (body.protocol == IPPROTO_UDP && body.length >= UDP_SIZE && (repairs & REPAIR_LENGTHS))
		put16(body.start + 4, body.length);
	if ((repairs & REPAIR_CHECKSUMS) == 0)
		return;
	if (packet_read(&packet, frame, length))
		packet_seal(frame);
	else if (body.protocol != IPPROTO_UDP && body.length >= CONTROL_HEADER_SIZE)
		put_checksum(body.start + 2, body.start, body.length, body.pseudo_sum);
}

size_t
frame_damage(uint8_t *frame, size_t length, size_t origin, const struct damage *damage)
{
	if (damage->growth > 0)
		memset(frame + length, 0, damage->growth);
	length = RTE_MAX((ssize_t)length + damage->growth, (ssize_t)1);
	for (size_t i = 0; i < RTE_DIM(damage->flips); i++)
		frame[(origin + damage->flips[i].at) % length] ^= damage->flips[i].bits;
	frame_repair(frame, length, ~damage->neglect);
	return length;
}
