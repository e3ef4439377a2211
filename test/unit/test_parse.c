/* SPDX-License-Identifier: BSD-3-Clause */

/* The parser, the opcode table and the descriptions, on frames from support/packet.c. */

#include <stdlib.h>

#include "support/check.h"
#include "support/packet.h"
#include "support/prng.h"
#include "wire/describe.h"
#include "wire/icrc.h"
#include "wire/parse.h"

static uint8_t frame[PACKET_MAX_FRAME];
static char text[ROCE_DESCRIPTION_SIZE];

static struct packet
example(enum roce_net_type type, uint8_t opcode, uint32_t length)
{
	struct packet packet = { .opcode = opcode, .length = length, .dest_qp = 0x11, .psn = 7 };
	const union ibv_gid ipv4 = { .raw = { [10] = 0xff, 0xff, 192, 0, 2, 1 } };
	const union ibv_gid ipv6 = { .raw = { 0x20, 0x01, 0x0d, 0xb8, [15] = 1 } };

	if (opcode == OP_CNP) /* the reference takes its reserved bytes for a payload */
		packet.length = 16;
	packet.path.net_type = type;
	packet.path.source = packet.path.dest = type == ROCE_NET_IPV4 ? ipv4 : ipv6;
	packet.path.dest.raw[15] = 2;
	return packet;
}

/* On the heap and exactly as long as it is, so that ASan sees a read past its end. */
static enum roce_verdict
diagnose(size_t length)
{
	uint8_t *exact = memcpy(malloc(length), frame, length);
	struct roce_packet packet;
	enum roce_verdict verdict = roce_diagnose(exact, length, &packet, text);

	if (verdict == ROCE_FRAME_OK) {
		char line[ROCE_DESCRIPTION_SIZE];

		assert_true(packet.payload + packet.length + ROCE_ICRC_SIZE <= exact + length);
		assert_int_equal(roce_icrc_kernel(0)->check(&packet, &(struct roce_copy){ 0 }),
				 text[0] == '\0');
		assert_in_range(strlen(roce_describe(&packet, line)), 1, sizeof(line) - 2);
	}
	free(exact);
	return verdict;
}

static void
expect_parsed(const struct packet *sent, size_t trailer)
{
	const size_t length = packet_build(sent, frame);
	struct roce_packet packet = { 0 };
	struct packet reference;

	assert_true(packet_read(&reference, frame, length));
	assert_int_equal(roce_parse(frame, length + trailer, &packet), ROCE_FRAME_OK);
	assert_ptr_equal(packet.frame, frame);
	assert_ptr_equal(packet.net, frame + (sent->path.has_vlan ? 18 : 14));
	assert_int_equal(packet.bth->opcode, sent->opcode);
	assert_ptr_equal(packet.payload + packet.length,
			 (const uint8_t *)reference.payload + sent->length);
	assert_int_equal(packet.length, sent->opcode == OP_CNP ? 0 : sent->length);
	assert_ptr_equal((const uint8_t *)(packet.bth + 1) + packet.covered, frame + length - 4);
	assert_int_equal(packet.vlan, sent->path.has_vlan ? ROCE_TAGGED | sent->path.vlan_tci : 0);
	assert_int_equal(packet.net_type, sent->path.net_type);
}

TEST(every_opcode_parses_on_every_kind_of_path)
{
	static const uint32_t lengths[] = { 0, 1, 2, 3, 4, 4095, 4096 };
	unsigned int known = 0;

	for (unsigned int opcode = 0; opcode < 256; opcode++) {
		const uint16_t flags = roce_opcodes[opcode].flags;

		assert_int_equal(roce_opcode_name(opcode) != NULL, flags != 0);
		known += flags != 0;
		for (size_t i = 0; flags != 0 && i < 6 * RTE_DIM(lengths); i++) {
			struct packet sent =
				example(i % 3, opcode, flags & ROCE_F_PAYLOAD ? lengths[i / 6] : 0);

			sent.path.has_vlan = i % 2;
			sent.path.vlan_tci = i / 6 * 0x2001;
			expect_parsed(&sent, 0);
			expect_parsed(&sent, 6); /* Ethernet padding and an FCS */
		}
	}
	assert_int_equal(known, 23 + 12 + 2 + 1 + 3); /* RC, UC, UD, the CNP and recovery */
}

