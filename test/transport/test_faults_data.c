/* SPDX-License-Identifier: BSD-3-Clause */

/* Faults that other RDMA stacks have shipped: sizes, addresses and ordering. */

#include <sys/mman.h>
#include <unistd.h>

#include "queue/qp.h"
#include "scene.h"
#include "support/prng.h"

static const enum roce_wr_opcode data_opcodes[] = {
	ROCE_WR_SEND, ROCE_WR_SEND_IMM, ROCE_WR_WRITE, ROCE_WR_WRITE_IMM, ROCE_WR_READ,
};

static void
transfer_each_way(uint32_t length)
{
	for (unsigned int i = 0; i < RTE_DIM(data_opcodes); i++)
		transfer(data_opcodes[i], length);
}

/* The virtual network checks every frame's ICRC and pad with zlib. */
TEST(icrc_covers_the_pad)
{
	static const uint32_t lengths[] = { 1, 2, 3, 5, MTU + 1 };

	for (enum roce_net_type type = ROCE_NET_IPV4; type <= ROCE_NET_V1; type++) {
		START(.net.net_type = type);
		for (unsigned int i = 0; i < RTE_DIM(lengths); i++)
			transfer_each_way(lengths[i]);
	}
}

static bool
last_bytes_agree(void *length)
{
	size_t last = *(uint32_t *)length - 1;

	return a->buffer[last] == b->buffer[last];
}

static void
poll_last_byte(enum roce_wr_opcode opcode, uint32_t length)
{
	bool receives = opcode != ROCE_WR_WRITE && opcode != ROCE_WR_READ;

	prng_fill(&net->random, a->buffer, length);
	a->buffer[length - 1] = ~b->buffer[length - 1];
	if (receives)
		side_recv(b, 0, length);
	post(a, opcode, 0, length);
	assert_true(vnet_run_until(net, last_bytes_agree, &length, PAIR_PATIENCE));
	assert_memory_equal(a->buffer, b->buffer, length);
	side_expect(a, IBV_WC_SUCCESS);
	if (receives)
		assert_int_equal(side_expect(b, IBV_WC_SUCCESS).byte_len, length);
}

TEST(sizes_around_multiples_of_the_mtu)
{
	static const uint32_t multiples[] = { 1, 2, 3, 33 };

	for (enum ibv_mtu mtu = IBV_MTU_256; mtu <= IBV_MTU_4096; mtu++) {
		START(.mtu = mtu, .size = 34 * 4096);
		for (unsigned int i = 0; i < RTE_DIM(data_opcodes); i++)
			for (unsigned int k = 0; k < RTE_DIM(multiples); k++)
				for (int off = -1; off <= 1; off++)
					poll_last_byte(data_opcodes[i],
						       multiples[k] * (128 << mtu) + off);
	}
}

TEST(empty_messages)
{
	START();
	net->faults.duplicate = 1000;
	for (unsigned int i = 0; i < 2 * RTE_DIM(data_opcodes); i++) {
		struct roce_send_wr wr = side_wr(a, data_opcodes[i / 2], 0, 0);
		bool receives = wr.opcode != ROCE_WR_WRITE && wr.opcode != ROCE_WR_READ;

		wr.num_sge = i % 2;
		wr.remote.rkey ^= 1;
		wr.remote.addr = UINT64_MAX;
		if (receives)
			side_recv_sges(b, NULL, 0);
		side_post(a, wr);
		side_expect(a, IBV_WC_SUCCESS);
		if (receives)
			assert_int_equal(side_expect(b, IBV_WC_SUCCESS).byte_len, 0);
		assert_true(side_is_quiet(a) && side_is_quiet(b));
	}
	assert_int_equal(side_counter(b, RX_DUPLICATE_REQUEST), 2 * RTE_DIM(data_opcodes));
}

TEST(address_with_an_unknown_source_gid)
{
	CREATE();
	a->attr.ah_attr.grh.sgid_index = 5;
	assert_null(roce_ah_create(a->pd, &a->attr.ah_attr));
	side_connect(a, IBV_QPS_INIT);
	a->attr.qp_state = IBV_QPS_RTR;
	assert_int_equal(roce_qp_modify(a->qp, &a->attr,
					IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU |
						IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
						IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER),
			 -EINVAL);
}

TEST(address_that_never_answers)
{
	static const enum ibv_qp_state outcome[] = {
		[ROCE_QPT_RC] = IBV_QPS_ERR,
		[ROCE_QPT_UC] = IBV_QPS_SQE,
		[ROCE_QPT_UD] = IBV_QPS_RTS,
	};

	for (enum roce_qp_type type = ROCE_QPT_RC; type <= ROCE_QPT_UD; type++) {
		CREATE(.type = type);
		net->node[b->node].link_down = true;
		a->attr.timeout = 0;
		side_connect(a, IBV_QPS_RTS);
		post(a, ROCE_WR_SEND, 0, 8);
		side_expect(a, IBV_WC_RETRY_EXC_ERR);
		assert_int_equal(side_counter(a, UNREACHABLE), 1);
		assert_int_equal(side_state(a), outcome[type]);
	}
}

