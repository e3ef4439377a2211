/* SPDX-License-Identifier: BSD-3-Clause */

/* The virtual network's fabric, on which roce-netsim's figures rest. */

#include "support/eal.h"
#include "support/pair.h"
#include "support/prng.h"

#define PAYLOAD 1024
#define WIRE_BYTES 1106 /* of a SEND with that payload over IPv4 */
#define NS_PER_BYTE 8
#define ECT 2
#define CE 3

/* Node 0 is never polled, so what reaches it stays in its receive queue. */
static struct vnet *
open_fabric(struct vnet_conf conf)
{
	struct vnet *net;

	conf.fabric.rate_mbps = 1000;
	net = vnet_open(&conf);
	net->node[0].paused = true;
	vnet_run(net, VNET_MS);
	vnet_frames_free(&net->node[0].rx[0]);
	return net;
}

static struct packet
send_to_node_0(const struct vnet *net, uint8_t traffic_class)
{
	struct packet packet = { vnet_path(net, 1, 0), OP_SEND_ONLY, .length = PAYLOAD };

	packet.path.traffic_class = traffic_class;
	return packet;
}

TEST(a_port_serialises_and_drops_at_the_tail)
{
	struct vnet *net = open_fabric((struct vnet_conf){ .fabric.buffer = 10 * WIRE_BYTES });
	struct packet packet = send_to_node_0(net, ECT);
	const struct vnet_frame *frame;
	uint64_t due = net->now + net->conf.delay;

	for (int i = 0; i < 13; i++)
		vnet_inject_packet(net, &packet);
	assert_int_equal(vnet_backlog(net, 0), 10 * WIRE_BYTES);
	assert_int_equal(net->node[0].port.nb_dropped, 3);
	assert_int_equal(net->node[0].port.nb_marked, 0);
	TAILQ_FOREACH(frame, &net->node[0].rx[0], next) {
		due += WIRE_BYTES * NS_PER_BYTE;
		assert_int_equal(frame->due, due);
	}
	net->now += 4 * WIRE_BYTES * NS_PER_BYTE;
	assert_int_equal(vnet_backlog(net, 0), 6 * WIRE_BYTES);
	vnet_close(net);
}

/* Each marked frame must be what a sender would have built with CE in the first place. */
static void
check_marks(enum roce_net_type type, uint16_t vlan_id)
{
	struct vnet *net = open_fabric((struct vnet_conf){
		.net_type = type,
		.vlan_id = vlan_id,
		.fabric = { .ecn = true, .kmin = 1, .kmax = 2 },
	});

	for (unsigned int tos = 0; tos <= UINT8_MAX; tos++) {
		struct packet packet = send_to_node_0(net, tos);
		uint8_t expected[PACKET_MAX_FRAME];

		packet.path.hop_limit = prng_next(&net->random);
		vnet_inject_packet(net, &packet);
		if ((tos & CE) != 0 && type != ROCE_NET_V1)
			packet.path.traffic_class |= CE;
		assert_memory_equal(TAILQ_LAST(&net->node[0].rx[0], vnet_frames)->data, expected,
				    packet_build(&packet, expected));
	}
	vnet_close(net);
}

TEST(only_ecn_capable_frames_are_marked)
{
	for (enum roce_net_type type = ROCE_NET_IPV4; type <= ROCE_NET_V1; type++) {
		check_marks(type, 0);
		check_marks(type, 5);
	}
}

TEST(marks_follow_the_ramp)
{
	struct vnet *net = open_fabric((struct vnet_conf){
		.fabric = { .buffer = 2000 * WIRE_BYTES,
			    .ecn = true,
			    .kmin = 100 * WIRE_BYTES,
			    .kmax = 1100 * WIRE_BYTES,
			    .pmax = 40 },
	});
	struct packet packet = send_to_node_0(net, ECT);
	uint64_t marked[12];

	for (unsigned int hundred = 0; hundred < RTE_DIM(marked); hundred++) {
		for (int i = 0; i < 100; i++)
			vnet_inject_packet(net, &packet);
		marked[hundred] = net->node[0].port.nb_marked;
	}
	assert_int_equal(marked[0], 0);
	assert_in_range(marked[5], 25, 75);
	assert_in_range(marked[10], 150, 250);
	assert_int_equal(marked[11] - marked[10], 100);
	vnet_close(net);
}

TEST(a_sender_is_held_to_its_queue_and_the_line_rate)
{
	struct pair *p = pair_open(&(struct pair_conf){
		.type = ROCE_QPT_UC,
		.net.fabric = { .rate_mbps = 1000, .tx_queue = 5 },
	});
	uint64_t start = p->net->now, frame_time = WIRE_BYTES * NS_PER_BYTE;

	side_recv(&p->b, 0, 64 * PAYLOAD);
	side_post(&p->a, side_wr(&p->a, ROCE_WR_SEND, 0, 64 * PAYLOAD));
	vnet_step(p->net, 0);
	assert_int_equal(p->net->node[0].nic.nb_queued, 5);
	side_expect(&p->b, IBV_WC_SUCCESS);
	assert_memory_equal(p->a.buffer, p->b.buffer, 64 * PAYLOAD);
	/* The switch adds one frame's time, and the jitter up to one more. */
	assert_in_range(p->net->now - start - p->net->conf.delay, 65 * frame_time, 67 * frame_time);
	pair_close(p);
}

TEST(the_agenda_gives_its_earliest_slot)
{
	uint64_t random = 1, times[37];
	struct agenda agenda;

	agenda_init(&agenda, RTE_DIM(times));
	memset(times, 0xff, sizeof(times));
	for (int round = 0; round < 1000; round++) {
		unsigned int slot = prng_below(&random, RTE_DIM(times));
		uint64_t earliest = ROCE_NEVER;

		times[slot] = prng_chance(&random, 500) ? ROCE_NEVER : prng_below(&random, 100);
		agenda_set(&agenda, slot, times[slot]);
		assert_int_equal(agenda_time(&agenda, slot), times[slot]);
		for (slot = 0; slot < RTE_DIM(times); slot++)
			earliest = RTE_MIN(earliest, times[slot]);
		assert_int_equal(agenda_first_time(&agenda), earliest);
		if (earliest != ROCE_NEVER)
			assert_int_equal(times[agenda_first_slot(&agenda)], earliest);
	}
	agenda_fini(&agenda);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_port_serialises_and_drops_at_the_tail),
		cmocka_unit_test(only_ecn_capable_frames_are_marked),
		cmocka_unit_test(marks_follow_the_ramp),
		cmocka_unit_test(a_sender_is_held_to_its_queue_and_the_line_rate),
		cmocka_unit_test(the_agenda_gives_its_earliest_slot),
	};

	test_eal_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