TEST(each_fault_is_named)
{
	/* A SEND Only of 8 bytes, with one byte replaced. Offsets count from the network header. */
	static const struct {
		enum roce_net_type type;
		int offset;
		uint8_t value;
		enum roce_verdict verdict;
		const char *why;
	} cases[] = {
		{ ROCE_NET_IPV4, -1, 0x06, ROCE_FRAME_OTHER, "" },
		{ ROCE_NET_IPV4, 9, IPPROTO_TCP, ROCE_FRAME_OTHER, "" },
		{ ROCE_NET_IPV4, 23, 0, ROCE_FRAME_OTHER, "" },
		{ ROCE_NET_IPV4, 7, 1, ROCE_FRAME_OTHER, "" },
		{ ROCE_NET_IPV4, 0, 0x4f, ROCE_FRAME_OTHER, "" },
		{ ROCE_NET_IPV4, 0, 0x55, ROCE_FRAME_MALFORMED, "wrong version" },
		{ ROCE_NET_IPV4, 6, 0x20, ROCE_FRAME_MALFORMED, "fragment" },
		{ ROCE_NET_IPV4, 10, 0, ROCE_FRAME_MALFORMED, "header checksum" },
		{ ROCE_NET_IPV4, 3, 53, ROCE_FRAME_TRUNCATED, "IPv4 length" },
		{ ROCE_NET_IPV4, 3, 19, ROCE_FRAME_MALFORMED, "less than the header" },
		{ ROCE_NET_IPV4, 3, 27, ROCE_FRAME_MALFORMED, "no room for a UDP header" },
		{ ROCE_NET_IPV4, 25, 28, ROCE_FRAME_MALFORMED, "UDP length" },
		{ ROCE_NET_IPV4, 28, 0x15, ROCE_FRAME_OPCODE, "unknown opcode 0x15" },
		{ ROCE_NET_IPV4, 28, OP_WRITE_ONLY, ROCE_FRAME_TRUNCATED, "opcode's headers" },
		{ ROCE_NET_IPV4, 28, OP_ACK, ROCE_FRAME_MALFORMED, "takes none" },
		{ ROCE_NET_IPV4, 29, 1, ROCE_FRAME_MALFORMED, "BTH version" },
		{ ROCE_NET_IPV4, 40, 1, ROCE_FRAME_OK, "wrong ICRC: found 0x" },
		{ ROCE_NET_IPV6, 6, IPPROTO_ICMPV6, ROCE_FRAME_OTHER, "" },
		{ ROCE_NET_IPV6, 0, 0x40, ROCE_FRAME_MALFORMED, "not 6" },
		{ ROCE_NET_IPV6, 4, 1, ROCE_FRAME_TRUNCATED, "IPv6 length" },
		{ ROCE_NET_V1, 4, 1, ROCE_FRAME_TRUNCATED, "GRH length" },
		{ ROCE_NET_V1, 5, 15, ROCE_FRAME_TRUNCATED, "a BTH and an ICRC" },
		{ ROCE_NET_V1, 5, 23, ROCE_FRAME_MALFORMED, "multiple of 4" },
		{ ROCE_NET_V1, 6, IPPROTO_UDP, ROCE_FRAME_MALFORMED, "next header" },
	};
	struct rte_ipv4_hdr *ip = (void *)(frame + RTE_ETHER_HDR_LEN);

	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		struct packet sent = example(cases[i].type, OP_SEND_ONLY, 8);
		size_t length = packet_build(&sent, frame);

		frame[RTE_ETHER_HDR_LEN + cases[i].offset] = cases[i].value;
		if (cases[i].type == ROCE_NET_IPV4 && cases[i].offset != 10) {
			ip->hdr_checksum = 0;
			ip->hdr_checksum = rte_ipv4_cksum(ip);
		}
		if (diagnose(length) != cases[i].verdict || strstr(text, cases[i].why) == NULL)
			fail_msg("case %zu gave \"%s\"", i, text);
	}
}