static enum vnet_verdict
check_tag(struct vnet_frame *frame, void *tci)
{
	if (frame->is_roce) {
		assert_true(frame->packet.path.has_vlan);
		assert_int_equal(frame->packet.path.vlan_tci, *(uint16_t *)tci);
	}
	return VNET_PASS;
}

TEST(vlan_and_priority_tags)
{
	for (unsigned int i = 0; i < 4; i++) {
		uint16_t vlan_id = i & 1 ? 100 : 0, tci = 5 << 13 | vlan_id;

		CREATE(.net = { .vlan_id = vlan_id,
				.priority_tag = vlan_id == 0,
				.strip_vlan = i & 2 });
		a->attr.ah_attr.sl = b->attr.ah_attr.sl = 5;
		scene_connect();
		net->hook = check_tag;
		net->hook_arg = &tci;
		transfer_each_way(MTU + 1);
		net->hook = NULL;
		net->hook_arg = NULL;
	}
}

TEST(ud_answer_from_prefix_and_completion_alone)
{
	for (enum roce_net_type type = ROCE_NET_IPV4; type <= ROCE_NET_V1; type++) {
		struct roce_send_wr wr;
		struct ibv_wc wc;

		START(.type = ROCE_QPT_UD, .net.net_type = type);
		side_recv(a, 0, 100);
		side_recv(b, 0, 100);
		post(a, ROCE_WR_SEND, 0, 8);
		side_expect(a, IBV_WC_SUCCESS);
		wc = side_expect(b, IBV_WC_SUCCESS);
		wr = side_wr(b, ROCE_WR_SEND, 200, 8);
		wr.ud.ah = roce_ah_create_from_wc(b->pd, &wc, b->buffer);
		wr.ud.qp_num = wc.src_qp;
		side_post(b, wr);
		side_expect(a, IBV_WC_SUCCESS);
		assert_memory_equal(a->buffer + ROCE_GRH_SIZE, b->buffer + 200, 8);
	}
}

TEST(window_smaller_than_the_message)
{
	for (uint8_t depth = 1; depth <= 16; depth *= 4) {
		CREATE(.size = 1001 * MTU);
		a->attr.max_rd_atomic = b->attr.max_dest_rd_atomic = depth;
		scene_connect();
		transfer_each_way(1000 * MTU + 1);
		assert_int_equal(side_counter(a, TX_RESENT), 0);
	}
}

TEST(window_of_reads_far_beyond_the_depth)
{
	CREATE();
	a->attr.max_rd_atomic = b->attr.max_dest_rd_atomic = 2;
	scene_connect();
	for (size_t i = 0; i < 256; i++)
		post(a, ROCE_WR_READ, 256 * i, 256);
	for (uint64_t i = 1; i <= 256; i++)
		assert_int_equal(side_expect(a, IBV_WC_SUCCESS).wr_id, i);
	assert_memory_equal(a->buffer, b->buffer, a->size);
	assert_int_equal(side_counter(a, TX_RESENT), 0);
}

/* Traffic would take minutes to get there. */
static void
age_indices(struct side *side)
{
	struct roce_requester *requester = &side->qp->requester;
	struct roce_responder *responder = &side->qp->responder;
	const uint32_t index = UINT32_MAX - 2, psn = 0xff000000;

	side->qp->sq.head = side->qp->sq.tail = requester->next_wqe = index;
	side->qp->own_rq.ring.head = side->qp->own_rq.ring.tail = index;
	side->cq->ring.head = side->cq->ring.tail = index;
	responder->answer_owed = responder->answer_new = responder->answer_head = index;
	responder->msn = PSN(index);
	requester->unacked_psn |= psn;
	requester->next_psn |= psn;
	requester->highest_psn |= psn;
	requester->posted_psn |= psn;
	responder->expected_psn |= psn;
	responder->ackable_psn |= psn;
}

TEST(wrap_of_psn_msn_and_ring_indices)
{
	for (uint32_t before = 1; before < 24; before += 3) {
		START(.psn = PSN(-before));
		age_indices(a);
		age_indices(b);
		for (unsigned int i = 0; i < 4; i++)
			transfer_each_way(3 * MTU);
		assert_int_equal(side_counter(a, TX_RESENT), 0);
	}
}

TEST(wrap_inside_a_read_with_loss)
{
	for (unsigned int lost = 0; lost < 6; lost++) {
		CREATE(.psn = PSN(-3));
		scene_set_features(0);
		scene_connect();
		lose_frames(b, 1 << lost);
		transfer(ROCE_WR_READ, 6 * MTU);
		assert_int_equal(side_counter(a, TX_RESENT), 1);
	}
}

