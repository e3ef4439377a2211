/* SPDX-License-Identifier: BSD-3-Clause */

/* Which frames reach a QP at all. The rest are counted and get no answer. */

#include "scene.h"

static struct packet
good_write(void)
{
	return rdma_request(OP_WRITE_ONLY, 0, 0, 64);
}

static void
expect_admitted(struct packet packet)
{
	inject(packet);
	expect_ack(packet.psn);
	assert_memory_equal(a->buffer, b->buffer, packet.length);
}

TEST(unknown_and_foreign_opcodes)
{
	static const uint8_t opcodes[] = {
		0x15,
		0x18,
		0x1f,
		OP_UC + OP_SEND_ONLY,
		OP_UC + OP_READ,
		0x44,
		OP_UD + OP_SEND_ONLY,
		OP_UD + OP_SEND_FIRST,
		0x80,
		0xa4,
		0xff,
	};

	SCRIPT();
	for (unsigned int i = 0; i < RTE_DIM(opcodes); i++)
		expect_drop(request(opcodes[i], 0, 0, 64), b, RX_DROP_OPCODE);
	expect_admitted(good_write());
}

TEST(wrong_version)
{
	struct packet packet;

	SCRIPT();
	packet = good_write();
	packet.version = 1;
	expect_drop(packet, b, RX_DROP_MALFORMED);
}

TEST(too_short_for_its_headers)
{
	uint8_t frame[PACKET_MAX_FRAME];
	struct packet packet;
	size_t length;

	SCRIPT();
	packet = request(OP_SEND_ONLY, 0, 0, 8);
	length = packet_build(&packet, frame);
	frame[length - 4 - 8 - 12] = OP_WRITE_ONLY;
	packet_seal(frame);
	vnet_inject(net, frame, length);
	expect_silence();
	assert_int_equal(side_counter(b, RX_DROP_TRUNCATED) + side_counter(b, RX_DROP_MALFORMED),
			 1);
}

TEST(no_such_qp)
{
	SCRIPT();
	for (int bit = -1; bit < 24; bit++) {
		struct packet packet = good_write();

		packet.dest_qp = bit < 0 ? 0 : packet.dest_qp ^ 1u << bit;
		expect_drop(packet, b, RX_DROP_NO_QP);
	}
}

/* Flips each bit in turn, from the network header on: only the masked fields may change. */
TEST(icrc_covers_all_but_the_variant_fields)
{
	static const unsigned int variant_bits[] = {
		[ROCE_NET_IPV4] = 8 + 8 + 16 + 16 + 8,
		[ROCE_NET_IPV6] = 8 + 20 + 8 + 16 + 8,
		[ROCE_NET_V1] = 8 + 20 + 8 + 8,
	};

	for (unsigned int type = 0; type < RTE_DIM(variant_bits); type++) {
		uint8_t frame[PACKET_MAX_FRAME];
		unsigned int nb_variant = 0;
		struct packet packet, seen;
		size_t length;

		SCRIPT(.net.net_type = type);
		packet = rdma_request(OP_WRITE_ONLY, 0, 0, 12);
		length = packet_build(&packet, frame);
		for (size_t bit = RTE_ETHER_HDR_LEN * 8; bit < length * 8; bit++) {
			frame[bit / 8] ^= 1 << bit % 8;
			if (packet_read(&seen, frame, length) && seen.intact)
				nb_variant++;
			else
				vnet_inject(net, frame, length);
			frame[bit / 8] ^= 1 << bit % 8;
		}
		expect_silence();
		assert_int_equal(nb_variant, variant_bits[type]);
		assert_memory_not_equal(a->buffer, b->buffer, 12);
		assert_true(side_counter(b, RX_DROP_ICRC) >= (16 + 12 + 4) * 8);

		packet.path.traffic_class = 0xfe; /* not CE, which is answered */
		packet.path.hop_limit = 1;
		packet.path.flow_label = 0xabcde;
		packet.congestion = 0xff;
		expect_admitted(packet);
	}
}

TEST(reserved_bits_migration_and_source_port_are_ignored)
{
	struct packet packet;

	SCRIPT();
	packet = good_write();
	packet.reserved = 0x7f;
	packet.mig_req = true;
	packet.path.source_port = 7;
	expect_admitted(packet);
}