TEST(the_payload_and_its_pad_are_bounded)
{
	struct packet sent = example(ROCE_NET_IPV4, OP_SEND_ONLY, 4097);
	size_t length;

	assert_int_equal(diagnose(packet_build(&sent, frame)), ROCE_FRAME_MALFORMED);
	sent.length = 0;
	length = packet_build(&sent, frame);
	frame[43] |= 1 << ROCE_BTH_PAD_SHIFT;
	assert_int_equal(diagnose(length), ROCE_FRAME_TRUNCATED);
}

TEST(cut_or_damaged_frames_are_never_read_past_their_end)
{
	uint64_t seed = 1;

	for (int i = 0; i < 6; i++) {
		struct packet sent = example(i % 3, OP_WRITE_ONLY_IMM, 21);
		size_t length;

		sent.path.has_vlan = i % 2;
		length = packet_build(&sent, frame);
		for (size_t cut = 1; cut < length; cut++)
			assert_in_range(diagnose(cut), ROCE_FRAME_OTHER, ROCE_FRAME_TRUNCATED);
		for (int round = 0; round < 5000; round++) {
			packet_build(&sent, frame);
			frame[prng_below(&seed, length)] = prng_next(&seed);
			frame[prng_below(&seed, length)] = prng_next(&seed);
			diagnose(length - prng_below(&seed, 2) * prng_below(&seed, length));
		}
	}
}

static const char *
describe(enum roce_net_type type, uint8_t opcode, uint8_t syndrome)
{
	struct packet sent = example(type, opcode, 0);
	struct roce_packet packet;

	sent.path.has_vlan = sent.ack_req = sent.solicited = type == ROCE_NET_V1;
	sent.path.vlan_tci = 0x6064;
	sent.addr = 0x123456789a;
	sent.rkey = sent.qkey = 0xbeef;
	sent.dma_length = sent.msn = sent.source_qp = 3;
	sent.immediate = sent.swap_add = sent.original = 0x102;
	sent.compare = 9;
	sent.syndrome = syndrome;
	assert_int_equal(roce_parse(frame, packet_build(&sent, frame), &packet), ROCE_FRAME_OK);
	return roce_describe(&packet, text);
}

TEST(descriptions_show_each_header)
{
	static const struct {
		uint8_t opcode, syndrome;
		const char *text;
	} cases[] = {
		{ OP_UD | OP_SEND_ONLY, 0, "UD SEND Only qp 0x11 psn 7 qkey 0xbeef from qp 0x3 " },
		{ OP_SEND_LAST_INV, 0, " invalidate 0x102 payload 0" },
		{ OP_CMP_SWAP, 0, " addr 0x123456789a rkey 0xbeef compare 0x9 swap 0x102" },
		{ OP_FETCH_ADD, 0, " rkey 0xbeef add 0x102" },
		{ OP_ATOMIC_ACK, SYNDROME_ACK, " ACK msn 3 original 0x102" },
		{ OP_ACK, SYNDROME_RNR + 14, " RNR NAK timer 14 msn 3" },
		{ OP_ACK, SYNDROME_ACCESS, " NAK (access error) msn 3" },
		{ OP_ACK, 0x7f, " syndrome 0x7f msn 3" },
		{ OP_CNP, 0, "192.0.2.1 > 192.0.2.2 CNP qp 0x11 psn 7" },
	};

	for (size_t i = 0; i < RTE_DIM(cases); i++)
		if (!strstr(describe(ROCE_NET_IPV4, cases[i].opcode, cases[i].syndrome),
			    cases[i].text))
			fail_msg("case %zu gave \"%s\"", i, text);
	assert_string_equal(describe(ROCE_NET_V1, OP_UC | OP_WRITE_ONLY_IMM, 0),
			    "2001:db8::1 > 2001:db8::2 v1 vlan 100 UC WRITE Only with Immediate "
			    "qp 0x11 psn 7 ackreq solicited addr 0x123456789a rkey 0xbeef length 3 "
			    "imm 0x102 payload 0");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_opcode_parses_on_every_kind_of_path),
		cmocka_unit_test(each_fault_is_named),
		cmocka_unit_test(the_payload_and_its_pad_are_bounded),
		cmocka_unit_test(cut_or_damaged_frames_are_never_read_past_their_end),
		cmocka_unit_test(descriptions_show_each_header),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
