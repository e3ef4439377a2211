/* SPDX-License-Identifier: BSD-3-Clause */
/* Like small messages take a shorter path at both ends, which must decide as the usual one does. */

#include <rte_mbuf.h>

#include <roce_mbuf.h>

#include "scene.h"
#include "support/prng.h"

#define COUNT 40 /* more than a burst */
#define SLOT 512

static struct roce_send_wr wrs[COUNT];
static struct ibv_sge sges[COUNT][2];

static void
prepare(enum roce_wr_opcode opcode, uint32_t length)
{
	for (unsigned int i = 0; i < COUNT; i++) {
		wrs[i] = side_wr(a, opcode, i * SLOT, length);
		sges[i][0] = *wrs[i].sg_list;
		wrs[i].sg_list = sges[i];
		wrs[i].imm_data = i;
		if (opcode == ROCE_WR_FETCH_ADD)
			wrs[i].remote.compare_add = i;
	}
}

static void
post_all(void)
{
	assert_int_equal(roce_post_send(a->qp, wrs, COUNT), COUNT);
}

static void
expect_completions(unsigned int successes, enum ibv_wc_status then)
{
	for (unsigned int i = 0; i < successes; i++)
		assert_int_equal(side_expect(a, IBV_WC_SUCCESS).wr_id, wrs[i].wr_id);
	if (successes < COUNT)
		assert_int_equal(side_expect(a, then).wr_id, wrs[successes].wr_id);
}

/* The first `count` slots have been copied, exactly, and no other. */
static void
expect_copied(unsigned int count, uint32_t length, uint32_t prefix)
{
	vnet_settle(net);
	for (unsigned int i = 0; i < COUNT; i++) {
		const uint8_t *ours = a->buffer + i * SLOT, *theirs = b->buffer + i * SLOT + prefix;
		uint32_t copied = i < count ? length : 0;

		assert_memory_equal(ours, theirs, copied);
		assert_memory_not_equal(ours + copied, theirs + copied, 8);
	}
}

static enum vnet_verdict
expect_intact(struct vnet_frame *frame, void *arg __rte_unused)
{
	assert_true(!frame->is_roce || frame->packet.intact);
	return VNET_PASS;
}

static void
move_series(enum roce_wr_opcode opcode, uint32_t length)
{
	bool receives = opcode != ROCE_WR_WRITE && opcode != ROCE_WR_READ;
	uint32_t prefix = a->type == ROCE_QPT_UD ? ROCE_GRH_SIZE : 0;

	prng_fill(&net->random, a->buffer, COUNT * SLOT);
	prepare(opcode, length);
	for (unsigned int i = 0; receives && i < COUNT; i++)
		side_recv(b, i * SLOT, prefix + length);
	post_all();
	expect_completions(COUNT, IBV_WC_SUCCESS);
	for (unsigned int i = 0; receives && i < COUNT; i++) {
		struct ibv_wc wc = side_expect(b, IBV_WC_SUCCESS);

		assert_int_equal(wc.byte_len, prefix + length);
		if (opcode != ROCE_WR_SEND)
			assert_int_equal(wc.imm_data, i);
	}
	expect_copied(COUNT, length, prefix);
}

TEST(every_kind_and_length_arrives_on_every_kind_of_path)
{
	static const enum roce_qp_type types[] = { ROCE_QPT_UD, ROCE_QPT_UC, ROCE_QPT_RC };
	static const enum roce_wr_opcode opcodes[] = { ROCE_WR_SEND, ROCE_WR_SEND_IMM,
						       ROCE_WR_WRITE, ROCE_WR_WRITE_IMM,
						       ROCE_WR_READ };
	static const unsigned int nb_opcodes[] = { 2, 4, 5 };

	for (unsigned int i = 0; i < 6 * RTE_DIM(types); i++) {
		START(.type = types[i / 6], .net.net_type = i % 3, .net.vlan_id = i % 2 * 7,
		      .net.strip_vlan = i % 4 == 3, .psn = PSN(-100));
		net->hook = expect_intact;
		for (uint32_t length = i % 6; length <= 260; length += 6)
			for (unsigned int op = 0; op < nb_opcodes[i / 6]; op++)
				move_series(opcodes[op], length);
	}
}

