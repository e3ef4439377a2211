/* SPDX-License-Identifier: BSD-3-Clause */
#include "wire/describe.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "wire/gid.h"
#include "wire/icrc.h"
#include "wire/parse.h"

static __rte_format_printf(2, 3) void append(char *text, const char *format, ...)
{
	size_t used = strlen(text);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text + used, ROCE_DESCRIPTION_SIZE - used, format, arguments);
	va_end(arguments);
}

void
roce_packet_gids(const struct roce_packet *packet, union ibv_gid *source,
		 union ibv_gid *destination)
{
	const uint8_t *net = packet->net;

	if (packet->net_type == ROCE_NET_IPV4) {
		*source = roce_gid_from_ipv4(net + offsetof(struct rte_ipv4_hdr, src_addr));
		*destination = roce_gid_from_ipv4(net + offsetof(struct rte_ipv4_hdr, dst_addr));
	} else {
		memcpy(source, net + offsetof(struct rte_ipv6_hdr, src_addr), sizeof(*source));
		memcpy(destination, net + offsetof(struct rte_ipv6_hdr, dst_addr),
		       sizeof(*destination));
	}
}

static void
append_gid(char *text, const char *before, const union ibv_gid *gid)
{
	const bool ipv4 = roce_gid_is_ipv4(gid);
	char address[INET6_ADDRSTRLEN];

	append(text, "%s%s", before,
	       inet_ntop(ipv4 ? AF_INET : AF_INET6, gid->raw + (ipv4 ? ROCE_GID_IPV4_OFFSET : 0),
			 address, sizeof(address)));
}

static void
append_path(char *text, const struct roce_packet *packet)
{
	union ibv_gid source, destination;

	roce_packet_gids(packet, &source, &destination);
	append_gid(text, "", &source);
	append_gid(text, " > ", &destination);
	if (packet->net_type == ROCE_NET_V1)
		append(text, " v1");
	if (packet->vlan & ROCE_TAGGED)
		append(text, " vlan %u", packet->vlan & ROCE_VLAN_ID_MASK);
}

static void
append_aeth(char *text, const struct roce_aeth *aeth)
{
	static const char *const naks[] = { "sequence error", "invalid request", "access error",
					    "operational error" };
	const uint32_t word = rte_be_to_cpu_32(aeth->syndrome_msn);
	const unsigned int class = word >> 24 & ROCE_SYNDROME_CLASS, code = word >> 24 & 0x1f;

	if (class == 0)
		append(text, " ACK");
	else if (class == ROCE_SYNDROME_RNR)
		append(text, " RNR NAK timer %u", code);
	else if (class == ROCE_SYNDROME_SEQUENCE && code < RTE_DIM(naks))
		append(text, " NAK (%s)", naks[code]);
	else
		append(text, " syndrome 0x%02x", word >> 24);
	append(text, " msn %u", word & ROCE_24_BITS);
}

static void
append_atomic(char *text, const struct roce_atomic_eth *atomic, uint8_t opcode)
{
	append(text, " addr 0x%" PRIx64 " rkey 0x%x", rte_be_to_cpu_64(atomic->address),
	       rte_be_to_cpu_32(atomic->rkey));
	if (opcode == ROCE_OP_CMP_SWAP)
		append(text, " compare 0x%" PRIx64, rte_be_to_cpu_64(atomic->compare));
	append(text, " %s 0x%" PRIx64, opcode == ROCE_OP_CMP_SWAP ? "swap" : "add",
	       rte_be_to_cpu_64(atomic->swap_add));
}

static void
append_extensions(char *text, const struct roce_packet *packet)
{
	const void *ext = packet->bth + 1;
	const struct roce_deth *deth = ext;
	const struct roce_reth *reth = ext;
	const struct roce_atomic_ack *atomic_ack = ext;
	rte_be32_t last;

	if (packet->flags & ROCE_F_DETH)
		append(text, " qkey 0x%x from qp 0x%x", rte_be_to_cpu_32(deth->qkey),
		       rte_be_to_cpu_32(deth->source_qp) & ROCE_24_BITS);
	if (packet->flags & ROCE_F_RETH)
		append(text, " addr 0x%" PRIx64 " rkey 0x%x length %u",
		       rte_be_to_cpu_64(reth->address), rte_be_to_cpu_32(reth->rkey),
		       rte_be_to_cpu_32(reth->length));
	if (packet->flags & ROCE_F_ATOMIC)
		append_atomic(text, ext, packet->bth->opcode);
	if (packet->flags & ROCE_F_AETH)
		append_aeth(text, ext);
	if (packet->flags & ROCE_F_ATOMIC_ACK)
		append(text, " original 0x%" PRIx64, rte_be_to_cpu_64(atomic_ack->original));
	if (packet->flags & (ROCE_F_IMM | ROCE_F_IETH)) {
		memcpy(&last, packet->payload - sizeof(last), sizeof(last));
		append(text, " %s 0x%x", packet->flags & ROCE_F_IMM ? "imm" : "invalidate",
		       rte_be_to_cpu_32(last));
	}
}

char *
roce_describe(const struct roce_packet *packet, char text[ROCE_DESCRIPTION_SIZE])
{
	const struct roce_bth *bth = packet->bth;
	const uint32_t psn = rte_be_to_cpu_32(bth->psn);

	text[0] = '\0';
	append_path(text, packet);
	append(text, " %s qp 0x%x psn %u", roce_opcode_name(bth->opcode),
	       rte_be_to_cpu_32(bth->dest_qp) & ROCE_24_BITS, psn & ROCE_24_BITS);
	if (psn & ROCE_BTH_ACK_REQ)
		append(text, " ackreq");
	if (bth->flags & ROCE_BTH_SOLICITED)
		append(text, " solicited");
	append_extensions(text, packet);
	if (packet->flags & ROCE_F_PAYLOAD)
		append(text, " payload %u", packet->length);
	return text;
}

enum roce_verdict
roce_diagnose(const uint8_t *frame, uint32_t length, struct roce_packet *packet,
	      char fault[ROCE_DESCRIPTION_SIZE])
{
	const char *why = "";
	enum roce_verdict verdict = roce_parse_explained(frame, length, packet, &why);

	snprintf(fault, ROCE_DESCRIPTION_SIZE, "%s", why);
	if (verdict == ROCE_FRAME_OPCODE)
		append(fault, " 0x%02x", packet->bth->opcode);
	/* Byte by byte as they lie in the frame, which is how Wireshark shows them. */
	if (verdict == ROCE_FRAME_OK && roce_icrc_found(packet) != roce_icrc_expected(packet))
		append(fault, "wrong ICRC: found 0x%08x, expected 0x%08x",
		       rte_bswap32(roce_icrc_found(packet)),
		       rte_bswap32(roce_icrc_expected(packet)));
	return verdict;
}
