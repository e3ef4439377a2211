/* SPDX-License-Identifier: BSD-3-Clause */
#include <string.h>
#include <zlib.h>

#include <rte_ip.h>

#include "support/packet.h"

#define UDP_PORT 4791
#define ETHER_TYPE_V1 0x8915
#define NEXT_HEADER_BTH 0x1b
#define UDP_SIZE 8
#define BTH_SIZE 12
#define ICRC_SIZE 4

/* One description of the headers serves both directions. */
struct cursor {
	uint8_t *at;
	bool writing;
};

static uint64_t
field(struct cursor *cursor, unsigned int bytes, uint64_t value)
{
	uint64_t found = 0;

	while (bytes-- > 0) {
		if (cursor->writing)
			*cursor->at = value >> 8 * bytes;
		found = found << 8 | *cursor->at++;
	}
	return found;
}

#define FIELD(cursor, bytes, member) ((member) = field(cursor, bytes, member))

static void
array(struct cursor *cursor, uint8_t *bytes, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		FIELD(cursor, 1, bytes[i]);
}

/* Bytes from the start of the network header to the BTH. */
static size_t
network_size(enum roce_net_type type)
{
	return (type == ROCE_NET_IPV4 ? 20 : 40) + (type == ROCE_NET_V1 ? 0 : UDP_SIZE);
}

static bool
ethernet(struct cursor *c, struct packet_path *path)
{
	static const uint16_t types[] = { RTE_ETHER_TYPE_IPV4, RTE_ETHER_TYPE_IPV6, ETHER_TYPE_V1 };
	uint16_t type;

	array(c, path->dest_mac.addr_bytes, RTE_ETHER_ADDR_LEN);
	array(c, path->source_mac.addr_bytes, RTE_ETHER_ADDR_LEN);
	type = field(c, 2, path->has_vlan ? RTE_ETHER_TYPE_VLAN : types[path->net_type]);
	path->has_vlan = type == RTE_ETHER_TYPE_VLAN;
	if (path->has_vlan) {
		FIELD(c, 2, path->vlan_tci);
		type = field(c, 2, types[path->net_type]);
	}
	for (unsigned int i = 0; i < RTE_DIM(types); i++) {
		if (types[i] == type) {
			path->net_type = i;
			return true;
		}
	}
	return false;
}

/* `size` counts from the BTH through the ICRC. */
static bool
network(struct cursor *c, struct packet_path *path, size_t *size)
{
	size_t udp = path->net_type == ROCE_NET_V1 ? 0 : UDP_SIZE;
	uint8_t expected = udp ? IPPROTO_UDP : NEXT_HEADER_BTH, protocol;

	if (path->net_type == ROCE_NET_IPV4) {
		field(c, 1, RTE_IPV4_VHL_DEF);
		FIELD(c, 1, path->traffic_class);
		*size = field(c, 2, *size + udp + 20) - udp - 20;
		field(c, 4, RTE_IPV4_HDR_DF_FLAG);
		FIELD(c, 1, path->hop_limit);
		protocol = field(c, 1, expected);
		field(c, 2, 0);
		memset(path->source.raw + 10, 0xff, 2);
		memset(path->dest.raw + 10, 0xff, 2);
		array(c, path->source.raw + 12, 4);
		array(c, path->dest.raw + 12, 4);
	} else {
		uint32_t word =
			field(c, 4, 6u << 28 | path->traffic_class << 20 | path->flow_label);

		path->traffic_class = word >> 20;
		path->flow_label = word & 0xfffff;
		*size = field(c, 2, *size + udp) - udp;
		protocol = field(c, 1, expected);
		FIELD(c, 1, path->hop_limit);
		array(c, path->source.raw, 16);
		array(c, path->dest.raw, 16);
	}
	if (udp) {
		FIELD(c, 2, path->source_port);
		if (field(c, 2, UDP_PORT) != UDP_PORT || field(c, 2, *size + udp) != *size + udp)
			return false;
		field(c, 2, 0);
	}
	return protocol == expected;
}

#define OP(name) (UINT32_C(1) << OP_##name)

static void
extensions(struct cursor *c, struct packet *p)
{
	uint32_t op = p->opcode == OP_CNP ? 0 : UINT32_C(1) << (p->opcode & 0x1f);

	if (p->opcode >= OP_PROBE && p->opcode <= OP_WISH) {
		FIELD(c, 4, p->magic);
		FIELD(c, 4, p->notice_flags);
		FIELD(c, 4, p->end_psn);
		FIELD(c, 4, p->answered_psn);
	}
	if ((p->opcode & 0xe0) == OP_UD) {
		FIELD(c, 4, p->qkey);
		FIELD(c, 4, p->source_qp);
	}
	if (op & (OP(WRITE_FIRST) | OP(WRITE_ONLY) | OP(WRITE_ONLY_IMM) | OP(READ))) {
		FIELD(c, 8, p->addr);
		FIELD(c, 4, p->rkey);
		FIELD(c, 4, p->dma_length);
	}
	if (op & (OP(CMP_SWAP) | OP(FETCH_ADD))) {
		FIELD(c, 8, p->addr);
		FIELD(c, 4, p->rkey);
		FIELD(c, 8, p->swap_add);
		FIELD(c, 8, p->compare);
	}
	if (op & (OP(RESPONSE_FIRST) | OP(RESPONSE_LAST) | OP(RESPONSE_ONLY) | OP(ACK) |
		  OP(ATOMIC_ACK))) {
		FIELD(c, 1, p->syndrome);
		FIELD(c, 3, p->msn);
	}
	if (op & OP(ATOMIC_ACK))
		FIELD(c, 8, p->original);
	if (op & (OP(SEND_LAST_IMM) | OP(SEND_ONLY_IMM) | OP(WRITE_LAST_IMM) | OP(WRITE_ONLY_IMM) |
		  OP(SEND_LAST_INV) | OP(SEND_ONLY_INV)))
		FIELD(c, 4, p->immediate);
}