TEST(requests_need_rtr_and_responses_rts)
{
	CREATE();
	net->hook = vnet_hold_roce;
	expect_drop(good_write(), b, RX_DROP_QP_STATE);
	side_connect(b, IBV_QPS_INIT);
	expect_drop(good_write(), b, RX_DROP_QP_STATE);
	side_connect(b, IBV_QPS_RTR);
	expect_drop(side_packet(a, OP_ACK, 0), b, RX_DROP_QP_STATE);
	expect_admitted(good_write());
	assert_int_equal(count_events(b, IBV_EVENT_COMM_EST), 1);
	side_set_state(b, IBV_QPS_ERR);
	expect_drop(rdma_request(OP_WRITE_ONLY, 1, 64, 64), b, RX_DROP_QP_STATE);
}

TEST(connected_qps_hear_only_their_path)
{
	for (enum roce_net_type type = ROCE_NET_IPV4; type <= ROCE_NET_V1; type++) {
		for (int service = 0; service <= OP_UC; service += OP_UC) {
			struct roce_gid_attr second = vnet_gid(9, type, 0);
			struct packet packet;

			SCRIPT(.net.net_type = type, .type = service ? ROCE_QPT_UC : ROCE_QPT_RC);
			assert_int_equal(roce_gid_add(b->dev, &second), 1);
			packet = rdma_request(service + OP_WRITE_ONLY, 0, 0, 64);
			packet.path = vnet_path(net, 5, b->node);
			expect_drop(packet, b, RX_DROP_WRONG_PEER);
			packet.path = vnet_path(net, a->node, b->node);
			packet.path.dest = second.gid;
			expect_drop(packet, b, RX_DROP_WRONG_PEER);
			packet.path = vnet_path(net, a->node, b->node);
			packet.path.has_vlan = true;
			packet.path.vlan_tci = 5;
			expect_drop(packet, b, RX_DROP_WRONG_PEER);
		}
	}
}

TEST(partition_key)
{
	static const uint16_t wrong[] = { 0, 0x8000, 0xfffe, 0x7ffe };
	struct ibv_port_attr port;
	struct packet packet;

	SCRIPT();
	packet = good_write();
	for (unsigned int i = 0; i < RTE_DIM(wrong); i++) {
		packet.pkey = wrong[i];
		expect_drop(packet, b, RX_DROP_PKEY);
	}
	roce_port_query(b->dev, &port);
	assert_int_equal(port.bad_pkey_cntr, RTE_DIM(wrong));
	packet.pkey = 0x7fff; /* a limited member, and we are a full one */
	expect_admitted(packet);
}

TEST(congestion_notification)
{
	struct packet packet;

	SCRIPT();
	packet = side_packet(a, OP_CNP, 0);
	packet.congestion = 0x40;
	packet.path.traffic_class = 48 << 2;
	packet.length = 16;
	expect_drop(packet, b, RX_CNP);
	packet.path = vnet_path(net, 5, b->node);
	expect_drop(packet, b, RX_DROP_WRONG_PEER);
	expect_admitted(good_write());
}

TEST(psn_order_is_signed_in_24_bits)
{
	SCRIPT(.psn = 5);
	inject(rdma_request(OP_WRITE_ONLY, 5 + 0x800000, 0, 64));
	expect_ack(4);
	inject(rdma_request(OP_WRITE_ONLY, 5 + 0x7fffff, 0, 64));
	expect_nak(SYNDROME_SEQUENCE, 5);
	assert_memory_not_equal(a->buffer, b->buffer, 64);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE(unknown_and_foreign_opcodes),
		SCENE(wrong_version),
		SCENE(too_short_for_its_headers),
		SCENE(no_such_qp),
		SCENE(icrc_covers_all_but_the_variant_fields),
		SCENE(reserved_bits_migration_and_source_port_are_ignored),
		SCENE(requests_need_rtr_and_responses_rts),
		SCENE(connected_qps_hear_only_their_path),
		SCENE(partition_key),
		SCENE(congestion_notification),
		SCENE(psn_order_is_signed_in_24_bits),
	};

	return cmocka_run_group_tests(tests, scene_setup, NULL);
}