TEST(atomics_each_get_their_own_result)
{
	uint64_t before[COUNT];

	START();
	for (unsigned int i = 0; i < COUNT; i++)
		before[i] = *word(b, i * SLOT);
	prepare(ROCE_WR_FETCH_ADD, 8);
	post_all();
	expect_completions(COUNT, IBV_WC_SUCCESS);
	for (unsigned int i = 0; i < COUNT; i++) {
		assert_int_equal(*word(a, i * SLOT), before[i]);
		assert_int_equal(*word(b, i * SLOT), before[i] + i);
	}
}

TEST(gathered_inline_and_unsignalled_requests_may_be_among_them)
{
	START();
	prepare(ROCE_WR_WRITE, 40);
	for (unsigned int i = 0; i < COUNT - 1; i++) {
		if (i % 8 >= 4) {
			sges[i][0].length = 15;
			sges[i][1] = side_sge(a, i * SLOT + 15, 25);
			wrs[i].num_sge = 2;
		}
		wrs[i].flags = i >= 20 ? IBV_SEND_INLINE : 0;
	}
	post_all();
	assert_int_equal(side_expect(a, IBV_WC_SUCCESS).wr_id, wrs[COUNT - 1].wr_id);
	expect_copied(COUNT, 40, 0);
}

TEST(a_fault_stops_them_where_it_is)
{
	for (unsigned int i = 0; i < 8 * 4; i++) {
		unsigned int bad = 1 + i / 8 * 5;
		bool reads = i & 1, remote = i & 2, by_key = i & 4;

		START();
		prepare(reads ? ROCE_WR_READ : ROCE_WR_WRITE, 32);
		if (remote && by_key)
			wrs[bad].remote.rkey++;
		else if (remote)
			wrs[bad].remote.addr = (uintptr_t)b->buffer + b->size - 31;
		else if (by_key)
			sges[bad][0].lkey++;
		else
			sges[bad][0].addr = (uintptr_t)a->buffer + a->size - 31;
		post_all();
		expect_completions(bad, remote ? IBV_WC_REM_ACCESS_ERR : IBV_WC_LOC_PROT_ERR);
		expect_copied(bad, 32, 0);
	}
}

TEST(the_read_depth_and_an_empty_pool_hold_them_back)
{
	CREATE();
	a->attr.max_rd_atomic = 4;
	scene_script();
	prepare(ROCE_WR_READ, 32);
	post_all();
	assert_int_equal(skip_frames(), 4);

	START(.net.pool_size = 15);
	move_series(ROCE_WR_WRITE, 32);
	move_series(ROCE_WR_READ, 32);
}

TEST(those_posted_while_the_queue_drains_wait)
{
	for (enum roce_qp_type type = ROCE_QPT_RC; type <= ROCE_QPT_UD; type++) {
		START(.type = type);
		side_set_state(a, IBV_QPS_SQD);
		prepare(ROCE_WR_SEND, 32);
		for (unsigned int i = 0; i < COUNT; i++)
			side_recv(b, i * SLOT, SLOT);
		post_all();
		expect_copied(0, 32, type == ROCE_QPT_UD ? ROCE_GRH_SIZE : 0);
		side_set_state(a, IBV_QPS_RTS);
		expect_completions(COUNT, IBV_WC_SUCCESS);
		expect_copied(COUNT, 32, type == ROCE_QPT_UD ? ROCE_GRH_SIZE : 0);
	}
}

TEST(a_cq_that_overflows_among_them_stops_its_qp)
{
	for (enum roce_qp_type type = ROCE_QPT_RC; type <= ROCE_QPT_UD; type++) {
		START(.type = type, .cq_depth = 8);
		prepare(ROCE_WR_SEND, 32);
		for (unsigned int i = 0; i < COUNT; i++)
			side_recv(b, i * SLOT, SLOT);
		post_all();
		vnet_settle(net);
		assert_int_equal(side_state(b), IBV_QPS_ERR);
		assert_int_equal(count_events(b, IBV_EVENT_CQ_ERR), 1);
	}
}