/* Returns the pad count. */
static unsigned int
transport(struct cursor *c, struct packet *p)
{
	uint8_t flags, ack;

	FIELD(c, 1, p->opcode);
	flags = field(c, 1,
		      p->solicited << 7 | p->mig_req << 6 | (-p->length & 3) << 4 | p->version);
	p->solicited = flags & 0x80;
	p->mig_req = flags & 0x40;
	p->version = flags & 0x0f;
	FIELD(c, 2, p->pkey);
	FIELD(c, 1, p->congestion);
	FIELD(c, 3, p->dest_qp);
	ack = field(c, 1, p->ack_req << 7 | p->reserved);
	p->ack_req = ack & 0x80;
	p->reserved = ack & 0x7f;
	FIELD(c, 3, p->psn);
	extensions(c, p);
	return flags >> 4 & 3;
}

static rte_le32_t
icrc(enum roce_net_type type, const uint8_t *ip, size_t size)
{
	size_t headers = network_size(type) + BTH_SIZE;
	uint8_t masked[8 + 40 + UDP_SIZE + BTH_SIZE];
	uint8_t *copy = masked + 8, *bth = copy + network_size(type);

	memset(masked, 0xff, 8);
	memcpy(copy, ip, headers);
	if (type == ROCE_NET_IPV4) {
		copy[1] = copy[8] = copy[10] = copy[11] = 0xff;
	} else {
		copy[0] |= 0x0f;
		copy[1] = copy[2] = copy[3] = copy[7] = 0xff;
	}
	if (type != ROCE_NET_V1)
		bth[-2] = bth[-1] = 0xff;
	bth[4] = 0xff;
	return rte_cpu_to_le_32(
		crc32(crc32(0, masked, 8 + headers), ip + headers, size - BTH_SIZE - ICRC_SIZE));
}

void
packet_seal(uint8_t *frame)
{
	struct cursor c = { .at = frame };
	struct packet_path path = { 0 };
	size_t size = 0;
	rte_le32_t crc;
	uint8_t *ip;

	ethernet(&c, &path);
	ip = c.at;
	network(&c, &path, &size);
	if (path.net_type == ROCE_NET_IPV4) {
		uint16_t sum;

		ip[10] = ip[11] = 0;
		sum = ~rte_raw_cksum(ip, 20);
		memcpy(ip + 10, &sum, sizeof(sum));
	}
	crc = icrc(path.net_type, ip, size);
	memcpy(ip + network_size(path.net_type) + size - ICRC_SIZE, &crc, ICRC_SIZE);
}

size_t
packet_build(const struct packet *packet, uint8_t *frame)
{
	struct cursor c = { .at = frame, .writing = true }, ip;
	struct packet p = *packet;
	unsigned int pad;
	uint8_t *bth;
	size_t size;

	ethernet(&c, &p.path);
	ip = c;
	bth = c.at += network_size(p.path.net_type);
	pad = transport(&c, &p);
	memset(c.at, 0, p.length + pad);
	if (p.payload != NULL)
		memcpy(c.at, p.payload, p.length);
	size = c.at - bth + p.length + pad + ICRC_SIZE;
	network(&ip, &p.path, &size);
	packet_seal(frame);
	return bth - frame + size;
}

bool
packet_read(struct packet *p, const uint8_t *frame, size_t length)
{
	/* The headers are read from a copy, so that a short frame cannot be overrun. */
	uint8_t head[128] = { 0 };
	struct cursor c = { .at = head };
	size_t ip, bth, payload, end, size = 0;
	unsigned int pad;
	rte_le32_t crc;

	memcpy(head, frame, RTE_MIN(length, sizeof(head)));
	memset(p, 0, sizeof(*p));
	if (!ethernet(&c, &p->path))
		return false;
	ip = c.at - head;
	if (!network(&c, &p->path, &size) || size > length)
		return false;
	bth = c.at - head;
	pad = transport(&c, p);
	payload = c.at - head;
	end = bth + size;
	if (end > length || payload + pad + ICRC_SIZE > end)
		return false;
	p->payload = frame + payload;
	p->length = end - ICRC_SIZE - pad - payload;
	crc = icrc(p->path.net_type, frame + ip, size);
	p->intact = memcmp(frame + end - ICRC_SIZE, &crc, ICRC_SIZE) == 0 &&
		    memcmp(frame + payload + p->length, "\0\0\0", pad) == 0;
	return true;
}