TEST(wrap_masks_a_wide_psn)
{
	SCRIPT(.psn = 0xab123456);
	post(a, ROCE_WR_WRITE, 0, 8);
	inject(*expect_frame(OP_WRITE_ONLY, 0x123456));
	inject(*expect_frame(OP_ACK, 0x123456));
	side_expect(a, IBV_WC_SUCCESS);
}

static void
post_fenced_send(void)
{
	struct roce_send_wr wr = side_wr(a, ROCE_WR_SEND, 0, 8);

	wr.flags |= IBV_SEND_FENCE;
	side_post(a, wr);
}

TEST(fence_behind_a_read_sends_the_new_data)
{
	SCRIPT();
	post(a, ROCE_WR_READ, 0, 8);
	post_fenced_send();
	assert_int_equal(skip_frames(), 1);
	inject(response(OP_RESPONSE_ONLY, 0, 0, 8));
	assert_memory_equal(expect_frame(OP_SEND_ONLY, 1)->payload, b->buffer, 8);
}

TEST(fence_behind_a_write_does_not_wait)
{
	SCRIPT();
	post(a, ROCE_WR_WRITE, 0, 8);
	post_fenced_send();
	assert_int_equal(skip_frames(), 2);
}

#define PIECE (UINT32_C(4) << 20)
#define LAST_PIECE (ROCE_MAX_MSG_SIZE - PIECE)

/* 2 GiB in which every piece but the last is the same memory. */
static uint8_t *
map_largest(void)
{
	uint8_t *base = mmap(NULL, ROCE_MAX_MSG_SIZE, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	int file = memfd_create("piece", 0);

	assert_true(base != MAP_FAILED);
	assert_int_equal(ftruncate(file, PIECE), 0);
	for (size_t at = 0; at < LAST_PIECE; at += PIECE)
		assert_ptr_equal(mmap(base + at, PIECE, PROT_READ | PROT_WRITE,
				      MAP_SHARED | MAP_FIXED | MAP_POPULATE, file, 0),
				 base + at);
	close(file);
	return base;
}

TEST(largest_message)
{
	static const enum roce_wr_opcode opcodes[] = { ROCE_WR_SEND, ROCE_WR_WRITE, ROCE_WR_READ };
	uint8_t *memory[2] = { map_largest(), map_largest() };
	struct ibv_sge sges[2];

	/* Loopback saves the virtual network's own copies and CRC. */
	START(.mtu = IBV_MTU_4096, .loopback = true);
	for (unsigned int i = 0; i < 2; i++) {
		struct roce_mr *mr =
			roce_mr_reg((i ? b : a)->pd, memory[i], ROCE_MAX_MSG_SIZE, PAIR_ACCESS);

		assert_non_null(mr);
		sges[i] = (struct ibv_sge){ (uintptr_t)memory[i], ROCE_MAX_MSG_SIZE,
					    roce_mr_key(mr) };
	}
	side_recv_sges(b, &sges[1], 1);
	for (unsigned int i = 0; i < RTE_DIM(opcodes); i++) {
		struct roce_send_wr wr = side_wr(a, opcodes[i], 0, 0);

		prng_fill(&net->random, memory[0] + LAST_PIECE - PIECE, 2 * PIECE);
		wr.sg_list = &sges[0];
		wr.remote.addr = sges[1].addr;
		wr.remote.rkey = sges[1].lkey;
		side_post(a, wr);
		side_expect(a, IBV_WC_SUCCESS);
		assert_int_equal(memcmp(memory[0] + LAST_PIECE - PIECE,
					memory[1] + LAST_PIECE - PIECE, 2 * PIECE),
				 0);
	}
	assert_int_equal(side_expect(b, IBV_WC_SUCCESS).byte_len, ROCE_MAX_MSG_SIZE);
	munmap(memory[0], ROCE_MAX_MSG_SIZE);
	munmap(memory[1], ROCE_MAX_MSG_SIZE);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE(icrc_covers_the_pad),
		SCENE(sizes_around_multiples_of_the_mtu),
		SCENE(empty_messages),
		SCENE(address_with_an_unknown_source_gid),
		SCENE(address_that_never_answers),
		SCENE(vlan_and_priority_tags),
		SCENE(ud_answer_from_prefix_and_completion_alone),
		SCENE(window_smaller_than_the_message),
		SCENE(window_of_reads_far_beyond_the_depth),
		SCENE(wrap_of_psn_msn_and_ring_indices),
		SCENE(wrap_inside_a_read_with_loss),
		SCENE(wrap_masks_a_wide_psn),
		SCENE(fence_behind_a_read_sends_the_new_data),
		SCENE(fence_behind_a_write_does_not_wait),
		SCENE(largest_message),
	};

	return cmocka_run_group_tests(tests, scene_setup, NULL);
}