TEST(mbuf_and_plain_receives_may_alternate)
{
	for (enum roce_qp_type type = ROCE_QPT_RC; type <= ROCE_QPT_UD; type++) {
		uint32_t prefix = type == ROCE_QPT_UD ? ROCE_GRH_SIZE : 0;

		START(.type = type);
		prepare(ROCE_WR_SEND, 32);
		for (unsigned int i = 0; i < COUNT; i += 2) {
			struct rte_mbuf *mbuf = rte_pktmbuf_alloc(net->node[b->node].link.pool);

			assert_int_equal(roce_post_recv_mbufs(b->qp, &mbuf, 1, 0), 1);
			side_recv(b, (i + 1) * SLOT, SLOT);
		}
		post_all();
		expect_completions(COUNT, IBV_WC_SUCCESS);
		for (unsigned int i = 0; i < COUNT; i++) {
			struct ibv_wc wc = side_expect(b, IBV_WC_SUCCESS);
			struct rte_mbuf *mbuf = roce_wc_mbuf(&wc);
			const uint8_t *bytes = mbuf != NULL ? rte_pktmbuf_mtod(mbuf, uint8_t *)
							    : b->buffer + i * SLOT;

			assert_int_equal(mbuf != NULL, i % 2 == 0);
			assert_memory_equal(bytes + prefix, a->buffer + i * SLOT, 32);
			rte_pktmbuf_free(mbuf);
		}
		assert_int_equal(side_counter(b, RX_MBUF_COPIED), 0);
	}
}

static void
spoil_source(struct packet *packet)
{
	packet->path.source.raw[15]++;
}

static void
spoil_pkey(struct packet *packet)
{
	packet->pkey = 1;
}

static void
spoil_vlan(struct packet *packet)
{
	packet->path.vlan_tci++;
}

TEST(a_frame_that_only_looks_like_the_others_is_dropped)
{
	static const struct {
		void (*spoil)(struct packet *packet);
		enum roce_counter counter;
	} cases[] = {
		{ spoil_source, ROCE_CNT_RX_DROP_WRONG_PEER },
		{ spoil_pkey, ROCE_CNT_RX_DROP_PKEY },
		{ spoil_vlan, ROCE_CNT_RX_DROP_WRONG_PEER },
		{ NULL, ROCE_CNT_RX_DROP_ICRC },
	};

	for (unsigned int i = 0; i < 2 * RTE_DIM(cases); i++) {
		SCRIPT(.net.vlan_id = 7, .net.strip_vlan = i % 2);
		for (uint32_t psn = 0; psn < 6; psn++) {
			struct packet packet = rdma_request(OP_WRITE_ONLY, psn, psn * SLOT, 32);
			uint8_t frame[PACKET_MAX_FRAME];
			size_t length;

			if (psn == 3 && cases[i / 2].spoil != NULL)
				cases[i / 2].spoil(&packet);
			length = packet_build(&packet, frame);
			frame[length - 10] ^= psn == 3 && cases[i / 2].spoil == NULL;
			vnet_inject(net, frame, length);
		}
		expect_copied(3, 32, 0);
		assert_int_equal(vnet_counter(b->dev, cases[i / 2].counter), 1);
		expect_nak(SYNDROME_SEQUENCE, 3);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE(every_kind_and_length_arrives_on_every_kind_of_path),
		SCENE(atomics_each_get_their_own_result),
		SCENE(gathered_inline_and_unsignalled_requests_may_be_among_them),
		SCENE(a_fault_stops_them_where_it_is),
		SCENE(the_read_depth_and_an_empty_pool_hold_them_back),
		SCENE(those_posted_while_the_queue_drains_wait),
		SCENE(a_cq_that_overflows_among_them_stops_its_qp),
		SCENE(mbuf_and_plain_receives_may_alternate),
		SCENE(a_frame_that_only_looks_like_the_others_is_dropped),
	};

	return cmocka_run_group_tests(tests, scene_setup, NULL);
}
